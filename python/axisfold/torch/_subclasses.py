"""Synchronizes a batch norm that has a class of its own, such as one with an activation.

Its own `forward` still runs, and the calls of `batch_norm` in that are answered by the group's.
"""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, fx, nn
from torch.overrides import TorchFunctionMode

from axisfold.torch import _ranks
from axisfold.torch._batch_norm import SyncBatchNorm, as_one_node, normalize_by_batch
from axisfold.torch._normalize import Channels
from axisfold.torch._tensors import untraced

# Those of `nn.functional.batch_norm` and of `torch.batch_norm`, with the defaults of the first.
_PARAMETERS = {
    nn.functional.batch_norm: ("input", "running_mean", "running_var", "weight", "bias"),
    torch.batch_norm: ("input", "weight", "bias", "running_mean", "running_var"),
}
_DEFAULTS = {"training": False, "momentum": 0.1, "eps": 1e-5}

_Normalize = Callable[[Tensor, Channels, float, float], Tensor]


class _Interception(TorchFunctionMode):
    """Hands `normalize` each batch norm of the layer's channels by the batch's statistics."""

    def __init__(self, layer: Any, normalize: _Normalize) -> None:
        super().__init__()
        self._layer, self._normalize, self.has_seen_batch_norm = layer, normalize, False

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func in _PARAMETERS:
            self.has_seen_batch_norm = True
            names = (*_PARAMETERS[func], *_DEFAULTS)
            given: dict[str, Any] = (
                _DEFAULTS | dict(zip(names, args, strict=False)) | (kwargs or {})
            )
            x, channels = given["input"], Channels(*map(given.get, Channels._fields))
            # Instance norms fold the batch into the channels, with repeated running statistics.
            is_own = (
                channels.running_mean is None or channels.running_mean is self._layer.running_mean
            )
            if given["training"] and is_own and x.shape[1] == self._layer.num_features:
                return self._normalize(x, channels, given["momentum"], given["eps"])
        return func(*args, **(kwargs or {}))


class _Synchronized:
    """Stands before the layer's own class, and `SyncBatchNorm` after it."""

    own_class: ClassVar[type[nn.Module]]
    was_probed: ClassVar[bool]
    # What `super().forward` reaches is PyTorch's, whose call of `batch_norm` is intercepted too.
    _normalize = nn.BatchNorm2d.forward

    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], fx.Proxy):
            return as_one_node(self, *args, **kwargs)
        if self.training:
            return self._forward_in_training(*args, **kwargs)
        return self.own_class.forward(self, *args, **kwargs)

    @untraced
    def _forward_in_training(self: Any, *args: Any, **kwargs: Any) -> Any:
        def normalize(x: Tensor, channels: Channels, share: float, eps: float) -> Tensor:
            group = _ranks.resolve(self.process_group)
            return normalize_by_batch(x, channels, self.num_features, share, eps, group)[0]

        with _Interception(self, normalize) as interception:
            output = self.own_class.forward(self, *args, **kwargs)
        if not (self.was_probed or interception.has_seen_batch_norm):
            raise NotImplementedError(
                f"the forward of {self.own_class.__name__} does not call batch_norm, so it cannot "
                "be synchronized"
            )
        return output

    def __reduce_ex__(self: Any, _protocol: Any) -> tuple[Any, ...]:
        return new_layer, (self.own_class, self.was_probed), self.__getstate__()


def own_class(layer: nn.Module) -> type:
    return layer.own_class if isinstance(layer, _Synchronized) else type(layer)


def synchronized_class(layer: nn.Module, description: str) -> type:
    mixes_samples = _mixes_samples(layer)
    if mixes_samples:
        raise NotImplementedError(
            f"{description} whose forward takes statistics of the batch without batch_norm, so it "
            "cannot be synchronized"
        )
    return _class_for(own_class(layer), mixes_samples is not None)


def new_layer(own: type, was_probed: bool) -> Any:
    """Pickles name this function."""
    return object.__new__(_class_for(own, was_probed))


@functools.cache
def _class_for(own: type, was_probed: bool) -> type:
    facts = {"own_class": own, "was_probed": was_probed, "__module__": "axisfold.torch"}
    return type(f"Sync{own.__name__}", (_Synchronized, own, SyncBatchNorm), facts)


@torch.no_grad()
def _mixes_samples(layer: Any) -> bool | None:
    """Whether one sample can change another's output, or a buffer, other than through `batch_norm`.

    It tries a stand-in on two small batches. None means that no batch alone suits its forward.
    """

    def outcome(x: Tensor) -> list[Tensor]:
        twin = _stand_in(layer)
        with torch.random.fork_rng(devices=[]), _Interception(twin, lambda x, *_: x.clone()):
            output = type(layer).forward(twin, x)
        return [output[:1], *twin.buffers()]

    for rank in (4, 3, 2, 5):
        shape = (4, layer.num_features, *[8] * (rank - 2))
        first = torch.rand(shape, device="cpu", generator=torch.Generator().manual_seed(0))
        second = torch.cat([first[:1], 3 * first[1:] + 1])
        try:
            pairs = zip(outcome(first), outcome(second), strict=True)
        except Exception:  # The user's forward may refuse this rank in any way that it likes.
            continue
        return not all(torch.allclose(a, b, equal_nan=True) for a, b in pairs)
    return None


def _stand_in(module: nn.Module) -> nn.Module:
    """In training, with no hooks, and tensors of its own on the CPU. A 0 would hide the input."""

    def ones(like: Tensor) -> Tensor:
        dtype = torch.float32 if like.is_floating_point() else like.dtype
        return torch.ones(like.shape, dtype=dtype, device="cpu")

    twin: nn.Module = object.__new__(own_class(module))
    vars(twin).update(vars(module))
    nn.Module.__init__(twin)
    for name, parameter in module.named_parameters(recurse=False, remove_duplicate=False):
        twin.register_parameter(name, nn.Parameter(ones(parameter)))
    for name, buffer in module.named_buffers(recurse=False, remove_duplicate=False):
        twin.register_buffer(name, ones(buffer))
    for name, child in module.named_children():
        # A batch norm inside is converted in its own right.
        is_batch_norm = isinstance(child, nn.BatchNorm2d.__base__ or ())
        twin.add_module(name, _stand_in(child).train(not is_batch_norm))
    for name in dir(module):
        if not hasattr(twin, name) and getattr(module, name, ...) is None:
            setattr(twin, name, None)
    return twin

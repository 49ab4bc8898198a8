"""Watches the calls of `batch_norm` in a layer's own `forward`, and finds out what that does."""

import copy
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from axisfold.torch._normalize import Channels

# The two functions take their tensors in different orders. The parameters in `_DEFAULTS` follow in
# both, and their values there are the defaults of `nn.functional.batch_norm`.
_PARAMETERS = {
    nn.functional.batch_norm: ("input", "running_mean", "running_var", "weight", "bias"),
    torch.batch_norm: ("input", "weight", "bias", "running_mean", "running_var"),
}
_DEFAULTS = {"training": False, "momentum": 0.1, "eps": 1e-5}
_PROBE_SAMPLES = 4

Ordinals = tuple[int, ...]


class Call(NamedTuple):
    """A call of `batch_norm` in training mode. `ordinal` numbers those of one `forward`, from 1."""

    ordinal: int
    x: Tensor
    channels: Channels
    share: float
    eps: float


class Interception(TorchFunctionMode):
    """Hands `answer` each `Call`. If that returns None, PyTorch's function runs."""

    def __init__(self, answer: Callable[[Call], Tensor | None]) -> None:
        super().__init__()
        self._answer, self._calls, self.has_seen_batch_norm = answer, 0, False

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        output, kwargs = None, kwargs or {}
        if func in _PARAMETERS:
            self.has_seen_batch_norm = True
            names = (*_PARAMETERS[func], *_DEFAULTS)
            given: dict[str, Any] = _DEFAULTS | dict(zip(names, args, strict=False)) | kwargs
            if given["training"]:
                self._calls += 1
                x, channels = given["input"], Channels(*map(given.get, Channels._fields))
                output = self._answer(
                    Call(self._calls, x, channels, given["momentum"], given["eps"])
                )
        return func(*args, **kwargs) if output is None else output


class Findings(NamedTuple):
    # Whether one sample can change another's output, or a buffer, other than through `batch_norm`.
    mixes_samples: bool
    per_sample: Ordinals  # The calls that fold the batch into the channels, as instance norms do.


def probe(layer: Any) -> Findings | None:
    """None means that the forward failed at every rank, as one that needs more arguments does."""
    shapes = ((_PROBE_SAMPLES, layer.num_features, *[8] * (rank - 2)) for rank in (4, 3, 2, 5))
    trials = (probe_call(layer, type(layer).forward, shape, (), {}) for shape in shapes)
    return next(filter(None, trials), None)


@torch.no_grad()
def probe_call(
    layer: Any,
    forward: Callable[..., Any],
    shape: Sequence[int],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Findings | None:
    """Runs copies of the layer on two batches that share only their first sample.

    The other arguments stand in as ones. None means that the forward failed.
    """
    per_sample: set[int] = set()

    def answer(call: Call) -> Tensor | None:
        if call.x.shape[:2] != (1, shape[0] * layer.num_features):
            return call.x.clone()
        per_sample.add(call.ordinal)
        return None

    def outcome(x: Tensor) -> list[Tensor]:
        twin = _stand_in(layer)
        with torch.random.fork_rng(devices=[]), Interception(answer):
            output = forward(twin, x, *_own_copy(args), **_own_copy(kwargs))
        # An instance norm's running statistics are a mean over the samples of one process.
        return [output[:1], *(() if per_sample else twin.buffers())]

    try:
        first = torch.rand(shape, device="cpu", generator=torch.Generator().manual_seed(0))
        second = torch.cat([first[:1], 3 * first[1:] + 1])
        pairs = zip(outcome(first), outcome(second), strict=True)
        are_equal = all(torch.allclose(a, b, equal_nan=True) for a, b in pairs)
    except Exception:  # The user's forward may refuse this input in any way that it likes.
        return None
    return Findings(not are_equal, tuple(sorted(per_sample)))


def _stand_in(module: nn.Module) -> nn.Module:
    """A copy in training mode, with no hooks, and with tensors of its own on the CPU.

    They hold ones, since a weight of 0 would hide what the output depends on.
    """
    twin: nn.Module = object.__new__(type(module))
    vars(twin).update(_own_copy(vars(module)))
    nn.Module.__init__(twin)
    for name, parameter in module.named_parameters(recurse=False, remove_duplicate=False):
        twin.register_parameter(name, nn.Parameter(_own_copy(parameter)))
    for name, buffer in module.named_buffers(recurse=False, remove_duplicate=False):
        twin.register_buffer(name, _own_copy(buffer))
    for name, child in module.named_children():
        # A batch norm inside is converted in its own right.
        is_batch_norm = isinstance(child, nn.BatchNorm2d.__base__ or ())
        twin.add_module(name, _stand_in(child).train(not is_batch_norm))
    for name in dir(module):
        if not hasattr(twin, name) and getattr(module, name, ...) is None:
            setattr(twin, name, None)
    return twin


def _own_copy(value: Any) -> Any:
    """Nothing that a forward does to it reaches `value`, as far as tensors and containers go."""
    if isinstance(value, Tensor):
        dtype = torch.float32 if value.is_floating_point() else value.dtype
        return torch.ones(value.shape, dtype=dtype, device="cpu")
    if type(value) is dict:
        return {key: _own_copy(each) for key, each in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(_own_copy, value))
    return copy.copy(value) if isinstance(value, Collection) else value

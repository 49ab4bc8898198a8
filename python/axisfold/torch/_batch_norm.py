"""Batch norm whose statistics span the ranks of a process group."""

from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from axisfold._arrays import as_float
from axisfold.torch import _ranks
from axisfold.torch._normalize import AxisfoldSyncBatchNorm, Batch, by_channel, doubles, packed
from axisfold.torch._tensors import FLOATS, calls_engine, check_tensor, refuse_tracing

_LAZY_LAYERS = (nn.LazyBatchNorm1d, nn.LazyBatchNorm2d, nn.LazyBatchNorm3d)


class _State(NamedTuple):
    """A layer's per-channel tensors, looked up once a step: a module finds each in about 2 us."""

    weight: Tensor | None
    bias: Tensor | None
    running_mean: Tensor | None
    running_var: Tensor | None


# Not a subclass of nn.SyncBatchNorm, which DistributedDataParallel refuses on the CPU.
class SyncBatchNorm(_BatchNorm):
    """`nn.SyncBatchNorm` for CPU tensors of shape (N, C, ...), with the same arguments and state.

    In training, the statistics are those of all ranks in `process_group` (by default, the world)
    and have the same bits on each. Every rank must run each forward and backward pass, but batches
    may be uneven or empty. Without `torch.distributed`, it is plain batch norm.

    >>> layer = aft.SyncBatchNorm(1, momentum=None)
    >>> _ = layer(torch.tensor([[1.0], [3.0]]))
    >>> layer.running_mean, layer.running_var
    (tensor([2.]), tensor([2.]))
    """

    # Pickles name the class by its public path.
    __module__ = "axisfold.torch"

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: _ranks.Group = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype)
        self.process_group = process_group
        if not bias:
            self.register_parameter("bias", None)

    def forward(self, input: Tensor) -> Tensor:
        state = _State(self.weight, self.bias, self.running_mean, self.running_var)
        self._check(input, state)
        if self.training or state.running_mean is None:
            return self._normalize_by_batch(input, state)
        return nn.functional.batch_norm(
            input, state.running_mean, state.running_var, state.weight, state.bias, eps=self.eps
        )

    def _check(self, input: Tensor, state: _State) -> None:
        check_tensor(input, "input")
        if input.dim() < 2 or input.shape[1] != self.num_features or not self.num_features:
            raise ValueError(
                f"input has shape {tuple(input.shape)}, but must be (N, C, ...) with "
                f"C = num_features = {self.num_features}, and above 0"
            )
        if input.dtype not in FLOATS:
            raise NotImplementedError(f"input has dtype {input.dtype}, but must be a real float")
        shape = (self.num_features,)
        dtypes = input.dtype, torch.promote_types(input.dtype, torch.float32)
        for name, tensor in zip(_State._fields, state, strict=True):
            if tensor is None:
                continue
            check_tensor(tensor, name)
            if tensor.shape != shape:
                raise ValueError(f"{name} has shape {tuple(tensor.shape)}, but must be {shape}")
            if tensor.dtype not in dtypes:
                raise RuntimeError(f"input has dtype {input.dtype}, but {name} has {tensor.dtype}")

    @calls_engine
    @np.errstate(all="ignore")
    def _normalize_by_batch(self, input: Tensor, state: _State) -> Tensor:
        refuse_tracing("SyncBatchNorm without fixed statistics")
        eps = as_float(self.eps, "eps")
        momentum = None if self.momentum is None else as_float(self.momentum, "momentum")
        if not eps > 0:
            raise ValueError(f"eps is {eps}, but must be above 0")
        x = packed(input)
        group = _ranks.resolve(self.process_group) if self.training else None
        moments = _ranks.batch_moments(by_channel(x), group)
        if moments.size == 1:
            raise ValueError(
                "Expected more than 1 value per channel when training, but the whole batch has 1; "
                f"this process got input size {x.shape}"
            )
        invstd = 1 / np.sqrt(moments.var + eps)
        batch = Batch(moments.size, moments.mean, invstd, eps, group)
        output = AxisfoldSyncBatchNorm.apply(x, state.weight, state.bias, batch)
        # Last, so that a failure above leaves the running statistics as they were.
        if self.training and self.track_running_stats and moments.size:
            self._track(state, moments, momentum)
        return cast(Tensor, output)

    def _track(self, state: _State, moments: _ranks.ChannelMoments, share: float | None) -> None:
        if (batches := self.num_batches_tracked) is not None:
            batches.add_(1)
            if share is None:
                share = 1 / int(batches)
        unbiased = moments.var * (moments.size / (moments.size - 1))
        for running, value in (state.running_mean, moments.mean), (state.running_var, unbiased):
            if running is not None and share:
                running.copy_(torch.from_numpy((1 - share) * doubles(running) + share * value))


def convert_sync_batchnorm(module: nn.Module, process_group: _ranks.Group = None) -> nn.Module:
    """Replaces each batch-norm layer in `module` with a `SyncBatchNorm`, and returns the result.

    The new layers share the old ones' parameters and buffers, so an optimizer stays valid.

    >>> model = aft.convert_sync_batchnorm(torch.nn.Sequential(torch.nn.BatchNorm2d(8)))
    >>> type(model[0]).__name__
    'SyncBatchNorm'
    """
    # Nothing changes until every layer has a replacement. A layer used twice stays one layer.
    replacements: dict[nn.Module, nn.Module] = {
        layer: _replacement(layer, name or "module", process_group)
        for name, layer in module.named_modules()
        if isinstance(layer, (_BatchNorm, *_LAZY_LAYERS))
    }
    for parent in list(module.modules()):
        for name, child in list(parent._modules.items()):
            if child is not None:
                replacements.get(parent, parent).add_module(name, replacements.get(child, child))
    return replacements.get(module, module)


def _replacement(layer: Any, name: str, process_group: _ranks.Group) -> SyncBatchNorm:
    if isinstance(layer, _LAZY_LAYERS):
        raise ValueError(f"{name} is a lazy layer with no size yet: run the model once first")
    options = layer.eps, layer.momentum, layer.affine, layer.track_running_stats
    new = SyncBatchNorm(layer.num_features, *options, process_group)
    for field in (*_State._fields, "num_batches_tracked"):
        setattr(new, field, getattr(layer, field))
    if hasattr(layer, "qconfig"):
        new.qconfig = layer.qconfig
    return new.train(layer.training)

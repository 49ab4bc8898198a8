"""Batch norm by the statistics of a whole group's batch, on the engine."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from axisfold import _core
from axisfold.torch import _ranks
from axisfold.torch._scaled import widest_float
from axisfold.torch._tensors import can_read, untraced


class Channels(NamedTuple):
    """A layer's per-channel tensors, looked up once a step: a module finds each in about 2 us."""

    weight: Tensor | None
    bias: Tensor | None
    running_mean: Tensor | None
    running_var: Tensor | None


class _Batch(NamedTuple):
    normalization: _core.Normalization
    size: int
    eps: float
    group: _ranks.Group


def normalize(
    input: Tensor, channels: Channels, share: float, eps: float, group: _ranks.Group
) -> tuple[Tensor, bool] | None:
    """The output, and whether the batch had any values. `share` is the layer's momentum.

    It gives None, on every rank alike, for float64 values that a mean and a variance of that same
    precision cannot describe.
    """
    x = _packed(input)
    size, mean, var = _ranks.batch_moments(x, group)
    check_size(size, x)
    if x.dtype == torch.float64 and _lack_precision(mean, var, eps):
        return None
    batch = _Batch(_core.Normalization(mean, var, eps, channels.weight), size, eps, group)
    output = AxisfoldSyncBatchNorm.apply(x, channels.weight, channels.bias, batch)
    # Last, and in one call, so that a failure or Ctrl-C leaves both as they were.
    if size and share:
        _core.update_running(channels.running_mean, channels.running_var, mean, var, size, share)
    return output, size > 0


def check_size(size: int, x: Tensor) -> None:
    """`size` counts the values of a channel on all ranks."""
    if size == 1:
        raise ValueError(
            "Expected more than 1 value per channel when training, but the whole batch has 1; "
            f"this process got input size {x.shape}"
        )


def _lack_precision(mean: Tensor, var: Tensor, eps: float) -> bool:
    """Whether a variance overflowed, or a mean's rounding takes half of the output's digits."""
    is_coarse = (var > 0) & (mean.abs() > 2**26 * (var + eps).sqrt())
    return bool((is_coarse | var.isinf()).any())


def _packed(x: Tensor) -> Tensor:
    """`x` with no gaps, and its channels first or last. Other layouts are copied, as in PyTorch."""
    if x.is_neg():
        x = x.resolve_neg()
    usual = x.is_contiguous() or x.is_contiguous(memory_format=torch.channels_last)
    return x if usual or x.movedim(1, -1).is_contiguous() else x.contiguous()


class AxisfoldSyncBatchNorm(torch.autograd.Function):
    """Normalizes a packed tensor."""

    apply: Callable[..., Tensor]

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor | None, bias: Tensor | None, batch: _Batch
    ) -> Tensor:
        ctx.save_for_backward(x, weight, bias)
        ctx.batch = batch
        y = torch.empty_like(x)
        batch.normalization.forward(x, bias, y)
        return y

    @staticmethod
    @untraced
    def backward(ctx: Any, *grads: Tensor) -> Any:
        (dy,), (x, weight, bias), batch = grads, ctx.saved_tensors, ctx.batch
        # With `is_grads_batched`, dy has no memory of its own.
        if torch.is_grad_enabled() or not can_read(dy):
            whole = batch.size, batch.eps, batch.group
            return *backward_in_operators(dy, x, weight, bias, *whole, ctx.needs_input_grad), None
        needs_dx, needs_dweight, needs_dbias, _ = ctx.needs_input_grad
        x = _packed(x)  # A hook may have changed what was saved.
        if dy.stride() != x.stride() or dy.is_neg():
            dy = torch.empty_like(x).copy_(dy)
        # These two stay local, as for any other layer: DistributedDataParallel averages them.
        dweight, dbias = totals = batch.normalization.parameter_gradients(x, dy)
        if batch.group is not None:  # Even if this rank's x needs no gradient: another rank's may.
            totals = _ranks.total(torch.stack(totals), batch.group).unbind()
        dx = torch.empty_like(x) if needs_dx else None
        if needs_dx:
            batch.normalization.input_gradient(x, dy, *totals, batch.size, dx)
        dweight = _rounded(dweight, weight) if needs_dweight else None
        return dx, dweight, _rounded(dbias, bias) if needs_dbias else None, None


def _rounded(values: Tensor, like: Tensor) -> Any:
    """Converts to the dtype of `like`, by a sum over no axes.

    Leaving the conversion to autograd takes five times as long.
    """
    return _core.reduce_tensor("sum", values, (), False, 0, 2, like.dtype)


def backward_in_operators(
    dy: Tensor,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    size: int,
    eps: float,
    group: _ranks.Group,
    needed: tuple[bool, ...],
) -> list[Tensor | None]:
    """The same gradients, in the widest float and in operators that autograd and `vmap` follow."""
    axes = (0, *range(2, x.dim()))

    def mean(values: Tensor) -> Tensor:
        return _ranks.total(values.sum(axes, keepdim=True), group) / max(size, 1)

    wide = x.to(widest_float(x))
    dy, gaps = dy.to(wide.dtype), wide - mean(wide)
    invstd = torch.rsqrt(mean(gaps * gaps) + eps)
    scale = invstd if weight is None else invstd * weight.view_as(invstd)
    unit = gaps * invstd
    dx = (dy - mean(dy) - unit * mean(dy * unit)) * scale
    grads = zip((dx, (dy * unit).sum(axes), dy.sum(axes)), (x, weight, bias), needed, strict=False)
    return [
        grad.to(like.dtype) if need and like is not None else None for grad, like, need in grads
    ]

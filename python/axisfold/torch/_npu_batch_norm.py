"""Batch norm by the statistics of a whole group's batch, with the Ascend C kernels' moments.

An NPU has no float64. So each rank takes its moments about a rough mean of its own, and the ranks'
means meet only as differences. Values are halved, so that no difference overflows.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from axisfold.torch import _npu, _operators, _ranks, _scaled
from axisfold.torch._normalize import Channels, backward_in_operators, check_size
from axisfold.torch._tensors import untraced


class _Batch(NamedTuple):
    """For each channel, ready to broadcast: `(x / 2 - pivot - offset) * scale` is normalized."""

    pivot: Tensor
    offset: Tensor
    scale: Tensor
    size: Tensor  # Of a channel, on all ranks.
    eps: float
    group: _ranks.Group


def serves(x: Tensor, channels: Channels) -> bool:
    """Whether this module takes the call. Every rank must answer alike, whatever its batch."""
    if x.dtype == torch.float64 or _npu.package_for(x) is None:
        return False
    return not any(_is_transformed(each) for each in (x, *channels) if each is not None)


def _is_transformed(x: Tensor) -> bool:
    """`torch.func` and forward mode can follow only PyTorch's own operators through this layer."""
    is_wrapped = torch.func.debug_unwrap(x, recurse=False) is not x
    return is_wrapped or forward_ad.unpack_dual(x).tangent is not None


def normalize(
    x: Tensor, channels: Channels, share: float, eps: float, group: _ranks.Group
) -> tuple[Tensor, bool]:
    """The output, and whether the batch had any values. A group takes one collective."""
    weight, bias, running_mean, running_var = channels
    size = x.numel() // x.shape[1]
    with torch.no_grad():
        gaps, own = _own_moments(x, size)
        rows = own[None] if group is None else torch.stack(_ranks.gather(own, group))
        terms, pivot, offset, spread = _merged(rows)
        if group is not None and size < 2:  # Only such a rank needs to wait for its device.
            size = int(terms.flatten()[0])
        check_size(size, x)
        scale = 1 / _hypot(spread, math.sqrt(eps) / 2)
        batch = _Batch(own[1], pivot - own[1] + offset, scale, terms.clamp(min=1), eps, group)
    y = AxisfoldNpuBatchNorm.apply(x, weight, bias, gaps, batch)
    if size and share:
        with torch.no_grad():
            unbiased = (2 * spread).square() * (terms / (terms - 1))
            for running, value in (running_mean, 2 * (pivot + offset)), (running_var, unbiased):
                if running is not None:
                    running.copy_((1 - share) * running.float() + share * value.flatten())
    return y, size > 0


def _axes(x: Tensor) -> tuple[int, ...]:
    return (0, *range(2, x.dim()))


def _gaps(x: Tensor, pivot: Tensor) -> Tensor:
    return torch.add(-pivot, x, alpha=0.5)


def _own_moments(x: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The gaps from the pivot; and as rows, the count, the pivot, and the gaps' mean and spread."""
    # Where the sum overflows, 0 is as good a pivot as any.
    pivot = (x.mean(_axes(x), True, dtype=torch.float32) / 2).nan_to_num(0, 0, 0)
    gaps = _gaps(x, pivot)
    spread = offset = torch.zeros_like(pivot)
    if size:
        spread, offset = _operators.call("std_mean", gaps, _axes(x), correction=0, keepdim=True)
    return gaps, torch.stack([torch.full_like(pivot, size), pivot, offset, spread])


def _merged(rows: Tensor) -> tuple[Tensor, ...]:
    """The four rows of `_own_moments` for the whole batch, from each rank's."""
    if len(rows) == 1:
        return tuple(rows[0])
    counts, pivots, offsets, spreads = rows.unbind(1)
    terms = counts.sum(0)
    shares = counts / terms.clamp(min=1)
    # The fullest rank's pivot, so that the means of a constant differ by exactly 0.
    fullest = counts.argmax(0, keepdim=True)
    pivot, base = pivots.gather(0, fullest)[0], offsets.gather(0, fullest)[0]
    means = torch.where(counts > 0, (pivots - pivot) + (offsets - base), 0)
    mean = (shares * means).sum(0)
    apart = torch.where(counts > 0, means - mean, 0)
    unit = _scaled.unit_near(torch.maximum(spreads, apart.abs()).amax(0))
    squares = (shares * ((spreads / unit).square() + (apart / unit).square())).sum(0)
    return terms, pivot, base + mean, squares.sqrt() * unit


def _hypot(a: Tensor, b: float) -> Tensor:
    larger = a.clamp(min=b)
    return larger * ((a / larger).square() + (b / larger).square()).sqrt()


def _per_channel(values: Tensor, like: Tensor) -> Tensor:
    return values.float().view_as(like)


class AxisfoldNpuBatchNorm(torch.autograd.Function):
    apply: Callable[..., Tensor]

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor | None, bias: Tensor | None, gaps: Tensor, batch: _Batch
    ) -> Tensor:
        ctx.save_for_backward(x, weight, bias)
        ctx.batch = batch
        scale = batch.scale if weight is None else batch.scale * _per_channel(weight, batch.scale)
        y = (gaps - batch.offset).mul_(scale)
        return (y if bias is None else y.add_(_per_channel(bias, scale))).to(x.dtype)

    @staticmethod
    @untraced
    def backward(ctx: Any, *grads: Tensor) -> Any:
        (dy,), (x, weight, bias), batch = grads, ctx.saved_tensors, ctx.batch
        needed = ctx.needs_input_grad
        if torch.is_grad_enabled():
            whole = int(batch.size.flatten()[0]), batch.eps, batch.group
            return *backward_in_operators(dy, x, weight, bias, *whole, needed), None, None
        dy, unit = dy.float(), _gaps(x, batch.pivot).sub_(batch.offset).mul_(batch.scale)
        # These two stay local, as for any other layer: DistributedDataParallel averages them.
        own = torch.stack([(dy * unit).sum(_axes(x), True), dy.sum(_axes(x), True)])
        # Even if this rank's x needs no gradient: another rank's may.
        slope, mean = _ranks.total(own, batch.group) / batch.size
        dx = None
        if needed[0]:
            scale = batch.scale / 2 * (1 if weight is None else _per_channel(weight, mean))
            dx = ((dy - mean - unit * slope) * scale).to(x.dtype)
        dweight = own[0].flatten().to(weight.dtype) if needed[1] else None
        dbias = own[1].flatten().to(bias.dtype) if needed[2] else None
        return dx, dweight, dbias, None, None

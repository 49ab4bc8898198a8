"""Batch norm's forward and backward passes, given the whole batch's statistics.

The engine makes each pass over the data. Its per-channel coefficients are worked out in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from axisfold import _core
from axisfold._arrays import Array
from axisfold.torch import _ranks
from axisfold.torch._tensors import calls_engine, memory_as, stored_values


class Batch(NamedTuple):
    size: int
    mean: Array
    invstd: Array
    eps: float
    group: _ranks.Group


def doubles(tensor: Tensor) -> Array:
    return stored_values(tensor.resolve_neg()).astype(np.float64)


def packed(x: Tensor) -> Tensor:
    """`x` with no gaps, and its channels first or last. Other layouts are copied, as in PyTorch."""
    x = x.resolve_neg()
    usual = x.is_contiguous() or x.is_contiguous(memory_format=torch.channels_last)
    return x if usual or x.movedim(1, -1).is_contiguous() else x.contiguous()


def by_channel(x: Tensor) -> Array:
    """A packed tensor's memory as [outer, channels, inner]."""
    rows, channels, *rest = x.shape
    area = math.prod(rest)
    shape = (rows, channels, area) if x.is_contiguous() else (rows * area, channels, 1)
    return memory_as(x, shape)


class AxisfoldSyncBatchNorm(torch.autograd.Function):
    """Normalizes a packed tensor."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor | None, bias: Tensor | None, batch: Batch
    ) -> Tensor:
        ctx.save_for_backward(x, weight, bias)
        ctx.batch = batch
        ctx.scale = batch.invstd if weight is None else batch.invstd * doubles(weight)
        table = _coefficients(x, batch.mean, ctx.scale, 0 if bias is None else doubles(bias))
        y = torch.empty_like(x)
        _core.batch_norm_affine(by_channel(x), None, table, by_channel(y))
        return y

    @staticmethod
    @calls_engine
    @np.errstate(all="ignore")
    def backward(ctx: Any, *grads: Tensor) -> Any:
        (dy,), (x, weight, bias), batch = grads, ctx.saved_tensors, ctx.batch
        if torch.is_grad_enabled():
            return *_differentiable_backward(dy, x, weight, bias, batch, ctx.needs_input_grad), None
        needs_dx, needs_dweight, needs_dbias, _ = ctx.needs_input_grad
        x = packed(x)  # A hook may have changed what was saved.
        if dy.stride() != x.stride() or dy.is_neg():
            dy = torch.empty_like(x).copy_(dy)
        dy_values, x_values = by_channel(dy), by_channel(x)
        sum_dy, dot = _core.batch_norm_gradient_sums(dy_values, x_values, batch.mean)
        dot *= batch.invstd
        # Sent even if this rank's x needs no gradient: another rank's may.
        totals = _ranks.total(np.array((sum_dy, dot)), batch.group)
        dx = None
        if needs_dx:
            minus_means = totals / -max(batch.size, 1)
            shift, slope = minus_means[0], minus_means[1] * batch.invstd
            table = _coefficients(x, batch.mean, slope, shift, ctx.scale)
            dx = torch.empty_like(x)
            _core.batch_norm_affine(x_values, dy_values, table, by_channel(dx))
        # These two stay local, as for any other layer: DistributedDataParallel averages them.
        # Autograd rounds them to their parameters' dtype.
        dweight = torch.from_numpy(dot) if needs_dweight else None
        dbias = torch.from_numpy(sum_dy) if needs_dbias else None
        return dx, dweight, dbias, None


def _coefficients(
    x: Tensor, mean: Array, slope: Array, shift: Array | float, scale: Array | float = 1
) -> Array:
    """The engine's table for `((x - mean) * slope + shift + dy) * scale`."""
    table = np.empty((4, len(mean)), np.float64 if x.dtype == torch.float64 else np.float32)
    table[0], table[1], table[3] = mean, slope, scale
    # What rounding takes from the mean goes into the shift, so a large mean costs no accuracy.
    table[2] = shift + (table[0] - mean) * slope
    return table


class _GroupTotal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, group: _ranks.Group) -> Tensor:
        ctx.group = group
        return torch.from_numpy(_ranks.total(doubles(values), group))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return _GroupTotal.apply(grads[0], ctx.group), None


def _differentiable_backward(
    dy: Tensor,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: Batch,
    needed: tuple[bool, ...],
) -> list[Tensor | None]:
    """For `create_graph=True`: the same gradients, in float64 operators that autograd follows."""
    axes = (0, *range(2, x.dim()))

    def mean(values: Tensor) -> Any:
        return _GroupTotal.apply(values.sum(axes, keepdim=True), batch.group) / max(batch.size, 1)

    dy, gaps = dy.double(), x.double() - mean(x.double())
    invstd = torch.rsqrt(mean(gaps * gaps) + batch.eps)
    scale = invstd if weight is None else invstd * weight.view_as(invstd)
    unit = gaps * invstd
    dx = (dy - mean(dy) - unit * mean(dy * unit)) * scale
    grads = zip((dx, (dy * unit).sum(axes), dy.sum(axes)), (x, weight, bias), needed, strict=False)
    return [grad.to(like) if need else None for grad, like, need in grads]

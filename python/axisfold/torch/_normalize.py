"""Batch norm's forward and backward passes, given the whole batch's statistics.

The engine does the sums. The elementwise passes are PyTorch's, with per-channel coefficients
worked out in float64.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from axisfold import _core
from axisfold._arrays import Array
from axisfold.torch import _ranks
from axisfold.torch._tensors import NUMPY_DTYPES, stored_values, untraced

# `x * scale + shift` takes one pass, but loses log2(mean / deviation) bits. Past this ratio, the
# mean is subtracted in a pass of its own.
_MAX_FUSED_OFFSET = 8.0
# The backward pass scales x by the square of 1 / deviation, which must not underflow in float32.
_MIN_FLOAT32_INVSTD = 2.0**-32


class Batch(NamedTuple):
    size: int
    mean: Array
    invstd: Array
    eps: float
    group: _ranks.Group


def doubles(tensor: Tensor) -> Array:
    return stored_values(tensor.resolve_neg()).astype(np.float64)


class AxisfoldSyncBatchNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor | None, bias: Tensor | None, batch: Batch
    ) -> Tensor:
        ctx.save_for_backward(x, weight, bias)
        ctx.batch = batch
        ctx.scale = batch.invstd if weight is None else batch.invstd * doubles(weight)
        shift = np.zeros_like(batch.mean) if bias is None else doubles(bias)
        return _affine(x, batch, ctx.scale, shift, x.dtype).to(x.dtype)

    @staticmethod
    @untraced
    @np.errstate(all="ignore")
    def backward(ctx: Any, *grads: Tensor) -> Any:
        dy, (x, weight, bias), batch = grads[0].resolve_neg(), ctx.saved_tensors, ctx.batch
        if torch.is_grad_enabled():
            return *_differentiable_backward(dy, x, weight, bias, batch, ctx.needs_input_grad), None
        local = np.array(
            _core.batch_norm_gradient_sums(stored_values(dy), stored_values(x), batch.mean)
        )
        local[1] *= batch.invstd
        # Sent even if this rank's x needs no gradient: another rank's may.
        mean_dy, mean_dot = _ranks.total(local, batch.group) / max(batch.size, 1)
        dx = dweight = dbias = None
        if ctx.needs_input_grad[0]:
            scale, wide = ctx.scale, torch.promote_types(x.dtype, torch.float32)
            dx = _affine(x, batch, -scale * mean_dot * batch.invstd, -scale * mean_dy, wide)
            dx = dx.addcmul_(dy, _per_channel(scale, dx)).to(x.dtype)
        # These two stay local, as for any other layer: DistributedDataParallel averages them.
        if ctx.needs_input_grad[1]:
            dweight = torch.from_numpy(local[1]).to(weight.dtype, copy=True)
        if ctx.needs_input_grad[2]:
            dbias = torch.from_numpy(local[0]).to(bias.dtype, copy=True)
        return dx, dweight, dbias, None


def _affine(x: Tensor, batch: Batch, scale: Array, shift: Array, dtype: torch.dtype) -> Tensor:
    """`(x - mean) * scale + shift`, as a new tensor that is at least as wide as `dtype`."""
    if not x.numel():
        return torch.empty_like(x, dtype=dtype)
    huge = (batch.invstd < _MIN_FLOAT32_INVSTD).any()
    wide = torch.float64 if huge or x.dtype == torch.float64 else torch.float32
    numpy_wide, mean, source = NUMPY_DTYPES[wide], batch.mean, x
    if huge or dtype != x.dtype:
        source = x.to(wide)
    if (np.abs(mean) * batch.invstd > _MAX_FUSED_OFFSET).any():
        pivot = mean.astype(numpy_wide)
        source, mean = source - _per_channel(pivot, x, wide), mean - pivot
    # Inference-mode batch norm, with mean 0 and variance 1, is PyTorch's one fused kernel for this.
    rows = np.array([scale, shift - mean * scale, mean * 0, np.ones_like(mean)], numpy_wide)
    weight, bias, zeros, ones = torch.from_numpy(rows).unbind()
    return torch.native_batch_norm(source, weight, bias, zeros, ones, False, 0.0, 0.0)[0]


def _per_channel(values: Array, x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    shaped = values.reshape(-1, *[1] * (x.dim() - 2))
    return torch.from_numpy(shaped.astype(NUMPY_DTYPES[dtype or x.dtype]))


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

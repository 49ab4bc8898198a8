"""Derivatives of the reductions, in PyTorch operators, so that they have derivatives in turn."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from axisfold.torch._requests import Request


class _Slope(NamedTuple):
    """A variance, deviation or norm changes by `scale * sum(real(conj(direction) * dx))`."""

    direction: Tensor
    scale: Tensor
    skipped: Tensor | None


def needs_result(request: Request) -> bool:
    """Whether the result is a square root, which its derivative divides by."""
    return "var" not in request.name


def backward(
    request: Request, x: Tensor, root: Tensor | None, grads: Sequence[Tensor | None]
) -> Tensor | None:
    """The gradient of `x`. `grads` has one entry for each result, None where it was not used."""
    kept = request.shape(x, keepdim=True)
    total = None
    if grads[0] is not None:
        direction, scale, skipped = _slope(request, x, root)
        total = _zero_at(skipped, direction * (grads[0].reshape(kept) * scale))
    if len(grads) == 2 and grads[1] is not None:
        share = _widen(grads[1]).reshape(kept) / request.terms(x)
        total = share.expand(x.shape) if total is None else total + share
    return None if total is None else total.to(x.dtype)


def tangents(request: Request, x: Tensor, root: Tensor | None, dx: Tensor) -> list[Tensor]:
    """How each result changes when `x` changes by `dx`."""
    direction, scale, skipped = _slope(request, x, root)
    products = (direction.conj() * _zero_at(skipped, dx)).real
    changes = [products.sum(request.axes, keepdim=True) * scale]
    if len(request.dtypes) == 2:
        changes.append(dx.mean(request.axes))
    shape = request.shape(x, request.keepdim)
    pairs = zip(changes, request.dtypes, strict=True)
    return [change.reshape(shape).to(dtype) for change, dtype in pairs]


def _slope(request: Request, x: Tensor, root: Tensor | None) -> _Slope:
    if request.name == "vector_norm":
        wide = _widen(x)
        slope = _Slope(wide, torch.ones((), dtype=wide.real.dtype, device=x.device), None)
    else:
        slope = _half_variance_slope(request, x)
    if root is None:
        return slope._replace(scale=2 * slope.scale)
    root = root.reshape(request.shape(x, keepdim=True))
    flat = (root == 0) | (slope.scale == 0)
    # The direction is divided, not the scale: the reciprocal of a tiny root overflows.
    direction = slope.direction / root.masked_fill(flat, 1)
    return _Slope(direction, torch.where(flat, 0, slope.scale), slope.skipped)


def _half_variance_slope(request: Request, x: Tensor) -> _Slope:
    axes = request.axes
    average = torch.ops.axisfold._nanaverage if request.skips_nan else torch.ops.axisfold._average
    # The rounded mean is only a pivot. Centering again removes its rounding error, which can be as
    # large as the spread, and carries the dependence on x.
    gaps = _widen(x) - average(x.detach(), axes, True)
    if not request.skips_nan:
        count = torch.full((), request.terms(x), dtype=torch.float64, device=x.device)
        scale = 1 / (count - request.correction).clamp(min=0)
        return _Slope(gaps - gaps.mean(axes, keepdim=True), scale.to(gaps.real.dtype), None)
    skipped = x.isnan()
    count = (request.terms(x) - skipped.sum(axes, keepdim=True)).to(gaps.dtype)
    gaps = _zero_at(skipped, gaps)
    gaps = _zero_at(skipped, gaps - gaps.sum(axes, keepdim=True) / count.clamp(min=1))
    # With too few values the result is NaN whatever they are, so its slope is 0.
    freedom = count - request.correction
    return _Slope(gaps, torch.where(freedom > 0, 1 / freedom, 0), skipped)


def _widen(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _zero_at(mask: Tensor | None, x: Tensor) -> Tensor:
    return x if mask is None else torch.where(mask, 0, x)

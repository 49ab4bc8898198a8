"""Moments and norms in PyTorch's operators, which survive a large mean and the ends of the range.

They are taken in the widest float of the device, and in units of a power of two, by which a
division is exact. Nothing here waits for a device, and autograd can follow all of it.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from axisfold.torch import _ranks
from axisfold.torch._tensors import DOUBLES, without_partial_sums


def widest_float(x: Tensor) -> torch.dtype:
    # Apple's GPUs have no float64, and torch_npu gives float32 for a cast to it.
    lacks_doubles = x.device.type in ("mps", "npu") and x.dtype not in DOUBLES
    return torch.float32 if lacks_doubles else torch.float64


def unit_near(size: Tensor) -> Tensor:
    """A power of two near `size`, or 1 where that is 0 or NaN.

    It stays well inside the range of the dtype, so that a gradient can be multiplied by it.
    """
    limit = 900 if size.dtype == torch.float64 else 96
    return torch.where(size > 0, size.detach(), 1).log2().floor().clamp(-limit, limit).exp2()


class Centered(NamedTuple):
    """The values are `pivot + unit * gaps`. All fields but `gaps` keep the reduced axes, as 1."""

    gaps: Tensor
    pivot: Tensor
    unit: Tensor
    terms: Tensor
    offset: Tensor  # The mean of `gaps`: what rounding took from the pivot.
    squares: Tensor  # The sum of the squares of `gaps - offset`.

    def mean(self) -> Tensor:
        return self.pivot + self.unit * self.offset


def center(
    x: Tensor,
    axes: tuple[int, ...],
    *,
    skips_nan: bool = False,
    rescales: bool = True,
    group: _ranks.Group = None,
) -> Centered:
    """`x` is real. A group takes two collectives, and one in the backward pass."""
    x = without_partial_sums(x).to(widest_float(x))
    skipped = x.isnan() if skips_nan else None
    terms, mean, least, greatest = _survey(x.detach(), axes, skipped)
    if group is not None:
        rows = torch.stack(_ranks.gather(torch.stack([terms, mean, least, greatest]), group))
        counts, means, leasts, greatests = rows.unbind(1)
        terms, least, greatest = counts.sum(0), leasts.amin(0), greatests.amax(0)
        mean = (means * (counts / terms.clamp(min=1))).sum(0)
    # A constant is then its own pivot, and has gaps of exactly 0.
    pivot = torch.minimum(torch.maximum(mean, least), greatest)
    pivot = torch.where(pivot.isfinite(), pivot, 0)
    unit = unit_near(greatest - least) if rescales else torch.ones_like(pivot)
    gaps = _filled(x / unit - pivot / unit, skipped, 0)
    sums, squares = _sum(gaps, axes), _sum(gaps.square(), axes)
    if group is not None:
        sums, squares = _ranks.total(torch.stack([sums, squares]), group)
    offset = sums / terms.clamp(min=1)
    squares = squares - torch.where(squares.isinf(), 0, sums * offset)
    return Centered(gaps, pivot, unit, terms, offset, squares)


def _survey(x: Tensor, axes: tuple[int, ...], skipped: Tensor | None) -> tuple[Tensor, ...]:
    """The count, a rough mean, the least value and the greatest."""
    if not x.numel():
        zeros = _sum(x, axes)
        return zeros, zeros, zeros + math.inf, zeros - math.inf
    least = without_partial_sums(_filled(x, skipped, math.inf).amin(axes, True))
    greatest = without_partial_sums(_filled(x, skipped, -math.inf).amax(axes, True))
    if skipped is None:
        terms = torch.full_like(least, math.prod([x.shape[axis] for axis in axes]))
    else:
        terms = _sum(~skipped, axes).to(x.dtype)
    return terms, _sum(_filled(x / terms, skipped, 0), axes), least, greatest


def norm_in_units(x: Tensor, order: float, axes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Two factors of the norm, with the reduced axes kept. Their product alone can overflow."""
    wide, dim = widest_float(x), axes or None
    dtype = torch.promote_types(x.dtype, wide)
    has_room = torch.finfo(x.dtype).bits < torch.finfo(wide).bits and order in (1, 2)
    if has_room or order == 0 or not x.numel() or (math.isinf(order) and not x.is_complex()):
        norm = without_partial_sums(torch.linalg.vector_norm(x, order, dim, True, dtype=dtype))
        return norm, torch.ones_like(norm)
    x = x.to(dtype)
    # No power of a ratio to the largest size exceeds 1, or for a negative order, to the least.
    sizes = x.detach().abs()
    unit = without_partial_sums(sizes.amax(axes, True) if order > 0 else sizes.amin(axes, True))
    if order in (1, 2, math.inf):
        unit = unit_near(unit)
    else:
        unit = torch.where(unit > 0, unit.clamp(max=torch.finfo(wide).max), 1)
    return without_partial_sums(torch.linalg.vector_norm(x / unit, order, dim, True)), unit


def _sum(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    return without_partial_sums(x.sum(axes, True))


def _filled(x: Tensor, skipped: Tensor | None, value: float) -> Tensor:
    return x if skipped is None else torch.where(skipped, value, x)

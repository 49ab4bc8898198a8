"""Gaps from the mean, for the formulas and the derivatives of `skew`, `kurtosis`, `cov` and `corr`.

They are in the widest float of the device, because those derivatives are differences of terms that
nearly cancel beside an outlier, or where a correlation is near 1.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from axisfold.torch._scaled import center, widest_float
from axisfold.torch._tensors import without_partial_sums


class Gaps(NamedTuple):
    """The values are their mean plus `unit * scaled`. `terms` and `unit` keep the axes, as 1."""

    scaled: Tensor  # 0 where skipped.
    skipped: Tensor
    terms: Tensor
    unit: Tensor
    axes: tuple[int, ...]

    def sum(self, values: Tensor) -> Tensor:
        return without_partial_sums(values.sum(self.axes, True))

    def mean(self, values: Tensor) -> Tensor:
        return self.sum(values) / self.terms.clamp(min=1)

    def scores(self) -> tuple[Tensor, Tensor]:
        """The standardized values, and the factor that makes them, which is 0 for a constant."""
        variance = self.mean(self.scaled.square())
        is_constant = variance == 0
        factor = torch.where(is_constant, 0, torch.where(is_constant, 1, variance).rsqrt())
        return self.scaled * factor, factor

    def freedom(self, correction: float) -> tuple[Tensor, Tensor]:
        """The divisor of a covariance, and where it has too few terms. There the divisor is 1."""
        is_short = self.terms <= max(correction, 0)
        return torch.where(is_short, 1, self.terms - correction), is_short

    def unbiasing(self, order: int) -> tuple[Tensor, Tensor | float]:
        """SciPy's factor and addend for the skewness (order 3) or the excess kurtosis (order 4)."""
        n, applies = self.terms, self.terms >= order
        if order == 3:
            return torch.where(applies, (n * (n - 1)).sqrt() / (n - 2), 1), 0
        ratio = (n - 1) / (n - 2) / (n - 3)
        return torch.where(applies, (n + 1) * ratio, 1), torch.where(applies, 6 * ratio, 0)


def from_mean(x: Tensor, axes: tuple[int, ...]) -> Gaps:
    """NaN is skipped."""
    centered, skipped = center(x, axes, skips_nan=True), without_partial_sums(x).isnan()
    scaled = torch.where(skipped, 0, centered.gaps - centered.offset)
    return Gaps(scaled, skipped, centered.terms, centered.unit, axes)


def complete_pairs(x: Tensor, y: Tensor) -> list[Tensor]:
    """Both in their common shape, with NaN wherever either has one."""
    # They are widened first, so that the gradient of a broadcast one is added up in the wide dtype.
    x, y = (without_partial_sums(each).to(widest_float(each)) for each in (x, y))
    skipped = x.isnan() | y.isnan()
    return [torch.where(skipped, torch.nan, each) for each in (x, y)]

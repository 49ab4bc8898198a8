"""Derivatives of the statistics, in PyTorch operators, so that they have derivatives in turn."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from axisfold import _core
from axisfold.torch._requests import Request
from axisfold.torch._scaled import unit_near, widest_float


class _Slope(NamedTuple):
    """A real result changes by `scale * sum(real(conj(direction) * dx))`, outside `skipped`."""

    direction: Tensor
    scale: Tensor
    skipped: Tensor | None

    def pull_back(self, grad: Tensor) -> Tensor:
        return _zero_at(self.skipped, self.direction * (grad * self.scale))

    def push_forward(self, dx: Tensor, axes: tuple[int, ...]) -> Tensor:
        products = (self.direction.conj() * _zero_at(self.skipped, dx)).real
        return products.sum(axes, keepdim=True) * self.scale


class _Average(NamedTuple):
    """A mean changes by the mean of `dx`, which may be complex."""

    shape: torch.Size
    terms: int

    def pull_back(self, grad: Tensor) -> Tensor:
        return (_widen(grad) / self.terms).expand(self.shape)

    def push_forward(self, dx: Tensor, axes: tuple[int, ...]) -> Tensor:
        return dx.mean(axes, keepdim=True)


class _Rule(NamedTuple):
    """`derivative` takes the request, x and the result, with the reduced axes kept."""

    derivative: Callable[..., _Slope | _Average]
    needs_result: bool


def rules_for(operator: _core.Operator) -> list[_Rule]:
    """One for each result. A statistic without a rule is a KeyError, never a wrong gradient."""
    return [_RULES[statistic] for statistic in operator.results]


def backward(
    request: Request, x: Tensor, results: Sequence[Tensor | None], grads: Sequence[Tensor | None]
) -> Tensor | None:
    """The gradient of `x`. `grads` has one entry for each result, None where it was not used."""
    kept = request.shape(x, keepdim=True)
    total = None
    for rule, result, grad in zip(rules_for(request.operator), results, grads, strict=True):
        if grad is not None:
            share = _derivative(rule, request, x, result).pull_back(grad.reshape(kept))
            total = share if total is None else total + share
    return None if total is None else total.to(x.dtype)


def tangents(
    request: Request, x: Tensor, results: Sequence[Tensor | None], dx: Tensor
) -> list[Tensor]:
    """How each result changes when `x` changes by `dx`."""
    shape = request.shape(x, request.keepdim)
    each = zip(rules_for(request.operator), results, request.dtypes, strict=True)
    return [
        _derivative(rule, request, x, result)
        .push_forward(dx, request.axes)
        .reshape(shape)
        .to(dtype)
        for rule, result, dtype in each
    ]


def _derivative(
    rule: _Rule, request: Request, x: Tensor, result: Tensor | None
) -> _Slope | _Average:
    kept = None if result is None else result.reshape(request.shape(x, keepdim=True))
    return rule.derivative(request, x, kept)


def _of_mean(request: Request, x: Tensor, _result: None) -> _Slope | _Average:
    if not request.operator.skips_nan:
        return _Average(x.shape, request.terms(x))
    skipped = x.isnan()
    ones = (~skipped).to(torch.promote_types(x.dtype, torch.float32))
    count = (request.terms(x) - skipped.sum(request.axes, keepdim=True)).to(ones.dtype)
    return _Slope(ones, 1 / count.clamp(min=1), skipped)


def _of_variance(request: Request, x: Tensor, _result: None) -> _Slope:
    (gaps, inverse_freedom, skipped), unit = _scaled_gaps(request, x)
    return _Slope(gaps, 2 * inverse_freedom * unit, skipped)


def _of_deviation(request: Request, x: Tensor, _result: None) -> _Slope:
    (gaps, inverse_freedom, skipped), _unit = _scaled_gaps(request, x)
    return _Slope(gaps, _inverse_norm(request, gaps) * inverse_freedom.sqrt(), skipped)


def _of_norm(request: Request, x: Tensor, norm: Tensor) -> _Slope:
    wide, order = _widen(x), request.options["ord"]
    if order == 2:
        # `norm` may have overflowed, or be rounded to a few bits. It only gives the unit.
        scaled = wide / unit_near(norm.to(wide.real.dtype))
        return _Slope(scaled, _inverse_norm(request, scaled), None)
    if x.is_complex():  # The modulus of finite parts may overflow.
        overflows = wide.abs().isinf()
        if order != 1:
            overflows = overflows.any(request.axes, keepdim=True)
        wide = torch.where(overflows, wide / 2, wide)
    if order == 1:
        return _Slope(wide.sgn(), torch.ones((), dtype=wide.real.dtype, device=x.device), None)
    # Found again, because the modulus of a complex number may round otherwise than in `norm`.
    sizes = wide.detach().abs()
    peaks = _of_extreme(request, sizes, sizes.amax(request.axes, keepdim=True))
    return peaks._replace(direction=wide.sgn())


def _of_extreme(request: Request, x: Tensor, extreme: Tensor) -> _Slope:
    """Elements that tie share the gradient evenly, as in PyTorch. A NaN is always among them."""
    ties = (x == extreme) | x.isnan()
    shares = ties.to(_widen(extreme).dtype)
    return _Slope(shares, 1 / shares.sum(request.axes, keepdim=True), ~ties)


def _inverse_norm(request: Request, scaled: Tensor) -> Tensor:
    """It is 0 for a norm of 0, which makes that the slope of a root there."""
    norm = torch.ops.axisfold.vector_norm(scaled, 2, request.axes, True)
    flat = norm == 0
    return torch.where(flat, 0, 1 / norm.masked_fill(flat, 1))


def _scaled_gaps(request: Request, x: Tensor) -> tuple[_Slope, Tensor]:
    """The gaps from the mean with 1 / (count - correction), and the unit that the gaps are in.

    In that unit no gap or sum of gaps overflows, and none is subnormal.
    """
    axes, skips_nan, wide = request.axes, request.operator.skips_nan, _widen(x)
    survey = torch.ops.axisfold._nanstd_mean if skips_nan else torch.ops.axisfold._std_mean
    # With a correction of -1, even an empty x draws no warning.
    spread, pivot = survey(wide.detach(), axes, correction=-1, keepdim=True)
    unit = unit_near(spread)
    # The rounded mean is only a pivot. Centering again removes its rounding error, which can be as
    # large as the spread, and carries the dependence on x.
    gaps = torch.addcdiv(-pivot / unit, wide, unit)
    if not skips_nan:
        count = torch.full((), request.terms(x), dtype=widest_float(x), device=x.device)
        scale = 1 / (count - request.correction).clamp(min=0)
        return _Slope(gaps - gaps.mean(axes, keepdim=True), scale.to(unit.dtype), None), unit
    skipped = x.isnan()
    count = (request.terms(x) - skipped.sum(axes, keepdim=True)).to(gaps.dtype)
    gaps = _zero_at(skipped, gaps)
    gaps = _zero_at(skipped, gaps - gaps.sum(axes, keepdim=True) / count.clamp(min=1))
    # With too few values the result is NaN whatever they are, so its slope is 0.
    freedom = count - request.correction
    return _Slope(gaps, torch.where(freedom > 0, 1 / freedom, 0), skipped), unit


def _widen(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _zero_at(mask: Tensor | None, x: Tensor) -> Tensor:
    return x if mask is None else torch.where(mask, 0, x)


_RULES = {
    "mean": _Rule(_of_mean, needs_result=False),
    "variance": _Rule(_of_variance, needs_result=False),
    "deviation": _Rule(_of_deviation, needs_result=False),
    "norm": _Rule(_of_norm, needs_result=True),
    "least": _Rule(_of_extreme, needs_result=True),
    "greatest": _Rule(_of_extreme, needs_result=True),
}

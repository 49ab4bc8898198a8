"""Derivatives of the statistics, in PyTorch operators, so that they have derivatives in turn."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import torch
from torch import Tensor

from axisfold import _core
from axisfold.torch._gaps import complete_pairs, from_mean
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
    """`derivative` takes the request, the inputs and the result, with the reduced axes kept.

    For two inputs it gives a list, with the slope for each.
    """

    derivative: Callable[..., _Slope | _Average | list[_Slope]]
    needs_result: bool


def rules_for(operator: _core.Operator) -> list[_Rule]:
    """One for each result. A statistic without a rule is a KeyError, never a wrong gradient."""
    return [_RULES[statistic] for statistic in operator.results]


def backward(
    request: Request,
    inputs: Sequence[Tensor],
    results: Sequence[Tensor | None],
    grads: Sequence[Tensor | None],
    wanted: Sequence[bool],
) -> list[Tensor | None]:
    """The gradient of each wanted input. `grads` has None for a result that was not used."""
    kept = _result_shape(request, inputs, keepdim=True)
    totals: list[Tensor | None] = [None] * len(inputs)
    for rule, result, grad in zip(rules_for(request.operator), results, grads, strict=True):
        if grad is None:
            continue
        for i, slope in enumerate(_slopes(rule, request, inputs, result)):
            if wanted[i]:
                share, total = slope.pull_back(grad.reshape(kept)), totals[i]
                totals[i] = share if total is None else total + share
    return [
        None if total is None else total.sum_to_size(x.shape).to(x.dtype)
        for total, x in zip(totals, inputs, strict=True)
    ]


def tangents(
    request: Request,
    inputs: Sequence[Tensor],
    results: Sequence[Tensor | None],
    changes: Sequence[Tensor | None],
) -> list[Tensor]:
    """How each result changes with the inputs. `changes` has None for an input that stays."""
    shape, found = _result_shape(request, inputs, request.keepdim), []
    for rule, result, dtype in zip(
        rules_for(request.operator), results, request.dtypes, strict=True
    ):
        pairs = zip(_slopes(rule, request, inputs, result), changes, strict=True)
        shares = [slope.push_forward(dx, request.axes) for slope, dx in pairs if dx is not None]
        found.append(reduce(torch.add, shares).reshape(shape).to(dtype))
    return found


def _result_shape(request: Request, inputs: Sequence[Tensor], keepdim: bool) -> list[int]:
    return request.shape(torch.broadcast_tensors(*inputs)[0], keepdim)


def _slopes(
    rule: _Rule, request: Request, inputs: Sequence[Tensor], result: Tensor | None
) -> Sequence[_Slope | _Average]:
    kept = None if result is None else result.reshape(_result_shape(request, inputs, keepdim=True))
    found = rule.derivative(request, *inputs, kept)
    return found if isinstance(found, list) else [found]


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
    """Elements that tie share the gradient evenly, as in PyTorch. So does a NaN, unless skipped."""
    ties = x == extreme if request.operator.skips_nan else (x == extreme) | x.isnan()
    shares = ties.to(_widen(extreme).dtype)
    return _Slope(shares, 1 / shares.sum(request.axes, keepdim=True).clamp(min=1), ~ties)


def _of_shape(order: int, request: Request, x: Tensor, _result: None) -> _Slope:
    gaps = from_mean(x, request.axes)
    scores, factor = gaps.scores()
    powers = scores ** (order - 1)
    direction = powers - gaps.mean(powers) - gaps.mean(powers * scores) * scores
    gain = order * gaps.unbiasing(order)[0] if request.correction else order
    # The unit stays apart: 1 / deviation may overflow where the slope does not.
    direction = direction * (gain * factor / gaps.terms.clamp(min=1))
    return _Slope(direction, 1 / gaps.unit, gaps.skipped | (factor == 0))


def _of_covariance(request: Request, x: Tensor, y: Tensor, _result: None) -> list[_Slope]:
    of_x, of_y = (from_mean(each, request.axes) for each in complete_pairs(x, y))
    freedom, is_short = of_x.freedom(request.correction)
    skipped = of_x.skipped | is_short
    return [_Slope(other.scaled, other.unit / freedom, skipped) for other in (of_y, of_x)]


def _of_correlation(request: Request, x: Tensor, y: Tensor, _result: None) -> list[_Slope]:
    of_x, of_y = (from_mean(each, request.axes) for each in complete_pairs(x, y))
    (x_scores, x_factor), (y_scores, y_factor) = of_x.scores(), of_y.scores()
    # Found again, because the result may be rounded to a few bits.
    correlation, terms = of_x.mean(x_scores * y_scores), of_x.terms.clamp(min=1)
    skipped = of_x.skipped | (x_factor == 0) | (y_factor == 0)
    return [
        _Slope((y_scores - correlation * x_scores) * (x_factor / terms), 1 / of_x.unit, skipped),
        _Slope((x_scores - correlation * y_scores) * (y_factor / terms), 1 / of_y.unit, skipped),
    ]


def _inverse_norm(request: Request, scaled: Tensor) -> Tensor:
    """1 / the norm, or 0 where the norm is 0. So a square root gets the slope 0 there."""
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
    "skewness": _Rule(partial(_of_shape, 3), needs_result=False),
    "kurtosis": _Rule(partial(_of_shape, 4), needs_result=False),
    "covariance": _Rule(_of_covariance, needs_result=False),
    "correlation": _Rule(_of_correlation, needs_result=False),
}

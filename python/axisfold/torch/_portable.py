"""The reductions in PyTorch's own operators, for any device and for DTensor."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from axisfold.torch import _scaled
from axisfold.torch._gaps import complete_pairs, from_mean
from axisfold.torch._kernels import Results
from axisfold.torch._requests import Request
from axisfold.torch._tensors import is_distributed, without_partial_sums


def compute(request: Request, x: Tensor, *partner: Tensor) -> Results:
    if _needs_centering(request, x):
        found = _moments(request, x)
    elif request.name in ("var_mean", "std_mean") and not is_distributed(x):
        pair = getattr(torch, request.name)
        found = pair(x, request.axes, correction=request.correction, keepdim=request.keepdim)
    else:
        found = [_FORMULAS[each](request, x, *partner) for each in request.operator.results]
    results = [each.to(dtype) for each, dtype in zip(found, request.dtypes, strict=True)]
    return results[0] if len(results) == 1 else tuple(results)


def _every(request: Request, x: Tensor) -> Tensor:
    if request.name == "all_finite":
        x = x.isfinite()
    if is_distributed(x) and request.axes:  # DTensor has a rule for sums, and none for these.
        return (x == 0).sum(request.axes, request.keepdim) == 0
    return torch.all(x, request.axes, request.keepdim) if request.axes else x != 0


def _some(request: Request, x: Tensor) -> Tensor:
    if is_distributed(x) and request.axes:
        return (x != 0).sum(request.axes, request.keepdim) > 0
    return torch.any(x, request.axes, request.keepdim) if request.axes else x != 0


def _needs_centering(request: Request, x: Tensor) -> bool:
    """PyTorch has no variance that skips NaN, and for a DTensor not every version has `std`."""
    if request.operator.skips_nan:
        return request.operator.results[0] in ("mean", "variance", "deviation")
    if not (request.operator.takes_correction and is_distributed(x)) or x.is_complex():
        return False
    return bool(request.terms(x) > max(request.correction, 0))


def _moments(request: Request, x: Tensor) -> list[Tensor]:
    operator = request.operator
    # A variance is in range when its squares are, and its gradient would meet the unit's square.
    rescales = "variance" not in operator.results
    centered = _scaled.center(x, request.axes, skips_nan=operator.skips_nan, rescales=rescales)
    results = []
    for statistic in operator.results:
        if statistic == "mean":
            result, is_defined = centered.mean(), centered.terms > 0
        else:
            freedom = centered.terms - request.correction
            is_defined = (centered.terms > 0) & (freedom > 0)
            variance = centered.squares / torch.where(is_defined, freedom, 1)
            result = variance if statistic == "variance" else _root(variance) * centered.unit
        results.append(_shaped(request, x, torch.where(is_defined, result, torch.nan)))
    return results


def _root(variance: Tensor) -> Tensor:
    # The root has no slope at 0 or at NaN, and must not see them.
    is_positive = variance > 0
    return torch.where(is_positive, torch.where(is_positive, variance, 1).sqrt(), variance.detach())


def _shaped(request: Request, x: Tensor, kept: Tensor) -> Tensor:
    return kept.reshape(request.shape(x, request.keepdim))


def _mean(request: Request, x: Tensor) -> Tensor:
    return _widened(x).mean(request.axes, request.keepdim)


def _variance(request: Request, x: Tensor) -> Tensor:
    return torch.var(x, request.axes, correction=request.correction, keepdim=request.keepdim)


def _deviation(request: Request, x: Tensor) -> Tensor:
    if is_distributed(x):
        return _root(_variance(request, _widened(x)))
    return torch.std(x, request.axes, correction=request.correction, keepdim=request.keepdim)


def _norm(request: Request, x: Tensor) -> Tensor:
    if is_distributed(x):  # DTensor would add up the shards' powers in the dtype of x.
        order, x = request.options["ord"], without_partial_sums(x)
        norm = _shaped(request, x, torch.mul(*_scaled.norm_in_units(x, order, request.axes)))
        return _with_nan(request, x, norm) if order == math.inf else norm
    dim = request.axes or None
    own: Tensor = torch.linalg.vector_norm(x, dim=dim, keepdim=request.keepdim, **request.options)
    return own


def _extreme(is_least: bool, request: Request, x: Tensor) -> Tensor:
    axes, keepdim = request.axes, request.keepdim
    if not (request.operator.skips_nan and x.is_floating_point()):
        return _with_nan(request, x, (x.amin if is_least else x.amax)(axes, keepdim))
    x = without_partial_sums(x)
    least = without_partial_sums(torch.where(x.isnan(), math.inf, x).amin(axes, keepdim))
    greatest = without_partial_sums(torch.where(x.isnan(), -math.inf, x).amax(axes, keepdim))
    # Where every value is the infinity that stands in for NaN, a NaN would share in the gradient.
    if is_least:
        extreme = torch.where(least == math.inf, greatest, least)
    else:
        extreme = torch.where(greatest == -math.inf, least, greatest)
    return torch.where(least > greatest, torch.nan, extreme)


def _shape(order: int, request: Request, x: Tensor) -> Tensor:
    gaps = from_mean(x, request.axes)
    scores, factor = gaps.scores()
    moment = gaps.mean(scores**order) - (3 if order == 4 else 0)
    if request.correction:
        gain, addend = gaps.unbiasing(order)
        moment = moment * gain + addend
    return _shaped(request, x, torch.where(factor == 0, torch.nan, moment))


def _covariance(request: Request, x: Tensor, y: Tensor) -> Tensor:
    x, y = complete_pairs(x, y)
    of_x, of_y = from_mean(x.detach(), request.axes), from_mean(y, request.axes)
    freedom, is_short = of_x.freedom(request.correction)
    value = of_x.sum(of_x.scaled * of_y.scaled.detach()) / freedom
    value = value * of_x.unit.minimum(of_y.unit) * of_x.unit.maximum(of_y.unit)
    # A gradient through `value` would meet the product of the units, which may overflow. These
    # terms are 0, and have all the derivatives of a covariance, since it is linear in each input.
    for own, other in (x, of_y), (y, of_x):
        change = torch.where(other.skipped, 0, own - own.detach())
        value = value + other.sum(change * other.scaled) * (other.unit / freedom)
    return _shaped(request, x, torch.where(is_short, torch.nan, value))


def _correlation(request: Request, x: Tensor, y: Tensor) -> Tensor:
    of_x, of_y = (from_mean(each, request.axes) for each in complete_pairs(x, y))
    (x_scores, x_factor), (y_scores, y_factor) = of_x.scores(), of_y.scores()
    value = of_x.mean(x_scores * y_scores)
    value = value + (value.clamp(-1, 1) - value).detach()  # A plain clamp would cut derivatives.
    is_constant = (x_factor == 0) | (y_factor == 0)
    return _shaped(request, x_scores, torch.where(is_constant, torch.nan, value))


def _widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, _scaled.widest_float(x)))


def _with_nan(request: Request, x: Tensor, extreme: Tensor) -> Tensor:
    """The collective that takes the extreme of the shards' extremes may drop a NaN."""
    if not is_distributed(x) or not (x.is_floating_point() or x.is_complex()):
        return extreme
    has_nan = x.isnan().sum(request.axes, request.keepdim) > 0
    return torch.where(has_nan, torch.nan, without_partial_sums(extreme))


_FORMULAS: dict[str, Callable[..., Tensor]] = {
    "every": _every,
    "some": _some,
    "mean": _mean,
    "variance": _variance,
    "deviation": _deviation,
    "norm": _norm,
    "least": partial(_extreme, True),
    "greatest": partial(_extreme, False),
    "skewness": partial(_shape, 3),
    "kurtosis": partial(_shape, 4),
    "covariance": _covariance,
    "correlation": _correlation,
}

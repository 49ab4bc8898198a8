"""The reductions in PyTorch's own operators, for any device and for DTensor."""

from collections.abc import Callable

import torch
from torch import Tensor

from axisfold.torch._kernels import Results
from axisfold.torch._requests import Request
from axisfold.torch._tensors import is_distributed


def compute(request: Request, x: Tensor) -> Results:
    each = zip(request.operator.results, request.dtypes, strict=True)
    results = [_FORMULAS[statistic](request, x).to(dtype) for statistic, dtype in each]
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


def _mean(request: Request, x: Tensor) -> Tensor:
    if not request.operator.skips_nan:
        return x.mean(request.axes, request.keepdim)
    values, count = _without_nan(request, x, request.keepdim)
    mean = values.sum(request.axes, request.keepdim) / count.clamp(min=1)
    return torch.where(count > 0, mean, torch.nan)


def _variance(request: Request, x: Tensor) -> Tensor:
    if not request.operator.skips_nan:
        return torch.var(x, request.axes, correction=request.correction, keepdim=request.keepdim)
    values, count = _without_nan(request, x, keepdim=True)
    mean = values.sum(request.axes, True) / count.clamp(min=1)
    squares = torch.where(x.isnan(), 0, values - mean).square().sum(request.axes, True)
    freedom = count - request.correction
    is_defined = (count > 0) & (freedom > 0)
    variance = torch.where(is_defined, squares / torch.where(is_defined, freedom, 1), torch.nan)
    return variance if request.keepdim else variance.squeeze(request.axes)


def _deviation(request: Request, x: Tensor) -> Tensor:
    if not request.operator.skips_nan and not is_distributed(x):
        return torch.std(x, request.axes, correction=request.correction, keepdim=request.keepdim)
    variance = _variance(request, x)
    # The root has no slope at 0 or at NaN, and must not see them.
    is_positive = variance > 0
    return torch.where(is_positive, torch.where(is_positive, variance, 1).sqrt(), variance.detach())


def _without_nan(request: Request, x: Tensor, keepdim: bool) -> tuple[Tensor, Tensor]:
    """`x` in at least float32 with 0 for NaN, and the count of the others."""
    is_nan, wide = x.isnan(), torch.promote_types(x.dtype, torch.float32)
    return torch.where(is_nan, 0, x.to(wide)), (~is_nan).sum(request.axes, keepdim).to(wide)


def _norm(request: Request, x: Tensor) -> Tensor:
    dim = request.axes or None
    norm: Tensor = torch.linalg.vector_norm(x, dim=dim, keepdim=request.keepdim, **request.options)
    return norm


_FORMULAS: dict[str, Callable[[Request, Tensor], Tensor]] = {
    "every": _every,
    "some": _some,
    "mean": _mean,
    "variance": _variance,
    "deviation": _deviation,
    "norm": _norm,
    "least": lambda request, x: x.amin(request.axes, request.keepdim),
    "greatest": lambda request, x: x.amax(request.axes, request.keepdim),
}

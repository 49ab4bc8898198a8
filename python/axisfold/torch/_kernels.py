"""Runs a request on the engine."""

import warnings

import numpy as np
import torch
from torch import Tensor

import axisfold
from axisfold import _core
from axisfold._arrays import Array
from axisfold.torch._requests import Request
from axisfold.torch._tensors import stored_values

# PyTorch may store the negative or the conjugate of a tensor's values. The first statistics do not
# depend on those signs, and the mean takes them on. For any other, the signs are applied first.
_IGNORES_SIGNS = {"every", "some", "variance", "deviation", "norm"}
_TAKES_SIGNS = {"mean"}

Results = Tensor | tuple[Tensor, ...]


def allocate(request: Request, x: Tensor) -> Results:
    """Contiguous results, as PyTorch's are. Inductor relies on real and fake ones being alike."""
    shape = request.shape(x, request.keepdim)
    # Not x.new_empty, which first copies a lazily negated x.
    results = [torch.empty(shape, dtype=dtype, device=x.device) for dtype in request.dtypes]
    return results[0] if len(results) == 1 else tuple(results)


def compute(request: Request, x: Tensor) -> Results:
    statistics = request.operator.results
    if x.is_neg() and not (_IGNORES_SIGNS | _TAKES_SIGNS).issuperset(statistics):
        x = x.resolve_neg()
    allocated = allocate(request, x)
    results = (allocated,) if isinstance(allocated, Tensor) else allocated
    outputs = [stored_values(result) for result in results]
    fill = _COMPLEX_FILLS[statistics] if x.is_complex() else _fill
    fill(request, stored_values(x), outputs, _checked_correction(request, x))
    for result, statistic in zip(results, statistics, strict=True):
        if statistic in _TAKES_SIGNS and x.is_neg():
            result.neg_()
        if statistic in _TAKES_SIGNS and x.is_conj():
            result.conj_physical_()
    return allocated


def _checked_correction(request: Request, x: Tensor) -> float:
    if not request.operator.takes_correction:
        return 0.0
    count, correction = request.terms(x), float(request.correction)
    if count <= correction and not request.operator.skips_nan:
        warnings.warn(
            f"{request.name}(): degrees of freedom is <= 0: the correction is "
            f"{request.correction}, and each result has {count} elements",
            stacklevel=1,
        )
    # No elements give NaN in PyTorch, even with a negative correction.
    return correction if count else 0.0


def _fill(request: Request, x: Array, outputs: list[Array], correction: float) -> None:
    name, axes, keepdims, first = request.operator.name, request.axes, request.keepdim, outputs[0]
    if len(outputs) == 1:
        _core.reduce(name, x, axes, keepdims, first, first.dtype, correction, None)
        return
    results = _core.reduce(name, x, axes, keepdims, None, None, correction, None)
    for output, result in zip(outputs, results, strict=True):
        output[...] = result


# These keep the real and imaginary parts as a last axis of 2, and join their results.


def _fill_every(request: Request, x: Array, outputs: list[Array], _correction: float) -> None:
    non_zero = axisfold.any(_parts(x), -1)
    axisfold.all(non_zero, request.axes, keepdims=request.keepdim, out=outputs[0])


def _fill_some(request: Request, x: Array, outputs: list[Array], _correction: float) -> None:
    by_part = axisfold.any(_parts(x), request.axes, keepdims=request.keepdim)
    axisfold.any(by_part, -1, out=outputs[0])


def _fill_mean(request: Request, x: Array, outputs: list[Array], correction: float) -> None:
    _fill(request, _parts(x), [_parts(outputs[0])], correction)


def _fill_spread(request: Request, x: Array, outputs: list[Array], correction: float) -> None:
    root = request.operator.results[0] == "deviation"
    spreads, means = (axisfold.std_mean if root else axisfold.var_mean)(
        _parts(x), request.axes, correction=correction, keepdims=request.keepdim, dtype=np.float64
    )
    (axisfold.norm if root else axisfold.sum)(spreads, -1, out=outputs[0], dtype=outputs[0].dtype)
    if len(outputs) == 2:
        _parts(outputs[1])[...] = means


_COMPLEX_FILLS = {
    ("every",): _fill_every,
    ("some",): _fill_some,
    ("mean",): _fill_mean,
    ("norm",): _fill,
    ("variance",): _fill_spread,
    ("deviation",): _fill_spread,
    ("variance", "mean"): _fill_spread,
    ("deviation", "mean"): _fill_spread,
}


def _parts(x: Array) -> Array:
    return x[..., np.newaxis].view(x.real.dtype)

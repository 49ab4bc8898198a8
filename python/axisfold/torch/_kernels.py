"""Runs a request on the engine."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

import axisfold
from axisfold._arrays import Array
from axisfold.torch._requests import Request
from axisfold.torch._tensors import stored_values

_ENGINE_NAMES = {"vector_norm": "norm", "_average": "mean", "_nanaverage": "nanmean"}

Results = Tensor | tuple[Tensor, ...]


def allocate(request: Request, x: Tensor) -> Results:
    """Contiguous results, as PyTorch's are. Inductor relies on real and fake ones being alike."""
    shape = request.shape(x, request.keepdim)
    # Not x.new_empty, which first copies a lazily negated x.
    results = [torch.empty(shape, dtype=dtype, device=x.device) for dtype in request.dtypes]
    return results[0] if len(results) == 1 else tuple(results)


def compute(request: Request, x: Tensor) -> Results:
    allocated = allocate(request, x)
    results = (allocated,) if isinstance(allocated, Tensor) else allocated
    outputs = [stored_values(result) for result in results]
    if request.name in ("all", "any"):
        outputs[0] = outputs[0].view(np.bool_)
    fill = _fill_complex if x.is_complex() and request.name != "vector_norm" else _fill
    fill(request, stored_values(x), outputs, _checked_correction(request, x))
    # Of all results, only a mean depends on the signs that are not stored.
    if request.name.endswith(("mean", "average")):
        if x.is_neg():
            results[-1].neg_()
        if x.is_conj():
            results[-1].conj_physical_()
    return allocated


def _checked_correction(request: Request, x: Tensor) -> float:
    if "correction" not in request.options:
        return 0.0
    count, correction = request.terms(x), float(request.correction)
    if count <= correction and not request.skips_nan:
        warnings.warn(
            f"{request.name}(): degrees of freedom is <= 0: the correction is "
            f"{request.correction}, and each result has {count} elements",
            stacklevel=1,
        )
    # No elements give NaN in PyTorch, even with a negative correction.
    return correction if count else 0.0


def _fill(request: Request, x: Array, outputs: list[Array], correction: float) -> None:
    function = getattr(axisfold, _ENGINE_NAMES.get(request.name, request.name))
    options: dict[str, Any] = {"keepdims": request.keepdim}
    if "correction" in request.options:
        options["correction"] = correction
    if "dtype" in request.options:
        options["dtype"] = outputs[0].dtype
    if len(outputs) == 1:
        function(x, request.axes, out=outputs[0], **options)
    else:
        outputs[0][...], outputs[1][...] = function(x, request.axes, **options)


def _fill_complex(request: Request, x: Array, outputs: list[Array], correction: float) -> None:
    """Keeps the real and imaginary parts as a last axis of 2, and joins their results."""
    name, axes, keepdims = request.name, request.axes, request.keepdim
    parts, out = _parts(x), outputs[0]
    if name == "any":
        axisfold.any(axisfold.any(parts, axes, keepdims=keepdims), -1, out=out)
    elif name == "all":
        axisfold.all(axisfold.any(parts, -1), axes, keepdims=keepdims, out=out)
    elif name == "_average":
        axisfold.mean(parts, axes, keepdims=keepdims, out=_parts(out))
    else:
        root = name.startswith("std")
        spread_and_mean = axisfold.std_mean if root else axisfold.var_mean
        spreads, means = spread_and_mean(
            parts, axes, correction=correction, keepdims=keepdims, dtype=np.float64
        )
        (axisfold.norm if root else axisfold.sum)(spreads, -1, out=out, dtype=out.dtype)
        if len(outputs) == 2:
            _parts(outputs[1])[...] = means


def _parts(x: Array) -> Array:
    return x[..., np.newaxis].view(x.real.dtype)

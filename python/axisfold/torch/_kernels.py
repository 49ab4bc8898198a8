"""The CPU kernels. Most are native, and come back to Python only for an unusual call."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from axisfold import _core
from axisfold.torch._requests import SIGNATURES, Request
from axisfold.torch._tensors import NUMPY_DTYPES, can_read, stored_values, untraced

# PyTorch may store the negative or the conjugate of a tensor's values. Some statistics are the same
# either way, and some are negated or conjugated afterwards. For any other, x is resolved first.
_IGNORES_SIGNS = {"every", "some", "variance", "deviation", "norm", "kurtosis"}
_TAKES_SIGNS = {"mean", "skewness"}

Results = Tensor | tuple[Tensor, ...]


def native_kernel(name: str, otherwise: Callable[..., Any]) -> Callable[..., Any]:
    """It hands `otherwise` each call that needs an error, a warning or some preparation."""
    signature = SIGNATURES[name]
    if not signature.is_native:
        return untraced(otherwise)
    return _core.tensor_kernel(signature.operator.name, signature.dtypes, untraced(otherwise))


def allocate(request: Request, *inputs: Tensor) -> Results:
    """Contiguous results, as the kernels'. Inductor relies on real and fake ones being alike."""
    x = torch.broadcast_tensors(*inputs)[0]
    shape = request.shape(x, request.keepdim)
    results = [torch.empty(shape, dtype=dtype, device=x.device) for dtype in request.dtypes]
    return results[0] if len(results) == 1 else tuple(results)


def compute(request: Request, x: Tensor, y: Tensor | None = None) -> Results:
    if y is not None:
        return _of_pair(request, x, y)
    operator, options = request.operator, request.options
    if not (_IGNORES_SIGNS | _TAKES_SIGNS).issuperset(operator.results):
        x = x.resolve_neg()
    found: Results = _core.reduce_tensor(
        operator.name,
        x,
        request.axes,
        request.keepdim,
        _checked_correction(request, x),
        float(options.get("ord", 2)),
        options.get("dtype"),
    )
    results = (found,) if isinstance(found, Tensor) else found
    for result, statistic in zip(results, operator.results, strict=True):
        if statistic in _TAKES_SIGNS and x.is_neg():
            result.neg_()
        if statistic in _TAKES_SIGNS and x.is_conj():
            result.conj_physical_()
    return found


def _of_pair(request: Request, x: Tensor, y: Tensor) -> Tensor:
    """`reduce_tensor` takes one tensor, so the engine sees these as arrays."""
    for name, tensor in ("x", x), ("y", y):
        if not can_read(tensor):
            raise NotImplementedError(f"{name} has no memory of its own to read")
    if x.numel() < y.numel():  # The statistics are symmetric, and the engine follows x's layout.
        x, y = y, x
    x = torch.broadcast_tensors(x, y)[0]
    result = x.new_empty(request.shape(x, request.keepdim), dtype=request.dtypes[0])
    arguments = request.axes, request.keepdim, stored_values(result), NUMPY_DTYPES[result.dtype]
    extras = _checked_correction(request, x), {"partner": stored_values(y)}
    _core.on_torch_threads(_core.run, request.operator.name, stored_values(x), *arguments, *extras)
    return result if x.is_neg() == y.is_neg() else result.neg_()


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

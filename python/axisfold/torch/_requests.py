"""Checks an operator's arguments by PyTorch's rules, and says what is to be computed.

No value is read here, so real, fake and batched tensors all pass through the same checks.
"""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from axisfold import _core
from axisfold.torch._tensors import COMPLEX, FLOATS, NUMPY_DTYPES

_MAX_RANK = 64
_EVERY = frozenset(NUMPY_DTYPES)
_REAL = _EVERY - COMPLEX
_INEXACT = FLOATS | COMPLEX
_REAL_PARTS = {torch.complex64: torch.float32, torch.complex128: torch.float64}

Dims = int | Sequence[int] | None


class Request(NamedTuple):
    name: str  # In `torch.ops.axisfold`.
    axes: tuple[int, ...]
    keepdim: bool
    dtypes: tuple[torch.dtype, ...]  # One for each result.
    options: dict[str, Any]  # The operator's other arguments, by keyword.

    @property
    def correction(self) -> Any:
        return self.options["correction"]

    @property
    def operator(self) -> _core.Operator:
        return SIGNATURES[self.name].operator

    def terms(self, x: Tensor) -> int:
        """The number of elements behind each result."""
        count = 1
        for axis in self.axes:
            count *= x.shape[axis]
        return count

    def shape(self, x: Tensor, keepdim: bool) -> list[int]:
        if keepdim:
            return [1 if axis in self.axes else size for axis, size in enumerate(x.shape)]
        return [size for axis, size in enumerate(x.shape) if axis not in self.axes]


def _axes(x: Tensor, dim: Dims) -> tuple[int, ...]:
    rank = x.dim()
    # The parts of a complex number take one more axis.
    if rank > (limit := _MAX_RANK - (x.dtype in COMPLEX)):
        raise NotImplementedError(f"the input has {rank} dimensions, but the limit is {limit}")
    if dim is None:
        return tuple(range(rank))
    span = rank or 1  # A scalar answers to 0 and -1.
    axes: list[int] = []
    for axis in [dim] if isinstance(dim, int) else dim:
        if not -span <= axis < span:
            raise IndexError(
                f"Dimension out of range (expected to be in range of [{-span}, {span - 1}], "
                f"but got {axis})"
            )
        if axis % span in axes:
            raise RuntimeError(f"dim {axis % span} appears multiple times in the list of dims")
        axes.append(axis % span)
    return tuple(axes) if rank else ()


def _axes_or_all(x: Tensor, dim: Dims) -> tuple[int, ...]:
    return _axes(x, dim if isinstance(dim, int) else dim or None)


def _check_dtype(name: str, dtype: torch.dtype, allowed: Collection[torch.dtype]) -> None:
    if dtype not in allowed:
        names = ", ".join(sorted(str(each).removeprefix("torch.") for each in allowed))
        raise NotImplementedError(f"{name}() got dtype {dtype}, but takes only {names}")


def _logic(name: str, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Request:
    dtype = torch.uint8 if x.dtype == torch.uint8 and name in ("all", "any") else torch.bool
    return Request(name, _axes(x, dim), keepdim, (dtype,), {})


def _mean(name: str, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Request:
    return Request(name, _axes_or_all(x, dim), keepdim, (x.dtype,), {})


def _spread(
    name: str, x: Tensor, dim: Dims = None, *, correction: Any = None, keepdim: bool = False
) -> Request:
    operator = SIGNATURES[name].operator
    correction = 1 if correction is None else correction
    if isinstance(correction, complex) or not abs(correction) < math.inf:
        raise ValueError(f"correction must be a finite real number, not {correction}")
    real = _REAL_PARTS.get(x.dtype, x.dtype)
    dtypes = tuple(x.dtype if statistic == "mean" else real for statistic in operator.results)
    return Request(name, _axes_or_all(x, dim), keepdim, dtypes, {"correction": correction})


def _norm(
    name: str,
    x: Tensor,
    ord: Any = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Request:
    if isinstance(ord, complex) or ord not in (1, 2, math.inf):
        raise NotImplementedError(f"ord is {ord}, but {name}() has only the orders 1, 2 and inf")
    axes = _axes_or_all(x, dim)
    if ord == math.inf and any(x.shape[axis] == 0 for axis in axes):
        raise RuntimeError(f"{name}() cannot compute the inf norm of an empty dimension")
    wide = x.dtype
    if dtype is not None:
        _check_dtype(name, dtype, COMPLEX if x.dtype in COMPLEX else FLOATS)
        if (wide := torch.promote_types(x.dtype, dtype)) != dtype:
            raise RuntimeError(f"{name}() cannot convert {x.dtype} to {dtype} without narrowing")
    dtypes = (_REAL_PARTS.get(wide, wide),)
    return Request(name, axes, keepdim, dtypes, {"ord": ord, "dtype": dtype})


def _extreme(name: str, x: Tensor, dim: Dims = (), keepdim: bool = False) -> Request:
    dtypes = (x.dtype,) * len(SIGNATURES[name].operator.results)
    return Request(name, _axes_or_all(x, dim), keepdim, dtypes, {})


class Signature(NamedTuple):
    operator: _core.Operator  # The engine's row, from which every other trait is taken.
    schema: str
    parse: Callable[..., Request]
    dtypes: frozenset[torch.dtype]  # Of the input.
    differentiable: bool


_PLAIN = "(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor"
_EXTREME = "(Tensor self, int[1] dim=[], bool keepdim=False) -> "
_SPREAD = "(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> "
_NORM = (
    "(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None)"
    " -> Tensor"
)

_ONE, _TWO = "Tensor", "(Tensor, Tensor)"

_ENGINE = _core.operators()

# The schemas are ATen's, so that override() hands its arguments on as they come.
SIGNATURES = {
    "all": Signature(_ENGINE["all"], _PLAIN, _logic, _EVERY, False),
    "any": Signature(_ENGINE["any"], _PLAIN, _logic, _EVERY, False),
    "all_finite": Signature(_ENGINE["all_finite"], _PLAIN, _logic, _EVERY, False),
    "nanmean": Signature(_ENGINE["nanmean"], _PLAIN, _mean, FLOATS, True),
    "var": Signature(_ENGINE["var"], _SPREAD + _ONE, _spread, _INEXACT, True),
    "std": Signature(_ENGINE["std"], _SPREAD + _ONE, _spread, _INEXACT, True),
    "nanvar": Signature(_ENGINE["nanvar"], _SPREAD + _ONE, _spread, FLOATS, True),
    "nanstd": Signature(_ENGINE["nanstd"], _SPREAD + _ONE, _spread, FLOATS, True),
    "var_mean": Signature(_ENGINE["var_mean"], _SPREAD + _TWO, _spread, _INEXACT, True),
    "std_mean": Signature(_ENGINE["std_mean"], _SPREAD + _TWO, _spread, _INEXACT, True),
    "amin": Signature(_ENGINE["min"], _EXTREME + _ONE, _extreme, _REAL, True),
    "amax": Signature(_ENGINE["max"], _EXTREME + _ONE, _extreme, _REAL, True),
    "aminmax": Signature(_ENGINE["minmax"], _EXTREME + _TWO, _extreme, _REAL, True),
    "vector_norm": Signature(_ENGINE["norm"], _NORM, _norm, _INEXACT, True),
    # The derivatives take their units and their pivots from these two.
    "_std_mean": Signature(_ENGINE["std_mean"], _SPREAD + _TWO, _spread, _INEXACT, False),
    "_nanstd_mean": Signature(_ENGINE["nanstd_mean"], _SPREAD + _TWO, _spread, FLOATS, False),
}


def parse(name: str, x: Tensor, *args: Any, **kwargs: Any) -> Request:
    signature = SIGNATURES[name]
    _check_dtype(name, x.dtype, signature.dtypes)
    request = signature.parse(name, x, *args, **kwargs)
    if request.operator.needs_terms:
        for axis in request.axes:
            if x.shape[axis] == 0:
                raise IndexError(f"{name}(): Expected reduction dim {axis} to have non-zero size")
    return request

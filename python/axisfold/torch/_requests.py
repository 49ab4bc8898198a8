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
        """The engine's correction. For `skew` and `kurtosis`, 1 stands for `bias=False`."""
        return self.options.get("correction", int(not self.options.get("bias", True)))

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


def _shape(
    name: str, x: Tensor, dim: Dims = None, keepdim: bool = False, *, bias: bool = True
) -> Request:
    return Request(name, _axes_or_all(x, dim), keepdim, (x.dtype,), {"bias": bias})


def _pair(
    name: str, x: Tensor, y: Tensor, dim: Dims = None, *, keepdim: bool = False, **options: Any
) -> Request:
    _check_dtype(name, y.dtype, FLOATS)
    if x.device != y.device:
        raise RuntimeError(f"{name}() got x on device {x.device}, but y on {y.device}")
    if x.dim() != y.dim() or not _can_broadcast(x.shape, y.shape):
        raise RuntimeError(
            f"{name}() got x of shape {list(x.shape)} and y of shape {list(y.shape)}, but the "
            "operator takes tensors of one rank that broadcast"
        )
    if SIGNATURES[name].operator.takes_correction:
        options = _spread(name, x, **options).options
    dtypes = (torch.promote_types(x.dtype, y.dtype),)
    return Request(name, _axes_or_all(x, dim), keepdim, dtypes, options)


def lined_up(x: Tensor, y: Tensor, dim: Dims) -> tuple[Tensor, Tensor]:
    """Views of x and y that have one rank, and broadcast.

    This repeats the rule of `_core.pair_up`, since that cannot take torch.compile's symbolic sizes.
    """
    small, large = (x, y) if x.dim() < y.dim() else (y, x)
    axes, rank = _axes_or_all(large, dim), large.dim()
    last = tuple(range(rank - small.dim(), rank))
    lies_along = small.dim() < rank and list(small.shape) == [large.shape[axis] for axis in axes]
    if not (lies_along or _can_broadcast(x.shape, y.shape)):
        raise RuntimeError(
            f"x has shape {list(x.shape)} and y {list(y.shape)}: they do not broadcast, and "
            f"neither has the shape of the other's reduced dims {list(axes)}"
        )
    fits_last = all(n == 1 or n == large.shape[last[i]] for i, n in enumerate(small.shape))
    if not lies_along:
        one, other = (
            {a for a in axes if rank - a <= t.dim() and t.shape[a - rank] > 1} for t in (x, y)
        )
        if one and other and not one & other:
            raise RuntimeError(
                f"x has shape {list(x.shape)} and y {list(y.shape)}: they share no reduced dim, so "
                "every value would meet every other. Give them one shape, or name their dim"
            )
    if len(last) == rank:
        return x, y
    moves = lies_along and any(n != 1 and axes[i] != last[i] for i, n in enumerate(small.shape))
    if moves and fits_last and len(axes) > 1:
        raise RuntimeError(
            f"x has shape {list(x.shape)} and y {list(y.shape)}: the smaller fits both the reduced "
            f"dims {list(axes)} and the last ones, so give them the same rank"
        )
    small = small.view([1] * (rank - len(last)) + list(small.shape))
    small = small.movedim(last, axes) if moves else small
    return (small, large) if x.dim() < y.dim() else (large, small)


def _can_broadcast(one: Sequence[int], other: Sequence[int]) -> bool:
    return all(a == 1 or b == 1 or a == b for a, b in zip(one[::-1], other[::-1], strict=False))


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
    inputs: int = 1  # The number of tensors, which come first.
    is_native: bool = True  # Whether the native kernel can read the schema's arguments.


_PLAIN = "(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor"
_EXTREME = "(Tensor self, int[1] dim=[], bool keepdim=False) -> "
_SPREAD = "(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> "
_SHAPE = "(Tensor self, int[1]? dim=None, bool keepdim=False, *, bool bias=True) -> Tensor"
_PAIR = "(Tensor self, Tensor other, int[1]? dim=None, *, {}bool keepdim=False) -> Tensor"
_COV, _CORR = _PAIR.format("Scalar? correction=None, "), _PAIR.format("")
_NORM = (
    "(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None)"
    " -> Tensor"
)

_ONE, _TWO = "Tensor", "(Tensor, Tensor)"

_ENGINE = _core.operators(with_private=True)

# Where ATen has the operator, the schema is its own, so that override() hands arguments on.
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
    "nanmin": Signature(_ENGINE["nanmin"], _EXTREME + _ONE, _extreme, _REAL, True),
    "nanmax": Signature(_ENGINE["nanmax"], _EXTREME + _ONE, _extreme, _REAL, True),
    "skew": Signature(_ENGINE["skew"], _SHAPE, _shape, FLOATS, True, is_native=False),
    "kurtosis": Signature(_ENGINE["kurtosis"], _SHAPE, _shape, FLOATS, True, is_native=False),
    "cov": Signature(_ENGINE["cov"], _COV, _pair, FLOATS, True, inputs=2, is_native=False),
    "corr": Signature(_ENGINE["corr"], _CORR, _pair, FLOATS, True, inputs=2, is_native=False),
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

"""Sums, means and norms."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis
from axisfold._core import reduce


def sum(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """The sum along `axis`. Integers add exactly, and wrap in int64 or uint64 as NumPy's do.

    `axis` is an integer, a tuple of them, or None for every axis; `()` reduces nothing. With
    `keepdims`, reduced axes stay, with size 1. `dtype` sets the result's type, never the precision
    of the arithmetic. `out` has the result's exact shape and dtype.

    >>> af.sum(np.float32([1e8, 1, -1e8]))
    np.float32(1.0)
    """
    return reduce("sum", x, axis, keepdims, out, dtype, 0.0, None)


def mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """The mean along `axis`; float64 for integers. The arguments are those of `sum`.

    >>> af.mean([[1, 2], [3, 5]], axis=0)
    array([2. , 3.5])
    """
    return reduce("mean", x, axis, keepdims, out, dtype, 0.0, None)


def nanmean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """As `mean`, leaving NaN out. A slice with no other value gives NaN.

    >>> af.nanmean([[1.0, np.nan], [3.0, np.nan]], axis=0)
    array([ 2., nan])
    """
    return reduce("nanmean", x, axis, keepdims, out, dtype, 0.0, None)


def norm(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """The Euclidean norm along any axes, of real or complex numbers.

    No intermediate value overflows or underflows. The arguments are those of `sum`.

    >>> af.norm(np.float32([3e30, 4e30]))
    np.float32(5e+30)
    """
    return reduce("norm", x, axis, keepdims, out, dtype, 0.0, None)

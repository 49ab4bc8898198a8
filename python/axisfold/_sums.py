"""Sums, means and norms."""

import operator
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis, as_float
from axisfold._core import reduce
from axisfold._operands import operands


def sum(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
) -> Any:
    """The sum along `axis`. Integers add exactly, and wrap in int64 or uint64 as NumPy's do.

    `axis` is an integer, a tuple of them, or None for every axis; `()` reduces nothing. With
    `keepdims`, reduced axes stay, with size 1. `dtype` sets the result's type, never the precision
    of the arithmetic. `out` has the result's exact shape and dtype.

    `where` is a mask that broadcasts to `x`: what it leaves out has no effect. `weights` broadcast
    too, or lie along a single reduced axis. They are finite and not negative, and make the sum of
    integers a float.

    >>> af.sum(np.float32([1e8, 1, -1e8]))
    np.float32(1.0)
    """
    extras = None if where is True and weights is None else operands(x, where, weights=weights)
    return reduce("sum", x, axis, keepdims, out, dtype, 0.0, extras)


def mean(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
) -> Any:
    """The mean along `axis`; float64 for integers. The arguments are those of `sum`.

    >>> af.mean([[1, 2], [3, 5]], axis=0)
    array([2. , 3.5])
    >>> af.mean([2, np.inf, 6], weights=[1, 0, 3])
    np.float64(5.0)
    """
    extras = None if where is True and weights is None else operands(x, where, weights=weights)
    return reduce("mean", x, axis, keepdims, out, dtype, 0.0, extras)


def nansum(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    min_count: int = 0,
) -> Any:
    """As `sum`, leaving NaN out. Where fewer than `min_count` values are left, it is NaN.

    With a `min_count` above 0, the sum of integers is therefore a float.

    >>> af.nansum([[1.0, np.nan], [3.0, np.nan]], axis=0, min_count=1)
    array([ 4., nan])
    """
    extras = None if where is True and weights is None else operands(x, where, weights=weights)
    if type(min_count) is not int or min_count:
        extras = (extras or {}) | {"min_count": _as_count(min_count)}
    return reduce("nansum", x, axis, keepdims, out, dtype, 0.0, extras)


def nanmean(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
) -> Any:
    """As `mean`, leaving NaN out. A slice with no other value gives NaN.

    >>> af.nanmean([[1.0, np.nan], [3.0, np.nan]], axis=0)
    array([ 2., nan])
    """
    extras = None if where is True and weights is None else operands(x, where, weights=weights)
    return reduce("nanmean", x, axis, keepdims, out, dtype, 0.0, extras)


def norm(
    x: ArrayLike,
    axis: Axis = None,
    *,
    ord: float = 2,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
) -> Any:
    """The norm of the elements along any axes, as one vector. `ord` is 1, 2 or `inf`.

    No intermediate value overflows or underflows. The other arguments are those of `sum`.

    >>> af.norm(np.float32([3e30, 4e30]))
    np.float32(5e+30)
    """
    extras = None if where is True else operands(x, where)
    if type(ord) is not int or ord != 2:
        extras = (extras or {}) | {"ord": as_float(ord, "ord")}
    return reduce("norm", x, axis, keepdims, out, dtype, 0.0, extras)


def _as_count(min_count: Any) -> int:
    if not hasattr(min_count, "__index__"):
        raise TypeError(f"min_count must be an integer, not {min_count!r}")
    count = operator.index(min_count)
    if count.bit_length() > 63:
        raise ValueError(f"min_count is {count}, which does not fit 64 bits")
    if count < 0:
        raise ValueError(f"min_count is {count}, but must not be negative")
    return count

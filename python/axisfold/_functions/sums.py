"""Sums, products, means and norms."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis, as_count, as_float
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras


def sum(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
    fill: int | None = None,
) -> Any:
    """The sum along `axis`. That of integers is exact, in int64 or uint64, or an `OverflowError`.

    `axis` is an integer, a tuple of them, or None for every axis; `()` reduces nothing. With
    `keepdims`, reduced axes stay, with size 1. `dtype` sets the result's type, never the precision
    of the arithmetic. `out` has the result's exact shape and dtype.

    `where` is a mask that broadcasts to `x`: what it leaves out has no effect. `weights` broadcast
    too, or lie along a single reduced axis. They are finite and not negative, and make the sum of
    integers a float.

    `over` is a `Groups`, a `Window`, a `Prefix` or a `Decay` along `axis`. Where an output may have
    too few elements, a sum of integers is a masked array, or has `fill` there.

    >>> af.sum(np.float32([1e8, 1, -1e8]))
    np.float32(1.0)
    >>> af.sum([1, 2, 4], over=af.Window(2), fill=-1)
    array([-1,  3,  6])
    """
    is_plain = where is True and weights is None and over is None and fill is None
    extras = None if is_plain else as_extras(x, where, over, fill, weights=weights)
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
    over: Extent | None = None,
) -> Any:
    """The mean along `axis`; float64 for integers. The arguments are those of `sum`.

    >>> af.mean([[1, 2], [3, 5]], axis=0)
    array([2. , 3.5])
    >>> af.mean([2, np.inf, 6], weights=[1, 0, 3])
    np.float64(5.0)
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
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
    over: Extent | None = None,
    min_count: int = 0,
    fill: int | None = None,
) -> Any:
    """As `sum`, leaving NaN out. Where fewer than `min_count` values are left, it is NaN.

    With a `min_count` above 0, the sum of integers is therefore a float. A `Window` and a `Prefix`
    have a `min_count` of their own, and take no other.

    >>> af.nansum([[1.0, np.nan], [3.0, np.nan]], axis=0, min_count=1)
    array([ 4., nan])
    """
    is_plain = where is True and weights is None and over is None and fill is None
    extras = None if is_plain else as_extras(x, where, over, fill, weights=weights)
    if type(min_count) is not int or min_count:
        extras = (extras or {}) | {"min_count": as_count(min_count, "min_count")}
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
    over: Extent | None = None,
) -> Any:
    """As `mean`, leaving NaN out. A slice with no other value gives NaN.

    >>> af.nanmean([[1.0, np.nan], [3.0, np.nan]], axis=0)
    array([ 2., nan])
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    return reduce("nanmean", x, axis, keepdims, out, dtype, 0.0, extras)


def prod(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Any:
    """The product along `axis`, in which no intermediate value overflows or underflows.

    That of integers is exact, or an `OverflowError`. The arguments are those of `sum`.

    >>> af.prod([2.0**1000, 2.0**1000, 2.0**-1070, 2.0**-930])
    np.float64(1.0)
    """
    return reduce(
        "prod", x, axis, keepdims, out, dtype, 0.0, as_extras(x, where, over, fill) or None
    )


def nanprod(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    over: Extent | None = None,
    min_count: int = 0,
    fill: int | None = None,
) -> Any:
    """As `prod`, leaving NaN out. `min_count` is as in `nansum`.

    >>> af.nanprod([1.5, np.nan, 2.0], over=af.Prefix())
    array([1.5, 1.5, 3. ])
    """
    extras = as_extras(x, where, over, fill) | {"min_count": as_count(min_count, "min_count")}
    return reduce("nanprod", x, axis, keepdims, out, dtype, 0.0, extras)


def norm(
    x: ArrayLike,
    axis: Axis = None,
    *,
    ord: float = 2,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Any:
    """The norm of the elements along any axes, as one vector. `ord` is 1, 2 or `inf`.

    No intermediate value overflows or underflows. The other arguments are those of `sum`.

    >>> af.norm(np.float32([3e30, 4e30]))
    np.float32(5e+30)
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    if type(ord) is not int or ord != 2:
        extras = (extras or {}) | {"ord": as_float(ord, "ord")}
    return reduce("norm", x, axis, keepdims, out, dtype, 0.0, extras)

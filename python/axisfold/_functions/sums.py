"""Sums, products, means and norms."""

from numpy.typing import DTypeLike

from axisfold._arrays import Array, ArrayLike, Axis, Result, as_count, as_float
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._typing import gives


@gives.total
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
) -> Result:
    """Adds up the elements along `axis`.

    Floats are added with more precision than they have, so small terms survive beside large ones.
    NaN propagates: [`nansum`][axisfold.nansum] leaves it out. It takes the
    [shared arguments][axisfold].

    Returns:
        The sums, which are 0 for no elements. Those of integers are exact, in int64 or uint64, but
        with `weights` they are floats.

    Raises:
        OverflowError: A sum of integers does not fit. Pass `dtype=np.float64`.

    Examples:
        >>> af.sum([[1, 2], [3, 4]], axis=0)
        array([4, 6])
        >>> af.sum(np.float32([1e8, 1, -1e8]))
        np.float32(1.0)
        >>> af.sum([1, 2, 4], over=af.Window(2), fill=-1)
        array([-1,  3,  6])
    """
    is_plain = where is True and weights is None and over is None and fill is None
    extras = None if is_plain else as_extras(x, where, over, fill, weights=weights)
    return reduce("sum", x, axis, keepdims, out, dtype, 0.0, extras)


@gives.mean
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
) -> Result:
    """The arithmetic mean along `axis`, or with `weights`, the weighted one.

    NaN propagates: [`nanmean`][axisfold.nanmean] leaves it out. It takes the
    [shared arguments][axisfold].

    Returns:
        The means, which are NaN for no elements. Integers give float64.

    Examples:
        >>> af.mean([[1, 2], [3, 5]], axis=0)
        array([2. , 3.5])
        >>> af.mean([2, np.inf, 6], weights=[1, 0, 3])
        np.float64(5.0)
        >>> af.mean([1, 10, 3, 20], over=af.Groups(["a", "b", "a", "b"]))
        array([ 2., 15.])
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    return reduce("mean", x, axis, keepdims, out, dtype, 0.0, extras)


@gives.total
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
) -> Result:
    """Adds up the elements along `axis` that are not NaN.

    It is otherwise [`sum`][axisfold.sum], and takes the [shared arguments][axisfold].

    Args:
        min_count: A sum of fewer values is NaN, so above 0 it makes the sum of integers a float. A
            `Window` and a `Prefix` have a `min_count` of their own, and take no other.

    Returns:
        The sums. By default, that of nothing but NaN is 0.

    Examples:
        >>> af.nansum([[1.0, np.nan], [3.0, np.nan]], axis=0, min_count=1)
        array([ 4., nan])
    """
    is_plain = where is True and weights is None and over is None and fill is None
    extras = None if is_plain else as_extras(x, where, over, fill, weights=weights)
    if type(min_count) is not int or min_count:
        extras = (extras or {}) | {"min_count": as_count(min_count, "min_count")}
    return reduce("nansum", x, axis, keepdims, out, dtype, 0.0, extras)


@gives.mean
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
) -> Result:
    """The mean of the elements along `axis` that are not NaN.

    It takes the [shared arguments][axisfold]. A NaN takes its weight with it.

    Returns:
        The means, which are NaN where no value is left. Integers give float64.

    Examples:
        >>> af.nanmean([[1.0, np.nan], [3.0, np.nan]], axis=0)
        array([ 2., nan])
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    return reduce("nanmean", x, axis, keepdims, out, dtype, 0.0, extras)


@gives.total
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
) -> Result:
    """Multiplies the elements along `axis`.

    No intermediate value overflows or underflows. NaN propagates: [`nanprod`][axisfold.nanprod]
    leaves it out. It takes the [shared arguments][axisfold].

    Returns:
        The products, which are 1 for no elements. Those of integers are exact, in int64 or uint64.

    Raises:
        OverflowError: A product of integers does not fit. Pass `dtype=np.float64`.

    Examples:
        >>> af.prod([2.0**1000, 2.0**1000, 2.0**-1070, 2.0**-930])
        np.float64(1.0)
    """
    return reduce(
        "prod", x, axis, keepdims, out, dtype, 0.0, as_extras(x, where, over, fill) or None
    )


@gives.total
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
) -> Result:
    """Multiplies the elements along `axis` that are not NaN.

    It is otherwise [`prod`][axisfold.prod], and takes the [shared arguments][axisfold].

    Args:
        min_count: A product of fewer values is NaN, as in [`nansum`][axisfold.nansum].

    Returns:
        The products. By default, that of nothing but NaN is 1.

    Examples:
        >>> af.nanprod([1.5, np.nan, 2.0], over=af.Prefix())
        array([1.5, 1.5, 3. ])
    """
    extras = as_extras(x, where, over, fill) | {"min_count": as_count(min_count, "min_count")}
    return reduce("nanprod", x, axis, keepdims, out, dtype, 0.0, extras)


@gives.spread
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
) -> Result:
    """The length of the vector that the elements along `axis` form.

    Several axes form one vector too, and never a matrix. No intermediate value overflows or
    underflows. It takes the [shared arguments][axisfold].

    Args:
        ord: 2 for the Euclidean length, 1 for the sum of the magnitudes, or `inf` for the greatest
            magnitude.

    Returns:
        The norms. Integers give float64.

    Examples:
        >>> af.norm(np.float32([3e30, 4e30]))
        np.float32(5e+30)
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    if type(ord) is not int or ord != 2:
        extras = (extras or {}) | {"ord": as_float(ord, "ord")}
    return reduce("norm", x, axis, keepdims, out, dtype, 0.0, extras)

"""Exact medians and quantiles."""

from typing import Any, Literal, TypeAlias

from numpy.typing import DTypeLike

from axisfold._arrays import Array, ArrayLike, Axis, Result
from axisfold._core import reduce, shorthand
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._inputs import read_complete
from axisfold._inputs.units import check_pure_number
from axisfold._typing import gives

Method: TypeAlias = Literal[
    "linear",
    "lower",
    "higher",
    "midpoint",
    "nearest",
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
]


@gives.mean
def median(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
    over: Extent | None = None,
) -> Result:
    """The exact median along `axis`: the middle value, or the mean of the middle two.

    NaN propagates: [`nanmedian`][axisfold.nanmedian] leaves it out. `x` is not changed. It takes
    the [shared arguments][axisfold], but `over` takes no decay.

    Returns:
        The medians. Integers give float64.

    Examples:
        >>> af.median([[7, 1, 2], [3, 4, 9]], axis=1)
        array([2., 4.])
    """
    return find_quantiles(x, 0.5, axis, "linear", False, keepdims, where, out, None, None, over)


@gives.mean
def nanmedian(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
    over: Extent | None = None,
) -> Result:
    """The exact median of the elements along `axis` that are not NaN.

    It takes the [shared arguments][axisfold], but `over` takes no decay. Over a `Window` of several
    axes, it is a median filter.

    Returns:
        The medians, which are NaN where no value is left. Integers give float64.

    Examples:
        >>> af.nanmedian([7, np.nan, 2])
        np.float64(4.5)
    """
    return find_quantiles(x, 0.5, axis, "linear", True, keepdims, where, out, None, None, over)


@gives.quantiles
def quantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
    fill: int | None = None,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The exact quantiles along `axis`: the values below which the shares `q` of the data lie.

    NaN propagates: [`nanquantile`][axisfold.nanquantile] leaves it out. `x` is not changed. It
    takes the [shared arguments][axisfold], but `over` takes no decay, and beside `weights`, only
    groups. The reduced axes of a Dask array become one chunk, except for a window.

    Args:
        q: A number from 0 to 1, or a sequence of them.
        method: How to choose between two values: any of NumPy's thirteen ways. As in NumPy,
            `weights` need "inverted_cdf".

    Returns:
        The quantiles, with the axis of a sequence `q` first. They have the dtype of `x`, but
        integers give float64 with a method that can land between two values. Where nothing is
        selected, a float is NaN, and an integer is as `fill` says.

    Examples:
        >>> af.quantile([1, 2, 3, 5], [0.25, 0.5, 1])
        array([1.75, 2.5 , 5.  ])
        >>> af.quantile([1, 2, 3, 5], 0.5, method="higher", where=[False, True, True, False])
        np.int64(3)
    """
    given = keepdims, where, out, fill, None, over, weights
    return find_quantiles(x, _as_levels(q), axis, method, False, *given)


@gives.quantiles
def nanquantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
    fill: int | None = None,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The exact quantiles of the elements along `axis` that are not NaN.

    The arguments are those of [`quantile`][axisfold.quantile].

    Returns:
        The quantiles, with the axis of a sequence `q` first. They are NaN where no value is left.

    Examples:
        >>> af.nanquantile([[1, np.nan, 5], [np.nan] * 3], 0.75, axis=1)
        array([ 4., nan])
    """
    given = keepdims, where, out, fill, None, over, weights
    return find_quantiles(x, _as_levels(q), axis, method, True, *given)


@gives.quantiles
def percentile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
    fill: int | None = None,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The exact percentiles along `axis`.

    The arguments are those of [`quantile`][axisfold.quantile], with `q` from 0 to 100.

    Returns:
        The percentiles, with the axis of a sequence `q` first.

    Examples:
        >>> af.percentile([1, 2, 3, 10], 50, method="inverted_cdf", weights=[1, 1, 1, 5])
        np.int64(10)
    """
    given = keepdims, where, out, fill, None, over, weights
    return find_quantiles(x, _from_percent(q), axis, method, False, *given)


@gives.quantiles
def nanpercentile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
    fill: int | None = None,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The exact percentiles of the elements along `axis` that are not NaN.

    The arguments are those of [`quantile`][axisfold.quantile], with `q` from 0 to 100.

    Returns:
        The percentiles, with the axis of a sequence `q` first. They are NaN where no value is left.

    Examples:
        >>> af.nanpercentile([4, np.nan, 0, 8], 75, over=af.Window(3, min_count=1))
        array([4., 4., 3., 6.])
    """
    given = keepdims, where, out, fill, None, over, weights
    return find_quantiles(x, _from_percent(q), axis, method, True, *given)


def _from_percent(q: Any) -> float | list[float]:
    percents = _as_levels(q)
    for each in percents if isinstance(percents, list) else [percents]:
        if not 0 <= each <= 100:
            raise ValueError(f"q is {each}, but a percentile must be from 0 to 100")
    return [each / 100 for each in percents] if isinstance(percents, list) else percents / 100


def _as_levels(q: Any) -> float | list[float]:
    if type(q) is float or (type(q) is int and 0 <= q <= 100):
        return float(q)
    if type(q) is list and {*map(type, q)} == {float}:
        return q
    block = read_complete(q, "q")
    check_pure_number("q", block.unit)
    levels = block.values
    if levels.dtype.kind not in "iuf" and levels.dtype.name != "bfloat16":
        raise TypeError(f"q must be a real number or a sequence of them, not {q!r}")
    if levels.ndim > 1:
        raise ValueError(f"q has shape {levels.shape}, but must be a number or have one axis")
    return levels.astype(float).tolist()  # type: ignore[no-any-return]


def find_quantiles(
    x: Any,
    q: float | list[float],
    axis: Axis,
    method: str,
    skips_nan: bool,
    keepdims: bool = False,
    where: Any = True,
    out: Array | None = None,
    fill: int | None = None,
    dtype: DTypeLike | None = None,
    over: Extent | None = None,
    weights: Any = None,
) -> Any:
    """The call behind the functions above, and behind the accessors' quantiles.

    A `dtype` of float64 keeps an interpolation between narrower floats from being rounded.
    """
    name = "nanquantile" if skips_nan else "quantile"
    has_extras = where is not True or fill is not None or over is not None or weights is not None
    is_plain = not has_extras and keepdims is False and out is None and dtype is None
    if is_plain and method == "linear":
        found = shorthand(name, x, axis, 0.0, q, None, None, False)
        if found is not None:
            return found
    extras: dict[str, Any] = {"order": (q, method)}
    if has_extras:
        extras |= as_extras(x, where, over, fill, weights=weights)
    return reduce(name, x, axis, keepdims, out, dtype, 0.0, extras)

"""Exact medians and quantiles."""

from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from axisfold._arrays import Array, Axis
from axisfold._extents.base import Extent
from axisfold._inputs import read_complete
from axisfold._inputs.units import check_pure_number
from axisfold._quantiles import find_quantiles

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


def median(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
    over: Extent | None = None,
) -> Any:
    """The median along `axis`: `quantile` with a `q` of 0.5. Integers give float64.

    >>> af.median([[7, 1, 2], [3, 4, 9]], axis=1)
    array([2., 4.])
    """
    return find_quantiles(x, 0.5, axis, "linear", False, keepdims, where, out, None, None, over)


def nanmedian(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
    over: Extent | None = None,
) -> Any:
    """The median of the values that are not NaN. See `median`.

    >>> af.nanmedian([7, np.nan, 2])
    np.float64(4.5)
    """
    return find_quantiles(x, 0.5, axis, "linear", True, keepdims, where, out, None, None, over)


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
) -> Any:
    """The exact quantiles `q` along `axis`. NaN propagates, and `x` is not changed.

    `q` is a number from 0 to 1, or a sequence of them, whose axis comes first in the result.
    `method` is any of NumPy's thirteen. The result has the dtype of `x`, but integers give float64
    with a method that can land between two values. As in NumPy, `weights` need "inverted_cdf".

    `over` is any extent but a decay, and beside `weights`, only groups. With no element left, a
    float result is NaN, and an integer result is as in `min`. The other arguments are those of
    `sum`. On a Dask array the result is lazy. But for a window, the reduced axes become one chunk.

    >>> af.quantile([1, 2, 3, 5], [0.25, 0.5, 1])
    array([1.75, 2.5 , 5.  ])
    >>> af.quantile([1, 2, 3, 5], 0.5, method="higher", where=[False, True, True, False])
    np.int64(3)
    """
    given = keepdims, where, out, fill, None, over, weights
    return find_quantiles(x, _as_levels(q), axis, method, False, *given)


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
) -> Any:
    """The quantiles of the values that are not NaN. See `quantile`.

    >>> af.nanquantile([[1, np.nan, 5], [np.nan] * 3], 0.75, axis=1)
    array([ 4., nan])
    """
    given = keepdims, where, out, fill, None, over, weights
    return find_quantiles(x, _as_levels(q), axis, method, True, *given)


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
) -> Any:
    """`quantile`, with `q` from 0 to 100.

    >>> af.percentile([1, 2, 3, 10], 50, method="inverted_cdf", weights=[1, 1, 1, 5])
    np.int64(10)
    """
    given = keepdims, where, out, fill, None, over, weights
    return find_quantiles(x, _from_percent(q), axis, method, False, *given)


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
) -> Any:
    """`nanquantile`, with `q` from 0 to 100.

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

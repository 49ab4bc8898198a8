"""Statistics of two variables: covariance, correlation and the least-squares line."""

from dataclasses import dataclass
from typing import Any, Generic

from numpy.typing import DTypeLike

from axisfold._arrays import Array, ArrayLike, Axis, Result, as_correction, is_dask
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._run.pairs import reduce_pairs
from axisfold._typing import Count, Value, gives


@dataclass(frozen=True)
class Regression(Generic[Count, Value]):
    """What [`linregress`][axisfold.linregress] returns, with an array or a scalar in each field.

    It cannot be unpacked, since SciPy's tuple also has a p-value.

    Attributes:
        slope: The line's change in `y` for each unit of `x`.
        intercept: Its `y` where `x` is 0.
        rvalue: Pearson's correlation.
        stderr: The standard error of the slope. It takes the sum of any `weights` for the count.
        count: How many pairs have neither value NaN or missing, as int64.
    """

    __module__ = "axisfold"  # Pickles name the class by its public path.

    slope: Value
    intercept: Value
    rvalue: Value
    stderr: Value
    count: Count


@gives.covariance
def cov(
    x: ArrayLike,
    y: ArrayLike,
    axis: Axis = None,
    *,
    correction: float | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The covariance of `x` and `y` along `axis`.

    A pair counts only if neither of its values is NaN or missing. It takes the
    [shared arguments][axisfold].

    Args:
        y: The second variable. The two broadcast against each other, or one has the sizes of the
            other's reduced axes, such as a series beside a cube.
        correction: What the divisor takes from the count. Unlike that of `var`, it is 1 by default.
        ddof: NumPy's name for `correction`.

    Returns:
        The covariances, which are NaN unless the divisor is above 0. They have the variables' dtype
        if these share a float one.

    Examples:
        >>> af.cov([[1, 4], [2, np.nan], [3, 0]], [10, 20, 30], axis=0)
        array([ 10., -40.])
    """
    correction = 1.0 if correction is None and ddof is None else as_correction(correction, ddof)
    extras = _extras(x, y, where, weights, over)
    return reduce_pairs("cov", x, y, axis, keepdims, out, dtype, correction, extras)


@gives.correlation
def corr(
    x: ArrayLike,
    y: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """Pearson's correlation of `x` and `y` along `axis`.

    It takes the [shared arguments][axisfold], and pairs the two variables as [`cov`][axisfold.cov]
    does.

    Returns:
        The correlations. They are never outside [-1, 1], and are NaN where either variable is
        constant.

    Examples:
        >>> af.corr(1e9 + np.array([1, 2, 3, 3, 3]), [2, 1, 0, 5, 7], over=af.Window(3)).round(2)
        array([  nan,   nan, -1.  ,  0.33,   nan])
    """
    extras = _extras(x, y, where, weights, over)
    return reduce_pairs("corr", x, y, axis, keepdims, out, dtype, 0.0, extras)


@gives.regression
def linregress(
    x: ArrayLike,
    y: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Regression:
    """Fits the least-squares line of `y` on `x` along `axis`, such as a trend for each pixel.

    It takes the [shared arguments][axisfold], and pairs the two variables as [`cov`][axisfold.cov]
    does.

    Returns:
        A [`Regression`][axisfold.Regression], with SciPy's names. The line is NaN where `x` is
        constant.

    Examples:
        >>> line = af.linregress([0, 1, 2], [[1, 5], [3, 5], [5, 5]], axis=0)
        >>> line.slope, line.intercept, line.rvalue
        (array([2., 0.]), array([1., 5.]), array([ 1., nan]))
    """
    extras = _extras(x, y, where, weights, over)
    return Regression(*reduce_pairs("linregress", x, y, axis, keepdims, None, dtype, 0.0, extras))


def _extras(x: Any, y: Any, where: Any, weights: Any, over: Any) -> dict[str, Any]:
    return as_extras(y if is_dask(y) else x, where, over, weights=weights)

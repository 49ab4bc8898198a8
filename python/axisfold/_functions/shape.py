"""The shape of a distribution: skewness and kurtosis."""

from numpy.typing import DTypeLike

from axisfold._arrays import Array, ArrayLike, Axis, Result
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._typing import gives


@gives.score
def skew(
    x: ArrayLike,
    axis: Axis = None,
    *,
    bias: bool = True,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The skewness along `axis`: how lopsided the distribution is, leaving NaN out.

    It is the third standardized moment, which is positive for a long tail of high values. The sum
    of any `weights` takes the place of the count. It takes the [shared arguments][axisfold].

    Args:
        bias: False corrects for the size of the sample, as in SciPy and pandas. That takes more
            than 2 values; with fewer it stays uncorrected, as in SciPy.

    Returns:
        The skewness, which is NaN for a constant. Integers give float64.

    Examples:
        >>> af.skew(1e9 + np.array([0, 0, 0, 0, 5]))
        np.float64(1.5)
    """
    extras = as_extras(x, where, over, weights=weights) or None
    return reduce("skew", x, axis, keepdims, out, dtype, 0.0 if bias else 1.0, extras)


@gives.score
def kurtosis(
    x: ArrayLike,
    axis: Axis = None,
    *,
    bias: bool = True,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The excess kurtosis along `axis`: how heavy the distribution's tails are, leaving NaN out.

    It is the fourth standardized moment, less the 3 of a normal distribution. It takes the
    [shared arguments][axisfold].

    Args:
        bias: False corrects for the size of the sample, as in [`skew`][axisfold.skew]. That takes
            more than 3 values.

    Returns:
        The kurtosis, which is NaN for a constant. Integers give float64.

    Examples:
        >>> af.kurtosis([1e200, np.nan, -1e200])
        np.float64(-2.0)
    """
    extras = as_extras(x, where, over, weights=weights) or None
    return reduce("kurtosis", x, axis, keepdims, out, dtype, 0.0 if bias else 1.0, extras)

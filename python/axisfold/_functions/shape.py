"""The shape of a distribution: skewness and kurtosis."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras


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
) -> Any:
    """The third standardized moment along `axis`, leaving NaN out. A constant gives NaN.

    With `bias=False`, it is corrected for the size of the sample, as in SciPy and pandas. That
    takes more than 2 values; with fewer it stays uncorrected, as in SciPy. The sum of any `weights`
    takes the place of the count. The other arguments are those of `sum`. Integers give float64.

    >>> af.skew(1e9 + np.array([0, 0, 0, 0, 5]))
    np.float64(1.5)
    """
    extras = as_extras(x, where, over, weights=weights) or None
    return reduce("skew", x, axis, keepdims, out, dtype, 0.0 if bias else 1.0, extras)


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
) -> Any:
    """The fourth standardized moment, less the 3 of a normal distribution. See `skew`.

    The correction of `bias=False` takes more than 3 values.

    >>> af.kurtosis([1e200, np.nan, -1e200])
    np.float64(-2.0)
    """
    extras = as_extras(x, where, over, weights=weights) or None
    return reduce("kurtosis", x, axis, keepdims, out, dtype, 0.0 if bias else 1.0, extras)

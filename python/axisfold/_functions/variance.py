"""Variances and standard deviations."""

from numpy.typing import DTypeLike

from axisfold._arrays import Array, ArrayLike, Axis, Result, as_correction
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._typing import gives


@gives.spread
def var(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    mean: ArrayLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The variance along `axis`: the sum of the squared deviations, over count - correction.

    It stays accurate however large the mean is beside the spread. The sum of any `weights` takes
    the place of the count. NaN propagates: [`nanvar`][axisfold.nanvar] leaves it out. It takes the
    [shared arguments][axisfold].

    Args:
        ddof: NumPy's name for `correction`.
        correction: 0, the default, gives the variance of a population, and 1 the unbiased estimate
            from a sample. A divisor below 0 counts as 0.
        mean: The value from which the deviations are taken, in place of the data's own mean. It
            broadcasts to `x`, as a result under `keepdims` does, and cannot stand beside `over`.

    Returns:
        The variances. Integers give float64.

    Examples:
        >>> af.var([[1, 2], [3, 6]], axis=0)
        array([1., 4.])
        >>> af.var([1, 2, 3], correction=1)
        np.float64(1.0)
    """
    is_plain = where is True and weights is None and mean is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights, mean=mean)
    return reduce("var", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


@gives.spread
def std(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    mean: ArrayLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The standard deviation along `axis`: the square root of [`var`][axisfold.var].

    It is right even where the variance itself would overflow. It takes the
    [shared arguments][axisfold].

    Args:
        ddof: NumPy's name for `correction`.
        correction: What is taken from the count: 0 by default, or 1 for a sample.
        mean: The value from which the deviations are taken, as in [`var`][axisfold.var].

    Returns:
        The standard deviations. Integers give float64.

    Examples:
        >>> af.std([[1, 2], [3, 6]], axis=0)
        array([1., 2.])
        >>> af.std(np.float16([-300, 300]))
        np.float16(300.0)
    """
    is_plain = where is True and weights is None and mean is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights, mean=mean)
    return reduce("std", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


@gives.spread
def nanvar(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    mean: ArrayLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The variance of the elements along `axis` that are not NaN.

    It takes the [shared arguments][axisfold], and `ddof`, `correction` and `mean` as
    [`var`][axisfold.var] does.

    Returns:
        The variances, which are NaN where at most `correction` values are left.

    Examples:
        >>> af.nanvar([1.0, np.nan, 3.0])
        np.float64(1.0)
    """
    is_plain = where is True and weights is None and mean is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights, mean=mean)
    return reduce("nanvar", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


@gives.spread
def nanstd(
    x: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    mean: ArrayLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Result:
    """The standard deviation of the elements along `axis` that are not NaN.

    It takes the [shared arguments][axisfold], and `ddof`, `correction` and `mean` as
    [`var`][axisfold.var] does.

    Returns:
        The standard deviations, which are NaN where at most `correction` values are left.

    Examples:
        >>> af.nanstd([1.0, np.nan, 5.0])
        np.float64(2.0)
    """
    is_plain = where is True and weights is None and mean is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights, mean=mean)
    return reduce("nanstd", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


@gives.spread_and_mean
def var_mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> tuple[Result, Result]:
    """The variance and the mean along `axis`, from one pass over the data.

    It takes the [shared arguments][axisfold], and `correction` and `ddof` as [`var`][axisfold.var]
    does.

    Returns:
        The pair `(variance, mean)`.

    Examples:
        >>> af.var_mean([1, 3])
        (np.float64(1.0), np.float64(2.0))
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    correction = as_correction(correction, ddof)
    spread, mean = reduce("var_mean", x, axis, keepdims, None, dtype, correction, extras)
    return spread, mean


@gives.spread_and_mean
def std_mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> tuple[Result, Result]:
    """The standard deviation and the mean along `axis`, from one pass over the data.

    It takes the [shared arguments][axisfold], and `correction` and `ddof` as [`var`][axisfold.var]
    does.

    Returns:
        The pair `(std, mean)`.

    Examples:
        >>> af.std_mean([1, 5])
        (np.float64(2.0), np.float64(3.0))
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    correction = as_correction(correction, ddof)
    spread, mean = reduce("std_mean", x, axis, keepdims, None, dtype, correction, extras)
    return spread, mean


@gives.spread_and_mean
def nanvar_mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> tuple[Result, Result]:
    """The variance and the mean of the elements along `axis` that are not NaN, from one pass.

    It takes the [shared arguments][axisfold], and `correction` and `ddof` as [`var`][axisfold.var]
    does.

    Returns:
        The pair `(nanvar, nanmean)`.

    Examples:
        >>> af.nanvar_mean([1, np.nan, 3])
        (np.float64(1.0), np.float64(2.0))
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    correction = as_correction(correction, ddof)
    spread, mean = reduce("nanvar_mean", x, axis, keepdims, None, dtype, correction, extras)
    return spread, mean


@gives.spread_and_mean
def nanstd_mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> tuple[Result, Result]:
    """The standard deviation and the mean of the elements that are not NaN, from one pass.

    It takes the [shared arguments][axisfold], and `correction` and `ddof` as [`var`][axisfold.var]
    does.

    Returns:
        The pair `(nanstd, nanmean)`.

    Examples:
        >>> af.nanstd_mean([1, np.nan, 5])
        (np.float64(2.0), np.float64(3.0))
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    correction = as_correction(correction, ddof)
    spread, mean = reduce("nanstd_mean", x, axis, keepdims, None, dtype, correction, extras)
    return spread, mean

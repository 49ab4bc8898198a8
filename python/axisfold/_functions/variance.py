"""Variances and standard deviations."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis, as_correction
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras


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
) -> Any:
    """The variance along `axis`: the squared deviations, over max(0, count - correction).

    `ddof` is another name for `correction`. With `mean`, deviations are taken from it as given: it
    broadcasts to `x`, as the result of `mean` under `keepdims` does. It cannot stand beside `over`.
    The sum of any `weights` takes the place of the count. The other arguments are those of `sum`.
    Integers give float64.

    >>> af.var([[1, 2], [3, 6]], axis=0)
    array([1., 4.])
    >>> af.var([1, 2, 3], correction=1)
    np.float64(1.0)
    """
    is_plain = where is True and weights is None and mean is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights, mean=mean)
    return reduce("var", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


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
) -> Any:
    """The standard deviation along `axis`, also where the variance would overflow. See `var`.

    >>> af.std(np.float16([-300, 300]))
    np.float16(300.0)
    """
    is_plain = where is True and weights is None and mean is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights, mean=mean)
    return reduce("std", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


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
) -> Any:
    """As `var`, leaving NaN out. A slice with at most `correction` other values gives NaN.

    >>> af.nanvar([1.0, np.nan, 3.0])
    np.float64(1.0)
    """
    is_plain = where is True and weights is None and mean is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights, mean=mean)
    return reduce("nanvar", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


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
) -> Any:
    """As `std`, leaving NaN out. A slice with at most `correction` other values gives NaN.

    >>> af.nanstd([1.0, np.nan, 5.0])
    np.float64(2.0)
    """
    is_plain = where is True and weights is None and mean is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights, mean=mean)
    return reduce("nanstd", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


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
) -> tuple[Any, Any]:
    """The variance and the mean, from one pass. The arguments are those of `var`.

    >>> af.var_mean([1, 3])
    (np.float64(1.0), np.float64(2.0))
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    correction = as_correction(correction, ddof)
    spread, mean = reduce("var_mean", x, axis, keepdims, None, dtype, correction, extras)
    return spread, mean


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
) -> tuple[Any, Any]:
    """The standard deviation and the mean, from one pass. The arguments are those of `var`.

    >>> af.std_mean([1, 5])
    (np.float64(2.0), np.float64(3.0))
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    correction = as_correction(correction, ddof)
    spread, mean = reduce("std_mean", x, axis, keepdims, None, dtype, correction, extras)
    return spread, mean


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
) -> tuple[Any, Any]:
    """As `var_mean`, leaving NaN out.

    >>> af.nanvar_mean([1, np.nan, 3])
    (np.float64(1.0), np.float64(2.0))
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    correction = as_correction(correction, ddof)
    spread, mean = reduce("nanvar_mean", x, axis, keepdims, None, dtype, correction, extras)
    return spread, mean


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
) -> tuple[Any, Any]:
    """As `std_mean`, leaving NaN out.

    >>> af.nanstd_mean([1, np.nan, 5])
    (np.float64(2.0), np.float64(3.0))
    """
    is_plain = where is True and weights is None and over is None
    extras = None if is_plain else as_extras(x, where, over, weights=weights)
    correction = as_correction(correction, ddof)
    spread, mean = reduce("nanstd_mean", x, axis, keepdims, None, dtype, correction, extras)
    return spread, mean

"""Variances and standard deviations."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis, as_array, as_correction, is_dask
from axisfold._core import reduce


def var(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    mean: ArrayLike | None = None,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """The variance along `axis`: the squared deviations, over max(0, count - correction).

    `ddof` is another name for `correction`. With `mean`, deviations are taken from it as given: it
    is a scalar, or has the shape of `x` or of the result under `keepdims`. The other arguments are
    those of `sum`. Integers give float64.

    >>> af.var([[1, 2], [3, 6]], axis=0)
    array([1., 4.])
    >>> af.var([1, 2, 3], correction=1)
    np.float64(1.0)
    """
    extras = None
    if mean is not None:
        x, extras = _with_mean(x, mean)
    return reduce("var", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


def std(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    mean: ArrayLike | None = None,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """The standard deviation along `axis`, also where the variance would overflow. See `var`.

    >>> af.std(np.float16([-300, 300]))
    np.float16(300.0)
    """
    extras = None
    if mean is not None:
        x, extras = _with_mean(x, mean)
    return reduce("std", x, axis, keepdims, out, dtype, as_correction(correction, ddof), extras)


def nanvar(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """As `var`, leaving NaN out. A slice with at most `correction` other values gives NaN.

    >>> af.nanvar([1.0, np.nan, 3.0])
    np.float64(1.0)
    """
    return reduce("nanvar", x, axis, keepdims, out, dtype, as_correction(correction, ddof), None)


def nanstd(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """As `std`, leaving NaN out. A slice with at most `correction` other values gives NaN.

    >>> af.nanstd([1.0, np.nan, 5.0])
    np.float64(2.0)
    """
    return reduce("nanstd", x, axis, keepdims, out, dtype, as_correction(correction, ddof), None)


def var_mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> tuple[Any, Any]:
    """The variance and the mean, from one pass. The arguments are those of `var`.

    >>> af.var_mean([1, 3])
    (np.float64(1.0), np.float64(2.0))
    """
    spread, mean = reduce(
        "var_mean", x, axis, keepdims, None, dtype, as_correction(correction, ddof), None
    )
    return spread, mean


def std_mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> tuple[Any, Any]:
    """The standard deviation and the mean, from one pass. The arguments are those of `var`.

    >>> af.std_mean([1, 5])
    (np.float64(2.0), np.float64(3.0))
    """
    spread, mean = reduce(
        "std_mean", x, axis, keepdims, None, dtype, as_correction(correction, ddof), None
    )
    return spread, mean


def _with_mean(x: Any, mean: Any) -> tuple[Any, dict[str, Any]]:
    """Both as arrays. Only a scalar gains axes: a row of means could be paired wrongly."""
    lazy = is_dask(x)
    x = x if lazy else as_array(x)
    mean = mean if lazy and is_dask(mean) else as_array(mean, "mean")
    return x, {"mean": mean.reshape((1,) * x.ndim) if mean.ndim == 0 else mean}

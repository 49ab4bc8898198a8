"""Counts and summaries that leave NaN out, and standard scores."""

from typing import Any, Generic

from numpy.typing import DTypeLike

from axisfold._arrays import Array, ArrayLike, Axis, Result, as_correction, is_plain
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._functions.scalars import as_eps
from axisfold._inputs import read_unless_lazy
from axisfold._typing import Count, Extreme, NamedTuple, Spread, Value, gives


class Description(NamedTuple, Generic[Count, Value, Spread, Extreme]):
    """What [`describe`][axisfold.describe] returns: a named tuple of arrays or scalars.

    Attributes:
        count: How many values are not NaN, as int64.
        mean: Their mean.
        std: Their standard deviation.
        min: The least of them.
        max: The greatest of them.
    """

    count: Count  # type: ignore[assignment]  # It hides `tuple.count` on purpose.
    mean: Value
    std: Spread
    min: Extreme
    max: Extreme


# Pickles name the class by its public path.
Description.__module__ = "axisfold"


@gives.integer
def nancount(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Result:
    """How many elements along `axis` are not NaN or missing.

    It takes the [shared arguments][axisfold].

    Returns:
        The counts, as int64.

    Examples:
        >>> af.nancount([[1.0, np.nan], [3.0, np.inf]], axis=0)
        array([2, 1])
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    return reduce("nancount", x, axis, keepdims, out, None, 0.0, extras)


@gives.description
def describe(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Description:
    """The count, mean, standard deviation and extremes along `axis`, from one pass over the data.

    NaN is left out. It takes the [shared arguments][axisfold].

    Args:
        correction: What the standard deviation takes from the count: 0 by default, or 1 for a
            sample.
        ddof: NumPy's name for `correction`.

    Returns:
        A [`Description`][axisfold.Description]. An output with no value has a count of 0 and
        otherwise NaN, but its integer extremes are as `fill` says.

    Examples:
        >>> summary = af.describe([[1, 5], [3, np.nan]], axis=0)
        >>> summary.count, summary.std, summary.max
        (array([2, 1]), array([1., 0.]), array([3., 5.]))
    """
    is_plain = where is True and over is None and fill is None
    extras = None if is_plain else as_extras(x, where, over, fill)
    correction = as_correction(correction, ddof)
    return Description(*reduce("describe", x, axis, keepdims, None, None, correction, extras))


@gives.scores
def standardize(
    x: ArrayLike,
    axis: Axis = None,
    *,
    eps: Any = 0,
    correction: float | None = None,
    ddof: float | None = None,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Array:
    """The z-score of each element along `axis`: `(x - mean) / sqrt(var + eps)`.

    The statistics leave out NaN, which stays NaN, and what `where` does not select, which is still
    standardized. The mean is not rounded first, so a large one costs no accuracy.

    It takes the [shared arguments][axisfold]. With `over`, each element is set against its own
    group, window, prefix or decay. `out` may be `x`, except beside those last three.

    Args:
        eps: Is added to the variance, in whose unit it is.
        correction: What the variance takes from the count: 0 by default, or 1 for a sample.
        ddof: NumPy's name for `correction`.

    Returns:
        An array in the shape of `x`. A constant slice gives 0. Integers give float64.

    Examples:
        >>> af.standardize(np.float32([2**24 - 1, np.nan, 2**24 - 2]))
        array([ 1., nan, -1.], dtype=float32)
    """
    correction = as_correction(correction, ddof)
    x = x if is_plain(x, None, None) else read_unless_lazy(x)
    extras = as_extras(x, where, over) | {"eps": as_eps(eps, x)}
    return reduce("standardize", x, axis, False, out, dtype, correction, extras)


@gives.array
def demean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Array:
    """Each element less the mean along `axis`, such as a month's anomaly over `Groups` of months.

    The mean is not rounded first. It takes the [shared arguments][axisfold], and treats NaN,
    `where`, `over` and `out` as [`standardize`][axisfold.standardize] does.

    Returns:
        An array in the shape of `x`. Integers give float64.

    Examples:
        >>> af.demean([1.0, 10.0, 3.0, np.nan], over=af.Groups(["Jan", "Feb", "Jan", "Feb"]))
        array([-1.,  0.,  1., nan])
    """
    return reduce("demean", x, axis, False, out, dtype, 0.0, as_extras(x, where, over) or None)

"""Ranks, and the statistics that outliers do not move."""

from typing import Any, Generic, Literal, SupportsIndex

import numpy as np

from axisfold._arrays import Array, ArrayLike, Axis, Result, as_count, as_float
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._typing import Count, NamedTuple, Value, gives


class ClippedStats(NamedTuple, Generic[Count, Value]):
    """What [`clipped_stats`][axisfold.clipped_stats] returns: a named tuple of arrays or scalars.

    Attributes:
        count: How many values lie from `low` to `high`, as int64.
        mean: Their mean.
        median: Their median.
        std: Their standard deviation, with the count as its divisor.
        low: The lower limit of the last round.
        high: Its upper limit.
    """

    count: Count  # type: ignore[assignment]  # It hides `tuple.count` on purpose.
    mean: Value
    median: Value
    std: Value
    low: Value
    high: Value


# Pickles name the class by its public path.
ClippedStats.__module__ = "axisfold"


@gives.scores
def rank(
    x: ArrayLike,
    axis: Axis = None,
    *,
    method: Literal["average", "min", "max", "dense", "ordinal"] = "average",
    pct: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Array:
    """Each element's place in the sorted order along `axis`, counted from 1.

    It takes the [shared arguments][axisfold]. With `over`, an element is ranked within its own
    group, or with the first three methods, within its window or prefix. One that lies outside its
    own window is ranked as if it were added to it.

    Args:
        method: What equal values get: the "average", "min" or "max" of their ranks, "dense" ranks
            that skip no number, or "ordinal" ones in the order of their positions.
        pct: Divides by the count, or if dense, by the greatest rank.

    Returns:
        An array of float64 in the shape of `x`. NaN, and what `where` leaves out, has the rank NaN.

    Examples:
        >>> af.rank([30, 10, np.nan, 30])
        array([2.5, 1. , nan, 2.5])
        >>> af.rank([30, 10, 20, 40], over=af.Window(3, min_count=1))
        array([1., 1., 2., 3.])
    """
    extras = as_extras(x, where, over) | {"order": (method, bool(pct))}
    return reduce("rank", x, axis, False, out, None, 0.0, extras)


@gives.spread
def mad(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Result:
    """The median distance from the median along `axis`: a spread that outliers do not move.

    NaN is left out. It takes the [shared arguments][axisfold], but `over` takes only groups.

    Returns:
        The distances, unscaled: 1.4826 times one estimates the standard deviation of normal data.
        Integers give float64.

    Examples:
        >>> af.mad([1, 2, 4, 7, 1000])
        np.float64(3.0)
    """
    return reduce("mad", x, axis, keepdims, out, None, 0.0, as_extras(x, where, over) or None)


@gives.clipped
def clipped_stats(
    x: ArrayLike,
    axis: Axis = None,
    *,
    sigma: float | tuple[float, float] = 3,
    max_iters: SupportsIndex | None = 5,
    spread: Literal["std", "mad_std"] = "std",
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> ClippedStats:
    """Statistics along `axis` without the outliers, which sigma clipping finds, as in astropy.

    Each round keeps the values within `sigma` spreads of the median, until one clips nothing. NaN
    and infinities are left out. It takes the [shared arguments][axisfold], but `over` takes only
    groups.

    Args:
        sigma: How many spreads from the median a value may lie, or a pair `(lower, upper)`.
        max_iters: The most rounds, or None for no limit.
        spread: "std" for the standard deviation, or "mad_std" for its estimate from
            [`mad`][axisfold.mad].

    Returns:
        The [`ClippedStats`][axisfold.ClippedStats] of all values within the last round's limits.

    Examples:
        >>> sky = af.clipped_stats([9, 10, 11, 10, 500], spread="mad_std")
        >>> sky.count, sky.mean, sky.high.round(2)
        (np.int64(4), np.float64(10.0), np.float64(12.22))
    """
    sigmas: Any = sigma if np.ndim(sigma) else (sigma, sigma)
    if len(sigmas) != 2:
        raise ValueError(f"sigma is {sigma!r}, but must be a number, or a pair (lower, upper)")
    rounds = None if max_iters is None else as_count(max_iters, "max_iters", 1)
    order = (*(as_float(each, "sigma") for each in sigmas), rounds, spread)
    extras = as_extras(x, where, over) | {"order": order}
    return ClippedStats(*reduce("clipped_stats", x, axis, keepdims, None, None, 0.0, extras))

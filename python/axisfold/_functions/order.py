"""Ranks, and the statistics that outliers do not move."""

from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from axisfold._arrays import Array, Axis, as_count, as_float
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras


class ClippedStats(NamedTuple):
    """What `clipped_stats` returns. The first four are of the values from `low` to `high`."""

    count: Any  # type: ignore[assignment]  # It hides `tuple.count` on purpose.
    mean: Any
    median: Any
    std: Any
    low: Any
    high: Any


# Pickles name the class by its public path.
ClippedStats.__module__ = "axisfold"


def rank(
    x: ArrayLike,
    axis: Axis = None,
    *,
    method: Literal["average", "min", "max", "dense", "ordinal"] = "average",
    pct: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Any:
    """Each element's rank along `axis`, from 1, as float64 in the shape of `x`.

    NaN, and what `where` leaves out, has the rank NaN. `method` says what equal values get: the
    "average", "min" or "max" of their ranks, "dense" ranks that skip no number, or "ordinal" ones
    in the order of their positions. `pct` divides by the count, or if dense, by the greatest rank.

    With `over`, an element is ranked within its own group, or with the first three methods, within
    its window or prefix. One that lies outside its own window is ranked as if it were added to it.

    >>> af.rank([30, 10, np.nan, 30])
    array([2.5, 1. , nan, 2.5])
    >>> af.rank([30, 10, 20, 40], over=af.Window(3, min_count=1))
    array([1., 1., 2., 3.])
    """
    extras = as_extras(x, where, over) | {"order": (method, bool(pct))}
    return reduce("rank", x, axis, False, out, None, 0.0, extras)


def mad(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Any:
    """The median distance from the median along `axis`, leaving NaN out. Integers give float64.

    It is not scaled: 1.4826 times it estimates the deviation of normal data. `over` takes groups.

    >>> af.mad([1, 2, 4, 7, 1000])
    np.float64(3.0)
    """
    return reduce("mad", x, axis, keepdims, out, None, 0.0, as_extras(x, where, over) or None)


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
    """Statistics along `axis` after sigma clipping, as in astropy. NaN and infinities are left out.

    Each round keeps the values within `sigma` spreads of the median. A pair gives the lower and the
    upper `sigma`. It stops when a round clips nothing, or after `max_iters`, unless that is None.
    The result is of all values within the last round's limits. `over` takes groups.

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

"""Shorthand for statistics over a `Window`, as in Bottleneck: integers give float64."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import NO_VALUE, Array, as_correction, as_count, is_plain
from axisfold._inputs import read_unless_lazy
from axisfold._run.call import reduce
from axisfold._run.statistic import OPERATORS, STATISTICS

# The operators that would give integers for integers, which have no NaN for a short window.
_AS_FLOATS = {
    name
    for name, row in OPERATORS.items()
    if STATISTICS[row.results[0]].kind in ("total", "element")
}
_FLOAT64 = np.dtype(np.float64)


def move_sum(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The sum of the `window` elements along `axis` that end with each element. NaN is skipped.

    The result has the shape of `x`, and is NaN where fewer than `min_count` values are left: by
    default, `window`. With `center`, a window reaches (window - 1) // 2 elements past its output,
    as in pandas. Floats keep their dtype, and integers give float64. `out` receives the result, and
    shares no memory with `x`. On a Dask array the result is lazy.

    By default, the windows run down the rows of a table, and along the last axis of an array.

    Each output depends on its own window alone, and is as accurate as a reduction of it. This is
    `nansum` over a `Window`, which also takes `where` and `weights`, and keeps integers exact.

    >>> af.move_sum([1e30, 1, 2, np.nan, 4], 2, min_count=1)
    array([1.e+30, 1.e+30, 3.e+00, 2.e+00, 4.e+00])
    """
    return _move("nansum", x, window, min_count, axis, center, 0.0, out)


def move_mean(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The mean of each window. See `move_sum`.

    >>> af.move_mean([1, 2, 6, 7], 3, center=True)
    array([nan,  3.,  5., nan])
    """
    return _move("nanmean", x, window, min_count, axis, center, 0.0, out)


def move_var(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    correction: float | None = None,
    ddof: float | None = None,
    out: Array | None = None,
) -> Any:
    """The variance of each window: the squared deviations, over count - correction.

    It is NaN unless that divisor is positive. `ddof` is another name for `correction`. The other
    arguments are those of `move_sum`.

    >>> af.move_var([4e9, 1, 2, 3, 4, 5], 3, correction=1)[3:]
    array([1., 1., 1.])
    """
    correction = as_correction(correction, ddof)
    return _move("nanvar", x, window, min_count, axis, center, correction, out)


def move_std(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    correction: float | None = None,
    ddof: float | None = None,
    out: Array | None = None,
) -> Any:
    """The standard deviation of each window, even where the variance overflows. See `move_var`.

    >>> af.move_std([1, 5, 5, 5], 2)
    array([nan,  2.,  0.,  0.])
    """
    correction = as_correction(correction, ddof)
    return _move("nanstd", x, window, min_count, axis, center, correction, out)


def move_min(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The least value of each window. -0 is below +0. See `move_sum`.

    >>> af.move_min([3, 1, 4, 5], 2, min_count=1)
    array([3., 1., 1., 4.])
    """
    return _move("nanmin", x, window, min_count, axis, center, 0.0, out)


def move_max(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The greatest value of each window. See `move_min`.

    >>> af.move_max([3, 1, np.nan, 5], 2, min_count=1)
    array([3., 3., 1., 5.])
    """
    return _move("nanmax", x, window, min_count, axis, center, 0.0, out)


def move_median(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The exact median of each window. See `move_sum`.

    >>> af.move_median([3, 90, 4, 5], 3, min_count=2)
    array([ nan, 46.5,  4. ,  5. ])
    """
    return _move("nanquantile", x, window, min_count, axis, center, 0.0, out)


def move_count(
    x: ArrayLike,
    window: SupportsIndex,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """How many elements of each window are not NaN, as int64. See `move_sum`.

    >>> af.move_count([3, 1, np.nan, 5], 3)
    array([1, 2, 2, 2])
    """
    return _move("nancount", x, window, None, axis, center, 0.0, out)


def _move(
    name: str,
    x: Any,
    window: SupportsIndex,
    min_count: SupportsIndex | None,
    axis: SupportsIndex,
    center: bool,
    correction: float,
    out: Array | None,
) -> Any:
    if not (type(window) is int and 0 < window < 2**63):  # Spares a small call a step.
        window = as_count(window, "window", 1)
    if min_count is not None and (min_count := as_count(min_count, "min_count", 1)) > window:
        raise ValueError(f"min_count is {min_count}, but must be from 1 to the window of {window}")
    if axis is not NO_VALUE and not hasattr(axis, "__index__"):
        raise TypeError(f"axis is {axis!r}, but a window moves along one axis: pass an integer")
    run = _core.run
    if not is_plain(x, None, out):
        x, run = read_unless_lazy(x), reduce
        if axis is NO_VALUE and getattr(x, "column_dtypes", None) is not None:
            axis = 0
    dtype = _FLOAT64 if name in _AS_FLOATS and x.dtype.kind in "biu" else None
    extras: dict[str, Any] = {"window": (window, min_count, bool(center), 0, False)}
    if name == "nanquantile":
        extras["order"] = (0.5, "linear")
    return run(name, x, -1 if axis is NO_VALUE else axis, False, out, dtype, correction, extras)

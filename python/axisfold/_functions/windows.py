"""Shorthand for statistics over a `Window`, as in Bottleneck: integers give float64."""

from typing import Any, SupportsIndex

import numpy as np

from axisfold import _core
from axisfold._arrays import NO_VALUE, Array, ArrayLike, as_correction, as_count, is_plain
from axisfold._inputs import read_unless_lazy
from axisfold._run.call import reduce
from axisfold._run.statistic import OPERATORS, STATISTICS
from axisfold._typing import gives

# The operators that would give integers for integers, which have no NaN for a short window.
_AS_FLOATS = {
    name
    for name, row in OPERATORS.items()
    if STATISTICS[row.results[0]].kind in ("total", "element")
}
_FLOAT64 = np.dtype(np.float64)


@gives.array
def move_sum(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Array:
    """The sum of a window that moves along `axis`, leaving NaN out, as in Bottleneck.

    Each output depends on its own window alone, and is as accurate as a reduction of it. This is
    [`nansum`][axisfold.nansum] over a [`Window`][axisfold.Window], which also takes `where` and
    `weights`, and keeps integers exact. `x` and `out` are [shared arguments][axisfold].

    Args:
        window: How many elements a window has. It ends at its output.
        min_count: An output with fewer values is NaN. By default it is `window`.
        axis: The one axis to move along: by default the last of an array, or the rows of a table.
        center: Makes a window reach `(window - 1) // 2` elements past its output, as in pandas.

    Returns:
        An array in the shape of `x`. Floats keep their dtype, and integers give float64.

    Examples:
        >>> af.move_sum([1e30, 1, 2, np.nan, 4], 2, min_count=1)
        array([1.e+30, 1.e+30, 3.e+00, 2.e+00, 4.e+00])
    """
    return _move("nansum", x, window, min_count, axis, center, 0.0, out)


@gives.array
def move_mean(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Array:
    """The moving average along `axis`, leaving NaN out.

    The arguments are those of [`move_sum`][axisfold.move_sum].

    Returns:
        An array in the shape of `x`. Integers give float64.

    Examples:
        >>> af.move_mean([1, 2, 6, 7], 3, center=True)
        array([nan,  3.,  5., nan])
    """
    return _move("nanmean", x, window, min_count, axis, center, 0.0, out)


@gives.array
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
) -> Array:
    """The variance of a moving window, leaving NaN out.

    The other arguments are those of [`move_sum`][axisfold.move_sum].

    Args:
        correction: What the divisor takes from the count: 0 by default, or 1 for a sample.
        ddof: NumPy's name for `correction`.

    Returns:
        An array in the shape of `x`, which is NaN unless the divisor is above 0.

    Examples:
        >>> af.move_var([4e9, 1, 2, 3, 4, 5], 3, correction=1)[3:]
        array([1., 1., 1.])
    """
    correction = as_correction(correction, ddof)
    return _move("nanvar", x, window, min_count, axis, center, correction, out)


@gives.array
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
) -> Array:
    """The standard deviation of a moving window, leaving NaN out.

    It is right even where the variance would overflow. The arguments are those of
    [`move_var`][axisfold.move_var].

    Returns:
        An array in the shape of `x`. Integers give float64.

    Examples:
        >>> af.move_std([1, 5, 5, 5], 2)
        array([nan,  2.,  0.,  0.])
    """
    correction = as_correction(correction, ddof)
    return _move("nanstd", x, window, min_count, axis, center, correction, out)


@gives.array
def move_min(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Array:
    """The least value of a moving window, leaving NaN out.

    -0 is below +0. The arguments are those of [`move_sum`][axisfold.move_sum].

    Returns:
        An array in the shape of `x`. Integers give float64.

    Examples:
        >>> af.move_min([3, 1, 4, 5], 2, min_count=1)
        array([3., 1., 1., 4.])
    """
    return _move("nanmin", x, window, min_count, axis, center, 0.0, out)


@gives.array
def move_max(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Array:
    """The greatest value of a moving window, leaving NaN out.

    +0 is above -0. The arguments are those of [`move_sum`][axisfold.move_sum].

    Returns:
        An array in the shape of `x`. Integers give float64.

    Examples:
        >>> af.move_max([3, 1, np.nan, 5], 2, min_count=1)
        array([3., 3., 1., 5.])
    """
    return _move("nanmax", x, window, min_count, axis, center, 0.0, out)


@gives.array
def move_median(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Array:
    """The exact median of a moving window, leaving NaN out.

    The arguments are those of [`move_sum`][axisfold.move_sum].

    Returns:
        An array in the shape of `x`. Integers give float64.

    Examples:
        >>> af.move_median([3, 90, 4, 5], 3, min_count=2)
        array([ nan, 46.5,  4. ,  5. ])
    """
    return _move("nanquantile", x, window, min_count, axis, center, 0.0, out)


@gives.counts
def move_count(
    x: ArrayLike,
    window: SupportsIndex,
    axis: SupportsIndex = NO_VALUE,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Array:
    """How many elements of a moving window are not NaN.

    The arguments are those of [`move_sum`][axisfold.move_sum].

    Returns:
        An array of int64 in the shape of `x`.

    Examples:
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
    along = -1 if axis is NO_VALUE else axis
    q = 0.5 if name == "nanquantile" else None
    if out is None and window is not None:
        found = _core.shorthand(name, x, along, correction, q, window, min_count, center)
        if found is not None:
            return found
    window = as_count(window, "window", 1)
    if min_count is not None and (min_count := as_count(min_count, "min_count", 1)) > window:
        raise ValueError(f"min_count is {min_count}, but must be from 1 to the window of {window}")
    if axis is not NO_VALUE and not hasattr(axis, "__index__"):
        raise TypeError(f"axis is {axis!r}, but a window moves along one axis: pass an integer")
    run = _core.run
    if not is_plain(x, None, out):
        x, run = read_unless_lazy(x), reduce
        if axis is NO_VALUE and getattr(x, "column_dtypes", None) is not None:
            along = 0
    dtype = _FLOAT64 if name in _AS_FLOATS and x.dtype.kind in "biu" else None
    extras: dict[str, Any] = {"window": (window, min_count, bool(center), 0, False)}
    if q is not None:
        extras["order"] = (q, "linear")
    return run(name, x, along, False, out, dtype, correction, extras)

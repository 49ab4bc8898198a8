"""Statistics of a window that moves along one axis."""

import operator
from functools import partial
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import Array, as_correction, is_plain
from axisfold._blockwise import deliver, map_slices, whole_slices
from axisfold._missing import move_with_missing
from axisfold._request import Request

_STATISTICS = {
    "move_sum": "sum",
    "move_mean": "mean",
    "move_var": "variance",
    "move_std": "deviation",
    "move_min": "least",
    "move_max": "greatest",
    "move_count": "count",
}


def move_sum(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The sum of the `window` elements along `axis` that end with each element. NaN is skipped.

    The result has the shape of `x`, and is NaN where fewer than `min_count` values are left: by
    default, `window`. With `center`, a window reaches (window - 1) // 2 elements past its output,
    as in pandas. Floats keep their dtype, and integers give float64. `out` receives the result, and
    shares no memory with `x`. On a Dask array the result is lazy.

    Each output depends on its own window alone, and is as accurate as a reduction of it.

    >>> af.move_sum([1e30, 1, 2, np.nan, 4], 2, min_count=1)
    array([1.e+30, 1.e+30, 3.e+00, 2.e+00, 4.e+00])
    """
    return _move("move_sum", x, window, min_count, axis, center, 0.0, out)


def move_mean(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The mean of each window. See `move_sum`.

    >>> af.move_mean([1, 2, 6, 7], 3, center=True)
    array([nan,  3.,  5., nan])
    """
    return _move("move_mean", x, window, min_count, axis, center, 0.0, out)


def move_var(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    correction: float = 0,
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
    return _move("move_var", x, window, min_count, axis, center, correction, out)


def move_std(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    correction: float = 0,
    ddof: float | None = None,
    out: Array | None = None,
) -> Any:
    """The standard deviation of each window, even where the variance overflows. See `move_var`.

    >>> af.move_std([1, 5, 5, 5], 2)
    array([nan,  2.,  0.,  0.])
    """
    correction = as_correction(correction, ddof)
    return _move("move_std", x, window, min_count, axis, center, correction, out)


def move_min(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The least value of each window. -0 is below +0. See `move_sum`.

    >>> af.move_min([3, 1, 4, 5], 2, min_count=1)
    array([3., 1., 1., 4.])
    """
    return _move("move_min", x, window, min_count, axis, center, 0.0, out)


def move_max(
    x: ArrayLike,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """The greatest value of each window. See `move_min`.

    >>> af.move_max([3, 1, np.nan, 5], 2, min_count=1)
    array([3., 3., 1., 5.])
    """
    return _move("move_max", x, window, min_count, axis, center, 0.0, out)


def move_count(
    x: ArrayLike,
    window: SupportsIndex,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    out: Array | None = None,
) -> Any:
    """How many elements of each window are not NaN, as int64. See `move_sum`.

    >>> af.move_count([3, 1, np.nan, 5], 3)
    array([1, 2, 2, 2])
    """
    return _move("move_count", x, window, None, axis, center, 0.0, out)


def _as_length(value: Any, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    length = operator.index(value)
    if length.bit_length() > 63:
        raise ValueError(f"{name} is {length}, but must be from 1 to 2^63 - 1")
    return length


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
    window = _as_length(window, "window")
    least = None if min_count is None else _as_length(min_count, "min_count")
    center = bool(center)
    if is_plain(x, None, out):
        return _core.move(name, x, window, least, axis, center, correction, out)
    request = Request(x)
    plain_out = request.checked_out(out, _STATISTICS[name])
    move = partial(move_with_missing, name, (window, least, axis, center, correction))
    if request.is_lazy:
        from axisfold import _dask_windows

        return _dask_windows.move(name, request.x, window, axis, center, move)
    axes, boxes = whole_slices(request.x, axis)
    if boxes:
        found = deliver(map_slices(request, boxes, axes, lambda block, _: move(block)), plain_out)
    else:
        found = move(request.x.whole(), plain_out)
    return found if out is None else out

"""The first and the last number, and the fills."""

from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._extents.moving import Gaps, Reach
from axisfold._functions.extras import as_extras


def first(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Any:
    """The first element along `axis` that is not NaN, in the dtype of `x`.

    Several axes are read in row-major order. The other arguments are those of `nanmin`.

    >>> af.first([[np.nan, 2.0, 3.0], [4.0, 5.0, 6.0]], axis=1)
    array([2., 4.])
    """
    extras = as_extras(x, where, over, fill) or None
    return reduce("first", x, axis, keepdims, out, None, 0.0, extras)


def last(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Any:
    """The last element along `axis` that is not NaN. See `first`.

    >>> af.last([7.0, 8.0, np.nan, 9.0], over=af.Groups(["a", "b", "a", "b"]))
    array([7., 9.])
    """
    extras = as_extras(x, where, over, fill) or None
    return reduce("last", x, axis, keepdims, out, None, 0.0, extras)


def ffill(
    x: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    limit: SupportsIndex | None = None,
    by: Any = None,
    out: Array | None = None,
    fill: int | None = None,
) -> Any:
    """`x`, with each NaN or missing element replaced by the last number before it along `axis`.

    A number is carried for at most `limit` elements. With `by`, a key or a `Groups`, it stays
    within its group. A gap that nothing reaches is NaN, or for integers, masked or `fill`.

    >>> af.ffill([np.nan, 1.0, np.nan, np.nan, 4.0], limit=1)
    array([nan,  1.,  1., nan,  4.])
    """
    extras = as_extras(x, True, Reach(limit, False, by), fill)
    return reduce("last", x, axis, False, out, None, 0.0, extras)


def bfill(
    x: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    limit: SupportsIndex | None = None,
    by: Any = None,
    out: Array | None = None,
    fill: int | None = None,
) -> Any:
    """As `ffill`, by the next number after each gap.

    >>> af.bfill([np.nan, 1.0, np.nan, 4.0], by=[0, 1, 1, 0])
    array([ 4.,  1., nan,  4.])
    """
    extras = as_extras(x, True, Reach(limit, True, by), fill)
    return reduce("first", x, axis, False, out, None, 0.0, extras)


def interpolate(
    x: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    limit: SupportsIndex | None = None,
    on: Any = None,
    by: Any = None,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """`x`, with each gap filled by the straight line between the numbers on either side of it.

    A gap at an end stays NaN, as does all but the first `limit` elements of any other. `on` gives
    each element's coordinate, which is by default its index. `on` and `by` are as for a `Window`.
    Integers give float64.

    >>> af.interpolate([np.nan, 1.0, np.nan, 7.0, np.nan], on=[0, 1, 2, 4, 5])
    array([nan,  1.,  3.,  7., nan])
    """
    extras = as_extras(x, True, Gaps(limit, on, by))
    return reduce("interpolate", x, axis, False, out, dtype, 0.0, extras)

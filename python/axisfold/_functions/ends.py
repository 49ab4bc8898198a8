"""The first and the last number, and the fills."""

from typing import SupportsIndex

from numpy.typing import DTypeLike

from axisfold._arrays import Array, ArrayLike, Axis, Result
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._extents.groups import Groups
from axisfold._extents.moving import Gaps, Reach
from axisfold._functions.extras import as_extras
from axisfold._typing import gives


@gives.element
def first(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """The first element along `axis` that is not NaN.

    Several axes are read in row-major order. It takes the [shared arguments][axisfold].

    Returns:
        The elements, in the dtype of `x`. Where none is left, a float is NaN, and an integer is as
        `fill` says.

    Examples:
        >>> af.first([[np.nan, 2.0, 3.0], [4.0, 5.0, 6.0]], axis=1)
        array([2., 4.])
    """
    extras = as_extras(x, where, over, fill) or None
    return reduce("first", x, axis, keepdims, out, None, 0.0, extras)


@gives.element
def last(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """The last element along `axis` that is not NaN.

    Several axes are read in row-major order. It takes the [shared arguments][axisfold].

    Returns:
        The elements, in the dtype of `x`. Where none is left, a float is NaN, and an integer is as
        `fill` says.

    Examples:
        >>> af.last([7.0, 8.0, np.nan, 9.0], over=af.Groups(["a", "b", "a", "b"]))
        array([7., 9.])
    """
    extras = as_extras(x, where, over, fill) or None
    return reduce("last", x, axis, keepdims, out, None, 0.0, extras)


@gives.array
def ffill(
    x: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    limit: SupportsIndex | None = None,
    by: ArrayLike | Groups | None = None,
    out: Array | None = None,
    fill: int | None = None,
) -> Array:
    """Fills each NaN or missing element with the last number before it along `axis`.

    `x`, `out` and `fill` are [shared arguments][axisfold].

    Args:
        axis: The one axis to fill along. A series needs none, and a table is filled down its rows.
        limit: The most elements for which a number is carried.
        by: A key for each element, or a [`Groups`][axisfold.Groups]. A number then stays within its
            group.

    Returns:
        An array in the shape and dtype of `x`. A gap that nothing reaches is NaN, or for integers,
        masked or `fill`.

    Examples:
        >>> af.ffill([np.nan, 1.0, np.nan, np.nan, 4.0], limit=1)
        array([nan,  1.,  1., nan,  4.])
    """
    extras = as_extras(x, True, Reach(limit, False, by), fill)
    return reduce("last", x, axis, False, out, None, 0.0, extras)


@gives.array
def bfill(
    x: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    limit: SupportsIndex | None = None,
    by: ArrayLike | Groups | None = None,
    out: Array | None = None,
    fill: int | None = None,
) -> Array:
    """Fills each NaN or missing element with the next number after it along `axis`.

    The arguments are those of [`ffill`][axisfold.ffill].

    Returns:
        An array in the shape and dtype of `x`.

    Examples:
        >>> af.bfill([np.nan, 1.0, np.nan, 4.0], by=[0, 1, 1, 0])
        array([ 4.,  1., nan,  4.])
    """
    extras = as_extras(x, True, Reach(limit, True, by), fill)
    return reduce("first", x, axis, False, out, None, 0.0, extras)


@gives.array
def interpolate(
    x: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    limit: SupportsIndex | None = None,
    on: ArrayLike | None = None,
    by: ArrayLike | Groups | None = None,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Array:
    """Fills each gap with the straight line between the numbers on either side of it.

    `x`, `out` and `dtype` are [shared arguments][axisfold].

    Args:
        axis: The one axis to fill along. A series needs none, and a table is filled down its rows.
        limit: Only so many elements at the start of each gap are filled.
        on: Each element's coordinate, such as its time, which never decreases. By default it is the
            index.
        by: A key for each element, or a [`Groups`][axisfold.Groups]. A line then joins only numbers
            of one group.

    Returns:
        An array in the shape of `x`. A gap at an end stays NaN. Integers give float64.

    Examples:
        >>> af.interpolate([np.nan, 1.0, np.nan, 7.0, np.nan], on=[0, 1, 2, 4, 5])
        array([nan,  1.,  3.,  7., nan])
    """
    extras = as_extras(x, True, Gaps(limit, on, by))
    return reduce("interpolate", x, axis, False, out, dtype, 0.0, extras)

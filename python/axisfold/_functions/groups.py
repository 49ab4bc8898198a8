"""Shorthand for statistics over `Groups`, as in numbagg: the axis of the groups comes last."""

from functools import cache
from typing import Any, SupportsIndex

import numpy as np

from axisfold import _core
from axisfold._arrays import (
    TIMES_AND_RECORDS,
    Array,
    ArrayLike,
    Axis,
    as_axes,
    as_correction,
    as_count,
    dask_library,
    is_dask,
)
from axisfold._inputs import read_unless_lazy
from axisfold._inputs.units import is_quantity
from axisfold._run.call import Call, reduce
from axisfold._run.statistic import OPERATORS, STATISTICS
from axisfold._typing import gives

# The operators that would give integers for integers, which have no NaN for an empty group.
_AS_FLOATS = {
    name for name, row in OPERATORS.items() if STATISTICS[row.results[0]].kind == "element"
}
_FLOAT64 = np.dtype(np.float64)


@gives.array
def group_nansum(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Array:
    """The sum of each numbered group along `axis`, leaving NaN out, as in numbagg.

    This is [`nansum`][axisfold.nansum] over `Groups.from_codes(labels)`, which also takes `where`
    and `weights`. For keys of any other kind, see [`Groups`][axisfold.Groups]. `x` and `axis` are
    [shared arguments][axisfold].

    Args:
        labels: Each element's group, as an integer from 0, or a negative one for no group. It has
            the sizes of the reduced axes, in the order in which `axis` lists them.
        num_labels: The number of groups, which by default is the largest label plus one.

    Returns:
        An array with the kept axes, and then an axis of groups. An empty group gives 0. Integers
        give 64-bit integers, as in [`sum`][axisfold.sum].

    Examples:
        >>> af.group_nansum([[1, 2, 3], [4, 5, 6]], [0, 2, 0], axis=1)
        array([[ 4,  0,  2],
               [10,  0,  5]])
    """
    return _reduce("nansum", x, labels, axis, num_labels)


@gives.counts
def group_nancount(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Array:
    """How many elements of each numbered group are not NaN.

    The arguments are those of [`group_nansum`][axisfold.group_nansum].

    Returns:
        An array of int64, with the groups last.

    Examples:
        >>> af.group_nancount([1.0, np.nan, 3.0, 4.0], [0, 0, 1, -1])
        array([1, 1])
    """
    return _reduce("nancount", x, labels, axis, num_labels)


@gives.array
def group_nanmean(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Array:
    """The mean of each numbered group, leaving NaN out.

    The arguments are those of [`group_nansum`][axisfold.group_nansum].

    Returns:
        An array with the groups last. An empty group gives NaN.

    Examples:
        >>> af.group_nanmean([1, 2, 4], [0, 1, 1], num_labels=3)
        array([ 1.,  3., nan])
    """
    return _reduce("nanmean", x, labels, axis, num_labels)


@gives.array
def group_nanvar(
    x: ArrayLike,
    labels: ArrayLike,
    axis: Axis = None,
    *,
    num_labels: SupportsIndex | None = None,
    correction: float | None = None,
    ddof: float | None = None,
) -> Array:
    """The variance of each numbered group, leaving NaN out.

    The other arguments are those of [`group_nansum`][axisfold.group_nansum].

    Args:
        correction: What the divisor takes from the count. The default is 0, where numbagg and
            pandas have 1.
        ddof: NumPy's name for `correction`.

    Returns:
        An array with the groups last. A group with at most `correction` values gives NaN.

    Examples:
        >>> af.group_nanvar(1e9 + np.array([1, 10, 2, 20, 3, 30]), [0, 1] * 3, correction=1)
        array([  1., 100.])
    """
    return _reduce("nanvar", x, labels, axis, num_labels, as_correction(correction, ddof))


@gives.array
def group_nanstd(
    x: ArrayLike,
    labels: ArrayLike,
    axis: Axis = None,
    *,
    num_labels: SupportsIndex | None = None,
    correction: float | None = None,
    ddof: float | None = None,
) -> Array:
    """The standard deviation of each numbered group, leaving NaN out.

    The arguments are those of [`group_nanvar`][axisfold.group_nanvar].

    Returns:
        An array with the groups last. A group with at most `correction` values gives NaN.

    Examples:
        >>> af.group_nanstd([1.0, 7.0, 5.0], [0, 1, 0])
        array([2., 0.])
    """
    return _reduce("nanstd", x, labels, axis, num_labels, as_correction(correction, ddof))


@gives.array
def group_nanmin(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Array:
    """The least element of each numbered group, leaving NaN out.

    -0 is below +0. The arguments are those of [`group_nansum`][axisfold.group_nansum].

    Returns:
        An array with the groups last. An empty group gives NaN, so integers give float64.

    Examples:
        >>> af.group_nanmin([3, 1, 2], [0, 0, 2])
        array([ 1., nan,  2.])
    """
    return _reduce("nanmin", x, labels, axis, num_labels)


@gives.array
def group_nanmax(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Array:
    """The greatest element of each numbered group, leaving NaN out.

    +0 is above -0. The arguments are those of [`group_nansum`][axisfold.group_nansum].

    Returns:
        An array with the groups last. An empty group gives NaN, so integers give float64.

    Examples:
        >>> af.group_nanmax([3.0, np.nan, 2.0], [0, 0, 1])
        array([3., 2.])
    """
    return _reduce("nanmax", x, labels, axis, num_labels)


def _reduce(
    name: str, x: Any, labels: Any, axis: Axis, num_labels: Any, correction: float = 0.0
) -> Any:
    groups = None if num_labels is None else as_count(num_labels, "num_labels")
    if type(x) is type(labels) is np.ndarray and x.dtype.char not in TIMES_AND_RECORDS:
        run, extras = _core.run, {"codes": labels, "groups": groups}
    else:
        x, labels = read_unless_lazy(x), read_unless_lazy(labels, "labels")
        if is_dask(labels) and not is_dask(x):
            if is_quantity(Call(x, axis).unit_of(OPERATORS[name].results[0])):
                raise TypeError(
                    "x has a unit, which a lazy result would lose: pass labels.compute()"
                )
            x = dask_library(labels).from_array(x.whole().as_numpy(), asarray=False)
        run, extras = reduce, {"labels": labels, "groups": groups}
    dtype = _FLOAT64 if name in _AS_FLOATS and x.dtype.kind in "biu" else None
    result = run(name, x, axis, False, None, dtype, correction, extras)
    if (rank := result.ndim) == 1:
        return result
    first = axis % x.ndim if type(axis) is int else min(as_axes(axis, x.ndim), default=0)
    if first == rank - 1:
        return result
    return result.T if rank == 2 else result.transpose(_with_axis_last(first, rank))


@cache  # Making the tuple would add a tenth to a small call.
def _with_axis_last(axis: int, rank: int) -> tuple[int, ...]:
    return (*range(axis), *range(axis + 1, rank), axis)

"""Shorthand for statistics over `Groups`, as in numbagg: the axis of the groups comes last."""

from functools import cache
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import (
    TIMES_AND_RECORDS,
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

# The operators that would give integers for integers, which have no NaN for an empty group.
_AS_FLOATS = {
    name for name, row in OPERATORS.items() if STATISTICS[row.results[0]].kind == "element"
}
_FLOAT64 = np.dtype(np.float64)


def group_nansum(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """The sum of each group along `axis`, leaving NaN out. An empty group gives 0.

    `labels` holds integers, and has the sizes of the reduced axes, in the order in which `axis`
    lists them. The result has the kept axes and then one of `num_labels` groups, which by default
    is the largest label plus one. A negative label is skipped. Integers give a 64-bit integer, as
    in `sum`. On Dask arrays the result is lazy.

    This is `nansum` over `Groups.from_codes(labels)`, which also takes `where` and `weights`.

    >>> af.group_nansum([[1, 2, 3], [4, 5, 6]], [0, 2, 0], axis=1)
    array([[ 4,  0,  2],
           [10,  0,  5]])
    """
    return _reduce("nansum", x, labels, axis, num_labels)


def group_nancount(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """How many elements of each group are not NaN, as int64. See `group_nansum`.

    >>> af.group_nancount([1.0, np.nan, 3.0, 4.0], [0, 0, 1, -1])
    array([1, 1])
    """
    return _reduce("nancount", x, labels, axis, num_labels)


def group_nanmean(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """The mean of each group, leaving NaN out. An empty group gives NaN. See `group_nansum`.

    >>> af.group_nanmean([1, 2, 4], [0, 1, 1], num_labels=3)
    array([ 1.,  3., nan])
    """
    return _reduce("nanmean", x, labels, axis, num_labels)


def group_nanvar(
    x: ArrayLike,
    labels: ArrayLike,
    axis: Axis = None,
    *,
    num_labels: SupportsIndex | None = None,
    correction: float | None = None,
    ddof: float | None = None,
) -> Any:
    """The variance of each group, leaving NaN out. See `group_nansum` and `var`.

    A group with at most `correction` values gives NaN. The default is 0, where numbagg and pandas
    have 1.

    >>> af.group_nanvar(1e9 + np.array([1, 10, 2, 20, 3, 30]), [0, 1] * 3, correction=1)
    array([  1., 100.])
    """
    return _reduce("nanvar", x, labels, axis, num_labels, as_correction(correction, ddof))


def group_nanstd(
    x: ArrayLike,
    labels: ArrayLike,
    axis: Axis = None,
    *,
    num_labels: SupportsIndex | None = None,
    correction: float | None = None,
    ddof: float | None = None,
) -> Any:
    """The standard deviation of each group, leaving NaN out. See `group_nanvar`.

    >>> af.group_nanstd([1.0, 7.0, 5.0], [0, 1, 0])
    array([2., 0.])
    """
    return _reduce("nanstd", x, labels, axis, num_labels, as_correction(correction, ddof))


def group_nanmin(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """The least element of each group, leaving NaN out. See `group_nansum`.

    An empty group gives NaN, so integers give float64. -0 is below +0.

    >>> af.group_nanmin([3, 1, 2], [0, 0, 2])
    array([ 1., nan,  2.])
    """
    return _reduce("nanmin", x, labels, axis, num_labels)


def group_nanmax(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """The greatest element of each group, leaving NaN out. See `group_nanmin`.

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

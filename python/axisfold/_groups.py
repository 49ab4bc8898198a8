"""Statistics of the elements that share a label."""

import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from axisfold import _blockwise_groups, _core
from axisfold._arrays import Axis, as_correction, is_dask
from axisfold._inputs import read


def group_nansum(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """The sum of each group along `axis`, leaving NaN out. An empty group gives 0.

    `labels` holds integers, and has the sizes of the reduced axes, in the order in which `axis`
    lists them. The result has the kept axes and then one of `num_labels` groups, which by default
    is the largest label plus one. A negative label is skipped. Integers give a 64-bit integer, as
    in `sum`. On Dask arrays the result is lazy.

    >>> af.group_nansum([[1, 2, 3], [4, 5, 6]], [0, 2, 0], axis=1)
    array([[ 4,  0,  2],
           [10,  0,  5]])
    """
    return _reduce("group_nansum", x, labels, axis, num_labels)


def group_nancount(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """How many elements of each group are not NaN, as int64. See `group_nansum`.

    >>> af.group_nancount([1.0, np.nan, 3.0, 4.0], [0, 0, 1, -1])
    array([1, 1])
    """
    return _reduce("group_nancount", x, labels, axis, num_labels)


def group_nanmean(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """The mean of each group, leaving NaN out. An empty group gives NaN. See `group_nansum`.

    >>> af.group_nanmean([1, 2, 4], [0, 1, 1], num_labels=3)
    array([ 1.,  3., nan])
    """
    return _reduce("group_nanmean", x, labels, axis, num_labels)


def group_nanvar(
    x: ArrayLike,
    labels: ArrayLike,
    axis: Axis = None,
    *,
    num_labels: SupportsIndex | None = None,
    correction: float = 0,
    ddof: float | None = None,
) -> Any:
    """The variance of each group, leaving NaN out. See `group_nansum` and `var`.

    A group with at most `correction` values gives NaN. The default is 0, where numbagg and pandas
    have 1.

    >>> af.group_nanvar(1e9 + np.array([1, 10, 2, 20, 3, 30]), [0, 1] * 3, correction=1)
    array([  1., 100.])
    """
    return _reduce("group_nanvar", x, labels, axis, num_labels, as_correction(correction, ddof))


def group_nanstd(
    x: ArrayLike,
    labels: ArrayLike,
    axis: Axis = None,
    *,
    num_labels: SupportsIndex | None = None,
    correction: float = 0,
    ddof: float | None = None,
) -> Any:
    """The standard deviation of each group, leaving NaN out. See `group_nanvar`.

    >>> af.group_nanstd([1.0, 7.0, 5.0], [0, 1, 0])
    array([2., 0.])
    """
    return _reduce("group_nanstd", x, labels, axis, num_labels, as_correction(correction, ddof))


def group_nanmin(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """The least element of each group, leaving NaN out. See `group_nansum`.

    An empty group gives NaN, so integers give float64. -0 is below +0.

    >>> af.group_nanmin([3, 1, 2], [0, 0, 2])
    array([ 1., nan,  2.])
    """
    return _reduce("group_nanmin", x, labels, axis, num_labels)


def group_nanmax(
    x: ArrayLike, labels: ArrayLike, axis: Axis = None, *, num_labels: SupportsIndex | None = None
) -> Any:
    """The greatest element of each group, leaving NaN out. See `group_nanmin`.

    >>> af.group_nanmax([3.0, np.nan, 2.0], [0, 0, 1])
    array([3., 2.])
    """
    return _reduce("group_nanmax", x, labels, axis, num_labels)


def _reduce(
    name: str, x: Any, labels: Any, axis: Axis, num_labels: Any, correction: float = 0.0
) -> Any:
    groups = None if num_labels is None else _as_group_count(num_labels)
    if type(x) is np.ndarray and type(labels) is np.ndarray:
        return _core.reduce_groups(name, x, labels, axis, groups, correction)
    x = x if is_dask(x) else read(x)
    labels = labels if is_dask(labels) else read(labels, "labels")
    if is_dask(x) or is_dask(labels):
        from axisfold import _dask_groups

        return _dask_groups.reduce(name, x, labels, axis, groups, correction)
    return _blockwise_groups.reduce(name, x, labels, axis, groups, correction)


def _as_group_count(num_labels: Any) -> int:
    if isinstance(num_labels, bool) or not hasattr(num_labels, "__index__"):
        raise TypeError(f"num_labels must be an integer, not {num_labels!r}")
    count = operator.index(num_labels)
    if not 0 <= count < 2**63:
        raise ValueError(f"num_labels is {count}, but must be from 0 to 2^63 - 1")
    return count

"""The groups of pandas' grouper, as the engine's extents.

One grouper serves a GroupBy, its selections and each step of `agg`, and its groups never change. So
what is found is kept for as long as the grouper lives.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

import axisfold as af
from axisfold._arrays import Array
from axisfold._hosts.checks import refuse_if
from axisfold._pandas.host import VERSION, hand_back_if

_INTEGERS = frozenset(map(np.dtype, "bhilqBHILQ"))
_FEWEST_KEYS = 20_000  # Hashing fewer takes less time than a call of the engine.
_groups: WeakKeyDictionary[Any, af.Groups] = WeakKeyDictionary()
_orders: WeakKeyDictionary[Any, "GroupOrder"] = WeakKeyDictionary()


def _encodes_quickly(key: Array) -> bool:
    """Close integers need no hashing in the engine. Sorted ones need none in pandas 3.1 either."""
    sample = key[:: len(key) // 16 + 1]
    if len(key) < _FEWEST_KEYS or (VERSION >= (3, 1) and (sample[1:] >= sample[:-1]).all()):
        return False
    return int(key.max()) - int(key.min()) < len(key)


def encode_integers(grouper: Any) -> None:
    """Numbers the keys that pandas would hash, which costs several times as much as a statistic.

    The result goes where pandas keeps its own. If it looks elsewhere, it only does the work again.
    """
    for key in vars(grouper).get("_groupings", ()):  # A grouper of bins has none.
        values, known = key.grouping_vector, vars(key).setdefault("_cache", {})
        is_plain = type(values) is np.ndarray and values.dtype in _INTEGERS and values.ndim == 1
        is_new = key._uniques is None and "_codes_and_uniques" not in known
        if is_plain and is_new and key._sort and _encodes_quickly(values):
            groups = af.Groups(values)
            codes = groups._codes.values.astype(np.intp)
            known["_codes_and_uniques"] = codes, groups.keys[0].astype(values.dtype)


def _extent(codes: Array, count: int) -> af.Groups:
    """As `Groups.from_codes`, without the copy and the checks that pandas' codes do not need."""
    groups = af.Groups.__new__(af.Groups)
    groups.__setstate__((np.ascontiguousarray(codes, np.int64).view(), count, None, None))
    return groups


def groups_of(grouper: Any) -> af.Groups:
    if grouper not in _groups:
        encode_integers(grouper)
        refuse_if(grouper.ngroups == 0, "it has no groups")
        codes = grouper.ids if VERSION >= (3, 0) else grouper.group_info[0]
        _groups[grouper] = _extent(codes, grouper.ngroups)
    return _groups[grouper]


def order_of(grouper: Any) -> "GroupOrder":
    if grouper not in _orders:
        encode_integers(grouper)
        _orders[grouper] = GroupOrder(grouper)
    order = _orders[grouper]
    hand_back_if(lambda: order.has_empty_group, "pandas fails on a category without rows")
    return order


class GroupOrder:
    """The rows of one group after another, in which a window after `groupby` gives its results."""

    def __init__(self, grouper: Any) -> None:
        members = list(grouper.indices.values())
        refuse_if(not members, "it has no groups")
        self._sizes = sizes = np.array([len(each) for each in members])
        self.rows: Array = np.concatenate(members)
        self.groups = _extent(np.repeat(np.arange(len(sizes)), sizes), len(sizes))
        self.has_empty_group = 0 in sizes
        self._is_sorted = bool((self.rows[1:] > self.rows[:-1]).all())
        self._labelled: tuple[Any, Any] | None = None  # An index, and the labels made from it.

    def ordered(self, values: Array) -> Array:
        if self._is_sorted and len(values) == len(self.rows):
            return values
        # Along the last axis, which keeps each column in one piece.
        return values.T.take(self.rows, axis=-1).T

    def rising(self, times: Array) -> Array:
        """Ordered times, negated in each group in which they fall, as pandas allows them to."""
        sizes = self._sizes[self._sizes > 0]
        ends = np.cumsum(sizes)
        falls = times[ends - 1] < times[ends - sizes]
        return np.where(np.repeat(falls, sizes), ~times, times) if falls.any() else times

    def labels(self, grouper: Any, index: Any) -> Any:
        """The keys, and then the rows' own labels. They cost more than most statistics."""
        labelled = self._labelled
        if labelled is None or not labelled[0].is_(index):
            levels, codes = self._numbered(index)
            codes = [*(self.ordered(np.asarray(each)) for each in grouper.codes), *codes]
            made = pd.MultiIndex([*grouper.levels, *levels], codes, verify_integrity=False)
            labelled = self._labelled = index, made
        return labelled[1].set_names([*grouper.names, *index.names])

    def _numbered(self, index: Any) -> tuple[list[Any], list[Array]]:
        """Levels and codes. For numbers and dates, sorting is quicker than pandas' hashing."""
        taken = index.take(self.rows)
        if type(taken) is pd.Index and taken.dtype == np.int64:
            if isinstance(index, pd.RangeIndex) and index.step > 0 and len(index) == len(taken):
                return [pd.Index(np.asarray(index))], [self.rows]
            level, codes = np.unique(taken.to_numpy(), return_inverse=True)
            return [pd.Index(level)], [codes]
        if isinstance(taken, pd.DatetimeIndex) and taken.freq is None and not taken.hasnans:
            ticks, codes = np.unique(taken.asi8, return_inverse=True)
            dates = pd.DatetimeIndex(ticks.view(f"M8[{taken.unit}]"))
            return [dates.tz_localize("UTC").tz_convert(taken.tz)], [codes]
        taken = taken if isinstance(taken, pd.MultiIndex) else pd.MultiIndex.from_arrays([taken])
        return list(taken.levels), list(taken.codes)

"""A window after `groupby` gives its results group by group, under the keys and the old labels."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

import axisfold as af
from axisfold._arrays import Array
from axisfold._pandas.host import hand_back_if, refuse_if


class Runs:
    """The rows of each group, one group after another."""

    def __init__(self, grouper: Any) -> None:
        members = list(grouper.indices.values())
        refuse_if(not members, "it has no groups")
        self.rows: Array = np.concatenate(members)
        sizes = [len(each) for each in members]
        self.has_empty_group = 0 in sizes
        self.groups = af.Groups.from_codes(np.repeat(np.arange(len(sizes)), sizes), len(sizes))
        self._is_sorted = bool((self.rows[1:] > self.rows[:-1]).all())
        self._labelled: tuple[Any, Any] | None = None  # An index, and the labels made from it.

    def ordered(self, values: Array) -> Array:
        if self._is_sorted and len(values) == len(self.rows):
            return values
        # Along the last axis, which keeps each column in one piece.
        return values.T.take(self.rows, axis=-1).T

    def labels(self, grouper: Any, index: Any) -> Any:
        """Numbering an index can cost more than any statistic, so the last one is kept."""
        labelled = self._labelled
        if labelled is None or not labelled[0].is_(index):
            levels, codes = self._numbered(index)
            codes = [*(self.ordered(np.asarray(each)) for each in grouper.codes), *codes]
            made = pd.MultiIndex([*grouper.levels, *levels], codes, verify_integrity=False)
            labelled = self._labelled = index, made
        return labelled[1].set_names([*grouper.names, *index.names])

    def _numbered(self, index: Any) -> tuple[list[Any], list[Array]]:
        """The levels and the codes of the rows' own labels."""
        if isinstance(index, pd.RangeIndex) and index.step > 0 and len(index) == len(self.rows):
            return [pd.Index(np.asarray(index))], [self.rows]
        taken = index.take(self.rows)
        taken = taken if isinstance(taken, pd.MultiIndex) else pd.MultiIndex.from_arrays([taken])
        return list(taken.levels), list(taken.codes)


_kept: WeakKeyDictionary[Any, Runs] = WeakKeyDictionary()


def runs_of(grouper: Any) -> Runs:
    if grouper not in _kept:
        _kept[grouper] = Runs(grouper)
    runs = _kept[grouper]
    hand_back_if(lambda: runs.has_empty_group, "pandas fails on a category without rows")
    return runs

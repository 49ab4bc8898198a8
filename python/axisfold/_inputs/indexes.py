"""Compares the labels along two axes. Each is a pandas Index, a NumPy array or a tuple."""

import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.objects import null_types


def as_array(index: Any) -> Array:
    """Dates with a zone come in UTC."""
    if isinstance(index, tuple):
        return np.fromiter(index, object, len(index))
    return np.asarray(getattr(index, "values", index))


def label_at(index: Any, position: int) -> Any:
    label = index[position]
    return label.item() if isinstance(label, np.number | np.str_) else label


def level_names(index: Any) -> tuple[Hashable, ...] | None:
    """The names of a MultiIndex's levels, if each has one."""
    names = tuple(getattr(index, "names", ()))
    return names if len(names) > 1 and None not in names else None


def with_levels_of(index: Any, other: Any) -> Any:
    """`index` with its levels in the other's order, if both have the same levels."""
    names, wanted = level_names(index), level_names(other)
    if names is None or wanted is None or names == wanted or {*names} != {*wanted}:
        return index
    return index.reorder_levels(wanted)


def are_equal(index: Any, other: Any) -> bool:
    if len(index) != len(other):
        return False
    if hasattr(index, "equals") and hasattr(other, "equals") and index.is_unique:
        return bool(index.equals(other))
    return first_difference(index, other) is None


def first_difference(index: Any, other: Any) -> int | None:
    """Where two indexes of one length first differ, or None. NaN is a label like any other."""
    if index is other or (hasattr(index, "equals") and index.equals(other)):
        return None
    a, b = as_array(index), as_array(other)
    try:
        suspects = np.flatnonzero(a != b)
    except TypeError:  # pandas' NA has no truth.
        suspects = np.arange(len(a))
    return next((int(at) for at in suspects if not _is_same(a[at], b[at])), None)


def _is_same(label: Any, other: Any) -> bool:
    is_missing = [type(each) in null_types() or each != each for each in (label, other)]
    return all(is_missing) if any(is_missing) else bool(label == other)


def positions(index: Any, wanted: Any) -> Array | None:
    """Where `index` has each of `wanted`, or -1. None if it has a label twice."""
    if not hasattr(index, "get_indexer") and not hasattr(wanted, "get_indexer"):
        places = {label: at for at, label in enumerate(index)}
        found = np.array([places.get(label, -1) for label in wanted], np.intp)
        return found if len(places) == len(index) else None
    make = sys.modules["pandas"].Index
    given, wanted = (i if hasattr(i, "get_indexer") else make(list(i)) for i in (index, wanted))
    if not given.is_unique:
        return None
    try:
        return np.asarray(given.get_indexer(wanted))
    except TypeError:  # Labels that do not compare, such as dates with and without a zone.
        return np.full(len(wanted), -1)

"""Nested lists. NumPy alone would drop their items' masks, labels and units, and round integers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axisfold._arrays import Array, holds_times
from axisfold._core import kinds_of_leaves
from axisfold._inputs.labels import matched
from axisfold._inputs.objects import (
    is_scalar_type,
    joined_times,
    read_objects,
    refuse_in_list,
    unrounded,
)
from axisfold._inputs.source import AxisLabels, Block, Source
from axisfold._inputs.units import in_unit

_NUMBERS = (int, float, complex, np.generic)
_NOT_NUMBERS = (np.datetime64, np.timedelta64, np.object_, np.void)


def read_sequence(read: Callable[[Any, str], Source], x: Any, name: str) -> Source:
    kinds = kinds_of_leaves(x, name)
    has_arrays, kinds = np.ndarray in kinds, kinds - {np.ndarray}
    if kinds == {np.void} or kinds == {np.record}:
        return read(np.asarray(x), name)
    if all(issubclass(kind, _NUMBERS) and kind not in _NOT_NUMBERS for kind in kinds):
        values = np.asarray(x)
        has_integers = any(issubclass(kind, int | np.int64 | np.uint64) for kind in kinds)
        if values.dtype == object:  # Integers past 64 bits.
            return read_objects(values, name)
        if not has_integers or values.dtype.kind not in "fc":
            return Block(values)
        if not has_arrays:
            return Block(unrounded(x, values, name))
    elif not has_arrays and all(map(is_scalar_type, kinds)):
        return read_objects(np.array(x, object), name)
    names = [f"{name}[{i}]" for i in range(len(x))]
    pairs = zip(names, x, strict=True)
    items = {each: read(np.ma.masked if item is None else item, each) for each, item in pairs}
    return _stacked(items, name)


def _stacked(items: dict[str, Source], name: str) -> Block:
    """The first item that has labels, and the first that has a unit, give them to the others."""
    owner = next((each for each, item in items.items() if item.unit is not None), None)
    labelled = next((each for each, item in items.items() if item.labels is not None), None)
    unit = None if owner is None else items[owner].unit
    labels = None if labelled is None else items[labelled].labels
    may_miss = any(item.may_miss for item in items.values())
    blocks = []
    for each, item in items.items():
        if labelled is not None and sorted(item.shape) == sorted(items[labelled].shape):
            item = matched(items[labelled], labelled, (), {each: item})[each]
        blocks.append((item if owner is None else in_unit(unit, owner, item, each)).whole())
    values = _joined(blocks, name)
    has_gaps = any(block.present is not None for block in blocks)
    stack = Block(values, np.array([b.presence() for b in blocks]) if has_gaps else None, unit)
    stack.may_miss = may_miss
    stack.labels = None if labels is None else (AxisLabels(), *labels)
    return stack


def _joined(blocks: list[Block], name: str) -> Array:
    """An item with no value has no say in the dtype."""
    known = [block for block in blocks if block.presence().any()] or blocks
    blank = np.zeros((), known[0].dtype)
    has_value = {id(block) for block in known}
    arrays = [b.values if id(b) in has_value else np.broadcast_to(blank, b.shape) for b in blocks]
    if any(map(holds_times, known)):
        return joined_times(arrays, name)
    with np.errstate(invalid="ignore"):  # A missing value may be a signalling NaN.
        values = np.array(arrays)
    for block in known if values.dtype.kind in "fc" else ():
        if (inexact := block.inexact_integers()).size:
            refuse_in_list(name, int(inexact[0]))
    return values

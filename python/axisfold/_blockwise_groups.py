"""Statistics by groups of a `Source`, a box at a time."""

import math
from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Array, Axis
from axisfold._blockwise import boxes_of, by_outputs
from axisfold._group_shares import GroupSteps
from axisfold._inputs.source import Block, Box, Source
from axisfold._missing import for_groups, known_labels, needs_own_labels


def reduce(
    name: str, x: Source, given: Source, axis: Axis, groups: int | None, correction: float
) -> Any:
    labels = known_labels(given.whole())
    if isinstance(x, Block) and x.present is None:
        return _core.reduce_groups(name, x.values, labels, axis, groups, correction)
    fewest = _core.fewest_groups(labels, groups)
    steps = GroupSteps.of(name, x, labels, axis, fewest if groups is None else groups, correction)
    boxes = boxes_of(x, steps.axes)
    if not boxes:
        return _at_once(steps, x.whole(), labels)
    kept = [a for a in range(x.ndim) if a not in steps.axes]
    result = np.empty((*(x.shape[a] for a in kept), steps.groups), steps.dtype)
    for part, group in by_outputs(boxes, steps.axes):
        result[tuple(part[a] for a in kept)] = _of_boxes(steps, x, labels, group)
    return result


def _of_boxes(steps: GroupSteps, x: Source, labels: Array, boxes: list[Box]) -> Array:
    total = None
    for box in boxes:
        block = x.read(box)
        own_labels = Block(labels).read(tuple(box[a] for a in steps.axes)).values
        if steps.name == "group_nansum":  # Integers among floats must not wrap.
            block = block.astype(x.dtype)
        if len(boxes) == 1:
            return _at_once(steps, block, own_labels)
        share = steps.share(block, own_labels)
        total = share if total is None else steps.combine([total, share])
    assert total is not None
    return steps.finish(total)


def _at_once(steps: GroupSteps, x: Block, labels: Array) -> Array:
    name, axes, groups = steps.name, steps.axes, steps.groups
    if not needs_own_labels(name, x):
        values, labels = for_groups(name, x, labels, axes)
        return _core.reduce_groups(name, values, labels, axes, groups, steps.correction)  # type: ignore[no-any-return]
    # Each index of the kept axes gets groups of its own, so that every element has its own label.
    kept = [a for a in range(x.ndim) if a not in axes]
    shape = [x.shape[a] for a in kept]
    firsts = np.arange(math.prod(shape)).reshape(*shape, *[1] * len(axes)) * groups
    order = (*kept, *axes)
    counts = x.presence().transpose(order) & (labels >= 0)
    own = np.where(counts, firsts + labels.astype(np.int64), -1)
    found: Array = _core.reduce_groups(
        name, x.values, own, order, firsts.size * groups, steps.correction
    )
    return found.reshape(*shape, groups)

"""Pairs the elements of labelled operands with those of x: by their labels, never by position.

An axis may have a dimension's name, an index, or both. What only one side has cannot be compared,
so an array without labels is still paired by position.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

from axisfold import _core
from axisfold._arrays import Array
from axisfold._inputs.indexes import (
    are_equal,
    as_array,
    first_difference,
    label_at,
    level_names,
    positions,
    with_levels_of,
)
from axisfold._inputs.source import Axes, AxisLabels, Source

Labels = Sequence[AxisLabels]

# These operands have exactly the reduced axes, in the order in which those are listed.
_OF_REDUCED_AXES = ("labels", "codes", "on", "by", "sample_count")
# These have either those axes, or ones that broadcast to x.
_MAY_BE_OF_REDUCED_AXES = ("weights", "x", "y")
_FOR_REDUCED_AXES = (*_MAY_BE_OF_REDUCED_AXES, *_OF_REDUCED_AXES)


def matched(x: Any, name: str, axes: Axes, operands: dict[str, Any]) -> dict[str, Any]:
    """The operands, by their roles, each with its elements in the order of x's.

    One that has to move gets the rank of x, or for the `labels` of groups, the order of `axes`.
    """
    labels = getattr(x, "labels", None) or [AxisLabels()] * x.ndim
    found, placed = dict(operands), {}
    for role, operand in operands.items():
        if getattr(operand, "labels", None) is None or not 0 < operand.ndim <= x.ndim:
            continue
        match = _Match(role, operand, name, labels, x.shape, axes)
        found[role] = match.in_order_of_x()
        # Where x says nothing, nobody knows which of two operands has its order: they must agree.
        placed[role] = match.labels_that_x_lacks()
        for other, theirs in placed.items():
            check_same_labels(role, placed[role], other, theirs)
    return found


def check_same_labels(name: str, labels: Labels, other_name: str, others: Labels) -> None:
    for own, other in zip(labels, others, strict=False):
        if None not in (own.name, other.name) and own.name != other.name:
            raise ValueError(
                f"{name} has the dimension {own.name!r} where {other_name} has {other.name!r}: "
                "transpose or rename it"
            )
        if own.index is None or other.index is None or len(own.index) != len(other.index):
            continue
        index = with_levels_of(own.index, other.index)
        if (at := first_difference(index, other.index)) is not None:
            raise ValueError(
                f"{name} has the label {label_at(index, at)!r} where {other_name} has "
                f"{label_at(other.index, at)!r}: give both the same labels, in the same order"
            )


def for_storing(labels: AxisLabels) -> tuple[Hashable | None, Array | None]:
    """The labels as a plain name and a NumPy array, whose pickle needs no other library."""
    index = None if labels.index is None else as_array(labels.index).copy()
    return level_names(labels.index) or _called(labels), index


class _Match:
    """Which axis of x each axis of one operand lies along, and in what order."""

    def __init__(
        self,
        role: str,
        operand: Source,
        x_name: str,
        x_labels: Labels,
        x_shape: tuple[int, ...],
        axes: Axes,
    ) -> None:
        assert operand.labels is not None
        self._role, self._operand, self._labels = role, operand, operand.labels
        self._x_name, self._x_labels, self._x_shape, self._axes = x_name, x_labels, x_shape, axes
        self._usual = self._by_position()
        self._along = self._axes_of_x()

    def _by_position(self) -> list[int]:
        shape, rank = self._operand.shape, len(self._x_shape)
        is_for_reduced = self._role in _FOR_REDUCED_AXES and len(shape) == len(self._axes)
        if self._role not in _OF_REDUCED_AXES:
            try:
                return _core.operand_axes(self._role, shape, self._x_shape, self._axes)
            except ValueError:  # Labels may yet make it fit.
                pass
        return list(self._axes if is_for_reduced else range(rank - len(shape), rank))

    def _axes_of_x(self) -> list[int]:
        found: list[int | None] = [self._by_name(own) for own in range(self._operand.ndim)]
        for own, axis in enumerate(found):
            if axis is None:
                found[own] = self._by_index(own, taken=found)
        self._is_certain = [axis is not None for axis in found]
        names = [_called(each) for each in self._x_labels]
        for own, usual in enumerate(self._usual):
            if found[own] is not None:
                continue
            name = _called(self._labels[own])
            choices = (*self._labelled_reduced_axes(), usual, *self._usual, *range(len(names)))
            axis = found[own] = next(a for a in choices if a not in found)
            has_both_indexes = self._index(own, axis) is not None and self._wanted(axis) is not None
            if (
                name is not None
                and name not in names
                and None not in names
                and not has_both_indexes
            ):
                self._refuse_name(name)
        return [axis for axis in found if axis is not None]

    def _labelled_reduced_axes(self) -> Axes:
        """The reduced axis, for a series of weights, which may have more labels than that has."""
        is_one = (
            self._role in _MAY_BE_OF_REDUCED_AXES and self._operand.ndim == len(self._axes) == 1
        )
        return self._axes if is_one and self._wanted(self._axes[0]) is not None else ()

    def _by_name(self, own: int) -> int | None:
        name, names = _called(self._labels[own]), [_called(each) for each in self._x_labels]
        if name is None or [_called(each) for each in self._labels].count(name) > 1:
            return None
        if names.count(name) == 1:
            return names.index(name)
        dims = [each.name for each in self._x_labels]
        if self._labels[own].name is not None and name not in dims and None not in dims:
            self._refuse_name(name)
        return None

    def _by_index(self, own: int, taken: list[int | None]) -> int | None:
        """An axis of x with the same labels, in any order."""
        index, usual = self._labels[own].index, self._usual[own]
        # pandas numbers the rows if nobody labels them, and then any axis of that size would match.
        is_numbered = type(index).__name__ == "RangeIndex"
        if index is None or (
            is_numbered and self._wanted(usual) is None and self._fits(own, usual)
        ):
            return None
        is_for_reduced = self._role in _FOR_REDUCED_AXES
        others = self._axes if is_for_reduced else range(len(self._x_shape))
        axes = [a for a in dict.fromkeys((usual, *others)) if a not in taken]
        found = [axis for axis in axes if self._has_labels_of(own, axis)]
        if len(found) > 1 and self._operand.ndim == 1:
            # A mean is that of each output. Nothing says which axis any other series is meant for.
            kept = [axis for axis in found if axis not in self._axes]
            if self._role != "mean" or len(kept) != 1:
                self._refuse(f"has the labels of {self._x_name}'s axes {sorted(found)} alike")
            return kept[0]
        return found[0] if found else None

    def _has_labels_of(self, own: int, axis: int) -> bool:
        index, wanted = self._index(own, axis), self._wanted(axis)
        if wanted is None or not self._fits(own, axis):
            return False
        return are_equal(index, wanted) or (
            (at := positions(index, wanted)) is not None and bool((at >= 0).all())
        )

    def _index(self, own: int, axis: int) -> Any:
        return with_levels_of(self._labels[own].index, self._wanted(axis))

    def _wanted(self, axis: int) -> Any:
        return self._x_labels[axis].index

    def _fits(self, own: int, axis: int) -> bool:
        return self._operand.shape[own] == self._x_shape[axis]

    def _repeats(self, own: int) -> bool:
        """A table's only row or column serves all of x's, whatever it is called."""
        return self._operand.shape[own] == 1 and self._operand.column_dtypes is not None

    def _order(self, own: int) -> Array | None:
        """Where the operand has each of x's labels, or None if it needs no reordering."""
        axis = self._along[own]
        index, wanted = self._index(own, axis), self._wanted(axis)
        if index is None or wanted is None or self._repeats(own) or are_equal(index, wanted):
            return None
        place = f"{self._x_name}'s axis {_called(self._x_labels[axis]) or axis!r}"
        at = positions(index, wanted)
        if at is None:
            self._refuse(f"has a label twice, and its labels are not those of {place}")
        if (at < 0).any():
            self._refuse(f"lacks the label {label_at(wanted, int(at.argmin()))!r} of {place}")
        is_for_reduced = self._role in _FOR_REDUCED_AXES and axis in self._axes
        has_all_axes = self._operand.ndim == len(self._x_shape)
        if not (self._is_certain[own] or is_for_reduced or has_all_axes):
            self._refuse(f"has more labels than {place}, and may be meant for another axis")
        return at

    def in_order_of_x(self) -> Source:
        orders = [self._order(own) for own in range(self._operand.ndim)]
        target = list(self._axes if self._role in _OF_REDUCED_AXES else range(len(self._x_shape)))
        if not {*self._along} <= {*target}:
            self._refuse(f"lies along the axes {tuple(self._along)}, but axis is {self._axes}")
        stays = self._along == target or (self._along == self._usual and not any(self._is_certain))
        if stays and all(order is None for order in orders):
            return self._operand

        def move(array: Array) -> Array:
            for own, order in enumerate(orders):
                array = array if order is None else array.take(order, own)
            array = array.transpose([self._along.index(a) for a in target if a in self._along])
            return array[tuple(slice(None) if a in self._along else None for a in target)]

        block = self._operand.whole().rearranged(move)
        block.unit = self._operand.unit
        return block

    def labels_that_x_lacks(self) -> Labels:
        found = [AxisLabels()] * len(self._x_shape)
        for own, axis in zip(self._labels, self._along, strict=True):
            name, index = self._x_labels[axis]
            found[axis] = AxisLabels(
                own.name if name is None else None, own.index if index is None else None
            )
        return found

    def _refuse_name(self, name: Hashable) -> NoReturn:
        names = tuple(_called(each) for each in self._x_labels)
        self._refuse(f"has the dimension {name!r}, but {self._x_name} has only {names}")

    def _refuse(self, cause: str) -> NoReturn:
        raise ValueError(
            f"{self._role} {cause}. Give it {self._x_name}'s labels, or to pair the two by "
            "position, pass its values as a NumPy array"
        )


def _called(labels: AxisLabels) -> Hashable | None:
    """pandas may name an index, which then stands for a dimension's name."""
    return getattr(labels.index, "name", None) if labels.name is None else labels.name

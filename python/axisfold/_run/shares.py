"""What some blocks add to a part of the result. Only the engine knows what a state holds."""

import copy
import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from axisfold import _core
from axisfold._arrays import Array
from axisfold._inputs.source import Block
from axisfold._run.cuts import along, distinct, renumbered, rows_of
from axisfold._run.layers import Layer, Start, layers_of
from axisfold._run.statistic import Statistic

# The outputs are taken a slice at a time. Its state, and the layers that are joined to make it,
# then stay in cache and reuse the previous slice's memory.
_SLICE_OUTPUTS = 1 << 16
# With more groups a slice gets no narrower, since each reads the codes again.
_SLICE_GROUPS = 64

# A state for each pass, and which groups they are of. Without groups, that is None.
_Known: TypeAlias = tuple[Any, list[_core.State]]


class Share:
    """The states of the blocks so far. A layer that is smaller than its state is kept as it is."""

    def __init__(self, recipe: Statistic, cohort: range | None) -> None:
        """`cohort` holds the groups that this part of the result has."""
        self.recipe, self._cohort = recipe, cohort
        self._shape: tuple[int, ...] = ()  # Of any of its blocks.
        self._layers: list[Layer] = []
        self._states: dict[int, list[_Known]] = {}  # For each slice of the outputs.

    def __sizeof__(self) -> int:
        """Dask's workers go by this when they spill and move data."""
        states = [s for known in self._states.values() for _, each in known for s in each]
        return sum(state.nbytes for state in states) + self._layer_bytes()

    def add(self, blocks: list[Block], operands: dict[str, Block], start: Start) -> "Share":
        self.recipe, self._shape = self.recipe.for_block(blocks[0]), blocks[0].shape
        for block in blocks:
            layers = layers_of(self.recipe.row, block, operands, start)
            self._layers += map(self._in_cohort, layers)
        return self

    def absorb(self, other: "Share") -> "Share":
        """`other` does not change, so a task of Dask may be run again."""
        self.recipe, self._shape = other.recipe, other._shape
        self._layers += other._layers
        for key, known in other._states.items():
            self._states[key] = self._states.get(key, []) + known
        return self

    def settled(self, is_total: bool = False) -> "Share":
        """Turns the layers into a state once that is the smaller, and merges states that overlap.

        States of different groups stay apart, or each would be copied over and over. `is_total`
        says that all further blocks will be added to this share.
        """
        own = _hull([_span(layer) for layer in self._layers]) if self._cohort else self._cohort
        held, size = [groups for groups, _ in self._states.get(0, ())], self.recipe.state_bytes
        if own is None:
            # Where a state is needed anyway, keeping layers beside it saves nothing. Otherwise a
            # state of several doubles counts as half its size, since the engine keeps a field that
            # never varies only once.
            size = 0 if held or is_total else size // 2 if size > 8 else size
        is_deep = self._layer_bytes() > size * math.prod(self.recipe.shape_for(self._shape, own))
        whole = own if own is None else _hull([*held, own])
        overlap = sum(map(_count, held)) + is_deep * _count(own) >= 2 * _count(whole)
        if is_deep or overlap:
            span = whole if overlap else own
            for i, (_, layers) in enumerate(self._slices()):
                earlier = self._states.pop(i, []) if overlap else []
                states = self._merged(earlier, self._stacks(layers), span)
                self._states.setdefault(i, []).append((span, states))
            self._layers = []
        return self

    def findings(self) -> list[Array]:
        recipe, cohort = self.recipe, self._cohort
        if found := self._at_once(self._layers):
            return found
        findings = recipe.new_findings(recipe.shape_for(self._shape, cohort))
        for i, (index, layers) in enumerate(self._slices()):
            own, stacks = [each[index] for each in findings], self._stacks(layers)
            if len(stacks) < len(layers) and (found := self._at_once(stacks)):
                for view, each in zip(own, found, strict=True):
                    view[...] = each
            else:
                recipe.finish_into(self._merged(self._states.get(i, []), stacks, cohort), own)
        return findings

    def _at_once(self, layers: list[Layer]) -> list[Array] | None:
        if self._states or not self.recipe.takes_at_once(layers):
            return None
        try:
            return self.recipe.at_once(layers, self._cohort)
        except ValueError:
            # Without an extent, only a state can report an output that has no term.
            if self._cohort is not None or not any(self.recipe.shorts):
                raise
            return None

    def _layer_bytes(self) -> int:
        return sum(layer.values.nbytes for layer in self._layers)

    def _can_join(self, layer: Layer) -> bool:
        """Whether its elements may move. Not if a result or an error must tell where one lies."""
        return self.recipe.x_shape is None and layer.operands.keys() <= {"where", "codes"}

    def _in_cohort(self, layer: Layer) -> Layer:
        """Only the rows that hold the cohort's groups, with -1 for any other group's code."""
        cohort, axes = self._cohort, self.recipe.axes
        if cohort is None or cohort == self.recipe.groups:
            return layer
        rows = rows_of(cohort, layer.operands["codes"], axes[0])
        run = slice(int(rows[0]), int(rows[-1]) + 1) if rows.size else slice(0, 0)
        is_sparse = run.stop - run.start > 2 * rows.size
        layer = layer.part(axes[0], rows if is_sparse and self._can_join(layer) else run)
        codes = layer.operands["codes"].astype(np.int64)
        codes[(codes < cohort.start) | (codes >= cohort.stop)] = -1
        return layer._replace(operands=layer.operands | {"codes": codes})

    def _slices(self) -> Iterator[tuple[Any, list[Layer]]]:
        """The index of each slice of the findings, and its layers. Equal shapes are cut alike."""
        shape = self.recipe.shape_for(self._shape, None)
        pieces = -(-math.prod(shape) * min(_count(self._cohort), _SLICE_GROUPS) // _SLICE_OUTPUTS)
        if pieces <= 1 or math.prod(shape) == 1:
            yield ..., self._layers
            return
        axis = next((a for a, size in enumerate(shape) if size >= pieces), shape.index(max(shape)))
        step = -(-shape[axis] // pieces)
        for at in range(0, shape[axis], step):
            index = slice(at, at + step)
            yield along(axis, index), [layer.part(axis, index) for layer in self._layers]

    def _stacks(self, layers: list[Layer]) -> list[Layer]:
        """The layers, with those that are alike joined along the first reduced axis."""
        if len(layers) == 1 or not self.recipe.axes:
            return layers
        axis = self.recipe.axes[0]
        alike: dict[Any, list[Layer]] = {}
        for i, layer in enumerate(layers):
            arrays = {"x": layer.values} | layer.operands
            forms = [(k, v.dtype, v.shape[:axis], v.shape[axis + 1 :]) for k, v in arrays.items()]
            key = (*forms, layer.flags) if self._can_join(layer) else i
            alike.setdefault(key, []).append(layer)
        return [each[0] if len(each) == 1 else _stacked(each, axis) for each in alike.values()]

    def _merged(
        self, known: list[_Known], layers: list[Layer], groups: range | None
    ) -> list[_core.State]:
        """A state of these groups for each pass."""
        known = known + [self._known(layer, groups) for layer in layers]
        by_pass = zip(*(states for _, states in known), strict=True)
        if groups is None or all(held == groups for held, _ in known):
            return [each[0] if len(each) == 1 else _core.State.merged(each) for each in by_pass]
        places = [_places(held, groups.start) for held, _ in known]
        return [_core.State.gathered(each, places, len(groups)) for each in by_pass]

    def _known(self, layer: Layer, groups: range | None) -> _Known:
        """A few rows among many groups are numbered anew, so that their state is as small."""
        if groups is None or (codes := layer.operands["codes"]).size >= len(groups):
            return groups, self.recipe.states(layer, groups)
        held, own = np.unique(codes, return_inverse=True)
        layer = layer._replace(operands=layer.operands | {"codes": own.reshape(codes.shape)})
        return held.tolist(), self.recipe.states(layer, range(len(held)))


class Sum(Share):
    """For a recipe whose blocks' findings add up. A block counts only the groups that it holds."""

    def __init__(self, recipe: Statistic, cohort: range | None) -> None:
        super().__init__(recipe, cohort)
        self._parts: list[tuple[Any, Array]] = []  # An index into the findings, and what it gets.

    def __sizeof__(self) -> int:
        return sum(found.nbytes for _, found in self._parts)

    def add(self, blocks: list[Block], operands: dict[str, Block], start: Start) -> "Sum":
        recipe, self._shape = copy.copy(self.recipe), blocks[0].shape
        index: Any = ...
        if recipe.groups and (codes := operands["codes"].values).size < len(recipe.groups):
            held = distinct(codes)
            operands = operands | {"codes": Block(renumbered(codes, held))}
            index = along(len(recipe.leading) + recipe.axes[0], held)
            recipe.groups = range(len(held))
        self._parts += [(index, recipe.find(block, operands, start)[0]) for block in blocks]
        return self

    def absorb(self, other: Share) -> "Sum":
        assert isinstance(other, Sum)
        self._shape, self._parts = other._shape, self._parts + other._parts
        return self

    def settled(self, is_total: bool = False) -> "Sum":
        whole = math.prod(self.recipe.shape_for(self._shape, self._cohort))
        if len(self._parts) > 1 and sum(found.size for _, found in self._parts) >= 2 * whole:
            self._parts = [(..., self.findings()[0])]
        return self

    def findings(self) -> list[Array]:
        total = np.zeros(self.recipe.shape_for(self._shape, self._cohort), self.recipe.dtypes[0])
        with np.errstate(over="ignore"):
            for index, found in self._parts:
                total[index] += found
        return [total]


def new_share(recipe: Statistic, cohort: range | None) -> Share:
    return (Sum if recipe.cut == "sums" else Share)(recipe, cohort)


def _places(groups: range | list[int], first: int) -> Any:
    """Where these groups lie in a state whose groups start at `first`. -1 is nowhere."""
    if isinstance(groups, range):
        return range(groups.start - first, groups.stop - first)
    return [max(group - first, -1) for group in groups]


def _count(groups: range | None) -> int:
    return len(groups) if groups else 1


def _span(layer: Layer) -> range:
    """The range from the least to the greatest of the layer's groups."""
    codes = layer.operands["codes"]
    if codes.size == 0 or (last := int(codes.max())) < 0:
        return range(0)
    first = int(codes.min())
    return range(first if first >= 0 else int(codes.min(where=codes >= 0, initial=last)), last + 1)


def _hull(spans: list[range]) -> range:
    spans = [span for span in spans if span] or [range(0)]
    return range(min(span.start for span in spans), max(span.stop for span in spans))


def _stacked(layers: list[Layer], axis: int) -> Layer:
    def rows(layer: Layer, role: str) -> Array:
        operand, count = layer.operands[role], layer.values.shape[axis]
        return operand if operand.shape[axis] == count else operand.repeat(count, axis)

    values, (first, *_) = np.concatenate([layer.values for layer in layers], axis), layers
    operands = {k: np.concatenate([rows(each, k) for each in layers], axis) for k in first.operands}
    return Layer(values, operands, first.flags, None)

"""The recipe of a row of the engine's operator table, over any extent."""

from __future__ import annotations

import copy
import functools
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, stand_in
from axisfold._inputs.source import Block, Box, Source
from axisfold._run.layers import Layer, Start, layers_of, located, without_elements
from axisfold._run.recipe import Carries, Recipe
from axisfold._run.short import Short

if TYPE_CHECKING:
    from axisfold._run.call import Call

OPERATORS = _core.operators(with_private=True)
STATISTICS = _core.statistics()

# Carrying the state of one group costs about as much as sweeping this many rows. A block has as
# many for each group, so that neither time nor memory grows with the blocks times the groups.
_ROWS_PER_GROUP = 128

# How the answers for two sets of elements make the answer for both.
_JOINS = {"every": np.logical_and, "some": np.logical_or}


class Statistic(Recipe):
    def __init__(self, name: str, call: Call, dtype: DTypeLike | None, correction: float) -> None:
        x, self.scalars, self.correction = call.x, call.scalars | call.extent, correction
        self.name = name = without_mask(name, call, correction)
        extras = self.scalars | {k: stand_in(v.shape, v.dtype) for k, v in call.operands.items()}
        if call.may_miss:
            extras.setdefault("where", stand_in((), bool))
        numbers = stand_in(x.shape, x.dtype)
        outline = _core.outline(name, numbers, call.axes, True, dtype, correction, extras)
        self.axes, self.dtypes = tuple(sorted(call.axes)), outline.dtypes
        self.kinds = tuple(STATISTICS[each].kind for each in self.row.results)
        self.shorts = tuple(map(call.short_for, self.dtypes, outline.may_be_short))
        self.cut, self.leading = outline.cut, outline.shape[: len(outline.shape) - x.ndim]
        self.keeps_shape = self.row.is_per_element or bool(call.extent.keys() - {"groups"})
        if self.row.orders and self.kinds == ("element",) and getattr(x, "column_dtypes", None):
            # A method that interpolates must be given a table's integers exactly. Ask whether this
            # one does: it then turns integers into floats.
            of_integers = _core.outline(name, np.ones(1, int), 0, True, None, 0.0, call.scalars)
            self.kinds = ("real",) if of_integers.dtypes[0].kind == "f" else self.kinds
        self.is_reversed = call.extent.get("prefix", (0, False))[1]
        # Each block makes a sequence of its own, from the number of groups and whether to sort.
        self._sequence: tuple[int, bool] | None = None
        if not isinstance(x, Block):
            if self.cut == "halo":
                self.halo = _core.halo(numbers, self.axes, call.extent)
            if (sequence := self.scalars.pop("sequence", None)) is not None:
                self._sequence = (len(sequence.by or ()), sequence.sorts)
                self.least_rows = _ROWS_PER_GROUP * self._sequence[0]
        self.groups = range(call.extent["groups"]) if "groups" in call.extent else None
        self.passes, self.state_bytes = outline.passes, outline.state_bytes
        self.x_shape = x.shape if self.row.reads_positions else None
        # In memory, the engine may be given all of the codes, whose survey is kept with them.
        self._surveyed = call.groups if isinstance(x, Block) else None
        # Every block is told the result's dtype. So a column of integers in a table of floats is
        # summed as floats, and cannot wrap.
        self.dtype = self.dtypes[0] if len({*self.dtypes}) == 1 else dtype

    @property
    def row(self) -> _core.Operator:
        return OPERATORS[self.name]

    def read(self, x: Source, box: Box) -> list[Block]:
        """Reads the box in dtypes that round no integer, and whose states merge across boxes."""
        kinds = {*self.kinds}
        if kinds == {"element"}:
            return [x.read_rounded(box)]
        if kinds.isdisjoint({"element", "index"}):
            return x.exact_layers(box) if self.merges else [x.read(box)]
        return [x.read(box) if self.axes == (0,) else x.read_comparable(box)]

    def for_block(self, block: Block) -> Statistic:
        """The recipe for a column of integers in a table of floats, or else itself.

        `describe` reads such a column unconverted, so its extremes come out as integers.
        """
        if self.dtype is not None or "element" not in self.kinds or block.dtype.kind not in "biu":
            return self
        other, own = copy.copy(self), block.dtype.newbyteorder("=")
        changed = [
            (own, Short()) if kind == "element" and dtype.kind == "f" else (dtype, short)
            for kind, dtype, short in zip(self.kinds, self.dtypes, self.shorts, strict=True)
        ]
        other.dtypes, other.shorts = zip(*changed, strict=True)
        return other

    def find(
        self, block: Block, operands: dict[str, Block], start: Start, out: Array | None = None
    ) -> list[Array]:
        layers = layers_of(self.row, block, operands, start)
        return self.for_block(block).at_once(layers, self.groups, out)

    def find_after(
        self, carries: Carries, block: Block, operands: dict[str, Block], start: Start
    ) -> tuple[list[Array], Carries]:
        layers, recipe = layers_of(self.row, block, operands, start), self.for_block(block)
        if self.row.missing_fails and len(layers) == 1:  # A later block may have a second layer.
            layers.append(without_elements(layers[0]))
        size = len(self.dtypes)
        own = [list(carries[i * size : (i + 1) * size]) for i in range(len(layers))]
        found = [
            recipe.at_once([layer], None, carries=each)
            for layer, each in zip(layers, own, strict=True)
        ]
        return self._joined(found), tuple(itertools.chain(*own))

    def _joined(self, answers: list[list[Array]]) -> list[Array]:
        """Joins the findings of a block's layers. Only a yes-or-no statistic has several here."""
        if len(answers) == 1:
            return answers[0]
        join = _JOINS[self.row.results[0]]
        return [np.asarray(functools.reduce(join, (each[0] for each in answers)))]

    def explain(self, block: Block, operands: dict[str, Block]) -> str:
        layer = layers_of(self.row, block, operands, None)[0]
        extras = self._extras(layer, self.groups)
        return _core.explain(
            self.name, layer.values, self.axes, True, self.dtype, self.correction, extras
        )

    def takes_at_once(self, layers: list[Layer]) -> bool:
        return len(layers) == 1 or self.kinds == ("truth",)

    def at_once(
        self,
        layers: list[Layer],
        groups: range | None,
        out: Array | None = None,
        carries: list[bytes] | None = None,
    ) -> list[Array]:
        """The findings of layers that hold all terms of their outputs, with no state between.

        The engine replaces what `carries` holds.
        """
        if len(layers) > 1:
            return self._joined([self.at_once([layer], groups) for layer in layers])
        (layer,) = layers
        values, extras, flags = layer.values, self._extras(layer, groups), []
        given = (self.dtype, self.correction, extras)
        if any(self.shorts):
            flags = [np.ones(self.shape_for(values.shape, groups), bool)]
        # A block may have no mask where others have one, and then nothing in it may be short.
        if "fill" in extras and any(
            _core.outline(self.name, values, self.axes, True, *given).may_be_short
        ):
            extras["has_value"] = flags[0]
        if carries is not None:
            extras["carries"] = carries
        try:
            found = _core.run(self.name, values, self.axes, True, out, *given)
        except ValueError as error:
            raise located(error, layer.start, values.shape) from None
        arrays = found if isinstance(found, tuple) else (found,)
        return [*map(np.asarray, arrays), *flags]

    def states(self, layer: Layer, groups: range | None) -> list[_core.State]:
        """The layer's state for each of the engine's passes."""
        extras, states = self._extras(layer, groups), []
        for name, dtype in zip(self.passes, self.dtypes, strict=False):
            is_taken = name == self.name or OPERATORS[name].takes_correction
            given = (dtype, self.correction if is_taken else 0.0, extras)
            try:
                states.append(_core.State.of(name, layer.values, self.axes, *given))
            except ValueError as error:
                raise located(error, layer.start, layer.values.shape) from None
        return states

    def finish_into(self, states: list[_core.State], findings: list[Array]) -> None:
        """Writes the findings, given a state for each pass."""
        if self.groups is not None:  # Their states have the groups first, and no reduced axis.
            squeezed = [each.squeeze(self.axes[1:]) for each in findings]
            findings = [np.moveaxis(each, self.axes[0], 0) for each in squeezed]
        for i in range(len(self.dtypes)):
            state, result = (states[0], i) if len(states) == 1 else (states[i], 0)
            state.finish_into(result, findings[i], findings[-1] if any(self.shorts) else None)

    def _extras(self, layer: Layer, groups: range | None) -> dict[str, Any]:
        extras = self.scalars | layer.extras
        if self._sequence is not None:
            given = [layer.operands.get(role) for role in ("on", "by")]
            on, by = (None if each is None else each.flatten() for each in given)
            extras = {key: each for key, each in extras.items() if key not in ("on", "by")}
            extras["sequence"] = _core.KeptSequence(on, by, *self._sequence)
        if groups is not None:
            codes = layer.operands["codes"]
            codes = codes.squeeze(tuple(a for a in range(codes.ndim) if a not in self.axes))
            codes = codes.astype(np.int64) - groups.start if groups.start else codes
            extras |= {"codes": codes, "groups": len(groups)}
            if self._surveyed is not None:
                extras |= self._surveyed._survey_for(codes)
        if any(self.shorts) and (groups is not None or self.keeps_shape or self.row.orders):
            extras["fill"] = 0  # `results` puts the right value there.
        if self.x_shape is not None and layer.start is not None:
            # The length of a stream is not known yet, and has no part in a row-major index.
            ends = np.add(layer.start, layer.values.shape)
            extras["placement"] = (np.maximum(self.x_shape, ends).tolist(), layer.start)
        return extras


def without_mask(name: str, call: Call, correction: float) -> str:
    """Where NaN marks what is missing, the form that skips NaN gives the same, and needs no mask.

    But a variance of at most `correction` terms that differ is infinite, and with a negative one,
    that of no terms is 0. Its `nan` form gives NaN for both.
    """
    has_operands = bool(call.operands.keys() - {"codes"})
    may_differ = not 0 <= correction <= (0 if has_operands else 1)
    is_same = getattr(call.x, "nan_is_missing", False) and not may_differ
    return (is_same and OPERATORS[name].nan_form) or name

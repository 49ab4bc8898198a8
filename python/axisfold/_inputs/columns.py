"""Columns that lie in pieces, and tables whose columns differ in dtype."""

import bisect
import enum
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.source import BLOCK_BYTES, Axes, Block, Box, Source, steps

# The rows whose nulls are spelled out at once, so that the engine finds the mask in cache.
_MASK_ROWS = 1 << 20

# Shorter pieces are copied together, which costs less than a call and a merge for each.
_MIN_ROWS = 1 << 14


class Marks(enum.IntEnum):
    """How a piece marks its nulls. native/columns.cpp reads them too."""

    NONE = 0
    PRESENT_BITS = 1
    MISSING_BYTES = 2  # Contiguous, in the shape of the values.


def bits(bitmap: Array, start: int, stop: int) -> Array:
    unpacked = np.unpackbits(bitmap[start // 8 : (stop + 7) // 8], bitorder="little")
    return unpacked[start % 8 :][: stop - start].view(bool)


class Piece(NamedTuple):
    """Rows that are read in place, with their nulls as their library holds them."""

    values: Array
    marks: Marks = Marks.NONE
    nulls: Any = None
    first_mark: int = 0  # The position of the first row's mark in `nulls`.

    @classmethod
    def of(cls, block: Block) -> "Piece":
        if block.present is None:
            return cls(block.values)
        return cls(block.values, Marks.MISSING_BYTES, ~block.present)

    def rows(self, start: int, stop: int) -> Block:
        values, first = self.values[start:stop], self.first_mark
        if self.marks is Marks.NONE:
            return Block(values)
        if self.marks is Marks.PRESENT_BITS:
            return Block(values, bits(self.nulls, first + start, first + stop))
        return Block(values, ~self.nulls[first + start : first + stop])

    def whole(self) -> Block:
        return self.rows(0, len(self.values))


class Column(Source):
    """One or more pieces, end to end along the first axis."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = [piece for piece in pieces if len(piece.values)] or pieces[:1]
        self._starts = [0, *itertools.accumulate(len(piece.values) for piece in self.pieces)]
        self.shape = (self._starts[-1], *pieces[0].values.shape[1:])
        self.dtype = pieces[0].values.dtype
        self.unit = None

    def read(self, box: Box) -> Block:
        start, stop = box[0].start, box[0].stop
        if len(self.pieces) == 1:
            block = self.pieces[0].rows(start, stop)
        else:
            block = _joined(self._parts(start, stop))
        return block if len(box) == 1 else block[(slice(None), *box[1:])]

    def _parts(self, start: int, stop: int) -> list[Block]:
        starts = self._starts
        return [
            self.pieces[i].rows(max(start - starts[i], 0), min(stop, starts[i + 1]) - starts[i])
            for i in range(bisect.bisect_right(starts, start) - 1, bisect.bisect_left(starts, stop))
        ]

    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        others = [slice(0, size) for size in self.shape[1:]]
        return [
            (rows, *others) for rows in ([slice(0, self.shape[0])] if 0 in uncut else self._cuts())
        ]

    def _cuts(self) -> list[slice]:
        cuts: list[slice] = []
        for piece, start, stop in zip(self.pieces, self._starts, self._starts[1:], strict=False):
            if cuts and stop - start < _MIN_ROWS and start - cuts[-1].start < _MIN_ROWS:
                cuts[-1] = slice(cuts[-1].start, stop)
            else:
                cuts += steps(start, stop, _MASK_ROWS if piece.marks else stop - start)
        return cuts


def _joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    values = np.concatenate([block.values for block in blocks])
    if all(block.present is None for block in blocks):
        return Block(values)
    return Block(values, np.concatenate([block.presence() for block in blocks]))


class Table(Source):
    """Columns side by side. Its dtype is the one that NumPy would promote theirs to."""

    order = "F"

    def __init__(self, rows: int, columns: Sequence[tuple[Any, Source]], name: str) -> None:
        """Each column comes with its label."""
        for label, column in columns:
            if column.ndim != 1 or column.dtype.kind not in "biufcm":
                found = f"dtype {column.dtype}" if column.ndim == 1 else f"shape {column.shape}"
                raise TypeError(
                    f"column {label!r} of {name} has {found}, but must hold a number in each row: "
                    "leave it out"
                )
        durations = [label for label, column in columns if column.dtype.kind == "m"]
        if 0 < len(durations) < len(columns):
            raise TypeError(
                f"column {durations[0]!r} of {name} holds durations, and others hold numbers: "
                "pass them apart"
            )
        for label, column in columns if durations else ():
            # The finer unit may not hold the other's values.
            if column.dtype != columns[0][1].dtype:
                raise TypeError(
                    f"column {label!r} of {name} has dtype {column.dtype}, but the first has "
                    f"{columns[0][1].dtype}: pass them apart"
                )
        self.columns = [
            c if isinstance(c, Column) else Column([Piece.of(c.whole())]) for _, c in columns
        ]
        self.shape = (rows, len(columns))
        self.dtype = np.result_type(*({column.dtype for column in self.columns} or [float]))
        self.unit = None

    def read(self, box: Box) -> Block:
        blocks = self._blocks(box)
        if len(blocks) != 1:
            return self._side_by_side(box, blocks, self.dtype)
        (block,) = blocks
        keeps_integers = self.dtype == np.float64 and block.dtype.kind in "biu"
        return (block if keeps_integers else block.astype(self.dtype))[:, None]

    def exact_layers(self, box: Box) -> list[Block]:
        blocks = self._blocks(box)
        dtypes = [self.dtype if block.fits_float64() else block.dtype for block in blocks]
        nothing = np.broadcast_to(False, box[0].stop - box[0].start)
        absent = Block(nothing, nothing)
        return [
            self._side_by_side(
                box,
                [b if own == dtype else absent for b, own in zip(blocks, dtypes, strict=True)],
                dtype,
            )
            for dtype in dict.fromkeys(dtypes or [self.dtype])
        ]

    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        rows, width = self.shape
        if 0 in reduced and 1 not in uncut:
            return [
                (part, slice(i, i + 1))
                for i, column in enumerate(self.columns)
                for (part,) in column.boxes((0,), uncut)
            ]
        step = rows if 0 in uncut else max(BLOCK_BYTES // (width * self.dtype.itemsize), _MIN_ROWS)
        return [(part, slice(0, width)) for part in steps(0, rows, step)]

    def _blocks(self, box: Box) -> list[Block]:
        return [column.read(box[:1]) for column in self.columns[box[1]]]

    @staticmethod
    def _side_by_side(box: Box, blocks: list[Block], dtype: np.dtype[Any]) -> Block:
        shape = (box[0].stop - box[0].start, len(blocks))
        values = np.empty(shape, dtype, "F")
        has_nulls = any(block.present is not None for block in blocks)
        present = np.ones(shape, bool, "F") if has_nulls else None
        with np.errstate(invalid="ignore"):  # A missing value may be a signalling NaN.
            for i, block in enumerate(blocks):
                values[:, i] = block.values
                if present is not None and block.present is not None:
                    present[:, i] = block.present
        return Block(values, present)

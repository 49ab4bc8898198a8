"""Columns that lie in pieces."""

import bisect
import enum
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.source import Axes, Block, Box, Masked, NanMarked, Source, concatenated, steps

# The rows whose nulls are spelled out at once, so that the engine finds the mask in cache.
_MASK_ROWS = 1 << 20

# Shorter pieces are copied together, which costs less than a call and a merge for each.
MIN_ROWS = 1 << 14


class Marks(enum.IntEnum):
    """How a piece marks its nulls. native/columns.cpp reads them too."""

    NONE = 0
    PRESENT_BITS = 1
    MISSING_BYTES = 2  # Contiguous, in the shape of the values.
    NAN = 3  # The values themselves say it. The engine is only given such a piece to skip NaN.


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
        if block.nan_is_missing:
            return cls(block.values, Marks.NAN)
        if block.missing is not None:
            return cls(block.values, Marks.MISSING_BYTES, np.ascontiguousarray(block.missing))
        if block.present is None:
            return cls(block.values)
        return cls(block.values, Marks.MISSING_BYTES, ~block.present)

    def rows(self, start: int, stop: int) -> Block:
        values, first = self.values[start:stop], self.first_mark
        if self.marks is Marks.NONE:
            return Block(values)
        if self.marks is Marks.NAN:
            return NanMarked(values)
        if self.marks is Marks.PRESENT_BITS:
            return Block(values, bits(self.nulls, first + start, first + stop))
        return Masked(values, self.nulls[first + start : first + stop])

    def whole(self) -> Block:
        return self.rows(0, len(self.values))


class Column(Source):
    """One or more pieces, end to end along the first axis."""

    def __init__(self, pieces: list[Piece]) -> None:
        first = pieces[0].values
        self.pieces, self.shape, self.dtype = pieces, first.shape, first.dtype
        self._starts = [0, len(first)]
        if len(pieces) > 1:
            self.pieces = [piece for piece in pieces if len(piece.values)] or pieces[:1]
            self._starts = [0, *itertools.accumulate(len(piece.values) for piece in self.pieces)]
            self.shape = (self._starts[-1], *first.shape[1:])

    def read(self, box: Box) -> Block:
        start, stop = box[0].start, box[0].stop
        if len(self.pieces) == 1:
            block = self.pieces[0].rows(start, stop)
        else:
            block = concatenated(self._parts(start, stop))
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
            if cuts and stop - start < MIN_ROWS and start - cuts[-1].start < MIN_ROWS:
                cuts[-1] = slice(cuts[-1].start, stop)
            else:
                cuts += steps(start, stop, _MASK_ROWS if piece.marks else stop - start)
        return cuts


def joined_piece(pieces: Sequence[Piece]) -> Piece:
    return pieces[0] if len(pieces) == 1 else Piece.of(concatenated([p.whole() for p in pieces]))

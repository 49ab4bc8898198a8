"""Tables, whose columns may differ in dtype."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.columns import MIN_ROWS, Column, Piece
from axisfold._inputs.source import (
    BLOCK_BYTES,
    EXACT_LIMIT,
    Axes,
    AxisLabels,
    Block,
    Box,
    NanMarked,
    Source,
    refuse_rounding,
    steps,
)
from axisfold._inputs.units import unit_of_columns

_KINDS = {"m": "durations", "M": "dates"}


def table_dtype(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    """NumPy's promotion, but integers beside floats count as float64, as their own results are.

    In a narrower float, their sums would be rounded or overflow.
    """
    distinct = set(dtypes)
    promoted = np.result_type(*(distinct or [float]))
    has_integers = any(dtype.kind in "biu" for dtype in distinct)
    return np.result_type(promoted, float) if has_integers and promoted.kind in "fc" else promoted


class Table(Source):
    """Columns side by side."""

    order = "F"

    def __init__(self, rows: int, columns: Sequence[tuple[Any, Source]], name: str) -> None:
        """Each column comes with its label."""
        _check_columns(columns, name)
        sources = [column.loaded() for _, column in columns]
        self._name, self._column_labels = name, tuple(label for label, _ in columns)
        self.columns = [
            c if isinstance(c, Column) else Column([Piece.of(c.whole())]) for c in sources
        ]
        self.shape = (rows, len(columns))
        self.column_dtypes = [column.dtype for column in sources]
        self.dtype = table_dtype(self.column_dtypes)
        self.labels = (AxisLabels(), AxisLabels(None, self._column_labels))
        self.unit = unit_of_columns([(label, column.unit) for label, column in columns], name)
        self.may_miss = any(column.may_miss for column in sources)
        self.holds_decimals = any(column.holds_decimals for column in sources)
        self.nan_is_missing = _is_all_nan_missing(sources)

    def read(self, box: Box) -> Block:
        if box[1].stop - box[1].start == 1 and self.dtype == np.float64:
            (block,) = self._blocks(box)
            return (block if block.dtype.kind in "biu" else block.astype(self.dtype))[:, None]
        return self.read_comparable(box)

    def read_comparable(self, box: Box) -> Block:
        return _side_by_side(box, self._blocks(box), self._exact_dtype)

    def read_rounded(self, box: Box) -> Block:
        return _side_by_side(box, self._blocks(box), self.dtype)

    def exact_layers(self, box: Box) -> list[Block]:
        if self.dtype != np.float64 or box[1].stop - box[1].start <= 1:
            return [self.read(box)]
        blocks = self._blocks(box)
        dtypes = [self.dtype if block.fits_float64() else block.dtype for block in blocks]
        nothing = np.broadcast_to(False, box[0].stop - box[0].start)
        absent = Block(nothing, nothing)
        layers = []
        for dtype in dict.fromkeys(dtypes):
            is_own = [each == dtype for each in dtypes]
            own = [block if keep else absent for block, keep in zip(blocks, is_own, strict=True)]
            layers.append(_side_by_side(box, own, dtype))
            layers[-1].covers = np.array(is_own)
        return layers

    def check_elements(self, found: Array) -> None:
        if found.dtype != np.float64 or not (large := found[np.abs(found) >= EXACT_LIMIT]).size:
            return
        for label, integers in self._inexact_integers():
            if (rounded := integers[np.isin(integers.astype(np.float64), large)]).size:
                self._refuse_rounding(label, rounded[0])

    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        rows, width = self.shape
        if 0 in reduced and 1 not in uncut:
            return [
                (part, slice(i, i + 1))
                for i, column in enumerate(self.columns)
                for (part,) in column.boxes((0,), uncut)
            ]
        step = rows if 0 in uncut else max(BLOCK_BYTES // (width * self.dtype.itemsize), MIN_ROWS)
        return [(part, slice(0, width)) for part in steps(0, rows, step)]

    def _blocks(self, box: Box) -> list[Block]:
        return [column.read(box[:1]) for column in self.columns[box[1]]]

    @cached_property
    def _exact_dtype(self) -> np.dtype[Any]:
        """A dtype that holds every element. For signed beside unsigned ones, the values decide."""
        for label, integers in self._inexact_integers():
            if all(column.dtype.kind in "biu" for column in self.columns):
                ends = [end for column in self.columns for end in column.whole().integer_range()]
                if min(ends) >= 0 or max(ends) < 2**63:
                    return np.dtype(np.uint64 if min(ends) >= 0 else np.int64)
            self._refuse_rounding(label, integers[0])
        return self.dtype

    def _inexact_integers(self) -> Iterable[tuple[Any, Array]]:
        """The integers that the table's dtype would round, with their column's label."""
        for label, column in zip(self._column_labels, self.columns, strict=True):
            if self.dtype.kind in "fc" and column.dtype.kind in "iu" and column.shape[0]:
                for box in column.boxes((0,)):
                    if (integers := column.read(box).inexact_integers()).size:
                        yield label, integers

    def _refuse_rounding(self, label: Any, integer: Any) -> NoReturn:
        refuse_rounding(
            f"column {label!r} of {self._name}",
            int(integer),
            "pass that column alone, or cast it to float64 to accept that",
        )


def _check_columns(columns: Sequence[tuple[Any, Source]], name: str) -> None:
    for label, column in columns:
        if column.ndim != 1 or column.dtype.kind not in "biufcmM":
            found = f"dtype {column.dtype}" if column.ndim == 1 else f"shape {column.shape}"
            raise TypeError(
                f"column {label!r} of {name} has {found}, but must hold a number in each row: "
                "leave it out"
            )
    times = [(label, column) for label, column in columns if column.dtype.kind in _KINDS]
    for label, column in columns if times else ():
        first_label, first = times[0]
        if column.dtype.kind != first.dtype.kind:
            raise TypeError(
                f"column {first_label!r} of {name} holds {_KINDS[first.dtype.kind]}, and others "
                f"hold {_KINDS.get(column.dtype.kind, 'numbers')}: pass them apart"
            )
        if column.dtype != first.dtype:  # The finer unit may not hold the other's values.
            raise TypeError(
                f"column {label!r} of {name} has dtype {column.dtype}, but the first has "
                f"{first.dtype}: pass them apart"
            )


def _is_all_nan_missing(sources: Sequence[Source]) -> bool:
    marks = [each.nan_is_missing for each in sources if each.dtype.kind not in "biu"]
    return bool(marks) and all(marks)


def _side_by_side(box: Box, blocks: list[Block], dtype: np.dtype[Any]) -> Block:
    if len(blocks) == 1:
        return blocks[0].astype(dtype)[:, None]
    values = np.empty((box[0].stop - box[0].start, len(blocks)), dtype, "F")
    with np.errstate(invalid="ignore"):  # A missing value may be a signalling NaN.
        for i, block in enumerate(blocks):
            values[:, i] = block.values
    others = [block for block in blocks if not block.nan_is_missing]
    if _is_all_nan_missing(blocks) and all(block.present is None for block in others):
        return NanMarked(values)
    if all(block.present is None for block in blocks):
        return Block(values)
    return Block(values, np.array([block.presence() for block in blocks]).T)

"""pandas' columns and frames. In a column of one of NumPy's dtypes, NaN and NaT mean missing."""

import sys
from typing import Any

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.arrow import read_arrow
from axisfold._inputs.columns import Column, Marks, Piece
from axisfold._inputs.objects import read_objects
from axisfold._inputs.source import EXACT_LIMIT, AxisLabels, Block, NanMarked, Source
from axisfold._inputs.tables import Table, table_dtype
from axisfold._inputs.units import zone_note

# With fewer rows, converting a frame to one array is faster than visiting each of its columns.
_SHORT_FRAME_ROWS = 1 << 13


def read_series(x: Any, name: str) -> Source:
    source = read_column(x, name)
    source.labels = (AxisLabels(None, x.index),)
    return source


def read_column(x: Any, name: str) -> Source:
    """The values of a Series or an Index, or the array inside one."""
    if isinstance(x.dtype, np.dtype):
        return read_plain(np.asarray(x), name)
    pandas = sys.modules["pandas"]
    array, kinds = getattr(x, "array", x), pandas.arrays
    if isinstance(array, (kinds.IntegerArray, kinds.FloatingArray, kinds.BooleanArray)):
        # Every public way to these two arrays copies them.
        values, missing = array._data, np.ascontiguousarray(array._mask)
        column = Column([Piece(values, Marks.MISSING_BYTES, missing)])
        column.may_miss = True
        return column
    if isinstance(array, kinds.ArrowExtensionArray):
        return read_arrow(array.__arrow_array__(), name)
    if isinstance(array, pandas.Categorical):
        return _read_categorical(array, name)
    if isinstance(array, kinds.DatetimeArray):
        dates = NanMarked(np.asarray(array.tz_convert(None)))
        dates.unit = zone_note(has_zone=True)
        return dates
    if isinstance(array, (kinds.SparseArray, kinds.NumpyExtensionArray)):
        return read_plain(np.asarray(array), name)
    raise TypeError(
        f"{name} has dtype {x.dtype}, but axisfold takes only numbers and times: convert it with "
        "astype, or leave it out"
    )


def read_plain(values: Array, name: str) -> Block:
    if values.dtype == object:
        block = read_objects(values, name, sys.modules["pandas"].notna(values))
        block.may_miss = True
        return block
    block = NanMarked(values) if values.dtype.kind in "fcmM" else Block(values)
    if values.dtype.kind == "M":
        block.unit = zone_note(has_zone=False)
    return block


def _read_categorical(array: Any, name: str) -> Block:
    if not len(array.categories):
        return Block(np.zeros(len(array)), np.zeros(len(array), bool))
    categories = read_column(array.categories, name)
    if array.ordered and not array.categories.is_monotonic_increasing:
        raise ValueError(
            f"the categories of {name} are ordered, but not as their values are: pass its "
            "`cat.codes` for their order, or use `astype(float)` for the values"
        )
    block = Block(categories.whole().values[array.codes], array.codes >= 0, categories.unit)
    block.holds_decimals = categories.holds_decimals
    return block


def read_frame(frame: Any, name: str) -> Source:
    dtypes = list(frame.dtypes)
    source: Source
    if (values := _as_one_array(frame, set(dtypes))) is not None:
        source = read_plain(values, name)
        source.column_dtypes = dtypes
        source.may_miss = any(dtype.kind in "fc" for dtype in set(dtypes))
    else:
        columns = [
            (label, read_column(column, f"column {label!r} of {name}"))
            for label, column in frame.items()
        ]
        source = Table(len(frame), columns, name)
    source.labels = (AxisLabels(None, frame.index), AxisLabels(None, frame.columns))
    return source


def _as_one_array(frame: Any, dtypes: set[Any]) -> Array | None:
    """The frame as one array, or None where that would be slow or might round an integer."""
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in dtypes):
        return None
    if len(dtypes) <= 1:
        return np.asarray(frame)
    if len(frame) >= _SHORT_FRAME_ROWS:
        return None
    values: Array = frame.to_numpy(table_dtype(dtypes))
    may_be_rounded = values.dtype.kind in "fc" and (np.abs(values) >= float(EXACT_LIMIT)).any()
    return None if may_be_rounded else values

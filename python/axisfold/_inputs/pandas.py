"""pandas' columns and frames. NaN in a column of NumPy's floats is a value, and not missing."""

import sys
from typing import Any

import numpy as np

from axisfold._inputs.arrow import read_arrow
from axisfold._inputs.columns import Column, Marks, Piece, Table
from axisfold._inputs.source import EXACT_LIMIT, Block, Source

# With fewer rows, converting a frame to one array is faster than visiting each of its columns.
_SHORT_FRAME_ROWS = 1 << 13


def read_series(x: Any, name: str) -> Source:
    """A Series, an Index, or the array inside one."""
    source = _read_column(x, name)
    if source.dtype == object:
        raise TypeError(
            f"{name} has dtype {x.dtype}, but axisfold takes only numbers. If it holds numbers and "
            f"missing values, pass pd.array(list({name})), which is nullable"
        )
    return source


def _read_column(x: Any, name: str) -> Source:
    if isinstance(x.dtype, np.dtype):
        return Block(np.asarray(x))
    pandas = sys.modules["pandas"]
    array, kinds = getattr(x, "array", x), pandas.arrays
    if isinstance(array, (kinds.IntegerArray, kinds.FloatingArray, kinds.BooleanArray)):
        # Every public way to these two arrays copies them.
        values, missing = array._data, np.ascontiguousarray(array._mask)
        return Column([Piece(values, Marks.MISSING_BYTES, missing)])
    if isinstance(array, kinds.ArrowExtensionArray):
        return read_arrow(array.__arrow_array__(), name)
    if isinstance(array, pandas.Categorical):
        categories = np.asarray(array.categories) if len(array.categories) else np.zeros(1)
        return Block(categories[array.codes], array.codes >= 0)
    return Block(np.asarray(array))


def read_frame(frame: Any, name: str) -> Source:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in dtypes):
        if len(dtypes) <= 1:
            return Block(np.asarray(frame))
        if len(frame) < _SHORT_FRAME_ROWS:
            values = frame.to_numpy(np.result_type(*dtypes))
            if values.dtype != np.float64 or not (np.abs(values) >= EXACT_LIMIT).any():
                return Block(values)
    columns = [
        (label, _read_column(column, f"column {label!r} of {name}"))
        for label, column in frame.items()
    ]
    return Table(len(frame), columns, name)

"""Arrow data where nanoarrow is not installed: its own library converts it, which may copy."""

from typing import Any, NoReturn

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.columns import Table
from axisfold._inputs.source import Block, Source

# Of a column of Arrow's type null, as polars converts it.
NULL_DTYPE = np.dtype(np.float32)


def read_copy(x: Any, name: str) -> Source:
    if hasattr(x, "get_columns"):  # A table of polars.
        labels, columns = x.columns, x.get_columns()
    elif hasattr(x, "itercolumns"):  # A table or a record batch of pyarrow.
        labels, columns = x.column_names, x.columns
    else:
        return _read_column(x, name)
    blocks = [
        (label, _read_column(column, f"column {label!r} of {name}"))
        for label, column in zip(labels, columns, strict=True)
    ]
    return Table(len(x), blocks, name)


def _read_column(column: Any, name: str) -> Block:
    if not hasattr(column, "is_null"):
        return Block(_converted_without_nulls(column, name))
    present = ~np.asarray(column.is_null(), bool)
    has_nulls = not present.all()
    # With its nulls, a column of integers would be converted to floats.
    kept = column.filter(present) if has_nulls else column
    found = np.asarray(kept)
    if found.dtype == object and not present.any():
        found = found.astype(NULL_DTYPE)
    # Nested values have nulls of their own. pyarrow converts fixed-size lists to objects.
    if found.ndim > 1 or hasattr(getattr(column, "type", None), "list_size"):
        found = _converted_without_nulls(kept, name)
    if not has_nulls:
        return Block(found)
    values = np.zeros((len(present), *found.shape[1:]), found.dtype)
    values[present] = found
    return Block(values, np.broadcast_to(present, values.shape[::-1]).T)


def _converted_without_nulls(x: Any, name: str) -> Array:
    """A null would become NaN or None, which cannot be told from a value."""
    if not hasattr(x, "__array__"):
        _refuse(x, name)
    values = np.asarray(x)
    if values.dtype == object or (values.dtype.kind == "f" and np.isnan(values).any()):
        _refuse(x, name)
    return values


def _refuse(x: Any, name: str) -> NoReturn:
    raise TypeError(
        f"{name} is Arrow data ({type(x).__name__}) that axisfold cannot read without nanoarrow: "
        "pip install nanoarrow"
    )

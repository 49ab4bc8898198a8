"""Whatever exports Arrow's PyCapsule interface, such as pyarrow's and polars' columns and tables.

nanoarrow takes the capsules apart, and its buffers are read in place. It is optional: without it,
the data is copied by its own library (`arrow_copies.py`), with the same results.
"""

import importlib.util
import sys
from typing import Any

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.arrow_copies import NULL_DTYPE, read_copy
from axisfold._inputs.columns import Column, Marks, Piece, Table, bits
from axisfold._inputs.source import Block, Source

# By the format strings of Arrow's C data interface.
_DTYPES = {
    **dict(zip("cCsSiIlL", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], strict=True)),
    **{"e": "f2", "f": "f4", "g": "f8"},
    **{"tDs": "m8[s]", "tDm": "m8[ms]", "tDu": "m8[us]", "tDn": "m8[ns]"},
}
_BOOL, _NULL, _STRUCT, _RUNS, _FIXED_LIST = "b", "n", "+s", "+r", "+w:"


def read_arrow(x: Any, name: str) -> Source:
    if sys.modules.get("nanoarrow") is None and importlib.util.find_spec("nanoarrow") is None:
        return read_copy(x, name)
    import nanoarrow

    with nanoarrow.c_array_stream(x) as stream:
        schema = stream.get_schema()
        is_table = schema.format == _STRUCT
        fields = list(schema.children) if is_table else [schema]
        for field in fields:
            _check_type(field, f"column {field.name!r} of {name}" if is_table else name)
        chunks = list(stream) or [nanoarrow.c_array([], schema)]
    views = [chunk.view() for chunk in chunks]
    if not is_table:
        return Column([_piece(schema, view, 0, view.length) for view in views])
    columns = [
        (field.name, Column([_field_piece(field, view, i) for view in views]))
        for i, field in enumerate(fields)
    ]
    return Table(sum(view.length for view in views), columns, name)


def _check_type(schema: Any, name: str) -> None:
    if schema.format.startswith(_FIXED_LIST) and _type_name(schema) == "extension":
        raise TypeError(
            f"{name} has an extension type, whose rows may have a shape that axisfold does not "
            "read: pass its storage"
        )
    if schema.dictionary is not None:
        _check_type(schema.dictionary, name)
    elif schema.format == _RUNS or schema.format.startswith(_FIXED_LIST):
        _check_type(schema.child(schema.n_children - 1), name)
    elif schema.format not in _DTYPES and schema.format not in (_BOOL, _NULL):
        raise TypeError(
            f"{name} has the Arrow type {_type_name(schema)}, but axisfold takes only bool, "
            "integers and floats of up to 64 bits, and durations: cast it, or leave it out"
        )


def _type_name(schema: Any) -> str:
    import nanoarrow

    try:
        return str(nanoarrow.schema(schema).type.name.lower())
    except RuntimeError:  # A library's own type, such as polars' 128-bit integers.
        return repr(schema.format)


def _with_nulls(values: Array, view: Any, first: int) -> Piece:
    """Adds the view's own nulls to values that start at its buffers' row `first`."""
    if view.null_count == 0:
        return Piece(values)
    bitmap = np.frombuffer(view.buffer(0), np.uint8)
    return Piece(values, Marks.PRESENT_BITS, bitmap, first)


def _within(inner: Block, view: Any, first: int) -> Piece:
    """A row that is null in the enclosing view is missing, whatever `inner` holds there."""
    rows = _with_nulls(inner.values, view, first).whole().present
    if rows is None:
        return Piece.of(inner)
    return Piece.of(Block(inner.values, (inner.presence().T & rows).T))


def _field_piece(field: Any, table: Any, index: int) -> Piece:
    piece = _piece(field, table.child(index), table.offset, table.length)
    return piece if table.null_count == 0 else _within(piece.whole(), table, table.offset)


def _looked_up(schema: Any, view: Any, indices: Array) -> Block:
    """The view's rows at `indices`, which are clipped: the index under a null may be anything."""
    entries = _piece(schema, view, 0, view.length).whole()
    if view.length == 0:
        return Block(np.zeros((len(indices), *entries.shape[1:]), entries.dtype))
    return entries[np.clip(indices.astype(np.intp), 0, view.length - 1)]


def _piece(schema: Any, view: Any, start: int, length: int) -> Piece:
    """`length` rows of the view, from its row `start`."""
    kind, first = schema.format, view.offset + start
    if kind in _DTYPES:
        values = np.frombuffer(view.buffer(1), _DTYPES[kind])[first : first + length]
        if schema.dictionary is None:
            return _with_nulls(values, view, first)
        return _within(_looked_up(schema.dictionary, view.dictionary, values), view, first)
    if kind == _BOOL:
        values = bits(np.frombuffer(view.buffer(1), np.uint8), first, first + length)
        return _with_nulls(values, view, first)
    if kind == _NULL:
        return Piece.of(Block(np.zeros(length, NULL_DTYPE), np.zeros(length, bool)))
    if kind == _RUNS:
        ends = _piece(schema.child(0), view.child(0), 0, view.child(0).length).values
        runs = np.searchsorted(ends, np.arange(first, first + length), "right")
        return Piece.of(_looked_up(schema.child(1), view.child(1), runs))
    width = int(kind.removeprefix(_FIXED_LIST))
    items = _piece(schema.child(0), view.child(0), first * width, length * width).whole()
    shape = (length, width, *items.shape[1:])
    present = None if items.present is None else items.present.reshape(shape)
    return _within(Block(items.values.reshape(shape), present), view, first)

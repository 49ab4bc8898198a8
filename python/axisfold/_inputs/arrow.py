"""Whatever exports Arrow's PyCapsule interface, such as pyarrow's and polars' columns and tables.

nanoarrow takes the capsules apart, and their buffers are read in place.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Array, derives_from
from axisfold._inputs.columns import MIN_ROWS, Column, Marks, Piece, bits, joined_piece
from axisfold._inputs.decimals import decimals_as_floats
from axisfold._inputs.source import Block, Source
from axisfold._inputs.streams import Stream
from axisfold._inputs.tables import Table
from axisfold._inputs.units import zone_note

_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
# By the format strings of Arrow's C data interface, up to their parameters.
_DTYPES = {
    **dict(zip("cCsSiIlL", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], strict=True)),
    **{"e": "f2", "f": "f4", "g": "f8", "tdm": "M8[ms]", "ttu": "m8[us]", "ttn": "m8[ns]"},
    **{f"tD{code}": f"m8[{unit}]" for code, unit in _TIME_UNITS.items()},
    **{f"ts{code}": f"M8[{unit}]" for code, unit in _TIME_UNITS.items()},
}
# Times that Arrow counts in 32 bits. A time of day is the duration since midnight.
_SHORT_TIMES = {"tdD": "M8[D]", "tts": "m8[s]", "ttm": "m8[ms]"}
_BOOL, _NULL, _DECIMAL, _STRUCT, _RUNS, _FIXED_LIST = "b", "n", "d", "+s", "+r", "+w"
_KINDS = {*_DTYPES, *_SHORT_TIMES, _BOOL, _NULL, _DECIMAL}
_BYTE_BOOL = "arrow.bool8"

# The containers that hold their chunks in memory anyway, and how many those are.
_CHUNK_COUNTS: dict[str, Callable[[Any], int]] = {
    "pyarrow.Table": lambda x: max((each.num_chunks for each in x.columns), default=1),
    "pyarrow.ChunkedArray": lambda x: x.num_chunks,
    "polars.DataFrame": lambda x: max(x.n_chunks("all"), default=1),
    "polars.Series": lambda x: x.n_chunks(),
}
# So few chunks are read together even if they are small, since their copy is small too.
_FEW_CHUNKS = 16
# Batches of fewer than `MIN_ROWS` rows are joined natively, into copies of up to this size.
_JOINED_BYTES = 2 << 20
# Dictionaries and runs are first decoded here. Batches with fewer rows are then joined, so many
# at a time.
_TINY_ROWS = 256


def read_arrow(x: Any, name: str) -> Source:
    import nanoarrow  # Here, so that programs without Arrow data never load it.

    is_held = _is_held_in_place(x)
    if hasattr(x, "__arrow_c_stream__"):
        x = _core.joined_stream(x.__arrow_c_stream__(), MIN_ROWS, _JOINED_BYTES)
    stream = nanoarrow.c_array_stream(x)
    layout = _Layout(stream.get_schema(), name)
    batches = _batches(stream)
    return layout.source(batches) if is_held else Stream(batches, layout.source)


def _is_held_in_place(x: Any) -> bool:
    """Whether taking all its batches at once, which is the fastest way, costs little memory."""
    for container, count in _CHUNK_COUNTS.items():
        if derives_from(type(x), container):
            return count(x) <= max(_FEW_CHUNKS, len(x) // MIN_ROWS)
    return hasattr(x, "__arrow_c_array__")


def _batches(stream: Any) -> Iterator[Any]:
    with stream:
        # Not `yield from`, under which Ctrl-C would not get through until the stream ends.
        for batch in stream:  # noqa: UP028
            yield batch


class _Layout:
    """The columns of a schema, which have been checked."""

    def __init__(self, schema: Any, name: str) -> None:
        self._schema, self._name = schema, name
        self._is_table = schema.format == _STRUCT and _extension(schema) is None
        self._fields = [(schema, name)]
        if self._is_table:
            self._fields = [(each, f"column {each.name!r} of {name}") for each in schema.children]
        self._kinds = [_checked_kind(*each) for each in self._fields]

    def source(self, batches: Iterable[Any]) -> Source:
        """The column or the table that these batches make."""
        import nanoarrow

        rows, parts = 0, []
        for together in _small_ones_together(batches):
            rows += sum(batch.length for batch in together)
            pieces = [self._pieces(batch) for batch in together]
            parts.append([*map(joined_piece, zip(*pieces, strict=True))])
        if not parts:
            return self.source([nanoarrow.c_array([], self._schema)])
        columns = [
            (field.name, _column(field, kind, pieces))
            for (field, _), kind, *pieces in zip(self._fields, self._kinds, *parts, strict=True)
        ]
        return Table(rows, columns, self._name) if self._is_table else columns[0][1]

    def _pieces(self, batch: Any) -> Iterator[Piece]:
        """One for each column."""
        if not self._is_table:
            yield _Reader(batch, self._name).whole(self._schema, batch)
            return
        start, rows, has_nulls = batch.offset, batch.length, _has_nulls(batch)
        for i, ((field, name), kind) in enumerate(zip(self._fields, self._kinds, strict=True)):
            reader = _Reader(batch, name)
            piece = reader.piece(field, kind, batch.child(i), start, rows)
            yield reader.within(piece.whole(), batch, start) if has_nulls else piece


def _small_ones_together(batches: Iterable[Any]) -> Iterator[list[Any]]:
    """A piece takes about a kilobyte of Python objects, which may be more than its values take."""
    small: list[Any] = []
    for batch in batches:
        if small and (batch.length >= _TINY_ROWS or len(small) == _TINY_ROWS):
            yield small
            small = []
        if batch.length >= _TINY_ROWS:
            yield [batch]
        else:
            small.append(batch)
    if small:
        yield small


def _column(field: Any, kind: str, pieces: list[Piece]) -> Column:
    column = Column(pieces)
    column.may_miss = True
    column.holds_decimals = kind == _DECIMAL
    if kind.startswith("ts"):
        column.unit = zone_note(has_zone=not field.format.endswith(":"))
    return column


def _kind(schema: Any) -> str:
    return str(schema.format.partition(":")[0])


def _extension(schema: Any) -> str | None:
    found = schema.metadata and dict(schema.metadata.items()).get(b"ARROW:extension:name")
    return found.decode() if found else None


def _checked_kind(schema: Any, name: str) -> str:
    kind = _kind(schema)
    if (extension := _extension(schema)) not in (None, _BYTE_BOOL):
        raise TypeError(
            f"{name} has the extension type {extension!r}, whose meaning axisfold does not know: "
            "if the stored numbers are what you want, pass its storage"
        )
    if schema.dictionary is not None:
        _checked_kind(schema.dictionary, name)
    elif kind in (_RUNS, _FIXED_LIST):
        _checked_kind(schema.child(schema.n_children - 1), name)
    elif kind not in _KINDS:
        raise TypeError(
            f"{name} has the Arrow type {_type_name(schema)}, but axisfold takes only bool, "
            "integers and floats of up to 64 bits, decimals and times: cast it, or leave it out"
        )
    return kind


def _type_name(schema: Any) -> str:
    import nanoarrow

    try:
        return str(nanoarrow.schema(schema).type.name.lower())
    except RuntimeError:  # A library's own type, such as polars' 128-bit integers.
        return repr(schema.format)


class _Reader:
    """Turns one batch, or any array inside it, into a `Piece`."""

    def __init__(self, batch: Any, name: str) -> None:
        self._batch, self._name = batch, name

    def whole(self, schema: Any, array: Any) -> Piece:
        return self.piece(schema, _kind(schema), array, 0, array.length)

    def piece(self, schema: Any, kind: str, array: Any, start: int, length: int) -> Piece:
        """`length` rows of the array, from its row `start`."""
        first = array.offset + start
        if kind == _NULL:  # polars converts such a column to float32 too.
            return Piece.of(Block(np.zeros(length, np.float32), np.zeros(length, bool)))
        if kind == _RUNS:
            ends = self.whole(schema.child(0), array.child(0)).values
            runs = np.searchsorted(ends, np.arange(first, first + length), "right")
            return Piece.of(self._looked_up(schema.child(1), array.child(1), runs))
        if kind == _FIXED_LIST:
            width = int(schema.format.partition(":")[2])
            item = schema.child(0)
            items = self.piece(item, _kind(item), array.child(0), first * width, length * width)
            block, shape = items.whole(), (length, width, *items.values.shape[1:])
            present = None if block.present is None else block.present.reshape(shape)
            return self.within(Block(block.values.reshape(shape), present), array, first)
        values = self._values(schema, kind, array, first, first + length)
        if schema.dictionary is None:
            return self._with_nulls(values, array, first)
        entries = self._looked_up(schema.dictionary, array.dictionary, values)
        return self.within(entries, array, first)

    def _values(self, schema: Any, kind: str, array: Any, start: int, stop: int) -> Array:
        if kind == _BOOL:
            return bits(self._buffer(array, 1, "u1", 0, (stop + 7) // 8), start, stop)
        if kind in _SHORT_TIMES:
            return self._buffer(array, 1, "i4", start, stop).astype(_SHORT_TIMES[kind])
        if kind == _DECIMAL:
            _, scale, width, *_ = [*map(int, schema.format[2:].split(",")), 128]
            words = self._buffer(array, 1, "u4", 0, stop * width // 32).reshape(-1, width // 32)
            present = self._with_nulls(words[start:, 0], array, start).whole().presence()
            return decimals_as_floats(words[start:], scale, present, self._name)
        values = self._buffer(array, 1, _DTYPES[kind], start, stop)
        return values != 0 if kind == "c" and _extension(schema) == _BYTE_BOOL else values

    def _buffer(self, array: Any, index: int, dtype: str, start: int, stop: int) -> Array:
        """Only the whole batch owns memory: releasing it frees its children, whoever holds them."""
        address = array.buffers[index] if array.length else 0
        if not address:
            return np.zeros(stop - start, dtype)
        return _core.borrowed(self._batch, address, dtype, start, stop)

    def _with_nulls(self, values: Array, array: Any, first: int) -> Piece:
        """Adds the array's own nulls to values that start at its buffers' row `first`."""
        if not _has_nulls(array):
            return Piece(values)
        bitmap = self._buffer(array, 0, "u1", 0, (first + len(values) + 7) // 8)
        return Piece(values, Marks.PRESENT_BITS, bitmap, first)

    def within(self, inner: Block, array: Any, first: int) -> Piece:
        """A row that is null in the enclosing array is missing, whatever `inner` holds there."""
        rows = self._with_nulls(inner.values, array, first).whole().present
        if rows is None:
            return Piece.of(inner)
        return Piece.of(Block(inner.values, (inner.presence().T & rows).T))

    def _looked_up(self, schema: Any, array: Any, indices: Array) -> Block:
        """The rows at `indices`, which are clipped: the index under a null may be anything."""
        entries = self.whole(schema, array).whole()
        if array.length == 0:
            return Block(np.zeros((len(indices), *entries.shape[1:]), entries.dtype))
        return entries[np.clip(indices.astype(np.intp), 0, array.length - 1)]


def _has_nulls(array: Any) -> bool:
    """An exporter that has not counted its nulls says -1, and then may have no bitmap."""
    return bool(array.null_count and array.buffers[0])

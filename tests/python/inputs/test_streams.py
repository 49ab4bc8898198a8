"""Small Arrow batches are joined as they come, and a stream need not be held whole."""

import datetime
import decimal
import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import axisfold as af
from axisfold._inputs import read


class Stream:
    """Only the protocol, so that nothing says that its chunks lie in memory anyway."""

    def __init__(self, source):
        self.source = source

    def __arrow_c_stream__(self, requested_schema=None):
        return self.source.__arrow_c_stream__(requested_schema)


def cast(*kinds):
    def convert(column, _rng):
        for kind in kinds:
            column = column.cast(kind)
        return column

    return convert


def nested(make, width):
    """Its rows have nulls of their own, and its items start past the start of their buffers."""

    def convert(column, rng):
        items = pa.concat_arrays([column[:3], *[column] * width])[3:]
        return make(items, pa.array(rng.random(len(column)) < 0.2))

    return convert


TYPES = {
    **{kind: cast(kind) for kind in ("bool", "int8", "uint16", "int32", "float16", "float64")},
    "null": lambda column, _: pa.nulls(len(column)),
    "bool8": lambda column, _: pa.ExtensionArray.from_storage(pa.bool8(), column.cast("int8")),
    "date32": cast("int32", pa.date32()),
    "time32": cast("int32", pa.time32("ms")),
    "time64": cast(pa.time64("us")),
    "timestamp": cast(pa.timestamp("ns", "UTC")),
    "duration": cast(pa.duration("s")),
    "decimal32": cast("int8", pa.decimal32(7, 2)),
    "decimal128": cast("int8", pa.decimal128(20, 3)),
    "decimal256": cast("int8", pa.decimal256(50, 1)),
    "dictionary": lambda column, _: column.dictionary_encode(),
    "runs": lambda column, _: pc.run_end_encode(column),
    "vectors": nested(lambda x, mask: pa.FixedSizeListArray.from_arrays(x, 3, mask=mask), 3),
    "records": nested(lambda x, mask: pa.StructArray.from_arrays([x, x], "ab", mask=mask), 1),
}


@pytest.mark.parametrize("kind", TYPES)
def test_joined_batches_hold_what_the_whole_column_holds(rng, kind):
    rows = 40_000
    is_null = (rng.random(rows) < 0.3) & (np.arange(rows) % 500 < 250)
    column = TYPES[kind](pa.array(rng.integers(0, 100, rows), mask=is_null), rng)
    # Short chunks that start at any bit, some of them empty, on both sides of a long one.
    short = np.cumsum(rng.integers(0, 19, 1100))
    cuts = [0, *short, *(rows - short[200::-1]), rows]
    chunks = pa.chunked_array([column[a:b] for a, b in itertools.pairwise(cuts)])
    wanted = read(column).whole()
    source = read(Stream(chunks)).loaded()
    found = source.whole()
    np.testing.assert_array_equal(found.presence(), wanted.presence())
    np.testing.assert_array_equal(found.filled(0), wanted.filled(0), strict=True)
    assert len(getattr(source, "columns", [source])[0].pieces) < 10


@pytest.mark.parametrize("hold", [pa.chunked_array, lambda x: pa.table([pa.chunked_array(x)], "a")])
def test_long_chunks_in_memory_are_read_together_and_short_ones_in_runs(hold):
    assert read(hold([pa.repeat(1.0, 20_000)] * 40)).batches() is None
    assert read(hold([pa.repeat(1.0, 200)] * 40)).batches() is not None


def test_a_streams_description_reads_nothing():
    taken = []

    def batches():
        for day in range(1, 4):
            taken.append(day)
            yield pa.record_batch({"a": [datetime.date(2020, 1, day)]})

    schema = pa.schema({"a": pa.date32()})
    source = read(pa.RecordBatchReader.from_batches(schema, batches()))
    assert (source.ndim, source.dtype, source.may_miss) == (2, "M8[D]", True)
    assert source.labels[1].index == ("a",)
    assert source.batches() is not None
    assert taken == []
    assert source.shape == (3, 1)
    assert source.batches() is None


def test_a_stream_without_batches_has_one_empty_run():
    empty = pa.chunked_array([], pa.decimal128(5, 1))
    (run,) = read(Stream(empty)).batches()
    assert (run.shape, run.holds_decimals) == ((0,), True)
    assert af.sum(Stream(pa.chunked_array([[decimal.Decimal("1.5")]] * 3))) == 4.5


def test_a_stream_that_was_read_in_runs_is_not_taken_for_empty():
    source = read(Stream(pa.chunked_array([[1], [2]])))
    assert sum(run.shape[0] for run in source.batches()) == 2
    with pytest.raises(RuntimeError, match="has been read already"):
        source.whole()


def test_a_producers_error_gets_through_while_batches_are_joined():
    def batches():
        yield from [pa.record_batch({"a": [1.0]})] * 5
        raise OSError("the cable is cut")

    with pytest.raises(Exception, match="the cable is cut"):
        af.mean(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.float64()}), batches()))


@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("name", ["mean", "nanstd", "describe", "argmax", "all_finite"])
def test_a_reduction_holds_a_few_batches(name, axis):
    rows, count, held = 1 << 19, 20, []

    def batches():
        for index in range(count):
            held.append(pa.total_allocated_bytes())
            yield pa.record_batch({"a": pa.repeat(float(index), rows)})

    reader = pa.RecordBatchReader.from_batches(pa.schema({"a": pa.float64()}), batches())
    found = getattr(af, name)(reader, axis)
    assert max(held) - held[0] < 4 * rows * 8
    whole = np.arange(float(count)).repeat(rows)[:, None]
    np.testing.assert_allclose(np.ravel(found), np.ravel(getattr(af, name)(whole, axis)), 1e-15)


def test_ten_million_rows_in_chunks_of_a_hundred(run_python):
    program = """
        import sys, numpy as np, pyarrow as pa, axisfold as af
        whole = pa.array(np.arange(1e7))
        chunks = pa.chunked_array(whole[at : at + 100] for at in range(0, len(whole), 100))
        af.mean(chunks[:1000])
        open("/proc/self/clear_refs", "w").write("5")  # Sets the peak back to what is held now.
        before, calls = peak(), []
        sys.setprofile(lambda frame, event, _: event == "call" and calls.append(None))
        mean = af.mean(chunks)
        sys.setprofile(None)
        print(mean, (peak() - before) >> 20, len(calls))
    """
    mean, mebibytes, python_calls = map(float, run_python(program).split())
    assert mean == 4_999_999.5
    assert mebibytes < 25  # The values take 76.
    assert python_calls < 20_000  # There are 100,000 chunks.

"""Nulls of pandas, Arrow and polars have no effect, and tables are read column by column."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from missing_reference import (
    assert_with_gaps,
    check_everything,
    check_groups,
    check_moments,
    check_quantiles,
    check_reductions,
    check_standardized,
    check_windows,
    sample,
    with_garbage,
)
from reference import EXTREMES, SEVERAL_RESULTS, SINGLE_RESULT, assert_contract

import axisfold as af
from axisfold._inputs import read


class OnlyCapsule:
    def __init__(self, source):
        self.source = source

    def __arrow_c_stream__(self, requested_schema=None):
        return self.source.__arrow_c_stream__(requested_schema)


def arrow(x, present):
    """A slice that starts inside a byte of its bitmap."""
    values = np.concatenate([x[:3], with_garbage(x, present)])
    return pa.array(values, mask=~np.concatenate([~present[:3], present]))[len(x[:3]) :]


def chunked(x, present, cuts=(1, 2, 2, 17)):
    parts = zip(np.split(x, cuts), np.split(present, cuts), strict=True)
    return pa.chunked_array([arrow(*part) for part in parts])


def nullable(x, present):
    kind = {"f": "Floating", "b": "Boolean"}.get(x.dtype.kind, "Integer")
    return pd.Series(getattr(pd.arrays, f"{kind}Array")(with_garbage(x, present), ~present))


COLUMNS = {
    "pandas": nullable,
    "pandas on Arrow": lambda *both: pd.Series(pd.arrays.ArrowExtensionArray(chunked(*both))),
    "pyarrow": arrow,
    "chunked": chunked,
    "polars": lambda *both: pl.from_arrow(chunked(*both), rechunk=False),
    "capsule": lambda *both: OnlyCapsule(chunked(*both)),
}
TABLES = {
    "pandas": lambda pairs: pd.DataFrame({str(i): nullable(*p) for i, p in enumerate(pairs)}),
    "pyarrow": lambda pairs: pa.table({str(i): chunked(*p, [i + 3]) for i, p in enumerate(pairs)}),
    "polars": lambda pairs: pl.DataFrame({str(i): arrow(*p) for i, p in enumerate(pairs)}),
}


def test_a_null_is_not_true():
    assert af.any(pd.Series([0, None], dtype="Int64")) is np.False_


@pytest.mark.parametrize("make", [lambda x: pd.Series(x, dtype="Int64"), pa.array, pl.Series])
def test_a_null_does_not_round_the_integers_beside_it(make):
    x = make([2**60, 2**60 + 1, 2**60 + 2, None])
    assert af.nanstd(x) == (2 / 3) ** 0.5
    assert af.sum(x) == 3 * 2**60 + 3
    assert af.max(x).dtype == np.int64


def test_frames_that_numpy_makes_objects_of():
    frame = pd.DataFrame({"a": [1, None, 3], "b": [2, 4, 6]}, dtype="Float64")
    assert af.nanmean(frame, axis=0).tolist() == [2, 4]
    with_bool = pd.DataFrame({"a": [1.0, 3.0], "b": [True, False]})
    assert af.nanmean(with_bool, axis=0).tolist() == [2, 0.5]


def test_an_arrow_array_with_a_null():
    assert af.nanmean(pa.array([1.0, None, 3.0])) == 2


def test_nan_is_a_value_in_a_column_that_has_nulls_of_its_own():
    assert np.isnan(af.mean(nullable(np.array([1, np.nan, 3]), np.ones(3, bool))))
    assert np.isnan(af.mean(pa.array([1, np.nan, None])))
    assert af.nancount(pl.Series([1, np.nan, None], dtype=pl.Float32)) == 1


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize("dtype", ["f4", "i8", "?"])
@pytest.mark.parametrize("holder", COLUMNS)
def test_every_function_of_a_column(rng, holder, dtype):
    x, present = sample(rng, (40,), dtype)
    present[:2] = True
    check_everything(COLUMNS[holder](x, present), x, present, 0, rng)


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.none() | st.integers(-100, 100), max_size=20), max_size=4),
    st.integers(0, 30),
    st.integers(0, 60),
    st.sampled_from(["int8", "int64", "float16", "float64"]),
)
def test_any_chunks_and_any_slice(chunks, start, length, kind):
    column = pa.chunked_array(chunks, pa.int64()).cast(kind).slice(start, length)
    values = [value for value in column.to_pylist() if value is not None]
    for held in (column, pa.table({"a": column}), column.combine_chunks()):
        assert af.nancount(held) == len(values)
        assert_contract("sum", af.sum(held), np.array(values, kind))


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtypes", [("f4", "?", "i2", "f8"), ("i1", "f4"), ("u1", "i8", "i8")])
@pytest.mark.parametrize("holder", ["pandas", "pyarrow"])
def test_a_table_is_the_array_of_its_promoted_columns(rng, holder, dtypes, axis):
    pairs = [sample(rng, (19,), dtype) for dtype in dtypes]
    pairs = [(x % 100 if x.dtype == "i8" else x, present) for x, present in pairs]
    x, present = (np.stack(each, 1) for each in zip(*pairs, strict=True))
    x = x.astype("f8") if x.dtype.kind == "f" else x  # Integers beside floats count as float64.
    check_everything(TABLES[holder](pairs), x, present, axis, rng)


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize("holder", [*TABLES, "NumPy's dtypes"])
def test_a_column_of_integers_stays_exact_beside_floats(rng, holder):
    (x, present), other = sample(rng, (30,), "i8"), sample(rng, (30,), "f8")
    x |= 1
    if holder in TABLES:
        table = TABLES[holder]([(x, present), other])
    else:
        table, present = pd.DataFrame({"a": x, "b": other[0]}), np.ones(30, bool)
    for name in [*SINGLE_RESULT, *SEVERAL_RESULTS]:
        ops = SEVERAL_RESULTS.get(name, [name])
        if not set(ops).isdisjoint(EXTREMES):
            with pytest.raises(
                ValueError, match=r"holds the integer \d+, which float64 would round"
            ):
                getattr(af, name)(table, 0)
            continue
        found = getattr(af, name)(table, 0)
        for op, each in zip(ops, found if len(ops) > 1 else [found], strict=True):
            assert_with_gaps(op, each[:1], x[:, None], present[:, None], 0, dtype=each.dtype)
    least, where = x[present].min(), present[:, None]
    assert af.all_between(table, least, 2**63, 0, where=where)[0]
    assert not af.all_between(table, least + 1, 2**63, 0, where=where)[0]
    alone, labels = np.ma.array(x, mask=~present), np.arange(30) % 2
    for call in (
        lambda held: af.Moments(0).update(held).var(),
        lambda held: af.standardize(held, 0),
        lambda held: af.move_std(held, 4, 2, axis=0),
        lambda held: af.group_nanvar(held, labels, 0).T,
    ):
        np.testing.assert_allclose(call(table)[..., 0], call(alone), 1e-14)
    assert af.group_nansum(table, labels, 0)[0, 0] == pytest.approx(alone[::2].sum(dtype=float))


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("norm", {"ord": 1}),
        ("norm", {"ord": np.inf}),
        ("sum", {"dtype": "f4"}),
        ("nansum", {"min_count": 4}),
        ("std", {"dtype": "f2", "ddof": 1}),
        ("min", {"initial": 0.5}),
    ],
)
def test_options_on_a_mixed_table(name, options, axis):
    table = pa.table({"a": [1, None, -7, 2], "b": [0.5, 2, 3, 1], "c": [True, False, None, True]})
    x = np.ma.masked_invalid(np.array([column.to_pylist() for column in table.columns], float).T)
    found, wanted = (getattr(af, name)(held, axis, **options) for held in (table, x))
    np.testing.assert_array_equal(found, wanted, strict=True)


def test_a_short_frame_keeps_its_large_integers():
    frame = pd.DataFrame({"stamp": [2**60, 2**60 + 2], "level": [1.0, 5.0]})
    assert af.std(frame, 0).tolist() == [1, 2]


def test_a_column_of_nulls_and_empty_tables():
    table = pa.table({"a": pa.array([None, None], pa.int64()), "b": [1.0, 3], "c": pa.nulls(2)})
    summary = af.describe(table, 0)
    assert summary.count.tolist() == [0, 2, 0]
    np.testing.assert_array_equal(summary.max, [np.nan, 3, np.nan])
    np.testing.assert_array_equal(af.quantile(table, 1, 0, method="lower"), [np.nan, 3, np.nan])
    assert af.sum(table[:0], 0).tolist() == [0, 0, 0]
    assert af.sum(table.select([]), 0).shape == (0,)
    assert af.sum(pa.chunked_array([], pa.int8())) == 0


def test_encoded_and_nested_columns(rng):
    x, present = sample(rng, (24,), "i8")
    x, present = x.repeat(2), present.repeat(2)
    column = arrow(x, present)
    for held in (
        column.dictionary_encode(),
        column.dictionary_encode("encode"),
        pc.run_end_encode(column),
        pd.Series(pd.Categorical(nullable(x, present))),
    ):
        check_reductions(held[3:], x[3:], present[3:], 0)
    null_rows = np.arange(12) % 5 == 2
    rows = pa.FixedSizeListArray.from_arrays(column, 4, mask=pa.array(null_rows))[1:]
    both = (present.reshape(12, 4) & ~null_rows[:, None])[1:]
    for held in (rows, pl.Series(rows)):
        check_reductions(held, x.reshape(12, 4)[1:], both, 0)
    records = pa.StructArray.from_arrays([column[:12]], ["a"], mask=pa.array(null_rows))[1:]
    check_reductions(records, x[1:12, None], (present[:12] & ~null_rows)[1:, None], 0)


@pytest.mark.usefixtures("small_boxes")
def test_rows_of_vectors_in_chunks(rng):
    x, present = sample(rng, (14, 3), "f4")
    rows = pa.FixedSizeListArray.from_arrays(arrow(x.ravel(), present.ravel()), 3)
    held = pa.chunked_array([rows[:5], rows[5:]])
    for axis in (0, 1):
        for check in (check_quantiles, check_standardized, check_windows, check_moments):
            check(held, x, present, axis)
        check_groups(held, x, present, axis, rng)


def test_columns_as_operands():
    x = np.array([1.0, 100, 3])
    assert af.mean(x, where=pa.array([True, None, True])) == 2
    assert af.mean(x, weights=pl.Series([1, None, 3])) == 2.5
    assert af.all_between(x, pa.array([0, None, 3]), pd.array([1, 1, 3]))
    assert af.group_nansum(x, pd.Series([1, None, 0], dtype="UInt8")).tolist() == [3, 1]
    stamps = pa.array([2**62 + 1, 2**62 + 3])
    assert af.all_between(stamps, pc.min(stamps), pc.max(stamps))
    assert not af.all_between(stamps, pc.max(stamps), pc.max(stamps))


def test_a_stream_is_read_once():
    def stream():
        return pa.table({"a": [1, None, 3]}).to_reader(max_chunksize=2)

    assert af.mean(stream()) == af.median(stream()) == af.Moments().update(stream()).mean() == 2
    assert not af.all_between(stream(), 0, 2)


@pytest.mark.parametrize("holder", ["pandas", "pyarrow", "polars"])
def test_columns_with_nulls_are_read_in_place(rng, holder):
    x, present = sample(rng, (400_000,), "f8")
    table = TABLES[holder]([(x, present)] * 3)
    af.nanstd(table, 0)
    arrow_bytes = pa.total_allocated_bytes()
    tracemalloc.start()
    found = af.nanstd(table, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert pa.total_allocated_bytes() == arrow_bytes
    np.testing.assert_allclose(found, np.nanstd(x[present]), 1e-13)
    past_the_small_chunks = (slice(10, 12), slice(1, 2))
    first, again = (read(table).read(past_the_small_chunks).values for _ in range(2))
    assert np.shares_memory(first, again)


@pytest.mark.parametrize("holder", ["pandas", "chunked"])
def test_a_long_column_is_cut_at_any_bit(rng, holder):
    x, present = rng.integers(-(2**40), 2**40, 800_021), rng.random(800_021) < 0.5
    x[-2], present[-2] = 2**41, True
    held = COLUMNS[holder](x, present)
    assert (af.nancount(held), af.sum(held)) == (present.sum(), x[present].sum())
    assert af.argmax(held) == len(x) - 2


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (pa.array(["a"]), "x has the Arrow type string"),
        (pl.Series([1], dtype=pl.Int128), "x has the Arrow type '_pli128'"),
        (pa.array([[1], [2, 3]]), "Arrow type list"),
        (pl.DataFrame({"a": [1], "day": [datetime.date.min]}), "column 'day' of x holds dates"),
        (pd.DataFrame({"a": [1], "name": ["b"]}), "column 'name' of x"),
        (pd.DataFrame({"a": [1], "b": np.array([1], "m8[s]")}), "column 'b' of x holds durations"),
        (pa.table({"a": pa.array([[1]], pa.list_(pa.int8(), 1))}), r"'a' of x has shape \(1, 1\)"),
    ],
)
def test_a_column_of_another_type_is_named(x, message):
    with pytest.raises(TypeError, match=message):
        af.mean(x)


def test_tensors_are_not_flattened_silently():
    x = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 3)))
    with pytest.raises(TypeError, match=r"extension type.*pass its storage"):
        af.sum(x, 0)
    assert af.sum(x.storage, 0).tolist() == [2] * 6


def test_no_library_is_imported_unasked(run_python):
    program = """
        import sys, numpy as np, axisfold as af
        af.var([[1, 2]], where=[True, False]), af.move_sum([1], 1), af.mean(np.ones(1, "m8[s]"))
        names = "astropy dask h5py nanoarrow netCDF4 numpy.ma pandas pint polars pyarrow scipy zarr"
        print([name for name in names.split() if name in sys.modules])
    """
    assert run_python(program) == "[]"


def test_durations_of_different_units_are_not_promoted_into_an_overflow():
    table = pa.table(
        {"a": pa.array([10**10], pa.duration("s")), "b": pa.array([1], pa.duration("ns"))}
    )
    with pytest.raises(TypeError, match=r"column 'b' of x has dtype timedelta64\[ns\]"):
        af.max(table, axis=0)
    assert af.max(table["a"]) == np.timedelta64(10**10, "s")

"""No integer is rounded silently on the way in or out, and no argument is dropped."""

import builtins
import collections
from decimal import Decimal

import dask.array as da
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import bfloat16

import axisfold as af

T = 1700000000123456789
ROUNDED = f"holds the integer {T}, which float64 would round"
HOLDERS = {
    "array": np.asarray,
    "masked": lambda x: np.ma.array(x, mask=False),
    "dask": lambda x: da.from_array(x, 2),
    "arrow": pa.array,
}


def records(columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


@pytest.fixture(params=[pd.DataFrame, pa.table, pl.DataFrame, records])
def table(request):
    return lambda **columns: request.param({k: np.asarray(v) for k, v in columns.items()})


def test_an_extreme_beside_floats_is_an_element_or_refused(table):
    x = table(stamp=[T, 2**60], level=[1.5, 2.5])
    for call in (
        lambda x: af.max(x, 0),
        lambda x: af.max(x),
        lambda x: af.describe(x, 0).max,
        lambda x: af.quantile(x, 1, 0, method="lower"),
        lambda x: af.median(x, 1),
        lambda x: af.argmax(x),
        lambda x: af.move_std(x, 2, axis=1),
        lambda x: af.standardize(x, 1),
        lambda x: af.group_nanmax(x, [0, 0], 1),
    ):
        with pytest.raises(
            ValueError, match=f"column 'stamp' of x {ROUNDED}: pass that column alone"
        ):
            call(x)
        call(table(stamp=[float(T), 2.0**60], level=[1.5, 2.5]))
    assert af.max(x["stamp"]) == T
    assert (af.min(x), af.argmax(x, 0).tolist()) == (1.5, [0, 1])
    assert af.max(table(stamp=[2**60], level=[1.5]), 0).tolist() == [2**60, 1.5]


@pytest.mark.parametrize("rows", [101, 100_001])
def test_integers_beside_narrow_floats_are_summed_in_float64(table, rows):
    x = table(a=np.full(rows, 255, "u1"), b=np.ones(rows, "f2"), c=np.ones(rows, bool))
    assert af.sum(x, 0).tolist() == [255 * rows, rows, rows]


def test_terms_from_several_columns_are_not_rounded(table):
    signed_and_not = table(a=[T, 1], b=np.uint64([T + 2, 3]))
    assert af.var(signed_and_not, 1).tolist() == [1, 1]
    assert af.argmax(signed_and_not, 1).tolist() == [1, 1]
    assert af.standardize(signed_and_not, 1).tolist() == [[-1, 1]] * 2
    x = table(a=[T], b=[T + 2], c=[np.nan])
    assert af.nanvar(x, 1) == af.nanvar(x) == af.group_nanvar(x, [0, 0, 0], 1) == 1
    assert af.sum(table(a=[T + 1], b=[-T], c=[0.5]), 1) == 1.5
    assert af.all_between(table(a=[T], b=[2.0**61]), T, 2**61, 1)
    assert not af.all_between(table(a=[T], b=[2.0**61]), T + 1, 2**61, 1)
    assert af.group_nansum(table(a=[T + 1, -T], b=[1.0, 2]), [0, 0], 0).tolist() == [[1], [3]]


@pytest.mark.parametrize(
    "x",
    [[T, 0.5], [T, np.nan], [[np.int64(T)], [1j]], [np.array([T]), np.ones(1)], [T, -1, 2**63]],
)
def test_a_list_does_not_round_its_integers(x):
    with pytest.raises(ValueError, match=rf"x {ROUNDED}: write None .* np\.array\(x, float\)"):
        af.nanvar(x)
    if not np.iscomplexobj(x):
        assert af.nanvar(np.array(x, float)) >= 0


def test_lists_and_objects_that_need_no_rounding():
    assert af.std([T, None, T + 2]) == af.std(pd.Series([T, np.nan, T + 2], dtype=object)) == 1
    assert (af.max([2**60, 0.5]), af.max([2**70, 1])) == (2**60, 2**70)
    with pytest.raises(ValueError, match=ROUNDED):
        af.max([np.ma.array([T]), np.ma.array([0.5])])
    with pytest.raises(ValueError, match="past float64's range"):
        af.max([10**400, 1])


def test_decimals_without_a_fraction_are_integers():
    total = duckdb.sql(f"select sum(i) as total from (values ({T}::bigint), (0)) t(i)")
    for x in (total, pa.array([Decimal(T)]), [Decimal(T)]):
        with pytest.raises(ValueError, match=ROUNDED):
            af.max(x)
    assert af.max(total.select("total::bigint")) == T
    assert af.max(total.select("total::double")) == float(T)


def test_ddof_and_correction_must_not_disagree():
    x = np.array([1.0, 3])
    for call in (
        af.var,
        af.nanstd,
        af.std_mean,
        af.describe,
        af.standardize,
        lambda x, **both: af.move_var(x, 2, **both),
        lambda x, **both: af.group_nanstd(x, [0, 0], **both),
        lambda x, **both: af.Moments().update(x).var(**both),
    ):
        with pytest.raises(ValueError, match="correction=0 and ddof=1 disagree: give only one"):
            call(x, ddof=1, correction=0)
        np.testing.assert_array_equal(call(x, ddof=1), call(x, correction=1))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16.type, np.float32, np.float64])
@pytest.mark.parametrize("bound", [0.1, 0.3, 1e-6, 1 / 3])
def test_a_python_float_as_a_bound_is_rounded_to_the_dtype(dtype, bound):
    x = np.clip(np.linspace(-1, 1, 9).astype(dtype), dtype(-bound), dtype(bound)).astype(dtype)
    for held in (x, np.ma.array(x, fill_value=dtype(0)), list(x)):
        assert af.all_between(held, -bound, bound)
        assert af.all_between(held, x, bound)
    assert af.all_between(x, -1, np.float64(bound)) == (float(x.max()) <= bound)


def test_a_bound_is_rounded_for_each_column(table):
    x = table(a=np.float32([0.1]), b=[0.1], c=[0])
    assert af.all_between(x, 0, 0.1)
    assert not af.all_between(table(a=np.float32([0.1]), b=[0.100000001]), 0, 0.1)


def test_bools_in_bytes_are_bools():
    x = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2, 0, -1, 5, None], pa.int8()))
    assert af.sum(x) == af.sum(pa.table({"a": x})) == 3
    assert af.max(x).dtype == bool


@pytest.mark.parametrize(
    "x",
    [
        pa.array(pd.period_range("2020", periods=2, freq="M")),
        pa.array(pd.interval_range(0, 2)),
        pa.ExtensionArray.from_storage(
            pa.opaque(pa.int8(), "codes", "maker"), pa.array([1], "int8")
        ),
    ],
)
def test_another_extension_type_is_not_read_as_its_storage(x):
    for held in (x, pa.table({"a": x})):
        with pytest.raises(TypeError, match=r"has the extension type '.*pass its storage"):
            af.sum(held)
    assert af.sum(x.storage) > 0


def test_a_star_import_hides_none_of_pythons_functions():
    names = {}
    exec("from axisfold import *", names)
    assert names.keys() & vars(builtins).keys() == set()
    assert "nansum" in names


def test_lists_keep_the_dtype_that_their_values_need():
    assert af.max([np.array([T]), [None]]) == T
    assert af.max([2**63 + 1, 1]) == af.max(range(2**63 - 2, 2**63 + 2)) == 2**63 + 1
    assert af.mean(collections.UserList([np.ma.array([1, 99], mask=[0, 1])])) == 1
    assert af.mean(list(records({"a": [1, 3], "b": [2.0, 6]}))) == 3


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize("dtype", ["i8", ">i8", "u8"])
def test_a_sum_of_integers_is_exact_or_refused(hold, dtype):
    if dtype == ">i8" and hold is pa.array:
        dtype = "i8"
    fitting = 10 if dtype == "u8" else 5
    x = np.full(fitting + 1, T, dtype)
    assert (
        int(af.sum(hold(x[1:])))
        == int(af.group_nansum(hold(x[1:]), [0] * fitting)[0])
        == fitting * T
    )
    for call in (af.sum, af.nansum):
        with pytest.raises(OverflowError, match=r"does not fit u?int64.*dtype=np\.float64"):
            int(call(hold(x)))
        assert float(call(hold(x), dtype=np.float64)) == float(len(x) * T)
    with pytest.raises(OverflowError, match="does not fit"):
        np.asarray(af.group_nansum(hold(x), [0] * len(x)))
    assert float(af.group_nansum(x.astype(np.float64), [0] * len(x))[0]) == pytest.approx(
        len(x) * T
    )


@settings(max_examples=200)
@given(st.data(), st.sampled_from(["i8", "u8", "i4", "i1", "?"]), st.sampled_from([*"bBhiqQ"]))
def test_only_the_whole_sum_must_fit_its_dtype(data, dtype, result):
    least, most = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    values = data.draw(st.lists(st.integers(least, most) | st.sampled_from([least, most, 0, 1])))
    values += [-v for v in values[: data.draw(st.integers(0, 9))] if least <= -v <= most]
    x, out = np.array(values, dtype), np.full((), 7, result)
    where = data.draw(st.sampled_from([True, np.ones(len(x), bool)]))
    if np.iinfo(result).min <= sum(values) <= np.iinfo(result).max:
        assert af.sum(x, dtype=result, out=out, where=where) == sum(values)
    else:
        with pytest.raises(OverflowError):
            af.sum(x, dtype=result, out=out, where=where)
        assert out == 7


def test_one_overflow_among_many_sums_writes_nothing():
    x, out = np.ones((100_000, 2), np.int64), np.zeros(100_000, np.int64)
    x[-1] = 2**62
    with pytest.raises(OverflowError):
        af.sum(x, 1, out=out)
    assert not out.any()
    x[-1, 0] -= 1
    assert af.sum(x, 1, out=out).tolist() == af.sum(x, 1).tolist() == [*[2] * 99_999, 2**63 - 1]
    with pytest.raises(OverflowError):
        af.sum(np.broadcast_to(np.int32(2**31 - 1), (2**16, 2**16 + 8)))


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_an_extreme_of_a_group_or_a_window_is_an_element_or_refused(hold):
    x = np.array([T + 1, T, 5])
    for call in (
        lambda x: af.group_nanmin(x, [0, 0, 1]),
        lambda x: af.group_nanmax(x, [0, 0, 0]),
        lambda x: af.move_max(x, 2),
    ):
        with pytest.raises(ValueError, match="would round: call nanmin or nanmax with over="):
            np.asarray(call(hold(x)))
        assert np.nanmax(np.asarray(call(hold(np.where(x > 5, x - T, x))))) >= 0
        assert np.nanmax(call(x.astype(np.float64))) == float(T)
    assert np.asarray(af.group_nanmin(hold(np.array([5, T])), [0, 0])).tolist() == [5]
    assert np.asarray(af.move_max(hold(np.array([2**60, T // 2])), 2))[1] == 2**60


def test_weights_are_not_rounded_or_lost():
    with pytest.raises(ValueError, match=r"beyond 2\^53.*convert the weights to float64"):
        af.sum([1, -1], weights=[2**53 + 1, 2**53])
    assert af.sum([1, -1], weights=np.float64([2**53 + 2, 2**53])) == 2
    for dtype in ("f4", "f8"):
        for sign in (1, -1):
            x = np.array([1, sign * np.inf], dtype)
            assert af.mean(x, weights=[1e30, 1e-300]) == sign * np.inf
            assert af.sum(x, weights=[1e300, 1e-300]) == sign * np.inf
        x, tenths = np.arange(10, dtype=dtype), [0.1] * 10
        assert af.var(x, weights=tenths, ddof=1) == af.var(x, ddof=10) == np.inf
        assert af.Moments().update(x, weights=np.float32(tenths)).var(1) == np.inf
        assert np.isnan(af.nanstd(x, weights=tenths, ddof=1))

"""Dates and durations have every statistic that means something for them, exact to the tick."""

import datetime
import math
from fractions import Fraction

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import axisfold as af

NAT = np.iinfo(np.int64).min
T = 1700000000123456789


def ticks_of(found):
    return np.asarray(found).astype(np.int64).tolist()


def nearest(value):
    return math.floor(value + Fraction(1, 2))


def exact(statistic, ticks):
    """Of those that are not NaT."""
    known = sorted(tick for tick in ticks if tick != NAT)
    if statistic in ("count", "sum"):
        return len(known) if statistic == "count" else sum(known)
    if not known:
        return NAT
    mean = Fraction(sum(known), len(known))
    if statistic == "std":
        return pytest.approx(
            math.sqrt(sum((t - mean) ** 2 for t in known) / len(known)), 1e-15, 0.5
        )
    if statistic == "median":
        middle = known[(len(known) - 1) // 2] + known[len(known) // 2]
        return middle // 2 if middle % 2 == 0 else Either(middle // 2, middle // 2 + 1)
    return {"mean": nearest(mean), "min": known[0], "max": known[-1]}[statistic]


class Either(tuple):
    def __new__(cls, *choices):
        return super().__new__(cls, choices)

    def __eq__(self, other):
        return other in tuple(self)


HOLDERS = {
    "array": lambda x: x,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "masked": lambda x: np.ma.array(
        np.where(np.isnat(x), x.dtype.type(7, "ns"), x), mask=np.isnat(x)
    ),
    "dask": lambda x: da.from_array(x, (4, 1)),
    "pandas": pd.DataFrame,
    "pyarrow": lambda x: pa.table({str(i): pa.array(each) for i, each in enumerate(x.T)}),
}


def test_the_latest_date_and_the_median_duration():
    dates = np.array(["2020-01-05", "NaT", "2021-03-01"], "M8[D]")
    assert af.nanmax(dates) == np.datetime64("2021-03-01")
    waits = np.array([1, 9, 2, 4], "m8[s]")
    assert af.median(waits) == np.timedelta64(3, "s")
    assert af.move_mean(waits, 2).dtype == waits.dtype
    assert ticks_of(af.move_mean(waits, 2)) == [NAT, 5, 6, 3]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize("span", [10**3, 10**15, 10**18])
@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_every_statistic_over_every_extent(rng, holder, dtype, span):
    ticks = rng.integers(-span, span, (9, 2)) + (T if dtype[0] == "M" else 0)
    ticks[[2, 5, 6, 7], 0] = NAT
    held, labels = HOLDERS[holder](ticks.view(dtype)), np.array([0, 1, 2, 0, 1, 2, 2, 2, 0])
    columns = ticks.T.tolist()
    for statistic in ["count", "mean", "std", "min", "max", "median", *["sum"] * (dtype[0] == "m")]:
        found = getattr(af, f"nan{statistic}")(held, 0)
        assert found.dtype == {"count": "i8", "std": "m8[ns]"}.get(statistic, dtype)
        assert ticks_of(found) == [exact(statistic, column) for column in columns]
        if statistic != "count":
            is_missing = holder in ("masked", "pandas", "pyarrow")
            wanted = exact(statistic, columns[0]) if is_missing else NAT
            assert ticks_of(getattr(af, statistic)(held, 0)) == [
                wanted,
                exact(statistic, columns[1]),
            ]
        if statistic == "median":
            continue
        found = getattr(af, f"group_nan{statistic}")(held, labels, 0)
        groups = [[column[labels == g].tolist() for g in range(3)] for column in ticks.T]
        assert ticks_of(found) == [[exact(statistic, group) for group in row] for row in groups]
        options = {} if statistic == "count" else {"min_count": 1}
        found = getattr(af, f"move_{statistic}")(held, 3, axis=0, **options)
        for column, results in zip(columns, np.array(ticks_of(found)).T.tolist(), strict=True):
            windows = [column[max(i - 2, 0) : i + 1] for i in range(9)]
            is_empty = [statistic == "sum" and set(each) == {NAT} for each in windows]
            pairs = zip(windows, is_empty, strict=True)
            assert results == [NAT if empty else exact(statistic, each) for each, empty in pairs]
    assert ticks_of(af.anynan(held, 0)) == [1, 0] == ticks_of(~af.all_finite(held, 0))
    assert ticks_of(af.nanargmax(held, 0)) == ticks.argmax(0).tolist()
    scores = np.asarray(af.standardize(held, 0))
    np.testing.assert_array_equal(np.isnan(scores), ticks == NAT)
    np.testing.assert_allclose(np.nanstd(scores, 0), 1)


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: da.from_array(x, 2)])
def test_weights_masks_bounds_and_initial(wrap):
    ticks, weights = [T, T - 10**18 + 7, NAT, T + 3], np.array([1, 2, 0, 5])
    x, known = wrap(np.array(ticks).view("M8[ns]")), weights > 0
    wanted = nearest(Fraction(sum(t * int(w) for t, w in zip(ticks, weights, strict=True)), 8))
    assert ticks_of(af.mean(x, weights=weights)) == wanted
    assert ticks_of(af.mean(x, weights=weights, keepdims=True)) == [wanted]
    assert ticks_of(af.mean(x, weights=weights + 1)) == NAT
    assert ticks_of(af.median(x, where=known)) == T
    assert ticks_of(af.nanquantile(x, [0.75, 0], method="higher")) == [T + 3, ticks[1]]
    assert ticks_of(af.nanmax(x, initial=np.datetime64("2030-01-01"))) == 1893456000 * 10**9
    first, last = np.datetime64(ticks[1], "ns"), pd.Timestamp(T + 3)
    assert af.all_between(x, first, last, where=known)
    assert not af.all_between(x, first, last)
    assert not af.all_between(x, first, last - pd.Timedelta(1), where=known)
    assert af.all_between(x, np.datetime64("1000"), datetime.date(3000, 1, 1), where=known)
    assert not af.all_between(x, np.datetime64("NaT"), last, where=known)


def test_a_finer_bound_is_rounded_inwards():
    days, noon = np.array(["2020-01-02"], "M8[D]"), np.datetime64("2020-01-02T12")
    assert af.all_between(days, noon - 24, noon)
    assert not af.all_between(days, noon, noon + 24)
    with pytest.raises(ValueError, match=r"initial holds 2020-01-02T12, which x's dtype"):
        af.max(days, initial=noon)
    with pytest.raises(TypeError, match="high has dtype int64, but must hold times"):
        af.all_between(days, noon, 5)


def test_the_norm_and_the_weighted_sum_of_durations():
    waits = np.array([3, -4], "m8[s]")
    assert (af.norm(waits), af.sum(waits, weights=[2, 0.5])) == (
        np.timedelta64(5, "s"),
        waits[0] + 1,
    )
    assert af.std(waits, mean=np.timedelta64(3, "s")) == np.timedelta64(5, "s")
    assert af.all(waits)


@pytest.mark.parametrize("make", [pd.Series, pa.array, pl.Series, list])
def test_dates_with_a_zone_are_read_in_utc(make):
    tokyo = pd.date_range("2020-01-01 09:00", periods=2, tz="Asia/Tokyo")
    x = make([*tokyo.to_pydatetime(), None])
    assert af.max(x) == np.datetime64("2020-01-02T00")
    where, naive = [True, True, False], pd.Timestamp("2020-01-02 09:00")
    assert af.all_between(x, af.min(x), tokyo[1].tz_convert("America/Lima"), where=where)
    with pytest.raises(
        TypeError, match=r"high has no time zone, but x has a time zone.*tz_localize"
    ):
        af.all_between(x, tokyo[0], naive, where=where)
    assert af.all_between(x, tokyo[0], naive.tz_localize("Asia/Tokyo"), where=where)


def test_arrows_other_times():
    days = [datetime.date(2020, 1, 1), None, datetime.date(2020, 1, 5)]
    for x in (pa.array(days), pa.array(days, pa.date64()), pl.Series(days), pd.Series(days), days):
        assert af.mean(x) == np.datetime64("2020-01-03")
    for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")):
        x = pa.array([datetime.time(8), datetime.time(10)], kind)
        assert af.mean(x) == np.timedelta64(9, "h")


@pytest.mark.usefixtures("small_boxes")
def test_dates_on_disk(tmp_path):
    dates = np.datetime64(T, "ns") + np.arange(41)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        stored = file.create_dataset("x", data=dates.astype(h5py.opaque_dtype(dates.dtype)))
        assert af.mean(stored) == af.median(stored) == dates[20]
        assert af.group_nanmax(stored, np.arange(41) % 2).tolist() == dates[[40, 39]].tolist()


def test_what_means_nothing_for_dates_is_refused():
    dates = np.array([1, 3], "M8[D]")
    for call in (af.sum, af.norm, af.all, af.var, lambda x: af.move_sum(x, 1)[1]):
        with pytest.raises(TypeError, match=r"Subtract a date from it, and divide it by"):
            call(dates)
        assert call((dates - dates[0]) / np.timedelta64(1, "s")) >= 0


def test_the_mean_of_long_durations_does_not_wrap():
    days = np.array([100_000, 102_000], "m8[D]").astype("m8[ns]")
    for x in (days, days.astype(">m8[ns]"), pd.Series(days), pa.array(days), pl.Series(days)):
        found = af.mean(x)
        assert (found, found.dtype) == (np.timedelta64(101_000, "D"), "m8[ns]")
    assert af.std(days) == np.timedelta64(1000, "D")
    assert af.mean(pa.array([datetime.timedelta(1), None])) == np.timedelta64(1, "D")
    with pytest.raises(OverflowError, match=r"the sum is 1\.745e\+19 ticks.*a coarser unit"):
        af.sum(days)
    assert af.sum(days.astype("m8[s]")) == np.timedelta64(202_000, "D")


@pytest.mark.filterwarnings("error")
@settings(max_examples=80)
@given(st.lists(st.integers(NAT + 1, -NAT - 1) | st.sampled_from([NAT, -NAT - 1]), min_size=1))
def test_durations_are_exact_to_the_tick(ticks):
    x, known = np.array(ticks).view("m8[ns]"), [tick for tick in ticks if tick != NAT]

    def tick(name):
        return int(getattr(af, name)(x).astype(np.int64))

    assert (af.nancount(x), af.anynan(x), af.allnan(x)) == (len(known), NAT in ticks, not known)
    assert (af.argmin(x), af.argmax(x)) == (np.argmin(x), np.argmax(x))
    assert (tick("nanmin"), tick("nanmax")) == (min(known, default=NAT), max(known, default=NAT))
    if known:
        assert abs(tick("nanmean") - Fraction(sum(known), len(known))) <= 0.5
        assert af.nanargmin(x) == ticks.index(min(known))
    if abs(sum(known)) < 2**63:
        assert tick("nansum") == sum(known)
    else:
        with pytest.raises(OverflowError):
            af.nansum(x)
    for name in ("mean", "std", "min", "max"):
        assert tick(name) == (NAT if NAT in ticks else tick(f"nan{name}"))


@pytest.mark.parametrize(
    ("op", "dtype"),
    [("sum", "f8"), ("nancount", "m8[s]"), ("argmin", "m8[s]"), ("anynan", "m8[s]")],
)
def test_only_a_duration_goes_into_an_out_of_durations(op, dtype):
    with pytest.raises(TypeError, match=f"timedelta64.s., but this {op} is not a duration"):
        getattr(af, op)(np.ones(2, dtype), out=np.zeros((), "m8[s]"))


def test_durations_along_an_axis_and_where_they_are_refused():
    x, out = np.array([[1, 3], [NAT, 8]]).view("m8[s]"), np.zeros(2, "m8[s]")
    assert af.nanmean(x, 1, out=out) is out
    assert out.view(np.int64).tolist() == [2, 8]
    assert af.describe(x, 0, where=[False, True]).max.view(np.int64).tolist() == [NAT, 8]
    assert np.isnat(af.nansum(x, 0, min_count=2)).tolist() == [True, False]
    assert af.nansum(x, 0, out=np.zeros(2, ">m8[s]")).astype(np.int64).tolist() == [1, 11]
    with pytest.raises(ValueError, match="min_count is -1"):
        af.nansum(x, min_count=-1)
    for call in (
        af.nanvar,
        lambda x: af.move_var(x, 2, 1)[0],
        lambda x: af.group_nanvar(x, [0, 0], 0),
        lambda x: af.Moments(skip_nan=True).update(x).mean(),
        lambda x: af.mean([1.0, 2.0], weights=x[0]),
    ):
        with pytest.raises(TypeError, match=r"timedelta64\[s\].*by np\.timedelta64\(1, 's'\)"):
            call(x)
        assert np.isfinite(call(x / np.timedelta64(1, "s"))).all()
    with pytest.raises(TypeError, match="initial must be a real number"):
        af.max([1, 2], initial=np.timedelta64(5, "ns"))


def test_a_list_of_times_in_several_units_does_not_wrap():
    last, stamp = datetime.datetime(9999, 12, 31), pd.Timestamp(T)
    arrays = [np.array(["2500"], "M8[s]"), np.array(["2020"], "M8[ns]")]
    for x in ([last, stamp], pd.Series([last, stamp], dtype=object), arrays, [*map(min, arrays)]):
        with pytest.raises(OverflowError, match="cannot hold: convert all to one coarser unit"):
            af.max(x)
    assert af.max([last, stamp.as_unit("s")]) == np.datetime64(last)
    with pytest.raises(OverflowError, match=r"timedelta64\[us\] cannot hold"):
        af.max([datetime.timedelta.max, datetime.timedelta(1)])
    for mixed in ([arrays[0], arrays[0] - arrays[0]], [np.timedelta64(1, "D"), 5]):
        with pytest.raises(TypeError, match=r"mixes|only dates or only durations"):
            af.max(mixed)

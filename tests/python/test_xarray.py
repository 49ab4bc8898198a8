"""The accessor where xarray is no reference: accuracy, further statistics, and refusals."""

import statistics
from fractions import Fraction

import dask
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.groupers import SeasonGrouper, UniqueGrouper

import axisfold.xarray


@pytest.fixture(params=[False, True], ids=["memory", "dask"])
def held(request):
    """Puts the data of an object, and not its coordinates, in memory or on Dask."""
    return lambda obj: obj.chunk(2).assign_coords(obj.coords) if request.param else obj


@pytest.fixture(autouse=True)
def plain_xarray():
    with xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False):
        yield


@pytest.fixture
def weather(rng):
    heat = rng.normal(280, 5, (6, 3))
    heat[1, 0] = heat[:, 2] = np.nan
    variables = {
        "heat": (("time", "site"), heat, {"units": "K"}),
        "storms": ("time", rng.integers(0, 9, 6)),
        "note": ("time", list("abcdef")),
    }
    coords = {"time": pd.date_range("2020-01-15", periods=6, freq="20D"), "site": [4, 5, 6]}
    return xr.Dataset(variables, coords, {"title": "weather"})


def series(values, **coords):
    return xr.DataArray(values, {name: ("t", each) for name, each in coords.items()}, "t")


def test_the_package_alone_imports_neither_xarray_nor_pandas(run_python):
    program = "import sys, axisfold; print({'xarray', 'pandas', 'dask'} & set(sys.modules))"
    assert run_python(program) == "set()"


def test_a_spike_leaves_no_trace_in_later_windows(held):
    spiked = held(series([4e9, 1, 2, 3, 4, 5]))
    assert spiked.af.rolling(t=3).var(ddof=1).values[3:].tolist() == [1, 1, 1]


def test_groups_far_from_zero_keep_their_variance(held):
    readings = held(series(1e9 + np.array([1, 10, 2, 20, 3, 30]), sensor=[0, 1] * 3))
    assert readings.af.groupby("sensor").var(ddof=1).values.tolist() == [1, 100]


def test_float32_is_summed_without_loss(held):
    values = held(series(np.float32([1e8, 1, -1e8] * 2), k=[0, 0, 0, 1, 1, 1]))
    assert values.af.sum() == 2
    assert values.af.coarsen(t=3).sum().values.tolist() == [1, 1]
    assert values.af.groupby("k").sum().values.tolist() == [1, 1]


def test_an_infinity_that_weighs_nothing_has_no_effect(held):
    weighted = held(series([2, np.inf, 6])).af.weighted(series([1, 0, 3]))
    assert (weighted.mean().values, weighted.var().values) == (5, 3)


def test_large_integers_stay_exact(held):
    big = held(series(2**62 + np.array([1, 3, 2, 4]), k=[0, 0, 1, 1]))
    assert big.af.groupby("k").max().values.tolist() == [2**62 + 3, 2**62 + 4]
    assert big.af.weighted(series([0, 1, 0, 0])).sum() == 2**62 + 3
    pixels = held(series(np.uint8([200, 200, 9]))).af.weighted(series([True, True, False]))
    assert (pixels.sum().values, pixels.mean().values) == (400, 200)


def test_lazy_weights_keep_the_result_lazy():
    mean = series([1.0, 2.0, 6.0]).af.weighted(series([1, 0, 3]).chunk(1)).mean()
    assert dask.is_dask_collection(mean.data)
    assert mean == 4.75


def test_times_keep_their_nanoseconds(held):
    dates = np.datetime64("2024-05-01", "ns") + np.array([1, 2, "NaT", 6], "m8[ns]")
    assert held(series(dates)).af.mean().values == dates[0] + np.timedelta64(2, "ns")
    assert held(series(dates)).af.median(skipna=True).values == dates[1]
    centuries = np.array([-100_000, 102_000, 103_000], "m8[D]").astype("m8[ns]")
    assert held(series(centuries)).af.mean().values == np.timedelta64(35_000, "D")


def test_times_decades_apart_keep_their_nanoseconds(held):
    dates = np.array(["1700-01-01", "2020-01-01T00:00:00.000000001", "2200-01-01"], "M8[ns]")
    ours = held(series(dates)).af
    assert ours.median().values == dates[1]
    assert np.array_equal(ours.quantile([0, 0.5, 1]).values, dates)
    assert ours.quantile(0.7, method="lower").values == dates[1]
    assert ours.mean().values.astype("i8") == round(Fraction(sum(dates.view("i8").tolist()), 3))


def test_a_sum_of_durations_that_does_not_fit_is_refused(held):
    spans = np.array([2**62, 2**62, 2**62, "NaT"], "m8[ns]")
    with pytest.raises(OverflowError, match=r"the sum is 1\.384e\+19 ticks"):
        held(series(spans)).af.sum(skipna=True).compute()
    assert np.isnat(held(series(spans)).af.sum(skipna=False).values)


def test_durations_heed_min_count(held):
    waits = held(series(np.array([1, "NaT", 2], "m8[s]")))
    assert waits.af.sum(skipna=True, min_count=2).values == np.timedelta64(3, "s")
    assert np.isnat(waits.af.sum(skipna=True, min_count=3).values)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", None, "a", "b", "a", "b"], object),
        pd.Categorical(list("bcbcbb"), list("cab")),
        np.array(["2020", "NaT", "2019", "2020", "2020", "2019"], "M8[ns]"),
        np.array([True, False] * 3),
    ],
    ids=["objects", "categories", "dates", "bools"],
)
def test_labels_of_any_kind(weather, labels):
    heat = weather.heat.assign_coords(kind=("time", labels))
    xr.testing.assert_identical(heat.af.groupby("kind").max(), heat.groupby("kind").max())


def test_the_time_of_an_extreme_keeps_its_zone(weather):
    heat = weather.heat[:, 0].assign_coords(time=weather.indexes["time"].tz_localize("Asia/Tokyo"))
    assert heat.af.idxmax().item() == heat.indexes["time"][np.nanargmax(heat.values)]


def test_big_endian_data_gives_native_results(weather):
    heat = weather.heat.astype(">f4")
    assert heat.af.rolling(time=2).max().dtype == np.float32
    assert heat.af.groupby("time.month").max().dtype == np.float32


def test_a_calendar_of_360_days(held):
    days = xr.date_range("2001-01-01", periods=6, freq="20D", calendar="360_day", use_cftime=True)
    model = xr.Dataset({"rain": ("time", np.arange(6.0)), "end": ("time", days)}, {"time": days})
    xr.testing.assert_identical(held(model).af.mean("time").compute(), model.mean("time"))
    found = held(model).af.resample(time="MS").mean().compute()
    xr.testing.assert_identical(found, model.resample(time="MS").mean())


def test_bools_with_gaps_are_numbers(held):
    is_hot = held(series([True, False, True, True, False]))
    shifted = is_hot.shift(t=1)
    assert shifted.dtype == object
    assert shifted.af.mean() == 0.75
    assert shifted.af.weighted(series([9, 1, 3, 0, 0])).mean() == 0.25
    assert is_hot.af.coarsen(t=2, boundary="pad").sum().values.tolist() == [1, 2, 0]
    assert is_hot.af.rolling(t=2, min_periods=1).max().values.tolist() == [1, 1, 1, 1, 1]


@pytest.mark.parametrize(
    "groupers",
    [
        {"time": SeasonGrouper(["DJFM", "MAMJ"])},
        {"site": UniqueGrouper(labels=[6, 4, 5])},
        {"site": UniqueGrouper()},
    ],
    ids=["overlapping", "listed", "single"],
)
def test_unusual_groups(weather, groupers):
    heat = weather.heat
    xr.testing.assert_allclose(heat.af.groupby(groupers).std(), heat.groupby(groupers).std())


def test_groups_along_a_stacked_dimension(weather):
    stacked = weather.heat.stack(sample=["time", "site"])
    xr.testing.assert_allclose(stacked.af.groupby("site").mean(), stacked.groupby("site").mean())


def test_a_file_on_disk(weather, tmp_path):
    weather[["heat"]].to_netcdf(tmp_path / "weather.nc", engine="scipy")
    with xr.open_dataset(tmp_path / "weather.nc", engine="scipy") as stored:
        found = stored.af.groupby("time.month").std()
        xr.testing.assert_allclose(found, stored.groupby("time.month").std())


def test_the_option_to_drop_attributes(weather):
    with xr.set_options(keep_attrs=False):
        for result in (weather.af.mean(), weather[["heat"]].af.rolling(time=2).mean()):
            assert result.attrs == result.heat.attrs == {}


def test_several_results_from_one_pass(weather, held):
    accessor, numbers = held(weather).af, weather.drop_vars("note")
    pairs = [
        (accessor.describe("time", ddof=1), ["count", "mean", "std", "min", "max"]),
        (accessor.minmax("time"), ["min", "max"]),
        (accessor.var_mean("time", ddof=1), ["var", "mean"]),
        (accessor.std_mean("time", ddof=1), ["std", "mean"]),
    ]
    for results, names in pairs:
        for found, name in zip(results, names, strict=True):
            options = {"ddof": 1} if name in ("var", "std") else {}
            xr.testing.assert_allclose(found, getattr(numbers, name)("time", **options))
            assert (found.attrs, found.heat.attrs) == (weather.attrs, weather.heat.attrs)
    least, _ = held(weather.heat).af.minmax("time", skipna=False)
    xr.testing.assert_identical(least.compute(), weather.heat.min("time", skipna=False))


def test_the_statistics_that_xarray_lacks(weather, held):
    heat, accessor = weather.heat, held(weather.heat).af
    xr.testing.assert_equal(accessor.allnan("time"), heat.isnull().all("time"))
    xr.testing.assert_equal(accessor.anynan("time"), heat.isnull().any("time"))
    xr.testing.assert_equal(accessor.all_finite("time"), np.isfinite(heat).all("time"))
    xr.testing.assert_equal(accessor.all_between(0, 400, "time"), (heat < 400).all("time"))
    xr.testing.assert_allclose(accessor.norm("time"), np.sqrt((heat**2).sum("time")))
    scores = held(weather).af.standardize("time")
    xr.testing.assert_allclose(scores.heat, (heat - heat.mean("time")) / heat.std("time"))
    xr.testing.assert_identical(scores.note.compute(), weather.note)


def test_a_variable_without_the_window_is_left_alone(weather):
    counts = weather.af.rolling(site=2).count()
    xr.testing.assert_identical(counts.storms, weather.storms)


def test_text_is_dropped_from_arithmetic_and_ordered_by_xarray(weather):
    assert list(weather.af.var("time")) == ["heat", "storms"]
    assert weather.af.var("time").storms == pytest.approx(
        statistics.pvariance(weather.storms.values.tolist())
    )
    assert weather.af.max("time").note == "f"
    assert weather.note.af.argmax("time") == 5
    assert weather.time.af.idxmin() == weather.time[0]


def test_the_checks_see_gaps_in_times_and_objects(weather, held):
    ends = weather.time.where(weather.storms.time.dt.day != 15).variable
    words = ("time", np.array(["a", None, *"cdef"], object))
    dataset = held(weather.assign(end=ends, word=words, lag=weather.time - weather.time[0]))
    wanted = {"heat": True, "storms": False, "end": True, "word": True, "lag": False}
    assert {name: bool(each) for name, each in dataset.af.anynan().items()} == wanted
    assert {name: not each for name, each in dataset.af.all_finite().items()} == wanted
    assert not any(dataset.af.allnan().values())
    dates = dataset.af.all_between(np.datetime64("2020"), np.datetime64("2021"))
    assert {name: bool(each) for name, each in dates.items()} == {"end": False}
    assert not held(series([True, False])).shift(t=1).af.all_between(0, 1)


def test_no_check_of_a_dataset_drops_a_variable_with_gaps():
    objects = xr.Dataset(
        {"a": series(np.array([1, 99], object)), "b": series(["p", "q"]).astype("O")}
    )
    assert dict(objects.af.all_between(0, 5).data_vars) == {"a": False}
    with pytest.raises(TypeError, match="NumPy or Dask arrays"):
        xr.Dataset({"a": ("t", pd.array([1, None]))}).af.all_finite()


def test_a_weighted_sum_of_integers_does_not_wrap(held):
    values, weights = held(series([2**62, 1])), series([4, 1])
    with pytest.raises(OverflowError, match="convert the weights to float64"):
        values.af.weighted(weights).sum().compute()
    assert values.af.weighted(weights.astype(float)).sum() == 2.0**64


def test_a_quantile_of_float32_is_not_rounded_to_it(held):
    values = held(series(np.float32([2**24, 2**24 + 2]), k=[0, 0]))
    assert values.af.quantile(0.5).values == 2**24 + 1
    assert values.af.groupby("k").quantile([0.5], method="midpoint").values == 2**24 + 1


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.af.standardize(),
        lambda x: x.to_dataset().af.standardize().heat,
        lambda x: x.af.norm(),
        lambda x: x.af.describe().count,
        lambda x: x.af.describe().std,
        lambda x: x.af.var_mean()[0],
        lambda x: x.af.all_finite(),
    ],
)
def test_attributes_of_the_old_values_do_not_mask_the_new(tmp_path, call):
    attrs = {"units": "K", "valid_range": [270.0, 300.0], "source": "buoy"}
    heat = xr.DataArray(
        [280.0, 290], {"t": ("t", [0, 1], {"units": "m"})}, name="heat", attrs=attrs
    )
    heat.encoding = {"dtype": "int16", "scale_factor": 0.5, "add_offset": 280, "_FillValue": -1}
    found = call(heat)
    found.to_netcdf(tmp_path / "x.nc")
    with netCDF4.Dataset(tmp_path / "x.nc") as file:
        assert file["heat"][...].tolist() == found.values.tolist()
    assert (found.attrs["source"], heat.attrs) == ("buoy", attrs)
    scores = heat.af.standardize()
    assert (scores.attrs, scores.t.attrs) == ({"source": "buoy"}, {"units": "m"})


def test_the_label_of_an_extreme_of_objects(held):
    values = np.array([[1, np.nan], [0, np.nan]], object)
    array = xr.DataArray(values, {"t": [5, 6]}, ("t", "y"))
    xr.testing.assert_identical(held(array).af.idxmin("t").compute(), array.idxmin("t"))
    assert array.af.idxmax("t", fill_value=-1).values.tolist() == [5, -1]


@pytest.mark.parametrize("restore", [False, True])
def test_the_other_keywords_of_groups(weather, restore):
    area = xr.DataArray(np.arange(6).reshape(2, 3), dims=("level", "site"))
    heat = weather.heat.expand_dims(level=2, axis=2).assign_coords(area=area)
    for group in (
        lambda x: x.resample(time="40D", skipna=True, restore_coord_dims=restore),
        lambda x: x.groupby("time.month", restore_coord_dims=restore),
        lambda x: x.groupby_bins("time.day", [0, 9, 31], restore_coord_dims=restore),
    ):
        found, wanted = group(heat.af).max(), group(heat).max()
        xr.testing.assert_identical(found, wanted)
        assert found.area.dims == wanted.area.dims


def test_a_sum_of_objects_on_dask_computes_nothing():
    def refuse(*_, **__):
        raise AssertionError("computed")

    lazy = series([True, False, True]).shift(t=1).chunk(2)
    with dask.config.set(scheduler=refuse):
        results = [lazy.af.sum(), lazy.af.std(), lazy.af.anynan(), lazy.af.rolling(t=2).sum()[-1]]
    assert [float(each) for each in results] == [1, 0.5, 1, 1]


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_a_weighted_mean_beside_the_bounds_of_time(held, calendar):
    days = xr.date_range("2001-01-01", periods=3, calendar=calendar).values
    bounds = ("time", "side"), np.stack([days[:-1], days[1:]], 1)
    model = xr.Dataset({"heat": (("time", "lat"), [[1.0, 5], [2, 6]]), "time_bnds": bounds})
    found = held(model).af.weighted(xr.DataArray([3, 1], dims="lat")).mean("lat")
    assert found.heat.values.tolist() == [2, 3]
    xr.testing.assert_equal(found.time_bnds, model.time_bnds)
    found = held(model).af.weighted(xr.DataArray([0, 1], dims="time")).mean("time")
    xr.testing.assert_equal(found.time_bnds, model.time_bnds[1])


def test_a_trend_and_a_correlation_far_from_zero(held):
    x = held(series(1e9 + np.array([1, 2, np.nan, 4]), t=1e15 + np.arange(4)))
    assert x.af.polyfit("t", 1).polyfit_coefficients.values.tolist() == [1, 1e9 + 1 - 1e15]
    assert x.af.corr(-x.t) == -1
    assert axisfold.xarray.cov(x, x.t, ddof=0) == pytest.approx(14 / 9, 1e-15)


def test_a_line_needs_two_points_and_with_skipna_false_all(held):
    values = [[1, np.nan, 1], [2, 5, np.nan], [3, np.nan, 3]]
    x = held(xr.DataArray(values, {"t": [0, 1, 2]}, ("t", "y")))
    for skipna, slopes in ((None, [1, np.nan, 1]), (False, [1, np.nan, np.nan])):
        np.testing.assert_array_equal(x.af.polyfit("t", 1, skipna).polyfit_coefficients[0], slopes)


def test_lines_along_a_calendar_of_360_days():
    days = xr.date_range("2001-01-01", periods=9, freq="20D", calendar="360_day", use_cftime=True)
    rain = series([1, np.nan, 4], t=days[[0, 1, 8]])
    xr.testing.assert_allclose(rain.af.polyfit("t", 1), rain.polyfit("t", 1), atol=0)
    xr.testing.assert_allclose(rain.af.interpolate_na("t"), rain.interpolate_na("t"))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "cov", "corr"])
def test_fading_weights_are_those_of_pandas(held, name):
    values, other = pd.Series([np.nan, 1, 4, np.nan, 2, 9]), pd.Series([3.0, 1, 5, 2, 2, 7])
    is_pair = name in ("cov", "corr")
    fading = held(series(values.values)).af.rolling_exp({"t": 2}, "halflife")
    found = getattr(fading, name)(*[series(other.values)] * is_pair)
    expected = getattr(values.ewm(halflife=2), name)(*[other] * is_pair)
    np.testing.assert_allclose(found, expected, 1e-14)


def test_negative_weights_in_memory_or_lazy(held):
    weighted = series([1.0, 5, np.nan]).af.weighted(held(series([-1.0, 3, 9])))
    assert (weighted.sum(), weighted.mean(), weighted.sum_of_weights()) == (14, 7, 2)
    assert series([1.0, 5]).af.weighted(held(series([-1, 1]))).mean().isnull()


def test_fills_of_times_and_complex_numbers(held):
    dates = np.array(["2020", "NaT", "2022"], "M8[ns]")
    assert held(series(dates)).af.ffill("t").values[1] == dates[0]
    waves = held(series([2j, complex(7, np.nan), 4]))
    assert waves.af.bfill("t").values.tolist() == [2j, 4, 4]
    assert waves.af.interpolate_na("t").values.tolist() == [2j, 2 + 1j, 4]


def test_text_with_gaps_in_groups(held):
    words = held(series(np.array([None, "b", "a", None, "c"], object), k=[0, 0, 0, 1, 2]))
    groups = words.af.groupby("k")
    assert groups.count().values.tolist() == [2, 0, 1]
    assert groups.first().fillna("").values.tolist() == ["b", "", "c"]
    assert groups.min().fillna("").values.tolist() == ["a", "", "c"]


def test_arithmetic_on_groups_leaves_the_other_operand_alone(weather):
    groups = weather.heat.af.groupby("time.month")
    means = groups.mean().assign_coords(source="model")
    before = means.copy(deep=True)
    anomalies = groups - means
    xr.testing.assert_identical(means, before)
    xr.testing.assert_identical(anomalies, weather.heat.groupby("time.month") - before)


def test_positions_in_a_window_over_two_dimensions(rng, held):
    x = xr.DataArray(rng.permutation(30).reshape(5, 6) * 1.0, dims=("a", "b"))
    shape = {"dim": {"b": 3, "a": 2}, "min_periods": 1, "center": {"b": True}}
    views = x.rolling(**shape).construct(b="wb", a="wa").stack(w=["wb", "wa"])
    np.testing.assert_array_equal(held(x).af.rolling(**shape).argmax(), views.argmax("w"))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.af.rolling(time=31).median(),
        lambda x: x.af.rolling(time=31).argmax(),
        lambda x: x.af.groupby("time.dayofyear").quantile(0.9),
        lambda x: x.af.groupby("time.dayofyear").median(...),
        lambda x: x.af.groupby(["time.month", "time.day"]).std(),
        lambda x: x.af.resample(time="2D").median(),
    ],
)
def test_a_graph_grows_with_the_chunks_and_not_with_groups_or_windows(rng, call):
    days = pd.date_range("2000", periods=2000)
    x = xr.DataArray(rng.random((2000, 3)), {"time": days}, ("time", "site"))
    lazy = call(x.chunk(time=500))
    assert len(lazy.data.dask) <= 25 * 4
    xr.testing.assert_allclose(lazy, call(x))


class WithUnits(np.ndarray):
    def __array_function__(self, *arguments):
        return super().__array_function__(*arguments)


@pytest.mark.parametrize(
    ("error", "text", "call"),
    [
        (AttributeError, "'diff'.*leave out .af", lambda w: w.af.diff("time")),
        (AttributeError, "'quantile'", lambda w: w.af.weighted(w.storms).quantile(0.5)),
        (AttributeError, "'map'", lambda w: w.af.resample(time="MS").map(abs)),
        (ValueError, "cubic", lambda w: w.heat.af.quantile(0.5, method="cubic")),
        (ValueError, "-1", lambda w: w.heat.af.weighted(-1 + 0 * w.storms).var()),
        (ValueError, "degree 1", lambda w: w.heat.af.polyfit("time", 2)),
        (TypeError, "'full'", lambda w: w.heat.af.polyfit("time", 1, full=True)),
        (ValueError, "'cubic'", lambda w: w.heat.af.interpolate_na("time", "cubic")),
        (TypeError, "'fill_value'", lambda w: w.heat.af.interpolate_na("time", fill_value=0)),
        (ValueError, "must rise", lambda w: w.heat[::-1].af.interpolate_na("time")),
        (TypeError, "a duration", lambda w: w.heat.af.interpolate_na("time", max_gap=3)),
        (ValueError, "span is 0", lambda w: w.af.rolling_exp(time=0)),
        (TypeError, "not a Dataset", lambda w: w.af.corr(w.heat)),
        (ValueError, "all or none", lambda w: w.af.groupby(["storms", "site"]).sum("site")),
        (ValueError, "one group", lambda w: w.af.groupby_bins("site", [4, 6]).cumsum()),
        (TypeError, "complex128", lambda w: (w.heat * 1j).af.rolling(time=2).prod()),
        (ValueError, "missing values", lambda w: w.heat.af.weighted(w.heat)),
        (ValueError, "skipna", lambda w: w.heat.af.rolling(time=2).mean(skipna=False)),
        (ValueError, "min_periods", lambda w: w.heat.af.rolling(time=2).sum(min_count=1)),
        (ValueError, "depth", lambda w: w.af.mean("depth")),
        (ValueError, "depth", lambda w: w.af.groupby("time.month").mean("depth")),
        (ValueError, "one name", lambda w: w.af.argmax(["time"])),
        (ValueError, "one dimension", lambda w: w.af.resample(time="MS", site="MS")),
        (ValueError, "chunked", lambda w: w.chunk().af.groupby("storms")),
        (KeyError, "depth", lambda w: w.af.rolling(depth=2)),
        (KeyError, "depth", lambda w: w.af.groupby("depth")),
        (TypeError, "<U1", lambda w: w.note.af.mean()),
        (TypeError, "<U1", lambda w: w.af.rolling(time=2).mean()),
        (TypeError, "not '7'", lambda w: series(np.array([1, "7"], object)).af.sum()),
        (TypeError, "squeeze", lambda w: w.af.groupby("site", squeeze=False)),
        (TypeError, "times", lambda w: w.time.af.std()),
        (TypeError, "complex128", lambda w: (w.heat * 1j).af.max()),
        (TypeError, "complex128", lambda w: (w.heat * 1j).af.weighted(w.storms).var()),
        (TypeError, "low has 1", lambda w: w.heat.af.all_between(w.site, 9)),
        (TypeError, "WithUnits", lambda w: series(np.ones(2).view(WithUnits)).af.mean()),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(weather, error, text, call):
    with pytest.raises(error, match=text):
        call(weather)

"""Which of xarray's calls are served. test_xarray_random.py compares many more outcomes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import axisfold as af
from axisfold._xarray.labels import RELEASE


@pytest.fixture(autouse=True)
def _without_compiling():
    with xr.set_options(use_numbagg=False, use_bottleneck=True):
        yield


@pytest.fixture
def heat(rng):
    values = rng.normal(280, 5, (70, 3)).astype(np.float32)
    values[1, 0] = values[:, 2] = np.nan
    coords = {"time": pd.date_range("2020-01-15", periods=70), "site": [4, 5, 6]}
    return xr.DataArray(values, coords, name="heat", attrs={"units": "K"})


def accelerated(call, *arguments):
    with af.accelerate(min_size=0) as run:
        return call(*arguments), run.tallies


SERVED = {
    "DataArray.median": lambda x: x.median("time"),
    "DataArray.sum": np.sum,
    "DataArray.cumsum": lambda x: x.cumsum("time"),
    "DataArray.idxmax": lambda x: x.idxmax("time"),
    "DataArray.rank": lambda x: x.rank("time"),
    "DataArray.interpolate_na": lambda x: x.interpolate_na("time"),
    "DataArray.polyfit": lambda x: x.polyfit("time", 1),
    "Dataset.max": lambda x: x.to_dataset().assign(end=x.time).max("time"),
    "DataArrayGroupBy.quantile": lambda x: x.groupby("time.month").quantile([0.1, 0.9]),
    "DataArrayGroupBy.median": lambda x: x[:, :2].groupby("time.month").median(),
    "DatasetGroupBy.mean": lambda x: x.to_dataset().groupby("time.month").mean(),
    "DatasetGroupBy.sum": lambda x: x.to_dataset().groupby(["time.month", "time.day"]).sum(),
    "DataArrayResample.max": lambda x: x.resample(time="MS").max(),
    "DataArrayRolling.sum": lambda x: x.rolling(time=5, center=True).sum(),
    "DataArrayCoarsen.sum": lambda x: x.coarsen(time=7).sum(),
    "DataArrayWeighted.std": lambda x: x.weighted(x.site).std("site"),
    "RollingExp.std": lambda x: (x - 280).fillna(0).rolling_exp(time=4).std()[1:],
    "corr": lambda x: xr.corr(x[:, :2], x.time.dt.day, "time"),
}
# Without its helper, xarray warns, takes a route that is handed back, or cannot run the call.
HELPERS = {
    "DataArrayGroupBy.quantile": "flox",
    "DatasetGroupBy.sum": "flox",
    "RollingExp.std": "numbagg",
}


@pytest.mark.parametrize("name", SERVED)
def test_a_usual_call_is_served_with_xarrays_result(heat, name):
    if name in HELPERS:
        pytest.importorskip(HELPERS[name])
    found, tallies = accelerated(SERVED[name], heat)
    expected = SERVED[name](heat)
    assert tallies[f"xarray.{name}"].served == 1
    xr.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-20)
    xr.testing.assert_identical(xr.zeros_like(found), xr.zeros_like(expected))


@pytest.mark.parametrize("has_categories", [False, True], ids=["flox", "kept from flox"])
@pytest.mark.parametrize("name", ["count", "sum", "prod", "mean", "std", "min", "median", "last"])
def test_empty_groups_beside_groups_of_nan(heat, name, has_categories):
    heat = heat[np.r_[:20, 50:70]].astype(float)
    if has_categories:
        heat = heat.assign_coords(kind=("time", pd.Categorical(["a", "b"] * 20)))
    for groups in (heat.resample(time="10D"), heat.groupby(["time.month", "time.day"])):
        found, tallies = accelerated(lambda each: getattr(each, name)(), groups)
        # Before 2026.9, xarray lets NumPy warn of the deviation of nothing.
        warns = name == "std" and has_categories and RELEASE < (2026, 9)
        assert tallies[f"xarray.{type(groups).__name__}.{name}"].served == (not warns)
        xr.testing.assert_allclose(found, getattr(groups, name)())


class Subclass(xr.DataArray):
    __slots__ = ()


@pytest.mark.parametrize(
    ("reason", "call"),
    [
        ("keepdims", lambda x: x.sum("time", keepdims=True)),
        ("a dtype is given", lambda x: x.sum(dtype="f8")),
        ("subclass", lambda x: Subclass(x).sum()),
        ("an iterator", lambda x: x.sum(dim for dim in ["time"])),
        ("infinity", lambda x: x.where(x < 285, np.inf).rolling(time=3).sum()),
        ("as quick", lambda x: x.cumprod("site")),
        ("on Dask", lambda x: x.chunk(time=9).rolling(time=3).sum()),
        ("does not fit", lambda x: xr.DataArray(np.full((4, 2), 2**62)).sum("dim_0")),
    ],
)
def test_what_would_differ_is_handed_back_with_its_reason(heat, reason, call):
    found, tallies = accelerated(call, heat)
    assert any(reason in each for tally in tallies.values() for each in tally.refused)
    xr.testing.assert_identical(found.compute(), call(heat).compute())


def test_a_quantile_of_land_is_served_with_numpys_warning(heat):
    with pytest.warns(RuntimeWarning, match="All-NaN slice"):
        _, tallies = accelerated(lambda: heat.quantile(0.9, "time", method="median_unbiased"))
    assert tallies["xarray.DataArray.quantile"].served == 1


def test_no_accessor_is_added(run_python):
    program = """
        import axisfold, xarray as xr
        with axisfold.accelerate(min_size=0) as run:
            xr.DataArray([1.0, 2]).mean()
        print(run.tallies["xarray.DataArray.mean"].served, hasattr(xr.DataArray, "af"))
    """
    assert run_python(program) == "1 False"


def test_a_graph_runs_where_nothing_is_switched_on(heat, run_python, tmp_path):
    cloudpickle = pytest.importorskip("cloudpickle")
    lazy, tallies = accelerated(lambda x: x.sum("time") + x.std("time"), heat[:, :2].chunk(time=9))
    assert (
        tallies["xarray.DataArray.sum"].served == tallies["xarray.DataArray.std"].handed_back == 1
    )
    (tmp_path / "graph").write_bytes(cloudpickle.dumps(lazy))
    program = f"""
        import pickle
        print(pickle.load(open({str(tmp_path / "graph")!r}, "rb")).values.tolist())
    """
    assert run_python(program) == str(lazy.values.tolist())


def test_an_overflow_that_stays_still_warns(heat):
    with pytest.warns(RuntimeWarning, match="overflow"):
        found, _ = accelerated(lambda x: x.sum("time"), heat * 1e35)
    assert found[0] == np.inf


def test_a_rolled_array_has_coordinates_of_its_own(heat):
    heat = heat.assign_coords(lon=("site", [350.0, 351, 352]))
    found, tallies = accelerated(lambda: heat.rolling(time=3).max())
    found.lon.values[:] -= 360
    assert tallies["xarray.DataArrayRolling.max"].served == 1
    assert heat.lon.values.tolist() == [350, 351, 352]


@pytest.mark.parametrize("use_flox", [False, True])
def test_groups_of_a_dataset_have_xarrays_encoding(heat, use_flox):
    dataset = heat.astype(float).to_dataset()
    dataset.encoding = {"unlimited_dims": {"time"}}
    with xr.set_options(use_flox=use_flox):
        found, tallies = accelerated(lambda: dataset.resample(time="MS").sum())
        assert found.encoding == dataset.resample(time="MS").sum().encoding
    assert tallies["xarray.DatasetResample.sum"].served == 1

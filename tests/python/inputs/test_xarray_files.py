"""A variable that `open_dataset` has left in its file is reduced block by block."""

import tracemalloc

import numpy as np
import pytest
import xarray as xr

import axisfold as af
import axisfold.xarray
from axisfold._inputs import disk, xarray

BOX_BYTES = 1 << 17
PACKED = {"dtype": "i2", "scale_factor": np.float32(0.01), "_FillValue": -999}
FORMATS = {
    "netCDF4": ("netcdf4", {}),
    "netCDF4, packed in chunks": ("netcdf4", {**PACKED, "chunksizes": (4, 30, 64)}),
    "netCDF3": ("scipy", {}),
    "zarr": ("zarr", {"chunks": (50, 10, 64)}),
}


def latitudes(x):
    """In another order than the variable's, and with one that it lacks."""
    return xr.DataArray(np.arange(1.0, 32), {"lat": np.arange(30, -1, -1)})


CALLS = {
    "mean": lambda x: x.af.mean("time"),
    "sum": lambda x: x.af.sum("time", min_count=2),
    "std of all": lambda x: x.af.std(ddof=1),
    "max": lambda x: x.af.max(["lat", "lon"], skipna=False),
    "count": lambda x: x.af.count("time"),
    "describe": lambda x: x.af.describe("time").std,
    "all_between": lambda x: x.af.all_between(-3, 3, "time"),
    "norm": lambda x: x.af.norm("time"),
    "idxmax": lambda x: x.af.idxmax("time"),
    "median": lambda x: x.af.median("lon"),
    "quantile": lambda x: x.af.quantile([0.1, 0.9], ["lat", "lon"]),
    "groups": lambda x: x.af.groupby("time.month").mean(),
    "groups of all": lambda x: x.af.groupby("time.month").std(...),
    "two keys": lambda x: x.af.groupby(["time.year", "time.quarter"]).max(),
    "a selection": lambda x: x.isel(time=slice(3, None), lon=slice(None, None, -1)).af.min("time"),
    "weighted": lambda x: x.af.weighted(latitudes(x).sel(lat=x.lat)).mean(["lat", "lon"]),
    "weights": lambda x: x.af.weighted(latitudes(x).sortby("lat")[1:]).sum_of_squares("lat"),
}


@pytest.fixture(autouse=True)
def _small_boxes(monkeypatch):
    monkeypatch.setattr(disk, "BLOCK_BYTES", BOX_BYTES)
    monkeypatch.setattr(xarray, "BLOCK_BYTES", BOX_BYTES)


@pytest.fixture(scope="module", params=FORMATS)
def open_file(request, tmp_path_factory):
    engine, encoding = FORMATS[request.param]
    rng = np.random.default_rng(5)
    values = rng.standard_normal((1000, 30, 64), np.float32)
    values[rng.random(values.shape) < 0.1] = values[:, 0, 0] = np.nan
    coords = {"time": xr.date_range("2020", periods=1000), "lat": np.arange(30)}
    heat = (("time", "lat", "lon"), values, {"units": "K"})
    dataset = xr.Dataset({"heat": heat, "height": ("lat", np.arange(30.0))}, coords)
    path = tmp_path_factory.mktemp("files") / "heat"
    if engine == "zarr":
        dataset.to_zarr(path, encoding={"heat": encoding}, zarr_format=2)
    else:
        dataset.to_netcdf(path, engine=engine, encoding={"heat": encoding})
    return lambda: xr.open_dataset(path, engine=engine)


def in_little_memory(call, open_file):
    """The result of `call` on the file, for which it may take half of the variable's size.

    Now and then Python renews its table of interned strings, which takes megabytes in a long test
    run, but never twice in a row. So a call that takes too much gets one more, freshly opened file.
    """
    for _ in range(2):
        with open_file() as file:
            tracemalloc.start()
            try:
                found, peak = call(file), tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()
            if peak < file.heat.nbytes / 2:
                return found
    pytest.fail(f"the call took {peak:,} bytes")


@pytest.mark.parametrize("variables", ["heat", ["heat"]], ids=["DataArray", "Dataset"])
@pytest.mark.parametrize("name", CALLS)
def test_a_reduction_loads_a_part_at_a_time(open_file, name, variables):
    with open_file() as file:
        wanted = CALLS[name](file.load()[variables])
    found = in_little_memory(lambda file: CALLS[name](file[variables]), open_file)
    xr.testing.assert_allclose(found, wanted, rtol=1e-6)
    xr.testing.assert_identical(xr.zeros_like(found), xr.zeros_like(wanted))


def test_the_plain_functions_read_it_so_too(open_file):
    found = in_little_memory(lambda file: af.nanmax(file.heat, 0), open_file)
    with open_file() as file:
        np.testing.assert_array_equal(found, file.heat.max("time"), strict=True)


def test_a_variable_without_the_dimension_comes_back_as_an_array(open_file):
    with open_file() as file:
        found = file.assign(other=("depth", [1.0, 3])).af.mean("depth")
        assert type(found.heat.data) is np.ndarray
        xr.testing.assert_equal(found.heat, file.heat)


def test_an_array_in_memory_is_not_cut(open_file):
    with open_file() as file:
        assert xarray.is_unloaded(file.heat.variable)
        assert not xarray.is_unloaded(file.heat.chunk().variable)
        assert not xarray.is_unloaded(file.heat.load().variable)
        assert not xarray.is_unloaded(file.heat[::2].T.variable)

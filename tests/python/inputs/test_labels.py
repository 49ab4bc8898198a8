"""Operands that carry names or an index are matched by them, or refused. Never by position."""

import itertools
import pickle
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
import zarr
from astropy.table import Table

import axisfold as af

GRID = xr.DataArray([[10, 10], [30, 30]], {"lat": [0, 60], "lon": [0, 60]})
SERIES = pd.Series([1, 2, 30, 40], list("abcd"))
FRAME = pd.DataFrame({"u": [1.0, 2, 3], "v": [100.0, 200, 300]}, list("abc"))


def test_weights_lie_along_the_dimension_that_they_name():
    weights = xr.DataArray([3, 1], {"lat": [0, 60]})
    for each in (weights, weights[::-1], weights.variable, weights.to_series(), weights.chunk(1)):
        assert af.mean(GRID, weights=each) == af.mean(GRID.T, weights=each) == 15
        assert af.Moments().update(GRID, weights=each).mean() == 15
    assert af.mean(GRID, 1, weights=weights).tolist() == [10, 30]


def test_labels_of_groups_follow_the_index():
    labels = pd.Series([1, 1, 0, 0], list("dcba"))
    assert af.group_nansum(SERIES, labels).tolist() == [3, 70]
    assert af.group_nansum(SERIES[1:], labels).tolist() == [2, 70]
    assert af.group_nansum(dd.from_pandas(SERIES, 2), labels.astype("Int8")).tolist() == [3, 70]


@pytest.mark.parametrize("order", list(itertools.permutations("tyx")))
def test_every_operand_in_any_order_of_dimensions_and_labels(rng, order):
    coords = {"t": [5, 1, 3], "y": list("pqr"), "x": pd.date_range("2020", periods=3)}
    x, other = (xr.DataArray(rng.random((3, 3, 3)), coords) for _ in range(2))

    def shuffled(array):
        moved = array.transpose(*(dim for dim in order if dim in array.dims))
        return moved.isel({dim: rng.permutation(3) for dim in array.dims})

    plane, labels = other.isel(y=0, drop=True), (other[:, 0] * 3).astype(int).drop_vars("y")
    for operand, bare in ((other, other.values), (plane, plane.values[:, None])):
        for call in (
            lambda x, o: af.var(x, 0, weights=o),
            lambda x, o: af.var(x, (2, 0), mean=o),
            lambda x, o: af.sum(x, 1, where=o > 0.4),
            lambda x, o: af.all_between(x, o, 1, ()),
            lambda x, o: af.all_between(x, 0, o, ()),
            lambda x, o: af.nanmedian(x, 2, where=o > 0.2),
            lambda x, o: af.standardize(x, 0, where=o > 0.2),
            lambda x, o: af.Moments(0).update(x, weights=o).var(),
        ):
            np.testing.assert_allclose(call(x, shuffled(operand)), call(x.values, bare), 1e-14)
    for axis, bare in (((0, 2), labels.values), ((2, 0), labels.values.T)):
        found = af.group_nansum(x, shuffled(labels), axis)
        np.testing.assert_array_equal(found, af.group_nansum(x.values, bare, axis))


def test_a_series_lies_along_the_axis_of_a_frame_that_has_its_labels():
    rows, columns = pd.Series([0, 0, 1], list("cba")), pd.Series([0, 1], list("vu"))
    assert af.mean(FRAME, weights=rows) == 50.5
    assert af.mean(FRAME, weights=columns) == 2
    assert af.sum(FRAME, 0, where=rows == 1).tolist() == [1, 100]
    assert af.var(FRAME, 1, mean=FRAME.mean(axis=1)).tolist() == af.var(FRAME, 1).tolist()
    assert af.var(FRAME, 0, mean=FRAME.agg(["mean"])[["v", "u"]]).tolist() == [2 / 3, 2e4 / 3]
    assert af.sum(FRAME, where=(FRAME > 250).T.iloc[::-1]) == 300
    assert af.sum(FRAME, 0, weights=rows.to_frame()).tolist() == [1, 100]


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, Table, pd.DataFrame])
def test_columns_are_matched_by_name(make):
    x = make({"u": [1.0, 2], "v": [100.0, 200]})
    assert af.sum(x, where=make({"v": [False, False], "u": [True, True]})) == 3
    assert af.all_between(x, 0, make({"v": [200], "u": [2]}))
    assert af.all_between(x, 0, pd.Series({"v": 200, "u": 2}))
    with pytest.raises(ValueError, match="high lacks the label 'v' of x's axis 1"):
        af.all_between(x, 0, make({"w": [200], "u": [2]}))


def test_dimensions_of_arrays_on_disk(tmp_path):
    with netCDF4.Dataset(tmp_path / "x.nc", "w") as nc, h5py.File(tmp_path / "x.h5", "w") as h5:
        dims = [nc.createDimension(name, 2) for name in GRID.dims]
        x, weights = nc.createVariable("x", "f8", dims), nc.createVariable("w", "f8", dims[:1])
        x[:], weights[:] = GRID.values, [3, 1]
        dataset = h5.create_dataset("x", data=GRID.values)
        dataset.dims[0].label, dataset.dims[1].label = GRID.dims
        for stored in (x, dataset, zarr.array(GRID.values, dimension_names=GRID.dims)):
            assert af.mean(stored, weights=weights) == 15


@pytest.mark.parametrize(
    ("x", "weights", "message"),
    [
        (GRID, xr.DataArray([3, 1], dims="y"), r"dimension 'y', but x has only \('lat', 'lon'\)"),
        (GRID, xr.DataArray([3, 1], {"lat": [0, 61]}), "lacks the label 60 of x's axis 'lat'"),
        (SERIES, pd.Series([1, 2, 3, 4]), "lacks the label 'a' of x's axis 0"),
        (SERIES, pd.Series([1], ["a"]), "lacks the label 'b'"),
        (SERIES, pd.Series(1, list("aabc")), "has a label twice"),
        (FRAME, pd.Series(1, list("xyz")), "lacks the label 'a'"),
    ],
)
def test_labels_that_do_not_fit_are_refused(x, weights, message):
    with pytest.raises(ValueError, match=f"weights .*{message}.*pass its values as a NumPy array"):
        af.mean(x, 0, weights=weights)
    found = af.mean(x, 0, weights=weights.to_numpy())
    np.testing.assert_array_equal(found, af.mean(x.to_numpy(), 0, weights=weights.to_numpy()))


def test_equal_labels_may_repeat_or_be_nan():
    for index in (list("aabb"), [1, np.nan, np.nan, 2], pd.array([1, None, 2, 2])):
        x = SERIES.set_axis(index)
        assert af.sum(x, where=x.set_axis(list(index)) > 2) == 70


def test_operands_must_agree_where_x_has_no_labels():
    for x in (SERIES.to_numpy(), da.from_array(SERIES.to_numpy(), 2)):
        where = (SERIES > 1)[::-1]
        with pytest.raises(
            ValueError, match=r"has the label 'd' where weights has 'a'.*same order"
        ):
            af.sum(x, weights=SERIES, where=where)
        assert af.sum(x, weights=SERIES, where=where[SERIES.index]) == 2504


def test_the_items_of_a_list_are_matched():
    assert af.sum([SERIES, SERIES[::-1]], 0).tolist() == [2, 4, 60, 80]
    assert af.sum([GRID, GRID.T], 0).tolist() == [[20, 20], [60, 60]]
    with pytest.raises(ValueError, match=r"x\[1\] lacks the label 'a'"):
        af.sum([SERIES, SERIES.reset_index(drop=True)], 0)


def test_gathered_sums_are_matched():
    sums, counts = FRAME * 2, pd.Series([2, 2, 2], list("cba"))
    squares = (FRAME**2 * 2).iloc[::-1, ::-1]
    found = af.sync_batch_norm_gather_stats(
        sums, squares, counts, np.zeros(2), np.ones(2), eps=1e-30
    )
    np.testing.assert_allclose(found, [FRAME.mean(), 1 / FRAME.std(ddof=0)])


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table, pl.DataFrame])
def test_moments_refuse_columns_in_another_order(make):
    first, swapped = make({"u": [1.0], "v": [100.0]}), make({"v": [300.0], "u": [3.0]})
    moments = pickle.loads(pickle.dumps(af.Moments(0).update(first)))
    for call in (moments.update, lambda chunk: moments.merge(af.Moments(0).update(chunk))):
        with pytest.raises(ValueError, match="has the label 'v' where the earlier data has 'u'"):
            call(swapped)
    assert moments.update(pd.DataFrame({"u": [3.0], "v": [300.0]}, [7])).mean().tolist() == [2, 200]


def test_moments_refuse_other_dimensions():
    moments = af.Moments(0).update(GRID)
    with pytest.raises(
        ValueError, match=r"dimension 'lat' where .* has 'lon': transpose or rename"
    ):
        moments.update(GRID.T)
    assert moments.update(GRID.T.transpose(*GRID.dims)).count.tolist() == [4, 4]


@pytest.mark.parametrize(("name", "columns"), [("unit", "ab"), ("labels", "uv")])
def test_stored_moments_keep_their_unit_and_labels(name, columns):
    stored = Path(__file__).parents[1] / "stored" / f"moments-{name}.pickle"
    moments = pickle.loads(stored.read_bytes())
    assert np.asarray(moments.mean()).tolist() == [2, 200]
    with pytest.raises(ValueError, match=r"the earlier data (is in 'km'|has 'u')"):
        moments.update(pd.DataFrame([[1.0, 2]], columns=list(columns[::-1])))


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table, pl.DataFrame, Table])
def test_a_tables_windows_run_down_its_rows(make):
    table = make({"u": [1, 2, 3], "v": [100, 200, 300]})
    assert af.move_mean(table, 2)[1:].tolist() == [[1.5, 150], [2.5, 250]]
    assert af.move_count(table, 3)[:, 0].tolist() == [1, 2, 3]
    assert af.move_mean(table, 2, axis=-1)[:, 1].tolist() == [50.5, 101, 151.5]


@pytest.mark.parametrize("hold", [np.asarray, np.ma.array, zarr.array, da.from_array])
def test_weights_in_the_shape_of_the_reduced_axes(rng, hold):
    x, weights = np.arange(12).reshape(2, 2, 3), [[1, 0], [0, 3]]
    assert np.asarray(af.mean(hold(x), (0, 1), weights=weights)).tolist() == [6.75, 7.75, 8.75]
    x = rng.random((2, 3, 4, 5))
    for axes in [*itertools.permutations(range(4), 2), *itertools.permutations(range(-4, 0), 3)]:
        weights = rng.random([x.shape[a] for a in axes])
        found, wanted = af.mean(hold(x), axes, weights=weights), np.average(x, axes, weights)
        np.testing.assert_allclose(found, wanted, 1e-14)
    np.testing.assert_allclose(af.Moments(axes).update(x, weights=weights).mean(), wanted, 1e-14)
    np.testing.assert_allclose(af.mean(hold(x * 1j), axes, weights=weights), wanted * 1j, 1e-14)


@pytest.mark.parametrize("hold", [np.asarray, np.ma.array, da.from_array])
@pytest.mark.parametrize("axes", [(0, 1), (2, 0), (2, 1)])
def test_weights_with_two_readings_are_refused_with_both(rng, hold, axes):
    x, weights = rng.random((2, 2, 2)), rng.random((2, 2))
    with pytest.raises(ValueError, match="in two ways") as refusal:
        af.mean(hold(x), axes, weights=weights)
    first, _, second = str(refusal.value).split("pass ")[1].partition(" for the reduced axes, or ")
    along, at_end = eval(first), eval(second.removesuffix(" for the last axes"))
    np.testing.assert_allclose(af.mean(hold(x), axes, weights=along), np.average(x, axes, weights))
    np.testing.assert_allclose(af.sum(hold(x), axes, weights=at_end), (x * weights).sum(axes))
    np.testing.assert_allclose(
        af.mean(hold(x), (1, 2), weights=weights), np.average(x, (1, 2), weights)
    )


def test_a_square_frame_with_numbered_axes_leaves_nothing_to_chance():
    square = pd.DataFrame([[1.0, 2, 3], [10, 20, 30], [100, 200, 300]])
    assert af.mean(square, 1, weights=pd.Series([1, 0, 0])).tolist() == [1, 10, 100]
    with pytest.raises(ValueError, match="weights lacks the label 'a' of x's axis 1"):
        af.mean(square.set_axis(list("abc"), axis=1), 1, weights=pd.Series([1, 0, 0]))
    for axis in (0, 1):
        found = af.var(square, axis, mean=square.mean(axis=axis))
        np.testing.assert_allclose(found, square.var(axis=axis, ddof=0))
    with pytest.raises(ValueError, match=r"where has the labels of x's axes \[0, 1\] alike"):
        af.mean(square, 0, where=square[0] > 5)
    assert af.mean(square, 0, where=(square[0] > 5).to_numpy()[:, None])[0] == 55


def test_weights_with_labels_to_spare_and_tables_of_one_column():
    wide = FRAME.assign(w=1.0)
    assert af.sum(wide[:2], 0, weights=wide["u"]).tolist() == [5, 500, 3]
    assert af.sum(FRAME[["v"]], weights=FRAME[["u"]][::-1]) == 1400


def test_the_levels_of_a_multiindex_are_matched_by_name():
    index = pd.MultiIndex.from_product([[0, 1], [0, 1]], names=["a", "b"])
    x, weights = pd.Series([1.0, 2, 3, 4], index), pd.Series([0, 1, 0, 0], index)
    for each in (weights.swaplevel(), weights.swaplevel().sort_index()):
        assert af.mean(x, weights=each) == 2
    stacked = GRID.stack(z=["lat", "lon"])
    assert af.sum(stacked, where=(GRID > 20).stack(z=["lon", "lat"])) == 60
    with pytest.raises(ValueError, match=r"dimension \('lon', 'lat'\) where the earlier data"):
        af.Moments(()).update(stacked).update(GRID.stack(z=["lon", "lat"]))


def test_labels_in_less_usual_places(tmp_path):
    weights = xr.DataArray([3, 1], {"lat": [0, 60]})
    xr.Dataset({"x": GRID, "w": weights}).to_netcdf(tmp_path / "x.nc")
    with h5py.File(tmp_path / "x.nc") as file:
        assert af.mean(file["x"], weights=file["w"]) == 15
    with netCDF4.Dataset(tmp_path / "x.nc") as file:
        assert af.mean(file["x"], weights=weights[::-1]) == 15
    by_id = xr.DataArray([10, 30], {"id": ("n", [7, 8])}, "n").set_xindex("id")
    assert af.sum(by_id, where=(by_id > 20)[::-1]) == 30
    for x, other, message in [
        (GRID.to_pandas(), xr.DataArray([3, 1], dims="time"), "has the dimension 'time'"),
        (GRID.variable, weights.to_series().rename_axis("time"), "has the dimension 'time'"),
        (GRID, GRID[:1].assign_coords(lat=[77]), "lacks the label 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            af.mean(x, weights=other)
    with pytest.raises(ValueError, match="dimension 'lat' where the earlier data has 'lon'"):
        af.Moments(0).update(GRID.to_pandas()).update(GRID.to_pandas().T)
    assert af.sum([GRID[:1], GRID[:1].T]) == 40

"""However x is held and cut, an output is what the plain call gives for its extent's elements.

The plain calls are held to the exact references elsewhere.
"""

import astropy.units as u
import dask
import dask.array as da
import dask_array
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import axisfold as af
from axisfold import _core

pytestmark = pytest.mark.usefixtures("small_boxes")

ROWS = 23
T = 1700000000123456789
EXTENTS = {
    "window": af.Window(4, min_count=2),
    "centred": af.Window(5, min_count=0, center=True),
    "prefix": af.Prefix(min_count=2, reverse=True),
    "sorted": af.Groups.from_codes(np.arange(ROWS) // 3 - 1, 8),
    "cyclic": af.Groups.from_codes(np.arange(ROWS) % 7),
    "scattered": af.Groups.from_codes(np.arange(ROWS) ** 3 % 17),
}


def rows_of(extent):
    """For each output, whether it covers each row."""
    rows = np.arange(ROWS)
    if isinstance(extent, af.Groups):
        return extent.codes == extent.keys[0][:, None]
    if isinstance(extent, af.Prefix):
        return rows >= rows[:, None] if extent.reverse else rows <= rows[:, None]
    last = rows[:, None] + ((extent.size - 1) // 2 if extent.center else 0)
    return (rows <= last) & (rows > last - extent.size)


def as_tuple(results):
    return dask.compute(*(results if isinstance(results, tuple) else [results]))


def check(name, held, x, extent, where=True, **options):
    """`x` is a masked array with the values of `held`."""
    function, row = getattr(af, name), _core.operators()[name]
    bounds = (2, 40) if "bounds" in row.takes else ()
    found = as_tuple(function(held, *bounds, axis=0, over=extent, where=where, **options))
    counted = ~x.mask & (x.data == x.data) & where & (options.get("weights", 1) > 0)
    for at, rows in enumerate(rows_of(extent)):
        own = rows[:, None] & where
        wanted = as_tuple(function(x, *bounds, axis=0, where=own, **options))
        is_short = (counted & own).sum(0) < getattr(extent, "min_count", 0)
        for statistic, ours, theirs in zip(row.results, found, wanted, strict=True):
            assert ours.dtype == theirs.dtype, name
            blank = is_short & (_core.statistics()[statistic].kind not in ("truth", "count"))
            if ours.dtype.kind == "f":
                theirs = np.where(blank, np.nan, theirs)
                np.testing.assert_allclose(ours[at], theirs, 1e-11, 1e-11, err_msg=name)
            elif ours.dtype.kind in "mM":
                ticks = np.where(blank, np.iinfo("i8").min, theirs.view("i8"))
                assert ours[at].view("i8").tolist() == ticks.tolist(), name
            else:
                assert ours[at].tolist() == np.ma.masked_where(blank, theirs).tolist(), name


def sample(rng, dtype):
    values = rng.integers(0, 50, (ROWS, 3)).astype(dtype)
    mask = rng.random(values.shape) < 0.2
    if values.dtype.kind in "fmM":
        values[[5, 14], [0, 1]] = None
    return np.ma.array(values, mask=mask)


def suited(name, x):
    """Factors are small, so that a product of integers fits."""
    return np.ma.array(x.data % 3 + 1, mask=x.mask) if name.endswith("prod") else x


def arrow_table(columns):
    arrays = [pa.array(each.data, mask=np.ma.getmaskarray(each)) for each in columns]
    return pa.table(
        {str(i): pa.chunked_array([a[:4], a[4:15], a[15:]]) for i, a in enumerate(arrays)}
    )


class Sliced:
    """An array on disk, whose slices are masked."""

    def __init__(self, x):
        self._x, self.shape, self.chunks = x, x.shape, (2, 2)

    def __getitem__(self, box):
        return self._x[box]


HOLDERS = {
    "masked": lambda x: x,
    "disk": Sliced,
    "arrow": lambda x: arrow_table(x.T),
    "dask": lambda x: da.from_array(x, ((2, 0, 1, 6, 3, 3, 3, 5, 0), 2)),
}


@pytest.mark.parametrize("extent", EXTENTS)
@pytest.mark.parametrize("dtype", ["f8", "i2"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_every_statistic(rng, holder, dtype, extent):
    values, where = sample(rng, dtype), rng.random((ROWS, 1)) < 0.8
    for i, (name, row) in enumerate(_core.operators().items()):
        x = suited(name, values)
        options = {"where": where} if i % 2 else {}
        if "weights" in row.takes and i % 3 == 0:
            options["weights"] = rng.integers(0, 3, (ROWS, 1))
        check(name, HOLDERS[holder](x), x, EXTENTS[extent], **options)


@pytest.mark.parametrize("extent", ["window", "centred", "prefix", "cyclic"])
@pytest.mark.parametrize("holder", ["masked", "disk", "dask"])
def test_dates_and_durations(rng, holder, extent):
    spans = sample(rng, "m8[ns]") * 1000
    dates = np.ma.array(np.datetime64(T, "ns") + spans.data, mask=spans.mask)
    weights = rng.choice([0, 1, 1.37], (ROWS, 1))
    for name in ("mean", "nanmean", "describe", "std", "max", "argmin", "nanargmax", "anynan"):
        check(name, HOLDERS[holder](dates), dates, EXTENTS[extent])
    for name in ("sum", "nansum", "norm", "all", "skew"):
        check(name, HOLDERS[holder](spans), spans, EXTENTS[extent])
    for name in ("mean", "nanmean"):
        check(name, HOLDERS[holder](dates), dates, EXTENTS[extent], weights=weights)


def test_nat_leaves_a_prefix_short():
    dates = np.array(["NaT", "2020", "2019"], "M8[Y]")
    assert af.nanargmin(dates, over=af.Prefix()).tolist() == [None, 1, 2]
    assert af.argmin(dates, over=af.Prefix()).tolist() == [None, 0, 0]


@pytest.mark.parametrize("extent", ["window", "prefix", "cyclic"])
def test_a_table_of_integers_and_floats(rng, extent):
    x = sample(rng, "i8")
    table = arrow_table([x[:, 0], x[:, 1].astype("f8"), x[:, 2].astype("u1")])
    for name in ("sum", "max", "describe", "argmin", "var_mean", "all_finite"):
        check(name, table, x.astype("f8"), EXTENTS[extent])
    frame = pd.DataFrame(x.astype("f8").filled(np.nan))
    for name in ("sum", "std", "argmin", "anynan"):
        check(name, frame, x.astype("f8"), EXTENTS[extent])
    stamps = pa.table({"stamp": T + np.arange(ROWS), "level": np.ones(ROWS)})
    assert np.nanmax(af.std(stamps, 0, over=EXTENTS[extent])[:, 0]) < ROWS
    for function in (af.max, af.describe):
        with pytest.raises(ValueError, match="column 'stamp' of x holds the integer"):
            function(stamps, 0, over=EXTENTS[extent])


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [(2, 0), (1, 2), None, ()])
def test_groups_over_several_axes_or_none(rng, tmp_path, axis, keepdims):
    x = rng.integers(0, 99, (6, 4, 6)).astype("f8")
    shape = x.shape if axis is None else [x.shape[a] for a in axis]
    groups = af.Groups.from_codes(np.sort(rng.integers(-1, 9, shape), None).reshape(shape), 9)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        stored = file.create_dataset("x", data=x, chunks=(1, 2, 3))
        for name in ("describe", "argmax"):
            wanted = as_tuple(getattr(af, name)(x, axis, over=groups, keepdims=keepdims))
            for held in (stored, da.from_array(x, (2, 3, 4)), dask_array.from_array(x, 3)):
                found = getattr(af, name)(held, axis, over=groups, keepdims=keepdims)
                for ours, theirs in zip(as_tuple(found), wanted, strict=True):
                    assert ours.shape == theirs.shape
                    np.testing.assert_array_equal(np.ma.getmask(ours), np.ma.getmask(theirs))
                    np.testing.assert_allclose(ours, theirs, 1e-14)
    axes = range(3) if axis is None else axis
    first = min(axes, default=0)
    sizes = [1 if a in axes else n for a, n in enumerate(x.shape) if keepdims or a not in axes]
    sizes[first : first + (keepdims and len(axes) > 0)] = [9]
    assert wanted[0].shape == tuple(sizes)


def test_units_and_labelled_operands():
    x, window = [1, 3, 7] * u.km, af.Window(2)
    assert af.var(x, over=window)[1:].to_value(u.km**2).tolist() == [1, 4]
    assert af.sum(x, over=af.Prefix(), weights=[1, 1, 2] * u.s)[-1] == 18 * u.km * u.s
    assert af.argmax(x, over=window).tolist() == [None, 1, 2]
    heat = xr.DataArray([[10, 10], [30, 30]], dims=["lat", "lon"])
    found = af.mean(heat, 0, over=af.Prefix(), weights=xr.DataArray([3, 1], dims="lat"))
    assert found.tolist() == [[10, 10], [15, 15]]


@pytest.mark.parametrize("axis", [0, None])
def test_a_stream_gives_what_its_table_gives(rng, monkeypatch, axis):
    monkeypatch.setattr("axisfold._inputs.streams.RUN_BYTES", 72)
    x = sample(rng, "i8")
    x.mask[:9, 0] = True
    for dtypes in (["i8"] * 3, ["f8"] * 3, ["i8", "f8", "u1"], ["u8", "i8", "i1"]):
        for name, row in _core.operators().items():
            columns = zip(suited(name, x).T, dtypes, strict=True)
            table = arrow_table([each.astype(dtype) for each, dtype in columns])
            bounds = ([0, 1, 2], 60) if "bounds" in row.takes else ()
            found = getattr(af, name)(table.to_reader(2), *bounds, axis=axis)
            wanted = getattr(af, name)(table, *bounds, axis=axis)
            for ours, theirs in zip(as_tuple(found), as_tuple(wanted), strict=True):
                assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
                np.testing.assert_allclose(ours, theirs, 1e-13, err_msg=name)


def test_a_stream_refuses_only_the_extreme_that_it_would_round(monkeypatch):
    monkeypatch.setattr("axisfold._inputs.streams.RUN_BYTES", 16)

    def stream(*stamps):
        return pa.table({"stamp": stamps, "level": [1.5] * len(stamps)}).to_reader(1)

    assert af.max(stream(5, T, 2**61, 7), 0).tolist() == [2**61, 1.5]
    for function in (af.max, af.describe):
        with pytest.raises(ValueError, match=f"column 'stamp' of x holds the integer {T}"):
            function(stream(5, 2**60, T, 7), 0)

"""Two variables and the matrices: their meanings beside other libraries', and their errors."""

import pickle

import astropy.units as u
import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
import xarray as xr
from pair_reference import comoments, exact_pairs
from reference import FLOATS, error_in_ulp, slices, ulp
from scipy import stats

import axisfold as af


def gappy(rng, *shape):
    return np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape))


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("name", ["cov", "corr"])
def test_the_extents_are_those_of_pandas(rng, name):
    x, y = (pd.Series(gappy(rng, 300)) for _ in range(2))
    ours, key = getattr(af, name), rng.integers(5, size=300)
    assert_close(ours(x, y), getattr(x, name)(y))
    for over, peer in [
        (af.Window(20, min_count=5), x.rolling(20, 5)),
        (af.Prefix(min_count=3), x.expanding(3)),
        (af.Decay(span=9, min_count=3), x.ewm(span=9, min_periods=3)),
        (af.Decay(span=9, min_count=3, adjust=False), x.ewm(span=9, min_periods=3, adjust=False)),
    ]:
        assert_close(ours(x, y, over=over), getattr(peer, name)(y))
    assert_close(ours(x, y, over=af.Groups(key)), getattr(x.groupby(key), name)(y))


def test_a_line_is_that_of_scipy(rng):
    time, cube = np.arange(50), gappy(rng, 50, 3)
    line = af.linregress(time, cube, 0)
    for i, column in enumerate(cube.T):
        wanted = stats.linregress(time[column == column], column[column == column])
        for field in ("slope", "intercept", "rvalue", "stderr"):
            assert_close(getattr(line, field)[i], getattr(wanted, field))
    assert line.count.tolist() == (cube == cube).sum(0).tolist()
    assert af.linregress([0, 1], [3, 7]) == af.Regression(4, 3, 1, 0, 2)
    assert pickle.loads(pickle.dumps(line)).slope.tolist() == line.slope.tolist()
    with pytest.raises(TypeError, match="cannot unpack"):
        _slope, _intercept, _r, _p, _error = line


def test_weights_count_as_repeats(rng):
    x, y, times = rng.normal(size=30), rng.normal(size=30), rng.integers(4, size=30)
    assert_close(af.cov(x, y, weights=times), np.cov(x, y, fweights=times)[0, 1])
    repeated = stats.linregress(x.repeat(times), y.repeat(times))
    assert_close(af.linregress(x, y, weights=times).stderr, repeated.stderr)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_halted_price_has_no_correlation_and_a_spike_leaves_no_trace(rng, dtype):
    x, y = rng.normal(1000, 0.1, (2, 400)).astype(dtype)
    calm = af.corr(x, y, over=af.Window(20))
    x[50], x[200:260] = 1e30, x[200]
    found = af.corr(x, y, over=af.Window(20))
    np.testing.assert_array_equal(found[70:200], calm[70:200])
    assert np.isnan(found[219:260]).all()
    assert (af.cov(x, y, over=af.Window(20))[219:260] == 0).all()
    assert (af.corr(y, y, over=af.Window(20))[19:] == 1).all()


def test_subnormal_values_beside_an_output_that_is_nan():
    x, y = np.array([1.0, 2, 4, 3, 0]) * 2.0**-1030, np.array([0.0, 0, 1, 0, 2])
    wanted = af.corr(np.ldexp(x, 1030), y)
    for width in range(1, 10):
        af.var(np.full((1000, 8), np.nan), 0, over=af.Window(3))  # Leaves NaN in the scratch.
        table = np.column_stack([*[x] * width, np.full(5, np.nan)])
        one_group = af.Groups.from_codes(np.zeros(5, int))
        for found in (af.corr(table, y, 0), af.corr(table, y, 0, over=one_group)[0]):
            np.testing.assert_allclose(found[:width], wanted, 1e-14)


@pytest.mark.parametrize("adjust", [True, False])
def test_no_offset_of_integers_harms_a_quick_decay(adjust):
    x, y = np.array([1, 0, 2, 0, 0, 0]), np.array([3, 20, 35, 10, 37, 4])
    over = af.Decay(halflife=0.3, on=[0, 0.5, 1, 8, 16, 24], adjust=adjust)
    wanted = af.linregress(x, y, over=over).slope
    np.testing.assert_allclose(af.linregress(x + (2**62 + 300), y, over=over).slope, wanted, 1e-11)


@pytest.mark.parametrize("lazy", ["", "x", "y", "xy"])
def test_the_two_broadcast_against_each_other(rng, lazy):
    x, y = np.ma.masked_invalid(gappy(rng, 40, 3, 1)), gappy(rng, 40, 1, 4)
    wanted = [[af.cov(x[:, i, 0], y[:, 0, j]) for j in range(4)] for i in range(3)]
    x.data[x.mask] = 1e9
    both = [da.from_array(a, 2, asarray=False) if k in lazy else a for k, a in (("x", x), ("y", y))]
    assert_close(*dask.compute(af.cov(*both, 0)), wanted)


def test_labels_say_which_elements_make_a_pair(rng):
    cube = xr.DataArray(gappy(rng, 6, 6, 2), {"time": range(6)}, ["time", "lat", "lon"])
    index = xr.DataArray(gappy(rng, 6), {"time": range(6)}, "time")
    wanted = xr.cov(cube, index, "time")
    assert_close(af.cov(index[::-1], cube, 0), wanted)
    assert_close(
        af.cov(cube, index.broadcast_like(cube).transpose("lon", "lat", "time"), 0), wanted
    )
    with pytest.raises(ValueError, match="x lacks the label 0 of y's axis 'time'"):
        af.cov(index.assign_coords(time=range(1, 7)), cube, 0)
    with pytest.raises(ValueError, match="y has the dimension 'day', but x has only"):
        af.cov(cube, index.rename(time="day"), 0)


def test_keys_and_times_must_agree_with_the_labels_that_one_variable_has():
    y, keys = pd.Series([1.0, 2, 4], [*"cba"]), pd.Series([0, 0, 1], [*"abc"])
    for over in (af.Prefix(by=keys), af.Window(2, on=keys), af.Groups(keys)):
        with pytest.raises(
            ValueError, match=r"has the label 'a' where y has 'c'|y has the label 'c'"
        ):
            af.cov(np.ones(3), y, over=over)
    with pytest.raises(ValueError, match="by has the label 'a' where weights has 'c'"):
        af.mean(np.ones(3), weights=y, over=af.Prefix(by=keys))


def test_a_column_beside_a_row_is_refused():
    column, row = np.array([[1.0], [2], [4]]), np.array([1.0, 5, 4])
    with pytest.raises(ValueError, match="give both one shape, or name the axis"):
        af.corr(column, row)
    assert af.corr(column.ravel(), row) == af.corr(column, row, 0)[0] > 0.5


def test_a_lazy_result_has_no_unit():
    time, lazy = [0.0, 1] * u.s, da.ones((2, 3))
    with pytest.raises(TypeError, match="a lazy result would lose: pass its numbers"):
        af.linregress(time, lazy, 0)
    assert dask.is_dask_collection(af.linregress(time.value, lazy, 0).slope)


def test_a_result_has_the_units_of_both():
    time, way = [0.0, 1, 3] * u.s, [1.0, 3, 7] * u.m
    line = af.linregress(time, way)
    assert (line.slope, line.intercept, line.stderr.unit) == (2 * u.m / u.s, 1 * u.m, u.m / u.s)
    assert af.cov(time, way).unit == u.m * u.s
    assert af.cov(time, way.value).unit == u.s
    assert af.linregress(time, way.value).slope.unit == 1 / u.s
    assert type(af.corr(time, way)) is np.float64
    assert af.cov_matrix(way[:, None]).unit == u.m**2


@pytest.mark.parametrize(
    ("x", "y", "error", "message"),
    [
        (np.ones((4, 3)), np.ones(5), ValueError, r"x has shape \(4, 3\) and y has \(5,\)"),
        (np.ones(5), np.ones((4, 3)), ValueError, r"x has shape \(5,\) and y has \(4, 3\)"),
        (np.ones((4, 3)), np.ones(4, "c8"), TypeError, "y has dtype complex64"),
        (
            np.ones(4, "M8[s]"),
            np.ones((4, 3)),
            TypeError,
            "x has dtype datetime64.*Subtract a date",
        ),
    ],
)
def test_a_mistake_names_its_operand_and_nothing_is_written(x, y, error, message):
    out = np.ones(3)
    with pytest.raises(error, match=message):
        af.corr(x, y, 0, out=out)
    assert (out == 1).all()


def test_a_series_beside_a_cube_is_read_where_it_lies():
    plan = af.explain(np.ones((500, 40, 50), "f4"), 0, op="corr", y=np.ones(500, "f4"))
    assert plan.splitlines()[0] == "shape: reduce 500, keep 2000"


def test_threads_do_not_change_a_bit(rng):
    x, y = gappy(rng, 2, 300_000, 3)
    before, found = af.get_num_threads(), []
    extents = [None, af.Window(50), af.Decay(span=30), af.Groups(rng.integers(9, size=len(x)))]
    for threads in (1, 3, before):
        af.set_num_threads(threads)
        found.append([af.corr(x, y, 0, over=over).tobytes() for over in extents])
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["cov", "corr"])
def test_a_matrix_is_that_of_pandas_from_any_container(rng, name):
    frame = pd.DataFrame(gappy(rng, 9000, 5), columns=[*"abcde"]).assign(
        f=rng.integers(9, size=9000)
    )
    values, function = frame.to_numpy(), getattr(af, f"{name}_matrix")
    masked = np.ma.array(np.nan_to_num(values, nan=1e9), mask=values != values)
    for table in (frame, values, masked, pl.from_pandas(frame), da.from_array(values, (4000, 4))):
        assert_close(*dask.compute(function(table)), getattr(frame, name)())
    assert function(np.ones((0, 2))).shape == (2, 2)
    with pytest.raises(ValueError, match="must have two axes"):
        function(values[0])


@pytest.mark.parametrize("seed", range(150))
def test_a_matrix_holds_its_bound_on_hard_columns(seed):
    rng = np.random.default_rng(seed)
    rows, dtype = int(rng.choice([1, 2, 3, 40, 200])), FLOATS[rng.choice([0, 1, 2, 3, 3, 3])]
    table = np.stack(
        [samples.values(rng, (rows,), dtype, k) for k in rng.choice(samples.KINDS, 4)], 1
    )
    for column in table.T:  # Late listings, and stretches that are halted or far from the rest.
        cut = int(rng.integers(rows))
        column[:cut] = rng.choice([np.nan, np.nan, column[cut], 6e4])
    table = table[:: rng.choice([1, -1])]
    for statistic, found in (
        ("covariance", af.cov_matrix(table)),
        ("correlation", af.corr_matrix(table)),
    ):
        assert found.dtype == dtype
        np.testing.assert_array_equal(found.astype("f8"), found.T.astype("f8"))
        for i, j in zip(*np.triu_indices(4), strict=True):
            pairs = [row for row in slices(table[:, [i, j]], 1) if not np.isnan(row).any()]
            wanted, size = np.nan, 0
            if pairs and np.isfinite(pairs).all():
                m = comoments(*zip(*pairs, strict=True), [1] * len(pairs))
                wanted, size = exact_pairs(statistic, m, m.weight - 1, m.weight, len(pairs))
            slack = 0 if wanted != wanted else size / ulp(wanted, dtype) / 10**9
            assert error_in_ulp(float(found[i, j]), wanted, dtype) <= 1 + slack, (statistic, i, j)

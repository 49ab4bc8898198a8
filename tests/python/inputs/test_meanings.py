"""What an input means beyond its numbers is honoured, or refused by name with advice that works."""

import datetime
import pickle
from fractions import Fraction

import astropy.units as u
import dask.array as da
import dask_array
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import torch
import xarray as xr
from astropy.utils.masked import Masked
from hypothesis import given, settings
from hypothesis import strategies as st
from missing_reference import check_everything, sample
from reference import bfloat16

import axisfold as af

NAT = np.iinfo(np.int64).min


@pytest.fixture(scope="module", params=["astropy", "pint"])
def quantity(request):
    make = u.Quantity if request.param == "astropy" else pint.UnitRegistry().Quantity
    return lambda values, unit: make(np.array(values, float), unit)


@pytest.mark.filterwarnings("error")
def test_a_plain_call_gives_the_number_in_the_unit_of_x(quantity):
    x = quantity([1, 3], "km")
    assert type(af.nanstd(x)) is np.float64
    assert af.nanstd(x) == af.var(x, mean=x.mean()) == af.var(x, mean=2) == 1
    assert af.mean(x, weights=quantity([1, 3], "s")) == 2.5
    assert af.move_sum(x, 2)[1] == af.group_nansum(x, [0, 0])[0] == 2 * af.median(x) == 4


def test_units_that_differ_are_named(quantity):
    x, low, high = quantity([1, 3], "km"), quantity(0, "m"), quantity(10, "m")
    names = (
        r"is in '(m|meter)', but x(\[0\])? is in '(km|kilometer)': pass .*\.to\('(km|kilometer)'"
    )
    for call in (
        lambda: af.all_between(x, low, high),
        lambda: af.all_between(x, [0, 0], high),
        lambda: af.all_between(x, quantity([0, 0], "m"), 5),
        lambda: af.all_between(xr.DataArray(x), low, high),
        lambda: af.var(x, mean=high),
        lambda: af.max(x, initial=high),
        lambda: af.mean([x, x.to("m")]),
    ):
        with pytest.raises(ValueError, match=names):
            call()
    with pytest.raises(ValueError, match=r"high is in .*, but low is in"):
        af.all_between([1, 3], low, high.to("km"))
    assert not af.all_between(x, low.to("km"), high.to("km"))
    assert af.max(x, initial=high.to("km")) == 3
    with pytest.raises(ValueError, match=r"q is in .*, but must be a pure number"):
        af.quantile(x, quantity(0.5, "percent"))


def test_out_must_have_the_unit_of_the_result():
    x = [[1, 3]] * u.km
    for call, unit, wanted in [
        (lambda out: af.nanstd(x, 1, out=out), u.km, 1),
        (lambda out: af.var(x, 1, out=out), u.km**2, 1),
        (lambda out: af.sum(x, 1, weights=[1, 2] * u.s, out=out), u.km * u.s, 7),
        (lambda out: af.median(x, 1, out=out), u.km, 2),
        (lambda out: af.move_var(x[0, :1], 1, out=out), u.km**2, 0),
        (lambda out: af.standardize(x[0, :1], out=out), u.one, 0),
    ]:
        metres, fitting = [9] * u.m, [9] * unit
        with pytest.raises(ValueError, match="out is in 'm', but"):
            call(metres)
        assert metres.value == 9
        assert call(fitting) is fitting
        assert fitting.value == wanted


def test_a_mask_and_a_unit_together():
    x = [1, 99, 3] * u.km
    for masked in (Masked(x, mask=[0, 1, 0]), np.ma.array(x, mask=[0, 1, 0])):
        assert af.mean(masked) == 2
        with pytest.raises(ValueError, match="mean is in 'm', but x is in 'km'"):
            af.var(masked, mean=1 * u.m)


def test_moments_keep_to_one_unit(quantity):
    moments, metres = af.Moments().update(quantity([1, 3], "km")), quantity([5000], "m")
    for call in (
        lambda: moments.update(metres),
        lambda: moments.merge(af.Moments().update(metres)),
    ):
        with pytest.raises(ValueError, match=r"is in '(m|meter)', but the earlier data is in"):
            call()
    assert moments.update(metres.to("km")).mean() == 3


def test_a_pickle_of_moments_keeps_the_unit():
    moments = pickle.loads(pickle.dumps(af.Moments().merge(af.Moments().update([1, 3] * u.km))))
    with pytest.raises(ValueError, match="the earlier data is in 'km'"):
        moments.update([1] * u.m)
    assert moments.mean() == 2


@pytest.mark.parametrize("make", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_sparse_input_is_named(make):
    x = make([[3.0, 0], [0, 4]])
    with pytest.raises(TypeError, match=rf"x is sparse \({make.__name__}\).*pass x\.todense\(\)"):
        af.norm(x)
    with pytest.raises(TypeError, match="weights is sparse"):
        af.sum(np.ones((2, 2)), weights=x)
    assert af.norm(x.todense()) == 5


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
        af.nanmedian,
        lambda x: af.move_sum(x, 2, 1)[0],
        lambda x: af.nanmean(x, weights=2),
        lambda x: af.nanmean(da.from_array(x)).compute(),
        lambda x: af.Moments(skip_nan=True).update(x).mean(),
        lambda x: af.mean([1.0, 2.0], weights=x[0]),
    ):
        with pytest.raises(TypeError, match=r"timedelta64\[s\].*by np\.timedelta64\(1, 's'\)"):
            call(x)
        assert np.isfinite(call(x / np.timedelta64(1, "s"))).all()
    with pytest.raises(TypeError, match="initial must be a real number"):
        af.max([1, 2], initial=np.timedelta64(5, "ns"))


def test_numpys_no_value_is_the_default():
    x, unset = np.arange(6.0).reshape(2, 3), np._NoValue
    for held in (x, x.tolist(), da.from_array(x)):
        assert af.mean(held, 0, keepdims=unset).shape == (3,)
        assert af.median(held, 0, keepdims=unset, where=unset).shape == (3,)
        assert af.max(held, None, None, unset, unset, unset) == 5
        assert (
            af.var(held, ddof=0, keepdims=unset, where=unset, mean=unset, correction=unset)
            == x.var()
        )
    assert af.sum(x, 0, keepdims=1).shape == af.sum(x, 0, keepdims=np.True_).shape == (1, 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, bfloat16])
def test_subnormal_bounds_while_subnormals_are_flushed(dtype):
    x = np.array([1, 2, 5], f"u{np.dtype(dtype).itemsize}").view(dtype)
    negative = -x
    low, middle, high = x
    assert torch.set_flush_denormal(True)
    try:
        assert af.all_between(x, low, high)
        assert af.all_between(negative, negative[2], negative[0])
        assert not af.all_between(x, middle, high)
        assert not af.all_between(x, [0, 0, 0], middle)
        assert af.all_between(x, [0, 0, 0], high)
        assert af.max(x[:2], initial=high).tobytes() == high.tobytes()
        if dtype is not bfloat16:
            tensor = torch.from_numpy(x)
            assert af.all_between(tensor, tensor[0], tensor[2])
    finally:
        torch.set_flush_denormal(False)


def test_an_array_of_the_dask_array_package_stays_lazy():
    def fail(block):
        raise AssertionError("computed")

    x = dask_array.ones((6, 4), chunks=2).map_blocks(fail, meta=np.empty((0, 0)))
    for result in (
        af.nanvar(x, 0, weights=x),
        *af.minmax(x),
        af.standardize(x, 0),
        af.median(x, 0),
        af.move_mean(x, 3, axis=0),
        af.group_nanmean(x, [0, 1] * 3, 0),
    ):
        assert type(result) is dask_array.Array
    with pytest.raises(
        TypeError, match=r"dask_array, and where one of dask\.array.*where\.compute"
    ):
        af.sum(x, where=da.ones((6, 4), dtype=bool))


def test_every_function_of_the_dask_array_package(rng):
    x, _ = sample(rng, (7, 4), "f4")
    lazy = dask_array.from_array(x, (3, 2))
    check_everything(lazy, x, np.ones(x.shape, bool), 0, rng)
    # Its optimizer moves slices and new chunks into the graph.
    for call in (
        lambda x: af.nanstd(x, 0),
        lambda x: af.nanargmax(x, 0),
        lambda x: af.nanargmax(x, 1),
        lambda x: af.describe(x, 1).std,
        lambda x: af.nanmean(x, 0, weights=np.arange(7)),
        lambda x: af.standardize(x, 0),
        lambda x: af.move_sum(x, 3, 1, axis=0),
        lambda x: af.nanquantile(x, [0.2, 0.5], 0),
        lambda x: af.group_nanvar(x, np.arange(7) % 3, 0),
    ):
        for index in (np.s_[1:], np.s_[..., 1], np.s_[..., [2, 0]]):
            np.testing.assert_allclose(call(lazy)[index].compute(), call(x)[index], 1e-6)
        np.testing.assert_allclose(call(lazy).rechunk(1).compute(), call(x), 1e-6)
        np.testing.assert_allclose(call((lazy + 0)[::-1].T.T).compute(), call(x[::-1]), 1e-6)

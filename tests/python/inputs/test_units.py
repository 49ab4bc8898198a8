"""A quantity gives a quantity, and a bare number beside one means what its library says."""

import pickle

import astropy.units as u
import dask.array as da
import numpy as np
import pint
import pytest
import xarray as xr
from astropy.nddata import CCDData
from astropy.table import Column, QTable, Table
from astropy.utils.masked import Masked

import axisfold as af

PINT = pint.UnitRegistry()


@pytest.fixture(params=[u.Quantity, PINT.Quantity], ids=["astropy", "pint"])
def quantity(request):
    return lambda values, unit: request.param(np.array(values, float), unit)


def numbers(found):
    return np.asarray(getattr(found, "magnitude", found)).tolist()


@pytest.mark.filterwarnings("error")
def test_each_statistic_has_its_unit(quantity):
    x, seconds = quantity([1, 3], "km"), quantity([1, 3], "s")
    for found, value, unit in [
        (af.sum(x), 4, "km"),
        (af.norm(x, ord=1), 4, "km"),
        (af.nanmean(x), 2, "km"),
        (af.mean(x, weights=seconds), 2.5, "km"),
        (af.sum(x, weights=seconds), 10, "km s"),
        (af.sum([1, 3], weights=seconds), 10, "s"),
        (af.nanstd(x), 1, "km"),
        (af.var(x, mean=x.mean()), 1, "km**2"),
        (af.var_mean(x)[0], 1, "km**2"),
        (af.var_mean(x)[1], 2, "km"),
        (af.minmax(x)[1], 3, "km"),
        (af.describe(x).std, 1, "km"),
        (af.quantile(x, [0.25]), [1.5], "km"),
        (af.move_sum(x, 2, 1), [1, 4], "km"),
        (af.move_var(x, 2, 1), [0, 1], "km**2"),
        (af.group_nanmax(x, [0, 0]), [3], "km"),
        (af.group_nanvar(x, [0, 0]), [1], "km**2"),
        (af.mean([x[0], x[1]]), 2, "km"),
        (af.mean(xr.DataArray(x)), 2, "km"),
        (af.Moments().update(x).var(), 1, "km**2"),
        (af.Moments().update(x, weights=seconds).weight, 4, "s"),
    ]:
        wanted = quantity(value, unit)
        assert (type(found), numbers(found)) == (type(wanted), value)
        assert np.all(found == wanted)
    for pure in (af.argmax(x), af.nancount(x), af.all_finite(x), af.describe(x).count):
        assert isinstance(pure, np.generic)
    assert type(af.standardize(x)) is type(af.move_count(x, 2)) is np.ndarray


def test_a_ratio_keeps_its_scale(quantity):
    ratio = quantity([1, 3], "km") / quantity([500, 500], "m")
    assert float(af.mean(ratio)) == 4
    assert float(af.Moments().update(ratio).std()) == 2


def test_a_bare_number_beside_a_quantity_is_a_pure_number(quantity):
    share, length = quantity([20, 50], "percent"), quantity([1, 3], "km")
    assert af.all_between(share, 0, 1)
    assert af.all_between(share, [0.1, 0.4], 0.5)
    assert not af.all_between(share, 0, 0.4)
    assert numbers(af.max(share, initial=0.75)) == 75
    assert numbers(af.var(share, mean=0.2)) == 450
    assert numbers(af.sum([share[0], 1])) == 120
    assert af.all_between([0.2, 0.5], 0, share[1])
    assert af.all_between(length, 0, np.inf)
    for call in (
        lambda two: af.all_between(length, 0, two),
        lambda two: af.var(length, mean=two),
        lambda two: af.max(length, initial=two),
        lambda two: af.mean([length[0], two]),
        lambda two: af.standardize(length, eps=two**2),
        lambda two: af.Moments().update(length).update([two]),
        lambda two: af.Moments().update([two]).update(length),
        lambda two: af.Moments().update(length).merge(af.Moments().update([two])),
    ):
        with pytest.raises(ValueError, match=r"has no unit, but .* give both a unit, or neither"):
            call(2)
        call(quantity(2, "km"))
    assert af.Moments().update(length).update([]).merge(af.Moments()).count == 2


def test_units_with_an_arbitrary_zero():
    warm = PINT.Quantity(np.array([10.0, 30]), "degC")
    assert af.mean(warm) == PINT.Quantity(20, "degC")
    assert af.std(warm) == PINT.Quantity(10, "delta_degC")
    bright = [10, 12] * u.ABmag
    assert (af.mean(bright), af.std(bright)) == (11 * u.ABmag, 1 * u.mag)
    for x in (warm, bright):
        with pytest.raises(TypeError, match=r"zero is arbitrary.*convert x to an absolute unit"):
            af.sum(x)
        with pytest.raises(ValueError, match="low has no unit"):
            af.all_between(x, 0, np.inf)
    assert af.sum(warm.to("K")).magnitude == pytest.approx(586.3)


def test_a_correction_is_not_subtracted_from_weights_with_a_unit(quantity):
    shares = quantity([50, 50], "percent")
    for call in (
        lambda: af.var([1, 3], weights=shares, ddof=1),
        lambda: af.Moments().update([1, 3], weights=shares).var(1),
    ):
        with pytest.raises(ValueError, match=r"weights is in '.*', but must be a pure number"):
            call()


def test_integers_with_a_unit_stay_exact_and_masked():
    stamps = np.ma.array([[2**60 + 1, 5]], mask=[[0, 1]])
    found = af.max(Masked(u.Quantity(stamps.data, "ns", int), stamps.mask), 0)
    assert (found.unit, found.mask.tolist()) == (u.ns, [False, True])
    assert found.unmasked.value.tolist()[0] == 2**60 + 1
    assert af.max(PINT.Quantity(stamps, "ns"), 0).magnitude.tolist() == [2**60 + 1, None]


def test_a_unit_that_is_only_noted_leaves_numbers_bare():
    for x in (Column([1.0, 3], unit="km"), CCDData([[1.0, 3]], unit="km")):
        assert type(af.mean(x)) is np.float64
        assert af.all_between(x, 1, 3 * u.km)
        with pytest.raises(ValueError, match="high is in 'm', but x is in 'km'"):
            af.all_between(x, 1, 3 * u.m)


def test_a_table_of_quantities_has_one_unit():
    columns = {"a": [1, 3] * u.km, "b": [2, 6] * u.km, "c": [5, 5] * u.s}
    assert af.mean(Table(columns), 0).tolist() == [2, 4, 5]
    with pytest.raises(ValueError, match=r"columns 'a' and 'c' of x differ.*pass them apart"):
        af.mean(QTable(columns), 0)
    assert (af.mean(QTable(columns)["a", "b"], 0) == [2, 4] * u.km).all()


def test_no_lazy_result_loses_a_unit():
    length, labels = [1, 3] * u.km, da.from_array(np.array([0, 0]))
    lazy = da.from_array(length, 1, asarray=False)
    with pytest.raises(TypeError, match=r"blocks of x have a unit.*pass x\.compute\(\)"):
        af.mean(lazy).compute()
    assert af.mean(lazy.compute()) == 2 * u.km
    with pytest.raises(TypeError, match=r"pass labels\.compute\(\)"):
        af.group_nansum(length, labels, num_labels=1)
    assert af.group_nansum(length, labels.compute()) == 4 * u.km


def test_an_out_without_a_unit_cannot_take_a_quantity(quantity):
    x, bare, fitting = quantity([[1, 3]], "km"), np.zeros(1), quantity([0], "km")
    with pytest.raises(ValueError, match=r"out has no unit, but the result is in .*: give out"):
        af.mean(x, 1, out=bare)
    assert af.mean(x, 1, out=fitting) is fitting
    assert (numbers(fitting), bare.tolist()) == ([2], [0])


def test_gathered_sums_keep_their_unit():
    running = np.zeros(1) * u.m, np.ones(1) * u.m**2
    sums, squares = [[4.0], [12.0]] * u.m, [[10.0], [74.0]] * u.m**2
    mean, invstd = af.sync_batch_norm_gather_stats(sums, squares, [2, 2], *running, eps=11)
    assert (mean, invstd) == (4 * u.m, 0.25 / u.m)
    with pytest.raises(ValueError, match="total_square_sum is in 'cm2'"):
        af.sync_batch_norm_gather_stats(sums, squares.to("cm2"), [2, 2], *running)


def test_units_that_differ_are_named(quantity):
    x, low, high = quantity([1, 3], "km"), quantity(0, "m"), quantity(10, "m")
    names = (
        r"is in '(m|meter)', but x(\[0\])? is in '(km|kilometer)': pass .*\.to\('(km|kilometer)'"
    )
    for call in (
        lambda: af.all_between(x, low, high),
        lambda: af.all_between(x, [0, 0], high),
        lambda: af.all_between(x, quantity([0, 0], "m"), np.inf),
        lambda: af.all_between(xr.DataArray(x), low, high),
        lambda: af.var(x, mean=high),
        lambda: af.max(x, initial=high),
        lambda: af.mean([x, x.to("m")]),
    ):
        with pytest.raises(ValueError, match=names):
            call()
    with pytest.raises(ValueError, match=r"x has no unit, but low is in"):
        af.all_between([1, 3], low, high.to("km"))
    assert not af.all_between(x, low.to("km"), high.to("km"))
    assert af.max(x, initial=high.to("km")) == quantity(3, "km")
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
        assert af.mean(masked) == 2 * u.km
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
    assert moments.update(metres.to("km")).mean() == quantity(3, "km")


def test_a_pickle_of_moments_keeps_the_unit():
    moments = pickle.loads(pickle.dumps(af.Moments().merge(af.Moments().update([1, 3] * u.km))))
    with pytest.raises(ValueError, match="the earlier data is in 'km'"):
        moments.update([1] * u.m)
    assert moments.mean() == 2 * u.km


def test_the_noted_units_of_a_tables_columns():
    mixed, km = Table({"a": [1.0] * u.m, "b": [1.0] * u.km}), Table({"a": [1.0, 2] * u.km})
    assert af.all_between(km, 0, 5 * u.km)
    for call in (
        lambda: af.mean(mixed),
        lambda: af.all_between(mixed, 0, 5 * u.km, 0),
        lambda: af.Moments(0).update(mixed).update(Table({"a": [1.0] * u.m, "b": [1.0] * u.m})),
    ):
        with pytest.raises(ValueError, match="pass the columns apart"):
            call()
    assert (af.mean(mixed["a"]), af.all_finite(mixed)) == (1, True)
    with pytest.raises(ValueError, match="chunk is in 'm', but the earlier data is in 'km'"):
        af.Moments(0).update(km).update(Table({"a": [1.0] * u.m}))


def test_a_weighted_sum_loses_no_unit():
    metres, kilograms = [1.0, 2] * u.m, [1.0, 3] * u.kg
    assert af.sum(Column(metres), weights=kilograms) == 7 * u.m * u.kg
    assert af.sum(metres, weights=Column(kilograms)) == 7 * u.m * u.kg
    with pytest.raises(ValueError, match="weights is in 'kg', but must be a pure number"):
        af.sum(np.array([1, 2], "m8[s]"), weights=kilograms)
    length = PINT.Quantity(metres.value, "m")
    with pytest.raises(TypeError, match="two libraries: give both those of one"):
        af.sum(length, weights=kilograms)
    assert (
        af.sum(length, weights=PINT.Quantity(kilograms.value, "kg")).units == PINT("m * kg").units
    )


def test_pints_decibels_and_registries():
    power = PINT.Quantity(np.array([10.0, 30]), "dBm")
    with pytest.raises(TypeError, match="convert x to an absolute unit"):
        af.std(power)
    moments = pickle.loads(pickle.dumps(af.Moments().update(power.to("W"))))
    assert moments.update(power.to("W")).std().magnitude == pytest.approx(0.495)


def test_converting_a_bare_bound_shuts_out_no_element_that_its_library_passes(quantity):
    for percent in range(1, 100):
        x, bound = quantity([percent], "percent"), percent / 100
        assert af.all_between(x, bound, 1) or float(x[0]) < bound
        assert af.all_between(x, 0, bound) or float(x[0]) > bound
        assert not af.all_between(x, bound + 1e-15, 1)

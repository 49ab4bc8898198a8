"""`where` and `weights`: in every loop, however they broadcast, and on hard inputs."""

import itertools

import numpy as np
import pytest
import samples
from reference import SPREADS, SUMS, assert_contract

import axisfold as af


def operand_shapes(shape):
    return list(itertools.product(*({1, size} for size in shape)))


def assert_near(found, wanted, note):
    tolerance = 8 * np.finfo(found.dtype).eps if found.dtype.kind == "f" else 0
    np.testing.assert_allclose(found, wanted, rtol=tolerance, err_msg=str(note))


def check_selected(x, axis, factors, **selection):
    """Small integers, whose weighted sums NumPy's int64 holds exactly."""
    note = x.dtype, x.shape, axis, {k: (v.dtype, v.shape, v.strides) for k, v in selection.items()}
    whole, factors = x.astype("i8"), np.broadcast_to(factors, x.shape).astype("i8")
    weight, total = factors.sum(axis), (factors * whole).sum(axis)
    gaps, squares = total - 100 * weight, (factors * (whole - 100) ** 2).sum(axis)
    with np.errstate(invalid="ignore"):
        mean, var = total / weight, (weight * squares - gaps * gaps) / weight**2
    y = samples.copy_in_same_layout(x)
    np.copyto(y, y.dtype.type(np.nan if x.dtype.kind == "f" else 255), where=factors == 0)
    assert_near(af.sum(y, axis, **selection), total, note)
    assert_near(af.nanmean(y, axis, **selection), mean, note)
    for found, wanted in zip(af.var_mean(y, axis, **selection), (var, mean), strict=True):
        assert_near(found, wanted, note)
    if "weights" in selection:
        return
    kept = factors > 0
    assert_near(af.nancount(y, axis, **selection), weight, note)
    assert_near(af.norm(y, axis, ord=1, **selection), total, note)
    assert_near(
        af.max(y, axis, initial=0, **selection), whole.max(axis, where=kept, initial=0), note
    )
    assert_near(
        af.all_between(y, 0, 125, axis, **selection), (whole <= 125).all(axis, where=kept), note
    )


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8", "i8"])
@pytest.mark.parametrize("loop", samples.LOOPS)
def test_every_broadcast_in_every_loop(rng, dtype, loop):
    for length in (131, 2500 if loop == "columns" else 40_001):
        x, axis = samples.in_loop(
            loop, length, lambda shape: samples.small_integers(rng, shape, dtype)
        )
        for shape in operand_shapes(x.shape):
            mask, weights = rng.random(shape) < 0.7, rng.integers(0, 4, shape)
            check_selected(x, axis, mask, where=mask)
            check_selected(x, axis, mask, where=samples.relaid(rng, mask))
            for kind in ("f4", "f8", "u1"):
                check_selected(x, axis, weights, weights=weights.astype(kind))
            check_selected(
                x, axis, mask * weights, where=mask, weights=samples.relaid(rng, weights)
            )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_mask_and_weights_repeated_along_every_short_axis(rng, dtype):
    for inner in range(2, 70):
        x = samples.small_integers(rng, (300, inner), dtype)
        mask, weights = rng.random((300, 1)) < 0.7, rng.integers(0, 4, (300, 1))
        for axis in (0, 1, None):
            check_selected(x, axis, mask, where=mask)
            check_selected(x, axis, weights, weights=weights.astype(dtype))


def test_weights_of_one_axis_lie_along_the_reduced_one():
    x, weights = np.arange(9.0).reshape(3, 3), [1, 0, 3]
    for axis in (0, 1, -2):
        np.testing.assert_array_equal(
            af.mean(x, axis, weights=weights), np.average(x, axis, weights)
        )
    assert af.mean(x, weights=weights) == np.average(x, weights=np.tile(weights, (3, 1)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_excluded_element_changes_no_bit(rng, dtype):
    x = samples.values(rng, (5000, 3), dtype, "offset")
    weights = rng.random(x.shape) * (rng.random(x.shape) < 0.5)
    weights[0] = 0
    for op, selection in itertools.product(
        SUMS + SPREADS, [{"where": weights > 0}, {"weights": weights}]
    ):
        wanted = getattr(af, op)(x, 0, **selection).tobytes()
        for wild in (np.nan, -np.inf, np.finfo(dtype).max, 0):
            changed = np.where(weights > 0, x, x.dtype.type(wild))
            assert getattr(af, op)(changed, 0, **selection).tobytes() == wanted, (op, wild)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("length", [3, 1000, 40_000])
def test_a_wild_element_that_weighs_almost_nothing(rng, dtype, length):
    level = 2**62 if dtype == "i8" else 1e5
    for at, spread in itertools.product((0, length // 2, -1), (0, 3)):
        x = np.full(length, level, dtype) + rng.integers(0, spread + 1, length).astype(dtype)
        weights = rng.random(length)
        x[at], weights[at] = -9e15, 1e-45
        found, mean = af.var_mean(x, weights=weights)
        assert_contract("var", found, x, weights=weights)
        assert_contract("mean", mean, x, weights=weights)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_the_scale_of_the_weights_changes_no_mean(rng, dtype):
    x, weights = samples.values(rng, (20_000,), dtype, "offset"), rng.integers(1, 1000, 20_000)
    for exponent in (-1074, -700, -65, 64, 700, 1013):
        scaled = np.ldexp(weights, exponent)
        for op in ("sum", "mean", "std"):
            assert_contract(op, getattr(af, op)(x, weights=scaled), x, weights=scaled)
    constant = np.full(50_000, x[0])
    assert af.var(constant, weights=rng.random(50_000)) == 0


def test_inputs_on_which_other_libraries_fail():
    assert af.var_mean([2, np.inf, 6], weights=[1, 0, 3]) == (3, 5)
    tenths = np.full(2**21, 0.1, "f4")
    assert af.var_mean(tenths, where=np.arange(2**21) % 2 == 0) == (0, np.float32(0.1))


def test_nothing_selected():
    x = np.float32([1, 2])
    for selection in ({"where": False}, {"weights": [0, -0.0]}):
        assert af.sum(x, **selection) == 0
        assert np.isnan([af.mean(x, **selection), af.var(x, **selection)]).all()
    assert np.isnan([af.min(x, where=False), *af.describe(x, where=False)[1:]]).all()
    assert af.describe(x[:0]).count == 0

    whole, where = np.int16([[1, 2], [3, 4]]), [[False, True], [False, False]]
    assert af.max(whole, 1, where=where, initial=-1).tolist() == [2, -1]
    assert af.minmax(whole, where=where) == (2, 2)
    out = np.int16([7, 7])
    with pytest.raises(ValueError, match=r"selects nothing for the output at \(1,\).*pass initial"):
        af.max(whole, 1, where=where, out=out)
    assert out.tolist() == [7, 7]
    with pytest.raises(ValueError, match="describe of zero-size input"):
        af.describe(whole[:0], 0)


def test_a_skipped_nan_takes_its_weight_and_its_count():
    x, weights = [1, np.nan, 4, 9], [2, 100, 1, 0]
    assert af.nanvar_mean(x, weights=weights, correction=1) == (3, 2)
    assert af.nansum(x, weights=weights, min_count=2) == 6
    assert np.isnan(af.nansum(x, weights=weights, min_count=3))

"""Quantiles against exact arithmetic. AXISFOLD_TEST_CASES sets how many cases are random."""

import math
import os

import numpy as np
import pytest
import samples
from quantile_reference import METHODS, assert_quantiles
from reference import REALS, is_float

import axisfold as af

CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // len(METHODS) + 1
SIZES = [1, 2, 3, 4, 5, 8, 15, 16, 17, 31, 33, 64, 65, 130]
LEVELS = [0, 1, 0.5, 0.5, 0.25, 0.1, 0.9, 1 / 3, 1e-9, 1 - 2**-53]


def random_shape(rng):
    if rng.random() < 0.01:  # Long enough to be sieved.
        long = int(rng.integers(65_536, 70_000))
        return [(long,), (long, 2), (2, long), (long // 7, 7)][rng.integers(4)]
    shape = [int(size) for size in rng.choice(SIZES, rng.integers(1, 4))]
    while math.prod(shape) > 2500:
        shape[rng.integers(len(shape))] = int(rng.integers(1, 5))
    return tuple(shape)


@pytest.mark.parametrize("method", METHODS)
def test_contract_holds_on_random_cases(method):
    for case in range(CASES):
        rng = np.random.default_rng([METHODS.index(method), case])
        shape = random_shape(rng)
        axis = tuple(a for a, size in enumerate(shape) if size > 1000 or rng.random() < 0.6)
        if math.prod(size for a, size in enumerate(shape) if a not in axis) > 140:
            axis = tuple(a for a in range(len(shape)) if a != case % len(shape))
        dtype = rng.choice([np.dtype("f4"), np.dtype("f8"), rng.choice(REALS)])
        x = samples.relaid(rng, samples.values(rng, shape, dtype, rng.choice(samples.KINDS)))
        q = rng.choice([*LEVELS, *rng.random(4)], [None, None, 1, 3][rng.integers(4)])
        mask = None
        if rng.random() < 0.3:
            mask = rng.random([rng.choice([1, n, n]) for n in shape]) < rng.choice([0.1, 0.5, 0.95])
            if not is_float(dtype) and method not in ("linear", "midpoint"):
                mask[tuple(0 if a in axis else slice(None) for a in range(len(shape)))] = True
            mask = samples.relaid(rng, mask)
        skips_nan = rng.random() < 0.6
        before = x.tobytes()
        found = (af.nanquantile if skips_nan else af.quantile)(
            x, q, axis, method=method, where=True if mask is None else mask
        )
        assert_quantiles(found, x, q, axis, method=method, skips_nan=skips_nan, mask=mask)
        assert x.tobytes() == before


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_rank_of_every_short_length(rng, dtype):
    for length in range(1, 300):
        x = rng.standard_normal((length, 35)).astype(dtype)
        found = af.quantile(x, np.linspace(0, 1, length), 0, method="nearest")
        np.testing.assert_array_equal(found, np.sort(x, 0))


def patterns(rng, count):
    ramp = np.arange(count)
    noise = rng.standard_normal(count)
    return {
        "random": noise,
        "sorted": np.sort(noise),
        "reversed": -ramp,
        "constant": np.full(count, 7),
        "two values": ramp % 2,
        "ties": np.round(noise * 3),
        "mostly zero": np.maximum(noise - 1, 0),
        "organ pipe": np.minimum(ramp, count - ramp),
        "periodic": ramp % 64,
        "infinite": np.where(abs(noise) > 1, noise * np.inf, noise),
        "gaps": np.where(rng.random(count) < 0.3, np.nan, noise),
        "nearly all gaps": np.where(ramp % 997 == 5, noise, np.nan),
    }


# Slices that are sorted in lanes, gathered and sieved: alone, as columns and as rows.
LAYOUTS = [
    ((30, 5003), 0),
    ((5003, 30), 1),
    ((1826, 150), 0),
    ((40, 3001), 1),
    ((200_001,), 0),
    ((66_001, 3), 0),
    ((17, 65_537), 1),
    ((300, 3, 220), (0, 2)),
]


def sorted_slices(x, axis):
    axes = np.atleast_1d(axis)
    terms = np.moveaxis(x, axes, range(len(axes)))
    return np.sort(terms.reshape(-1, *terms.shape[len(axes) :]), 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_orders_and_ties_on_every_route(rng, threads, shape, axis, dtype):
    for case, (name, values) in enumerate(patterns(rng, math.prod(shape)).items()):
        threads([1, 2, 5][case % 3])
        x = values.astype(dtype).reshape(shape)
        ordered = sorted_slices(x, axis)
        last = np.maximum((ordered == ordered).sum(0) - 1, 0)
        for q in ([0.5], [0.99, 0, 0.25], np.linspace(0, 1, 21)):
            for method, rounded in (("lower", np.floor), ("higher", np.ceil)):
                ranks = rounded(np.multiply.outer(q, last)).astype(int)
                found = af.nanquantile(x, q, axis, method=method)
                np.testing.assert_array_equal(found, np.take_along_axis(ordered, ranks, 0), name)


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_bits_depend_on_neither_threads_nor_layout(rng, threads, shape, axis):
    x, mask = rng.standard_normal(shape), rng.random(shape) < 0.8
    threads(1)
    wanted = af.quantile(x, [0.3, 0.5], axis, where=mask)
    np.testing.assert_allclose(
        wanted, np.nanquantile(np.where(mask, x, np.nan), [0.3, 0.5], axis), 0, 1e-15
    )
    for count in (2, 5):
        threads(count)
        out = samples.relaid(rng, np.zeros_like(wanted))
        other, other_mask = samples.relaid(rng, x), samples.relaid(rng, mask)
        assert af.quantile(other, [0.3, 0.5], axis, where=other_mask, out=out) is out
        np.testing.assert_array_equal(out, wanted)


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_one_nan_spoils_only_its_own_slice(rng, shape, axis):
    x = rng.standard_normal(shape).astype("f4")
    spot = tuple(rng.integers(shape))
    x[spot] = np.nan
    np.testing.assert_array_equal(np.isnan(af.median(x, axis)), np.isnan(x).any(axis))
    assert not np.isnan(af.median(x, axis, where=~np.isnan(x))).any()


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_long_slices_of_every_dtype(rng, dtype):
    x = samples.relaid(rng, samples.values(rng, (66_000, 2), dtype, "mixed magnitudes"))
    for method in ("linear", "nearest"):
        assert_quantiles(af.quantile(x, [1, 0.4], 0, method=method), x, [1, 0.4], 0, method=method)


def test_interpolation_does_not_overflow():
    for dtype in ("f2", "f4", "f8"):
        largest = np.finfo(dtype).max
        assert af.median(np.array([largest, largest])) == largest
        found = af.quantile(np.array([-largest, largest]), [0, 0.25, 0.5, 1])
        assert found.tolist() == [-largest, -largest / 2, 0, largest]
    assert af.median(np.int64([-(2**63), 2**63 - 1])) == -0.5
    assert af.median(np.uint8([255, 253])) == 254
    assert af.quantile(np.uint64([2**64 - 1, 2**64 - 2]), 0.5, method="lower") == 2**64 - 2


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8"])
def test_interpolation_of_integers_that_cancel(dtype):
    x = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    q = np.linspace(0.49, 0.51, 41)
    assert_quantiles(af.quantile(x, q), x, q, (0,), method="linear", skips_nan=False, mask=None)


def test_infinite_neighbours():
    found = af.quantile([-np.inf, 1, 3, np.inf, np.inf], [0, 0.1, 0.25, 0.5, 0.6, 0.9])
    assert found.tolist() == [-np.inf, -np.inf, 1, 3, np.inf, np.inf]
    assert np.isnan(af.median([-np.inf, np.inf]))


@pytest.mark.parametrize("method", METHODS)
def test_positions_are_numpys(method):
    for length in (2, 11, 12, 101):
        x, q = np.arange(length) * 8.0, np.arange(101) / 100
        wanted = np.quantile(x, q, method=method)
        np.testing.assert_allclose(af.quantile(x, q, method=method), wanted, 1e-15)

"""standardize in every loop and slab. test_random_cases.py holds it to the exact reference."""

import numpy as np
import pytest
import samples
from reference import assert_standardized

import axisfold as af

# Slabs of rows, of columns and of both; boxes that are one line, and boxes of several axes.
SHAPES = [(300, 1001), (70_001, 3), (3, 70_001), (9, 130, 257), (40, 50, 7, 11), (5,), ()]


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8", "i8"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_axis_subset_in_any_layout(rng, dtype, shape):
    x = np.asarray(samples.small_integers(rng, shape, dtype))
    for axes in samples.axis_subsets(x.ndim):
        gaps = x - x.mean(axes, keepdims=True, dtype="f8")
        deviation = np.sqrt((gaps**2).mean(axes, keepdims=True))
        wanted = gaps / np.where(deviation == 0, 1, deviation)
        tolerance = 3e-7 if dtype == "f4" else 1e-11
        np.testing.assert_allclose(af.standardize(x, axes), wanted, tolerance, tolerance)
        out = samples.relaid(rng, np.zeros(shape, "f4"))
        assert af.standardize(samples.relaid(rng, x), axes, out=out, dtype="f4") is out
        np.testing.assert_allclose(out, wanted, 3e-7, 3e-7)


@pytest.mark.parametrize("shape", SHAPES[:4], ids=str)
def test_in_place_and_on_any_number_of_threads(rng, threads, shape):
    x = samples.values(rng, shape, "f4", "gaps")
    for axis in (0, -1):
        threads(1)
        wanted = af.standardize(x, axis)
        threads(3)
        y = x.copy()
        assert af.standardize(y, axis, out=y) is y
        assert y.tobytes() == wanted.tobytes()


@pytest.mark.parametrize("case", samples.CANCELLATION_AND_RANGE)
def test_hard_cases(case):
    x = samples.CANCELLATION_AND_RANGE[case][:2000]
    assert_standardized(af.standardize(x), x)


@pytest.mark.parametrize("eps", [0, 5e-324, 1e-5, 1e300])
@pytest.mark.parametrize("kept", [[1e-105], [1e-105, 3e-105], [1e-280, 3e-280], [0, 5e-324]])
def test_what_is_left_out_may_be_far_larger_than_the_rest(kept, eps):
    x = np.array([*kept, 1, 1e150, -1e200, 1.7e308])
    mask = np.arange(x.size) < len(kept)
    assert_standardized(af.standardize(x, where=mask, eps=eps), x, mask=mask, eps=eps)


@pytest.mark.parametrize("eps", [0, 5e-324, 1e-250, 1e-5, 1, 1e40, 1e300])
@pytest.mark.parametrize("constant", [-1e138, 1e200, 1.7e308])
def test_eps_counts_beside_a_huge_constant(constant, eps):
    x = np.array([constant, constant, constant, -0.5, constant / 2, -1.7e308, np.inf])
    mask = np.arange(x.size) < 3
    assert_standardized(af.standardize(x, where=mask, eps=eps), x, mask=mask, eps=eps)


def test_one_last_bit_among_many():
    for x in (np.full(2**22, 1e5, "f4"), np.full(2**22, 2**62 + 7)):
        x[-1] = np.nextafter(x[0], np.inf) if x.dtype.kind == "f" else x[0] + 1
        found = af.standardize(x)
        np.testing.assert_allclose(
            found[[0, -1]], [-((x.size - 1) ** -0.5), (x.size - 1) ** 0.5], 2e-7
        )


def test_bad_arguments_are_named_and_write_nothing():
    x = np.float32([[1, 2], [3, 5]])
    for options, error, message in [
        ({"eps": -1}, ValueError, "eps is -1"),
        ({"eps": np.nan}, ValueError, "eps is nan"),
        ({"out": x.T}, ValueError, "out overlaps x"),
        ({"out": x[0]}, ValueError, r"out has shape \(2,\)"),
        ({"out": np.zeros((2, 2))}, TypeError, "out has dtype float64, but must be float32"),
        ({"dtype": int, "out": None}, TypeError, "int64"),
        ({"where": [1, 0]}, TypeError, "where has dtype int64"),
    ]:
        with pytest.raises(error, match=message):
            af.standardize(x, 0, **{"out": x} | options)
        assert x.tolist() == [[1, 2], [3, 5]]
    assert af.standardize(x[:0], 0).shape == af.standardize(x[:0], 1).shape == (0, 2)

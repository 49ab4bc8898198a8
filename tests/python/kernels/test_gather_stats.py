import math
from fractions import Fraction

import numpy as np
import pytest
import samples
from reference import FLOATS, REALS, error_in_ulp, root

import axisfold as af


def arguments(rng, devices, channels, dtype, count_dtype="i4"):
    counts = rng.integers(1, 9, devices)
    means, spreads = rng.uniform(-1, 1, (2, devices, channels))
    sums = counts[:, None] * means
    squares = counts[:, None] * (means**2 + 1 + spreads**2)
    running = rng.uniform(1, 2, (2, channels)).astype(dtype)
    return [sums.astype(dtype), squares.astype(dtype), counts.astype(count_dtype), *running]


def check(given, channels, momentum=0.25, eps=1e-3):
    sums, squares, counts, old_mean, old_var = (np.array(array, "f8") for array in given)
    found = (*af.sync_batch_norm_gather_stats(*given, momentum=momentum, eps=eps), *given[3:])
    count, weight = sum(map(Fraction, counts)), Fraction(momentum)
    for c in channels:
        mean = sum(map(Fraction, sums[:, c])) / count
        var = sum(map(Fraction, squares[:, c])) / count - mean**2
        wanted = [
            mean,
            1 / root(var + Fraction(eps)),
            (1 - weight) * Fraction(old_mean[c]) + weight * mean,
            (1 - weight) * Fraction(old_var[c])
            + weight * var * (count / (count - 1) if count > 1 else 1),
        ]
        for result, right in zip(found, wanted, strict=True):
            dtype = np.dtype(given[0].dtype.type)
            assert result.dtype.type == dtype.type
            assert error_in_ulp(float(result[c]), right, dtype) <= (4 if dtype == "f8" else 1)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_agrees_with_exact_arithmetic_in_any_layout(rng, dtype):
    for devices, channels in [
        (1, 1),
        (2, 3),
        (8, 33),
        (300, 17),
        (3, 513),
        (40, 1025),
        (2100, 1024),
        (2, 70_001),
    ]:
        given = arguments(rng, devices, channels, dtype)
        some = {0, channels - 1, *rng.integers(channels, size=20).tolist()}
        check([samples.relaid(rng, array) for array in given], some)
        check(given, some)


@pytest.mark.parametrize("count_dtype", REALS[1:], ids=str)
def test_counts_have_any_integer_or_float_dtype(rng, count_dtype):
    check(arguments(rng, 40, 5, "f4", count_dtype), range(5))


def test_counts_keep_their_fraction_and_their_total_may_pass_float16():
    for counts, mean in [
        (np.float16([60000, 60000]), 0.001),
        ([0.25, 0.5], 160),
        ([-0.0, 2], 60),
        (np.uint8([200, 40]), 0.5),
    ]:
        sums = np.float16([[60], [60]])
        found, _ = af.sync_batch_norm_gather_stats(sums, sums, counts, *np.ones((2, 1), "f2"))
        assert found == np.float16(mean)


@pytest.mark.parametrize(
    ("sums", "squares", "counts", "wanted"),
    [
        ([3, 0], [9, 0], [1, 0], (3, 2, 3.5, 4)),
        ([1, 3], [1, 9], [1, 1], (2, 1.25**-0.5, 3, 5)),
        ([3, 3], [8.9, 9], [1, 1], (3, 2, 3.5, 4)),  # A negative variance becomes 0.
        ([1, 3], [math.nan, 9], [1, 1], (2, math.nan, 3, math.nan)),
    ],
)
def test_guards(sums, squares, counts, wanted):
    running = np.array([4.0]), np.array([8.0])
    columns = (np.array(values, "f8")[:, None] for values in (sums, squares))
    found = af.sync_batch_norm_gather_stats(*columns, counts, *running, momentum=0.5, eps=0.25)
    np.testing.assert_allclose(np.concatenate([*found, *running]), wanted, rtol=1e-15)


def test_exact_sums_of_a_constant_leave_no_variance():
    for count in range(1, 200):
        given = [[count * 1e6]], [[count * 1e12]], [count], np.zeros(1), np.zeros(1)
        assert af.sync_batch_norm_gather_stats(*given, eps=0.25) == (1e6, 2)


def test_no_channels(rng):
    mean, invstd = af.sync_batch_norm_gather_stats(*arguments(rng, 2, 0, "f4"))
    assert mean.shape == invstd.shape == (0,)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"total_sum": np.ones(3, "f4")}, ValueError, r"total_sum has shape \(3,\)"),
        ({"total_sum": np.ones((0, 3), "f4")}, ValueError, r"\(0, 3\)"),
        ({"total_sum": np.ones((2, 3), "i4")}, TypeError, "total_sum has dtype int32"),
        ({"total_square_sum": np.ones((2, 4), "f4")}, ValueError, r"\(2, 4\).*\(2, 3\)"),
        ({"total_square_sum": np.ones((2, 3))}, TypeError, "total_square_sum has dtype float64"),
        ({"sample_count": [1, 2, 3]}, ValueError, r"sample_count has shape \(3,\)"),
        ({"sample_count": [-2, 1]}, ValueError, "sample_count adds up to -1"),
        ({"sample_count": [-2, 6]}, ValueError, "sample_count is negative for device 0"),
        ({"sample_count": [0.5, -0.5]}, ValueError, "sample_count is negative for device 1"),
        ({"sample_count": np.array([600, -256], ">i2")}, ValueError, "negative for device 1"),
        ({"sample_count": [0, 0]}, ValueError, "adds up to 0.*skip the call"),
        ({"sample_count": [math.nan, 1]}, ValueError, "sample_count adds up to -?nan"),
        ({"sample_count": [True, True]}, TypeError, "sample_count has dtype bool"),
        ({"running_var": np.ones(4, "f4")}, ValueError, r"running_var has shape \(4,\)"),
        ({"running_var": np.ones(3)}, TypeError, "running_var has dtype float64"),
        (
            {"running_var": [1.0, 1.0, 1.0]},
            TypeError,
            "running_var must be a NumPy array, not list",
        ),
        ({"running_var": None}, TypeError, "running_var must be a NumPy array"),
        ({"running_var": np.broadcast_to(np.float32(1), 3)}, ValueError, "read-only"),
        ({"running_var": np.ma.ones(3, "f4")}, TypeError, "masked"),
        ({"running_var": "running_mean"}, ValueError, "running_var overlaps running_mean"),
        ({"momentum": 1.5}, ValueError, "momentum is 1.5"),
        ({"momentum": math.nan}, ValueError, "momentum is nan"),
        ({"momentum": None}, TypeError, "momentum must be a real number, not None"),
        ({"eps": 0}, ValueError, "eps is 0"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(rng, change, error, message):
    names = ["total_sum", "total_square_sum", "sample_count", "running_mean", "running_var"]
    given = dict(zip(names, arguments(rng, 2, 3, "f4"), strict=True))
    before = {name: array.copy() for name, array in given.items()}
    change = {name: given[v] if isinstance(v, str) else v for name, v in change.items()}
    with pytest.raises(error, match=message):
        af.sync_batch_norm_gather_stats(**given | change)
    for name, array in given.items():
        np.testing.assert_array_equal(array, before[name])

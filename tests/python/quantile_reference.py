"""Quantiles by sorting, in exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
from reference import error_in_ulp, is_float, slices, terms_of, ulp

# Hyndman and Fan's alpha and beta.
_PLOTTED = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
PICKING = ["lower", "higher", "nearest", "inverted_cdf", "closest_observation"]
METHODS = ["linear", "midpoint", "averaged_inverted_cdf", *_PLOTTED, *PICKING]


def neighbours(ordered, q, method):
    """The two values around the quantile, and how far it lies from the first to the second."""
    count = len(ordered)
    linear, share = Fraction(q * (count - 1)), Fraction(q * count)
    below, above = math.floor(linear), math.ceil(linear)
    alpha, beta = _PLOTTED.get(method, (0, 0))
    position = {
        "linear": linear,
        "lower": below,
        "higher": above,
        "midpoint": Fraction(below + above, 2),
        "nearest": round(linear),
        "inverted_cdf": math.ceil(share) - 1,
        "averaged_inverted_cdf": Fraction(math.ceil(share) - 1 + math.floor(share), 2),
        "closest_observation": round(share) - 1,
    }.get(method, Fraction(count * q + (alpha + q * (1 - alpha - beta)) - 1))
    position = min(max(position, 0), count - 1)
    return ordered[math.floor(position)], ordered[math.ceil(position)], position % 1


def assert_quantile(result, ordered, q, method, dtype, where):
    low, high, fraction = neighbours(ordered, q, method)
    if low == high:
        assert result == (float(low) if is_float(dtype) else low), where
    elif math.isinf(low) or math.isinf(high):
        assert repr(result) == repr(low + high), where
    else:
        wanted = Fraction(low) + fraction * (Fraction(high) - Fraction(low))
        slack = Fraction(max(abs(low), abs(high))) / 2 ** (80 if dtype.itemsize == 8 else 50)
        assert error_in_ulp(result, wanted, dtype) <= 1 + slack / ulp(wanted, dtype), where
        assert float(low) <= result <= float(high), where


def assert_quantiles(found, x, q, axis=None, *, method="linear", skips_nan=False, mask=None):
    """Checks the dtype and every value of a result."""
    found, levels = np.asarray(found), np.atleast_1d(q).tolist()
    keeps_dtype = is_float(x.dtype) or method in PICKING
    assert found.dtype == (np.dtype(x.dtype.type) if keeps_dtype else "f8")
    rows = [terms["values"] for terms in terms_of(x, axis, mask)]
    for index, (results, values) in enumerate(
        zip(slices(found.reshape(len(levels), len(rows)), 0), rows, strict=True)
    ):
        ordered = sorted(value for value in values if not math.isnan(value))
        for result, level in zip(results, levels, strict=True):
            where = (
                f"{method} quantile {level} of {x.dtype}{x.shape}, strides {x.strides}, "
                f"axis {axis}, output {index}: {result!r}, from {values[:8]}"
            )
            if not ordered or (len(ordered) < len(values) and not skips_nan):
                assert math.isnan(result), where
            else:
                assert_quantile(result, ordered, level, method, found.dtype, where)

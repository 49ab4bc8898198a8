"""Quantiles by sorting, in exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
from reference import error_in_ulp, is_float, slices, terms_of, ulp

METHODS = ["linear", "lower", "higher", "midpoint", "nearest"]


def neighbours(ordered, q, method):
    """The two values around the quantile, and how far it lies from the first to the second."""
    position = Fraction(q * (len(ordered) - 1))
    below, above = math.floor(position), math.ceil(position)
    position = {
        "linear": position,
        "lower": below,
        "higher": above,
        "midpoint": Fraction(below + above, 2),
        "nearest": round(position),
    }[method]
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
    keeps_dtype = is_float(x.dtype) or method not in ("linear", "midpoint")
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

"""Skewness and kurtosis in exact arithmetic, and their bound. Nothing is the engine's."""

import math
from fractions import Fraction

import numpy as np
from reference import as_integers, error_in_ulp, is_float, result_dtype, root, terms_of, ulp

# bias=False corrects a moment only where the count exceeds this.
CORRECTED_ABOVE = {"skewness": 2, "kurtosis": 3}


def exact_moment(statistic, values, weights=None, bias=True):
    """SciPy's value, and the same moment of the absolute deviations, on which the bound is taken.

    Both are Fractions, or NaN. The sum of the weights stands for the count, and none is 0.
    """
    pairs = zip(values, weights or [1] * len(values), strict=True)
    pairs = [(value, weight) for value, weight in pairs if not math.isnan(value)]
    if len({value for value, _ in pairs}) < 2 or any(math.isinf(value) for value, _ in pairs):
        return math.nan, math.nan
    integers, _ = as_integers([value for value, _ in pairs])
    factors, unit = as_integers([weight for _, weight in pairs])
    total = sum(factors)
    weighted_sum = sum(w * a for w, a in zip(factors, integers, strict=True))
    # The deviations from the mean, all times one number, which no standardised moment depends on.
    gaps = [a * total - weighted_sum for a in integers]
    squares = [w * gap * gap for w, gap in zip(factors, gaps, strict=True)]
    n = Fraction(total, unit)
    is_corrected = not bias and n > CORRECTED_ABOVE[statistic]
    if statistic == "kurtosis":
        fourths = sum(square * gap * gap for square, gap in zip(squares, gaps, strict=True))
        moment = Fraction(fourths * total, sum(squares) ** 2)
        if not is_corrected:
            return moment - 3, moment
        divisor = (n - 2) * (n - 3)
        return ((n * n - 1) * moment - 3 * (n - 1) ** 2) / divisor, (n * n - 1) * moment / divisor
    cubes = [square * gap for square, gap in zip(squares, gaps, strict=True)]
    factor = root(Fraction(total, sum(squares))) / sum(squares)
    if is_corrected:
        factor *= root(n * (n - 1)) / (n - 2)
    return sum(cubes) * factor, sum(map(abs, cubes)) * factor


def assert_moment(
    statistic, found, x, axis=None, *, bias=True, dtype=None, mask=None, weights=None
):
    """Checks the dtype and every value of a result. The other arrays broadcast to `x`."""
    x, found = np.asarray(x), np.asarray(found)
    assert found.dtype == (result_dtype("var", x.dtype) if dtype is None else dtype)
    is_narrow = is_float(x.dtype) and x.dtype.itemsize < 8
    share = Fraction(1 + (weights is not None), 10**6 if is_narrow else 10**12)
    with np.errstate(invalid="ignore"):
        results = found.astype("f8").ravel().tolist()
    for result, row in zip(results, terms_of(x, axis, mask, weights), strict=True):
        wanted, size = exact_moment(statistic, row["values"], row.get("weights"), bias)
        is_nan = isinstance(wanted, float)
        allowed = 0 if is_nan else 1 + share * size / ulp(wanted, found.dtype)
        assert error_in_ulp(result, wanted, found.dtype) <= allowed, (
            f"{statistic} of {x.dtype}{x.shape}: {result!r}, from {row['values'][:8]}"
        )

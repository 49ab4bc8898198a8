"""An element against the terms of its extent, in exact arithmetic, with the contract's bounds."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
from decay_reference import decayed_range
from reference import error_in_ulp, exact, is_float, result_dtype, root, slices, ulp

SCORES = ("anomaly", "score")


def assert_score(statistic, found, own, x, is_term, fading, options):
    """`found` is an array of one element, for the element `own` and the terms among `x`."""
    values, result = slices(x[is_term], None)[0], float(found[0])
    natural = result_dtype("std", x.dtype)
    judge = max(found.dtype, natural, key=lambda each: ml_dtypes.finfo(each).eps)
    mean, correction = exact("nanmean", values), options.get("correction", 0)
    if math.isnan(own) or isinstance(mean, float):
        wanted = float(own) - mean if statistic == "anomaly" and own == own else math.nan
        return np.testing.assert_equal(result, wanted)
    means = [mean] if fading is None else decayed_range("mean", x, is_term, fading, 0)
    if fading is not None and not is_float(x.dtype) and max(map(abs, values)) > 2**53:
        means = [means[0] - Fraction(len(x), 2**42), means[1] + Fraction(len(x), 2**42)]
    roots, slack = [Fraction(1)], 0
    if statistic == "anomaly" and fading is None:
        slack = exact("mean", [abs(each) for each in values]) / 2 ** (10 * natural.itemsize)
    elif statistic == "score":
        variances = [exact("nanvar", values, correction)]
        if fading is not None:
            variances = decayed_range("std", x, is_term, fading, correction)
            if variances[1] is None:  # The divisor may be 0.
                return None
            variances = [max(each, Fraction(0)) ** 2 for each in variances]
        if isinstance(variances[0], float):
            return np.testing.assert_equal(result, math.nan)
        roots = [root(each + Fraction(options.get("eps", 0))) for each in variances]
        if min(roots) == 0 < max(roots):  # The bound of a decay allows any score.
            return None
    if math.isinf(own):
        return np.testing.assert_equal(result, own * bool(roots[0]))
    ends = [(Fraction(own) - m) / r if r else Fraction(0) for m in means for r in roots]
    nearest = ends[0]
    if fading is not None:
        nearest = min(max(Fraction(min(max(result, -1.7e308), 1.7e308)), min(ends)), max(ends))
    scale, most = (abs(nearest), 2) if statistic == "anomaly" else (max(abs(nearest), 1), 8)
    allowed = (most if judge.itemsize == 8 else 1) * ulp(Fraction(scale), judge) + slack
    step = ulp(nearest, found.dtype)
    error = error_in_ulp(result, nearest, found.dtype) * step
    assert error <= max(allowed, step), f"{result} for {own}, from {values[:8]}"
    return None

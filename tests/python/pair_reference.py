"""Two variables in exact arithmetic, with the bounds of docs/reference/accuracy.md."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from decay_reference import decayed_weights
from reference import as_integers, error_in_ulp, is_float, root, slices, ulp

PAIRED = ("covariance", "correlation", "slope", "intercept", "slope_error", "pairs")


def paired_dtype(statistic, x, y):
    if statistic == "pairs":
        return np.dtype("i8")
    if not (is_narrow(x) and is_narrow(y)):
        return np.dtype("f8")
    return np.dtype(x.type) if x.type == y.type else np.dtype("f4")


def is_narrow(dtype):
    return is_float(dtype) and dtype.itemsize < 8


class CoMoments(NamedTuple):
    """The means, and the sums of the deviations' products."""

    weight: Fraction
    x: Fraction
    y: Fraction
    xx: Fraction
    yy: Fraction
    xy: Fraction


def comoments(xs, ys, weights):
    (a, a_unit), (b, b_unit), (w, w_unit) = map(as_integers, (xs, ys, weights))
    total = sum(w)

    def dot(*factors):
        return sum(map(math.prod, zip(w, *factors, strict=True)))

    def central(p, q, unit):
        return Fraction(dot(p, q) * total - dot(p) * dot(q), total * w_unit * unit)

    means = Fraction(dot(a), total * a_unit), Fraction(dot(b), total * b_unit)
    sums = central(a, a, a_unit**2), central(b, b, b_unit**2), central(a, b, a_unit * b_unit)
    return CoMoments(Fraction(total, w_unit), *means, *sums)


def exact_pairs(statistic, m, divisor, sample, count):
    """The value and the size on which its bound is taken. For `slope_error`, their squares."""
    if statistic == "covariance":
        return (m.xy / divisor, root(m.xx * m.yy) / divisor) if divisor > 0 else (math.nan, 0)
    if m.xx == 0 or (statistic == "correlation" and m.yy == 0):
        return math.nan, 0
    if statistic == "correlation":
        return m.xy / root(m.xx * m.yy), 1
    slope, steepest = m.xy / m.xx, root(m.yy / m.xx)
    if statistic == "slope":
        return slope, 2 * steepest
    if statistic == "intercept":
        return m.y - slope * m.x, 4 * (abs(m.y) + abs(m.x) * steepest)
    if sample <= 2:
        return (Fraction(0) if count == 2 else math.nan), 0
    return (m.yy - slope * m.xy) / m.xx / (sample - 2), 8 * m.yy / m.xx / (sample - 2)


def assert_paired(statistic, found, x, y, is_pair, weights=None, fading=None, correction=1):
    """`found` is an array of one element. The others have one axis."""
    (result,), count = slices(found, None)[0], int(is_pair.sum())
    xs, ys = (slices(each[is_pair], None)[0] for each in (x, y))
    if statistic == "pairs" or not xs or not all(map(math.isfinite, xs + ys)):
        return np.testing.assert_equal(result, count if statistic == "pairs" else math.nan)
    share = Fraction(1, 2**24 if is_narrow(x.dtype) or is_narrow(y.dtype) else 2**51)
    correction = Fraction(correction if statistic == "covariance" else 2)
    if fading is None:
        m = comoments(xs, ys, [1] * count if weights is None else slices(weights[is_pair], None)[0])
        divisor, sample, left = m.weight - correction, m.weight, 1 - correction / m.weight
        if weights is not None and statistic in ("covariance", "slope_error"):
            if abs(left) < 2**-15:  # The weights' rounding decides whether anything is left.
                return None
            share *= 1 + 1 / abs(left)
        elif weights is not None:
            share *= 2
    else:
        factors, doubt, lost = decayed_weights(is_pair, fading)
        m = comoments(xs, ys, factors)
        sample = m.weight**2 / sum(each * each for each in factors)
        left = 1 - correction / sample
        divisor, share = m.weight * left, 8 * doubt
        for values, squares in ((xs, m.xx), (ys, m.yy)):
            reach = Fraction(max(values)) - Fraction(min(values))
            if reach and squares < m.weight * 2**40 * (lost * reach**2 + Fraction(1, 2**1000)):
                return None  # The weights that make up its spread may have faded to nothing.
        if statistic in ("covariance", "slope_error"):
            if abs(left) < 2**-15 and (count > 1 or correction != 1):
                return None
            share *= 1 + 1 / (abs(left) or 1)
    wanted, size = exact_pairs(statistic, m, divisor, sample, count)
    where = f"{result!r}, from {xs[:6]} and {ys[:6]}"
    if isinstance(wanted, float):
        assert math.isnan(result), where
        return None
    assert statistic != "correlation" or abs(result) <= 1, where
    slack = share * size + (0 if fading is None else Fraction(count, 2**1000))
    if statistic == "slope_error":
        wanted, high = root(wanted), root(wanted + slack)
        slack = max(high - wanted, wanted - root(max(2 * wanted**2 - high**2, Fraction(0))))
    step = ulp(wanted, found.dtype)
    error = error_in_ulp(result, wanted, found.dtype)
    assert error <= 1 + slack / step, f"{where}: off by {float(error):.3g} ulp"
    return None

"""A decay's weights, one by one and in 60 digits, and the bound of docs/reference/accuracy.md."""

import decimal
import math
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import ml_dtypes
import numpy as np
from reference import slices

_DIGITS = decimal.Context(60, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_STEP_ERROR, _FADED = Decimal(2) ** -49, Decimal(2) ** -990
_LEAST = Decimal(2) ** -1000  # For each element so far.


class Fading(NamedTuple):
    rate: dict[str, float]  # One of alpha, span and halflife.
    adjust: bool
    is_timed: bool
    ages: list  # Of each element at the output, in steps or in the units of the coordinate.

    def factor(self):
        """For an age of 1."""
        ((name, value),) = self.rate.items()
        if name == "halflife":
            return Decimal("0.5") ** (1 / Decimal(value))
        return 1 - (Decimal(value) if name == "alpha" else 2 / (Decimal(value) + 1))

    def weights(self, places):
        """Of the elements at these places, if the last weighs 1, and the fading since that."""
        factor, powers = self.factor(), {}

        def faded(age):
            if age not in powers:
                powers[age] = factor ** (Decimal(age.numerator) / age.denominator)
            return powers[age]

        ages = [self.ages[place] for place in places]
        fades = [faded(ages[i - 1] - ages[i]) for i in range(1, len(ages))]
        weights, kept = [], Decimal(1)
        for fade in reversed(fades):
            new = 1 if self.adjust else 1 - (fade if self.is_timed else factor)
            scale = 1 if self.adjust else fade + new
            weights.append(kept * new / scale)
            kept *= fade / scale
        return [kept, *reversed(weights)], faded(ages[-1])


def assert_decayed(name, found, x, is_term, fading, correction):
    """`found` is an array of one element, for the terms among the elements `x`."""
    places, value = np.flatnonzero(is_term), float(found[0])
    terms, statistic = slices(x[places], None)[0], name.removeprefix("nan")
    specials = [each for each in terms if not math.isfinite(each)]
    if specials or not terms:
        has_value = statistic == "sum" or (statistic == "mean" and specials)
        np.testing.assert_equal(value, float(sum(specials)) if has_value else math.nan)
        return
    with decimal.localcontext(_DIGITS):
        low, high = _range_of(statistic, terms, places, fading, Decimal(correction))
        if high is None:  # The divisor may be 0.
            assert math.isnan(value) or value >= 0
            assert low is not None or not math.isfinite(value)
            return
        limits = ml_dtypes.finfo(found.dtype)
        eps, tiny = Decimal(float(limits.eps)), Decimal(float(limits.smallest_subnormal))
        low, high = low - abs(low) * eps - tiny, high + abs(high) * eps + tiny
        largest = Decimal(float(limits.max))
        low, high = -math.inf if low < -largest else low, math.inf if high > largest else high
        assert value == value, "it is NaN"
        assert low <= Decimal(value) <= high or (
            abs(value) == math.inf and max(low, -high) > largest
        ), f"{value} is not within [{float(low)}, {float(high)}]"


def decayed_weights(is_term, fading):
    """Each to 100 bits; the greatest share of doubt in one; and the weight that may be lost."""
    places = np.flatnonzero(is_term)
    with decimal.localcontext(_DIGITS):
        weights = [Fraction(max(each, _FADED**2)) for each in fading.weights(places)[0]]
        halvings = min(
            Fraction(-fading.factor().ln() / Decimal(2).ln()) * fading.ages[places[0]], 1000
        )
    units = [
        2 ** (100 + each.denominator.bit_length() - each.numerator.bit_length()) for each in weights
    ]
    rounded = [Fraction(int(each * unit), unit) for each, unit in zip(weights, units, strict=True)]
    return (
        rounded,
        Fraction(_STEP_ERROR) * (2 * len(fading.ages) + halvings),
        Fraction(_FADED) * len(places),
    )


def decayed_range(statistic, x, is_term, fading, correction):
    """`_range_of` as Fractions, for finite terms."""
    places = np.flatnonzero(is_term)
    with decimal.localcontext(_DIGITS):
        ends = _range_of(statistic, slices(x[places], None)[0], places, fading, Decimal(correction))
    if ends[1] is None:
        return ends
    low, high = map(Fraction, ends)  # They were rounded to 60 digits.
    return low - abs(low) / 10**58, high + abs(high) / 10**58


def _range_of(statistic, terms, places, fading, correction):
    """The least and the greatest result that the bound allows. None stands for an unknown end."""
    weights, trail = fading.weights(places)
    total, halvings = sum(weights), -fading.factor().ln() / Decimal(2).ln()
    count = len(fading.ages)
    memory = min(count, 1 / (1 - fading.factor())) if not fading.is_timed else count
    ages = [Fraction(fading.ages[place]) for place in places]
    steps = [
        count - place + memory + halvings * age.numerator / age.denominator
        for place, age in zip(places.tolist(), ages, strict=True)
    ]
    doubts = [w * _STEP_ERROR * step + _FADED for w, step in zip(weights, steps, strict=True)]

    def dot(a, b):
        return sum(map(Decimal.__mul__, a, b))

    if statistic == "sum":
        terms = [Decimal(each) for each in terms]
        error = dot(doubts, map(abs, terms)) * (trail + _FADED) + _FADED * sum(map(abs, terms))
        error += count * _LEAST
        return dot(weights, terms) * trail - error, dot(weights, terms) * trail + error
    origin = Decimal(terms[weights.index(max(weights))])
    gaps = [Decimal(each) - origin for each in terms]
    shift = dot(weights, gaps) / total
    gaps = [gap - shift for gap in gaps]
    if statistic == "mean":
        error = dot(doubts, map(abs, gaps)) / total + count * _LEAST
        return origin + shift - error, origin + shift + error
    squares = [gap * gap for gap in gaps]
    spread, share = dot(weights, squares) / total, sum(doubts) / total
    error = dot(doubts, squares) / total + spread * share
    # 1 less the sum of the squared shares, without the subtraction.
    earlier = [Decimal(0)]
    for weight in weights[:-1]:
        earlier.append(earlier[-1] + weight)
    freedom = 2 * dot(weights, earlier) / total**2
    divisor = 1 - correction + correction * freedom
    most = max(steps[-2:]) * _STEP_ERROR + share
    doubt = 4 * abs(correction) * (freedom * most + _FADED * (len(terms) > 1))
    if divisor - doubt <= 0:
        return (None if divisor + doubt <= 0 else 0), None
    low, high = (
        max(spread - error, Decimal(0)) / (divisor + doubt),
        (spread + error) / (divisor - doubt),
    )
    if statistic == "std":
        low, high = low.sqrt(), high.sqrt()
    return low - count * _LEAST, high + count * _LEAST

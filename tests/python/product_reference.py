"""Products in exact arithmetic, and their bound."""

import math
from fractions import Fraction

from reference import error_in_ulp, is_float, slices

# Longer products are cut to this many bits at each step, which no float could tell.
_BITS = 300


def exact_product(values):
    """A Fraction, or as a float, a zero with its sign or what is not finite."""
    if any(value == 0 or not math.isfinite(value) for value in values):
        signs = (math.copysign(1, v) if v and math.isfinite(v) else v for v in values)
        return math.prod(map(float, signs))
    mantissa, exponent = 1, 0
    for value in values:
        numerator, denominator = value.as_integer_ratio()
        mantissa *= numerator
        dropped = max(mantissa.bit_length() - _BITS, 0)
        mantissa >>= dropped
        exponent += dropped - (denominator.bit_length() - 1)
    return mantissa * Fraction(2) ** min(max(exponent, -2000), 2000)


def assert_product(found, terms, min_count=0):
    """`found` is an array of one element."""
    values, (result,) = slices(terms, None)[0], slices(found, None)[0]
    wanted = math.nan if len(values) < min_count else exact_product(values)
    if not is_float(found.dtype):
        assert result == wanted, f"{result}, not {wanted}"
    elif isinstance(wanted, float):
        assert repr(result) == repr(wanted), f"{result}, not {wanted}"
    else:
        assert error_in_ulp(result, wanted, found.dtype) <= 1, f"{result}, from {values[:8]}"

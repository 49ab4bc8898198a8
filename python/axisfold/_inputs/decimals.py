"""Arrow's decimals, which are wide integers times a power of ten, as the nearest float64."""

from fractions import Fraction

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.source import EXACT_LIMIT, refuse_rounding, steps

# The temporaries of this many rows stay in cache.
_ROWS = 1 << 13
_LARGEST_EXACT_POWER = 22  # Of ten, in float64.


def decimals_as_floats(words: Array, scale: int, present: Array, name: str) -> Array:
    """Each row of `words` is one integer in two's complement, as uint32 from the lowest up.

    Decimals without a fraction are integers, such as DuckDB's sums, and are not rounded.
    """
    values = np.empty(len(words))
    for rows in steps(0, len(words), _ROWS):
        high, low = _as_pairs(words[rows])
        values[rows] = _over_power_of_ten(high, low, scale)
    if scale <= 0:
        for row in np.flatnonzero(present & (np.abs(values) >= EXACT_LIMIT)):
            exact = int.from_bytes(words[row].tobytes(), "little", signed=True) * 10**-scale
            if exact != int(values[row]):
                refuse_rounding(name, exact, "cast it to int64, or to float64 to accept that")
    return values


def _as_pairs(words: Array) -> tuple[Array, Array]:
    """The integers as sums of two doubles, which hold 106 bits."""
    high = words[:, -1].view(np.int32).astype(np.float64)
    low = np.zeros_like(high)
    for word in words.T[-2::-1]:
        shifted = high * 2.0**32
        high = shifted + word
        low = low * 2.0**32 + (word - (high - shifted))
    return high, low


def _over_power_of_ten(high: Array, low: Array, scale: int) -> Array:
    if 0 <= scale <= _LARGEST_EXACT_POWER and not low.any():
        return high / float(10**scale)
    exact = Fraction(10) ** -scale
    factor = float(exact)
    product = high * factor
    # Dekker's product: the halves of two doubles multiply exactly, which gives the rounding error.
    (a, b), (c, d) = _halves(high), _halves(np.asarray(factor))
    error = (a * c - product) + a * d + b * c + b * d
    return np.asarray(product + (error + low * factor + high * float(exact - Fraction(factor))))


def _halves(values: Array) -> tuple[Array, Array]:
    spread = values * (2.0**27 + 1)
    upper = spread - (spread - values)
    return upper, values - upper

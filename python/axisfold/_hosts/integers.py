"""The hosts' sums of integers wrap around, where the engine's are refused."""

from typing import Any

import numpy as np

import axisfold as af


def wrapping_sum(x: Any, **keywords: Any) -> Any:
    """`af.sum` of an array of integers, modulo 2^64. Any `fill` must be 0."""
    try:
        return af.sum(x, **keywords)
    except OverflowError:
        # Fewer than 2^31 halves cannot overflow.
        high, low = af.sum(x >> 32, **keywords), af.sum(x & 0xFFFFFFFF, **keywords)
        return np.add(np.left_shift(high, 32), low)

"""Exact arithmetic on dates and durations, which are 64-bit counts of ticks.

float64 cannot hold a date's nanoseconds, and a sum of dates leaves int64. So the ticks are cut into
limbs, whose sums are exact, and those are joined again here.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from axisfold._arrays import NAT, Array, raw_ticks
from axisfold._inputs.source import Block


def as_ticks(times: Block) -> Block:
    """NaT becomes a missing value."""
    times = times.for_skipping_nan()
    ticks = raw_ticks(times.values)
    is_known = np.asarray(ticks != NAT)
    if times.present is not None:
        return Block(ticks, np.asarray(is_known & times.present))
    return Block(ticks, None if is_known.all() else is_known)


def as_times(ticks: Any, is_known: Any, dtype: np.dtype[Any]) -> Array:
    return np.where(is_known, ticks, NAT).view(dtype.newbyteorder("="))


def duration_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype of a difference of two such times."""
    return np.dtype(dtype.newbyteorder("=").str.replace("M8", "m8"))


def limb_shifts(terms: float) -> tuple[int, ...]:
    """Where the limbs start, from the highest, so that sums of `terms` of them fit 62 bits."""
    return (32, 0) if terms < 2**30 else (44, 22, 0)


def limb(shifts: Sequence[int], index: int, times: Block) -> Block:
    """Limb `index` of each time's ticks. Limb 0 is the highest, and has the sign."""
    ticks = as_ticks(times)
    bits = ticks.values >> shifts[index]
    return Block(np.asarray(bits & (2 ** shifts[-2] - 1) if index else bits), ticks.present)


def total(shifts: Sequence[int], sums: Sequence[Array], is_wanted: Array) -> Array:
    """The sum of the ticks, from the sums of their limbs. Raises if it does not fit."""
    pairs = list(zip(sums, shifts, strict=True))
    wrapped = np.sum([np.left_shift(part, shift) for part, shift in pairs], 0)
    rough = np.sum([part * 2.0**shift for part, shift in pairs], 0)
    _check_range("sum", rough, is_wanted & ((np.abs(rough - wrapped) > 2.0**62) | (wrapped == NAT)))
    return np.asarray(wrapped)


def nearest_mean(shifts: Sequence[int], sums: Sequence[Array], count: Array) -> Array:
    """Long division, limb by limb. A tie is rounded up."""
    count, width = np.maximum(count, 1), shifts[-2]
    quotient = rest = np.zeros_like(count)
    for part in sums:
        digit, rest = np.divmod(np.add(np.left_shift(rest, width), part), count)
        quotient = np.add(np.left_shift(quotient, width), digit)
    return np.asarray(np.add(quotient, 2 * rest >= count))


def rounded(statistic: str, dtype: np.dtype[Any], ticks: Array, is_wanted: Any = True) -> Array:
    """Times from a result in float64. One that is not finite is NaT."""
    is_known = is_wanted & np.isfinite(ticks)
    _check_range(statistic, ticks, is_known & (np.abs(ticks) > 2.0**63))
    limit = np.nextafter(2.0**63, 0)
    whole = np.rint(np.clip(np.where(is_known, ticks, 0), -limit, limit))
    return as_times(np.asarray(whole).astype(np.int64), is_known, dtype)


def _check_range(statistic: str, ticks: Any, overflows: Any) -> None:
    if np.any(overflows):
        raise OverflowError(
            f"the {statistic} is {np.asarray(ticks)[overflows][0]:.4g} ticks, which timedelta64 "
            "cannot hold: convert x to a coarser unit"
        )


def in_ticks_of(dtype: np.dtype[Any], name: str, times: Block) -> Block:
    """An operand in the ticks of x. A bound is rounded inwards, and any other must be exact."""
    if times.dtype.kind != dtype.kind:
        raise TypeError(f"{name} has dtype {times.dtype}, but must hold times of x's kind, {dtype}")
    dtype, given = dtype.newbyteorder("="), times.filled(0)
    converted = given.astype(dtype)  # It rounds down, or wraps if the unit of x is too fine.
    ticks, is_nat = raw_ticks(converted), np.isnat(given)
    differs = (converted.astype(given.dtype) != given) & ~is_nat
    if name not in ("low", "high"):
        if (differs | is_nat).any():
            found = given[differs | is_nat][0]
            raise ValueError(f"{name} holds {found}, which x's dtype {dtype} cannot hold")
        return Block(ticks, times.present)
    is_low, is_beyond = name == "low", differs & (np.result_type(dtype, given.dtype) == dtype)
    ticks = np.add(ticks, differs & is_low)
    ticks = np.where(is_beyond, np.where(raw_ticks(given) > 0, ~NAT, NAT), ticks)
    # Nothing lies between NaT and anything.
    return Block(np.where(is_nat, ~NAT if is_low else NAT, ticks), times.present)

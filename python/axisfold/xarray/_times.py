"""Sums and central values of dates and durations, computed on their 64-bit counts of ticks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._durations import checked_sum, exact_mean
from axisfold.xarray._numbers import is_lazy

_NAT = np.iinfo(np.int64).min
_LIMIT = np.nextafter(2.0**63, 0)  # The greatest double that int64 holds.

# Takes an array, the axes and a mask.
_Reduction = Callable[[Any, tuple[int, ...], Any], Any]


def holds_times(data: Any) -> bool:
    """Whether it holds NumPy's dates or durations, or the dates of a cftime calendar."""
    return data.dtype.kind in "mM" or (data.dtype.kind == "O" and hasattr(xr.DataArray(data), "dt"))


def reduce(
    name: str,
    reduction: _Reduction,
    data: Any,
    axes: tuple[int, ...],
    skipna: bool | None,
    min_count: int = 0,
) -> Any:
    if name in ("var", "std") or (name == "sum" and data.dtype.kind != "m"):
        raise TypeError(
            f"{name} needs numbers, not times of dtype {data.dtype}: drop the variable, or count "
            "its distance from a date in a unit, such as np.timedelta64(1, 's')"
        )
    if data.dtype.kind == "O":
        origin = data[(slice(1),) * data.ndim].reshape(())
        gaps = reduce(name, reduction, (data - origin).astype("timedelta64[us]"), axes, skipna)
        if is_lazy(gaps):
            return gaps.map_blocks(_after, origin, meta=np.empty((0,) * gaps.ndim, object))
        return _after(gaps, origin)
    ticks = data.astype(np.int64)
    is_known = ticks != _NAT
    has_value = af.sum(is_known, axes) >= (1 if name != "sum" else min_count if skipna else 0)
    # Unless told, xarray skips NaT in a mean alone.
    if not (name == "mean" if skipna is None else skipna):
        has_value = has_value & af.all(is_known, axes)
    if name == "sum":
        result = _sum(ticks, axes, is_known, has_value)
    else:
        result = _central(name, reduction, ticks, axes, is_known)
    return np.where(has_value, result, _NAT).astype(data.dtype)


def _after(gaps: Any, origin: Any) -> Any:
    return np.asarray(origin + gaps.astype(object), object)  # An array, even of one date.


def _sum(ticks: Any, axes: tuple[int, ...], is_known: Any, is_wanted: Any) -> Any:
    wrapped, rough = (af.sum(ticks, axes, kind, where=is_known) for kind in (np.int64, np.float64))
    if is_lazy(wrapped):
        return wrapped.map_blocks(
            checked_sum, rough, is_wanted, meta=np.empty((0,) * wrapped.ndim, np.int64)
        )
    return checked_sum(wrapped, rough, is_wanted)


def _central(
    name: str, reduction: _Reduction, ticks: Any, axes: tuple[int, ...], is_known: Any
) -> Any:
    """A double cannot hold a date's nanoseconds, so a first guess is corrected."""

    def rounded(values: Any) -> Any:
        found = np.nan_to_num(reduction(values, axes, is_known))
        return np.rint(np.clip(found, -_LIMIT, _LIMIT)).astype(np.int64)

    guess = rounded(ticks.astype(np.float64))
    if name == "mean":
        return exact_mean(guess, af.sum(ticks, axes, where=is_known), af.sum(is_known, axes))
    if guess.size == 0:
        return guess
    # The gaps of the times near the guess are small, and so exact as doubles. A gap may pass 2^63,
    # and is right again when its magnitude is read as unsigned.
    origin = guess[tuple(None if a in axes else slice(None) for a in range(ticks.ndim))]
    is_later = ticks >= origin
    sizes = np.subtract(np.maximum(ticks, origin), np.minimum(ticks, origin)).astype(np.uint64)
    return np.add(guess, rounded(np.where(is_later, 1.0, -1.0) * sizes))

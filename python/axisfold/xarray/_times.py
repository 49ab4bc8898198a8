"""Sums and central values of dates and durations, computed on their 64-bit counts of ticks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold.xarray._numbers import is_lazy

_NAT = np.iinfo(np.int64).min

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
    if name == "sum":
        result = reduction(ticks, axes, is_known)
        has_value = af.sum(is_known, axes) >= (min_count if skipna else 0)
    else:
        result, has_value = _central(reduction, ticks, axes, is_known), af.any(is_known, axes)
    # Unless told, xarray skips NaT in a mean alone.
    if not (name == "mean" if skipna is None else skipna):
        has_value = has_value & af.all(is_known, axes)
    return np.where(has_value, result, _NAT).astype(data.dtype)


def _after(gaps: Any, origin: Any) -> Any:
    return np.asarray(origin + gaps.astype(object), object)  # An array, even of one date.


def _central(reduction: _Reduction, ticks: Any, axes: tuple[int, ...], is_known: Any) -> Any:
    """A double cannot hold a date's nanoseconds, so this works on gaps from the earliest.

    A gap beyond 2^53 ticks is still rounded.
    """
    earliest = af.min(ticks, axes, keepdims=True, initial=np.iinfo(np.int64).max, where=is_known)
    # A gap may pass 2^63, and is right again when it is read as unsigned.
    gaps = np.subtract(ticks, earliest).astype(np.uint64).astype(np.float64)
    central = np.rint(np.nan_to_num(reduction(gaps, axes, is_known))).astype(np.uint64)
    return np.add(np.squeeze(earliest, axes), central.astype(np.int64))

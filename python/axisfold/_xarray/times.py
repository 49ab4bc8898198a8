"""Sums and central values of dates and durations, by xarray's rules for NaT."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from axisfold._xarray.numbers import is_lazy


def holds_times(data: Any) -> bool:
    """Whether it holds NumPy's dates or durations, or the dates of a cftime calendar.

    Of objects on Dask, that computes the first, as xarray's `mean` does.
    """
    return data.dtype.kind in "mM" or (data.dtype.kind == "O" and hasattr(xr.DataArray(data), "dt"))


def refuse(name: str, dtype: np.dtype[Any]) -> None:
    """Raises for a statistic that xarray does not have for such times."""
    if name in ("var", "std", "prod") or (name == "sum" and dtype.kind != "m"):
        raise TypeError(
            f"{name} needs numbers, not times of dtype {dtype}: drop the variable, or count "
            "its distance from a date in a unit, such as np.timedelta64(1, 's')"
        )


def central(statistic: Callable[[Any], Any], data: Any) -> Any:
    """A mean or a quantile. cftime's dates take part as their distances from the first."""
    if data.dtype.kind != "O":
        return statistic(data)
    origin = data[(slice(1),) * data.ndim].reshape(())
    gaps = statistic((data - origin).astype("timedelta64[us]"))
    if is_lazy(gaps):
        return gaps.map_blocks(_after, origin, meta=np.empty((0,) * gaps.ndim, object))
    return _after(gaps, origin)


def _after(gaps: Any, origin: Any) -> Any:
    return np.asarray(origin + np.asarray(gaps).astype(object), object)  # Even of one date.


def as_floats(coordinate: xr.DataArray) -> Any:
    """The numbers on which xarray fits and interpolates. Dates count nanoseconds from 1970."""
    values = coordinate.values
    if values.dtype.kind == "O" and holds_times(values):
        values = (values - type(values.flat[0])(1970, 1, 1)).astype("timedelta64[us]")
        return values / np.timedelta64(1, "us") * 1000
    if values.dtype.kind == "M":
        # A date in a coarser unit may not fit nanoseconds.
        unit, count = np.datetime_data(values.dtype)
        tick = np.timedelta64(count, unit)  # type: ignore[call-overload]
        return (values - np.datetime64(0, "s")) / tick * (tick / np.timedelta64(1, "ns"))
    if values.dtype.kind not in "biufm":
        raise TypeError(f"the coordinate {coordinate.name!r} holds neither numbers nor times")
    return np.where(coordinate.isnull().values, np.nan, values.astype(np.float64))

"""What gives each element a new value from the others along one dimension: fills and ranks."""

import datetime
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import axisfold as af
from axisfold._xarray import times
from axisfold._xarray.labels import (
    Labelled,
    as_dataset,
    keeps_attrs,
    listed,
    stripped,
    variables_of,
)
from axisfold._xarray.numbers import as_numbers, by_parts, check_plain, holds_nan, with_room_for_nan


def rank(obj: Labelled, dim: Hashable, pct: bool, keep_attrs: bool | None) -> Labelled:
    listed([dim], obj.dims)

    def ranked(array: xr.DataArray) -> Any:
        data = array.data if array.dtype.kind in "mM" else as_numbers(array.data, "rank")
        return af.rank(data, array.dims.index(dim), pct=pct)

    def of_dataset(dataset: xr.Dataset) -> xr.Dataset:
        if others := [name for name, each in dataset.items() if dim not in each.dims]:
            dataset = dataset.drop_vars(others)
        result = dataset.copy(data={name: ranked(each) for name, each in dataset.items()})
        # xarray heeds its argument for a Dataset's own attributes alone.
        result.attrs = result.attrs if keeps_attrs(keep_attrs) else {}
        for variable in variables_of(result).values():
            variable.attrs, variable.encoding = variable.attrs if keeps_attrs(None) else {}, {}
        return result

    return as_dataset(obj, of_dataset)


def carry(obj: Labelled, fill: Callable[..., Any], dim: Hashable, limit: int | None) -> Labelled:
    """`fill` is `ffill` or `bfill`."""

    def filled(data: Any, axis: int) -> Any:
        if data.dtype.kind in "biuUS" or limit == 0:
            return data.copy()
        along = partial(fill, axis=axis, limit=limit)
        if data.dtype.kind == "c":
            return by_parts("last", along, data)
        return along(data if data.dtype.kind in "mM" else as_numbers(data, "a fill"))

    return _along(obj, dim, filled, True)


def interpolate(
    obj: Labelled,
    dim: Hashable,
    limit: int | None,
    use_coordinate: bool | Hashable,
    max_gap: Any,
    keep_attrs: bool | None,
) -> Labelled:
    listed([dim], obj.dims)
    on = np.arange(obj.sizes[dim], dtype=np.float64)
    if use_coordinate is not False:
        labels = obj[dim] if use_coordinate is True else obj.coords[use_coordinate]
        if labels.dims != (dim,) or not ((on := times.as_floats(labels))[1:] > on[:-1]).all():
            raise ValueError(f"the coordinate {labels.name!r} must rise along {dim!r}, with no tie")
        if max_gap is not None and labels.dtype.kind in "MO":
            if not isinstance(max_gap, str | datetime.timedelta | np.timedelta64):
                raise TypeError(f"max_gap is {max_gap!r}, but beside dates it must be a duration")
            max_gap = pd.Timedelta(max_gap) / pd.Timedelta(1, "ns")

    def of_floats(data: Any, axis: int) -> Any:
        result = af.interpolate(data, axis, limit=limit, on=on) if limit != 0 else data.copy()
        if max_gap is None:
            return result
        known = np.where(np.isnan(data), np.nan, on.reshape(-1, *[1] * (data.ndim - axis - 1)))
        return np.where(af.bfill(known, axis) - af.ffill(known, axis) <= max_gap, result, np.nan)

    def filled(data: Any, axis: int) -> Any:
        data = as_numbers(data, "interpolate_na")
        if not holds_nan(data.dtype):  # xarray masks what passes a limit, even if nothing does.
            is_masked = limit is not None or max_gap is not None
            return data.astype(with_room_for_nan(data.dtype)) if is_masked else data.copy()
        along = partial(of_floats, axis=axis)
        return by_parts("mean", along, data) if data.dtype.kind == "c" else along(data)

    return _along(obj, dim, filled, keeps_attrs(keep_attrs))


def _along(
    obj: Labelled, dim: Hashable, function: Callable[[Any, int], Any], keep_attrs: bool
) -> Labelled:
    """A Dataset keeps its attributes, and its variables without `dim` stay as they are."""
    listed([dim], obj.dims)

    def of_array(array: xr.DataArray) -> xr.DataArray:
        check_plain(array.data)
        result = array.copy(deep=False, data=function(array.data, array.get_axis_num(dim)))
        result.encoding = {}
        return (result if keep_attrs else stripped(result)).transpose(*array.dims)

    if isinstance(obj, xr.DataArray):
        return of_array(obj)
    result = xr.Dataset(coords=obj.coords, attrs=obj.attrs)
    for name, array in obj.items():
        result[name] = of_array(array) if dim in array.dims else array
    return result

"""Reductions over whole dimensions, labelled as xarray labels its own."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.lib.array_utils import normalize_axis_tuple

import axisfold as af
from axisfold._xarray.files import left_in_files, unloaded_data
from axisfold._xarray.labels import RELEASE, Dims, Labelled, as_dataset, keeps_attrs, listed
from axisfold._xarray.numbers import Takes, check_plain, holds_numbers, is_number
from axisfold._xarray.statistics import Axis, Statistic


def reduce(obj: Labelled, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
    if statistic.name == "quantile":
        dims = listed(dim, obj.dims)
        return as_dataset(obj, lambda each: _quantile(each, statistic, dims, keep_attrs))
    obj = left_in_files(obj, dim)
    if isinstance(obj, xr.DataArray):
        return obj.reduce(statistic, dim, keep_attrs=keep_attrs)
    return obj.reduce(statistic, dim, keep_attrs=keep_attrs, numeric_only=statistic.is_arithmetic)


def accumulate(
    obj: Labelled, statistic: Statistic, dim: Dims, keep_attrs: bool | None, by: Any = None
) -> Labelled:
    """Running sums or products along each dimension in turn, or within the groups `by`."""
    running = replace(statistic, over=af.Prefix(min_count=0, by=by))

    def along_each(data: Any, axis: Axis = None) -> Any:
        for each in range(data.ndim) if axis is None else normalize_axis_tuple(axis, data.ndim):
            data = running(data, each)
        return data

    if isinstance(obj, xr.DataArray):
        return obj.reduce(along_each, dim, keep_attrs=keep_attrs)
    result = obj.reduce(along_each, dim, keep_attrs=keep_attrs, numeric_only=True)
    return result.assign_coords(obj.coords) if RELEASE >= (2026, 4) else result


def reduce_to_several(
    obj: Labelled,
    function: Callable[[Any, Axis], Sequence[Any]],
    count: int,
    dim: Dims,
    keep_attrs: bool | None,
    takes: Takes = holds_numbers,
) -> list[Labelled]:
    """`function` runs once for each variable that it `takes`. A Dataset loses the others."""
    found: list[Sequence[Any]] = []

    def first(data: Any, axis: Axis = None) -> Any:
        check_plain(data)
        found.append(function(data, axis))
        return found[-1][0]

    obj = left_in_files(obj, dim)
    if isinstance(obj, xr.DataArray):
        array = obj.reduce(first, dim, keep_attrs=keep_attrs)
        return [array.copy(deep=False, data=data) for data in found[0]]
    taken = obj.drop_vars([name for name, each in obj.items() if not takes(each)])
    for each in taken.values():
        check_plain(each.data)  # xarray would leave out one of pandas' dtypes.
    # xarray labels the first result, which serves as the outline of all.
    outline = taken.reduce(first, dim, keep_attrs=keep_attrs)
    results = dict(zip(outline.data_vars, found, strict=True))
    return [
        outline.copy(data={name: each[index] for name, each in results.items()})
        for index in range(count)
    ]


def _quantile(
    obj: xr.Dataset, statistic: Statistic, dims: list[Hashable], keep_attrs: bool | None
) -> xr.Dataset:
    """xarray's `reduce` cannot add a dimension, so this labels the result itself."""

    def is_untouched(array: xr.DataArray) -> bool:
        return array.ndim > 0 and not set(array.dims) & set(dims)

    variables = {}
    for name, array in obj.data_vars.items():
        if is_untouched(array):
            variables[name] = array.variable
        elif not statistic.numeric_only or is_number(array.dtype) or array.dtype.kind == "m":
            axes = array.get_axis_num([dim for dim in array.dims if dim in dims])
            kept = [*statistic.new_dims, *(dim for dim in array.dims if dim not in dims)]
            # Here alone, xarray's argument cannot drop what its option keeps.
            attrs = array.attrs if keep_attrs or keeps_attrs(None) else None
            variables[name] = xr.Variable(
                kept, statistic(unloaded_data(array.variable), axes), attrs
            )
    lost = [name for name, coordinate in obj.coords.items() if not is_untouched(coordinate)]
    result = obj.drop_vars([*lost, *(obj.keys() - variables.keys())]).assign(variables)
    result.attrs = obj.attrs if keeps_attrs(keep_attrs) else {}
    return result.assign_coords(quantile=np.asarray(statistic.q))


def positions(
    array: xr.DataArray, statistic: Statistic, dims: list[Hashable], keep_attrs: bool | None
) -> dict[Hashable, xr.DataArray]:
    """The extreme's index along each of `dims`. Of ties, the first in the order of `dims` wins."""
    flat = reduce(array.transpose(..., *dims, transpose_coords=False), statistic, dims, keep_attrs)
    rest, found = flat.data, {}
    for dim in reversed(dims):
        rest, index = divmod(rest, array.sizes[dim])
        found[dim] = flat.copy(deep=False, data=index)
    return {dim: found[dim] for dim in dims}


def label_of_extreme(
    array: xr.DataArray,
    statistic: Statistic,
    dim: Hashable | None,
    fill_value: Any,
    keep_attrs: bool | None,
) -> xr.DataArray:
    if dim is None:
        if array.ndim != 1:
            raise ValueError(f"dim must name one of the array's dimensions, {array.dims}")
        (dim,) = array.dims
    if dim not in array.dims or dim not in array.coords:
        raise KeyError(f"{dim!r} is not a dimension with a coordinate: {list(array.xindexes)} are")
    skips_nan = is_number(array.dtype) and (statistic.skips_nan(array.dtype) or statistic.skipna)
    skips_objects = array.dtype == object and statistic.skipna in (None, True)

    def index_and_gap(data: Any, axis: Axis) -> tuple[Any, Any]:
        # A slice of NaN alone points at the last label, which is masked below.
        index = getattr(af, f"nan{statistic.name}")(data, axis, fill=-1)
        return index, index < 0

    if skips_nan:
        index, is_gap = reduce_to_several(array, index_and_gap, 2, [dim], keep_attrs)
    elif skips_objects:
        is_gap = array.isnull().all([dim])
        index = reduce(array.copy(data=array.where(~is_gap, 0).data), statistic, [dim], keep_attrs)
    else:
        index = reduce(array, statistic, [dim], keep_attrs)
    coordinate = np.asarray(array[dim].data)  # `values` would drop a time zone.
    labels = xr.apply_ufunc(
        coordinate.take, index.variable, dask="parallelized", output_dtypes=[coordinate.dtype]
    )
    if skips_nan or skips_objects:
        labels = labels.where(~is_gap.variable, *([] if fill_value is None else [fill_value]))
    return index.copy(deep=False, data=labels.data).rename(dim)

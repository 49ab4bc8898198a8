"""Reductions over whole dimensions, labelled as xarray labels its own."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold.xarray._labels import Dims, Labelled, as_dataset, keeps_attrs, listed
from axisfold.xarray._numbers import check_plain, is_number
from axisfold.xarray._statistics import Axis, Statistic


def reduce(obj: Labelled, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
    if statistic.name == "quantile":
        dims = listed(dim, obj.dims)
        return as_dataset(obj, lambda each: _quantile(each, statistic, dims, keep_attrs))
    if isinstance(obj, xr.DataArray):
        return obj.reduce(statistic, dim, keep_attrs=keep_attrs)
    return obj.reduce(statistic, dim, keep_attrs=keep_attrs, numeric_only=statistic.is_arithmetic)


def numbers_of(obj: Labelled) -> Labelled:
    """Without a Dataset's other variables."""
    if isinstance(obj, xr.DataArray):
        return obj
    return obj.drop_vars([name for name, each in obj.items() if not is_number(each.dtype)])


def reduce_to_several(
    obj: Labelled,
    function: Callable[[Any, Axis], Sequence[Any]],
    count: int,
    dim: Dims,
    keep_attrs: bool | None,
) -> list[Labelled]:
    """`function` runs once for each variable of numbers. xarray labels its first result."""
    found: list[Sequence[Any]] = []

    def first(data: Any, axis: Axis = None) -> Any:
        check_plain(data)
        found.append(function(data, axis))
        return found[-1][0]

    outline = numbers_of(obj).reduce(first, dim, keep_attrs=keep_attrs)
    if isinstance(outline, xr.DataArray):
        return [outline.copy(deep=False, data=data) for data in found[0]]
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
            # xarray's rule for these attributes is not that of its other reductions, so ask it.
            # With skipna, it would spend seconds on compiling numbagg's quantile.
            probe = xr.Variable((), 0.0, array.attrs)
            attrs = probe.quantile(0, keep_attrs=keep_attrs, skipna=False).attrs
            variables[name] = xr.Variable(kept, statistic(array.data, axes), attrs)
    lost = [name for name, coordinate in obj.coords.items() if not is_untouched(coordinate)]
    coords = obj.drop_vars(lost).coords
    result = xr.Dataset(variables, coords, obj.attrs if keeps_attrs(keep_attrs) else None)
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

    def index_and_gap(data: Any, axis: Axis) -> tuple[Any, Any]:
        # A slice of NaN alone keeps them all, so that it has an index, which is masked below.
        is_gap = af.allnan(data, axis, keepdims=True)
        index = getattr(af, statistic.name)(data, axis, where=~np.isnan(data) | is_gap)
        return index, np.squeeze(is_gap, axis)

    if skips_nan:
        index, is_gap = reduce_to_several(array, index_and_gap, 2, [dim], keep_attrs)
    else:
        index = reduce(array, statistic, [dim], keep_attrs)
    coordinate = np.asarray(array[dim].data)  # `values` would drop a time zone.
    labels = xr.apply_ufunc(
        coordinate.take, index.variable, dask="parallelized", output_dtypes=[coordinate.dtype]
    )
    if skips_nan:
        labels = labels.where(~is_gap.variable, *([] if fill_value is None else [fill_value]))
    return index.copy(deep=False, data=labels.data).rename(dim)

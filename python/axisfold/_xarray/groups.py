"""Statistics of groups: by label, by bin or by period."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._xarray.files import unloaded_data
from axisfold._xarray.labels import Dims, Labelled, broadcast, listed, variables_of
from axisfold._xarray.numbers import check_plain
from axisfold._xarray.partition import Partition
from axisfold._xarray.reduce import reduce
from axisfold._xarray.statistics import Outline, Statistic

_GROUPS = "<the groups that have elements>"


def of_groups(
    obj: Labelled, partition: Partition, statistic: Statistic, dim: Dims, keep_attrs: bool | None
) -> Labelled:
    """Labelled as by xarray without flox."""
    dims: list[Hashable] = reduced_dims(obj, partition, dim)
    if not set(dims) & set(partition.dims):
        return as_members(reduce(obj, statistic, dims, keep_attrs), partition)
    names: list[Hashable] = list(partition.shape)
    result = outline(obj, statistic, dims, keep_attrs).drop_vars(names, errors="ignore")
    coords = result.coords
    for each in partition.keys:
        coords = coords.assign(each.coords)
    variables = {}
    for name, left in variables_of(result).items():
        source: xr.Variable = obj.variables[name] if isinstance(obj, xr.Dataset) else obj.variable
        found: xr.Variable = of_variable(source, partition, statistic, dims)
        found.attrs = left.attrs
        order: list[Any] = [..., *statistic.new_dims, *names]
        if len(names) == 1 and isinstance(obj, xr.Dataset):
            order = [*names, ...]
        elif len(names) == 1:
            order = [*in_place(source, found, partition), *statistic.new_dims]
        variables[name] = found.transpose(*order)
    if isinstance(obj, xr.DataArray) and statistic.name != "quantile" and partition.are_elements:
        coords = coords_without(obj, set(dims) - set(names))
    result = assembled(obj, variables, coords, result.attrs)
    if isinstance(obj, xr.Dataset):
        result.encoding = obj.encoding  # It names the dimensions that a file leaves unlimited.
    return result


def coords_without(obj: Labelled, dims: Collection[Hashable]) -> Any:
    lost = [name for name, each in obj.coords.variables.items() if set(each.dims) & set(dims)]
    return obj.drop_vars(lost).coords


def assembled(
    obj: Labelled, variables: dict[Any, xr.Variable], coords: Any, attrs: Any
) -> Labelled:
    """An object of the same kind and name. An array has the attributes of its variable."""
    if isinstance(obj, xr.Dataset):
        return xr.Dataset(variables, coords, attrs)
    (variable,) = variables.values()
    array = xr.DataArray(variable, coords)
    array.name = obj.name
    return array


def reduced_dims(obj: Labelled, partition: Partition, dim: Dims) -> list[Hashable]:
    grouped: list[Hashable] = partition.dims
    dims = grouped if dim is None else listed(dim, dict.fromkeys([*obj.dims, *grouped]))
    if set(dims) & set(grouped) and not set(dims) >= set(grouped):
        raise ValueError(f"dim is {dim!r}, but must name all or none of the grouped {grouped}")
    if clashes := [name for name in partition.shape if name in obj.dims and name not in grouped]:
        raise ValueError(f"the groups are named {clashes}, as another dimension is: rename them")
    return dims


def outline(
    obj: Labelled, statistic: Statistic, dims: list[Hashable], keep_attrs: bool | None
) -> Labelled:
    """The variables, coordinates and attributes that are left of a reduction over `dims`."""
    dims = [dim for dim in dims if dim in obj.dims]
    corner = obj.isel(dict.fromkeys(dims, slice(1)))  # So that no file is read in full.
    return reduce(
        corner,
        Outline(statistic.name, q=statistic.q, numeric_only=statistic.numeric_only),
        dims,
        keep_attrs,
    )


def in_place(source: xr.Variable, result: xr.Variable, partition: Partition) -> list[Hashable]:
    """A key's groups take the place of the one dimension that they cut, or else follow the rest."""
    cut = {key.name: key.dims[0] for key in partition.keys if key.codes.ndim == 1}
    places = {dim: place for place, dim in enumerate(source.dims)}
    dims = [dim for dim in result.dims if dim in places or dim in partition.shape]
    return sorted(dims, key=lambda dim: places.get(cut.get(dim, dim), len(places)))


def as_members(obj: Labelled, partition: Partition) -> Labelled:
    """What is left when xarray takes an object apart into groups, and puts it together again."""
    dims = partition.dims
    if partition.sizes.keys() != set(dims):
        raise ValueError(f"the groups overlap, so a statistic of them must reduce {dims}")
    if isinstance(obj, xr.Dataset):
        spread = {
            name: broadcast(obj.variables[name], {**partition.sizes, **array.sizes}).copy()
            for name, array in obj.items()
            if not set(dims) <= set(array.dims)
        }
        obj = obj.assign(spread)
    if len(dims) > 1:
        obj = obj.transpose(..., *dims)
    if partition.keys[0].is_period:
        obj = obj.drop_vars(dims, errors="ignore")
    if partition.covers_all:
        return obj
    is_member = xr.DataArray(partition.codes >= 0, dims=dims)
    return obj.where(is_member) if len(dims) > 1 else obj.isel({dims[0]: is_member.values})


def of_variable(
    variable: xr.Variable, partition: Partition, statistic: Statistic, dims: list[Hashable]
) -> xr.Variable:
    """It has the new dimensions of the statistic, the kept ones, and last those of the groups."""
    kept = [*statistic.new_dims, *(dim for dim in variable.dims if dim not in dims)]
    sizes, shape = partition.sizes, partition.shape
    if sizes.keys() == set(partition.dims) and not sizes.keys() & set(variable.dims):
        # Every group holds the whole variable.
        whole = reduce(xr.Dataset({"": variable}), statistic, set(variable.dims) - set(kept), False)
        found = broadcast(whole[""].variable, {**whole[""].sizes, _GROUPS: partition.count}).copy()
    elif statistic.name in ("first", "last") and statistic.skipna is False:
        found = _ends(_spanning(variable, sizes), partition, statistic.name)
    else:
        variable = _spanning(variable, sizes)
        if statistic.name in ("first", "last") and len(sizes) > 1:
            variable = variable.transpose(..., *sizes)  # The labels' order says which is first.
        further = [dim for dim in variable.dims if dim in dims and dim not in sizes]
        axes = variable.get_axis_num([*sizes, *further])
        data = variable.data if variable.dtype.kind == "c" else unloaded_data(variable)
        results = replace(statistic, over=partition.extent(len(further)))(data, axes)
        place = len(statistic.new_dims) + min(axes)
        found = xr.Variable([*kept[:place], _GROUPS, *kept[place:]], results)
    if partition.has_empty:
        found = found.isel({_GROUPS: partition.places.clip(0)})
        found = found.where(xr.Variable(_GROUPS, partition.is_used))  # type: ignore[no-untyped-call]
    data = found.transpose(..., _GROUPS).data
    kept = [dim for dim in found.dims if dim != _GROUPS]
    return xr.Variable([*kept, *shape], data.reshape(*data.shape[:-1], *shape.values()))


def _spanning(variable: xr.Variable, sizes: dict[Hashable, int]) -> xr.Variable:
    if sizes.keys() <= set(variable.dims):
        return variable
    check_plain(variable.data)
    return broadcast(variable, {**variable.sizes, **sizes})


def _ends(variable: xr.Variable, partition: Partition, name: str) -> xr.Variable:
    """Each group's first or last element, even if it is missing."""
    codes = partition.codes
    positions = np.arange(codes.size).reshape(codes.shape)
    ends = getattr(af, name)(positions, over=partition.extent(), fill=0)
    check_plain(variable.data)
    flat: xr.Variable = variable.stack({_GROUPS: list(partition.sizes)})  # type: ignore[no-untyped-call]
    return flat.isel({_GROUPS: ends})

"""Statistics of groups: by label, by bin or by period."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold.xarray._files import unloaded_data
from axisfold.xarray._labels import Dims, Labelled, broadcast, listed
from axisfold.xarray._methods import OverDims
from axisfold.xarray._numbers import check_plain, is_number
from axisfold.xarray._partition import Partition, Rule, partition
from axisfold.xarray._reduce import reduce
from axisfold.xarray._statistics import Statistic


class GroupBy(OverDims[Labelled]):
    """What `.af.groupby`, `.af.groupby_bins` and `.af.resample` return.

    With a `Partition`, each variable is reduced as a whole. Otherwise xarray hands over one group
    at a time. The arithmetic is axisfold's either way.
    """

    def __init__(
        self,
        obj: Labelled,
        rules: list[Rule],
        groups_by_xarray: Callable[..., Any],
        restore_coord_dims: bool,
    ) -> None:
        self._obj: Labelled = obj
        self._rules = rules
        self._partition = partition(obj, *rules[0]) if len(rules) == 1 else None
        self._groups_by_xarray = cache(
            partial(groups_by_xarray, restore_coord_dims=restore_coord_dims)
        )
        self._restore_coord_dims = restore_coord_dims
        if self._partition is None:
            self._groups_by_xarray()  # It raises xarray's errors.

    def _reduce(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        obj, partition = self._obj, self._partition
        if partition is not None:
            dims = list(partition.dims) if dim is None else listed(dim, obj.dims)
            clashes_with_kept_dim = partition.name in obj.dims and partition.name not in dims
            if set(partition.dims) <= set(dims) and not clashes_with_kept_dim:
                found = _of_partition(obj, partition, statistic, dims, keep_attrs)
                if self._restore_coord_dims and isinstance(found, xr.DataArray):
                    return found.transpose(*found.dims, transpose_coords=True)
                return found
        result: Labelled = self._group_by_group(statistic, dim, keep_attrs)
        return result

    def _group_by_group(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Any:
        obj: Labelled = self._obj
        groups = self._groups_by_xarray()
        if statistic.name != "quantile":
            options = {"numeric_only": statistic.is_arithmetic, "keep_attrs": keep_attrs}
            if isinstance(obj, xr.DataArray):
                del options["numeric_only"]
            return groups.reduce(statistic, dim, **options)
        labels, _ = self._rules[0]
        grouped_dims = (obj[labels] if isinstance(labels, Hashable) else labels).dims

        def of_group(group: Labelled) -> Labelled:
            # xarray stacks labels of several dimensions into a new one.
            cut = [each for each in group.dims if each not in obj.dims] or grouped_dims
            return reduce(group, statistic, cut if dim is None else dim, keep_attrs)

        return groups.map(of_group)


def _of_partition(
    obj: Labelled,
    partition: Partition,
    statistic: Statistic,
    dims: list[Hashable],
    keep_attrs: bool | None,
) -> Labelled:
    name = partition.name
    # A group of one element shows which variables, coordinates and attributes a result has.
    outline = reduce(obj.isel(dict.fromkeys(dims, slice(1))), statistic, dims, keep_attrs)
    outline = outline.drop_vars([name], errors="ignore")
    coords = outline.coords.assign({name: partition.coordinate.variable})
    sizes = {dim: obj.sizes[dim] for dim in partition.dims}

    def grouped(array: xr.DataArray, attrs: dict[Any, Any]) -> xr.Variable:
        variable = _of_variable(array.variable, partition, sizes, statistic, dims)
        variable.attrs = attrs
        return variable

    if isinstance(obj, xr.Dataset):
        variables = {
            key: grouped(obj[key], each.attrs).transpose(name, ...)
            for key, each in outline.data_vars.items()
        }
        result = xr.Dataset(variables, coords, outline.attrs)
    else:
        variable = grouped(obj, outline.attrs)
        order = [*_dims_with_groups(obj.dims, partition), *statistic.new_dims]
        variable = variable.transpose(*(dim for dim in order if dim in variable.dims))
        result = xr.DataArray(variable, coords).rename(obj.name)
    if len(partition.all_labels) > partition.sizes.size:
        return result.reindex({name: partition.all_labels})
    return result


def _dims_with_groups(dims: Iterable[Hashable], partition: Partition) -> list[Hashable]:
    """The groups take the place of the one dimension that they cut, or else follow the rest."""
    if len(partition.dims) == 1:
        return [partition.name if dim in partition.dims else dim for dim in dims]
    return [*(dim for dim in dims if dim not in partition.dims), partition.name]


def _of_variable(
    variable: xr.Variable,
    partition: Partition,
    sizes: dict[Hashable, int],
    statistic: Statistic,
    dims: list[Hashable],
) -> xr.Variable:
    data = unloaded_data(variable)
    check_plain(data)
    kept = [dim for dim in variable.dims if dim not in dims]
    if not sizes.keys() & set(variable.dims):
        # Every group holds the whole variable.
        whole = reduce(xr.Dataset({"": variable}), statistic, set(variable.dims) - set(kept), False)
        repeats = {**whole[""].sizes, partition.name: partition.sizes.size}
        return broadcast(whole[""].variable, repeats).copy()
    others = [dim for dim in variable.dims if dim in dims and dim not in sizes]
    if not sizes.keys() <= set(variable.dims):
        variable = broadcast(variable, {**variable.sizes, **sizes})
        data = variable.data
    is_real = is_number(variable.dtype) and variable.dtype.kind != "c"
    if is_real and not others and statistic.name not in ("median", "quantile"):
        axes = variable.get_axis_num(list(sizes))
        groups = af.Groups.from_codes(partition.codes, partition.sizes.size)
        kept.insert(min(axes), partition.name)
        return xr.Variable(kept, replace(statistic, over=groups)(data, axes))
    data = xr.Variable(variable.dims, variable.data).transpose(*kept, *others, *sizes).data
    flat = data.reshape(*data.shape[: -len(sizes)], partition.codes.size)
    axes = tuple(range(len(kept), flat.ndim))
    each = [statistic(flat[..., members], axes) for members in partition.members()]
    result = np.moveaxis(np.stack(each), 0, -1)
    return xr.Variable([*statistic.new_dims, *kept, partition.name], result)

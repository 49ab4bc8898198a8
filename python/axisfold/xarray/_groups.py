"""Statistics of groups: by label, by bin or by period."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold.xarray._labels import Dims, Labelled, broadcast, listed
from axisfold.xarray._methods import OverDims
from axisfold.xarray._numbers import check_plain, holds_nan, is_number
from axisfold.xarray._partition import Partition, Rule, partition
from axisfold.xarray._reduce import reduce
from axisfold.xarray._statistics import Statistic


class GroupBy(OverDims[Labelled]):
    """What `.af.groupby`, `.af.groupby_bins` and `.af.resample` return.

    With a `Partition`, each variable is reduced as a whole. Otherwise xarray hands over one group
    at a time. The arithmetic is axisfold's either way.
    """

    def __init__(
        self, obj: Labelled, rules: list[Rule], groups_by_xarray: Callable[[], Any]
    ) -> None:
        self._obj: Labelled = obj
        self._rules = rules
        self._partition = partition(obj, *rules[0]) if len(rules) == 1 else None
        self._groups_by_xarray = cache(groups_by_xarray)
        if self._partition is None:
            self._groups_by_xarray()  # It raises xarray's errors.

    def _reduce(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        obj, partition = self._obj, self._partition
        if partition is not None:
            dims = list(partition.dims) if dim is None else listed(dim, obj.dims)
            clashes_with_kept_dim = partition.name in obj.dims and partition.name not in dims
            if set(partition.dims) <= set(dims) and not clashes_with_kept_dim:
                return _of_partition(obj, partition, statistic, dims, keep_attrs)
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
    """The result has the groups last."""
    check_plain(variable.data)
    kept = [dim for dim in variable.dims if dim not in dims]
    if not sizes.keys() & set(variable.dims):
        # Every group holds the whole variable.
        whole = reduce(xr.Dataset({"": variable}), statistic, set(variable.dims) - set(kept), False)
        repeats = {**whole[""].sizes, partition.name: partition.sizes.size}
        return broadcast(whole[""].variable, repeats).copy()
    others = [dim for dim in variable.dims if dim in dims and dim not in sizes]
    data = broadcast(variable, {**variable.sizes, **sizes}).transpose(*kept, *others, *sizes).data
    axes = tuple(range(len(kept), data.ndim))
    if not others and _has_one_pass(statistic, data.dtype):
        result = _in_one_pass(statistic, data, partition, axes)
    else:
        flat = data.reshape(*data.shape[: -len(sizes)], partition.codes.size)
        axes = axes[: len(others) + 1]
        each = [statistic(flat[..., members], axes) for members in partition.members()]
        result = np.moveaxis(np.stack(each), 0, -1)
    return xr.Variable([*statistic.new_dims, *kept, partition.name], result)


def _has_one_pass(statistic: Statistic, dtype: np.dtype[Any]) -> bool:
    if not is_number(dtype) or dtype.kind == "c" or statistic.dtype is not None:
        return False
    if statistic.name in ("min", "max"):
        # A group's integer extremes come as float64, which would round those of 64 bits.
        return holds_nan(dtype) or dtype.itemsize < 8
    if statistic.name in ("var", "std"):
        # With at most `ddof` values, a group gives NaN, where a plain `var` may give infinity.
        return statistic.skips_nan(dtype) or statistic.ddof <= 1
    return statistic.name in ("count", "sum", "mean")


def _in_one_pass(
    statistic: Statistic, data: Any, partition: Partition, axes: tuple[int, ...]
) -> Any:
    def by_group(name: str, values: Any, **options: Any) -> Any:
        function = getattr(af, f"group_nan{name}")
        return function(values, partition.codes, axes, num_labels=partition.sizes.size, **options)

    name, dtype = statistic.name, data.dtype
    result = by_group(name, data, **({"ddof": statistic.ddof} if name in ("var", "std") else {}))
    if name in ("min", "max"):
        result = result.astype(np.result_type(dtype), copy=False)
    if statistic.needs_count(dtype):
        return np.where(by_group("count", data) >= statistic.min_count, result, np.nan)
    if name != "count" and holds_nan(dtype) and not statistic.skips_nan(dtype):
        return np.where(by_group("count", data) == partition.sizes, result, np.nan)
    return result

"""The methods of xarray's groupings, whose labels and gaps depend on whether flox serves them."""

from collections.abc import Hashable
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.core.resample import Resample

import axisfold as af
from axisfold._hosts.checks import need, release_of
from axisfold._xarray.groupby import GroupBy
from axisfold._xarray.groups import assembled, coords_without, in_place, of_variable, reduced_dims
from axisfold._xarray.labels import RELEASE, Dims, keeps_attrs, variables_of
from axisfold._xarray.partition import Key, Partition
from axisfold._xarray.served.arrays import plain
from axisfold._xarray.served.checks import FLOATS, NUMBERS, Checked, check_variables, uses
from axisfold._xarray.statistics import Statistic

# With flox, some statistics are served for only these dtypes. Of others, its result has another
# dtype than ours, or it disagrees on whether NaN is true.
_BOOLS = frozenset([np.dtype(bool)])
_FOR_FLOX = {"all": _BOOLS, "any": _BOOLS, "median": FLOATS, "quantile": FLOATS}


@cache
def _knows_flox() -> bool:
    """xarray sends fewer statistics to an older flox, by rules that are not followed here."""
    return release_of(version("flox")) >= (0, 10, 5)


def _uses_flox(host: Any) -> bool:
    """xarray keeps from flox an object with any other kind of array, even as a coordinate."""
    from xarray.core.utils import contains_only_chunked_or_numpy  # Private, so imported late.

    need(not uses("flox") or _knows_flox(), "flox is older than 0.10.5")
    return uses("flox") and contains_only_chunked_or_numpy(host._obj)


def _keys_of(host: Any, obj: Any) -> list[Key]:
    need(host.encoded.codes.chunks is None, "the labels are lazy")
    need(not any(map(obj.xindexes.is_multi, obj.xindexes)), "the object has a MultiIndex")
    is_period = isinstance(host, Resample)
    keys = [Key.of(each.encoded, each.group.dims, is_period) for each in host.groupers]
    for key in keys:
        need(key.codes.dims == key.dims, "the groups overlap")
        need(set(key.dims) <= set(obj.dims), "the labels add a dimension")
        need(is_period or key.name not in obj.dims, "a dimension is grouped by its own labels")
        need(not isinstance(key.labels, pd.MultiIndex | pd.RangeIndex), "an unusual index")
    return keys


class Groupings(GroupBy[Any]):
    """Each method first checks what needs no partition, so that most refusals cost little."""

    def __init__(self, host: Any) -> None:
        # xarray has no public name for the object, nor for this argument.
        obj, restore_coord_dims = plain(host._original_obj), host._restore_coord_dims
        super().__init__(obj, partial(_keys_of, host, obj), lambda: host, bool(restore_coord_dims))

    @cached_property
    def _partition(self) -> Partition:
        partition, encoded = Partition(self._keys()), self._by_xarray().encoded
        knows_of_empty = encoded.unique_coord.size != encoded.full_index.size
        need(knows_of_empty == partition.has_empty, "a group that was asked for is empty")
        return partition

    def _end(self, name: str, skipna: bool | None, keep_attrs: bool | None) -> Any:
        need(skipna is None or skipna, "NaN is not skipped")
        (key, *_) = self._partition.keys
        if key.is_period and isinstance(self._obj, xr.Dataset):
            is_first = [each.dims[:1] == key.dims for each in variables_of(self._obj).values()]
            need(all(is_first), "xarray's order of dimensions would differ")
        return super()._end(name, skipna, keep_attrs)

    def _of_groups(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Any:
        obj, name = self._obj, statistic.name
        by_flox = _uses_flox(self._by_xarray()) and statistic.method == "linear"
        by_flox = by_flox and (name != "median" or RELEASE >= (2026, 9))
        check_variables(obj, _FOR_FLOX.get(name, NUMBERS) if by_flox else NUMBERS)
        if by_flox:
            need(statistic.skipna is None or statistic.skipna, "NaN is not skipped")
            need(statistic.ddof <= 1, "flox gives infinity for too few values")
            need(keeps_attrs(keep_attrs) and keeps_attrs(None), "attributes are dropped")
        partition = self._partition
        dims = reduced_dims(obj, partition, dim)
        need(set(dims) & set(partition.dims), "the grouped dimension is not reduced")
        if by_flox:
            need(dim is not ... or len(partition.keys) == 1, "flox refuses ... for several keys")
            return self._as_by_flox(Checked.of(statistic, False), dims)
        # xarray stacks several grouped dimensions, after which it no longer knows their names.
        need(len(partition.dims) == 1 or dim in (None, ...), "the grouped dimensions are named")
        need(name != "quantile" or dim is not ..., "xarray's labels would differ")
        need(len(partition.keys) == 1 or isinstance(obj, xr.DataArray), "a Dataset by several keys")
        if partition.has_empty and name != "count":
            check_variables(obj, FLOATS)
        for variable in variables_of(obj).values():
            need(set(partition.dims) <= set(variable.dims), "a variable is not grouped")
        return super()._of_groups(Checked.of(statistic), dim, keep_attrs)

    def _as_by_flox(self, statistic: Checked, dims: list[Hashable]) -> Any:
        obj, partition, name = self._obj, self._partition, statistic.name
        if partition.has_empty or statistic.min_count:
            check_variables(obj, FLOATS, dims)
        variables, untouched = {}, {}
        for key, variable in variables_of(obj).items():
            if not set(dims) & set(variable.dims):
                untouched[key] = variable
                continue
            need(set(dims) <= set(variable.dims), "a variable lacks a reduced dimension")
            found = of_variable(variable, partition, statistic, dims)
            if name == "count" and partition.has_empty:
                found.data = np.where(found.data > 0, found.data, np.nan)
            found.attrs = variable.attrs
            variables[key] = found.transpose(*self._order(variable, found), *statistic.new_dims)
        need(variables, "no variable is reduced")
        need(not untouched or len(partition.keys) == 1, "a variable is not grouped")
        for key, variable in untouched.items():
            variables[key] = variable.set_dims({**partition.shape, **variable.sizes})  # type: ignore[no-untyped-call]
        coords = coords_without(obj, dims)
        if name == "quantile":
            coords = coords.assign(quantile=np.asarray(statistic.q))
        for each in partition.keys:
            coords = coords.assign({each.name: (each.name, each.labels, each.codes.attrs)})
        return assembled(obj, variables, coords, obj.attrs)

    def _order(self, source: xr.Variable, found: xr.Variable) -> list[Hashable]:
        partition = self._partition
        if isinstance(self._obj, xr.DataArray) and len(partition.dims) == 1:
            return in_place(source, found, partition)
        kept = [dim for dim in source.dims if dim in found.dims and dim not in partition.shape]
        is_first = len(partition.keys) == len(partition.dims) == 1
        return [*partition.shape, *kept] if is_first else [*kept, *partition.shape]

    def _accumulate(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Any:
        obj = self._obj
        need(isinstance(obj, xr.DataArray) and keeps_attrs(keep_attrs), "the labels would differ")
        need(statistic.skipna is None or statistic.skipna, "NaN is not skipped")
        check_variables(obj, NUMBERS)
        by_flox = statistic.name == "sum" and RELEASE >= (2026, 4) and _uses_flox(self._by_xarray())
        need(not (by_flox and af.anynan(obj.data)), "flox does not skip every NaN")
        partition = self._partition
        need(len(partition.keys) == 1 and not partition.has_empty, "the labels would differ")
        result = super()._accumulate(Checked.of(statistic), dim, keep_attrs)
        return result.transpose(..., *partition.dims) if by_flox else result

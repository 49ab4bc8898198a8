"""Which elements belong to which group, and how xarray labels the groups."""

import copy
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from xarray.groupers import Grouper, UniqueGrouper

from axisfold.xarray._labels import either
from axisfold.xarray._numbers import is_lazy

# A variable or its name, and how its values make groups.
Rule: TypeAlias = tuple[Any, Grouper]


@dataclass(frozen=True)
class Partition:
    """Groups that share no element, and that one new dimension lists."""

    dims: tuple[Hashable, ...]  # Those that are grouped.
    codes: NDArray[np.intp]  # Each element's position among the groups that have any, or -1.
    sizes: NDArray[np.intp]  # Of those groups.
    coordinate: xr.DataArray  # Their labels.
    all_labels: Any  # An index that has the empty groups too.

    @property
    def name(self) -> Hashable:
        return self.coordinate.name

    def members(self) -> list[slice | NDArray[np.intp]]:
        """Each group's positions in the flattened `dims`. A run is a slice, to spare a copy."""
        order = np.argsort(self.codes, axis=None, kind="stable")
        groups = np.split(order[order.size - self.sizes.sum() :], np.cumsum(self.sizes[:-1]))
        return [slice(at[0], at[-1] + 1) if at[-1] - at[0] < at.size else at for at in groups]


def rules_of(group: Any, groupers: Mapping[str, Grouper]) -> list[Rule]:
    """What the arguments of `groupby` ask for."""
    for name, grouper in groupers.items():
        if not isinstance(grouper, Grouper):
            raise TypeError(f"{name} is {grouper!r}, but groupby's keywords must be Groupers")
    if group is None or isinstance(group, Mapping):
        return list(either(group, groupers, "groupby").items())
    if groupers:
        raise ValueError(f"groupby got a group and the keywords {list(groupers)}: give only one")
    groups = group if isinstance(group, list | tuple) else [group]
    return [(each, UniqueGrouper()) for each in groups]


def partition(obj: xr.DataArray | xr.Dataset, group: Any, grouper: Grouper) -> Partition | None:
    """None for any other grouping, such as overlapping seasons, and for one that is wrong."""
    variable = _group_variable(obj, group)
    if variable is None or not isinstance(grouper, Grouper):
        return None
    # A grouper remembers what it has seen.
    grouper = copy.deepcopy(grouper)
    if type(grouper) is UniqueGrouper:
        encoded, codes = _by_distinct_values(variable, grouper)
        if variable.dims == (variable.name,) and len(encoded.full_index) == variable.size:
            return None  # Each element is a group, and xarray keeps the other coordinates.
    else:
        encoded = grouper.factorize(variable)
        codes = encoded.codes.values
    if codes.shape != variable.shape or isinstance(encoded.full_index, pd.MultiIndex):
        return None
    sizes = np.bincount(codes.ravel().astype(np.intp) + 1)[1:]
    is_used = sizes > 0
    (name,) = encoded.unique_coord.dims
    coordinate = encoded.coords[name]
    if coordinate.size != is_used.sum():
        return None
    if not is_used.all():
        codes = np.append(np.cumsum(is_used) - 1, -1)[codes]
    return Partition(
        variable.dims, codes, sizes[is_used], coordinate, encoded.full_index.rename(name)
    )


def _group_variable(obj: xr.DataArray | xr.Dataset, group: Any) -> xr.DataArray | None:
    if isinstance(group, xr.DataArray):
        xr.align(obj, group, join="exact", copy=False)
        variable = group.rename(group.name or "group")
    elif isinstance(group, str) and (group in obj.xindexes or group not in obj.dims):
        variable = obj[group]
    else:
        return None
    dims = set(variable.dims)
    is_plain = (
        variable.ndim > 0
        and variable.size > 0
        and dims <= set(obj.dims)
        and not is_lazy(variable.data)
        and not any(obj.xindexes.is_multi(dim) for dim in dims if dim in obj.xindexes)
    )
    return variable if is_plain else None


def _by_distinct_values(variable: xr.DataArray, grouper: UniqueGrouper) -> tuple[Any, Any]:
    """xarray loops over the labels in Python, so it is shown each of them once."""
    flat = variable.data if variable.ndim == 1 else variable.values.ravel()
    positions, distinct = pd.factorize(flat)
    if len(distinct) in (0, variable.size):
        encoded = grouper.factorize(variable)
        return encoded, encoded.codes.values
    example = np.empty(len(distinct) + 1, np.intp)  # The last takes the missing labels.
    example[positions] = np.arange(variable.size)
    examples = xr.Variable("distinct labels", flat[example[:-1]], variable.attrs)
    encoded = grouper.factorize(xr.DataArray(examples, name=variable.name))
    return encoded, np.append(encoded.codes.values, -1)[positions].reshape(variable.shape)

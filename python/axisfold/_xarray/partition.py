"""Which elements belong to which group, and how xarray labels the groups."""

import copy
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from xarray.groupers import Grouper, UniqueGrouper

from axisfold._extents.base import Extent
from axisfold._extents.groups import Groups
from axisfold._inputs.source import Axes, Block
from axisfold._xarray.labels import broadcast, either
from axisfold._xarray.numbers import is_lazy

# A variable or its name, and how its values make groups.
Rule: TypeAlias = tuple[Any, Grouper]


@dataclass(frozen=True)
class Key:
    """One grouper's groups, which become one dimension of the result."""

    name: Hashable
    dims: tuple[Hashable, ...]  # Those of its labels.
    codes: xr.Variable  # Positions in `labels`, or -1. Groups that overlap add a dimension.
    labels: Any  # An index of all groups, also the empty ones.
    coords: Any  # The same as xarray's coordinates. There is none for a dimension without one.
    is_period: bool = False  # Whether it is from `resample`, whose labels replace the old ones.

    @classmethod
    def of(cls, encoded: Any, dims: tuple[Hashable, ...], is_period: bool = False) -> "Key":
        """From what one of xarray's groupers has found."""
        (name,) = dims if is_period else encoded.unique_coord.dims
        labels, coords = encoded.full_index, encoded.coords
        if is_period or encoded.unique_coord.size != len(labels):
            labels = labels.rename(name)
            coords = xr.Coordinates({name: xr.Variable([name], labels, encoded.unique_coord.attrs)})
        return cls(name, dims, encoded.codes.variable.to_base_variable(), labels, coords, is_period)


class Partition:
    """Every combination of the keys' groups. The engine is told only of those with elements."""

    def __init__(self, keys: Sequence[Key]) -> None:
        self.keys = keys
        self.shape = {key.name: len(key.labels) for key in keys}
        self.sizes = {dim: size for key in keys for dim, size in key.codes.sizes.items()}
        codes = broadcast(keys[0].codes, self.sizes).values.astype(np.intp)
        for key in keys[1:]:
            own = broadcast(key.codes, self.sizes).values
            codes = np.where((codes < 0) | (own < 0), -1, codes * len(key.labels) + own)
        counts = np.bincount(codes.ravel() + 1, minlength=math.prod(self.shape.values()) + 1)
        self.covers_all, self.is_used = not counts[0], counts[1:] > 0
        # Where each combination is among those that are used.
        self.places = np.cumsum(self.is_used) - 1
        self.count = int(self.is_used.sum())
        self.has_empty = self.count < self.is_used.size
        self.codes = np.append(self.places, -1)[codes] if self.has_empty else codes
        if not self.count:
            raise ValueError(f"no element is in any group of {list(self.shape)}")

    @property
    def dims(self) -> list[Hashable]:
        """Those of the data that are grouped."""
        return list(dict.fromkeys(dim for key in self.keys for dim in key.dims))

    @property
    def are_elements(self) -> bool:
        """Whether the groups are a dimension's own labels, in their order."""
        key, *others = self.keys
        is_dim = not others and key.dims == (key.name,) and not key.is_period
        return is_dim and np.array_equal(key.codes.values, np.arange(len(key.labels)))

    def extent(self, further_dims: int = 0) -> Extent:
        if further_dims:
            return _Repeated(self.codes.reshape(self.codes.shape + (1,) * further_dims), self.count)
        return Groups.from_codes(self.codes, self.count)


class _Repeated(Extent):
    """Groups that also span further axes. `Groups` would hold a code for every element."""

    codes: Any  # Of size 1 along those axes.
    count: int

    def __init__(self, codes: Any, count: int) -> None:
        vars(self).update(codes=codes, count=count)

    def __len__(self) -> int:
        return self.count

    def _extras(self, x: Any, name: str, axes: Axes) -> dict[str, Any]:
        shape = [x.shape[axis] for axis in axes]
        if not is_lazy(x):
            return {"codes": Block(np.broadcast_to(self.codes, shape)), "groups": self.count}
        import dask.array

        chunks = [x.chunks[axis] for axis in axes]
        own = [
            -1 if size == 1 else each for size, each in zip(self.codes.shape, chunks, strict=True)
        ]
        codes = dask.array.broadcast_to(dask.array.from_array(self.codes, own), shape, chunks)
        return {"labels": codes, "groups": self.count}


def rules_of(group: Any, groupers: Mapping[str, Grouper]) -> list[Rule]:
    """What the arguments of `groupby` ask for."""
    if group is None or isinstance(group, Mapping):
        rules = list(either(group, groupers, "groupby").items())
    elif groupers:
        name, value = next(iter(groupers.items()))
        raise TypeError(f"groupby got a group and {name}={value!r}: give a group or Groupers")
    else:
        groups = group if isinstance(group, list | tuple) else [group]
        rules = [(each, UniqueGrouper()) for each in groups]
    for name, grouper in rules:
        if not isinstance(grouper, Grouper):
            raise TypeError(f"{name} is {grouper!r}, but groupby's keywords must be Groupers")
    if not rules:
        raise ValueError("groupby needs a group or a Grouper")
    return rules


def key_for(
    obj: xr.DataArray | xr.Dataset, labels: xr.DataArray, grouper: Grouper, is_period: bool
) -> Key:
    grouper = copy.deepcopy(grouper)  # It remembers what it has seen.
    if type(grouper) is not UniqueGrouper:
        return Key.of(grouper.factorize(labels), labels.dims, is_period)
    if grouper.labels is None and labels.name in obj.dims and labels.name not in obj.coords:
        index = pd.RangeIndex(labels.size)
        return Key(labels.name, labels.dims, xr.Variable(labels.dims, index.values), index, {})
    # xarray loops over the labels in Python, so it is shown each of them once.
    flat = labels.data if labels.ndim == 1 else labels.values.ravel()
    positions, distinct = pd.factorize(flat)
    is_multi = labels.name in obj.xindexes and isinstance(labels.to_index(), pd.MultiIndex)
    if len(distinct) in (0, labels.size) or is_multi:
        return Key.of(grouper.factorize(labels), labels.dims)
    example = np.empty(len(distinct) + 1, np.intp)  # The last takes the missing labels.
    example[positions] = np.arange(labels.size)
    examples = xr.Variable("distinct labels", flat[example[:-1]], labels.attrs)
    encoded = grouper.factorize(xr.DataArray(examples, name=labels.name))
    codes = np.append(encoded.codes.values, -1)[positions].reshape(labels.shape)
    return replace(Key.of(encoded, labels.dims), codes=xr.Variable(labels.dims, codes))


def labels_for(obj: xr.DataArray | xr.Dataset, group: Any) -> xr.DataArray:
    if isinstance(group, xr.DataArray | xr.IndexVariable):
        labels = group if isinstance(group, xr.DataArray) else xr.DataArray(group)
        xr.align(obj, labels, join="exact", copy=False)
        labels = labels.rename(labels.name or "group")
    elif isinstance(group, Hashable):
        labels = obj[group]
    else:
        raise TypeError(f"a group is a DataArray or a name, not a {type(group).__name__}")
    if labels.chunks is not None:
        raise ValueError(f"the labels {labels.name!r} are chunked: call .compute() on them")
    if not (labels.ndim and labels.size):
        raise ValueError(f"the labels {labels.name!r} have shape {labels.shape}: nothing to group")
    return labels

"""The object that `.af.groupby`, `.af.groupby_bins` and `.af.resample` give."""

import operator
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, overload

import xarray as xr
from xarray.typing import DataArrayGroupBy

from axisfold._xarray.groups import as_members, of_groups, reduced_dims
from axisfold._xarray.labels import RELEASE, Dims, Labelled
from axisfold._xarray.methods import OverDims
from axisfold._xarray.partition import Key, Partition
from axisfold._xarray.reduce import accumulate
from axisfold._xarray.statistics import Statistic


class GroupBy(OverDims[Labelled]):
    """What `.af.groupby`, `.af.groupby_bins` and `.af.resample` return.

    A statistic gives a value for each group. An operator sets each element against the value of its
    group, so `groups - groups.mean()` gives the anomalies.
    """

    def __init__(
        self,
        obj: Labelled,
        keys: Callable[[], list[Key]],
        by_xarray: Callable[[], Any],
        restore_coord_dims: bool,
    ) -> None:
        """A statistic needs only the `keys`, and arithmetic only the grouping `by_xarray`."""
        self._obj: Labelled = obj
        self._keys, self._by_xarray = keys, cache(by_xarray)
        self._restore_coord_dims = restore_coord_dims

    @cached_property
    def _partition(self) -> Partition:
        return Partition(self._keys())

    def first(self, skipna: bool | None = None, keep_attrs: bool | None = None) -> Labelled:
        """The first value that is not missing, or with `skipna=False`, the first of all."""
        return self._end("first", skipna, keep_attrs)

    def last(self, skipna: bool | None = None, keep_attrs: bool | None = None) -> Labelled:
        """The last value that is not missing, or with `skipna=False`, the last of all."""
        return self._end("last", skipna, keep_attrs)

    def _end(self, name: str, skipna: bool | None, keep_attrs: bool | None) -> Labelled:
        if self._partition.are_elements:
            return self._obj.copy()
        result = self._reduce(Statistic(name, skipna is None or bool(skipna)), None, keep_attrs)
        if self._partition.keys[0].is_period and isinstance(result, xr.Dataset):
            return ordered_as(result, self._obj)
        return result

    def _reduce(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        result = self._of_groups(statistic, dim, keep_attrs)
        if self._restore_coord_dims and isinstance(result, xr.DataArray):
            return result.transpose(*result.dims, transpose_coords=True)
        return result

    def _of_groups(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        return of_groups(self._obj, self._partition, statistic, dim, keep_attrs)

    def _accumulate(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        obj: Labelled = self._obj
        partition = self._partition
        dims = reduced_dims(obj, partition, dim)
        if not (dims == list(partition.sizes) and len(dims) == 1 and partition.covers_all):
            raise ValueError(
                f"cum{statistic.name} of groups runs along one grouped dimension, whose every "
                "element is in one group: leave out .af to call xarray's own"
            )
        result = as_members(
            accumulate(obj, statistic, dims, keep_attrs, partition.extent()), partition
        )
        keeps_coords = RELEASE >= (2026, 4)
        return result.assign_coords(obj.coords) if keeps_coords else result

    if TYPE_CHECKING:  # The operators are made at the end of this file.

        @overload
        def __add__(self, other: xr.Dataset) -> xr.Dataset: ...  # type: ignore[overload-overlap]
        @overload
        def __add__(self, other: xr.DataArray) -> Labelled: ...
        def __add__(self, other: Any) -> Any: ...

        __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __add__
        __and__ = __or__ = __xor__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __add__
        __rpow__ = __rand__ = __ror__ = __rxor__ = __add__

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """An array on the left of an operator gives way only to one of xarray's own groupings."""
        return DataArrayGroupBy


def ordered_as(result: xr.Dataset, source: Any) -> xr.Dataset:
    """Each variable gets back its order of dimensions, as from xarray's `resample(...).first()`."""
    return result.assign(
        {
            name: result.variables[name].transpose(..., *source.variables[name].dims)
            for name in result.data_vars
        }
    )


def _elementwise(apply: Callable[[Any, Any], Any], is_reflected: bool) -> Any:
    """No statistic is found and nothing is summed, so xarray's own operator serves."""

    def method(self: GroupBy[Any], other: Any) -> Any:
        if isinstance(other, xr.DataArray | xr.Dataset):
            other = other.copy(deep=False)  # xarray changes its scalar coordinates.
        groups = self._by_xarray()
        return apply(other, groups) if is_reflected else apply(groups, other)

    return method


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(GroupBy, f"__r{_name}__", _elementwise(getattr(operator, f"__{_name}__"), True))
    setattr(GroupBy, f"__{_name}__", _elementwise(getattr(operator, f"__{_name}__"), False))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(GroupBy, f"__{_name}__", _elementwise(getattr(operator, _name), False))

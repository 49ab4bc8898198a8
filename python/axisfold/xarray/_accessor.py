"""The object that `.af` gives."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from xarray.groupers import BinGrouper, Resampler, TimeResampler

import axisfold as af
from axisfold.xarray._coarsen import Coarsen
from axisfold.xarray._files import is_not_missing
from axisfold.xarray._groups import GroupBy
from axisfold.xarray._labels import (
    QUANTITY_ATTRS,
    RANGE_ATTRS,
    Dims,
    Labelled,
    either,
    listed,
    with_variables,
    without_attrs,
)
from axisfold.xarray._methods import OverDims
from axisfold.xarray._numbers import (
    Takes,
    as_numbers,
    check_plain,
    holds_numbers,
    holds_numbers_of_any_dtype,
    holds_numbers_or_gaps,
    is_number,
)
from axisfold.xarray._partition import Rule, rules_of
from axisfold.xarray._reduce import (
    label_of_extreme,
    positions,
    reduce,
    reduce_to_several,
)
from axisfold.xarray._rolling import Rolling
from axisfold.xarray._statistics import Axis, Statistic
from axisfold.xarray._weighted import Weighted


class Accessor(OverDims[Labelled]):
    """xarray's statistics with axisfold's arithmetic. The methods take xarray's arguments."""

    def __init__(self, obj: Labelled) -> None:
        self._obj: Labelled = obj

    def _reduce(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        return reduce(self._obj, statistic, dim, keep_attrs)

    def argmin(
        self, dim: Dims = None, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> Any:
        """The index of the first least value. A sequence of dimensions gives a dict of them."""
        return self._index(Statistic("argmin", skipna), dim, keep_attrs)

    def argmax(
        self, dim: Dims = None, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> Any:
        """The index of the first greatest value. A sequence of dimensions gives a dict of them."""
        return self._index(Statistic("argmax", skipna), dim, keep_attrs)

    def _index(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Any:
        if dim is not ... and (isinstance(dim, str) or not isinstance(dim, Sequence)):
            return self._reduce(statistic, dim, keep_attrs)
        if isinstance(self._obj, xr.Dataset):
            raise ValueError(f"dim is {dim!r}, but a Dataset's {statistic.name} takes one name")
        return positions(self._obj, statistic, listed(dim, self._obj.dims), keep_attrs)

    def idxmin(
        self,
        dim: Hashable | None = None,
        *,
        skipna: bool | None = None,
        fill_value: Any = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The coordinate of the first least value. If all are NaN, `fill_value` or else missing."""
        return self._label(Statistic("argmin", skipna), dim, fill_value, keep_attrs)

    def idxmax(
        self,
        dim: Hashable | None = None,
        *,
        skipna: bool | None = None,
        fill_value: Any = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The coordinate of the first greatest value. See `idxmin`."""
        return self._label(Statistic("argmax", skipna), dim, fill_value, keep_attrs)

    def _label(self, statistic: Statistic, *arguments: Any) -> Labelled:
        if isinstance(self._obj, xr.Dataset):
            return self._obj.map(label_of_extreme, args=(statistic, *arguments))
        return label_of_extreme(self._obj, statistic, *arguments)

    # The statistics that xarray lacks. They leave out a Dataset's variables that are not numbers,
    # except that the checks look at every variable that can hold a gap.

    def allnan(self, dim: Dims = None, *, keep_attrs: bool | None = None) -> Labelled:
        """Whether every value is missing: NaN, NaT or None."""
        return self._check(_with_gaps_as_nan(af.allnan), dim, keep_attrs)

    def anynan(self, dim: Dims = None, *, keep_attrs: bool | None = None) -> Labelled:
        """Whether some value is missing."""
        return self._check(_with_gaps_as_nan(af.anynan), dim, keep_attrs)

    def all_finite(self, dim: Dims = None, *, keep_attrs: bool | None = None) -> Labelled:
        """Whether no value is missing or infinite."""
        return self._check(_with_gaps_as_nan(af.all_finite), dim, keep_attrs)

    def all_between(
        self, low: Any, high: Any, dim: Dims = None, *, keep_attrs: bool | None = None
    ) -> Labelled:
        """Whether every value is from `low` to `high`, two numbers or times. A gap fails."""
        for name, bound in (("low", low), ("high", high)):
            if (rank := xr.DataArray(bound).ndim) > 0:
                raise TypeError(f"{name} has {rank} dimensions, but must be a number")
        kind = xr.DataArray(low).dtype.kind

        def takes(array: xr.DataArray) -> bool:
            return array.dtype.kind == kind if kind in "mM" else holds_numbers_of_any_dtype(array)

        def lies_between(data: Any, axis: Axis) -> Any:
            values = as_numbers(data, "all_between") if data.dtype == object else data
            return af.all_between(values, low, high, axis)

        return self._check(lies_between, dim, keep_attrs, takes)

    def norm(
        self,
        dim: Dims = None,
        *,
        ord: float = 2,
        skipna: bool | None = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The norm of the values as one vector. `ord` is 1, 2 or `inf`."""

        def norm(data: Any, axis: Axis) -> Any:
            skips_nan = Statistic("norm", skipna).skips_nan(data.dtype)
            return af.norm(data, axis, ord=ord, where=is_not_missing(data) if skips_nan else True)

        return without_attrs(self._one(norm, dim, keep_attrs), RANGE_ATTRS)

    def minmax(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> tuple[Labelled, Labelled]:
        """`min` and `max`, from one pass."""
        return self._two("minmax", dim, skipna, keep_attrs)

    def var_mean(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        ddof: float = 0,
        keep_attrs: bool | None = None,
    ) -> tuple[Labelled, Labelled]:
        """`var` and `mean`, from one pass."""
        return self._two("var_mean", dim, skipna, keep_attrs, ddof=ddof)

    def std_mean(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        ddof: float = 0,
        keep_attrs: bool | None = None,
    ) -> tuple[Labelled, Labelled]:
        """`std` and `mean`, from one pass."""
        return self._two("std_mean", dim, skipna, keep_attrs, ddof=ddof)

    def describe(
        self, dim: Dims = None, *, ddof: float = 0, keep_attrs: bool | None = None
    ) -> af.Description:
        """`count`, `mean`, `std`, `min` and `max` as a named tuple, from one pass."""
        function = partial(af.describe, ddof=ddof)
        count = len(af.Description._fields)
        summary = af.Description(*reduce_to_several(self._obj, function, count, dim, keep_attrs))
        for outside_the_range in (summary.count, summary.std):
            without_attrs(outside_the_range, RANGE_ATTRS)
        return summary

    def standardize(
        self, dim: Dims = None, *, ddof: float = 0, eps: float = 0, keep_attrs: bool | None = None
    ) -> Labelled:
        """`(x - mean) / sqrt(var + eps)`. A Dataset's variables without `dim` stay as they are."""
        dims = listed(dim, self._obj.dims)
        is_dataset = isinstance(self._obj, xr.Dataset)

        def standardized(variable: xr.Variable) -> xr.Variable:
            axes = variable.get_axis_num([dim for dim in variable.dims if dim in dims])
            if is_dataset and not (axes and is_number(variable.dtype)):
                return variable
            check_plain(variable.data)
            return xr.Variable(
                variable.dims, af.standardize(variable.data, axes, ddof=ddof, eps=eps)
            )

        return with_variables(self._obj, standardized, keep_attrs, QUANTITY_ATTRS)

    def _one(
        self,
        function: Callable[[Any, Axis], Any],
        dim: Dims,
        keep_attrs: bool | None,
        takes: Takes = holds_numbers,
    ) -> Labelled:
        (result,) = reduce_to_several(
            self._obj, lambda data, axis: [function(data, axis)], 1, dim, keep_attrs, takes
        )
        return result

    def _check(
        self,
        function: Callable[[Any, Axis], Any],
        dim: Dims,
        keep_attrs: bool | None,
        takes: Takes = holds_numbers_or_gaps,
    ) -> Labelled:
        return without_attrs(self._one(function, dim, keep_attrs, takes), QUANTITY_ATTRS)

    def _two(
        self, name: str, dim: Dims, skipna: bool | None, keep_attrs: bool | None, **options: float
    ) -> tuple[Labelled, Labelled]:
        def both(data: Any, axis: Axis) -> Any:
            skips_nan = Statistic(name, skipna).skips_nan(data.dtype)
            return getattr(af, f"nan{name}" if skips_nan else name)(data, axis, **options)

        first, second = reduce_to_several(self._obj, both, 2, dim, keep_attrs)
        return first if name == "minmax" else without_attrs(first, RANGE_ATTRS), second

    # The objects that choose weights, windows or groups for a statistic.

    def weighted(self, weights: xr.DataArray) -> Weighted[Labelled]:
        """Weights for the statistic that follows. They are finite and not negative."""
        return Weighted(self._obj, weights)

    def rolling(
        self,
        dim: Mapping[Any, int] | None = None,
        min_periods: int | None = None,
        center: bool | Mapping[Any, bool] = False,
        **windows: int,
    ) -> Rolling[Labelled]:
        """Moving windows for the statistic that follows."""
        return Rolling(self._obj, either(dim, windows, "rolling"), min_periods, center)

    def coarsen(
        self,
        dim: Mapping[Any, int] | None = None,
        boundary: Any = "exact",
        side: Any = "left",
        coord_func: Any = "mean",
        **windows: int,
    ) -> Coarsen[Labelled]:
        """Blocks for the statistic that follows."""
        return Coarsen(self._obj.coarsen(dim, boundary, side, coord_func, **windows))

    def groupby(
        self, group: Any = None, *, restore_coord_dims: bool = False, **groupers: Any
    ) -> GroupBy[Labelled]:
        """Groups of equal labels, or those of xarray's groupers, for the statistic that follows."""
        by_xarray = partial(self._obj.groupby, group, **groupers)
        return GroupBy(self._obj, rules_of(group, groupers), by_xarray, restore_coord_dims)

    def groupby_bins(
        self,
        group: Any,
        bins: Any,
        right: bool = True,
        labels: ArrayLike | None = None,
        precision: int = 3,
        include_lowest: bool = False,
        *,
        restore_coord_dims: bool = False,
        duplicates: Any = "raise",
    ) -> GroupBy[Labelled]:
        """Groups of labels in one interval, for the statistic that follows."""
        arguments = (bins, right, labels, precision, include_lowest)
        by_xarray = partial(self._obj.groupby_bins, group, *arguments, duplicates=duplicates)
        rules: list[Rule] = [(group, BinGrouper(*arguments, duplicates))]
        return GroupBy(self._obj, rules, by_xarray, restore_coord_dims)

    def resample(
        self,
        indexer: Mapping[Any, Any] | None = None,
        *,
        skipna: bool | None = None,
        closed: Any = None,
        label: Any = None,
        offset: Any = None,
        origin: Any = "start_day",
        restore_coord_dims: bool | None = None,
        **frequencies: Any,
    ) -> GroupBy[Labelled]:
        """Periods of time for the statistic that follows. As in xarray, `skipna` has no effect."""
        indexer = either(indexer, frequencies, "resample")
        if len(indexer) != 1:
            raise ValueError(f"resample takes one dimension, not {list(indexer)}")
        ((dim, rule),) = indexer.items()
        edges = {"closed": closed, "label": label, "offset": offset, "origin": origin}
        resampler = rule if isinstance(rule, Resampler) else TimeResampler(rule, **edges)
        by_xarray = partial(self._obj.resample, indexer, skipna=skipna, **edges)
        return GroupBy(self._obj, [(dim, resampler)], by_xarray, bool(restore_coord_dims))


def _with_gaps_as_nan(check: Callable[[Any, Axis], Any]) -> Callable[[Any, Axis], Any]:
    """Objects may be text or cftime's dates. Only their gaps and infinities matter to a check."""

    def of_any_dtype(data: Any, axis: Axis) -> Any:
        if data.dtype == object:
            is_infinite = (data == np.inf) | (data == -np.inf)
            data = np.where(
                xr.DataArray(data).isnull().data, np.nan, np.where(is_infinite, np.inf, 0)
            )
        return check(data, axis)

    return of_any_dtype

"""The statistics of `.af` that xarray lacks."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._xarray.files import is_not_missing
from axisfold._xarray.labels import (
    QUANTITY_ATTRS,
    RANGE_ATTRS,
    Dims,
    Labelled,
    listed,
    with_variables,
    without_attrs,
)
from axisfold._xarray.numbers import (
    Takes,
    as_numbers,
    check_plain,
    holds_numbers,
    holds_numbers_of_any_dtype,
    holds_numbers_or_gaps,
    is_number,
)
from axisfold._xarray.reduce import reduce_to_several
from axisfold._xarray.statistics import Axis, Statistic


class Further(Generic[Labelled]):
    """The statistics that xarray lacks.

    They leave out a Dataset's variables that are not numbers, but the checks look at every variable
    that can hold a gap.
    """

    _obj: Labelled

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
    ) -> af.Description[Labelled, Labelled, Labelled, Labelled]:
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


def _with_gaps_as_nan(check: Callable[[Any, Axis], Any]) -> Callable[[Any, Axis], Any]:
    """Objects may be text or cftime's dates. Only their gaps and infinities matter to a check."""

    def of_any_dtype(data: Any, axis: Axis) -> Any:
        if data.dtype == object:
            is_infinite = (data == np.inf) | (data == -np.inf)
            data = np.where(is_not_missing(data), np.where(is_infinite, np.inf, 0), np.nan)
        return check(data, axis)

    return of_any_dtype

"""Weighted statistics."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Generic

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._inputs.xarray import Unloaded, is_unloaded
from axisfold._xarray import times
from axisfold._xarray.files import is_not_missing, left_in_files
from axisfold._xarray.labels import (
    Dims,
    Labelled,
    NoFallback,
    as_dataset,
    broadcast,
    listed,
    option,
)
from axisfold._xarray.numbers import as_numbers, check_plain, holds_nan, is_lazy, with_room_for_nan

# Takes the values in the shape of the whole, weights that broadcast to them, and the axes.
_Reduction = Callable[[Any, Any, tuple[int, ...]], Any]


class Weighted(NoFallback, Generic[Labelled]):
    """What `.af.weighted` returns. A value that weighs 0 has no effect, even if it is infinite."""

    def __init__(self, obj: Labelled, weights: xr.DataArray) -> None:
        check_plain(weights.data)
        self._obj: Labelled = obj
        self._weights: xr.DataArray = weights

    def sum_of_weights(self, dim: Dims = None, *, keep_attrs: bool | None = None) -> Labelled:
        """The sum of the weights of the values that are not missing, or NaN if that is 0."""
        return self._reduce(_sum_of_weights, dim, True, keep_attrs, _sum_of_weights)

    def sum(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        """The sum of each value times its weight."""
        return self._reduce(_as_floats_if_skipping(_sum, skipna), dim, skipna, keep_attrs)

    def mean(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        """`sum` over `sum_of_weights`."""
        of_times = partial(_mean_of_times, skipna in (None, True))
        return self._reduce(
            _as_floats_if_skipping(_mean, skipna), dim, skipna, keep_attrs, of_times
        )

    def sum_of_squares(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        """The weighted sum of the squared deviations from `mean`."""
        reduction = partial(_sum_of_squares, if_weightless=0 if skipna in (None, True) else np.nan)
        return self._reduce(reduction, dim, skipna, keep_attrs)

    def var(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        """`sum_of_squares` over `sum_of_weights`."""
        return self._reduce(_var, dim, skipna, keep_attrs)

    def std(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        """The square root of `var`."""
        return self._reduce(_std, dim, skipna, keep_attrs)

    def _reduce(
        self,
        reduction: _Reduction,
        dim: Dims,
        skipna: bool | None,
        keep_attrs: bool | None,
        of_times: _Reduction | None = None,
    ) -> Labelled:
        obj: Labelled = self._obj
        dims = listed(dim, dict.fromkeys([*obj.dims, *self._weights.dims]))
        if skipna is not None and not skipna:
            reduction = _spreading_nan(reduction)
        arguments = (reduction, of_times, dims)
        return as_dataset(obj, lambda each: each.map(self._of_array, keep_attrs, arguments))

    def _of_array(
        self,
        array: xr.DataArray,
        reduction: _Reduction,
        of_times: _Reduction | None,
        dims: list[Hashable],
    ) -> xr.DataArray:
        weights: xr.DataArray = self._weights
        join: Any = "exact" if option("arithmetic_join") == "exact" else "inner"
        # A variable that stays in its file cannot be aligned later, nor broadcast. Integers are
        # loaded, since NumPy multiplies them by their weights.
        is_plain = holds_nan(array.dtype) and set(weights.dims) <= set(array.dims)
        if is_plain and not is_lazy(weights.data) and is_unloaded(array.variable):
            array, weights = xr.align(array, weights, join=join, copy=False)
            array = left_in_files(array, ...)
        if of_times is not None and times.holds_times(array.data):
            reduction = of_times
        else:
            array = array.copy(deep=False, data=as_numbers(array.data, "a weighted statistic"))
        if is_lazy(weights.data) and not is_lazy(array.data):
            array = array.copy(deep=False, data=array.variable.chunk().data)
        whole = list(dict.fromkeys([*array.dims, *weights.dims]))

        def reduce(values: Any, factors: Any) -> Any:
            factors = broadcast(xr.Variable(weights.dims, factors), whole).data
            if not isinstance(values, Unloaded):
                values = broadcast(xr.Variable(array.dims, values), whole).data
                values = np.broadcast_to(values, np.broadcast_shapes(values.shape, factors.shape))
            return reduction(values, factors, tuple(a for a, d in enumerate(whole) if d in dims))

        # This aligns the two and merges their coordinates, as xarray's `dot` does.
        result: xr.DataArray = xr.apply_ufunc(
            reduce,
            array,
            weights,
            input_core_dims=[array.dims, weights.dims],
            output_core_dims=[[dim for dim in whole if dim not in dims]],
            join=join,
            dask="allowed",
        )
        return result.transpose(*whole, missing_dims="ignore")


def _as_floats_if_skipping(reduction: _Reduction, skipna: bool | None) -> _Reduction:
    """xarray makes integers float64 when it is told to skip NaN in them."""

    def reduce(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
        is_promoted = skipna and not holds_nan(values.dtype)
        return reduction(values, weights.astype(np.float64) if is_promoted else weights, axes)

    return reduce


def _spreading_nan(reduction: _Reduction) -> _Reduction:
    """In xarray, a NaN that is not skipped reaches the result even if it weighs 0."""

    def reduce(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
        result = reduction(values, weights, axes)
        if not holds_nan(values.dtype):
            return result
        return np.where(af.anynan(values, axes), np.nan, result)

    return reduce


def _quotient_dtype(values: Any, weights: Any) -> np.dtype[Any]:
    return np.result_type(values.dtype, with_room_for_nan(weights.dtype))


def _spread_dtype(values: Any, weights: Any) -> np.dtype[Any]:
    if values.dtype.kind == "c":
        raise TypeError(
            f"a weighted spread needs real numbers, not dtype {values.dtype}, whose deviations "
            "xarray squares without their modulus: take .real and .imag apart"
        )
    return _quotient_dtype(values, weights)


def _total_weight(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    return _signed_sum(is_not_missing(values), weights, axes)


def _may_be_negative(weights: Any) -> bool:
    return weights.dtype.kind not in "bu" and (is_lazy(weights) or weights.min(initial=0) < 0)


def _signed_sum(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    """In doubles. The engine takes no negative weight, so those make a sum of their own."""
    total = partial(af.nansum, values, axes, np.result_type(values.dtype, np.float64))
    if not _may_be_negative(weights):
        return total(weights=weights)
    weights = weights.astype(np.float64)
    with np.errstate(invalid="ignore"):  # Infinities may meet.
        return total(weights=weights.clip(0, None)) - total(weights=(-weights).clip(0, None))


def _sum_of_weights(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    total = _total_weight(values, weights, axes)
    return np.where(total == 0, np.nan, total).astype(with_room_for_nan(weights.dtype))


def _sum(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    dtype = np.result_type(values.dtype, weights.dtype)
    if holds_nan(dtype):
        if _may_be_negative(weights):
            return _signed_sum(values, weights, axes).astype(dtype)
        return af.nansum(values, axes, dtype, weights=weights)
    # A weighted sum is a float, which would round large integers. Narrow ones must not wrap.
    wide = np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    dims = [f"axis_{axis}" for axis in range(values.ndim)]
    factors = [xr.Variable(dims, np.broadcast_to(each, values.shape)) for each in (values, weights)]
    multiply = partial(_exact_products, wide)
    products = xr.apply_ufunc(multiply, *factors, dask="parallelized", output_dtypes=[wide])
    return af.sum(products.data, axes)


def _exact_products(dtype: np.dtype[Any], values: Any, weights: Any) -> Any:
    products = np.multiply(values, weights, dtype=dtype)
    if values.size == 0:
        return products
    largest = [max(abs(int(end)) for end in af.minmax(each)) for each in (values, weights)]
    if largest[0] * largest[1] > np.iinfo(dtype).max:
        rough = np.multiply(values, weights, dtype=np.float64)
        if (np.abs(rough - products) > 2.0**62).any():
            raise OverflowError(
                f"a value times its weight does not fit {dtype}: convert the weights to float64"
            )
    return products


def _mean(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    dtype = _quotient_dtype(values, weights)
    if not _may_be_negative(weights):
        return af.nanmean(values, axes, dtype, weights=weights)
    total = _total_weight(values, weights, axes)
    with np.errstate(invalid="ignore"):  # NumPy warns of a complex number over NaN.
        mean = _signed_sum(values, weights, axes) / np.where(total == 0, np.nan, total)
    return mean.astype(dtype)


def _mean_of_times(skips_nat: bool, values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    mean = af.nanmean if skips_nat else af.mean
    return times.central(lambda ticks: mean(ticks, axes, weights=weights), values)


def _var(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    return af.nanvar(values, axes, _spread_dtype(values, weights), weights=weights)


def _std(values: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    return af.nanstd(values, axes, _spread_dtype(values, weights), weights=weights)


def _sum_of_squares(values: Any, weights: Any, axes: tuple[int, ...], if_weightless: float) -> Any:
    dtype = _spread_dtype(values, weights)
    total = _total_weight(values, weights, axes)
    variance = af.nanvar(values, axes, np.float64, weights=weights)
    return np.where(total == 0, if_weightless, variance * total).astype(dtype)

"""The methods of DataArray and Dataset, and of their weights, windows and blocks."""

import math
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._hosts.checks import need, refuse_infinities
from axisfold._xarray import pairs
from axisfold._xarray.accessor import Accessor
from axisfold._xarray.coarsen import Coarsen
from axisfold._xarray.decay import RollingExp
from axisfold._xarray.labels import RELEASE, Dims, listed, variables_of
from axisfold._xarray.rolling import Rolling
from axisfold._xarray.served.checks import (
    AS_QUICK,
    FLOATS,
    NUMBERS,
    Checked,
    CheckedOrXarrays,
    check_arithmetic,
    check_array,
    check_data,
    check_gain,
    check_variables,
    is_installed,
    is_narrow,
    is_widened,
    numpy_warns_of_few_values,
    uses,
)
from axisfold._xarray.statistics import Statistic
from axisfold._xarray.weighted import Weighted

# Every route of xarray's gives float64 for a window of these.
_WIDE_INTEGERS = frozenset(map(np.dtype, ["i4", "i8"]))
# Below this step over its size, a coordinate is constant to NumPy's least squares.
_LEAST_STEP = 1e-13


def plain(obj: Any) -> Any:
    need(type(obj) in (xr.DataArray, xr.Dataset), "the object is of a subclass")
    return obj


class Arrays(Accessor[Any]):
    def __init__(self, obj: Any) -> None:
        super().__init__(plain(obj))

    def _reduce(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Any:
        # The largest variable is checked first, so that a refusal costs little.
        if isinstance(self._obj, xr.DataArray):
            check_array(statistic, self._obj.data)
            return super()._reduce(Checked.of(statistic), dim, keep_attrs)
        check_array(statistic, max(variables_of(self._obj).values(), key=lambda v: v.size).data)
        kind = Checked if statistic.name in ("quantile", "argmin", "argmax") else CheckedOrXarrays
        return super()._reduce(kind.of(statistic), dim, keep_attrs)

    def _accumulate(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Any:
        for variable in variables_of(self._obj).values():
            need(statistic.skips_nan(variable.dtype) or is_narrow(variable.dtype), AS_QUICK)
        return super()._accumulate(Checked.of(statistic), dim, keep_attrs)

    def _index(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Any:
        need(dim is not None, "xarray warns if no dimension is named")
        check_variables(self._obj, NUMBERS)
        if isinstance(dim, str):
            return self._reduce(statistic, dim, keep_attrs)
        return super()._index(Checked.of(statistic), dim, keep_attrs)

    def _label(self, statistic: Statistic, *arguments: Any) -> Any:
        dim = arguments[0]
        for variable in variables_of(self._obj).values():
            check_gain(statistic, variable.data)
        check_variables(self._obj, NUMBERS, is_finite=True)
        for each in self._obj.dims if dim is None else [dim]:
            dtype = self._obj.coords[each].dtype
            need(isinstance(dtype, np.dtype) and dtype.kind in "iufMm", "labels of another dtype")
        return super()._label(statistic, *arguments)

    def rank(self, dim: Hashable, *, pct: bool = False, keep_attrs: bool | None = None) -> Any:
        has_it = is_installed("bottleneck") if RELEASE >= (2026, 9) else uses("bottleneck")
        need(has_it, "xarray needs Bottleneck for it")
        check_variables(self._obj, NUMBERS)
        is_in_all = all(dim in each.dims for each in variables_of(self._obj).values())
        need(is_in_all, "a variable lacks the dimension")
        return super().rank(dim, pct=pct, keep_attrs=keep_attrs)

    def interpolate_na(
        self,
        dim: Hashable,
        method: str = "linear",
        limit: int | None = None,
        use_coordinate: bool | Hashable = True,
        max_gap: Any = None,
        keep_attrs: bool | None = None,
    ) -> Any:
        check_variables(self._obj, FLOATS, [dim], is_finite=True)
        if use_coordinate is not False:
            labels = self._obj[dim if use_coordinate is True else use_coordinate]
            need(isinstance(labels.dtype, np.dtype), "the coordinate has one of pandas' dtypes")
        if max_gap is not None:
            need(uses("numbagg") or uses("bottleneck"), "xarray needs a package for max_gap")
            is_by_index = use_coordinate is True and dim in self._obj.xindexes
            need(is_by_index and not np.ndim(max_gap), "max_gap is not along an index")
            check_arithmetic()
        return super().interpolate_na(dim, method, limit, use_coordinate, max_gap, keep_attrs)

    def polyfit(
        self, dim: Hashable, deg: int, skipna: bool | None = None, *, w: Any = None
    ) -> xr.Dataset:
        need(deg == 1 and w is None, "the degree is not 1, or there are weights")
        need(isinstance(self._obj.coords[dim].dtype, np.dtype), "one of pandas' dtypes")
        return pairs.fit_line(self._obj, dim, None, None, partial(_checked_line, skipna))


def _checked_line(skipna: bool | None, x: Any, y: Any, axis: int, **options: Any) -> af.Regression:
    """Where a line is not determined, xarray warns, and gives one of those that fit."""
    check_data(y)
    refuse_infinities(y)
    need(np.diff(np.sort(x)).min() > _LEAST_STEP * abs(x).max(), "the coordinate has ties")
    line = af.linregress(x, y, axis, **options)
    need(not np.any(line.count == 1), "a line has only one point")
    need(skipna is None or skipna or np.all(line.count == x.size), "NaN is not skipped")
    return line


def cov(da_a: Any, da_b: Any, dim: Dims = None, ddof: int = 1, weights: Any = None) -> Any:
    _check_pair(da_a, da_b, dim, weights)
    return pairs.cov(da_a, da_b, dim, ddof, weights)


def corr(da_a: Any, da_b: Any, dim: Dims = None, weights: Any = None) -> Any:
    _check_pair(da_a, da_b, dim, weights)
    result = pairs.corr(da_a, da_b, dim, weights)
    if weights is None:
        need(result.ndim or not is_widened(result.dtype), "Bottleneck would widen the result")
        is_quiet = not numpy_warns_of_few_values() or af.all_finite(result.data)
        need(is_quiet, "NumPy may warn of too few values")
    return result


def _check_pair(a: Any, b: Any, dim: Dims, weights: Any) -> None:
    need(not hasattr(dim, "__next__"), "an argument is an iterator")
    check_arithmetic(a, b, *([] if weights is None else [weights]))
    for each in (a, b):
        check_variables(each, NUMBERS - {np.dtype(bool)}, is_finite=True)
    if weights is not None:
        check_data(weights.data)
        need(dim is not ..., "xarray refuses ... beside weights")
        need(set(weights.dims) <= {*a.dims, *b.dims}, "the weights add a dimension")


class Weights(Weighted[Any]):
    def __init__(self, host: Any) -> None:
        super().__init__(plain(host.obj), host.weights)

    def _reduce(self, reduction: Any, dim: Dims, skipna: bool | None, *others: Any) -> Any:  # type: ignore[override]
        check_arithmetic(self._weights)
        check_data(self._weights.data)
        need(dim is not ..., "xarray refuses ... beside weights")
        for variable in variables_of(self._obj).values():
            listed(dim, [*variable.dims, *self._weights.dims])  # xarray asks this of each.
        check_variables(self._obj, FLOATS)
        result = super()._reduce(reduction, dim, skipna, *others)
        # An infinity shows in the result, unless it weighs nothing.
        is_finite = all(af.all_finite(each.data) for each in variables_of(result).values())
        if not (is_finite and self._weights.data.all()):
            check_variables(self._obj, FLOATS, is_finite=True)
        return result


class Blocks(Coarsen[Any]):
    def __init__(self, host: Any) -> None:
        check_variables(plain(host.obj), NUMBERS, host.windows)
        super().__init__(host)

    def _reduce(self, statistic: Statistic, keep_attrs: bool | None) -> Any:
        return super()._reduce(Checked.of(statistic), keep_attrs)


class Windows(Rolling[Any]):
    def __init__(self, host: Any) -> None:
        windows = dict(zip(host.dim, host.window, strict=True))
        center = dict(zip(host.dim, host.center, strict=True))
        super().__init__(plain(host.obj), windows, host.min_periods, center)

    def _reduce(self, statistic: Statistic, keep_attrs: bool | None) -> Any:
        name, windows, obj = statistic.name, self._windows, self._obj
        is_along_one = len(windows) == 1
        is_moving_variance = name in ("var", "std") and statistic.ddof == 1
        by_numbagg = is_along_one and (name in ("sum", "mean") or is_moving_variance)
        by_numbagg = by_numbagg and uses("numbagg")
        by_bottleneck = is_along_one and name not in ("count", "prod") and uses("bottleneck")
        by_bottleneck = by_bottleneck and not by_numbagg
        is_reduction = not (by_numbagg or by_bottleneck)
        # These two refuse what does not fit, where xarray alone gives NaN.
        need(all(size <= obj.sizes[dim] for dim, size in windows.items()), "a window is too long")
        need((self._min_periods or 0) <= math.prod(windows.values()), "min_periods is too large")
        need(not (by_bottleneck and statistic.ddof), "Bottleneck is not given ddof")
        dtypes = FLOATS if name == "prod" else FLOATS | _WIDE_INTEGERS
        if name in ("argmin", "argmax"):
            need(is_along_one and not by_bottleneck, "xarray's positions would differ")
            check_variables(obj, FLOATS, windows, is_finite=True)
        elif name == "count" or (name in ("sum", "mean") and not uses("bottleneck")):
            dtypes |= {np.dtype(bool)}
        check_variables(obj, dtypes, windows)
        for variable in variables_of(obj).values():
            held = windows.keys() & set(variable.dims)
            need(
                len(held) == len(windows) or not (held or name == "count"),
                "a variable lacks a window",
            )
            if held and not is_reduction and name in ("sum", "mean", "var", "std"):
                need(variable.ndim == 1 or variable.dtype.itemsize < 8, AS_QUICK)
        if name == "median" and is_reduction and uses("numbagg"):
            return super()._reduce(Checked(name, dtype="f8"), keep_attrs)
        return super()._reduce(Checked.of(statistic, is_reduction), keep_attrs)


class Decays(RollingExp[Any]):
    def __init__(self, host: Any) -> None:
        need(not host.min_weight and 0 < host.alpha < 1, "numbagg's gaps would differ")
        super().__init__(plain(host.obj), {host.dim: host.alpha}, "alpha")
        check_variables(host.obj, FLOATS, [host.dim], is_finite=True)

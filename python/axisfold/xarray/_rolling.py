"""Statistics of a window that moves along some dimensions."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold.xarray._labels import Labelled, keeps_attrs, with_variables
from axisfold.xarray._methods import OverWindows
from axisfold.xarray._numbers import (
    as_numbers,
    check_plain,
    holds_nan,
    with_room_for_nan,
)
from axisfold.xarray._statistics import Statistic

_MOVING = {"sum", "mean", "var", "std", "min", "max"}


class Rolling(OverWindows[Labelled]):
    """What `.af.rolling` returns. Each output depends on its own window alone."""

    def __init__(
        self,
        obj: Labelled,
        windows: Mapping[Hashable, int],
        min_periods: int | None,
        center: bool | Mapping[Any, bool],
    ) -> None:
        obj.rolling(windows, min_periods, center)  # It raises xarray's errors.
        self._obj: Labelled = obj
        self._windows = dict(windows)
        self._min_periods = min_periods
        self._center = center if isinstance(center, Mapping) else dict.fromkeys(windows, center)

    def argmin(self, keep_attrs: bool | None = None) -> Labelled:
        """The position of the first least value, from the start of the window."""
        return self._reduce(Statistic("argmin"), keep_attrs)

    def argmax(self, keep_attrs: bool | None = None) -> Labelled:
        """The position of the first greatest value, from the start of the window."""
        return self._reduce(Statistic("argmax"), keep_attrs)

    def _reduce(self, statistic: Statistic, keep_attrs: bool | None) -> Labelled:
        if statistic.skipna is not None and not statistic.skipna:
            raise ValueError("skipna is False, but a window always skips NaN: see min_periods")
        if statistic.min_count is not None:
            raise ValueError(f"min_count is {statistic.min_count}, but a window takes min_periods")
        result = with_variables(self._obj, lambda each: self._rolled(statistic, each), keep_attrs)
        if statistic.name == "count" and isinstance(result, xr.DataArray):
            # Here alone, xarray also drops the attributes of the coordinates.
            return result if keeps_attrs(keep_attrs) else result.drop_attrs()
        return result

    def _rolled(self, statistic: Statistic, variable: xr.Variable) -> xr.Variable:
        windows = {dim: size for dim, size in self._windows.items() if dim in variable.dims}
        if not windows:
            return variable.copy()
        check_plain(variable.data)
        if statistic.name == "count":
            counts = self._counts(variable, windows)
            fewest = self._min_periods or math.prod(self._windows.values())
            return xr.Variable(variable.dims, np.where(counts >= fewest, counts, np.nan))
        numbers = as_numbers(variable.data, f"a rolling {statistic.name}")
        variable = xr.Variable(variable.dims, numbers)
        fewest = self._min_periods or math.prod(windows.values())
        (dim, size), *others = windows.items()
        if statistic.name in _MOVING and not others and variable.dtype.kind != "c":
            data = self._moved(statistic, variable, dim, min(fewest, size))
            if fewest > size:
                data = np.full_like(data, np.nan)
        else:
            data = self._of_each_window(statistic, variable, windows)
            data = np.where(self._counts(variable, windows) >= fewest, data, np.nan)
        dtype = _result_dtype(statistic.name, variable.dtype)
        return xr.Variable(variable.dims, data.astype(dtype, copy=False))

    def _moved(
        self, statistic: Statistic, variable: xr.Variable, dim: Hashable, fewest: int
    ) -> Any:
        options = {"ddof": statistic.ddof} if statistic.name in ("var", "std") else {}
        return getattr(af, f"move_{statistic.name}")(
            variable.data,
            self._windows[dim],
            fewest,
            variable.get_axis_num(dim),
            center=self._center.get(dim, False),
            **options,
        )

    def _of_each_window(
        self, statistic: Statistic, variable: xr.Variable, windows: dict[Hashable, int]
    ) -> Any:
        """Reduces a view that has the windows as further axes. Its time grows with their size."""
        array = xr.DataArray(variable if holds_nan(variable.dtype) else variable.astype(np.float64))
        gap = {"argmin": np.inf, "argmax": -np.inf}.get(statistic.name, np.nan)
        if not np.isnan(gap):
            array = array.fillna(gap)
        view = array.rolling(windows, center=self._center).construct(
            {dim: ("window", dim) for dim in windows}, fill_value=gap
        )
        return statistic(view.data, tuple(range(variable.ndim, view.ndim)))

    def _counts(self, variable: xr.Variable, windows: dict[Hashable, int]) -> Any:
        """A box's count is the sum of the counts of its rows, so each dimension takes one pass."""
        counts = variable.notnull().data
        for dim, size in windows.items():
            axis = variable.get_axis_num(dim)
            counts = af.move_sum(counts, size, 1, axis, center=self._center.get(dim, False))
        return counts


def _result_dtype(name: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    if name in ("argmin", "argmax") or (name in ("sum", "mean") and not holds_nan(dtype)):
        return np.dtype(np.float64)
    if name in ("var", "std") and dtype.kind == "c":
        return np.finfo(dtype).dtype
    return with_room_for_nan(dtype)

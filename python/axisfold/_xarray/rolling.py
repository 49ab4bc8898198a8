"""Statistics of a window that moves along some dimensions."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._extents.base import Extent
from axisfold._xarray.files import is_not_missing
from axisfold._xarray.labels import Labelled, keeps_attrs, stripped, variables_of, with_variables
from axisfold._xarray.methods import OverWindows
from axisfold._xarray.numbers import as_numbers, check_plain, holds_nan, with_room_for_nan
from axisfold._xarray.statistics import Statistic


class Rolling(OverWindows[Labelled]):
    """What `.af.rolling` returns. Each output depends on its own window alone."""

    def __init__(
        self,
        obj: Labelled,
        windows: Mapping[Hashable, int],
        min_periods: int | None,
        center: bool | Mapping[Any, bool],
    ) -> None:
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
        if statistic.name != "count":
            return result
        # Here alone, xarray orders a Dataset's dimensions by its data, and lets an array's
        # coordinates lose their attributes.
        if isinstance(result, xr.Dataset):
            return xr.Dataset(variables_of(result), result.coords, result.attrs)
        return result if keeps_attrs(keep_attrs) else stripped(result)

    def _rolled(self, statistic: Statistic, variable: xr.Variable) -> xr.Variable:
        windows = {dim: size for dim, size in self._windows.items() if dim in variable.dims}
        if not windows:
            return variable.copy()
        data = variable.data
        check_plain(data)
        if statistic.name != "count":
            data = as_numbers(data, f"a rolling {statistic.name}")
        # xarray's count asks as many values of each variable as of one with all the dimensions.
        sizes = (self._windows if statistic.name == "count" else windows).values()
        axes = variable.get_axis_num(list(windows))
        after = [(size - 1) // 2 if self._center.get(dim) else 0 for dim, size in windows.items()]
        box = _Box(axes, tuple(windows.values()), tuple(after))
        return xr.Variable(
            variable.dims, box(statistic, data, self._min_periods or math.prod(sizes))
        )


@dataclass(frozen=True)
class _Box:
    """A window's size along each of its axes, and how far it reaches past its output."""

    axes: tuple[int, ...]
    sizes: tuple[int, ...]
    after: tuple[int, ...]

    def __call__(self, statistic: Statistic, data: Any, fewest: int) -> Any:
        dtype = statistic.dtype or _result_dtype(statistic.name, data.dtype)
        if fewest > math.prod(self.sizes):
            return np.full_like(is_not_missing(data), np.nan, dtype=dtype)
        if statistic.name == "count":
            counts = self._run(Statistic("sum", dtype=dtype), is_not_missing(data), 0, False)
            return np.where(counts >= fewest, counts, np.nan)
        if statistic.name in ("argmin", "argmax"):
            return self._positions(statistic, data, fewest)
        if not holds_nan(data.dtype):
            data = data.astype(np.float64)
        return self._run(statistic, data, fewest, np.nan).astype(dtype, copy=False)

    def _run(self, statistic: Statistic, data: Any, fewest: int, gap: Any) -> Any:
        padded, over, inside = self._prepared(data, fewest, gap)
        return replace(statistic, over=over)(padded, self.axes)[inside]

    def _prepared(self, data: Any, fewest: int, gap: Any) -> tuple[Any, Extent, tuple[slice, ...]]:
        """The data, the extent, and which part of their result is wanted."""
        is_centered = self.after == tuple((size - 1) // 2 for size in self.sizes)
        if len(self.axes) == 1 and self.sizes[0] >= data.shape[self.axes[0]] and not self.after[0]:
            return data, af.Prefix(min_count=fewest), ()
        sizes = self.sizes if len(self.sizes) > 1 else self.sizes[0]
        window = af.Window(sizes, min_count=fewest, center=is_centered and any(self.after))
        if is_centered or not any(self.after):
            return data, window, ()
        # The engine centres all axes or none, so the windows run on into gaps past the end.
        after = [dict(zip(self.axes, self.after, strict=True)).get(a, 0) for a in range(data.ndim)]
        data = data if gap is False or holds_nan(data.dtype) else data.astype(np.float64)
        padded = np.pad(data, [(0, size) for size in after], constant_values=gap)
        return padded, window, tuple(slice(size, None) for size in after)

    def _positions(self, statistic: Statistic, data: Any, fewest: int) -> Any:
        """The engine's index is one into the data, and xarray's one into the flattened window."""
        padded, over, inside = self._prepared(data, fewest, np.nan)
        index = getattr(af, f"nan{statistic.name}")(padded, self.axes, over=over, fill=-1)[inside]
        rest, result = index, np.where(index < 0, np.nan, 0)
        for axis in sorted(self.axes, reverse=True):
            rest, own = divmod(rest, padded.shape[axis]) if axis > min(self.axes) else (0, rest)
            place = self.axes.index(axis)
            starts = np.arange(data.shape[axis]) + self.after[place] + 1 - self.sizes[place]
            offsets = own - starts.reshape(-1, *[1] * (data.ndim - axis - 1))
            result += offsets * math.prod(self.sizes[place + 1 :])
        return result


def _result_dtype(name: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    is_total = name in ("sum", "prod", "mean")
    if name in ("count", "argmin", "argmax") or (is_total and not holds_nan(dtype)):
        return np.dtype(np.float64)
    if name in ("var", "std") and dtype.kind == "c":
        return np.finfo(dtype).dtype
    return with_room_for_nan(dtype)

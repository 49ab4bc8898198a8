"""xarray's statistics of one unlabelled array, by its rules for missing values and dtypes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

import axisfold as af
from axisfold._extents.base import Extent
from axisfold._functions.quantiles import find_quantiles
from axisfold._hosts.checks import PICKING_METHODS
from axisfold._xarray import times
from axisfold._xarray.files import is_not_missing
from axisfold._xarray.numbers import (
    as_numbers,
    by_parts,
    check_plain,
    holds_nan,
    is_lazy,
    is_number,
)

Axis: TypeAlias = int | tuple[int, ...] | None

# A Dataset drops text from these. The others only compare or count, which any dtype allows.
_ARITHMETIC = {"sum", "prod", "mean", "var", "std", "median", "quantile"}
# Each gives one of the elements.
_CHOICES = {"min", "max", "first", "last"}
# Over no axis, xarray returns the array itself from these, so integers stay integers.
_IDENTITIES = {"sum", "prod", "mean", "median", *_CHOICES}


@dataclass(frozen=True)
class Statistic:
    """One of xarray's methods with its arguments, as a function for xarray's `reduce`."""

    name: str
    skipna: bool | None = None
    ddof: float = 0
    min_count: int | None = None
    dtype: DTypeLike | None = None
    q: float | list[float] = 0.5
    method: str = "linear"
    numeric_only: bool = False  # For a quantile. The other arithmetic always drops text.
    over: Extent | None = None  # An integer output without values is 0, and the caller masks it.

    @property
    def new_dims(self) -> list[str]:
        """Those that come first in the result."""
        return ["quantile"] if isinstance(self.q, list) else []

    @property
    def is_arithmetic(self) -> bool:
        return self.name in _ARITHMETIC

    def skips_nan(self, dtype: np.dtype[Any]) -> bool:
        return holds_nan(dtype) and (self.skipna is None or bool(self.skipna))

    def needs_count(self, dtype: np.dtype[Any]) -> bool:
        """xarray heeds `min_count` only while it skips, which for integers must be asked for."""
        return self.min_count is not None and (self.skips_nan(dtype) or bool(self.skipna))

    def __call__(self, data: Any, axis: Axis = None) -> Any:
        check_plain(data)
        axes = tuple(range(data.ndim)) if axis is None else normalize_axis_tuple(axis, data.ndim)
        if axis == () and self.name in _IDENTITIES:
            return data
        if data.dtype.kind == "c" and self.over is not None:
            real = replace(self, dtype=self.dtype and np.zeros((), self.dtype).real.dtype)
            return by_parts(self.name, partial(real._of_numbers, axes=axes), data)
        if is_number(data.dtype):
            return self._of_numbers(data, axes)
        if not self.is_arithmetic:
            of_others = self._of_comparables if self.over is None else self._of_grouped_comparables
            return of_others(data, axes)
        if not axes and self.name != "quantile" and (self.name, data.dtype.kind) != ("sum", "m"):
            # Nothing is reduced, as for a Dataset's scalar string. A sum of durations goes on,
            # because it may turn NaT into 0.
            return data
        # Objects may be cftime's dates. Finding out computes on Dask, so only a mean or a quantile
        # asks: dates have no sum or spread.
        is_central = self.name in ("mean", "median", "quantile")
        if data.dtype.kind in "mM" or (is_central and times.holds_times(data)):
            times.refuse(self.name, data.dtype)
            return times.central(partial(self._of_times, axes=axes), data)
        return self._of_numbers(as_numbers(data, self.name), axes)

    def _of_numbers(self, data: Any, axes: tuple[int, ...]) -> Any:
        if self.name == "count":
            return af.nancount(data, axes, over=self.over)
        if self.name in ("all", "any"):
            return getattr(af, self.name)(data, axes, over=self.over)
        if self.needs_count(data.dtype):
            dtype = self.dtype if holds_nan(data.dtype) or self.dtype else np.float64
            fewest = max(self.min_count or 0, 0)
            total = getattr(af, f"nan{self.name}")
            return total(data, axes, dtype, min_count=fewest, over=self.over)
        return self._by_name(data, axes, self.skips_nan(data.dtype))

    def _of_times(self, data: Any, axes: tuple[int, ...]) -> Any:
        # Unless told, xarray skips NaT in a mean alone. `first` and `last` always skip it here.
        skips_nat = self.name == "mean" if self.skipna is None else bool(self.skipna)
        if self.name == "sum" and skips_nat:
            return af.nansum(data, axes, min_count=max(self.min_count or 0, 0), over=self.over)
        return self._by_name(data, axes, skips_nat)

    def _by_name(self, data: Any, axes: tuple[int, ...], skips_nan: bool) -> Any:
        options: dict[str, Any] = {} if self.dtype is None else {"dtype": self.dtype}
        if self.over is not None:
            options["over"] = self.over
        if self.name == "quantile" or (self.name == "median" and self.dtype):
            if self.method not in PICKING_METHODS and is_number(data.dtype):
                options["dtype"] = np.float64
            elif self.over is not None and data.dtype.kind in "biu":
                options["fill"] = 0
            return find_quantiles(data, self.q, axes, self.method, skips_nan, **options)
        if self.name in ("var", "std"):
            options["ddof"] = self.ddof
        if self.name in _CHOICES and self.over is not None and data.dtype.kind in "biu":
            options["fill"] = 0
        has_twin = skips_nan and self.name not in ("first", "last")
        return getattr(af, f"nan{self.name}" if has_twin else self.name)(data, axes, **options)

    def _of_comparables(self, data: Any, axes: tuple[int, ...]) -> Any:
        """Text, times and objects are ordered and counted by xarray. Nothing is rounded."""
        variable = xr.Variable([f"axis_{axis}" for axis in range(data.ndim)], data)
        dims = [variable.dims[axis] for axis in axes]
        if self.name in ("count", "all", "any"):
            return getattr(variable, self.name)(dims).data
        if self.name in ("min", "max"):
            return getattr(variable, self.name)(dims or None, skipna=self.skipna).data
        flat = variable.stack(reduced=dims)  # type: ignore[no-untyped-call]
        return getattr(flat, self.name)("reduced", skipna=self.skipna).data

    def _of_grouped_comparables(self, data: Any, axes: tuple[int, ...]) -> Any:
        if self.name == "count":
            return af.sum(is_not_missing(data), axes, over=self.over)
        if self.name in ("all", "any"):
            return self._of_numbers(data.astype(bool), axes)
        if data.dtype.kind in "mM":
            return self._of_times(data, axes)
        dtype = np.dtype(object) if self.name in ("min", "max") else data.dtype
        if not is_lazy(data):
            return self._by_ranks(data, axes, dtype)
        # Ranks compare only within the block in which they were given.
        whole = data.rechunk(dict.fromkeys(axes, -1))
        kept = [sizes for axis, sizes in enumerate(whole.chunks) if axis not in axes]
        kept.insert(min(axes), (len(self.over),))  # type: ignore[arg-type]
        shape = {"chunks": kept, "drop_axis": sorted(axes)[1:]}
        meta = np.empty((0,) * len(kept), dtype)
        return whole.map_blocks(self._by_ranks, axes, dtype, meta=meta, **shape)

    def _by_ranks(self, data: Any, axes: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        """The engine chooses among the ranks of text and objects."""
        ranks, distinct = pd.factorize(data.ravel(), sort=self.name in ("min", "max"))
        chosen = self._of_numbers(np.where(ranks < 0, np.nan, ranks).reshape(data.shape), axes)
        with_gap = np.append(distinct.astype(object), np.nan)
        return with_gap[np.nan_to_num(chosen, nan=-1).astype(np.intp)].astype(dtype)


@dataclass(frozen=True)
class Outline(Statistic):
    """Has the shape of a statistic's result, and reads nothing. xarray labels it all the same."""

    def __call__(self, data: Any, axis: Axis = None) -> Any:
        axes = range(data.ndim) if axis is None else normalize_axis_tuple(axis, data.ndim)
        kept = [size for each, size in enumerate(data.shape) if each not in axes]
        return np.broadcast_to(False, (*np.shape(self.q), *kept))

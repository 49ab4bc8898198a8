"""What xarray would do with one array, and whether axisfold can do the same."""

import contextlib
import importlib.util
import warnings
from collections.abc import Sized
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._hosts.checks import need, refuse_infinities
from axisfold._xarray.labels import RELEASE, option, variables_of
from axisfold._xarray.numbers import is_lazy
from axisfold._xarray.statistics import Axis, Statistic

FLOATS = frozenset(map(np.dtype, "fd"))
NUMBERS = FLOATS | {*map(np.dtype, "?bBhHiIlLqQ")}

AS_QUICK = "xarray is as quick"

# NumPy's own loops run at the speed of memory, unless the innermost axis is about this short.
_SHORT_LINE = 8
# On Dask, the other statistics warn or fail while they are computed, or have other chunks.
_ON_DASK = {"count", "all", "any", "min", "max", "sum", "prod", "mean"}
# Here an infinity can give NaN, with a warning, or in a running sum spoil all that follows.
_TOTALS = {"sum", "prod", "mean", "var", "std"}
# Here xarray may treat an infinity differently with no sign of it in our result.
_BY_ORDER = {"median", "quantile", "argmin", "argmax"}
_EXTREMES = {"min", "max", "argmin", "argmax"}
_IN_BOTTLENECK = {"mean", "var", "std", "min", "max", "median"}


@cache
def is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def uses(package: str) -> bool:
    return bool(option(f"use_{package}")) and is_installed(package)


def check_data(data: Any, dtypes: frozenset[Any] = NUMBERS, may_be_lazy: bool = False) -> None:
    if type(data) not in (np.ndarray, np.memmap):
        need(is_lazy(data), f"the data is a {type(data).__name__}")
        need(may_be_lazy, "on Dask, xarray's chunks, warnings or errors would differ")
    if data.dtype not in dtypes:
        raise NotImplementedError(f"the dtype is {data.dtype}")
    need(data.size > 0, "the data is empty")


def check_variables(
    obj: Any, dtypes: frozenset[Any], dims: Any = None, is_finite: bool = False
) -> None:
    """Those that have any of `dims`, or all."""
    for variable in variables_of(obj).values():
        if dims is None or set(dims) & set(variable.dims):
            check_data(variable.data, dtypes)
            if is_finite:
                refuse_infinities(variable.data)


def check_arithmetic(*arrays: Any) -> None:
    """For what xarray builds from its operators, whose options we take at their defaults."""
    options = xr.get_options()  # type: ignore[no-untyped-call]
    is_usual = options["arithmetic_join"] == "inner" and options["arithmetic_broadcast"]
    need(is_usual and options.get("arithmetic_compat", "minimal") == "minimal", "an option is set")
    need(all(type(each) is xr.DataArray for each in arrays), "an operand is no plain DataArray")


def innermost(data: Any) -> int:
    """The axis along which neighbours lie closest in memory."""
    steps = getattr(data, "strides", None) or range(data.ndim, 0, -1)
    return min(range(data.ndim), key=lambda axis: (data.shape[axis] == 1, abs(steps[axis])))


def is_narrow(dtype: np.dtype[Any]) -> bool:
    """Bools, or integers below 64 bits. NumPy converts each before it adds it, which is slow."""
    return dtype.kind != "f" and dtype.itemsize < 8


def check_gain(statistic: Statistic, data: Any) -> None:
    """For a reduction that xarray would give straight to NumPy."""
    name = statistic.name
    is_bare = not is_narrow(data.dtype) if name in ("sum", "mean") else name in _EXTREMES
    if name in ("all", "any", "prod") or (is_bare and not statistic.skips_nan(data.dtype)):
        need(data.ndim > 1 and data.shape[innermost(data)] <= _SHORT_LINE, AS_QUICK)


def check_array(statistic: Statistic, data: Any) -> None:
    """All that is known without reading it."""
    name, is_plain, is_float = statistic.name, statistic.over is None, data.dtype in FLOATS
    if is_plain:
        check_gain(statistic, data)
    need(name != "quantile" or data.dtype != bool, "NumPy has no quantile of bools")
    may_wrap = not is_float and (name == "prod" or (name == "sum" and not is_narrow(data.dtype)))
    check_data(data, NUMBERS, is_plain and name in _ON_DASK and not may_wrap)
    need(is_float or not statistic.skipna or name in ("first", "last"), "skipna beside integers")


def numpy_warns_of_few_values() -> bool:
    """Whether NumPy's warning of a variance without enough values would reach the user."""
    return RELEASE < (2026, 9) and not uses("numbagg")


def is_widened(dtype: np.dtype[Any]) -> bool:
    """Whether a single result would be float64, because Bottleneck gives it as Python's float."""
    return dtype == np.float32 and not uses("numbagg") and uses("bottleneck")


@dataclass(frozen=True)
class Checked(Statistic):
    """A statistic that checks each array, and gives the dtype that xarray would."""

    # False where xarray gives the whole job to flox, or to a moving function.
    is_reduction: bool = True

    @classmethod
    def of(cls, statistic: Statistic, is_reduction: bool = True) -> "Checked":
        need(statistic.dtype is None, "a dtype is given")
        need(type(statistic.ddof) is int and statistic.ddof >= 0, "ddof is not a count")
        need(statistic.min_count is None or type(statistic.min_count) is int, "an odd min_count")
        return cls(**vars(statistic), is_reduction=is_reduction)

    def __call__(self, data: Any, axis: Axis = None) -> Any:
        name = self.name
        need(axis != (), "nothing is reduced")
        check_array(self, data)
        skips = self.skips_nan(data.dtype)
        need(skips or not self.ddof or self.over is None, "ddof, with no skipping")
        if name in _BY_ORDER:
            refuse_infinities(data)
        is_wide = name == "median" and skips and self.is_reduction and uses("numbagg")
        result = Statistic.__call__(replace(self, dtype="f8") if is_wide else self, data, axis)
        if is_lazy(result):
            return result
        if name in _TOTALS:
            self._check_gaps(data, result, skips)
        elif name == "quantile" and skips and self.is_reduction:
            is_by_numbagg = self.method == "linear" and uses("numbagg")
            return result if is_by_numbagg else self._as_from_nanquantile(data, axis, result)
        if skips and name in _IN_BOTTLENECK and self.is_reduction and is_widened(data.dtype):
            if self.over is not None:
                is_one_each = np.ndim(result) == 1 and isinstance(self.over, Sized)
                need(not is_one_each, "Bottleneck would widen the result")
            elif not np.ndim(result) and (name == "median" or not isinstance(axis, tuple)):
                return np.float64(result)
        return result

    def _check_gaps(self, data: Any, result: Any, skips: bool) -> None:
        """Where a result is not finite, xarray may warn."""
        if result.dtype.kind != "f" or af.all_finite(result):
            return
        refuse_infinities(result)  # It may have overflowed.
        refuse_infinities(data)
        if self.is_reduction and self.name in ("var", "std"):
            warns = numpy_warns_of_few_values() if skips else self.ddof > 0
            need(not warns, "NumPy may warn of too few values")

    def _as_from_nanquantile(self, data: Any, axes: Any, result: Any) -> Any:
        """NumPy warns of a slice of NaN, and keeps the data's dtype if the first slice is one."""
        if not af.anynan(result):
            return result
        # Should the call be handed back after all, xarray gives the same warning.
        warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=2)
        groups = None if self.over is None else min(axes)
        kept = [axis for axis in range(data.ndim) if axis == groups or axis not in axes]
        first = result[(..., *(slice(None) if axis == groups else 0 for axis in kept))]
        return result.astype(data.dtype) if np.isnan(first).all() else result


@dataclass(frozen=True)
class CheckedOrXarrays(Checked):
    """For a Dataset. xarray reduces each variable that is not served, such as times and text."""

    def __call__(self, data: Any, axis: Axis = None) -> Any:
        with contextlib.suppress(NotImplementedError):
            return super().__call__(data, axis)
        variable = xr.Variable([str(each) for each in range(data.ndim)], data)
        given = {"skipna": self.skipna, "min_count": self.min_count, "ddof": self.ddof or None}
        options = {name: value for name, value in given.items() if value is not None}
        return getattr(variable, self.name)(axis=axis, **options).data

"""xarray's statistics of one unlabelled array, by its rules for missing values and dtypes."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import xarray as xr
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

import axisfold as af
from axisfold._quantiles import find_quantiles
from axisfold.xarray import _times
from axisfold.xarray._numbers import as_numbers, check_plain, holds_nan, is_number

Axis: TypeAlias = int | tuple[int, ...] | None
Method: TypeAlias = Literal["linear", "lower", "higher", "midpoint", "nearest"]

# A Dataset drops text from these. The others only compare or count, which any dtype allows.
_ARITHMETIC = {"sum", "mean", "var", "std", "median", "quantile"}
# Over no axis, xarray returns the array itself from these, so integers stay integers.
_IDENTITIES = {"sum", "mean", "median", "min", "max"}


@dataclass(frozen=True)
class Statistic:
    """One of xarray's methods with its arguments, as a function for xarray's `reduce`."""

    name: str
    skipna: bool | None = None
    ddof: float = 0
    min_count: int | None = None
    dtype: DTypeLike | None = None
    q: float | list[float] = 0.5
    method: Method = "linear"
    numeric_only: bool = False  # For a quantile. The other arithmetic always drops text.
    over: af.Groups | None = None  # For real numbers. No group is empty.

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise ValueError(f"method is {self.method!r}, but .af has only {get_args(Method)}")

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
        if is_number(data.dtype):
            return self._of_numbers(data, axes)
        if not self.is_arithmetic:
            return self._of_comparables(data, axes)
        if not axes and self.name != "quantile" and (self.name, data.dtype.kind) != ("sum", "m"):
            # Nothing is reduced, as for a Dataset's scalar string. A sum of durations goes on,
            # because it may turn NaT into 0.
            return data
        # No object has a sum or a spread as a time, so none is computed to see whether it is one.
        is_central = self.name in ("mean", "median", "quantile")
        if data.dtype.kind in "mM" or (is_central and _times.holds_times(data)):
            _times.refuse(self.name, data.dtype)
            return _times.central(lambda times: self._of_times(times, axes), data)
        return self._of_numbers(as_numbers(data, self.name), axes)

    def _of_numbers(self, data: Any, axes: tuple[int, ...]) -> Any:
        if self.name == "count":
            return af.nancount(data, axes, over=self.over)
        if self.name in ("all", "any"):
            return getattr(af, self.name)(data, axes, over=self.over)
        if self.needs_count(data.dtype):
            dtype = self.dtype if holds_nan(data.dtype) or self.dtype else np.float64
            return af.nansum(
                data, axes, dtype, min_count=max(self.min_count or 0, 0), over=self.over
            )
        return self._by_name(data, axes, self.skips_nan(data.dtype))

    def _of_times(self, data: Any, axes: tuple[int, ...]) -> Any:
        # Unless told, xarray skips NaT in a mean alone.
        skips_nat = self.name == "mean" if self.skipna is None else bool(self.skipna)
        if self.name == "sum" and skips_nat:
            return af.nansum(data, axes, min_count=max(self.min_count or 0, 0))
        return self._by_name(data, axes, skips_nat)

    def _by_name(self, data: Any, axes: tuple[int, ...], skips_nan: bool) -> Any:
        if self.name == "quantile":
            is_float64 = self.method in ("linear", "midpoint") and is_number(data.dtype)
            dtype = np.float64 if is_float64 else None
            return find_quantiles(data, self.q, axes, self.method, skips_nan, dtype=dtype)
        options: dict[str, Any] = {} if self.dtype is None else {"dtype": self.dtype}
        if self.name in ("var", "std"):
            options["ddof"] = self.ddof
        if self.over is not None:
            options["over"] = self.over
            if self.name in ("min", "max") and not holds_nan(data.dtype):
                options["fill"] = 0  # No output needs it, but it spares the masked array.
        return getattr(af, f"nan{self.name}" if skips_nan else self.name)(data, axes, **options)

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

"""Which arrays the accessor takes, and which of them hold numbers."""

import numbers
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from axisfold._inputs.xarray import Unloaded

# Whether a statistic applies to one of a Dataset's variables.
Takes: TypeAlias = Callable[[xr.DataArray], bool]


def is_lazy(data: object) -> bool:
    dask_array = sys.modules.get("dask.array")
    return dask_array is not None and isinstance(data, dask_array.Array)


def check_plain(data: object) -> None:
    """Another kind of array may carry units or a mask, which the result would lose."""
    if type(data) not in (np.ndarray, np.memmap, Unloaded) and not is_lazy(data):
        kind = f"{type(data).__module__}.{type(data).__name__}"
        raise TypeError(
            f".af takes variables that hold NumPy or Dask arrays, not a {kind}: "
            "leave out .af to call xarray's own method"
        )


def is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufc" or dtype.name == "bfloat16"


def holds_numbers(array: xr.DataArray) -> bool:
    return is_number(array.dtype)


def holds_numbers_or_gaps(array: xr.DataArray) -> bool:
    return is_number(array.dtype) or array.dtype.kind in "mMO"


def holds_numbers_of_any_dtype(array: xr.DataArray) -> bool:
    """Objects on Dask are assumed to be numbers, and raise when computed if they are not."""
    if array.dtype != object or is_lazy(array.data):
        return is_number(array.dtype) or array.dtype == object
    return all(map(_is_real_or_none, array.values.flat))


def _is_real_or_none(item: object) -> bool:
    return item is None or isinstance(item, numbers.Real | np.bool_)


def holds_nan(dtype: np.dtype[Any]) -> bool:
    return is_number(dtype) and dtype.kind not in "biu"


def with_room_for_nan(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype that xarray gives numbers when it masks some."""
    if holds_nan(dtype):
        return np.result_type(dtype)  # In this machine's byte order.
    return np.dtype(np.float32 if dtype.kind in "iu" and dtype.itemsize <= 2 else np.float64)


def as_numbers(data: Any, purpose: str) -> Any:
    """Objects become float64. xarray makes them of bools whenever it shifts or pads some."""
    check_plain(data)
    if is_number(data.dtype):
        return data
    if data.dtype.kind != "O":
        raise TypeError(f"{purpose} needs numbers, not dtype {data.dtype}: drop the variable")

    def as_floats(objects: NDArray[Any]) -> NDArray[np.float64]:
        for item in objects.flat:
            if not _is_real_or_none(item):
                raise TypeError(f"{purpose} needs numbers, not {item!r}: drop the variable")
        return objects.astype(np.float64)

    if is_lazy(data):
        return data.map_blocks(as_floats, meta=np.empty((0,) * data.ndim))
    return as_floats(data)


def by_parts(name: str, of_reals: Callable[[Any], Any], data: Any) -> Any:
    """A statistic of complex numbers over an extent, which takes only real ones."""
    if name in ("all", "any"):
        return of_reals(data != 0)
    if name not in ("count", "sum", "mean", "var", "std", "first", "last"):
        raise TypeError(f"{name} needs real numbers, not dtype {data.dtype}")
    is_gap = np.isnan(data)
    real = of_reals(np.where(is_gap, np.nan, data.real))
    if name == "count":
        return real
    imaginary = of_reals(np.where(is_gap, np.nan, data.imag))
    if name in ("var", "std"):
        return real + imaginary if name == "var" else np.hypot(real, imaginary)
    if is_lazy(real):
        return real.map_blocks(_joined, imaginary, dtype=np.result_type(real.dtype, 1j))
    return _joined(real, imaginary)


def _joined(real: NDArray[Any], imaginary: NDArray[Any]) -> NDArray[Any]:
    """Multiplying an infinity by 1j would make the real part NaN."""
    result = real.astype(np.result_type(real.dtype, 1j))
    result.imag = imaginary
    return result


def alike(arrays: Sequence[Any]) -> list[Any]:
    """The arrays with one rank, as NumPy broadcasts them, and all lazy if any is.

    The engine would lay one of lower rank along the reduced axes, and compute a small lazy one.
    """
    rank = max(each.ndim for each in arrays)
    arrays = [each[(None,) * (rank - each.ndim) + (...,)] for each in arrays]
    if any(map(is_lazy, arrays)):
        return [sys.modules["dask.array"].asarray(each) for each in arrays]
    return arrays

"""Which arrays the accessor takes, and which of them hold numbers."""

import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_lazy(data: object) -> bool:
    dask_array = sys.modules.get("dask.array")
    return dask_array is not None and isinstance(data, dask_array.Array)


def check_plain(data: object) -> None:
    """Another kind of array may carry units or a mask, which the result would lose."""
    if type(data) not in (np.ndarray, np.memmap) and not is_lazy(data):
        kind = f"{type(data).__module__}.{type(data).__name__}"
        raise TypeError(
            f".af takes variables that hold NumPy or Dask arrays, not a {kind}: "
            "leave out .af to call xarray's own method"
        )


def is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufc" or dtype.name == "bfloat16"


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
            if item is not None and not isinstance(item, numbers.Real | np.bool_):
                raise TypeError(f"{purpose} needs numbers, not {item!r}: drop the variable")
        return objects.astype(np.float64)

    if is_lazy(data):
        return data.map_blocks(as_floats, meta=np.empty((0,) * data.ndim))
    return as_floats(data)

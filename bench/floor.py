"""The read floor (floor.cpp), from Python."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray
from workloads import BUILD

_read_and_write = ctypes.CDLL(str(BUILD / "bench" / "libaxisfold_floor.so")).read_and_write
_read_and_write.argtypes = [ctypes.c_void_p, ctypes.c_int64] * 2


def reader(array: NDArray[Any], output_bytes: int = 0) -> Callable[[], object]:
    """A call that reads the bytes that `array` spans, and writes a freshly allocated output."""
    low, high = byte_bounds(array)

    # `owner` keeps the memory alive. The extra byte lets ctypes point at an empty output.
    def call(owner: object = array) -> object:
        output = np.empty(output_bytes + 1, np.uint8)
        _read_and_write(
            low, high - low, ctypes.byref(ctypes.c_char.from_buffer(output.data)), output_bytes
        )
        return output

    return call

# mypy: allow-untyped-calls
"""Shows a tensor's memory to the engine as a NumPy array."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import ml_dtypes
import numpy as np
import torch
from torch import Tensor

from axisfold._arrays import Array

_Function = TypeVar("_Function", bound=Callable[..., Any])

FLOATS = frozenset({torch.float16, torch.bfloat16, torch.float32, torch.float64})
COMPLEX = frozenset({torch.complex64, torch.complex128})
NUMPY_DTYPES: dict[torch.dtype, np.dtype[Any]] = {
    getattr(torch, dtype.name): dtype
    for dtype in map(np.dtype, [*"?bBhHiIqQefdFD", ml_dtypes.bfloat16])
}


def untraced(function: _Function) -> _Function:
    """Hides a function that takes raw memory from torch.compile, which would trace its NumPy."""
    return cast(_Function, torch.compiler.disable(function))


def check_tensor(tensor: object, name: str) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a Tensor, not {type(tensor).__name__}")
    if not tensor.is_cpu:
        raise ValueError(f"{name} is on device {tensor.device}, but axisfold runs on the CPU")
    if tensor.is_nested or tensor.layout != torch.strided:
        kind = "nested" if tensor.is_nested else tensor.layout
        raise NotImplementedError(f"{name} is a {kind} tensor, but axisfold takes dense tensors")


class _Memory:
    """Keeps a tensor alive for as long as an array shows it."""

    __slots__ = ("__array_interface__", "tensor")

    def __init__(self, tensor: Tensor, address: int) -> None:
        size = tensor.itemsize
        self.tensor = tensor
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "typestr": _RAW_TYPES[size],
            "shape": tensor.shape,
            "strides": tuple([stride * size for stride in tensor.stride()]),
        }


_RAW_TYPES = {1: "u1", 2: "u2", 4: "u4", 8: "u8", 16: "c16"}


def stored_values(tensor: Tensor) -> Array:
    """A writable view of a dense CPU tensor, without its lazy negation or conjugation.

    `Tensor.numpy` would forbid resizing the caller's storage for good, and DLPack gives
    read-only arrays before NumPy 2.2.
    """
    dtype = NUMPY_DTYPES[tensor.dtype]
    if address := tensor.data_ptr():
        return np.asarray(_Memory(tensor, address)).view(dtype)
    if tensor.numel():
        raise NotImplementedError(f"this {type(tensor).__name__} has no memory of its own to read")
    return np.empty(tensor.shape, dtype)

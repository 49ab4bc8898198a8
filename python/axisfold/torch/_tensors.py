# mypy: allow-untyped-calls
"""Shows a tensor's memory to the engine as a NumPy array."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import ml_dtypes
import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from axisfold import _core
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


def calls_engine(function: _Function) -> _Function:
    """As `untraced`, and the engine's work inside the function runs on PyTorch's threads."""

    @functools.wraps(function)
    def on_torch_threads(*args: Any, **kwargs: Any) -> Any:
        return _core.on_torch_threads(function, *args, **kwargs)

    return cast(_Function, untraced(on_torch_threads))


def refuse_tracing(name: str) -> None:
    """A tracer records only PyTorch's operators, so its graph would lack the engine's work."""
    if torch.jit.is_tracing() or get_proxy_mode() is not None:  # type: ignore[attr-defined]
        raise NotImplementedError(f"{name} reads raw memory, so it cannot be traced or exported")


def check_tensor(tensor: object, name: str) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a Tensor, not {type(tensor).__name__}")
    if not tensor.is_cpu:
        raise ValueError(f"{name} is on device {tensor.device}, but axisfold runs on the CPU")
    if tensor.is_nested or tensor.layout != torch.strided:
        kind = "nested" if tensor.is_nested else tensor.layout
        raise NotImplementedError(f"{name} is a {kind} tensor, but axisfold takes dense tensors")


class _Memory(ctypes.Array[ctypes.c_char]):
    """The bytes from a tensor's address on. It keeps the tensor alive while an array shows it."""

    __slots__ = ("tensor",)
    _type_ = ctypes.c_char
    _length_ = 2**62  # The array's shape and strides are the real bounds.
    tensor: Tensor


def stored_values(tensor: Tensor) -> Array:
    """A writable view of a dense CPU tensor, without its lazy negation or conjugation.

    `Tensor.numpy` would forbid resizing the caller's storage for good, and DLPack gives
    read-only arrays before NumPy 2.2.
    """
    if tensor.is_contiguous():
        return memory_as(tensor, tensor.shape)
    size = tensor.itemsize
    return memory_as(tensor, tensor.shape, [stride * size for stride in tensor.stride()])


def memory_as(tensor: Tensor, shape: Sequence[int], strides: Sequence[int] | None = None) -> Array:
    """A view of a tensor's memory, row-major or with strides in bytes. It must lie inside."""
    dtype = NUMPY_DTYPES[tensor.dtype]
    if address := tensor.data_ptr():
        memory = _Memory.from_address(address)
        memory.tensor = tensor
        return np.ndarray(shape, dtype, memory, 0, strides)  # type: ignore[arg-type]
    if tensor.numel():
        raise NotImplementedError(f"this {type(tensor).__name__} has no memory of its own to read")
    return np.empty(shape, dtype)

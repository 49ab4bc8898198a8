# mypy: allow-untyped-calls
"""Tells which tensors the engine can read, and shows their memory as NumPy arrays."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import ml_dtypes
import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.masked import MaskedTensor

from axisfold import _core
from axisfold._arrays import Array

_Function = TypeVar("_Function", bound=Callable[..., Any])

FLOATS = frozenset({torch.float16, torch.bfloat16, torch.float32, torch.float64})
COMPLEX = frozenset({torch.complex64, torch.complex128})
DOUBLES = frozenset({torch.float64, torch.complex128})
NUMPY_DTYPES: dict[torch.dtype, np.dtype[Any]] = {
    getattr(torch, dtype.name): dtype
    for dtype in map(np.dtype, [*"?bBhHiIqQefdFD", ml_dtypes.bfloat16])
}

_core.import_tensors()


def untraced(function: _Function) -> _Function:
    """Hides a function that takes raw memory from torch.compile, which would trace into it."""
    return cast(_Function, torch.compiler.disable(function))


def calls_engine(function: _Function) -> _Function:
    """As `untraced`, and the NumPy face runs on PyTorch's threads inside the function."""

    @functools.wraps(function)
    def on_torch_threads(*args: Any, **kwargs: Any) -> Any:
        return _core.on_torch_threads(function, *args, **kwargs)

    return cast(_Function, untraced(on_torch_threads))


def is_traced() -> bool:
    """A tracer records only PyTorch's operators, so its graph would lack the engine's work."""
    return torch.jit.is_tracing() or get_proxy_mode() is not None  # type: ignore[attr-defined]


def is_differentiated(tensor: Tensor) -> bool:
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    # The level is named, since compiled code enters forward mode without making it current.
    return forward_ad.unpack_dual(tensor, level=0).tangent is not None


def refuse_tracing(name: str) -> None:
    if is_traced():
        raise NotImplementedError(f"{name} reads raw memory, so it cannot be traced or exported")


def check_tensor(tensor: object, name: str) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a Tensor, not {type(tensor).__name__}")
    if tensor.is_nested or tensor.layout != torch.strided:
        kind = "nested" if tensor.is_nested else tensor.layout
        raise NotImplementedError(f"{name} is a {kind} tensor, but axisfold takes dense tensors")
    if type(tensor) is not Tensor and isinstance(tensor, MaskedTensor):
        raise NotImplementedError(
            f"{name} is a MaskedTensor, whose mask axisfold does not read: give "
            ".to_tensor(torch.nan) to a function that skips NaN, such as nanvar"
        )


def is_distributed(tensor: Tensor) -> bool:
    """Whether it is a DTensor, whose module is slow to import."""
    return hasattr(tensor, "placements")


def local_shard(tensor: Any) -> Tensor:
    """This rank's part of a DTensor. Any other tensor stays as it is."""
    return cast(Tensor, tensor.to_local() if is_distributed(tensor) else tensor)


def gathered(tensor: Any) -> Tensor:
    """All ranks' parts of a DTensor, as one plain tensor. Any other stays as it is."""
    return cast(Tensor, tensor.full_tensor() if is_distributed(tensor) else tensor)


def without_partial_sums(tensor: Any) -> Tensor:
    """A DTensor may have put off a reduction over its ranks. This does it, once for all uses."""
    if is_distributed(tensor) and any(each.is_partial() for each in tensor.placements):
        from torch.distributed.tensor import Replicate

        placements = [Replicate() if each.is_partial() else each for each in tensor.placements]
        tensor = tensor.redistribute(placements=placements)
    return cast(Tensor, tensor)


def is_plain(tensor: Tensor) -> bool:
    """Whether PyTorch's own kernels serve it, and not its class's."""
    return type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__


def is_plain_cpu(tensor: Tensor) -> bool:
    return tensor.is_cpu and (type(tensor) is Tensor or is_plain(tensor))


def can_read(tensor: Tensor) -> bool:
    """Whether it is a plain CPU tensor with memory: no `torch.func` wrapper, and not freed."""
    return is_plain_cpu(tensor) and _core.can_read_tensor(tensor)


def has_values(tensor: Tensor) -> bool:
    """False on `meta`, and for a fake tensor of any device."""
    tensor = local_shard(tensor)
    if type(tensor) is Tensor:
        return not tensor.is_meta
    return tensor.untyped_storage().device.type != "meta"


class _Memory(ctypes.Array[ctypes.c_char]):
    """The bytes from a tensor's address on. It keeps them alive while an array shows them."""

    __slots__ = ("tensor",)
    _type_ = ctypes.c_char
    _length_ = 2**62  # The array's shape and strides are the real bounds.
    tensor: Tensor


def stored_values(tensor: Tensor) -> Array:
    """A view of a tensor that `can_read`, without its lazy negation or conjugation.

    `Tensor.numpy` would forbid resizing the caller's storage for good, and has no bfloat16.
    """
    dtype = NUMPY_DTYPES[tensor.dtype]
    if not tensor.numel():
        return np.empty(tensor.shape, dtype)
    # The caller's tensor may be given another storage meanwhile. This one keeps the present one.
    tensor = tensor.detach()
    memory = _Memory.from_address(tensor.data_ptr())
    memory.tensor = tensor
    strides = [stride * tensor.itemsize for stride in tensor.stride()]
    return np.ndarray(tensor.shape, dtype, memory, 0, strides)  # type: ignore[arg-type]

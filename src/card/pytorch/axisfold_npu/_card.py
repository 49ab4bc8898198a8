"""libaxisfold_card's C functions, called with PyTorch's tensors on torch_npu's current stream."""

import ctypes
import functools
import importlib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, byref, c_bool, c_float, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, NoReturn

import torch

Argument = torch.Tensor | Sequence[int] | bool | int | float

_DATA_TYPES = {
    torch.float32: 0,
    torch.float16: 1,
    torch.int8: 2,
    torch.int32: 3,
    torch.uint8: 4,
    torch.int16: 6,
    torch.int64: 9,
    torch.float64: 11,
    torch.bool: 12,
    torch.bfloat16: 27,
}
_FORMAT_ND = 2
# The formats whose strides tell where each element is: NCHW, NHWC, ND, HWCN, NDHWC, NCDHW, NC, NCL.
_PLAIN_FORMATS = {0, 1, 2, 16, 27, 30, 35, 47}
# A norm needs 12 bytes for each core. Given this memory, a handle never waits for the device.
_NORM_WORKSPACE_BYTES = 4096


class _Axes(ctypes.Structure):
    _fields_ = (("values", POINTER(c_int64)), ("size", c_uint64))


class _Info(ctypes.Structure):
    _fields_ = (
        ("family", ctypes.c_char_p),
        ("cores", ctypes.c_int32),
        ("ub_bytes", ctypes.c_int32),
        ("is_model", c_bool),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    """The card library. It links the runtime, whose functions are thus found through it too."""
    path = os.environ.get("AXISFOLD_CARD_LIBRARY", "libaxisfold_card.so")
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise RuntimeError(f"{error}; set AXISFOLD_CARD_LIBRARY to the card library") from error
    library.aclCreateTensor.restype = c_void_p
    library.aclGetRecentErrMsg.restype = ctypes.c_char_p
    library.axisfoldCardGetRecentErrMsg.restype = ctypes.c_char_p
    return library


def _fail(status: int, message: bytes) -> NoReturn:
    raise RuntimeError(f"{message.decode()} (status {status})")


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"axisfoldCard{name}")(*arguments):
        _fail(status, _library().axisfoldCardGetRecentErrMsg() or name.encode())


def _integers(values: Sequence[int]) -> "ctypes.Array[c_int64]":
    return (c_int64 * len(values))(*values)


def _torch_npu() -> Any:
    return importlib.import_module("torch_npu")


def has_plain_format(tensor: torch.Tensor) -> bool:
    return _format_of(tensor) in _PLAIN_FORMATS


def _format_of(tensor: torch.Tensor) -> int:
    return int(_torch_npu().get_npu_format(tensor))


def family(device: torch.device) -> str:
    info = _Info()
    with _torch_npu().npu.device(device):
        _call("GetInfo", byref(info))
    return str(info.family.decode())


def _stream(device: torch.device) -> c_void_p:
    """The raw current stream. Asking for it makes torch_npu submit the work that it has queued.

    So ask after the last allocation: a queued fill of new memory would otherwise run after the
    kernels, and overwrite what they wrote.
    """
    return c_void_p(_torch_npu().npu.current_stream(device).npu_stream)


@contextmanager
def _on_device_of(tensors: Sequence[torch.Tensor]) -> Iterator[None]:
    """Checks that a kernel can read the tensors. Calls are then tiled for their device, and for
    as many of its cores as its current stream may use."""
    device = tensors[0].device
    for tensor in tensors:
        if tensor.device != device:
            raise RuntimeError(f"a tensor is on {tensor.device}, but the first is on {device}")
        if (layout := _format_of(tensor)) not in _PLAIN_FORMATS:
            raise RuntimeError(
                f"a tensor has the private format {layout}; use torch_npu.npu_format_cast(x, 2)"
            )
    with _torch_npu().npu.device(device):
        if status := _library().aclrtUseStreamResInCurrentThread(_stream(device)):
            _fail(status, _library().aclGetRecentErrMsg() or b"the current stream cannot be used")
        yield


def _describe(tensor: torch.Tensor, cleanup: ExitStack) -> c_void_p:
    if tensor.dtype not in _DATA_TYPES:
        raise RuntimeError(f"no operator takes {tensor.dtype}")
    storage = tensor.untyped_storage()
    handle = c_void_p(
        _library().aclCreateTensor(
            _integers(tensor.shape),
            c_uint64(tensor.dim()),
            c_int(_DATA_TYPES[tensor.dtype]),
            _integers(tensor.stride()),
            c_int64(int(tensor.storage_offset())),
            c_int(_FORMAT_ND),
            _integers([storage.nbytes() // tensor.element_size()]),
            c_uint64(1),
            c_void_p(storage.data_ptr()),
        )
    )
    cleanup.callback(_library().aclDestroyTensor, handle)
    return handle


def _convert(argument: Argument, cleanup: ExitStack) -> Any:
    if isinstance(argument, torch.Tensor):
        return _describe(argument, cleanup)
    if isinstance(argument, bool):
        return c_bool(argument)
    if isinstance(argument, int):
        return c_int64(argument)
    if isinstance(argument, float):
        return c_float(argument)
    return byref(_Axes(_integers(argument), len(argument)))


def run(operator: str, *arguments: Argument) -> None:
    """Queues both stages of an operator. Each argument's Python type decides its C type."""
    tensors = [argument for argument in arguments if isinstance(argument, torch.Tensor)]
    size, executor = c_uint64(), c_void_p()
    with _on_device_of(tensors), ExitStack() as cleanup:
        converted = [_convert(argument, cleanup) for argument in arguments]
        _call(f"{operator}GetWorkspaceSize", *converted, byref(size), byref(executor))
        with ExitStack() as unless_run:
            unless_run.callback(_library().axisfoldCardDestroyExecutor, executor)
            # PyTorch reuses this memory only for later work on the same stream.
            workspace = tensors[0].new_empty(size.value, dtype=torch.uint8)
            stream = _stream(workspace.device)
            _call(operator, c_void_p(workspace.data_ptr()), size, executor, stream)
            unless_run.pop_all()


def run_norm(x: torch.Tensor, result: torch.Tensor) -> None:
    """Queues the norm of a contiguous tensor of float32 or complex64."""
    workspace = x.new_empty(_NORM_WORKSPACE_BYTES, dtype=torch.uint8)
    handle = c_void_p()
    with _on_device_of([x]), ExitStack() as cleanup:
        _call("BlasCreate", byref(handle))
        cleanup.callback(_call, "BlasDestroy", handle)
        _call("BlasSetStream", handle, _stream(x.device))
        _call("BlasSetWorkspace", handle, c_void_p(workspace.data_ptr()), c_size_t(len(workspace)))
        _call(
            "Scnrm2" if x.is_complex() else "Snrm2",
            handle,
            c_int64(x.numel()),
            c_void_p(x.data_ptr()),
            c_int64(1),
            c_void_p(result.data_ptr()),
        )

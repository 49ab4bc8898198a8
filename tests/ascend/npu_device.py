"""Stands in for torch_npu, with a real PyTorch device `npu` whose memory is the host's.

The model's kernels can so reach its tensors, and PyTorch's CPU kernels play the part of CANN's.
A process cannot give the device up again, so tests install it in processes of their own.
"""

import contextlib
import ctypes
import sys
from types import SimpleNamespace

import torch
import torch.distributed as dist
from torch.utils._pytree import tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

CPU = torch.DispatchKeySet(torch.DispatchKey.CPU)
# Each operator that the device's own kernels have run, and each dtype that they have made.
vendor_calls, vendor_dtypes = [], set()
_libraries = []

_capsule_pointer = ctypes.pythonapi.PyCapsule_GetPointer
_capsule_pointer.restype = ctypes.c_void_p
_capsule_pointer.argtypes = ctypes.py_object, ctypes.c_char_p
_DLPACK_CPU, _DLPACK_PRIVATE_USE = 1, 12


def _relabelled(tensor, dlpack_device):
    """The same memory, as a tensor of the other device."""
    size = tensor.untyped_storage().nbytes() // tensor.itemsize
    capsule = torch.utils.dlpack.to_dlpack(tensor.detach().as_strided([size], [1], 0))
    # The device's type follows the address of the data.
    fields = _capsule_pointer(capsule, b"dltensor")
    ctypes.c_int32.from_address(fields + 8).value = dlpack_device
    ctypes.c_int32.from_address(fields + 12).value = 0
    storage = torch.utils.dlpack.from_dlpack(capsule)
    return storage.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def _on_cpu(operator, *args, **kwargs):
    given = {}

    def to_cpu(value):
        if isinstance(value, torch.device):
            return torch.device("cpu")
        if value.device.type != "npu":
            return value
        # An empty `out` is resized, which borrowed memory does not allow.
        alias = (
            _relabelled(value, _DLPACK_CPU)
            if value.numel()
            else torch.empty(value.shape, dtype=value.dtype)
        )
        given[id(alias)] = alias, value
        return alias

    def to_npu(result):
        vendor_dtypes.add(result.dtype)
        if id(result) not in given:
            return _relabelled(result, _DLPACK_PRIVATE_USE)
        original = given[id(result)][1]
        if original.shape != result.shape:
            original.data = _relabelled(result, _DLPACK_PRIVATE_USE)
        return original

    vendor_calls.append(operator.name())
    args, kwargs = tree_map_only((torch.Tensor, torch.device), to_cpu, (args, kwargs))
    return tree_map_only(torch.Tensor, to_npu, operator(*args, **kwargs))


def _copy(source, target, non_blocking=False):
    _on_cpu(torch.ops.aten.copy_.default, target, source)
    return target


def _through_gloo(all_gather):
    """In place of HCCL."""

    def gather(rows, values, *args, **kwargs):
        *rows, values = [
            _relabelled(each, _DLPACK_CPU) if each.is_npu else each for each in (*rows, values)
        ]
        return all_gather(rows, values, *args, **kwargs)

    return gather


def _kernel(name):
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
    return lambda *args, **kwargs: _on_cpu(operator, *args, **kwargs)


def install():
    _setup_privateuseone_for_python_backend("npu")
    aten = torch.library.Library("aten", "IMPL")
    _libraries.append(aten)
    views = {"as_strided", "view", "_reshape_alias", "view_as_real", "view_as_complex"}
    for name in views:
        kernel = torch.library.get_kernel(f"aten::{name}", "CPU")
        aten.impl(name, lambda *args, kernel=kernel: kernel.call_boxed(CPU, *args), "PrivateUse1")
    aten.impl("_copy_from", _copy, "PrivateUse1")
    for name in torch._C._dispatch_get_registrations_for_dispatch_key("CPU"):
        namespace, _, name = name.partition("::")
        if namespace == "aten" and name not in views:
            aten.impl(name, _kernel(name), "PrivateUse1")
    dist.all_gather = _through_gloo(dist.all_gather)
    stream = SimpleNamespace(npu_stream=0)
    npu = SimpleNamespace(device=contextlib.nullcontext, current_stream=lambda device: stream)
    sys.modules["torch_npu"] = SimpleNamespace(npu=npu, get_npu_format=lambda tensor: 2)

"""Turns what users pass into floats and NumPy arrays, with no copy where the source allows."""

import sys
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

# DLPack's device codes. The host can read CPU memory and the two pinned kinds.
_HOST_DEVICES = {1, 3, 11}
_DEVICE_NAMES = {2: "CUDA", 4: "OpenCL", 7: "Vulkan", 8: "Metal", 10: "ROCm", 14: "oneAPI"}


def is_dask(x: object) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(x, module.Array)


def refuse_masked(x: object, name: str) -> None:
    module = sys.modules.get("numpy.ma")
    if module is not None and _holds(x, module.MaskedArray):
        raise TypeError(
            f"{name} is or holds a masked array, whose mask axisfold does not read: "
            f"pass {name}.filled(np.nan) to nanmean, nanvar or nanstd, or use numpy.ma"
        )


def _holds(x: object, kind: type, depth: int = 0) -> bool:
    if not isinstance(x, list | tuple) or depth > 64:
        return isinstance(x, kind)
    nested = any(issubclass(found, (kind, list, tuple)) for found in set(map(type, x)))
    return nested and any(_holds(item, kind, depth + 1) for item in x)


def _refuse_other_devices(x: Any, name: str) -> None:
    if not hasattr(x, "__dlpack_device__"):
        return
    # DLPack cannot describe an array that JAX has spread over devices, only each of its shards.
    shards = [shard.data for shard in getattr(x, "addressable_shards", ())]
    for part in shards or [x]:
        kind, index = part.__dlpack_device__()
        if kind not in _HOST_DEVICES:
            device = _DEVICE_NAMES.get(kind, f"DLPack type {int(kind)}")
            raise ValueError(f"{name} is on {device} device {index}, but axisfold runs on the CPU")


def as_array(x: Any, name: str = "x") -> Array:
    if type(x) is np.ndarray:
        return x
    refuse_masked(x, name)
    _refuse_other_devices(x, name)
    # __array__ comes first: NumPy's DLPack has no bfloat16, and PyTorch's drops a lazy negation.
    if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
        return np.from_dlpack(x)
    return np.asarray(x)


def as_out(out: Any) -> Array | None:
    """A plain array over the memory of `out`, which may be of a subclass."""
    if out is None:
        return None
    refuse_masked(out, "out")
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    return out.view(np.ndarray)


def as_float(value: Any, name: str) -> float:
    if type(value) is float:
        return value
    if type(value) is int and value.bit_length() > 1024:
        raise ValueError(f"{name} is an integer of {value.bit_length()} bits, past float64's range")
    if type(value) is int:
        return float(value)
    if hasattr(value, "__float__") and np.ndim(value) == 0 and not np.iscomplexobj(value):
        return float(value)
    raise TypeError(f"{name} must be a real number, not {value!r}")


def as_scalar(value: Any, name: str) -> Any:
    """The value in any library's array of rank 0, such as `x.max()`. `float` may round it."""
    if getattr(value, "ndim", None) != 0 or isinstance(value, np.generic):
        return value
    # Only PyTorch's item() reads a tensor that is bfloat16 or requires grad.
    return value.item() if hasattr(value, "requires_grad") else as_array(value, name)[()]


def as_number(value: Any, name: str) -> float:
    """A 64-bit integer stays one, and any other number becomes a float."""
    value = as_scalar(value, name)
    if isinstance(value, int | np.integer) and -(2**63) <= int(value) < 2**64:
        return int(value)
    return as_float(value, name)


def as_correction(correction: float, ddof: float | None) -> float:
    if ddof is None:
        # The default is spared a call, which would add a twentieth to a small reduction.
        is_default = type(correction) is int and not correction
        return 0.0 if is_default else as_float(correction, "correction")
    if correction not in (0, ddof):
        raise ValueError(f"correction={correction!r} and ddof={ddof!r} disagree: give only one")
    return as_float(ddof, "ddof")

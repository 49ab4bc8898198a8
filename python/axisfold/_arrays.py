"""The names for arrays and axes, and the arguments that are flags or plain numbers."""

import sys
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

NO_VALUE: Any = np._NoValue  # type: ignore[attr-defined]

_OPTIONAL = (np.ndarray, type(None))


def dask_library(x: object) -> Any:
    """The module whose lazy array `x` is, or None."""
    for name in ("dask.array", "dask_array"):
        module = sys.modules.get(name)
        if module is not None and isinstance(x, getattr(module, "Array", ())):
            return module
    return None


def is_dask(x: object) -> bool:
    return type(x) is not np.ndarray and dask_library(x) is not None


def is_plain(x: object, second: object, third: object) -> bool:
    """Whether the engine takes these arrays as they are. The last two may be None."""
    return type(x) is np.ndarray and type(second) in _OPTIONAL and type(third) in _OPTIONAL


def as_axes(axis: Axis, rank: int) -> tuple[int, ...]:
    """Counted from 0, in the order given. Let the engine check `axis` first, for its messages."""
    return tuple(range(rank)) if axis is None else normalize_axis_tuple(axis, rank)  # type: ignore[arg-type]


def as_flag(value: Any) -> bool:
    """Wrappers in NumPy's style pass `np._NoValue` on for an argument that they were not given."""
    return value is not NO_VALUE and bool(value)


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


def as_correction(correction: float, ddof: float | None) -> float:
    if ddof is None or ddof is NO_VALUE:
        # The default is spared a call, which would add a twentieth to a small reduction.
        is_default = (type(correction) is int and not correction) or correction is NO_VALUE
        return 0.0 if is_default else as_float(correction, "correction")
    if correction in (0, ddof, NO_VALUE):
        return as_float(ddof, "ddof")
    if ddof == 0:  # NumPy's default, which its wrappers pass on beside a correction.
        return as_float(correction, "correction")
    raise ValueError(f"correction={correction!r} and ddof={ddof!r} disagree: give only one")

"""The names for arrays and axes, and the arguments that are flags or plain numbers."""

import operator
import sys
from collections.abc import Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_tuple


class _ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


class _ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class _DLPack(Protocol):
    def __dlpack__(self) -> object: ...


class _Stored(Protocol):
    @property
    def shape(self) -> object: ...
    def __getitem__(self, box: Any, /) -> object: ...


# All that `_inputs.read` takes. A sequence may hold None, decimals and Python's times.
ArrayLike: TypeAlias = (
    npt.ArrayLike | Sequence[object] | _ArrowArray | _ArrowStream | _DLPack | _Stored
)
Array: TypeAlias = npt.NDArray[Any]
# What a reduction gives for a NumPy array. `_typing.pyi` tells a checker which, and all the rest.
Result: TypeAlias = Array | np.generic
Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

NO_VALUE: Any = np._NoValue  # type: ignore[attr-defined]

_OPTIONAL = (np.ndarray, type(None))
TIMES_AND_RECORDS = "mMV"
NAT = np.iinfo(np.int64).min


def derives_from(kind: type, *paths: str) -> bool:
    """Whether it is a subclass of a class such as "pandas.Series", whose module is not imported."""
    for module, _, name in (path.rpartition(".") for path in paths):
        base = getattr(sys.modules.get(module), name, None)
        if isinstance(base, type) and issubclass(kind, base):
            return True
    return False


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
    return (
        type(x) is np.ndarray
        and x.dtype.char not in TIMES_AND_RECORDS
        and type(second) in _OPTIONAL
        and type(third) in _OPTIONAL
    )


def holds_times(x: Any) -> bool:
    return x.dtype.kind in "mM"


def raw_ticks(times: Array) -> Array:
    return times.view(np.dtype(np.int64).newbyteorder(times.dtype.byteorder))


def stand_in(shape: Sequence[Any], dtype: Any) -> Array:
    """An array in no memory, for a check that reads no element. A size Dask does not know is 1."""
    sizes = [size if size == size else 1 for size in shape]
    return np.ndarray(sizes, dtype, np.zeros(1, dtype), strides=[0] * len(sizes))


def as_axes(axis: Axis, rank: int) -> tuple[int, ...]:
    """Counted from 0, in the order given. Let the engine check `axis` first, for its messages."""
    return tuple(range(rank)) if axis is None else normalize_axis_tuple(axis, rank)  # type: ignore[arg-type]


def as_flag(value: Any) -> bool:
    """Wrappers in NumPy's style pass `np._NoValue` on for an argument that they were not given."""
    return value is not NO_VALUE and bool(value)


def as_count(value: Any, name: str, least: int = 0) -> int:
    if type(value) is not int:
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be an integer, not {value!r}")
        value = operator.index(value)
    if not least <= value < 0x8000_0000_0000_0000:
        raise ValueError(f"{name} is {value}, but must be at least {least}, and below 2^63")
    return value  # type: ignore[no-any-return]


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


def as_correction(correction: float | None, ddof: float | None) -> float:
    """Either may be left out. If both are, it is 0."""
    if correction is None or correction is NO_VALUE:
        return 0.0 if ddof is None or ddof is NO_VALUE else as_float(ddof, "ddof")
    # A ddof of 0 is NumPy's default, which its wrappers pass on beside a correction.
    if ddof is None or ddof is NO_VALUE or ddof in (0, correction):
        return as_float(correction, "correction")
    raise ValueError(f"correction={correction!r} and ddof={ddof!r} disagree: give only one")

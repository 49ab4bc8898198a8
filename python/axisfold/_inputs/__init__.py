"""Turns whatever users pass into a `Source`: values, which of them are present, and their unit.

Every function reads its arrays here. No other library is imported to recognise its arrays: if it
is not loaded, no array can be one of its own.
"""

import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from axisfold._arrays import Array, is_dask
from axisfold._inputs.arrow import read_arrow
from axisfold._inputs.disk import read_stored
from axisfold._inputs.pandas import read_frame, read_series
from axisfold._inputs.source import Block, Source
from axisfold._inputs.units import common_unit, unit_of

# DLPack's device codes. The host can read CPU memory and the two pinned kinds.
_HOST_DEVICES = {1, 3, 11}
_DEVICE_NAMES = {2: "CUDA", 4: "OpenCL", 7: "Vulkan", 8: "Metal", 10: "ROCm", 14: "oneAPI"}

_MAX_RANK = 64
_NUMBERS = (int, float, complex, np.generic)


def read(x: Any, name: str = "x") -> Source:
    """Messages call it `name`. Nothing is copied or loaded yet where its library allows that."""
    if type(x) is np.ndarray:
        return Block(x)
    return _reader_of(type(x))(x, name)  # type: ignore[arg-type]


def read_complete(x: Any, name: str) -> Block:
    """For an argument that has no use for a missing value."""
    block = read(x, name).whole()
    if block.present is not None and not block.present.all():
        index = tuple(np.argwhere(~block.present)[0].tolist())
        raise TypeError(
            f"{name} is masked or null{f' at {index}' if index else ''}, but must have a value"
        )
    return block


def _is_subclass(kind: type, path: str) -> bool:
    module, _, name = path.rpartition(".")
    base = getattr(sys.modules.get(module), name, None)
    return isinstance(base, type) and issubclass(kind, base)


@lru_cache(maxsize=256)
def _reader_of(kind: type) -> Callable[[Any, str], Source]:
    if issubclass(kind, Source):
        return lambda source, _name: source
    for path, reader in _READERS.items():
        if _is_subclass(kind, path):
            return reader
    if hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__"):
        return read_arrow
    return _refuse_sparse if hasattr(kind, "todense") else _read_converted


def _read_numpy_masked(x: Any, name: str) -> Block:
    if x is np.ma.masked:
        # The constant is a float64, which would make floats of the integers in a list around it.
        # A bool leaves their dtype as it is.
        return Block(np.array(False), np.array(False))
    has_mask = x.mask is not np.ma.nomask and x.mask.dtype == bool
    unit = unit_of(x.data) if unit_of(x) is None else unit_of(x)  # Either may be the subclass.
    return Block(np.asarray(x), np.asarray(~x.mask) if has_mask else None, unit)


def _read_astropy_masked(x: Any, name: str) -> Block:
    present = np.asarray(~x.mask) if x.mask.dtype == bool else None
    return Block(np.asarray(x.unmasked), present, unit_of(x))


def _read_torch_masked(x: Any, name: str) -> Block:
    return Block(read(x.get_data(), name).whole().values, np.asarray(x.get_mask()))


def _read_subclass(x: Array, name: str) -> Block:
    return Block(np.asarray(x), None, unit_of(x))


def _read_pint(x: Any, name: str) -> Block:
    block = read(x.magnitude, name).whole()
    return Block(block.values, block.present, x.units)


def _read_xarray(x: Any, name: str) -> Source:
    return read(x.data, f"{name}.data")


def _read_arrow_scalar(x: Any, name: str) -> Source:
    return read(x.as_py() if x.is_valid else np.ma.masked, name)


def _refuse_sparse(x: Any, name: str) -> Source:
    raise TypeError(
        f"{name} is sparse ({type(x).__name__}), but axisfold reads only dense arrays: "
        f"pass {name}.todense()"
    )


def _holds_only_numbers(x: Any, name: str, depth: int = 0) -> bool:
    if depth > _MAX_RANK:
        raise ValueError(f"{name} is nested more than {_MAX_RANK} levels deep")
    kinds = set(map(type, x))
    nested = {kind for kind in kinds if issubclass(kind, list | tuple)}
    inner = [item for item in x if type(item) in nested] if nested else []
    # Every list is visited, so that one that holds itself is always found here.
    are_plain = [_holds_only_numbers(item, name, depth + 1) for item in inner]
    return all(are_plain) and all(
        kind is np.ndarray or issubclass(kind, _NUMBERS) for kind in kinds - nested
    )


def _read_sequence(x: Any, name: str) -> Block:
    """NumPy alone would drop the masks and the units of the items."""
    if _holds_only_numbers(x, name):
        return Block(np.asarray(x))
    names = [f"{name}[{i}]" for i in range(len(x))]
    items = [read(item, each).whole() for item, each in zip(x, names, strict=True)]
    unit = common_unit({each: item.unit for item, each in zip(items, names, strict=True)})
    values = np.array([item.values for item in items])
    if all(item.present is None for item in items):
        return Block(values, None, unit)
    return Block(values, np.array([item.presence() for item in items]), unit)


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


def _read_converted(x: Any, name: str) -> Source:
    """What it converts to is read in turn, since a mask or a unit may only appear then."""
    if is_dask(x):
        return read(x.compute(), name)  # Its own conversion strips the masks of its blocks.
    _refuse_other_devices(x, name)
    # __array__ comes first: NumPy's DLPack has no bfloat16, and PyTorch's drops a lazy negation.
    if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
        return Block(np.from_dlpack(x))
    return read(np.asanyarray(x), name)


def _read_nddata(x: Any, name: str) -> Block:
    block = read(x.data, name).whole()
    if x.mask is None:
        return Block(block.values, block.present, x.unit)
    return Block(block.values, block.presence() & np.logical_not(x.mask), x.unit)


# The first that matches reads an array.
_READERS: dict[str, Callable[[Any, str], Source]] = {
    "builtins.list": _read_sequence,
    "builtins.tuple": _read_sequence,
    "collections.deque": _read_sequence,
    "numpy.ma.MaskedArray": _read_numpy_masked,
    "astropy.utils.masked.Masked": _read_astropy_masked,
    "numpy.ndarray": _read_subclass,
    "astropy.nddata.NDData": _read_nddata,
    "torch.masked.MaskedTensor": _read_torch_masked,
    "pint.Quantity": _read_pint,
    "xarray.DataArray": _read_xarray,
    "xarray.Variable": _read_xarray,
    "pandas.DataFrame": read_frame,
    "pandas.Series": read_series,
    "pandas.Index": read_series,
    "pandas.api.extensions.ExtensionArray": read_series,
    "pyarrow.Scalar": _read_arrow_scalar,
    "h5py.Dataset": lambda x, name: read_stored(x, name, x.chunks, read),
    "zarr.Array": lambda x, name: read_stored(x, name, x.chunks, read),
    "netCDF4.Variable": lambda x, name: read_stored(x, name, x.chunking(), read),
}

"""Turns whatever users pass into a `Source`: values, which are present, their labels and unit.

Every function reads its arrays here. No other library is imported to recognise its arrays: if it
is not loaded, no array can be one of its own. Whatever borrows memory is a NumPy array whose base
owns that memory, so it lives exactly as long as it is read.
"""

import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from axisfold._arrays import Array, derives_from, is_dask
from axisfold._inputs.arrow import read_arrow
from axisfold._inputs.disk import Stored
from axisfold._inputs.objects import is_scalar_type, read_objects
from axisfold._inputs.pandas import read_column, read_frame, read_series
from axisfold._inputs.sequences import read_sequence
from axisfold._inputs.source import AxisLabels, Block, Masked, Source
from axisfold._inputs.tables import Table
from axisfold._inputs.units import noted, unit_of
from axisfold._inputs.xarray import read_xarray

# DLPack's device codes. The host can read CPU memory and the two pinned kinds.
_HOST_DEVICES = {1, 3, 11}
_DEVICE_NAMES = {2: "CUDA", 4: "OpenCL", 7: "Vulkan", 8: "Metal", 10: "ROCm", 14: "oneAPI"}

# An array with one of these lies in memory, and is read there.
_MEMORY_PROTOCOLS = ("__dlpack__", "__array_interface__", "__array_struct__", "__buffer__")


def read(x: Any, name: str = "x") -> Source:
    """`x` as a source, with no copy where its library allows that. Messages call it `name`."""
    if type(x) is np.ndarray and x.dtype.char != "V":
        return Block(x)
    return _reader_of(type(x))(x, name)  # type: ignore[arg-type]


def read_unless_lazy(x: Any, name: str = "x") -> Any:
    """A Dask array stays as it is."""
    return x if is_dask(x) else read(x, name)


def read_complete(x: Any, name: str) -> Block:
    """Reads an argument in which a missing value is an error."""
    source = read(x, name)
    block = source.whole()
    if block.present is not None and not block.present.all():
        index = tuple(np.argwhere(~block.present)[0].tolist())
        raise TypeError(
            f"{name} is masked or null{f' at {index}' if index else ''}, but must have a value"
        )
    return Block(block.values, None, source.unit)


@lru_cache(maxsize=256)
def _reader_of(kind: type) -> Callable[[Any, str], Source]:
    if issubclass(kind, Source):
        return lambda source, _name: source
    for path, reader in _READERS.items():
        if derives_from(kind, path):
            return reader
    if hasattr(kind, "__dask_graph__") and hasattr(kind, "compute"):
        # Its own conversion to NumPy would strip the masks and the nulls of its parts.
        return lambda x, name: read(x.compute(), name)
    if hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__"):
        return read_arrow
    if kind is type(None):
        return _refuse_none
    if is_scalar_type(kind) and not issubclass(kind, np.generic):
        return lambda x, name: read_objects(np.array(x, object), name)
    return _refuse_sparse if hasattr(kind, "todense") else _read_unknown


def _read_records(x: Any, name: str) -> Table:
    """Reads a structured array with one axis, or one of astropy's tables."""
    labels = x.dtype.names
    return Table(len(x), [(c, read(x[c], f"column {c!r} of {name}")) for c in labels], name)


def _has_records(x: Array, name: str) -> bool:
    if x.dtype.char == "V" and (x.dtype.names is None or x.ndim != 1):
        raise TypeError(
            f"{name} has dtype {x.dtype} and shape {x.shape}, but only records along one axis make "
            "a table: pass one field"
        )
    return x.dtype.char == "V"


def _masked(values: Array, mask: Any, unit: Any) -> Block:
    has_mask = np.shape(mask) == values.shape and mask.dtype == bool
    block = Masked(values, np.asarray(mask), unit) if has_mask else Block(values, None, unit)
    block.may_miss = True
    return block


def _read_numpy_masked(x: Any, name: str) -> Source:
    if x is np.ma.masked:
        # The constant is a float64, which would make floats of the integers in a list around it.
        # A bool leaves their dtype as it is.
        return Block(np.array(False), np.array(False))
    if _has_records(x, name):
        return _read_records(x, name)
    unit = unit_of(x.data) if unit_of(x) is None else unit_of(x)  # Either may be the subclass.
    return _masked(np.asarray(x), x.mask, unit)


def _read_astropy_masked(x: Any, name: str) -> Source:
    if _has_records(x, name):
        return _read_records(x, name)
    return _masked(np.asarray(x.unmasked), x.mask, unit_of(x))


def _read_torch_masked(x: Any, name: str) -> Block:
    return Block(read(x.get_data(), name).whole().values, np.asarray(x.get_mask()))


def _read_numpy(x: Array, name: str) -> Source:
    return (
        _read_records(x, name) if _has_records(x, name) else Block(np.asarray(x), None, unit_of(x))
    )


def _read_pint(x: Any, name: str) -> Source:
    source = read(x.magnitude, name)
    source.unit = x.units
    return source


def _read_arrow_scalar(x: Any, name: str) -> Source:
    column = read_arrow(sys.modules["pyarrow"].repeat(x, 1), name)
    block = column.whole()[0, ...]
    block.unit = column.unit
    return block


def _refuse_sparse(x: Any, name: str) -> Source:
    raise TypeError(
        f"{name} is sparse ({type(x).__name__}), but axisfold reads only dense arrays: "
        f"pass {name}.todense()"
    )


def _refuse_none(x: None, name: str) -> Source:
    raise TypeError(f"{name} must be an array, a number or an object that gives one, not None")


def _refuse_query(x: Any, name: str) -> Source:
    raise TypeError(f"{name} is a LazyFrame, which holds no data yet: pass {name}.collect()")


def _refuse_dataset(x: Any, name: str) -> Source:
    raise TypeError(f"{name} is a Dataset, and not one array: pass a variable, or use {name}.af")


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


def _read_unknown(x: Any, name: str) -> Source:
    is_in_memory = isinstance(x, memoryview) or any(hasattr(x, p) for p in _MEMORY_PROTOCOLS)
    if is_in_memory or not (hasattr(x, "shape") and hasattr(x, "__getitem__")):
        return _read_converted(x, name)
    if hasattr(x, "iloc"):  # It is like pandas' objects, whose brackets take labels.
        return read(x.to_pandas(), name) if hasattr(x, "to_pandas") else _read_converted(x, name)
    return _read_stored(x, name, getattr(x, "chunks", None), getattr(x, "dimensions", ()))


def _read_converted(x: Any, name: str) -> Source:
    """Converts `x` to an array and reads that, since a mask or a unit may only appear then."""
    _refuse_other_devices(x, name)
    # __array__ comes first: NumPy's DLPack has no bfloat16, and PyTorch's drops a lazy negation.
    if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
        return Block(np.from_dlpack(x))
    array = np.asanyarray(x)
    if array.dtype == object and array.ndim == 0:
        raise TypeError(f"{name} is an object of the type {type(x).__name__}, which is no array")
    return read(array, name)


def _read_stored(x: Any, name: str, chunk: Any, dimensions: Any) -> Source:
    def load(part: Any) -> Source:
        # A slice may be as lazy as the whole.
        return _read_converted(part, name) if type(part) is type(x) else read(part, name)

    if x.shape is None:
        raise ValueError(f"{name} is an empty HDF5 dataset, which has no shape")
    source = Stored(x, chunk, load) if len(x.shape) and 0 not in x.shape else load(x[...])
    return source.named(dimensions) if isinstance(dimensions, list | tuple) else source


def _read_hdf5(x: Any, name: str) -> Source:
    """A dimension is named by its label, or as netCDF does it, by its scale."""
    if x.is_scale and x.ndim == 1:
        names = [x.name.rpartition("/")[2]]
    elif "DIMENSION_LIST" in x.attrs or "DIMENSION_LABELS" in x.attrs:
        names = [dim.label or (len(dim) and dim[0].name.rpartition("/")[2]) for dim in x.dims]
    else:
        names = []
    return _read_stored(x, name, x.chunks, names)


def _read_zarr(x: Any, name: str) -> Source:
    names = getattr(getattr(x, "metadata", None), "dimension_names", None)
    return _read_stored(x, name, x.chunks, names or x.attrs.get("_ARRAY_DIMENSIONS", ()))


def _read_netcdf(x: Any, name: str) -> Source:
    source = _read_stored(x, name, x.chunking(), x.dimensions)
    source.may_miss = bool(x.mask)
    source.labels = tuple(AxisLabels(dim.name, _netcdf_index(dim)) for dim in x.get_dims())
    return source


def _netcdf_index(dim: Any) -> Array | None:
    """The dimension's coordinate. Times give None: netCDF4 leaves them encoded, unlike xarray."""
    variable = dim.group().variables.get(dim.name)
    if variable is None or variable.ndim != 1 or " since " in str(getattr(variable, "units", "")):
        return None
    return np.asarray(variable[:])


def _read_nddata(x: Any, name: str) -> Block:
    block = read(x.data, name).whole()
    if x.mask is None:
        return Block(block.values, block.present, noted(x.unit))
    missing = np.broadcast_to(np.asarray(x.mask, bool), block.shape)
    if block.present is not None:
        missing = missing | ~block.present
    return Masked(block.values, missing, noted(x.unit))


# The first that matches reads an array.
_READERS: dict[str, Callable[[Any, str], Source]] = {
    "builtins.list": partial(read_sequence, read),
    "builtins.tuple": partial(read_sequence, read),
    "builtins.range": partial(read_sequence, read),
    "collections.UserList": partial(read_sequence, read),
    "collections.deque": partial(read_sequence, read),
    "numpy.ma.MaskedArray": _read_numpy_masked,
    "astropy.utils.masked.Masked": _read_astropy_masked,
    "numpy.ndarray": _read_numpy,
    "astropy.nddata.NDData": _read_nddata,
    "astropy.table.Table": _read_records,
    "torch.masked.MaskedTensor": _read_torch_masked,
    "pint.Quantity": _read_pint,
    "xarray.DataArray": partial(read_xarray, read),
    "xarray.Variable": partial(read_xarray, read),
    "xarray.Dataset": _refuse_dataset,
    "pandas.DataFrame": read_frame,
    "pandas.Series": read_series,
    "pandas.Index": read_column,
    "pandas.api.extensions.ExtensionArray": read_column,
    "pyarrow.Scalar": _read_arrow_scalar,
    "polars.LazyFrame": _refuse_query,
    "h5py.Dataset": _read_hdf5,
    "zarr.Array": _read_zarr,
    "netCDF4.Variable": _read_netcdf,
}

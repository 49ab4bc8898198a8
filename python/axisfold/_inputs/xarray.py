"""xarray's arrays. One that `open_dataset` has not loaded yet is read from its file box by box."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from axisfold._inputs.disk import Stored
from axisfold._inputs.pandas import read_plain
from axisfold._inputs.source import BLOCK_BYTES, AxisLabels, Block, Source

# Looking into a file decompresses its first chunk three times, which fewer would not make up for.
_FEWEST_CHUNKS = 4


def read_xarray(read: Callable[[Any, str], Source], x: Any, name: str) -> Source:
    variable = getattr(x, "variable", x)
    source: Source
    if is_unloaded(variable):
        source = Unloaded(variable)
    elif type(x.data) is np.ndarray and x.dtype == object:
        source = read_plain(x.data, name)
    else:
        source = read(x.data, f"{name}.data")
    source.labels = tuple(AxisLabels(dim, _index(x, dim)) for dim in x.dims)
    return source


def _index(x: Any, dim: Any) -> Any:
    """The dimension's own coordinate, or else the only one along it that has an index."""
    coords = x.coords.variables if hasattr(x, "coords") else {}
    names = [dim] if dim in coords else list(getattr(x, "xindexes", ()))
    found = [coords[each] for each in names if coords[each].dims == (dim,)]
    return found[0].to_index() if len(found) == 1 else None


def is_unloaded(variable: Any) -> bool:
    """Whether `data` would read it from a file, and it has numbers enough to read it in parts."""
    dtype = variable.dtype
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biufc":
        return False
    if variable.size * dtype.itemsize <= BLOCK_BYTES or variable.chunks is not None:
        return False
    chunks = np.ceil(np.divide(variable.shape, _stored_chunk(variable))).prod()
    if chunks < _FEWEST_CHUNKS:
        return False
    # xarray has no public way to ask. But two slices of an array in memory share that memory.
    first, second = (variable[(slice(1),) * variable.ndim].data for _ in range(2))
    return type(first) is np.ndarray and not np.may_share_memory(first, second)


def _stored_chunk(variable: Any) -> list[int]:
    sizes = variable.encoding.get("preferred_chunks", {})
    # A back end may list every chunk's size along a dimension. The first stands for all.
    return [int(np.ravel(sizes.get(dim, 1))[0]) for dim in variable.dims]


class Unloaded(Stored):
    """A variable in a file, decoded by xarray a box at a time.

    To xarray it is a duck array, so that it can stand for the data while xarray labels a result.
    """

    def __init__(self, variable: Any) -> None:
        super().__init__(variable, _stored_chunk(variable), lambda part: Block(part.values))

    def __array_function__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("NumPy cannot read a variable that stays in its file: call load() on it")

    __array_ufunc__ = __array__ = __array_function__

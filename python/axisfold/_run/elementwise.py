"""Steps before and after a statistic that work element by element, and keep a Dask array lazy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from axisfold._arrays import Array, dask_library, is_dask
from axisfold._inputs import read
from axisfold._inputs.source import Block, Mapped


def mapped(x: Any, change: Callable[..., Block], dtype: Any, *others: Any) -> Any:
    """`x` with `change` applied to each block as it is read. It is a `Source` or a Dask array.

    `others` are results with the rank of x, lazy if x is. `change` gets a block of each too.
    """
    if is_dask(x):
        return combined(partial(_of_blocks, change), dtype, x, *others, is_masked=may_miss(x))
    blocks = [Block(np.asarray(each)) for each in others]
    if not isinstance(x, Block):
        return Mapped(x, change, dtype, *blocks)
    block = change(x, *blocks)
    block.may_miss = x.may_miss
    return block


def _of_blocks(change: Callable[..., Block], *blocks: Any) -> Array:
    return change(*(read(block).whole() for block in blocks)).as_numpy()


def combined(
    step: Callable[..., Array], dtype: Any, first: Any, *others: Any, is_masked: bool = False
) -> Any:
    """`step` of arrays that broadcast to the first. A result of rank 0 stays an array."""
    if not is_dask(first):
        return _of_arrays(step, first, *others)
    meta = np.empty((0,) * first.ndim, dtype)
    arrays = [sealed(chunked_like(first, each) if is_dask(each) else each) for each in others]
    return sealed(
        dask_library(first).map_blocks(
            partial(_of_arrays, step),
            sealed(first),
            *arrays,
            chunks=first.chunks,
            meta=np.ma.array(meta) if is_masked else meta,
        )
    )


def _of_arrays(step: Callable[..., Array], *results: Any) -> Array:
    return np.asanyarray(step(*map(np.asanyarray, results)))


def chunked_like(x: Any, other: Any) -> Any:
    """A Dask array that broadcasts to x, in its chunks. An axis that is broadcast has one."""
    if np.isnan(x.size):  # Then `other` was made of x, block by block.
        return other
    pairs = zip(other.shape, x.chunks[x.ndim - other.ndim :], strict=True)
    chunks = tuple(sizes if size == sum(sizes) else (size,) for size, sizes in pairs)
    return other if chunks == other.chunks else other.rechunk(chunks)


def sealed(array: Any) -> Any:
    """Stops the optimizer of the dask-array package from moving a slice or a rechunk past `array`.

    Our blocks are paired by position.
    """
    return array.freeze_chunks() if hasattr(array, "freeze_chunks") else array


def may_miss(x: Any) -> bool:
    """Whether x can hold missing values. A Dask array tells by the sample of its blocks."""
    return read(x._meta).may_miss if is_dask(x) else bool(x.may_miss)

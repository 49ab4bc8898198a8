"""Lazy quantiles of Dask arrays. No state can stand for a block, so slices are made whole."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from axisfold._arrays import Array, Axis, as_axes, dask_library
from axisfold._dask import _aligned, _need_sizes, _sealed
from axisfold._inputs import read
from axisfold._inputs.source import Block

_Quantile = Callable[[Block, dict[str, Block]], Array]


def _of_block(quantile: _Quantile, block: Any, mask: Any = None) -> Array:
    operands = {} if mask is None else {"where": read(mask, "where").whole()}
    return quantile(read(block).whole(), operands)


def _with_whole_slices(x: Any, axes: tuple[int, ...]) -> Any:
    """The kept axes are cut finer only if a block would otherwise outgrow Dask's chunk size."""
    if all(x.numblocks[axis] == 1 for axis in axes):
        return x
    _need_sizes("a quantile", x)
    whole = dict.fromkeys(axes, -1)
    if x.size == 0:
        return x.rechunk(whole)
    joined, fitted = x.rechunk(whole), x.rechunk(dict.fromkeys(range(x.ndim), "auto") | whole)
    return max(joined, fitted, key=lambda array: array.npartitions)


def quantile(
    x: Any, q: float | list[float], axis: Axis, keepdims: bool, where: Any, of_block: _Quantile
) -> Any:
    """`of_block` gives the result of an array in memory, with the reduced axes kept."""
    step = partial(_of_block, of_block)
    # A sample of the same kind raises any error now, and gives the result's dtype.
    sample = np.ones([0 if size == 0 else 1 for size in x.shape], x.dtype)
    sample = step(sample, None if where is None else np.ones((), where.dtype))
    axes = as_axes(axis, x.ndim)
    x = _with_whole_slices(x, axes)
    arrays = [x] if where is None else [x, _aligned("where", where, x, axes)]
    index = tuple(range(x.ndim))
    new_axes = {} if isinstance(q, float) else {x.ndim: len(q)}
    results = dask_library(x).blockwise(
        step,
        (*new_axes, *index),
        *(item for array in arrays for item in (_sealed(array), index)),
        new_axes=new_axes,
        adjust_chunks=dict.fromkeys(axes, 1),
        align_arrays=False,
        token="axisfold-quantile",
        meta=np.empty((0,) * sample.ndim, sample.dtype),
    )
    results = _sealed(results)
    return results if keepdims else results.squeeze(tuple(len(new_axes) + a for a in axes))

"""Lazy quantiles of Dask arrays. No state can stand for a block, so each slice is brought together."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from axisfold import _core
from axisfold._arrays import Array, Axis, as_array


def _of_block(
    q: float | list[float],
    axis: Axis,
    method: str,
    skips_nan: bool,
    block: Any,
    mask: Any = None,
) -> Array:
    mask = None if mask is None else as_array(mask, "where")
    return np.asarray(_core.quantile(as_array(block), q, axis, True, mask, method, skips_nan, None))


def _with_whole_slices(x: da.Array, axes: tuple[int, ...]) -> Any:
    """The kept axes are cut finer only if a block would otherwise outgrow Dask's chunk size."""
    if all(x.numblocks[axis] == 1 for axis in axes):
        return x
    if np.isnan(x.size):
        raise ValueError(
            "quantiles need the sizes of x's chunks: call x.compute_chunk_sizes() first"
        )
    whole = dict.fromkeys(axes, -1)
    if x.size == 0:
        return x.rechunk(whole)
    joined, fitted = x.rechunk(whole), x.rechunk(dict.fromkeys(range(x.ndim), "auto") | whole)
    return max(joined, fitted, key=lambda array: array.npartitions)


def quantile(
    x: Any,
    q: float | list[float],
    axis: Axis,
    keepdims: bool,
    where: Any,
    method: str,
    skips_nan: bool,
    out: Array | None,
) -> Any:
    if out is not None:
        raise TypeError("x is a Dask array, so the result is lazy and out cannot receive it")
    step = partial(_of_block, q, axis, method, skips_nan)
    arrays = [da.asarray(array) for array in (x, where) if array is not None]
    if where is not None:
        if np.isnan(x.size):
            raise ValueError(
                "where needs the sizes of x's chunks: call x.compute_chunk_sizes() first"
            )
        if where.ndim != x.ndim or any(
            size not in (1, full) for size, full in zip(where.shape, x.shape, strict=True)
        ):
            raise ValueError(f"where has shape {where.shape}, which does not fit x's {x.shape}")
    # A sample of the same kind raises any other error now, and gives the result's dtype.
    sample = step(*(np.ones([0 if n == 0 else 1 for n in a.shape], a.dtype) for a in arrays))
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)  # type: ignore[arg-type]

    arrays[0] = x = _with_whole_slices(arrays[0], axes)
    if where is not None:
        fitting = zip(where.shape, x.chunks, strict=True)
        arrays[1] = arrays[1].rechunk([1 if size == 1 else chunks for size, chunks in fitting])
    index = tuple(range(x.ndim))
    new_axes = {} if isinstance(q, float) else {x.ndim: len(q)}
    results = da.blockwise(
        step,
        (*new_axes, *index),
        *(item for array in arrays for item in (array, index)),
        new_axes=new_axes,
        adjust_chunks=dict.fromkeys(axes, 1),
        align_arrays=False,
        token="axisfold-quantile",
        meta=np.empty((0,) * sample.ndim, sample.dtype),
    )
    return results if keepdims else results.squeeze(tuple(len(new_axes) + a for a in axes))

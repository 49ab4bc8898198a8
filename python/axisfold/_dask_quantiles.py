"""Lazy quantiles of Dask arrays. No state can stand for a block, so slices are made whole."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from axisfold import _core
from axisfold._arrays import Array, Axis, as_array
from axisfold._dask import _aligned, _need_sizes, _refuse_out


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
    _need_sizes("a quantile", x)
    whole = dict.fromkeys(axes, -1)
    if x.size == 0:
        return x.rechunk(whole)
    joined, fitted = x.rechunk(whole), x.rechunk(dict.fromkeys(range(x.ndim), "auto") | whole)
    return max(joined, fitted, key=lambda array: array.npartitions)


def quantile(
    x: da.Array,
    q: float | list[float],
    axis: Axis,
    keepdims: bool,
    where: Any,
    method: str,
    skips_nan: bool,
    out: Array | None,
) -> Any:
    _refuse_out(out)
    step = partial(_of_block, q, axis, method, skips_nan)
    # A sample of the same kind raises any error now, and gives the result's dtype.
    sample = np.ones([0 if size == 0 else 1 for size in x.shape], x.dtype)
    sample = step(sample, None if where is None else np.ones((), where.dtype))
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)  # type: ignore[arg-type]
    x = _with_whole_slices(x, axes)
    arrays = [x] if where is None else [x, _aligned("where", where, x, axes)]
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

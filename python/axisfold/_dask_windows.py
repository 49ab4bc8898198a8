"""Lazy moving statistics of Dask arrays. Each block borrows the edges of its neighbours."""

from functools import partial
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from axisfold import _core
from axisfold._arrays import Array, as_array
from axisfold._dask import _need_sizes, _refuse_out


def _move_block(name: str, options: tuple[Any, ...], block: Any) -> Array:
    return _core.move(name, as_array(block), *options)


def move(
    name: str,
    x: da.Array,
    window: int,
    min_count: int | None,
    axis: SupportsIndex,
    center: bool,
    correction: float,
    out: Array | None,
) -> Any:
    _refuse_out(out)
    step = partial(_move_block, name, (window, min_count, axis, center, correction, None))
    # An empty sample raises any error now, and gives the result's dtype.
    meta = step(np.zeros((0,) * x.ndim, x.dtype))
    (along,) = normalize_axis_tuple(axis, x.ndim)  # type: ignore[arg-type]
    token = f"axisfold-{name}"
    if x.numblocks[along] == 1 or window == 1 or x.size == 0:
        return x.map_blocks(step, token=token, meta=meta)
    _need_sizes(name, x)
    after = (window - 1) // 2 if center else 0
    before = window - 1 - after
    if before >= x.shape[along]:
        return x.rechunk({along: -1}).map_blocks(step, token=token, meta=meta)
    # Dask joins the chunks that are shorter than what their neighbours borrow.
    depth = dict.fromkeys(range(x.ndim), 0) | {along: (before, after)}
    return da.map_overlap(step, x, depth=depth, boundary="none", token=token, meta=meta)

"""Lazy moving statistics of Dask arrays. Each block borrows the edges of its neighbours."""

from collections.abc import Callable
from functools import partial
from typing import Any, SupportsIndex

import numpy as np

from axisfold._arrays import Array, as_axes, dask_library
from axisfold._dask import _need_sizes, _sealed
from axisfold._inputs import read
from axisfold._inputs.source import Block


def _move_block(of_block: Callable[[Block], Array], block: Any) -> Array:
    return of_block(read(block).whole())


def move(
    name: str,
    x: Any,
    window: int,
    axis: SupportsIndex,
    center: bool,
    of_block: Callable[[Block], Array],
) -> Any:
    """`of_block` gives the result of an array in memory."""
    step = partial(_move_block, of_block)
    return _sealed(_graph(name, _sealed(x), window, axis, center, step))


def _graph(
    name: str, x: Any, window: int, axis: SupportsIndex, center: bool, step: Callable[[Any], Array]
) -> Any:
    # An empty sample raises any error now, and gives the result's dtype.
    meta = step(np.zeros((0,) * x.ndim, x.dtype))
    (along,) = as_axes(axis, x.ndim)
    token = f"axisfold-{name}"
    if x.numblocks[along] == 1 or window == 1 or x.size == 0:
        return x.map_blocks(step, token=token, meta=meta)
    _need_sizes(name, x)
    after = (window - 1) // 2 if center else 0
    before = window - 1 - after
    if before >= x.shape[along]:
        return _sealed(x.rechunk({along: -1})).map_blocks(step, token=token, meta=meta)
    # Dask joins the chunks that are shorter than what their neighbours borrow.
    depth = dict.fromkeys(range(x.ndim), 0) | {along: (before, after)}
    return dask_library(x).map_overlap(
        step, x, depth=depth, boundary="none", token=token, meta=meta
    )

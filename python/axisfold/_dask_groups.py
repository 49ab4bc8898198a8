"""Lazy statistics by groups. Each block becomes a share of the groups, which Dask's tree merges."""

from dataclasses import replace
from functools import partial
from typing import Any

import dask
import numpy as np
from dask.core import flatten

from axisfold import _core
from axisfold._arrays import Axis, dask_library, is_dask
from axisfold._dask import _SMALL_FAN_IN, _sealed, _unchanged, _with_chunks
from axisfold._group_shares import GroupSteps
from axisfold._missing import known_labels


def _combine(steps: GroupSteps, nested: Any, computing_meta: bool = False, **_: Any) -> Any:
    if computing_meta:  # Dask asks for a sample of the shares, and expects an array.
        return nested
    return steps.combine(list(flatten([nested])))


def _check_block_can_be_allocated(
    x: Any, axes: tuple[int, ...], groups: int, dtype: np.dtype[Any]
) -> None:
    """A block of the result holds every group. Memory that is never touched costs nothing."""
    shape = (*(int(size) for a, size in enumerate(x.chunksize) if a not in axes), groups)
    try:
        np.empty(shape, dtype)
    except (MemoryError, ValueError):
        raise MemoryError(
            f"the labels go up to {groups - 1}, so a block of the result has shape {shape}, "
            "which cannot be allocated"
        ) from None


def reduce(
    name: str, x: Any, labels: Any, axis: Axis, groups: int | None, correction: float
) -> Any:
    """One of `x` and `labels` may be a `Source`."""
    da = dask_library(x) or dask_library(labels)
    if not is_dask(x):
        x = da.from_array(x.whole().as_numpy(), asarray=False)
    labels = labels if is_dask(labels) else known_labels(labels.whole())
    for role, array in (("x", x), ("labels", labels)):
        if np.isnan(array.size):
            raise ValueError(
                f"groups need the sizes of the chunks: call {role}.compute_chunk_sizes() first"
            )
    if is_dask(labels) and groups is None:
        raise ValueError("labels is a Dask array, so the result's shape needs num_labels")
    if not is_dask(labels):
        fewest = _core.fewest_groups(labels, groups)
        groups = fewest if groups is None else groups
    assert groups is not None
    steps = GroupSteps.of(name, x, labels, axis, groups, correction)
    axes, dtype = steps.axes, steps.dtype
    _check_block_can_be_allocated(x, axes, groups, dtype)
    if not axes:  # Dask's tree needs an axis to reduce.
        x, labels, axes = x[None], labels[None], (0,)
        steps = replace(steps, axes=axes)
    # Labels follow the chunks of x, which therefore stays where it is.
    labels = _with_chunks("labels", labels, x, tuple(x.chunks[a] for a in axes))
    index = tuple(range(x.ndim))
    kept = tuple(a for a in index if a not in axes)
    shares = da.blockwise(
        steps.share,
        index,
        *(_sealed(x), index, _sealed(labels), axes),
        token=f"axisfold-{name}-share",
        align_arrays=False,
        adjust_chunks=dict.fromkeys(axes, 1),
        meta=np.empty((0,) * x.ndim, dtype),
    )
    merged = da.reduction(
        shares,
        _unchanged,
        partial(_combine, steps),
        axis=axes,
        dtype=dtype,
        combine=partial(_combine, steps),
        name=f"axisfold-{name}-merge",
        split_every=dask.config.get("split_every", _SMALL_FAN_IN),
        concatenate=False,
        meta=np.empty((0,) * len(kept), dtype),
    )
    results = da.blockwise(
        steps.finish,
        (*kept, x.ndim),
        *(merged, kept),
        token=f"axisfold-{name}",
        new_axes={x.ndim: groups},
        meta=np.empty((0,) * (len(kept) + 1), dtype),
    )
    return _sealed(results)

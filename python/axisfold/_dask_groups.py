"""Lazy statistics by groups. Each block becomes a share of the groups, which Dask's tree merges."""

from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from numpy.lib.array_utils import normalize_axis_tuple

from axisfold import _core
from axisfold._arrays import Array, Axis, as_array, is_dask

# Shares for each merge, unless the user has configured it, as in `_dask.py`.
_FAN_IN = 8

# Nothing is rounded in these results, so they are their own states. This reduction merges them.
_MERGES_OF_EXACT = {
    "group_nancount": "sum",
    "group_nansum": "sum",  # Of integers.
    "group_nanmin": "nanmin",
    "group_nanmax": "nanmax",
}


@dataclass(frozen=True)
class _Share:
    """What some blocks know of the groups from `first` to `end`. Their other groups are empty.

    With sorted labels, as in resampling, a block thus holds only its own few groups.
    """

    first: int
    end: int
    kept_shape: tuple[int, ...]
    known: Any  # A state with the groups first, or exact results with the groups last.

    def __sizeof__(self) -> int:
        """Dask's workers go by this when they spill and move data."""
        return int(self.known.nbytes)


@dataclass(frozen=True)
class _Steps:
    name: str
    axes: tuple[int, ...]
    groups: int
    correction: float
    dtype: np.dtype[Any]
    exact_merge: str | None

    def share(self, block: Any, label_block: Any) -> _Share:
        x, labels = as_array(block), as_array(label_block, "labels")
        end = _core.fewest_groups(labels, self.groups)
        first = int(labels.min(initial=end - 1, where=labels >= 0)) if end else 0
        if first:
            labels = np.maximum(labels, first - 1).astype(np.int64) - first
        make = _core.reduce_groups if self.exact_merge else _core.state_of_groups
        known = make(self.name, x, labels, self.axes, end - first, self.correction)
        kept_shape = tuple(size for a, size in enumerate(x.shape) if a not in self.axes)
        return _Share(first, end, kept_shape, known)

    def combine(self, nested: Any, computing_meta: bool = False, **_: Any) -> Any:
        if computing_meta:  # Dask asks for a sample of the shares, and expects an array.
            return nested
        shares: list[_Share] = list(flatten([nested]))
        shares = [share for share in shares if share.end > share.first] or shares[:1]
        if len(shares) == 1:
            return shares[0]
        first, end = min(share.first for share in shares), max(share.end for share in shares)
        return _Share(first, end, shares[0].kept_shape, self._merged(shares, first, end))

    def finish(self, share: _Share) -> Array:
        results = self._empty_results(share.kept_shape, self.groups)
        own = results[..., share.first : share.end]
        if self.exact_merge:
            own[...] = share.known
        else:
            share.known.finish_into(0, np.moveaxis(own, -1, 0))
        return results

    def _merged(self, shares: list[_Share], first: int, end: int) -> Any:
        if not self.exact_merge:
            return _core.merge_groups(
                [share.known for share in shares],
                [share.first - first for share in shares],
                end - first,
            )
        total = self._empty_results(shares[0].kept_shape, end - first)
        for share in shares:
            own = total[..., share.first - first : share.end - first]
            both = np.stack([own, share.known])
            _core.reduce(self.exact_merge, both, 0, False, own, None, 0.0, None)
        return total

    def _empty_results(self, kept_shape: tuple[int, ...], groups: int) -> Array:
        fill = 0 if self.name in ("group_nancount", "group_nansum") else np.nan
        return np.moveaxis(np.full((groups, *kept_shape), fill, self.dtype), 0, -1)


def _unchanged(share: Any, **_: Any) -> Any:
    return share


def _stand_in(array: Any) -> Array:
    """The same shape and dtype, in no memory."""
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)


def _check_block_can_be_allocated(
    x: da.Array, axes: tuple[int, ...], groups: int, dtype: np.dtype[Any]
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
) -> da.Array:
    x = x if is_dask(x) else as_array(x)
    labels = labels if is_dask(labels) else as_array(labels, "labels")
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
    dtype = _core.check_groups(name, _stand_in(x), _stand_in(labels), axis, correction)

    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)  # type: ignore[arg-type]
    x = da.asarray(x)
    _check_block_can_be_allocated(x, axes, groups, dtype)
    if not axes:  # Dask's tree needs an axis to reduce.
        x, labels, axes = x[None], labels[None], (0,)
    # Labels follow the chunks of x, which therefore stays where it is.
    chunks = tuple(x.chunks[a] for a in axes)
    labels = labels.rechunk(chunks) if is_dask(labels) else da.from_array(labels, chunks)

    is_exact = name in _MERGES_OF_EXACT and (name != "group_nansum" or dtype.kind in "iu")
    steps = _Steps(
        name, axes, groups, correction, dtype, _MERGES_OF_EXACT[name] if is_exact else None
    )
    index = tuple(range(x.ndim))
    kept = tuple(a for a in index if a not in axes)
    shares = da.blockwise(
        steps.share,
        index,
        *(x, index, labels, axes),
        token=f"axisfold-{name}-share",
        align_arrays=False,
        adjust_chunks=dict.fromkeys(axes, 1),
        meta=np.empty((0,) * x.ndim, dtype),
    )
    merged = da.reduction(
        shares,
        _unchanged,
        steps.combine,
        axis=axes,
        dtype=dtype,
        combine=steps.combine,
        name=f"axisfold-{name}-merge",
        split_every=dask.config.get("split_every", _FAN_IN),
        concatenate=False,
        meta=np.empty((0,) * len(kept), dtype),
    )
    results: da.Array = da.blockwise(
        steps.finish,
        (*kept, x.ndim),
        *(merged, kept),
        token=f"axisfold-{name}",
        new_axes={x.ndim: groups},
        meta=np.empty((0,) * (len(kept) + 1), dtype),
    )
    return results

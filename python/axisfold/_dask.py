"""Lazy reductions of Dask arrays. Each block gives a state, and Dask's tree merges the states."""

from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_array


@dataclass(frozen=True)
class _Exact:
    """Logic and integer sums round nothing, so a block's result is its state."""

    name: str
    bounds: Any
    dtype: np.dtype[Any]

    def chunk(self, block: Any, axis: tuple[int, ...], keepdims: bool) -> Array:
        dtype = None if self.dtype == bool else self.dtype
        return np.asarray(
            _core.reduce(self.name, as_array(block), axis, True, None, dtype, 0, self.bounds)
        )

    def combine(self, states: Any, axis: tuple[int, ...], keepdims: bool) -> Array:
        name = "sum" if self.dtype != bool else "any" if self.name == "any" else "all"
        stacked = np.stack(list(flatten([states])))
        return np.asarray(_core.reduce(name, stacked, 0, False, None, self.dtype, 0, None))

    def aggregate(self, states: Any, axis: tuple[int, ...], keepdims: bool) -> Array:
        result = self.combine(states, axis, keepdims)
        return result if keepdims else result.squeeze(axis)


@dataclass(frozen=True)
class _Rounded:
    """Float results are rounded once, from the engine's merged states."""

    name: str
    correction: float
    dtype: np.dtype[Any]  # With two results, a record of both.

    def chunk(
        self,
        block: Any,
        mean: Any = None,
        *,
        axis: tuple[int, ...],
        keepdims: bool,
        computing_meta: bool = False,
    ) -> _core.Partial | Array:
        if computing_meta:  # Dask asks for a sample of the states, and expects an array.
            return np.empty(block.shape, self.dtype)
        center = None if mean is None else as_array(mean, "mean")
        return _core.Partial.of(self.name, as_array(block), axis, center)

    def combine(self, states: Any, axis: tuple[int, ...], keepdims: bool) -> _core.Partial:
        first, *others = flatten([states])
        merged: _core.Partial = first.copy()
        for other in others:
            merged.merge(other)
        return merged

    def aggregate(self, states: Any, axis: tuple[int, ...], keepdims: bool) -> Array:
        state = self.combine(states, axis, keepdims)
        if self.dtype.names is None:
            result = state.finish(0, self.correction, self.dtype)
        else:
            spread = state.finish(0, self.correction, self.dtype[0])
            result = np.empty(spread.shape, self.dtype)
            result["spread"], result["mean"] = spread, state.finish(1, 0, self.dtype[1])
        return result if keepdims else result.squeeze(axis)


def reduce(
    name: str,
    x: da.Array,
    axis: Axis,
    keepdims: bool,
    out: Array | None,
    dtype: DTypeLike | None,
    correction: float,
    extra: Any,
) -> Any:
    if out is not None:
        raise TypeError("x is a Dask array, so the result is lazy and out cannot receive it")
    bounds, mean = (extra, None) if name == "all_between" else (None, extra)
    if mean is not None and np.isnan(x.size):
        raise ValueError("mean needs the sizes of x's chunks: call x.compute_chunk_sizes() first")
    if mean is not None and (
        mean.ndim != x.ndim
        or any(m not in (1, n) for m, n in zip(mean.shape, x.shape, strict=True))
    ):
        raise ValueError(f"mean has shape {mean.shape}, which does not fit x's {x.shape}")

    # One element of the same kind raises any error now, and gives the result's dtype.
    one = np.zeros((1,) * x.ndim, x.dtype)
    sample_extra = bounds if mean is None else np.zeros(one.shape, mean.dtype)
    sample = _core.reduce(name, one, axis, True, None, dtype, correction, sample_extra)
    pair = isinstance(sample, tuple)
    result_dtype = (
        np.dtype([("spread", sample[0].dtype), ("mean", sample[1].dtype)]) if pair else sample.dtype
    )
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)  # type: ignore[arg-type]
    steps = (
        _Exact(name, bounds, result_dtype)
        if result_dtype.kind in "biu"
        else _Rounded(name, correction, result_dtype)
    )
    if not axes:  # Dask's tree needs an axis to reduce.
        x, mean = x[None], None if mean is None else mean[None]
        axes, keepdims = (0,), False
    result = da.reduction(
        x,
        steps.chunk,
        steps.aggregate,
        axis=axes,
        keepdims=keepdims,
        dtype=result_dtype,
        combine=steps.combine,
        name=f"axisfold-{name}",
        concatenate=False,
        meta=np.empty((0,) * (x.ndim if keepdims else x.ndim - len(axes)), result_dtype),
        weights=mean,
    )
    return (result["spread"], result["mean"]) if pair else result

"""Lazy reductions of Dask arrays. Blocks become the engine's states, which Dask's tree merges.

Nothing here knows one operator from another: only the engine knows what a state holds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_array, is_dask

# The outputs of a block are taken a slab at a time. A slab's state, and the stack of shallow blocks
# that it is made from, then stay in cache and reuse the last slab's memory.
_SLAB_OUTPUTS = 1 << 16

# Blocks for each merge, unless the user has configured it. With Dask's own 4, shallow blocks make
# twice as many states: their sum then takes 60 ms against 42, and no less memory on 2 threads.
_FAN_IN = 8

_Slab = tuple[slice, ...]


@dataclass
class _Share:
    """What some blocks contribute to one block of the result."""

    shape: tuple[int, ...]  # Of that block, with the reduced axes kept.
    states: list[list[_core.State]] = field(default_factory=list)  # Each has one for every slab.
    # A block with so few terms that it is smaller than its state travels as it is.
    blocks: list[Array] = field(default_factory=list)

    def __sizeof__(self) -> int:
        """Dask's workers go by this when they spill and move data."""
        held = [*self.blocks, *(state for slabs in self.states for state in slabs)]
        return sum(item.nbytes for item in held)  # type: ignore[attr-defined]


def _slabs(shape: tuple[int, ...]) -> list[_Slab]:
    """Cuts the outermost axis that is long enough. Equal shapes are cut alike."""
    pieces = -(-math.prod(shape) // _SLAB_OUTPUTS)
    if pieces <= 1:
        return [()]
    axis = next((a for a, size in enumerate(shape) if size >= pieces), shape.index(max(shape)))
    step = -(-shape[axis] // pieces)
    return [(*[slice(None)] * axis, slice(at, at + step)) for at in range(0, shape[axis], step)]


def _cut(operand: Array, slab: _Slab) -> Array:
    """An operand that is broadcast along the slab's axis is whole in every slab."""
    return operand if not slab or operand.shape[len(slab) - 1] == 1 else operand[slab]


@dataclass(frozen=True)
class _Steps:
    name: str
    axes: tuple[int, ...]
    correction: float
    scalars: tuple[tuple[str, Any], ...]
    operand_names: tuple[str, ...]
    dtypes: tuple[np.dtype[Any], ...]  # One for each result.
    state_bytes: int  # For one output.
    chunks: tuple[tuple[int, ...], ...] = ()  # Of x, if a result is an index into it.

    @property
    def block_dtype(self) -> np.dtype[Any]:
        """Several results travel as the fields of one record."""
        if len(self.dtypes) == 1:
            return self.dtypes[0]
        return np.dtype([(f"result{i}", dtype) for i, dtype in enumerate(self.dtypes)])

    def split(self, results: Any) -> list[Any]:
        names = self.block_dtype.names
        return [results] if names is None else [results[name] for name in names]

    def chunk(
        self,
        block: Any,
        *operands: Any,
        computing_meta: bool = False,
        placement: Any = None,
        **_: Any,
    ) -> Any:
        if computing_meta:  # Dask asks for a sample of the shares, and expects an array.
            return np.empty(block.shape, self.block_dtype)
        x = as_array(block)
        share = _Share(tuple(1 if a in self.axes else size for a, size in enumerate(x.shape)))
        is_shallow = x.nbytes <= self.state_bytes * math.prod(share.shape)
        if is_shallow and not operands and placement is None:
            share.blocks.append(x)
            return share
        arrays = {
            name: as_array(operand, name)
            for name, operand in zip(self.operand_names, operands, strict=True)
        }
        share.states.append(
            [self._state(x[slab], arrays, slab, placement) for slab in _slabs(share.shape)]
        )
        return share

    def placed_chunk(self, *blocks: Any, block_id: tuple[int, ...]) -> Any:
        start = [sum(sizes[:index]) for sizes, index in zip(self.chunks, block_id, strict=True)]
        return self.chunk(*blocks, placement=([sum(sizes) for sizes in self.chunks], start))

    def combine(self, shares: Any, axis: tuple[int, ...], keepdims: bool) -> _Share:
        share = _joined(shares)
        return _Share(share.shape, [[state for _, state in self._merged_slabs(share)]])

    def aggregate(self, shares: Any, axis: tuple[int, ...], keepdims: bool) -> Array:
        share = _joined(shares)
        results = np.empty(share.shape, self.block_dtype)
        for slab, state in self._merged_slabs(share):
            for index, out in enumerate(self.split(results)):
                state.finish_into(index, out[slab])
        return results if keepdims else results.squeeze(self.axes)

    def _state(
        self, x: Array, operands: dict[str, Array], slab: _Slab, placement: Any = None
    ) -> _core.State:
        extras = dict(self.scalars) | {name: _cut(array, slab) for name, array in operands.items()}
        if placement is not None:
            extras["placement"] = placement
        return _core.State.of(self.name, x, self.axes, self.dtypes[0], self.correction, extras)

    def _merged_slabs(self, share: _Share) -> Iterator[tuple[_Slab, _core.State]]:
        for index, slab in enumerate(_slabs(share.shape)):
            states = [slabs[index] for slabs in share.states]
            states += [self._state(stack, {}, slab) for stack in self._stacks(share.blocks, slab)]
            yield slab, states[0] if len(states) == 1 else _core.State.merged(states)

    def _stacks(self, blocks: list[Array], slab: _Slab) -> Iterator[Array]:
        """One slab of the blocks, joined along the first reduced axis wherever they fit."""
        first = self.axes[0]
        alike: dict[Any, list[Array]] = {}
        for block in blocks:
            key = block.dtype, block.shape[:first], block.shape[first + 1 :]
            alike.setdefault(key, []).append(block[slab])
        for pieces in alike.values():
            yield pieces[0] if len(pieces) == 1 else np.concatenate(pieces, first)


def _joined(nested: Any) -> _Share:
    shares: list[_Share] = list(flatten([nested]))
    states = [slabs for share in shares for slabs in share.states]
    return _Share(shares[0].shape, states, [block for share in shares for block in share.blocks])


def _unchanged(share: Any, **_: Any) -> Any:
    return share


def _need_sizes(name: str, x: da.Array) -> None:
    if np.isnan(x.size):
        raise ValueError(
            f"{name} needs the sizes of x's chunks: call x.compute_chunk_sizes() first"
        )


def _aligned(role: str, operand: Any, x: da.Array, axes: tuple[int, ...]) -> da.Array:
    """With the rank of x, by the engine's rule."""
    _need_sizes(role, x)
    first = x.ndim - operand.ndim
    if role == "weights" and len(axes) == 1 and operand.shape == (x.shape[axes[0]],):
        first = axes[0]
    sizes = zip(operand.shape, x.shape[first:], strict=False)
    if first < 0 or any(size not in (1, full) for size, full in sizes):
        raise ValueError(
            f"{role} has shape {operand.shape}, which does not broadcast to x's {x.shape}"
        )
    own = range(first, first + operand.ndim)
    operand = operand[(*(slice(None) if axis in own else None for axis in range(x.ndim)), ...)]
    # Its blocks are those of x, and it is whole where it is broadcast.
    chunks = [
        -1 if n != sum(sizes) else sizes for n, sizes in zip(operand.shape, x.chunks, strict=True)
    ]
    if is_dask(operand):
        return operand.rechunk(tuple(chunks))  # type: ignore[no-any-return]
    return da.from_array(operand, tuple(chunks))  # type: ignore[no-any-return]


def _refuse_out(out: Array | None) -> None:
    if out is not None:
        raise TypeError("x is a Dask array, so the result is lazy and out cannot receive it")


def reduce(
    name: str,
    x: da.Array,
    axis: Axis,
    keepdims: bool,
    out: Array | None,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any] | None,
) -> Any:
    _refuse_out(out)
    extras = extras or {}
    operands = {k: v for k, v in extras.items() if is_dask(v) or isinstance(v, np.ndarray)}
    scalars = {k: v for k, v in extras.items() if k not in operands}

    # A sample of the same kind raises any error now, and gives the results' dtypes.
    one = np.zeros((1,) * x.ndim, x.dtype)
    sample = np.zeros([0 if size == 0 else 1 for size in x.shape], x.dtype)
    sample_extras = scalars | {k: np.ones(one.shape, v.dtype) for k, v in operands.items()}
    found = _core.reduce(name, sample, axis, True, None, dtype, correction, sample_extras)
    dtypes = tuple(each.dtype for each in (found if isinstance(found, tuple) else [found]))
    state = _core.State.of(name, one, axis, dtypes[0], correction, sample_extras)

    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)  # type: ignore[arg-type]
    arrays = [x, *(_aligned(role, operand, x, axes) for role, operand in operands.items())]
    if not axes:  # Dask's tree needs an axis to reduce.
        arrays, axes, keepdims = [array[None] for array in arrays], (0,), False
    source = arrays[0]
    is_placed = "index" in state.results
    if is_placed:
        _need_sizes(name, x)
    steps = _Steps(
        name,
        axes,
        correction,
        tuple(scalars.items()),
        tuple(operands),
        dtypes,
        state.full_bytes_per_output,
        source.chunks if is_placed else (),
    )
    # `da.reduction` pairs the blocks of at most two arrays, and does not say where they lie.
    has_own_layer = is_placed or bool(operands)
    if has_own_layer:
        source = da.map_blocks(
            steps.placed_chunk if is_placed else steps.chunk,
            *arrays,
            token=f"axisfold-{name}-share",
            chunks=[(1,) * len(c) if a in axes else c for a, c in enumerate(source.chunks)],
            meta=np.empty((0,) * source.ndim, steps.block_dtype),
        )
    results = da.reduction(
        source,
        _unchanged if has_own_layer else steps.chunk,
        steps.aggregate,
        axis=axes,
        keepdims=keepdims,
        dtype=steps.block_dtype,
        combine=steps.combine,
        name=f"axisfold-{name}",
        split_every=dask.config.get("split_every", _FAN_IN),
        concatenate=False,
        meta=np.empty((0,) * (source.ndim - (0 if keepdims else len(axes))), steps.block_dtype),
    )
    return results if len(dtypes) == 1 else tuple(steps.split(results))


def _rescaled(block: Any, *coefficients: Array, result: np.dtype[Any]) -> Array:
    return _core.rescale(
        as_array(block), [np.array(each, order="C") for each in coefficients], result
    )


def standardize(
    x: Any,
    axis: Axis,
    out: Array | None,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any],
) -> Any:
    _refuse_out(out)
    result = _core.standardize(np.zeros(1, x.dtype), None, None, dtype, correction, None).dtype
    coefficients = reduce("standardize", x, axis, True, None, None, correction, extras)
    meta = np.empty((0,) * x.ndim, result)
    return da.map_blocks(
        _rescaled,
        x,
        *coefficients,
        result=result,
        token="axisfold-standardize",
        chunks=x.chunks,
        meta=meta,
    )

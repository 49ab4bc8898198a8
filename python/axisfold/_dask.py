"""Lazy reductions of Dask arrays. Blocks become the engine's states, which Dask's tree merges."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import dask
import numpy as np
from dask.core import flatten
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, dask_library, is_dask
from axisfold._inputs import read
from axisfold._missing import blanked
from axisfold._request import Request, alignment, refuse_durations, selected_in
from axisfold._states import Reduction, Slab, slabs

# Shares for each merge, unless the user has configured it. Small ones go in eights, for fewer
# tasks. Large ones go in pairs, so that at most one waits at each level of the tree: the sum of
# 100 maps of 4 MB then peaks at 59 MB, against 101 in eights and 65 for Dask's own.
_SMALL_FAN_IN, _LARGE_FAN_IN = 8, 2
# With a third as many outputs, the extra tasks of pairs make a call take 1.5 times as long.
_LARGE_OUTPUTS = 1 << 19


@dataclass
class _Share:
    """What some blocks contribute to one block of the result."""

    shape: tuple[int, ...]  # Of that block, with the reduced axes kept.
    states: list[list[_core.State]] = field(default_factory=list)  # Each has one for every slab.
    # Blocks with so few terms that they are smaller than their state travel as they are.
    blocks: list[Array] = field(default_factory=list)

    def __sizeof__(self) -> int:
        """Dask's workers go by this when they spill and move data."""
        held = [*self.blocks, *(state for each in self.states for state in each)]
        return sum(item.nbytes for item in held)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class _Steps:
    reduction: Reduction
    operand_names: tuple[str, ...]
    chunks: tuple[tuple[int, ...], ...] = ()  # Of x, if a result is an index into it.

    @property
    def block_dtype(self) -> np.dtype[Any]:
        """Several results travel as the fields of one record."""
        if len(self.reduction.dtypes) == 1:
            return self.reduction.dtypes[0]
        return np.dtype([(f"result{i}", dtype) for i, dtype in enumerate(self.reduction.dtypes)])

    def split(self, results: Any) -> list[Any]:
        names = self.block_dtype.names
        return [results] if names is None else [results[name] for name in names]

    def fan_in(self, x: Any) -> int:
        outputs = math.prod(self.reduction.output_shape(x.chunksize))
        return _LARGE_FAN_IN if outputs >= _LARGE_OUTPUTS else _SMALL_FAN_IN

    def _are_shallow(self, blocks: list[Array]) -> bool:
        """Whether the blocks are no larger than their state would be.

        A state of several doubles counts as half its size, since a field that never varies is kept
        only once.
        """
        outputs = math.prod(self.reduction.output_shape(blocks[0].shape))
        full = self.reduction.state_bytes
        return sum(block.nbytes for block in blocks) <= outputs * (full // 2 if full > 8 else full)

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
        x, arrays = selected_in(block, self.operand_names, operands)
        share = _Share(self.reduction.output_shape(x.shape))
        if self._are_shallow([x]) and not arrays and placement is None:
            share.blocks.append(x)
            return share
        share.states.append(
            [self.reduction.state(x[slab], arrays, slab, placement) for slab in slabs(share.shape)]
        )
        return share

    def placed_chunk(self, *blocks: Any, block_id: tuple[int, ...]) -> Any:
        start = [sum(sizes[:index]) for sizes, index in zip(self.chunks, block_id, strict=True)]
        return self.chunk(*blocks, placement=([sum(sizes) for sizes in self.chunks], start))

    def combine(self, shares: Any, axis: tuple[int, ...], keepdims: bool) -> _Share:
        share = _joined(shares)
        if not share.states and self._are_shallow(share.blocks):
            return share
        return _Share(share.shape, [[state for _, state in self._merged_slabs(share)]])

    def aggregate(self, shares: Any, axis: tuple[int, ...], keepdims: bool) -> Array:
        share = _joined(shares)
        results = np.empty(share.shape, self.block_dtype)
        for slab, state in self._merged_slabs(share):
            for index, out in enumerate(self.split(results)):
                state.finish_into(index, out[slab])
        return results if keepdims else results.squeeze(self.reduction.axes)

    def _merged_slabs(self, share: _Share) -> Iterator[tuple[Slab, _core.State]]:
        for index, slab in enumerate(slabs(share.shape)):
            states = [each[index] for each in share.states]
            states += [
                self.reduction.state(stack, {}, slab) for stack in self._stacks(share.blocks, slab)
            ]
            yield slab, states[0] if len(states) == 1 else _core.State.merged(states)

    def _stacks(self, blocks: list[Array], slab: Slab) -> Iterator[Array]:
        """One slab of the blocks, joined along the first reduced axis wherever they fit."""
        first = self.reduction.axes[0]
        alike: dict[Any, list[Array]] = {}
        for block in blocks:
            key = block.dtype, block.shape[:first], block.shape[first + 1 :]
            alike.setdefault(key, []).append(block[slab])
        for pieces in alike.values():
            yield pieces[0] if len(pieces) == 1 else np.concatenate(pieces, first)


def _joined(nested: Any) -> _Share:
    shares: list[_Share] = list(flatten([nested]))
    states = [each for share in shares for each in share.states]
    return _Share(shares[0].shape, states, [block for share in shares for block in share.blocks])


def _unchanged(share: Any, **_: Any) -> Any:
    return share


def _sealed(array: Any) -> Any:
    """Stops the optimizer of the dask-array package from moving a slice or a rechunk past `array`.

    Our blocks are paired by position, and some hold states, which cannot be sliced.
    """
    return array.freeze_chunks() if hasattr(array, "freeze_chunks") else array


def _need_sizes(name: str, x: Any) -> None:
    if np.isnan(x.size):
        raise ValueError(
            f"{name} needs the sizes of x's chunks: call x.compute_chunk_sizes() first"
        )


def _aligned(role: str, operand: Any, x: Any, axes: tuple[int, ...]) -> Any:
    """The operand with the rank and the chunks of x. An axis that is broadcast has one chunk."""
    _need_sizes(role, x)
    index = alignment(role, operand.shape, x.shape, axes)
    operand = (operand if is_dask(operand) else operand.whole().as_numpy())[index]
    pairs = zip(operand.shape, x.chunks, strict=True)
    return _with_chunks(
        role, operand, x, tuple(-1 if n != sum(sizes) else sizes for n, sizes in pairs)
    )


def _with_chunks(role: str, operand: Any, x: Any, chunks: tuple[Any, ...]) -> Any:
    da = dask_library(x)
    if not is_dask(operand):
        return da.from_array(operand, chunks, asarray=False)
    if dask_library(operand) is not da:
        raise TypeError(
            f"x is an array of {da.__name__}, and {role} one of {dask_library(operand).__name__}, "
            f"whose graphs do not mix: pass {role}.compute()"
        )
    return operand.rechunk(chunks)


def reduce(
    name: str,
    request: Request,
    axis: Axis,
    keepdims: bool,
    dtype: DTypeLike | None,
    correction: float,
) -> Any:
    x, operands = request.x, request.operands
    da = dask_library(x)
    for role, array in (operands | {"x": x}).items():
        refuse_durations(array, role)
    reduction = Reduction.of(name, request, axis, dtype, correction)
    axes = reduction.axes
    arrays = [x, *(_aligned(role, operand, x, axes) for role, operand in operands.items())]
    if not axes:  # Dask's tree needs an axis to reduce.
        arrays, axes, keepdims = [array[None] for array in arrays], (0,), False
        reduction = replace(reduction, axes=axes)
    arrays = [_sealed(array) for array in arrays]
    source = arrays[0]
    is_placed = reduction.needs_placement
    if is_placed:
        _need_sizes(name, x)
    steps = _Steps(reduction, tuple(operands), source.chunks if is_placed else ())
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
        split_every=dask.config.get("split_every", steps.fan_in(arrays[0])),
        concatenate=False,
        meta=np.empty((0,) * (source.ndim - (0 if keepdims else len(axes))), steps.block_dtype),
    )
    results = _sealed(results)
    return results if len(reduction.dtypes) == 1 else tuple(steps.split(results))


def _rescaled(block: Any, *coefficients: Array, result: np.dtype[Any]) -> Any:
    x = read(block).whole()
    found = _core.rescale(x.values, [np.array(each, order="C") for each in coefficients], result)
    return blanked(found, x)


def standardize(request: Request, axis: Axis, dtype: DTypeLike | None, correction: float) -> Any:
    x = request.x
    result = _core.standardize(np.zeros(1, x.dtype), None, None, dtype, correction, None).dtype
    coefficients = reduce("standardize", request, axis, True, None, correction)
    meta = np.empty((0,) * x.ndim, result)
    scores = dask_library(x).map_blocks(
        _rescaled,
        _sealed(x),
        *coefficients,
        result=result,
        token="axisfold-standardize",
        chunks=x.chunks,
        meta=meta,
    )
    return _sealed(scores)

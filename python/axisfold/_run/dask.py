"""Makes a graph of a recipe, for a lazy result of a Dask array."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from functools import partial
from operator import itemgetter, methodcaller
from typing import Any, TypeAlias

import dask
import numpy as np
from dask.base import tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer

from axisfold import _core
from axisfold._arrays import Array, dask_library, is_dask
from axisfold._extents.groups import known_codes
from axisfold._inputs.source import Axes, Block, Box
from axisfold._run.cuts import cohorts, distinct, long_runs, renumbered, replaced, with_halo
from axisfold._run.elementwise import chunked_like, sealed
from axisfold._run.layers import Start, joined, read_block
from axisfold._run.recipe import Carries, Recipe
from axisfold._run.shares import Share, new_share
from axisfold._run.statistic import Statistic

# Shares for each merge, unless the user has configured it. Small ones go in eights, for fewer
# tasks. Large ones go in pairs, so that at most one waits at each level of the tree: the sum of
# 100 maps of 4 MB then peaks at 59 MB, against 101 in eights and 65 for Dask's own.
_SMALL_FAN_IN, _LARGE_FAN_IN = 8, 2
# With a third as many outputs, the extra tasks of pairs make a call take 1.5 times as long.
_LARGE_OUTPUTS = 1 << 19

Index: TypeAlias = tuple[int, ...]  # Of a block.
Chunks: TypeAlias = list[tuple[int, ...]]
Lenders: TypeAlias = dict[int, list[tuple[int, slice]]]  # By axis: blocks, and their parts.
Task: TypeAlias = tuple[Any, ...]  # A function, and the keys of its arguments.


def run(recipe: Recipe, x: Any, operands: dict[str, Any], keepdims: bool) -> list[Any]:
    """The results. Each operand has the rank of x, and is a Dask array or a `Block`."""
    x = rechunked(recipe, x)
    graph = _Graph(recipe, x, operands, recipe.dropped_axes(x.ndim, keepdims))
    chunks = [
        (1,) if axis in recipe.axes and not recipe.keeps_shape else sizes
        for axis, sizes in enumerate(x.chunks)
    ]
    if recipe.cut == "carry" and x.numblocks[recipe.axes[0]] > 1:
        return graph.results(chunks, {at: graph.in_chain(at) for at in _indices(chunks)})
    if not (isinstance(recipe, Statistic) and recipe.merges):
        if recipe.groups is not None and not recipe.keeps_shape:
            chunks[recipe.axes[0]] = (len(recipe.groups),)
        return graph.results(chunks, {at: graph.with_halo(at) for at in _indices(chunks)})
    members = list(_indices([x.chunks[a] if a in recipe.axes else (1,) for a in range(x.ndim)]))
    plan: list[tuple[Any, list[int]]] = [(recipe.groups, list(range(len(members))))]
    kept_outputs = math.prod(map(max, chunks))
    if recipe.groups is not None:
        if not is_dask(codes := operands["codes"]):
            own = [codes.part_for(graph.box(index)).values for index in members]
            plan = cohorts(own, recipe.groups, kept_outputs * recipe.state_bytes)
        chunks[recipe.axes[0]] = tuple(len(cohort) for cohort, _ in plan)
        largest = tuple(map(max, chunks))
        recipe.allocated(largest, "C", f"a block of the result, of {len(recipe.groups)} groups,")
    tasks = {}
    for at in _indices(chunks):
        cohort, needed = plan[0 if recipe.groups is None else at[recipe.axes[0]]]
        kept = [0 if axis in recipe.axes else i for axis, i in enumerate(at)]
        blocks = [tuple(map(sum, zip(kept, members[i], strict=True))) for i in needed]
        fan_in = _fan_in(kept_outputs * (1 if cohort is None else len(cohort)))
        tasks[at] = graph.tree(at, cohort, blocks, fan_in)
    return graph.results(chunks, tasks)


def rechunked(recipe: Recipe, x: Any) -> Any:
    """`x` in chunks that the recipe can take."""
    # An axis of size 1 loses its empty chunks, or an operand that is cut along it would look like
    # one that is broadcast.
    if lone := {a: (1,) for a, sizes in enumerate(x.chunks) if sum(sizes) == 1 < len(sizes)}:
        x = x.rechunk(lone)
    is_whole = all(x.numblocks[axis] == 1 for axis in recipe.axes)
    if recipe.merges or is_whole or (recipe.cut == "halo" and not np.any(recipe.halo)):
        return x
    need_sizes(x)
    if recipe.cut == "halo":
        sides = zip(recipe.axes, recipe.halo, strict=True)
        return x.rechunk({axis: long_runs(x.chunks[axis], max(halo)) for axis, halo in sides})
    joined_axes: dict[int, Any] = dict.fromkeys(recipe.axes, -1)
    if recipe.cut == "carry":
        (axis,) = recipe.axes  # An empty block would end the chain.
        runs = long_runs([*filter(None, x.chunks[axis])] or [0], recipe.least_rows)
        if runs == x.chunks[axis]:
            return x
        joined_axes = {axis: runs}
    if x.size == 0:
        return x.rechunk(joined_axes)
    # The kept axes are cut finer only if a block would otherwise outgrow Dask's chunk size.
    choices = x.rechunk(joined_axes), x.rechunk(dict.fromkeys(range(x.ndim), "auto") | joined_axes)
    return max(choices, key=lambda array: math.prod(array.numblocks))


def need_sizes(array: Any, name: str = "x") -> None:
    if np.isnan(array.size):
        raise ValueError(
            f"this call needs the sizes of {name}'s chunks: call {name}.compute_chunk_sizes() first"
        )


def _indices(chunks: Chunks) -> Iterator[Index]:
    return itertools.product(*(range(len(sizes)) for sizes in chunks))


def _fan_in(outputs: float) -> int:
    usual = _LARGE_FAN_IN if outputs >= _LARGE_OUTPUTS else _SMALL_FAN_IN
    wanted = dask.config.get("split_every", None) or usual
    return max(int(math.prod(wanted.values()) if isinstance(wanted, dict) else wanted), 2)


class _Graph:
    """The tasks of one call. Those that end it give a list, with a block of each result."""

    def __init__(
        self, recipe: Recipe, x: Any, operands: dict[str, Any], dropped_axes: tuple[int, ...]
    ) -> None:
        if getattr(recipe, "x_shape", None) is not None:
            need_sizes(x)
        self._recipe, self._dropped_axes = recipe, dropped_axes
        arrays = {"x": x} | {
            role: each if role in recipe.by_group else _lazy(role, each, x)
            for role, each in operands.items()
        }
        self._roles, self._codes = [*arrays], operands.get("codes")
        if recipe.by_group:
            self._cohorts = np.cumsum([0, *arrays[recipe.by_group[0]].chunks[recipe.axes[0]]])
        self._arrays = [sealed(array) for array in arrays.values()]
        self._names = [next(flatten(array.__dask_keys__()))[0] for array in self._arrays]
        self._numblocks = [array.numblocks for array in self._arrays]
        self._steps = _Steps(recipe, [*arrays], dropped_axes)
        self._edges = [[0, *itertools.accumulate(sizes)] for sizes in x.chunks]
        self._is_placed = not np.isnan(x.size) and math.prod(x.numblocks) > 1
        self._token = tokenize(
            recipe, dropped_axes, [*arrays], self._names, dask.config.get("split_every", None)
        )
        self._tasks: dict[Any, Task] = {}

    def box(self, index: Index) -> Box:
        return tuple(slice(*edges[i : i + 2]) for edges, i in zip(self._edges, index, strict=True))

    def tree(self, at: Index, cohort: range | None, blocks: list[Index], fan_in: int) -> Task:
        """Merges the shares of these blocks into one block of the results."""
        steps, level = self._steps, 0
        tasks = [(partial(steps.share, cohort, self._start(i)), *self._keys(i)) for i in blocks]
        while len(tasks) > 1:
            step, merge = "merge" if level else "share", partial(steps.merged, cohort)
            keys = [
                self._add(step, (*at, level, i), (methodcaller("settled"), t))
                for i, t in enumerate(tasks)
            ]
            tasks = [(merge, keys[i : i + fan_in]) for i in range(0, len(keys), fan_in)]
            level += 1
        return (partial(steps.of_shares, cohort), tasks)

    def with_halo(self, index: Index) -> Task:
        """The task of a block that holds its slices whole, or borrows its neighbours' edges."""
        recipe, start, pieces = self._recipe, self._start(index), self._keys(index)
        own, lenders = [slice(None)] * len(index), {}
        for axis, halo in zip(recipe.axes, recipe.halo, strict=False):
            if any(halo) and self._numblocks[0][axis] > 1:
                covered, own[axis], lenders[axis] = with_halo(self._edges[axis], index[axis], halo)
                start = start and replaced(start, axis, covered.start)
        if lenders:
            pieces = [self._pieces(i, index, lenders, recipe.axes, {}) for i in range(len(pieces))]
        step = partial(self._steps.of_block, start, (..., *own) if lenders else ...)
        if recipe.by_group:
            step = partial(step, groups=self._choose_cohorts(index, pieces))
        return (step, *pieces)

    def _choose_cohorts(self, index: Index, pieces: list[Any]) -> list[range]:
        """Gives a block those chunks of the operands `by_group` that hold its groups."""
        assert self._codes is not None
        edges, axis = self._cohorts, self._recipe.axes[0]
        codes = distinct(self._codes.part_for(self.box(index)).values)
        needed = np.unique(np.searchsorted(edges, codes, "right") - 1).tolist() or [0]
        for array in map(self._roles.index, self._recipe.by_group):
            pieces[array] = [self._keys(replaced(index, axis, i))[array] for i in needed]
        return [range(edges[i], edges[i + 1]) for i in needed]

    def in_chain(self, index: Index) -> Task:
        """The task of a block that goes on from its neighbour, from which only a carry travels."""
        (axis,), step = self._recipe.axes, partial(self._steps.after, self._start(index))
        earlier = index[axis] + (1 if self._recipe.is_reversed else -1)
        carry = None
        if 0 <= earlier < self._numblocks[0][axis]:
            link = self._key("link", replaced(index, axis, earlier))
            carry = self._add("carry", index, (itemgetter(1), link))
        return (itemgetter(0), self._add("link", index, (step, carry, *self._keys(index))))

    def results(self, chunks: Chunks, tasks: dict[Index, Task]) -> list[Any]:
        recipe, rank = self._recipe, len(chunks)
        kept = [axis for axis in range(rank) if axis - rank not in self._dropped_axes]
        chunks = [*((size,) for size in recipe.leading), *(chunks[axis] for axis in kept)]
        ends = {
            (*[0] * len(recipe.leading), *(at[axis] for axis in kept)): self._add("end", at, task)
            for at, task in tasks.items()
        }
        shared = f"axisfold-{recipe.name}-blocks-{self._token}"
        graph = HighLevelGraph.from_collections(shared, self._tasks, self._arrays)
        results = []
        for i, (dtype, short) in enumerate(zip(recipe.dtypes, recipe.shorts, strict=True)):
            meta = np.empty((0,) * len(chunks), dtype)
            meta = np.ma.array(meta) if short is not None and short.fill is None else meta
            results.append(self._array(graph, shared, ends, i, tuple(chunks), meta))
        return results

    def _array(
        self, graph: Any, shared: str, ends: dict[Index, Any], result: int, chunks: Any, meta: Array
    ) -> Any:
        """The kinds of Dask array share no constructor, but each rebuilds itself from a graph."""
        da = dask_library(self._arrays[0])
        blank = da.zeros(tuple(map(len, chunks)), chunks=1)
        step = partial(_axisfold_result, self._token, result)
        template = da.map_blocks(step, blank, chunks=chunks, meta=meta)
        keys = list(flatten(template.__dask_keys__()))
        layer = MaterializedLayer({key: (itemgetter(result), ends[key[1:]]) for key in keys})
        name = keys[0][0]
        rebuild, arguments = template.__dask_postpersist__()
        layers, dependencies = {**graph.layers, name: layer}, {**graph.dependencies, name: {shared}}
        return rebuild(HighLevelGraph(layers, dependencies), *arguments)

    def _key(self, step: str, index: tuple[Any, ...]) -> Any:
        return (f"axisfold-{self._recipe.name}-{step}-{self._token}", *index)

    def _add(self, step: str, index: tuple[Any, ...], task: Task) -> Any:
        self._tasks[key := self._key(step, index)] = task
        return key

    def _start(self, index: Index) -> Start:
        return tuple(part.start for part in self.box(index)) if self._is_placed else None

    def _keys(self, index: Index) -> list[Any]:
        """The key of each array's block at `index`. An axis that is broadcast has one block."""
        return [
            (name, *(i if count > 1 else 0 for i, count in zip(index, counts, strict=True)))
            for name, counts in zip(self._names, self._numblocks, strict=True)
        ]

    def _pieces(
        self, array: int, index: Index, lenders: Lenders, axes: Axes, parts: dict[int, slice]
    ) -> Any:
        """The keys of a block and its halo, in a level of lists for each axis, for `joined`.

        An edge is cut by a task of its own, so that the rest of its block need not travel.
        """
        if not axes:
            key = self._keys(index)[array]
            box = tuple(parts.get(axis, slice(None)) for axis in range(len(index)))
            place = (array, *key[1:], repr(box))
            return self._add("edge", place, (partial(_edge, box), key)) if parts else key
        axis, rest = axes[0], axes[1:]
        if axis not in lenders or self._numblocks[array][axis] == 1:
            return [self._pieces(array, index, lenders, rest, parts)]
        return [
            self._pieces(
                array,
                replaced(index, axis, lender),
                lenders,
                rest,
                parts if lender == index[axis] else parts | {axis: part},
            )
            for lender, part in lenders[axis]
        ]


def _lazy(role: str, operand: Any, x: Any) -> Any:
    da = dask_library(x)
    if not is_dask(operand):
        sizes = zip(operand.shape, x.chunks, strict=True)
        chunks = tuple(own if size == sum(own) else -1 for size, own in sizes)
        return da.from_array(operand.as_numpy(), chunks, asarray=False)
    if dask_library(operand) is not da:
        raise TypeError(
            f"x is an array of {da.__name__}, and {role} one of {dask_library(operand).__name__}, "
            f"whose graphs do not mix: pass {role}.compute()"
        )
    return chunked_like(x, operand)


class _Steps:
    """What the tasks do. Each is given the pieces of x, and those of each operand."""

    def __init__(self, recipe: Any, roles: list[str], dropped_axes: tuple[int, ...]) -> None:
        self._recipe, self._roles, self._dropped_axes = recipe, roles, dropped_axes

    def share(self, cohort: range | None, start: Start, *pieces: Any) -> Share:
        block, operands = self._read(pieces)
        return new_share(self._recipe, cohort).add([block], operands, start)

    def merged(self, cohort: range | None, shares: list[Share]) -> Share:
        total = new_share(self._recipe, cohort)
        return functools.reduce(type(total).absorb, shares, total)

    def of_shares(self, cohort: range | None, shares: list[Share]) -> Any:
        return self._recipe.results(self.merged(cohort, shares).findings(), self._dropped_axes)

    def of_block(self, start: Start, own: Any, *pieces: Any, groups: Iterable[range] = ()) -> Any:
        """`own` is the index of the outputs that are not those of the halo.

        Operands that are `by_group` hold only these `groups`.
        """
        block, operands = self._read(pieces)
        if groups:
            held = np.concatenate([np.array(each, int) for each in groups])
            operands["codes"] = Block(renumbered(operands["codes"].values, held))
        findings = self._recipe.find(block, operands, start)
        return self._recipe.results([each[own] for each in findings], self._dropped_axes)

    def after(self, start: Start, carries: Carries | None, *pieces: Any) -> tuple[Any, Carries]:
        findings, carries = self._recipe.find_after(carries or (), *self._read(pieces), start)
        return self._recipe.results(findings, self._dropped_axes), carries

    def _read(self, pieces: tuple[Any, ...]) -> tuple[Block, dict[str, Block]]:
        blocks = {
            role: joined(_as_blocks(own, role), self._recipe.axes)
            for role, own in zip(self._roles, pieces, strict=True)
        }
        if self._recipe.groups is not None:  # If they are lazy, nobody has seen them yet.
            blocks["codes"] = Block(known_codes(blocks["codes"], "labels"))
            _core.count_groups(blocks["codes"].values, len(self._recipe.groups))
        return blocks.pop("x"), blocks


def _as_blocks(pieces: Any, role: str) -> Any:
    if isinstance(pieces, list):
        return [_as_blocks(each, role) for each in pieces]
    return read_block(pieces, role)


def _edge(index: Box, block: Any) -> Any:
    return block[index].copy()


def _axisfold_result(*_: Any) -> None:
    """It never runs. It and its arguments only give an array its name."""

"""Which blocks each part of a result needs. Dask and arrays on disk share these plans."""

import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np

from axisfold._arrays import Array

Halo = tuple[int, int]  # The elements before and after an output that it may cover.

# The states of a cohort take this much, unless that would read the blocks too often.
_COHORT_BYTES = 64 << 20
# How many cohorts a block serves, at most, on average. So the work grows only with the blocks.
_COHORTS_PER_BLOCK = 4


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The index of a part of one axis, and all of the others."""
    return (*[slice(None)] * axis, part)


def replaced(items: tuple[Any, ...], axis: int, item: Any) -> tuple[Any, ...]:
    return (*items[:axis], item, *items[axis + 1 :])


def cohorts(
    codes: Sequence[Array], groups: range, group_bytes: int
) -> list[tuple[range, list[int]]]:
    """Cuts the groups into ranges, which are computed apart. Each comes with the blocks it needs.

    `codes` are those of each block, and `group_bytes` is the size of one group's states. With
    sorted codes, or cyclic ones such as the day of the year, a cohort needs only a few blocks.
    """
    width = max(_COHORT_BYTES // max(group_bytes, 1), 1)
    if len(groups) <= width or len(codes) == 1:
        return [(groups, list(range(len(codes))))]
    held = [distinct(each) for each in codes]
    occupied = distinct(np.concatenate(held))
    while True:
        firsts = occupied[width::width]
        served = [distinct(np.searchsorted(firsts, each, "right")) for each in held]
        if sum(map(len, served)) <= _COHORTS_PER_BLOCK * len(codes):
            break
        width *= 2
    edges = [0, *firsts.tolist(), len(groups)]
    members: list[list[int]] = [[] for _ in edges[1:]]
    for block, own in enumerate(served):
        for cohort in own:
            members[cohort].append(block)
    # Even if all groups are empty, a block must tell the shape of the other axes.
    return [(range(*edges[i : i + 2]), each or [0]) for i, each in enumerate(members)]


def distinct(codes: Array) -> Array:
    """The groups among these codes, in rising order. Codes that lie close are counted unsorted."""
    codes = codes[codes >= 0].astype(np.int64, copy=False)
    if codes.size == 0 or (least := codes.min()) + codes.size <= codes.max():
        return np.unique(codes)
    return np.asarray(np.flatnonzero(np.bincount(codes - least)) + least)


def renumbered(codes: Array, held: Array) -> Array:
    """Each code's place among those that are `held`, which rise. No group stays no group."""
    return np.where(codes < 0, -1, held.searchsorted(codes))


def rows_of(cohort: range, codes: Array, axis: int) -> Array:
    """The indices along the axis at which a code lies in the cohort."""
    is_inside = (codes >= cohort.start) & (codes < cohort.stop)
    return np.flatnonzero(is_inside.any(tuple(a for a in range(codes.ndim) if a != axis)))


def long_runs(sizes: Sequence[int], least: int) -> tuple[int, ...]:
    """Joins neighbouring blocks until each but the last has `least` elements along their axis."""
    runs = [sizes[0]]
    for size in sizes[1:]:
        if runs[-1] < least:
            runs[-1] += size
        else:
            runs.append(size)
    return tuple(runs)


def with_halo(
    edges: Sequence[int], run: int, halo: Halo
) -> tuple[slice, slice, list[tuple[int, slice]]]:
    """For the outputs of a run: the elements that they cover, and their own place among those.

    Last come the runs that hold those elements, and which part of each. `edges` are the starts of
    the runs, and then the end.
    """
    first, end = max(edges[run] - halo[0], 0), min(edges[run + 1] + halo[1], edges[-1])
    lenders = range(
        min(bisect.bisect_right(edges, first) - 1, run),
        max(bisect.bisect_left(edges, end), run + 1),
    )
    parts = [
        (i, slice(max(first - edges[i], 0), min(end, edges[i + 1]) - edges[i])) for i in lenders
    ]
    return slice(first, end), slice(edges[run] - first, edges[run + 1] - first), parts

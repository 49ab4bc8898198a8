"""Runs a call on a `Source`: at once if it is one box, and otherwise a box at a time."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_axes
from axisfold._inputs.columns import Column, Table
from axisfold._inputs.source import Axes, Block, Box, Source
from axisfold._request import Request, explained, selected
from axisfold._states import OPERATORS, Reduction, slabs

# The statistics that are themselves elements of x, and so have its dtype.
_ELEMENTS = {"least", "greatest"}


def checked_axes(x: Source, axis: Axis) -> Axes:
    if type(axis) is not int and axis is not None:
        # Reducing one element makes the engine check `axis`, and word any error.
        _core.reduce("any", np.zeros((1,) * x.ndim, bool), axis, True, None, None, 0.0, None)
    return as_axes(axis, x.ndim)


def boxes_of(x: Source, reduced: Axes, uncut: Axes = ()) -> list[Box]:
    """The boxes in which to read `x`, or none if it is best read whole."""
    boxes = [] if 0 in x.shape else x.boxes(reduced, uncut)
    return boxes if len(boxes) > 1 else []


def by_outputs(boxes: list[Box], axes: Axes) -> Iterator[tuple[Box, list[Box]]]:
    """Each part of a result that keeps its reduced axes, with the boxes that hold its terms."""

    def outputs(box: Box) -> Box:
        return tuple([slice(None) if a in axes else part for a, part in enumerate(box)])

    return ((part, list(group)) for part, group in itertools.groupby(boxes, outputs))


def deliver(result: Array, out: Array | None) -> Any:
    """A finished result. It reaches `out` by a reduction of no axes, so the engine checks `out`."""
    if out is None:
        return result[()]
    copy = "sum" if result.dtype.kind == "c" else "max"
    return _core.reduce(copy, result, (), False, out, None, 0.0, None)


def reduce(
    name: str,
    request: Request,
    axis: Axis,
    keepdims: bool,
    out: Array | None,
    dtype: DTypeLike | None,
    correction: float,
) -> Any:
    x = request.x
    axes = () if isinstance(x, Block) else checked_axes(x, axis)
    if axes == (0,) and not request.operands and (columns := _columns_in_place(name, x)):
        reduction = Reduction.of(name, request, axis, dtype, correction)
        return _finished(_reduce_columns(reduction, x, columns), axes, keepdims, out)
    boxes = [] if isinstance(x, Block) else boxes_of(x, axes)
    if not boxes:
        block = x.whole()
        extras = request.scalars | selected(block, request.whole_operands())
        try:
            return _core.reduce(
                name, block.values, axis, keepdims, out, dtype, correction, extras or None
            )
        except ValueError as error:
            raise explained(error, block.present is not None) from None
    reduction = Reduction.of(name, request, axis, dtype, correction)
    request.align_operands(reduction.axes)
    shape = reduction.output_shape(x.shape)
    results = [np.empty(shape, each, x.order) for each in reduction.dtypes]
    for part, group in by_outputs(boxes, reduction.axes):
        for result, found in zip(results, _reduce_group(reduction, request, group), strict=True):
            result[part] = found
    return _finished(results, axes, keepdims, out)


def _finished(results: list[Array], axes: Axes, keepdims: bool, out: Array | None) -> Any:
    if not keepdims:
        results = [result.squeeze(axes) for result in results]
    return deliver(results[0], out) if len(results) == 1 else tuple(r[()] for r in results)


def _columns_in_place(name: str, x: Source) -> list[Column]:
    """The columns of `x`, if the engine can read them all in place. Otherwise none."""
    columns = x.columns if isinstance(x, Table) else [x] if isinstance(x, Column) else []
    if not columns or columns[0].ndim > 1 or x.shape[0] == 0 or x.dtype.kind == "c":
        return []
    takes_integers = x.dtype == np.float64 and _ELEMENTS.isdisjoint(OPERATORS[name].results)
    dtypes = {column.dtype for column in columns} - {x.dtype}
    return columns if all(takes_integers and dtype.kind in "biu" for dtype in dtypes) else []


def _reduce_columns(reduction: Reduction, x: Source, columns: list[Column]) -> list[Array]:
    """Every column in one native call. A call for each box would take up to twice as long."""
    pieces, dtypes = [column.pieces for column in columns], reduction.dtypes
    states = _core.states_of_columns(
        reduction.name, pieces, x.shape[0], dtypes[0], reduction.correction, dict(reduction.scalars)
    )
    results = [np.empty((len(states), 1), dtype) for dtype in dtypes]
    for at, state in enumerate(states):
        try:
            for i, result in enumerate(results):
                state.finish_into(i, result[at])
        except ValueError as error:
            box = (slice(0, x.shape[0]), slice(at, at + 1)) if x.ndim > 1 else None
            raise explained(error, True, box) from None
    return [result.reshape(1, *x.shape[1:]) for result in results]


def _reduce_group(reduction: Reduction, request: Request, boxes: list[Box]) -> Sequence[Array]:
    """Leaves a column of integers in a table of floats unrounded, wherever that matters."""
    statistics = set(reduction.statistics)
    if statistics.isdisjoint({*_ELEMENTS, "index"}):
        return _reduce_boxes(reduction, request, boxes, promotes=False)
    # States that hold elements merge only within one dtype. Rounding to the table's keeps the
    # order, so it suits the extremes. It can change an index or a deviation, so for those a single
    # column is tried unrounded first.
    is_one_column = isinstance(request.x, Table) and reduction.axes == (0,)
    if is_one_column and not statistics <= _ELEMENTS:
        # Integers with nothing selected have no extreme. As floats they have NaN.
        with contextlib.suppress(ValueError):
            return _reduce_boxes(reduction, request, boxes, promotes=False)
    return _reduce_boxes(reduction, request, boxes, promotes=True)


def _reduce_boxes(
    reduction: Reduction, request: Request, boxes: list[Box], promotes: bool
) -> Sequence[Array]:
    """The states are merged as they come, so only one box is in memory at a time.

    With `promotes`, each box is first converted to the dtype of the whole of x.
    """
    x = request.x
    totals: dict[int, _core.State] = {}
    for box in boxes:
        block = x.read(box).astype(x.dtype) if promotes else x.read(box)
        operands = selected(block, request.operands_in(box))
        shape = reduction.output_shape(block.shape)
        placement = (x.shape, [part.start for part in box]) if reduction.needs_placement else None
        try:
            if len(boxes) == 1:
                return reduction.at_once(block.values, operands)
            for i, slab in enumerate(slabs(shape)):
                state = reduction.state(block.values[slab], operands, slab, placement)
                totals[i] = _core.State.merged([totals[i], state]) if i in totals else state
        except ValueError as error:
            raise explained(error, block.present is not None, box) from None
    results = [
        np.empty(shape, block.dtype.newbyteorder("=") if statistic in _ELEMENTS else dtype)
        for statistic, dtype in zip(reduction.statistics, reduction.dtypes, strict=True)
    ]
    try:
        for slab, total in zip(slabs(shape), totals.values(), strict=True):
            for i, result in enumerate(results):
                total.finish_into(i, result[slab])
    except ValueError as error:
        raise explained(error, block.present is not None) from None
    return results


def whole_slices(x: Source, axis: Axis) -> tuple[Axes, list[Box]]:
    """The axes, and boxes that span them. Both are empty for an array in memory."""
    if isinstance(x, Block):
        return (), []
    axes = checked_axes(x, axis)
    return axes, boxes_of(x, axes, uncut=axes)


def map_slices(
    request: Request, boxes: list[Box], axes: Axes, step: Callable[[Block, dict[str, Block]], Array]
) -> Array:
    """For a function that needs its slices along `axes` whole, as each of `boxes` holds them.

    The last axes of `step`'s result are those of its block, with any size along `axes`.
    """
    x = request.x
    # A sample raises any error now, and gives the dtype that the result has for all of x.
    dtype = step(Block(np.ones((1,) * x.ndim, x.dtype)), {}).dtype
    request.align_operands(axes)
    result = None
    for part, (box,) in by_outputs(boxes, axes):
        block = x.read(box)
        try:
            found = step(block, request.operands_in(box))
        except ValueError as error:
            raise explained(error, block.present is not None, box) from None
        if result is None:
            sizes = zip(found.shape[-x.ndim :], x.shape, strict=True)
            shape = [own if a in axes else full for a, (own, full) in enumerate(sizes)]
            result = np.empty((*found.shape[: -x.ndim], *shape), dtype, x.order)
        index: Any = (..., *part)
        result[index] = found
    assert result is not None
    return result

"""Follows a recipe on a `Source`: at once if that is one block, and otherwise a box at a time."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Array
from axisfold._inputs.columns import Column, Marks
from axisfold._inputs.source import EXACT_LIMIT, Block, Box, Source, whole_box
from axisfold._inputs.tables import Table
from axisfold._run.cuts import along, cohorts, long_runs, replaced, rows_of, with_halo
from axisfold._run.layers import Start, joined, located
from axisfold._run.recipe import Carries, Recipe
from axisfold._run.shares import Share, new_share
from axisfold._run.statistic import Statistic

Operands = dict[str, Source]


def find(recipe: Recipe, x: Source, operands: Operands, out: Array | None = None) -> list[Array]:
    """The findings of all of x, whose rank the operands have. They may lie in `out`."""
    if isinstance(x, Block):
        blocks = {role: operand.whole() for role, operand in operands.items()}
        if isinstance(recipe, Statistic) and recipe.cut == "states":
            return new_share(recipe, recipe.groups).add([x], blocks, None).findings()
        return recipe.find(x, blocks, None, out)
    findings = recipe.new_findings(recipe.shape_for(x.shape, recipe.groups), x.order)
    if not (isinstance(recipe, Statistic) and recipe.merges):
        for region, boxes in _by_outputs(recipe, x):
            _find_along(recipe, x, operands, boxes, [each[region] for each in findings])
    elif not operands and _reads_columns_in_place(recipe, x):
        return _of_columns(recipe, x, (), findings)
    else:
        for region, boxes in _by_outputs(recipe, x):
            _merge_boxes(recipe, x, operands, boxes, [each[region] for each in findings])
    for kind, found in zip(recipe.kinds, findings, strict=False):
        if kind == "element":
            x.check_elements(found)
    return findings


def boxes_for(recipe: Recipe, x: Source) -> list[Box]:
    # A window over several axes goes strip by strip.
    uncut = recipe.axes[1:] if recipe.cut == "halo" else ()
    if recipe.cut == "slices" or (recipe.cut == "carry" and not x.is_stored):
        uncut = recipe.axes  # In memory, a whole line is quicker than carries.
    return [whole_box(x.shape)] if 0 in x.shape else x.boxes(recipe.axes, uncut)


def parts_for(operands: Operands, box: Box) -> dict[str, Block]:
    return {role: operand.part_for(box) for role, operand in operands.items()}


def _parts_of(recipe: Recipe, operands: Operands, box: Box) -> dict[str, Block]:
    """As `parts_for`, but operands that are `by_group` keep all their groups."""
    of_groups = replaced(box, recipe.axes[0], slice(None)) if recipe.by_group else box
    return {k: v.part_for(of_groups if k in recipe.by_group else box) for k, v in operands.items()}


def _by_outputs(recipe: Recipe, x: Source) -> Iterator[tuple[Any, list[Box]]]:
    """The index of each region of the findings, with the boxes that hold its terms."""

    def region(box: Box) -> Any:
        return (..., *(slice(None) if a in recipe.axes else part for a, part in enumerate(box)))

    return ((at, list(boxes)) for at, boxes in itertools.groupby(boxes_for(recipe, x), region))


def _start(x: Source, box: Box) -> Start:
    return None if box == whole_box(x.shape) else tuple(part.start for part in box)


def _store(found: list[Array], findings: list[Array], index: Any = ...) -> None:
    for each, whole in zip(found, findings, strict=False):
        whole[index] = each
        # An extreme of a column of integers among floats: see `Statistic.for_block`.
        if len(found) > len(findings) and each.dtype != whole.dtype:
            whole[index][~found[-1]] = np.nan


def _find_along(
    recipe: Recipe, x: Source, operands: Operands, boxes: list[Box], findings: list[Array]
) -> None:
    """One box with whole slices, or a line of boxes with halos or carries. Each is read once."""
    if len(boxes) == 1:
        return _find_in_turn(recipe, x, operands, boxes, findings)
    axis = recipe.axes[0]
    halo = recipe.halo[0] if recipe.cut == "halo" else (0, 0)
    # The outputs of a halo are computed and thrown away, so a run is much longer than that.
    least = 2 * sum(halo) if recipe.cut == "halo" else recipe.least_rows
    runs = long_runs([box[axis].stop - box[axis].start for box in boxes], least)
    edges = [0, *itertools.accumulate(runs)]
    rows = [slice(*pair) for pair in itertools.pairwise(edges)]
    if recipe.cut == "carry":
        boxes = [replaced(boxes[0], axis, run) for run in rows]
        return _find_in_turn(recipe, x, operands, boxes, findings)
    held: dict[int, Block] = {}
    for run in range(len(runs)):
        covered, own, parts = with_halo(edges, run, halo)
        held = {i: held[i] for i, _ in parts if i in held}
        for i, _ in parts[len(held) :]:
            (held[i],) = recipe.read(x, replaced(boxes[0], axis, rows[i]))
        block = joined([held[i][along(axis, part)] for i, part in parts], recipe.axes)
        box = replaced(boxes[0], axis, covered)
        found = recipe.find(block, _parts_of(recipe, operands, box), _start(x, box))
        at = len(recipe.leading) + axis
        _store([each[along(at, own)] for each in found], findings, along(at, rows[run]))
    return None


def _find_in_turn(
    recipe: Recipe, x: Source, operands: Operands, boxes: list[Box], findings: list[Array]
) -> None:
    """Each box goes on from the one before."""
    carries = Carries()
    for box in reversed(boxes) if recipe.is_reversed else boxes:
        (block,), parts = recipe.read(x, box), _parts_of(recipe, operands, box)
        if len(boxes) == 1:
            _store(recipe.find(block, parts, _start(x, box)), findings)
        else:
            found, carries = recipe.find_after(carries, block, parts, _start(x, box))
            _store(found, findings, along(recipe.axes[0], box[recipe.axes[0]]))


def _merge_boxes(
    recipe: Statistic, x: Source, operands: Operands, boxes: list[Box], findings: list[Array]
) -> None:
    """One cohort of groups after another, so that only its states are in memory."""
    if recipe.groups is None:
        return _store(_share_of(new_share(recipe, None), x, operands, boxes).findings(), findings)
    axis, codes = recipe.axes[0], [operands["codes"].part_for(box).values for box in boxes]
    group_bytes = findings[0].size // max(len(recipe.groups), 1) * recipe.state_bytes
    for cohort, members in cohorts(codes, recipe.groups, group_bytes):
        own = [boxes[i] for i in members]
        if cohort != recipe.groups:
            own = [_narrowed(boxes[i], axis, rows_of(cohort, codes[i], axis)) for i in members]
        found = _share_of(new_share(recipe, cohort), x, operands, own).findings()
        _store(found, findings, along(len(recipe.leading) + axis, slice(cohort.start, cohort.stop)))


def _narrowed(box: Box, axis: int, rows: Array) -> Box:
    first = box[axis].start
    return replaced(box, axis, slice(first + int(rows[0]), first + int(rows[-1]) + 1))


def _share_of(
    share: Share, x: Source, operands: Operands, boxes: list[Box], rows: int = 0
) -> Share:
    """Adds the boxes to `share`. In a stream, so many `rows` came before x."""
    for i, box in enumerate(boxes):
        start = (rows + box[0].start, *(part.start for part in box[1:])) if rows else _start(x, box)
        if i > 0:
            share.settled(is_total=True)
        share.add(share.recipe.read(x, box), parts_for(operands, box), start)
    return share


def find_in_stream(
    recipe: Statistic, x: Source, operands: Operands, later: Iterable[Source]
) -> list[Array]:
    """Reduces the rows of `x` and of the `later` batches, and holds only a few at a time."""
    findings = recipe.new_findings(recipe.shape_for(x.shape, None))
    later = (batch for batch in later if batch.shape[0])
    # Whether the first batch speaks for all. It does not for an index, which counts from the start
    # of the stream, nor for a check that a later batch's missing element would fail.
    is_alike = recipe.x_shape is None and not recipe.row.missing_fails
    if is_alike and not operands and _reads_columns_in_place(recipe, x):
        return _of_columns(recipe, x, later, findings)
    regions = [region for region, _ in _by_outputs(recipe, x)]
    totals, rows = [new_share(recipe, None) for _ in regions], 0
    refusals: dict[float, str] = {}
    for batch in itertools.chain([x], later):
        for total, (_, boxes) in zip(totals, _by_outputs(recipe, batch), strict=True):
            share = _share_of(new_share(recipe, None), batch, operands, boxes, rows)
            if "element" in recipe.kinds and len({*(x.column_dtypes or ())}) > 1:
                refusals |= _rounded_elements(recipe, batch, share.settled().findings())
            total.absorb(share).settled()
        rows += batch.shape[0]
    for region, total in zip(regions, totals, strict=True):
        _store(total.findings(), findings, region)
    for element in _large_elements(recipe, findings):
        if element in refusals:
            raise ValueError(refusals[element])
    return findings


def _large_elements(recipe: Recipe, findings: list[Array]) -> list[float]:
    pairs = zip(recipe.kinds, findings, strict=False)
    elements = [float(v) for kind, each in pairs if kind == "element" for v in each.flat]
    return [element for element in elements if abs(element) >= EXACT_LIMIT]


def _rounded_elements(recipe: Recipe, batch: Source, findings: list[Array]) -> dict[float, str]:
    """The error for each of a batch's extremes that is a rounded integer, in case it wins."""
    refusals = {}
    for element in _large_elements(recipe, findings):
        try:
            batch.check_elements(np.array([element]))
        except ValueError as error:
            refusals[element] = str(error)
    return refusals


def _columns_of(x: Source) -> list[Column]:
    return x.columns if isinstance(x, Table) else [x] if isinstance(x, Column) else []


def _reads_columns_in_place(recipe: Statistic, x: Source) -> bool:
    columns = _columns_of(x)
    if recipe.axes != (0,) or not columns or columns[0].ndim > 1 or x.shape[0] == 0:
        return False
    marks = {piece.marks for column in columns for piece in column.pieces}
    if recipe.row.orders or x.dtype.kind == "c":
        return False
    if Marks.NAN in marks and not recipe.row.missing_is_nan:
        return False
    if recipe.row.missing_fails and not marks <= {Marks.NONE, Marks.NAN}:
        return False
    takes_integers = x.dtype == np.float64 and "element" not in recipe.kinds
    dtypes = {column.dtype for column in columns} - {x.dtype}
    return all(takes_integers and dtype.kind in "biu" for dtype in dtypes)


def _of_columns(
    recipe: Statistic, x: Source, later: Iterable[Source], findings: list[Array]
) -> list[Array]:
    """Every column in one native call. A call for each box would take up to twice as long."""
    given, totals = (recipe.dtypes[0], recipe.correction, recipe.scalars), None
    for batch in itertools.chain([x], later):
        pieces = [column.pieces for column in _columns_of(batch)]
        states = _core.states_of_columns(recipe.name, pieces, batch.shape[0], *given)
        totals = [*map(_core.State.merged, zip(totals, states, strict=True))] if totals else states
    columns = [each.reshape(-1, 1) for each in findings]
    for at, state in enumerate(totals or ()):
        try:
            recipe.finish_into([state], [each[at] for each in columns])
        except ValueError as error:
            raise located(error, (0, at) if x.ndim > 1 else None, (x.shape[0], 1)) from None
    return findings

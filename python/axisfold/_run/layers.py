"""Blocks as the engine takes them. It knows no missing values, so they become part of `where`."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from axisfold import _core
from axisfold._arrays import Array
from axisfold._inputs import read
from axisfold._inputs.source import Axes, Block, concatenated
from axisfold._run.cuts import along, replaced

# The index in x of a block's first element. None if it is all of x, or if nobody knows.
Start: TypeAlias = tuple[int, ...] | None


class Layer(NamedTuple):
    """What the engine reads in one call. Most blocks make a single layer."""

    values: Array
    operands: dict[str, Array]  # By role, each with the rank of the values.
    flags: tuple[str, ...]  # What the engine must be told of `where`.
    start: Start

    @property
    def extras(self) -> dict[str, Any]:
        return self.operands | dict.fromkeys(self.flags, True)

    def part(self, axis: int, index: slice | Array) -> "Layer":
        """An operand that is broadcast along the axis stays whole."""
        at, size = along(axis, index), self.values.shape[axis]
        operands = {k: v[at] if v.shape[axis] == size else v for k, v in self.operands.items()}
        start = None
        if self.start is not None and isinstance(index, slice):
            start = replaced(self.start, axis, self.start[axis] + index.start)
        return Layer(self.values[at], operands, self.flags, start)


def selected(x: Block, operands: dict[str, Block]) -> dict[str, Array]:
    """The operands for `x.values`, where `where` also leaves out whatever is missing.

    An element is left out if its value is missing, or its weight, its mean, a bound or its `where`.
    """
    arrays = {role: operand.filled(0) for role, operand in operands.items()}
    masks = {} if x.present is None else {"x": x.present}
    for role, operand in operands.items():
        # A missing `where` or weight has been filled with 0, which leaves its element out already.
        if operand.present is not None and role not in ("where", "weights"):
            masks[role] = operand.present
    if not masks:
        return arrays
    if "where" in arrays:
        masks["where"] = arrays["where"]
        if arrays["where"].dtype != bool:
            raise TypeError(f"where has dtype {arrays['where'].dtype}, but must be bool")
    for role, mask in masks.items():
        if role != "x":
            _core.operand_axes(role, mask.shape, x.shape, ())
    first, *others = masks.values()
    for mask in others:
        first = np.asarray(first & mask)
    return arrays | {"where": first}


def layers_of(
    row: _core.Operator, x: Block, operands: dict[str, Block], start: Start
) -> list[Layer]:
    """Usually one. If missing elements fail a check, a second layer has NaN in their place."""
    if row.missing_is_nan:
        x = x.for_skipping_nan()
    if "partner" in operands:
        operands = operands | {"partner": operands["partner"].for_skipping_nan()}
    if row.missing_fails:  # A bound that is NaN fails, wherever it comes from.
        operands = {role: each.for_skipping_nan() for role, each in operands.items()}
    nans = np.broadcast_to(np.float32(np.nan), x.shape) if row.missing_fails else None
    if x.missing is not None and "where" not in (arrays := selected(Block(x.values), operands)):
        arrays["where"] = x.missing  # The container's own mask, with no copy.
        layer = Layer(x.values, arrays, ("inverts_where", "has_missing"), start)
        return [layer] if nans is None else [layer, Layer(nans, arrays, (), start)]
    arrays = selected(x, operands)
    layer = Layer(x.values, arrays, () if x.present is None else ("has_missing",), start)
    has_missing_bound = any(operands[k].present is not None for k in operands.keys() - {"where"})
    if nans is None or (x.present is None and not has_missing_bound):
        return [layer]
    fails = ~x.presence()
    if has_missing_bound:  # That leaves an element out, but does not excuse a NaN.
        fails = fails | (x.values != x.values)
    for mask in (x.covers, operands["where"].filled(False) if "where" in operands else True):
        fails = fails if mask is True else fails & mask
    return [layer, Layer(nans, arrays | {"where": np.asarray(fails)}, (), start)]


def without_elements(layer: Layer) -> Layer:
    """A layer of the same shape, in which nothing is selected."""
    operands = layer.operands | {"where": np.zeros((1,) * layer.values.ndim, bool)}
    return Layer(layer.values, operands, (), layer.start)


def joined(blocks: Any, axes: Axes) -> Block:
    """A block, or a list of them along the first of the axes, or lists of those along the next."""
    if isinstance(blocks, Block):
        return blocks
    return concatenated([joined(each, axes[1:]) for each in blocks], axes[0])


def read_block(block: Any, name: str = "x") -> Block:
    """Reads a block of a Dask array, which may be masked."""
    source = read(block, name)
    if source.unit is not None:
        raise TypeError(
            f"the blocks of {name} have a unit, which a lazy result would lose: "
            f"pass {name}.compute()"
        )
    return source.whole()


def located(error: ValueError, start: Start, shape: tuple[int, ...]) -> ValueError:
    """The engine counts positions within the block that it is given, so the message names that."""
    if start is None:
        return error
    place = ", ".join(f"{at}:{at + size}" for at, size in zip(start, shape, strict=True))
    return type(error)(f"{error} (in the block x[{place}])")

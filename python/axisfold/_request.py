"""The inputs of one call: checked against each other, and then as the engine takes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from axisfold._arrays import Array, is_dask
from axisfold._inputs import read
from axisfold._inputs.source import Axes, Block, Box, Source
from axisfold._inputs.units import check_out_unit, common_unit
from axisfold._scalars import Measure

_IN_THE_UNIT_OF_X = ("mean", "low", "high", "initial")


class Request:
    """`x` and each operand are a `Source`, or if `x` is a Dask array, may be one."""

    def __init__(self, x: Any, extras: dict[str, Any] | None = None, name: str = "x") -> None:
        self.is_lazy = is_dask(x)
        self.x: Any = x if self.is_lazy else read(x, name)
        self.operands: dict[str, Any] = {}
        self.scalars: dict[str, Any] = {}
        self.unit = None if self.is_lazy else self.x.unit
        self.weights_unit = None
        if extras:
            self._take_extras(name, extras)

    def _take_extras(self, name: str, extras: dict[str, Any]) -> None:
        units = {}
        for key, value in extras.items():
            if isinstance(value, Measure):
                self.scalars[key], units[key] = value
            elif isinstance(value, int | float):
                self.scalars[key] = value
            elif is_dask(value):
                self.operands[key] = value
            else:
                self.operands[key] = read(value, key)
                units[key] = self.operands[key].unit
                refuse_durations(self.operands[key], key)
        self.unit = common_unit({name: self.unit} | {k: units.get(k) for k in _IN_THE_UNIT_OF_X})
        self.weights_unit = units.get("weights")

    def checked_out(self, out: Any, statistic: str) -> Array | None:
        """A plain array over the memory of `out`, which may be of a subclass."""
        if out is None:
            return None
        if self.is_lazy:
            raise TypeError("x is a Dask array, so the result is lazy and out cannot receive it")
        plain = as_writable(out, "out")
        check_out_unit(out, statistic, self.unit, self.weights_unit)
        return plain

    def whole_operands(self) -> dict[str, Block]:
        return {role: operand.whole() for role, operand in self.operands.items()}

    def align_operands(self, axes: Axes) -> None:
        """Gives each operand the rank of `x`, so that `operands_in` can cut it."""
        for role, operand in self.operands.items():
            index = alignment(role, operand.shape, self.x.shape, axes)
            if operand.shape != self.x.shape:
                self.operands[role] = operand.whole()[index]

    def operands_in(self, box: Box) -> dict[str, Block]:
        return {role: _part_of(operand, box) for role, operand in self.operands.items()}


def refuse_durations(array: Any, name: str) -> None:
    if array.dtype.kind == "m":
        raise TypeError(
            f"{name} has dtype {array.dtype}, which this call does not take. "
            "Divide it by np.timedelta64(1, 's') to get seconds"
        )


def _part_of(operand: Source, box: Box) -> Block:
    own = zip(operand.shape, box, strict=True)
    return operand.read(tuple(slice(0, 1) if size == 1 else part for size, part in own))


def as_writable(out: Any, name: str) -> Array:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(out).__name__}")
    if hasattr(out, "mask"):
        raise TypeError(f"{name} is or holds a masked array, whose mask would not fit the result")
    return out.view(np.ndarray)


def alignment(role: str, shape: tuple[int, ...], x_shape: tuple[int, ...], axes: Axes) -> Any:
    """The index that gives an operand the rank of x, by the engine's rule."""
    first = len(x_shape) - len(shape)
    if role == "weights" and len(axes) == 1 and shape == (x_shape[axes[0]],):
        first = axes[0]
    sizes = zip(shape, x_shape[first:], strict=False)
    if first < 0 or any(size not in (1, full) for size, full in sizes):
        raise ValueError(f"{role} has shape {shape}, which does not broadcast to x's {x_shape}")
    own = range(first, first + len(shape))
    return (*(slice(None) if axis in own else None for axis in range(len(x_shape))), ...)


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
            alignment(role, mask.shape, x.shape, ())
    first, *others = masks.values()
    for mask in others:
        first = np.asarray(first & mask)
    return arrays | {"where": first}


def selected_in(
    block: Any, roles: Sequence[str], operands: Sequence[Any]
) -> tuple[Array, dict[str, Array]]:
    """The same for the blocks of Dask arrays, which may be masked."""
    x = read(block).whole()
    blocks = {role: read(each, role).whole() for role, each in zip(roles, operands, strict=True)}
    return x.values, selected(x, blocks)


def explained(error: ValueError, has_missing: bool, box: Box | None = None) -> ValueError:
    """The engine's message, told of what it does not see: missing values, and the block's place."""
    message = str(error)
    if has_missing:
        message = message.replace("where selects", "missing values and where leave")
    if box is not None:
        place = ", ".join(f"{part.start}:{part.stop}" for part in box)
        message += f" (in the block x[{place}])"
    return error if message == str(error) else type(error)(message)

"""The arguments of a call that most calls leave out, as the engine's `extras`."""

import operator
from typing import Any

import numpy as np

from axisfold._arrays import NO_VALUE, is_dask
from axisfold._extents.base import Extent
from axisfold._inputs import read
from axisfold._inputs.source import Block
from axisfold._run.short import Short


def as_extras(
    x: Any, where: Any, over: Any = None, fill: Any = None, **operands: Any
) -> dict[str, Any]:
    """The arguments that were given, by their roles. An operand stays lazy only if `x` is."""
    if where is not True:
        operands["where"] = where
    extras = {
        role: value if type(value) is np.ndarray else _operand(x, value, role)
        for role, value in operands.items()
        if value is not None and value is not NO_VALUE
    }
    if over is not None:
        if not isinstance(over, Extent):
            raise TypeError(
                f"over must be an extent, not {type(over).__name__}: pass Groups(key), "
                "Window(size), Prefix() or Decay(span=span)"
            )
        extras["over"] = over
    if fill is not None:
        if not hasattr(fill, "__index__") and not isinstance(fill, np.bool_):
            raise TypeError(f"fill must be an integer, not {fill!r}")
        extras["fill"] = Short(int(fill) if isinstance(fill, np.bool_) else operator.index(fill))
    return extras


def _operand(x: Any, value: Any, role: str) -> Any:
    """A plain array where that says everything, since the engine takes one with no detour."""
    if type(value) in (bool, int, float):
        return np.asarray(value)
    if is_dask(value) and is_dask(x):
        return value
    source = read(value, role)
    means_no_more = source.unit is None and source.labels is None and not source.may_miss
    return source.values if means_no_more and isinstance(source, Block) else source

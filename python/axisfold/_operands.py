"""The arrays of a call beside `x`, as the engine's `extras`."""

from typing import Any

import numpy as np

from axisfold._arrays import NO_VALUE, is_dask
from axisfold._inputs import read
from axisfold._inputs.source import Block


def operands(x: Any, where: Any, **others: Any) -> dict[str, Any]:
    """Those that are given, by their roles. One stays lazy only if `x` is."""
    if where is not True:
        others["where"] = where
    return {
        role: value if type(value) is np.ndarray else _operand(x, value, role)
        for role, value in others.items()
        if value is not None and value is not NO_VALUE
    }


def _operand(x: Any, value: Any, role: str) -> Any:
    """A plain array where that says everything, since the engine takes one with no detour."""
    if type(value) in (bool, int, float):
        return np.asarray(value)
    if is_dask(value) and is_dask(x):
        return value
    source = read(value, role)
    if isinstance(source, Block) and source.present is None and source.unit is None:
        return source.values
    return source

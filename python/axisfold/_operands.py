"""The arrays of a call beside `x`, as the engine's `extras`."""

from typing import Any

from axisfold._arrays import as_array, is_dask


def operands(x: Any, where: Any, **others: Any) -> dict[str, Any]:
    """Those that are given, by their roles. One stays lazy only if `x` is."""
    if where is not True:
        others["where"] = where
    lazy = is_dask(x)
    return {
        role: value if lazy and is_dask(value) else as_array(value, role)
        for role, value in others.items()
        if value is not None
    }

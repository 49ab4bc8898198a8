"""Where `_core.reduce` sends a call whose arrays are not plain NumPy arrays."""

from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Axis, as_array, is_dask, refuse_masked


def reduce(name: str, x: Any, axis: Axis, keepdims: bool, out: Any, *options: Any) -> Any:
    if is_dask(x):
        from axisfold import _dask

        return _dask.reduce(name, x, axis, bool(keepdims), out, *options)
    if out is None:
        return _core.reduce(name, as_array(x), axis, keepdims, None, *options)
    refuse_masked(out, "out")
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    _core.reduce(name, as_array(x), axis, keepdims, out.view(np.ndarray), *options)
    return out

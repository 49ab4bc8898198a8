"""Where `_core.reduce` sends a call whose arrays are not plain NumPy arrays."""

from typing import Any

from axisfold import _core
from axisfold._arrays import Axis, as_array, as_out, is_dask


def reduce(name: str, x: Any, axis: Axis, keepdims: bool, out: Any, *options: Any) -> Any:
    if is_dask(x):
        from axisfold import _dask

        return _dask.reduce(name, x, axis, bool(keepdims), out, *options)
    result = _core.reduce(name, as_array(x), axis, keepdims, as_out(out), *options)
    return result if out is None else out

"""Sends a reduction to the engine, or to Dask."""

from typing import Any

from numpy import ndarray
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_array, is_dask, refuse_masked

_CODES = _core.CODES


def reduce(
    name: str,
    x: Any,
    axis: Axis,
    keepdims: bool,
    out: Array | None,
    dtype: DTypeLike | None = None,
    correction: float = 0.0,
    extra: Any = None,
) -> Any:
    """`extra` is the mean of var and std, or the bounds of all_between."""
    if type(x) is not ndarray:
        if is_dask(x):
            from axisfold import _dask

            return _dask.reduce(name, x, axis, bool(keepdims), out, dtype, correction, extra)
        x = as_array(x)
    if out is not None:
        refuse_masked(out, "out")
    return _core.reduce(_CODES[name], x, axis, bool(keepdims), out, dtype, correction, extra)

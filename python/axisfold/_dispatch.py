"""Where `_core.reduce` sends a call whose arguments are not all plain."""

from typing import Any

from numpy.typing import DTypeLike

from axisfold import _blockwise, _durations
from axisfold._arrays import Axis, as_flag
from axisfold._request import Request
from axisfold._states import OPERATORS


def reduce(
    name: str,
    x: Any,
    axis: Axis,
    keepdims: Any,
    out: Any,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any] | None,
) -> Any:
    request, keepdims = Request(x, extras), as_flag(keepdims)
    plain_out = None if out is None else request.checked_out(out, OPERATORS[name].results[0])
    if request.is_lazy:
        from axisfold import _dask

        return _dask.reduce(name, request, axis, keepdims, dtype, correction)
    takes_durations = request.x.dtype.kind == "m"
    gives_duration = takes_durations and OPERATORS[name].results[0] in _durations.IN_TICKS
    if plain_out is not None and plain_out.dtype.kind == "m" and not gives_duration:
        raise TypeError(f"out has dtype {plain_out.dtype}, but this {name} is not a duration")
    run = _durations.reduce if takes_durations else _blockwise.reduce
    result = run(name, request, axis, keepdims, plain_out, dtype, correction)
    return result if out is None else out

"""The call behind the public quantiles, and those of the accessor `.af`."""

from typing import Any

from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_flag, is_plain
from axisfold._functions.extras import as_extras
from axisfold._run.call import Call
from axisfold._run.quantiles import Quantiles


def find_quantiles(
    x: Any,
    q: float | list[float],
    axis: Axis,
    method: str,
    skips_nan: bool,
    keepdims: bool = False,
    where: Any = True,
    out: Array | None = None,
    fill: int | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """A `dtype` of float64 keeps an interpolation between narrower floats from being rounded."""
    keepdims = keepdims if type(keepdims) is bool else as_flag(keepdims)
    extras = {} if where is True and fill is None else as_extras(x, where, fill=fill)
    mask = extras.get("where")
    if is_plain(x, mask, out) and fill is None:
        return _core.quantile(x, q, axis, keepdims, mask, method, skips_nan, out, dtype)
    call = Call(x, axis, extras)
    unit = call.unit_of("least")  # A quantile lies among the elements, as an extreme does.
    plain_out = call.checked_out(out, unit)
    results = call.run(Quantiles(call, q, method, skips_nan, dtype), keepdims)
    return call.delivered(results, [unit], out, plain_out)

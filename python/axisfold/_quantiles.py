"""The call behind the public quantiles, and those of the accessors."""

from typing import Any

from numpy.typing import DTypeLike

from axisfold._arrays import Array, Axis
from axisfold._core import reduce, shorthand
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras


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
    over: Extent | None = None,
    weights: Any = None,
) -> Any:
    """A `dtype` of float64 keeps an interpolation between narrower floats from being rounded."""
    name = "nanquantile" if skips_nan else "quantile"
    has_extras = where is not True or fill is not None or over is not None or weights is not None
    is_plain = not has_extras and keepdims is False and out is None and dtype is None
    if is_plain and method == "linear":
        found = shorthand(name, x, axis, 0.0, q, None, None, False)
        if found is not None:
            return found
    extras: dict[str, Any] = {"order": (q, method)}
    if has_extras:
        extras |= as_extras(x, where, over, fill, weights=weights)
    return reduce(name, x, axis, keepdims, out, dtype, 0.0, extras)

"""The call behind the public quantiles, and those of the accessors."""

from typing import Any

from numpy.typing import DTypeLike

from axisfold._arrays import Array, Axis
from axisfold._core import reduce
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
    extras: dict[str, Any] = {"order": (q, method)}
    if where is not True or fill is not None or over is not None or weights is not None:
        extras |= as_extras(x, where, over, fill, weights=weights)
    name = "nanquantile" if skips_nan else "quantile"
    return reduce(name, x, axis, keepdims, out, dtype, 0.0, extras)

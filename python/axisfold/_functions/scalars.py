"""Bounds, `initial` and `eps`: numbers that stand beside the elements of `x`.

`x` is a plain array, a Dask array or a `Source`. Each number comes out in its unit.
"""

import math
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from axisfold._arrays import as_float, holds_times
from axisfold._inputs import read_complete
from axisfold._inputs.source import EXACT_LIMIT, Block
from axisfold._inputs.units import in_unit, result_unit
from axisfold._run.ticks import in_ticks_of

# No smaller number overflows in any float dtype.
_FLOAT16_MAX = 65504.0


def as_initial(value: Any, x: Any) -> float:
    """A 64-bit integer stays one, a time becomes its ticks, and any other number a float."""
    if holds_times(x):
        time = in_unit(_unit_of(x), "x", read_complete(value, "initial"), "initial").whole()
        return int(in_ticks_of(x.dtype, "initial", time).values.item())
    value = _number(value, "initial", _unit_of(x))
    is_integer = isinstance(value, int) and -(2**63) <= value < 2**64
    return int(value) if is_integer else as_float(value, "initial")


def as_eps(value: Any, x: Any) -> float:
    if type(value) in (int, float) and value == 0:
        return 0.0
    if holds_times(x):
        raise TypeError(f"eps is {value!r}, but no dtype holds the square of a time: leave it out")
    unit = result_unit("variance", _unit_of(x))
    return as_float(_number(value, "eps", unit, "the variance"), "eps")


def as_bound(value: Any, name: str, x: Any) -> Any:
    """A 64-bit integer or a float that lets exactly the same elements through, or an array."""
    if type(x) is np.ndarray and x.dtype.kind in "biuf":  # Saves a small call half its time.
        if type(value) is float:
            return value if x.dtype.char == "d" else _rounded_to(x.dtype, value)
        if type(value) is int:
            return _inward(value, name, x.dtype.kind != "f")
    if has_axes(value) or holds_times(x):
        return Block(np.asarray(value)) if type(value) in (int, float) else value
    is_weak = type(value) is float
    value = _number(value, name, _unit_of(x))
    if isinstance(value, Decimal) and getattr(x, "holds_decimals", False):
        return float(value)  # As the elements were rounded.
    if not is_weak:
        return _inward(value, name, x.dtype.kind in "biu")
    dtypes = getattr(x, "column_dtypes", None) or [x.dtype]
    bounds = {dtype: _rounded_to(dtype, value) for dtype in {*dtypes}}
    if len({*bounds.values()}) == 1:
        return bounds[dtypes[0]]
    return Block(np.array([bounds[dtype] for dtype in dtypes]), None, x.unit)


def bound_array(bound: Any, x: Any) -> Any:
    """What `as_bound` gave, as an operand."""
    return Block(np.asarray(bound), None, _unit_of(x)) if type(bound) in (int, float) else bound


def _unit_of(x: Any) -> Any:
    return getattr(x, "unit", None)


def has_axes(bound: Any) -> bool:
    if hasattr(bound, "ndim"):
        return bool(bound.ndim)
    return hasattr(bound, "__len__") and not isinstance(bound, str | bytes)


def _rounded_to(dtype: np.dtype[Any], value: float) -> float:
    """As NumPy rounds a Python float beside an array. But no finite bound lets infinity through."""
    if dtype.char not in "efE":  # The last is bfloat16.
        return value
    if abs(value) < _FLOAT16_MAX:
        return _widened(dtype.type(value))
    with np.errstate(over="ignore"):
        nearest = _widened(dtype.type(value))
    return value if math.isinf(nearest) else nearest


def _inward(value: Any, name: str, integers: bool) -> float:
    """Rounds `low` up or `high` down, so that no element outside the exact bound passes."""
    if type(value) is int and abs(value) <= EXACT_LIMIT:
        return value if integers else float(value)
    if isinstance(value, float) or not hasattr(value, "as_integer_ratio"):
        return as_float(value, name)
    if value != value or abs(value) == math.inf:
        return float(value)
    exact, is_low = Fraction(*value.as_integer_ratio()), name == "low"
    # Beyond 2^53 every float64 is an integer, so an integer bound is exact for floats too.
    if integers or abs(exact) > EXACT_LIMIT:
        exact = Fraction(math.ceil(exact) if is_low else math.floor(exact))
        if -(2**63) <= exact < 2**64:
            return int(exact)
    nearest = float(min(max(exact, Fraction(-sys.float_info.max)), Fraction(sys.float_info.max)))
    outside = nearest < exact if is_low else nearest > exact
    return math.nextafter(nearest, math.inf if is_low else -math.inf) if outside else nearest


def _number(value: Any, name: str, unit: Any, owner: str = "x") -> Any:
    """The number in any library's array of rank 0, such as `x.max()`, in `unit`."""
    if isinstance(value, int | float | Decimal | Fraction | str) and not isinstance(
        value, np.generic
    ):
        if unit is None or isinstance(value, str):
            return value
    elif hasattr(value, "requires_grad") and value.ndim == 0:
        # PyTorch converts neither bfloat16 nor a tensor that requires grad by itself.
        is_narrow = value.is_floating_point() and value.element_size() < 4
        value = (value.float() if is_narrow else value).numpy(force=True)
    block = in_unit(unit, owner, read_complete(value, name), name).whole()
    if block.ndim > 0 or block.dtype.kind in "OU":
        return value
    number = block.values[()]
    if holds_times(block):
        raise TypeError(f"{name} must be a real number, as the elements of x are, not {value!r}")
    return _widened(number) if block.dtype.char in "fE" else number.item()


def _widened(value: Any) -> float:
    """Under `torch.set_flush_denormal(True)` the CPU widens a subnormal to 0. Its bits remain."""
    if (wide := float(value)) or value.dtype.char == "e":
        return wide
    bits = int(value.view(f"u{value.itemsize}")) << (32 - 8 * value.itemsize)
    return math.ldexp(bits & 0x7FFFFF, -149) * (-1 if bits >> 31 else 1)

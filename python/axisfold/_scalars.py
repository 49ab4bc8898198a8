"""Bounds and `initial`: numbers that stand beside the elements of `x`, and so stay exact."""

import math
import sys
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from axisfold._arrays import as_float
from axisfold._inputs import read_complete
from axisfold._inputs.source import EXACT_LIMIT


class Measure(NamedTuple):
    """A number with a unit. `Request` checks the unit and takes it off."""

    number: float
    unit: Any


def as_initial(value: Any) -> float | Measure:
    """A 64-bit integer stays one, and any other number becomes a float."""
    value, unit = _unwrapped(value, "initial")
    is_integer = isinstance(value, int) and -(2**63) <= value < 2**64
    number = int(value) if is_integer else as_float(value, "initial")
    return number if unit is None else Measure(number, unit)


def as_bound(value: Any, name: str, integers: bool) -> float | Measure:
    """A 64-bit integer or a float that lets exactly the same elements through."""
    if type(value) is float:
        return value
    if type(value) is int and abs(value) <= EXACT_LIMIT:
        return value if integers else float(value)
    value, unit = _unwrapped(value, name)
    number = _inward(value, name, integers)
    return number if unit is None else Measure(number, unit)


def _inward(value: Any, name: str, integers: bool) -> float:
    """Rounds `low` up or `high` down, so that no element outside the exact bound passes."""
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


def _unwrapped(value: Any, name: str) -> tuple[Any, Any]:
    """The number in any library's array of rank 0, such as `x.max()`, and its unit."""
    unit = None
    if type(value) in (int, float):
        return value, unit
    if hasattr(value, "requires_grad") and value.ndim == 0:
        # PyTorch converts neither bfloat16 nor a tensor that requires grad by itself.
        is_narrow = value.is_floating_point() and value.element_size() < 4
        value = (value.float() if is_narrow else value).numpy(force=True)[()]
    elif not isinstance(value, np.generic) and (block := read_complete(value, name)).ndim == 0:
        value, unit = (
            block.values.item() if block.dtype.kind in "OU" else block.values[()],
            block.unit,
        )
    if not isinstance(value, np.generic):
        return value, unit
    if value.dtype.kind in "mM":
        raise TypeError(
            f"{name} must be a real number, not {value!r}. Divide it and x by "
            "np.timedelta64(1, 's') to get seconds"
        )
    return _widened(value) if value.dtype.name in ("float32", "bfloat16") else value.item(), unit


def _widened(value: np.generic) -> float:
    """Under `torch.set_flush_denormal(True)` the CPU widens a subnormal to 0. Its bits remain."""
    if wide := float(value):  # type: ignore[arg-type]
        return wide
    bits = int(value.view(f"u{value.itemsize}")) << (32 - 8 * value.itemsize)
    return math.ldexp(bits & 0x7FFFFF, -149) * (-1 if bits >> 31 else 1)

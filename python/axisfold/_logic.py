"""Reductions that answer yes or no. Each stops reading once its answer is known."""

import math
import operator
import sys
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from axisfold._arrays import Array, Axis, as_array, as_float, as_scalar, is_dask
from axisfold._core import reduce


def all(
    x: ArrayLike, axis: Axis = None, *, keepdims: bool = False, out: Array | None = None
) -> Any:
    """Whether every element along `axis` is non-zero. NaN is non-zero, and no elements give True.

    `axis` is an integer, a tuple of them, or None for every axis; `()` reduces nothing. With
    `keepdims`, reduced axes stay, with size 1. `out` has the result's exact shape and dtype.

    >>> af.all([[1, 2], [0, 3]], axis=1)
    array([ True, False])
    """
    return reduce("all", x, axis, keepdims, out, None, 0.0, None)


def any(
    x: ArrayLike, axis: Axis = None, *, keepdims: bool = False, out: Array | None = None
) -> Any:
    """Whether some element along `axis` is non-zero. The arguments are those of `all`.

    >>> af.any([[0, 0], [0, 3]], axis=1)
    array([False,  True])
    """
    return reduce("any", x, axis, keepdims, out, None, 0.0, None)


def all_finite(
    x: ArrayLike, axis: Axis = None, *, keepdims: bool = False, out: Array | None = None
) -> Any:
    """Whether no element along `axis` is NaN or infinite. The arguments are those of `all`.

    >>> af.all_finite([[1.0, 2.0], [np.nan, 3.0]], axis=1)
    array([ True, False])
    """
    return reduce("all_finite", x, axis, keepdims, out, None, 0.0, None)


def all_between(
    x: ArrayLike,
    low: float,
    high: float,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
) -> Any:
    """Whether `low <= x <= high` for every element along `axis`. NaN fails.

    The bounds are scalars. They are compared exactly, not rounded to the dtype of `x` first.

    >>> af.all_between([[49.9, 50.1], [49.9, 51.0]], 49.8, 50.2, axis=1)
    array([ True, False])
    """
    array: Any = x if is_dask(x) else as_array(x)
    integers = array.dtype.kind in "biu"
    bounds = {"low": _bound(low, "low", integers), "high": _bound(high, "high", integers)}
    return reduce("all_between", array, axis, keepdims, out, None, 0.0, bounds)


def _bound(value: Any, name: str, integers: bool) -> float:
    """A 64-bit integer or a float that lets exactly the same elements through."""
    value = as_scalar(value, name)
    if isinstance(value, int | np.integer):
        exact = Fraction(operator.index(value))
    elif hasattr(value, "as_integer_ratio") and value == value and abs(value) != math.inf:
        exact = Fraction(*value.as_integer_ratio())
    else:
        return as_float(value, name)
    is_low = name == "low"
    if integers:
        exact = Fraction(math.ceil(exact) if is_low else math.floor(exact))
        if -(2**63) <= exact < 2**64:
            return int(exact)
    nearest = float(min(max(exact, Fraction(-sys.float_info.max)), Fraction(sys.float_info.max)))
    outside = nearest < exact if is_low else nearest > exact
    return math.nextafter(nearest, math.inf if is_low else -math.inf) if outside else nearest

"""Reductions that answer yes or no. Each stops reading once its answer is known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from axisfold._arrays import Array, Axis, is_dask
from axisfold._core import reduce
from axisfold._inputs import read
from axisfold._inputs.source import Block
from axisfold._operands import operands
from axisfold._scalars import Measure, as_bound


def all(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether every element along `axis` is non-zero. NaN is non-zero, and no elements give True.

    `axis` is an integer, a tuple of them, or None for every axis; `()` reduces nothing. With
    `keepdims`, reduced axes stay, with size 1. `out` has the result's exact shape and dtype.
    `where` is a mask that broadcasts to `x`: what it leaves out has no effect.

    >>> af.all([[1, 2], [0, 3]], axis=1)
    array([ True, False])
    """
    extras = None if where is True else operands(x, where)
    return reduce("all", x, axis, keepdims, out, None, 0.0, extras)


def any(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether some element along `axis` is non-zero. The arguments are those of `all`.

    >>> af.any([[0, 0], [0, 3]], axis=1)
    array([False,  True])
    """
    extras = None if where is True else operands(x, where)
    return reduce("any", x, axis, keepdims, out, None, 0.0, extras)


def all_finite(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether no element along `axis` is NaN or infinite. The arguments are those of `all`.

    >>> af.all_finite([[1.0, 2.0], [np.nan, 3.0]], axis=1)
    array([ True, False])
    """
    extras = None if where is True else operands(x, where)
    return reduce("all_finite", x, axis, keepdims, out, None, 0.0, extras)


def allnan(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether every element along `axis` is NaN. The arguments are those of `all`.

    >>> af.allnan([[np.nan, 2.0], [np.nan, np.nan]], axis=1)
    array([False,  True])
    """
    extras = None if where is True else operands(x, where)
    return reduce("allnan", x, axis, keepdims, out, None, 0.0, extras)


def anynan(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether some element along `axis` is NaN. The arguments are those of `all`.

    >>> af.anynan([[np.inf, 2.0], [np.nan, 3.0]], axis=1)
    array([False,  True])
    """
    extras = None if where is True else operands(x, where)
    return reduce("anynan", x, axis, keepdims, out, None, 0.0, extras)


def all_between(
    x: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
) -> Any:
    """Whether `low <= x <= high` for every element along `axis`. NaN fails.

    Each bound is a number, or an array that broadcasts to `x`. They are compared exactly, not
    rounded to the dtype of `x` first.

    >>> af.all_between([[49.9, 50.1], [49.9, 51.0]], 49.8, 50.2, axis=1)
    array([ True, False])
    >>> af.all_between([[49.9, 230], [50.1, 190]], [49.8, 207], [50.2, 253], axis=0)
    array([ True, False])
    """
    array: Any = x if type(x) is np.ndarray or is_dask(x) else read(x)
    integers = array.dtype.kind in "biu"
    if _has_axes(low) or _has_axes(high):
        low, high = _as_array(low, "low", integers), _as_array(high, "high", integers)
        extras = operands(array, where, low=low, high=high)
    else:
        extras = {} if where is True else operands(array, where)
        extras["low"] = as_bound(low, "low", integers)
        extras["high"] = as_bound(high, "high", integers)
    return reduce("all_between", array, axis, keepdims, out, None, 0.0, extras)


def _has_axes(bound: Any) -> bool:
    if hasattr(bound, "ndim"):
        return bool(bound.ndim)
    return hasattr(bound, "__len__") and not isinstance(bound, str | bytes)


def _as_array(bound: Any, name: str, integers: bool) -> Any:
    """The engine takes two numbers or two arrays."""
    if _has_axes(bound):
        return bound
    found = as_bound(bound, name, integers)
    return Block(np.array(found.number), None, found.unit) if isinstance(found, Measure) else found

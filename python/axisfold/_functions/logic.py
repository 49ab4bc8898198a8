"""Reductions that answer yes or no. Each stops reading once its answer is known."""

from typing import Any

from axisfold._arrays import Array, ArrayLike, Axis, Result, is_plain
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._functions.scalars import as_bound, bound_array
from axisfold._inputs import read_unless_lazy
from axisfold._typing import gives


@gives.truth
def all(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Result:
    """Whether every element along `axis` is non-zero.

    NaN is non-zero. It stops reading once the answer is known, and takes the
    [shared arguments][axisfold].

    Returns:
        Bools, which are True for no elements.

    Examples:
        >>> af.all([[1, 2], [0, 3]], axis=1)
        array([ True, False])
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    return reduce("all", x, axis, keepdims, out, None, 0.0, extras)


@gives.truth
def any(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Result:
    """Whether some element along `axis` is non-zero.

    NaN is non-zero. It stops reading once the answer is known, and takes the
    [shared arguments][axisfold].

    Returns:
        Bools, which are False for no elements.

    Examples:
        >>> af.any([[0, 0], [0, 3]], axis=1)
        array([False,  True])
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    return reduce("any", x, axis, keepdims, out, None, 0.0, extras)


@gives.truth
def all_finite(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Result:
    """Whether no element along `axis` is NaN, infinite or missing.

    It is `np.isfinite(x).all(axis)` without the temporary array, and stops reading once the answer
    is known. It takes the [shared arguments][axisfold].

    Returns:
        Bools, which are True for no elements.

    Examples:
        >>> af.all_finite([[1.0, 2.0], [np.nan, 3.0]], axis=1)
        array([ True, False])
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    return reduce("all_finite", x, axis, keepdims, out, None, 0.0, extras)


@gives.truth
def allnan(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Result:
    """Whether every element along `axis` is NaN or missing.

    It stops reading once the answer is known, and takes the [shared arguments][axisfold].

    Returns:
        Bools, which are True for no elements.

    Examples:
        >>> af.allnan([[np.nan, 2.0], [np.nan, np.nan]], axis=1)
        array([False,  True])
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    return reduce("allnan", x, axis, keepdims, out, None, 0.0, extras)


@gives.truth
def anynan(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Result:
    """Whether some element along `axis` is NaN or missing.

    It stops reading once the answer is known, and takes the [shared arguments][axisfold].

    Returns:
        Bools, which are False for no elements.

    Examples:
        >>> af.anynan([[np.inf, 2.0], [np.nan, 3.0]], axis=1)
        array([False,  True])
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    return reduce("anynan", x, axis, keepdims, out, None, 0.0, extras)


@gives.between
def all_between(
    x: ArrayLike,
    low: Any,
    high: Any,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Result:
    """Whether `low <= x <= high` for every element along `axis`.

    NaN and missing values fail. It stops reading once the answer is known, and takes the
    [shared arguments][axisfold].

    Args:
        low: A number, or an array that broadcasts to `x`. A Python float is first rounded to the
            dtype of `x`, as in NumPy. Any other bound is compared exactly.
        high: The upper bound, given in the same way.

    Returns:
        Bools, which are True for no elements.

    Examples:
        >>> af.all_between([[49.9, 50.1], [49.9, 51.0]], 49.8, 50.2, axis=1)
        array([ True, False])
        >>> af.all_between([[49.9, 230], [50.1, 190]], [49.8, 207], [50.2, 253], axis=0)
        array([ True, False])
    """
    array: Any = x if is_plain(x, None, None) else read_unless_lazy(x)
    low, high = as_bound(low, "low", array), as_bound(high, "high", array)
    if type(low) in (int, float) and type(high) in (int, float):
        extras = {} if where is True and over is None else as_extras(array, where, over)
        extras["low"], extras["high"] = low, high
    else:  # The engine takes two numbers or two arrays.
        low, high = bound_array(low, array), bound_array(high, array)
        extras = as_extras(array, where, over, low=low, high=high)
    return reduce("all_between", array, axis, keepdims, out, None, 0.0, extras)

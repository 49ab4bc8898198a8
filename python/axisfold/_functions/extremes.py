"""The least and the greatest element, and where they are."""

from typing import Any

from axisfold._arrays import NO_VALUE, Array, ArrayLike, Axis, Result, is_plain
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._functions.scalars import as_initial
from axisfold._inputs import read_unless_lazy
from axisfold._typing import gives


@gives.element
def min(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """The least element along `axis`.

    NaN propagates: [`nanmin`][axisfold.nanmin] leaves it out. -0 is below +0. It takes the
    [shared arguments][axisfold].

    Args:
        initial: One more element for every output. Without it, an empty axis is a `ValueError`.

    Returns:
        The minima, in the dtype of `x`. Where nothing is selected, a float is NaN, and an integer
        is as `fill` says.

    Examples:
        >>> af.min([[4, 2], [3, 5]], axis=0)
        array([3, 2])
        >>> af.min([4, 2, 3, 5], over=af.Window(2), fill=-1)
        array([-1,  2,  2,  3])
    """
    return _reduce("min", x, axis, keepdims, out, where, initial, over, fill)


@gives.element
def max(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """The greatest element along `axis`.

    NaN propagates: [`nanmax`][axisfold.nanmax] leaves it out. +0 is above -0. It takes the
    [shared arguments][axisfold].

    Args:
        initial: One more element for every output. Without it, an empty axis is a `ValueError`.

    Returns:
        The maxima, in the dtype of `x`. Where nothing is selected, a float is NaN, and an integer
        is as `fill` says.

    Examples:
        >>> af.max([[4.0, 2.0], [3.0, np.nan]], axis=1, initial=4.5)
        array([4.5, nan])
    """
    return _reduce("max", x, axis, keepdims, out, where, initial, over, fill)


@gives.element
def nanmin(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """The least element along `axis` that is not NaN.

    It takes the [shared arguments][axisfold], and `initial` as [`min`][axisfold.min] does.

    Returns:
        The minima, in the dtype of `x`. They are NaN where no value is left.

    Examples:
        >>> af.nanmin([[4.0, np.nan], [3.0, np.nan]], axis=0)
        array([ 3., nan])
    """
    return _reduce("nanmin", x, axis, keepdims, out, where, initial, over, fill)


@gives.element
def nanmax(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """The greatest element along `axis` that is not NaN.

    It takes the [shared arguments][axisfold], and `initial` as [`max`][axisfold.max] does.

    Returns:
        The maxima, in the dtype of `x`. They are NaN where no value is left.

    Examples:
        >>> af.nanmax([4.0, np.nan, 3.0])
        np.float64(4.0)
    """
    return _reduce("nanmax", x, axis, keepdims, out, where, initial, over, fill)


@gives.extremes
def minmax(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> tuple[Result, Result]:
    """The least and the greatest element along `axis`, from one pass over the data.

    It takes the [shared arguments][axisfold], and `initial` as [`min`][axisfold.min] does.

    Returns:
        The pair `(min, max)`.

    Examples:
        >>> af.minmax([4, 2, 3])
        (np.int64(2), np.int64(4))
    """
    least, greatest = _reduce("minmax", x, axis, keepdims, None, where, initial, over, fill)
    return least, greatest


@gives.extremes
def nanminmax(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> tuple[Result, Result]:
    """The least and the greatest element along `axis` that are not NaN, from one pass.

    It takes the [shared arguments][axisfold], and `initial` as [`min`][axisfold.min] does.

    Returns:
        The pair `(nanmin, nanmax)`.

    Examples:
        >>> af.nanminmax([4, np.nan, 3])
        (np.float64(3.0), np.float64(4.0))
    """
    least, greatest = _reduce("nanminmax", x, axis, keepdims, None, where, initial, over, fill)
    return least, greatest


@gives.integer
def argmin(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """Where the least element along `axis` is.

    Of equal elements the first wins, and the two zeros are equal. A NaN wins over any number:
    [`nanargmin`][axisfold.nanargmin] leaves it out. It takes the [shared arguments][axisfold].

    Returns:
        The indices, as int64. Over several axes, each is a row-major index into them, whatever the
        strides. With `over` it is still an index into `x`. Where nothing is selected, it is as
        `fill` says.

    Examples:
        >>> af.argmin([[4, 2, 2], [3, 5, 3]], axis=1)
        array([1, 0])
    """
    return _reduce("argmin", x, axis, keepdims, out, where, None, over, fill)


@gives.integer
def argmax(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """Where the greatest element along `axis` is.

    Of equal elements the first wins. A NaN wins over any number: [`nanargmax`][axisfold.nanargmax]
    leaves it out. It takes the [shared arguments][axisfold].

    Returns:
        The indices, as int64, counted as in [`argmin`][axisfold.argmin].

    Examples:
        >>> af.argmax([[4, 9], [7, 5]], where=[True, False])
        np.int64(2)
    """
    return _reduce("argmax", x, axis, keepdims, out, where, None, over, fill)


@gives.integer
def nanargmin(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """Where the least element along `axis` is, leaving NaN out.

    It takes the [shared arguments][axisfold].

    Returns:
        The indices, as int64, counted as in [`argmin`][axisfold.argmin]. Where no value is left, it
        is as `fill` says.

    Examples:
        >>> af.nanargmin([np.nan, np.inf, np.inf])
        np.int64(1)
    """
    return _reduce("nanargmin", x, axis, keepdims, out, where, None, over, fill)


@gives.integer
def nanargmax(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Result:
    """Where the greatest element along `axis` is, leaving NaN out.

    It takes the [shared arguments][axisfold].

    Returns:
        The indices, as int64, counted as in [`argmin`][axisfold.argmin]. Where no value is left, it
        is as `fill` says.

    Examples:
        >>> af.nanargmax([np.nan, 1.0, 3.0])
        np.int64(2)
    """
    return _reduce("nanargmax", x, axis, keepdims, out, where, None, over, fill)


def _reduce(
    name: str,
    x: Any,
    axis: Axis,
    keepdims: bool,
    out: Any,
    where: Any,
    initial: Any,
    over: Any,
    fill: Any,
) -> Any:
    if where is True and initial is None and over is None and fill is None:
        return reduce(name, x, axis, keepdims, out, None, 0.0, None)
    extras = as_extras(x, where, over, fill)
    if initial is not None and initial is not NO_VALUE:
        x = x if is_plain(x, None, None) else read_unless_lazy(x)
        extras["initial"] = as_initial(initial, x)
    return reduce(name, x, axis, keepdims, out, None, 0.0, extras)

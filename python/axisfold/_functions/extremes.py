"""The least and the greatest element, and where they are."""

from typing import Any

from numpy.typing import ArrayLike

from axisfold._arrays import NO_VALUE, Array, Axis, is_plain
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._functions.scalars import as_initial
from axisfold._inputs import read_unless_lazy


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
) -> Any:
    """The least element along `axis`, in the dtype of `x`. NaN propagates, and -0 is below +0.

    `initial` is one more element for every output. Without it, an empty axis raises `ValueError`.
    An output with nothing selected is NaN for floats. For integers it is `fill` if that is given,
    or else masked if `x` can hold missing values or `over` is given, or else a `ValueError`. The
    other arguments are those of `sum`.

    >>> af.min([[4, 2], [3, 5]], axis=0)
    array([3, 2])
    """
    return _reduce("min", x, axis, keepdims, out, where, initial, over, fill)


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
) -> Any:
    """The greatest element along `axis`. See `min`.

    >>> af.max([[4.0, 2.0], [3.0, np.nan]], axis=1, initial=4.5)
    array([4.5, nan])
    """
    return _reduce("max", x, axis, keepdims, out, where, initial, over, fill)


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
) -> Any:
    """As `min`, leaving NaN out. A slice with no other value gives NaN.

    >>> af.nanmin([[4.0, np.nan], [3.0, np.nan]], axis=0)
    array([ 3., nan])
    """
    return _reduce("nanmin", x, axis, keepdims, out, where, initial, over, fill)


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
) -> Any:
    """As `max`, leaving NaN out. A slice with no other value gives NaN.

    >>> af.nanmax([4.0, np.nan, 3.0])
    np.float64(4.0)
    """
    return _reduce("nanmax", x, axis, keepdims, out, where, initial, over, fill)


def minmax(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> tuple[Any, Any]:
    """`min` and `max`, from one pass.

    >>> af.minmax([4, 2, 3])
    (np.int64(2), np.int64(4))
    """
    least, greatest = _reduce("minmax", x, axis, keepdims, None, where, initial, over, fill)
    return least, greatest


def nanminmax(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> tuple[Any, Any]:
    """`nanmin` and `nanmax`, from one pass.

    >>> af.nanminmax([4, np.nan, 3])
    (np.float64(3.0), np.float64(4.0))
    """
    least, greatest = _reduce("nanminmax", x, axis, keepdims, None, where, initial, over, fill)
    return least, greatest


def argmin(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Any:
    """The index of the first least element along `axis`, or of the first NaN, as int64.

    Over several axes it is a row-major index into them, whatever the strides. The two zeros tie.
    With `over` it is still an index into `x`. An output with nothing selected is treated as one of
    integers is by `min`. The other arguments are those of `sum`.

    >>> af.argmin([[4, 2, 2], [3, 5, 3]], axis=1)
    array([1, 0])
    """
    return _reduce("argmin", x, axis, keepdims, out, where, None, over, fill)


def argmax(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Any:
    """The index of the first greatest element along `axis`, or of the first NaN. See `argmin`.

    >>> af.argmax([[4, 9], [7, 5]], where=[True, False])
    np.int64(2)
    """
    return _reduce("argmax", x, axis, keepdims, out, where, None, over, fill)


def nanargmin(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Any:
    """As `argmin`, never pointing at a NaN. A slice with no other value has nothing selected.

    >>> af.nanargmin([np.nan, np.inf, np.inf])
    np.int64(1)
    """
    return _reduce("nanargmin", x, axis, keepdims, out, where, None, over, fill)


def nanargmax(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Any:
    """As `argmax`, never pointing at a NaN. A slice with no other value has nothing selected.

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

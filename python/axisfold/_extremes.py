"""The least and the greatest element, and where they are."""

from typing import Any

from numpy.typing import ArrayLike

from axisfold._arrays import NO_VALUE, Array, Axis
from axisfold._core import reduce
from axisfold._operands import operands
from axisfold._scalars import as_initial


def min(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: float | None = None,
    where: ArrayLike = True,
) -> Any:
    """The least element along `axis`, in the dtype of `x`. NaN propagates, and -0 is below +0.

    `initial` is one more element for every output. Without it, an empty axis raises `ValueError`,
    and so do integers of which `where` selects none; floats then give NaN. The other arguments are
    those of `sum`.

    >>> af.min([[4, 2], [3, 5]], axis=0)
    array([3, 2])
    """
    return reduce("min", x, axis, keepdims, out, None, 0.0, _extras(x, where, initial))


def max(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: float | None = None,
    where: ArrayLike = True,
) -> Any:
    """The greatest element along `axis`. See `min`.

    >>> af.max([[4.0, 2.0], [3.0, np.nan]], axis=1, initial=4.5)
    array([4.5, nan])
    """
    return reduce("max", x, axis, keepdims, out, None, 0.0, _extras(x, where, initial))


def nanmin(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: float | None = None,
    where: ArrayLike = True,
) -> Any:
    """As `min`, leaving NaN out. A slice with no other value gives NaN.

    >>> af.nanmin([[4.0, np.nan], [3.0, np.nan]], axis=0)
    array([ 3., nan])
    """
    return reduce("nanmin", x, axis, keepdims, out, None, 0.0, _extras(x, where, initial))


def nanmax(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: float | None = None,
    where: ArrayLike = True,
) -> Any:
    """As `max`, leaving NaN out. A slice with no other value gives NaN.

    >>> af.nanmax([4.0, np.nan, 3.0])
    np.float64(4.0)
    """
    return reduce("nanmax", x, axis, keepdims, out, None, 0.0, _extras(x, where, initial))


def minmax(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    initial: float | None = None,
    where: ArrayLike = True,
) -> tuple[Any, Any]:
    """`min` and `max`, from one pass.

    >>> af.minmax([4, 2, 3])
    (np.int64(2), np.int64(4))
    """
    extras = _extras(x, where, initial)
    least, greatest = reduce("minmax", x, axis, keepdims, None, None, 0.0, extras)
    return least, greatest


def nanminmax(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    initial: float | None = None,
    where: ArrayLike = True,
) -> tuple[Any, Any]:
    """`nanmin` and `nanmax`, from one pass.

    >>> af.nanminmax([4, np.nan, 3])
    (np.float64(3.0), np.float64(4.0))
    """
    extras = _extras(x, where, initial)
    least, greatest = reduce("nanminmax", x, axis, keepdims, None, None, 0.0, extras)
    return least, greatest


def argmin(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Any:
    """The index of the first least element along `axis`, or of the first NaN, as int64.

    Over several axes it is a row-major index into them, whatever the strides. The two zeros tie.
    An output with nothing selected raises `ValueError`. The arguments are those of `sum`.

    >>> af.argmin([[4, 2, 2], [3, 5, 3]], axis=1)
    array([1, 0])
    """
    return reduce("argmin", x, axis, keepdims, out, None, 0.0, _extras(x, where, None))


def argmax(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Any:
    """The index of the first greatest element along `axis`, or of the first NaN. See `argmin`.

    >>> af.argmax([[4, 9], [7, 5]], where=[True, False])
    np.int64(2)
    """
    return reduce("argmax", x, axis, keepdims, out, None, 0.0, _extras(x, where, None))


def nanargmin(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Any:
    """As `argmin`, never pointing at a NaN. A slice with no other value raises `ValueError`.

    >>> af.nanargmin([np.nan, np.inf, np.inf])
    np.int64(1)
    """
    return reduce("nanargmin", x, axis, keepdims, out, None, 0.0, _extras(x, where, None))


def nanargmax(
    x: ArrayLike,
    axis: Axis = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Any:
    """As `argmax`, never pointing at a NaN. A slice with no other value raises `ValueError`.

    >>> af.nanargmax([np.nan, 1.0, 3.0])
    np.int64(2)
    """
    return reduce("nanargmax", x, axis, keepdims, out, None, 0.0, _extras(x, where, None))


def _extras(x: Any, where: Any, initial: Any) -> dict[str, Any] | None:
    if initial is None or initial is NO_VALUE:
        return None if where is True else operands(x, where)
    return operands(x, where) | {"initial": as_initial(initial)}

"""The least and the greatest element."""

from typing import Any

from numpy.typing import ArrayLike

from axisfold._arrays import Array, Axis, as_number
from axisfold._core import reduce


def min(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    initial: float | None = None,
) -> Any:
    """The least element along `axis`, in the dtype of `x`. NaN propagates, and -0 is below +0.

    `initial` is one more element for every output. Without it, an empty axis raises `ValueError`.
    The other arguments are those of `sum`.

    >>> af.min([[4, 2], [3, 5]], axis=0)
    array([3, 2])
    """
    return reduce("min", x, axis, keepdims, out, None, 0.0, _with_initial(initial))


def max(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    initial: float | None = None,
) -> Any:
    """The greatest element along `axis`. See `min`.

    >>> af.max([[4.0, 2.0], [3.0, np.nan]], axis=1, initial=4.5)
    array([4.5, nan])
    """
    return reduce("max", x, axis, keepdims, out, None, 0.0, _with_initial(initial))


def _with_initial(initial: Any) -> dict[str, Any] | None:
    return None if initial is None else {"initial": as_number(initial, "initial")}

"""Counts and summaries that leave NaN out, and standard scores."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis, as_correction, is_plain
from axisfold._core import reduce
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._functions.scalars import as_eps
from axisfold._inputs import read_unless_lazy


class Description(NamedTuple):
    """What `describe` returns."""

    count: Any  # type: ignore[assignment]  # It hides `tuple.count` on purpose.
    mean: Any
    std: Any
    min: Any
    max: Any


# Pickles name the class by its public path.
Description.__module__ = "axisfold"


def nancount(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Any:
    """How many elements along `axis` are not NaN, as int64. The arguments are those of `sum`.

    >>> af.nancount([[1.0, np.nan], [3.0, np.inf]], axis=0)
    array([2, 1])
    """
    extras = None if where is True and over is None else as_extras(x, where, over)
    return reduce("nancount", x, axis, keepdims, out, None, 0.0, extras)


def describe(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    where: ArrayLike = True,
    over: Extent | None = None,
    fill: int | None = None,
) -> Description:
    """`nancount`, `nanmean`, `nanstd`, `nanmin` and `nanmax`, from one pass.

    An output with no value has a count of 0, and NaN. Its integer extremes are as in `min`.

    >>> summary = af.describe([[1, 5], [3, np.nan]], axis=0)
    >>> summary.count, summary.std, summary.max
    (array([2, 1]), array([1., 0.]), array([3., 5.]))
    """
    is_plain = where is True and over is None and fill is None
    extras = None if is_plain else as_extras(x, where, over, fill)
    correction = as_correction(correction, ddof)
    return Description(*reduce("describe", x, axis, keepdims, None, None, correction, extras))


def standardize(
    x: ArrayLike,
    axis: Axis = None,
    *,
    eps: Any = 0,
    correction: float | None = None,
    ddof: float | None = None,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Any:
    """`(x - mean) / sqrt(var + eps)` along `axis`, in the shape of `x`. Integers give float64.

    The statistics leave out NaN, which stays NaN, and what `where` does not select, which is still
    standardized. A constant slice gives 0. The mean is not rounded first, so a large one costs no
    accuracy. With `over`, each element is set against its own group, window, prefix or decay.
    `out` may be `x`, unless the extent moves.

    >>> af.standardize(np.float32([2**24 - 1, np.nan, 2**24 - 2]))
    array([ 1., nan, -1.], dtype=float32)
    """
    correction = as_correction(correction, ddof)
    x = x if is_plain(x, None, None) else read_unless_lazy(x)
    extras = as_extras(x, where, over) | {"eps": as_eps(eps, x)}
    return reduce("standardize", x, axis, False, out, dtype, correction, extras)


def demean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    over: Extent | None = None,
) -> Any:
    """`x` less its mean along `axis`, which is not rounded first. The rest is as in `standardize`.

    >>> af.demean([1.0, 10.0, 3.0, np.nan], over=af.Groups(["Jan", "Feb", "Jan", "Feb"]))
    array([-1.,  0.,  1., nan])
    """
    return reduce("demean", x, axis, False, out, dtype, 0.0, as_extras(x, where, over) or None)

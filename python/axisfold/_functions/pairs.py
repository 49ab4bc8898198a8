"""Statistics of two variables: covariance, correlation and the least-squares line."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from axisfold._arrays import Array, Axis, as_correction, is_dask
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._run.pairs import reduce_pairs


@dataclass(frozen=True)
class Regression:
    """What `linregress` returns. It cannot be unpacked, since SciPy's tuple also has a p-value."""

    __module__ = "axisfold"  # Pickles name the class by its public path.

    slope: Any
    intercept: Any
    rvalue: Any
    stderr: Any
    count: Any


def cov(
    x: ArrayLike,
    y: ArrayLike,
    axis: Axis = None,
    *,
    correction: float | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Any:
    """The covariance along `axis`, of the pairs in which neither value is NaN or missing.

    The two broadcast against each other, or one has the sizes of the other's reduced axes, such as
    a series beside a cube. The divisor is the count less `correction`, which is 1 by default, and
    the result is NaN unless that is above 0. It has the operands' dtype if they share a float one.
    The other arguments are those of `var`.

    >>> af.cov([[1, 4], [2, np.nan], [3, 0]], [10, 20, 30], axis=0)
    array([ 10., -40.])
    """
    correction = 1.0 if correction is None and ddof is None else as_correction(correction, ddof)
    extras = _extras(x, y, where, weights, over)
    return reduce_pairs("cov", x, y, axis, keepdims, out, dtype, correction, extras)


def corr(
    x: ArrayLike,
    y: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Any:
    """Pearson's correlation, which is never outside [-1, 1]. It is NaN where either is constant.

    The arguments are those of `cov`.

    >>> af.corr(1e9 + np.array([1, 2, 3, 3, 3]), [2, 1, 0, 5, 7], over=af.Window(3)).round(2)
    array([  nan,   nan, -1.  ,  0.33,   nan])
    """
    extras = _extras(x, y, where, weights, over)
    return reduce_pairs("corr", x, y, axis, keepdims, out, dtype, 0.0, extras)


def linregress(
    x: ArrayLike,
    y: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> Regression:
    """The least-squares line of `y` on `x`, with SciPy's names. The arguments are those of `cov`.

    It is NaN where `x` is constant. `stderr` is that of the slope, and takes the sum of any
    `weights` for the count.

    >>> line = af.linregress([0, 1, 2], [[1, 5], [3, 5], [5, 5]], axis=0)
    >>> line.slope, line.intercept, line.rvalue
    (array([2., 0.]), array([1., 5.]), array([ 1., nan]))
    """
    extras = _extras(x, y, where, weights, over)
    return Regression(*reduce_pairs("linregress", x, y, axis, keepdims, None, dtype, 0.0, extras))


def _extras(x: Any, y: Any, where: Any, weights: Any, over: Any) -> dict[str, Any]:
    return as_extras(y if is_dask(y) else x, where, over, weights=weights)

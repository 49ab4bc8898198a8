"""Counts and summaries that leave NaN out, and standard scores."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike, DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_correction, as_float, is_plain
from axisfold._blockwise import deliver, map_slices, whole_slices
from axisfold._core import reduce
from axisfold._inputs.source import Block
from axisfold._missing import blanked
from axisfold._operands import operands
from axisfold._request import Request, selected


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
) -> Any:
    """How many elements along `axis` are not NaN, as int64. The arguments are those of `sum`.

    >>> af.nancount([[1.0, np.nan], [3.0, np.inf]], axis=0)
    array([2, 1])
    """
    extras = None if where is True else operands(x, where)
    return reduce("nancount", x, axis, keepdims, out, None, 0.0, extras)


def describe(
    x: ArrayLike,
    axis: Axis = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Description:
    """`nancount`, `nanmean`, `nanstd`, `nanmin` and `nanmax`, from one pass.

    Floats with no value give a count of 0 and NaN. Integers with none raise `ValueError`.

    >>> summary = af.describe([[1, 5], [3, np.nan]], axis=0)
    >>> summary.count, summary.std, summary.max
    (array([2, 1]), array([1., 0.]), array([3., 5.]))
    """
    extras = None if where is True else operands(x, where)
    correction = as_correction(correction, ddof)
    return Description(*reduce("describe", x, axis, keepdims, None, None, correction, extras))


def standardize(
    x: ArrayLike,
    axis: Axis = None,
    *,
    eps: float = 0,
    correction: float = 0,
    ddof: float | None = None,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    where: ArrayLike = True,
) -> Any:
    """`(x - mean) / sqrt(var + eps)` along `axis`, in the shape of `x`. Integers give float64.

    The statistics leave out NaN, which stays NaN, and what `where` does not select, which is still
    standardized. A constant slice gives 0. The mean is not rounded first, so a large one costs no
    accuracy. `out` may be `x`.

    >>> af.standardize(np.float32([2**24 - 1, np.nan, 2**24 - 2]))
    array([ 1., nan, -1.], dtype=float32)
    """
    correction = as_correction(correction, ddof)
    extras = operands(x, where) | {"eps": as_float(eps, "eps")}
    if is_plain(x, extras.get("where"), out):
        return _core.standardize(x, axis, out, dtype, correction, extras)  # type: ignore[arg-type]
    request = Request(x, extras)
    plain_out = request.checked_out(out, "score")
    if request.is_lazy:
        from axisfold import _dask

        return _dask.standardize(request, axis, dtype, correction)

    def of_block(block: Block, others: dict[str, Block], out: Array | None = None) -> Any:
        options = request.scalars | selected(block, others)
        return blanked(
            _core.standardize(block.values, axis, out, dtype, correction, options), block
        )

    axes, boxes = whole_slices(request.x, axis)
    if boxes:
        result = deliver(map_slices(request, boxes, axes, of_block), plain_out)
    else:
        result = of_block(request.x.whole(), request.whole_operands(), plain_out)
    return result if out is None else out

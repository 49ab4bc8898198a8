"""Exact medians and quantiles."""

from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_flag, is_plain
from axisfold._blockwise import deliver, map_slices, whole_slices
from axisfold._inputs import read_complete
from axisfold._inputs.source import Block
from axisfold._inputs.units import check_pure_number
from axisfold._operands import operands
from axisfold._request import Request, explained, selected

Method: TypeAlias = Literal["linear", "lower", "higher", "midpoint", "nearest"]


def median(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
) -> Any:
    """The median along `axis`: `quantile` with a `q` of 0.5. Integers give float64.

    >>> af.median([[7, 1, 2], [3, 4, 9]], axis=1)
    array([2., 4.])
    """
    return _quantile(x, 0.5, axis, keepdims, where, "linear", False, out)


def nanmedian(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
) -> Any:
    """The median of the values that are not NaN. See `median`.

    >>> af.nanmedian([7, np.nan, 2])
    np.float64(4.5)
    """
    return _quantile(x, 0.5, axis, keepdims, where, "linear", True, out)


def quantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
) -> Any:
    """The exact quantiles `q` along `axis`. NaN propagates, and `x` is not changed.

    `q` is a number from 0 to 1, or a sequence of them, whose axis comes first in the result. Where
    the position q * (count - 1) falls between two sorted values, `method` decides, as in NumPy.
    The result has the dtype of `x`, but integers give float64 with "linear" and "midpoint".

    Only the elements count where the bool `where` is true, which broadcasts to `x`. With none left,
    a float result is NaN and an integer result raises `ValueError`. The other arguments are those
    of `sum`. On a Dask array the result is lazy, and the reduced axes become one chunk.

    >>> af.quantile([1, 2, 3, 5], [0.25, 0.5, 1])
    array([1.75, 2.5 , 5.  ])
    >>> af.quantile([1, 2, 3, 5], 0.5, method="higher", where=[False, True, True, False])
    np.int64(3)
    """
    return _quantile(x, _as_levels(q), axis, keepdims, where, method, False, out)


def nanquantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
    where: ArrayLike = True,
    out: Array | None = None,
) -> Any:
    """The quantiles of the values that are not NaN. See `quantile`.

    >>> af.nanquantile([[1, np.nan, 5], [np.nan] * 3], 0.75, axis=1)
    array([ 4., nan])
    """
    return _quantile(x, _as_levels(q), axis, keepdims, where, method, True, out)


def _as_levels(q: Any) -> float | list[float]:
    if type(q) is float:
        return q
    if type(q) is list and {*map(type, q)} == {float}:
        return q
    block = read_complete(q, "q")
    check_pure_number("q", block.unit)
    levels = block.values
    if levels.dtype.kind not in "iuf" and levels.dtype.name != "bfloat16":
        raise TypeError(f"q must be a real number or a sequence of them, not {q!r}")
    if levels.ndim > 1:
        raise ValueError(f"q has shape {levels.shape}, but must be a number or have one axis")
    return levels.astype(float).tolist()  # type: ignore[no-any-return]


def _quantile(
    x: Any,
    q: float | list[float],
    axis: Axis,
    keepdims: bool,
    where: Any,
    method: str,
    skips_nan: bool,
    out: Array | None,
) -> Any:
    keepdims = keepdims if type(keepdims) is bool else as_flag(keepdims)
    extras = {} if where is True else operands(x, where)
    mask = extras.get("where")
    if is_plain(x, mask, out):
        return _core.quantile(x, q, axis, keepdims, mask, method, skips_nan, out)
    request = Request(x, extras)
    plain_out = request.checked_out(out, "least")
    of_block = partial(_of_block, q, axis, method, skips_nan, request.x.dtype)
    if request.is_lazy:
        from axisfold import _dask_quantiles

        mask = request.operands.get("where")
        return _dask_quantiles.quantile(request.x, q, axis, keepdims, mask, of_block)
    axes, boxes = whole_slices(request.x, axis)
    if boxes:
        kept = map_slices(request, boxes, axes, of_block)
        reduced = () if keepdims else tuple(a - request.x.ndim for a in axes)
        found = deliver(kept.squeeze(reduced), plain_out)
    else:
        block = request.x.whole()
        mask = selected(block, request.whole_operands()).get("where")
        try:
            found = _core.quantile(
                block.values, q, axis, keepdims, mask, method, skips_nan, plain_out
            )
        except ValueError as error:
            raise explained(error, block.present is not None) from None
    return found if out is None else out


def _of_block(
    q: float | list[float],
    axis: Axis,
    method: str,
    skips_nan: bool,
    dtype: np.dtype[Any],
    block: Block,
    others: dict[str, Block],
) -> Array:
    """With the reduced axes kept. `dtype` is that of all of x."""
    if method not in ("linear", "midpoint"):  # The result is an element, in the table's dtype.
        block = block.astype(dtype)
    mask = selected(block, others).get("where")
    return np.asarray(_core.quantile(block.values, q, axis, True, mask, method, skips_nan, None))

"""Histograms along any axes."""

import contextlib
import math
from functools import partial
from typing import Any

import numpy as np

from axisfold._arrays import (
    Array,
    ArrayLike,
    Axis,
    as_count,
    as_flag,
    as_float,
    dask_library,
    holds_times,
    is_dask,
    raw_ticks,
)
from axisfold._extents.base import Extent
from axisfold._functions.extras import as_extras
from axisfold._functions.extremes import nanminmax
from axisfold._functions.scalars import has_axes
from axisfold._inputs import read_complete
from axisfold._inputs.source import Block
from axisfold._inputs.units import in_unit, with_unit
from axisfold._run.call import Call
from axisfold._run.elementwise import mapped
from axisfold._run.layers import Layer
from axisfold._run.statistic import Statistic
from axisfold._run.ticks import as_ticks, in_ticks_of
from axisfold._typing import gives


@gives.histogram
def histogram(
    x: ArrayLike,
    bins: ArrayLike = 10,
    range: ArrayLike | None = None,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    over: Extent | None = None,
) -> tuple[Array, Array]:
    """Counts the elements along `axis` into bins: NumPy's histogram, for each output.

    A bin holds its lower edge, and the last also its upper. NaN is left out. It takes the
    [shared arguments][axisfold], but `over` takes only groups.

    Args:
        bins: The number of equal bins, or their edges. Times need the edges.
        range: The `(lower, upper)` ends of equal bins. By default they are the least and the
            greatest value of all of `x`, since all outputs share the edges.

    Returns:
        The pair `(counts, edges)`. The counts have the bins as their last axis. They are int64, or
        with `weights`, sums in float64.

    Examples:
        >>> counts, edges = af.histogram([[0, 1, 4], [3, np.nan, 4]], 2, axis=1)
        >>> counts.tolist(), edges
        ([[2, 1], [0, 2]], array([0., 2., 4.]))
    """
    call, keepdims = Call(x, axis, as_extras(x, where, over, weights=weights)), as_flag(keepdims)
    call.check_columns_agree()
    if isinstance(bins, str):
        raise TypeError(f"bins is {bins!r}: pass the edges that np.histogram_bin_edges gives")
    if has_axes(bins):
        edges = _in_unit_of(call, bins, "bins").copy()
        if holds_times(edges) and (falls := edges[1:][edges[1:] < edges[:-1]]).size:
            raise ValueError(f"bins falls to {falls[0]}, but its edges must never decrease")
        call.scalars["order"] = (*(raw_ticks(edges) if holds_times(edges) else edges).tolist(),)
        numbers = mapped(call.x, as_ticks, np.int64) if holds_times(edges) else call.x
        (counts,) = call.of(numbers).reduce("histogram", keepdims)
    elif holds_times(call.x):
        raise TypeError("x holds times, so bins must be the edges, such as np.arange gives")
    else:
        count = as_count(bins, "bins", 1)
        low, high = _whole_range(call) if range is None else _given_range(call, range)
        counts, edges = _in_even_bins(call, count, low, high, keepdims)
    counts = counts.transpose((*np.arange(1, counts.ndim).tolist(), 0))
    return with_unit(counts, call.weights_unit), with_unit(edges, call.unit)


def _in_even_bins(call: Call, count: int, low: Any, high: Any, keepdims: bool) -> tuple[Any, Any]:
    if not is_dask(low):
        edges, call.scalars["order"] = _even_edges(count, call.x.dtype, low, high)
        return call.reduce("histogram", keepdims)[0], edges
    call.scalars["order"] = (*range(count + 1),)  # So far, only their number is known.
    operands = call.aligned_operands() | {"low": low, "high": high}
    (counts,) = call.follow(_LazyRange("histogram", call, None, 0.0), operands, keepdims)
    edges = dask_library(low).map_blocks(
        partial(_edges_of_blocks, count),
        *(end.reshape(1) for end in (low, high)),
        chunks=((count + 1,),),
        meta=_edges_of_blocks(1, *np.zeros((2, 1), low.dtype))[:0],
    )
    return counts, edges


def _in_unit_of(call: Call, given: Any, name: str) -> Array:
    block = in_unit(call.unit, "x", read_complete(given, name), name).whole()
    if block.ndim != 1:
        raise ValueError(f"{name} has shape {block.shape}, but must have one axis")
    if holds_times(call.x):
        ticks: Array = in_ticks_of(call.x.dtype, name, block).values
        return np.asarray(ticks.view(call.x.dtype.newbyteorder("=")))
    if block.dtype.kind not in "biuf" and block.dtype.name != "bfloat16":
        raise TypeError(f"{name} has dtype {block.dtype}, but must hold real numbers, as x does")
    return block.values


def _given_range(call: Call, given: Any) -> tuple[Any, Any]:
    if not has_axes(given) or len(given) != 2:
        raise ValueError(f"range is {given!r}, but must be a pair (lower, upper)")
    # Each end keeps its own type, which decides the dtype of NumPy's edges.
    is_bare = call.unit is None and all(isinstance(end, int | float | np.number) for end in given)
    low, high = given if is_bare else _in_unit_of(call, given, "range")
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"range is ({low}, {high}), but must be finite, and not fall")
    if any(isinstance(end, int) and not -(2**63) <= end < 2**63 for end in (low, high)):
        return as_float(low, "range"), as_float(high, "range")
    return low, high


def _whole_range(call: Call) -> Any:
    """The least and the greatest value. If they are lazy, they have the rank of x."""
    call.x = call.x if is_dask(call.x) else call.x.loaded()
    if 0 in call.x.shape or call.x.dtype.kind == "c":  # The engine refuses complex numbers later.
        return 0, 1
    if isinstance(call.x, Block) and not call.may_miss and "where" not in call.operands:
        return nanminmax(call.x.values)  # A third of a small call's time is saved.
    whole = call.of(call.x, ["where"], fill=0)
    whole.extent, whole.axes = {}, (*range(call.x.ndim),)
    ends = whole.reduce("nanminmax", keepdims=is_dask(call.x))
    return ends if is_dask(call.x) else [end[()] for end in ends]


def _even_edges(count: int, dtype: np.dtype[Any], low: Any, high: Any) -> tuple[Array, Any]:
    """NumPy's edges, and those that the engine is given."""
    if low != low:  # There is no number.
        low, high = 0, 1
    if math.isinf(low) or math.isinf(high):
        raise ValueError(
            f"x reaches from {low} to {high}, so its bins need a finite range: pass it"
        )
    if dtype.kind not in "iuf":
        dtype = np.dtype("f4" if dtype.name == "bfloat16" else "f8")
        low, high = dtype.type(low), dtype.type(high)
    edges = np.array([np.nan])
    with np.errstate(all="ignore"), contextlib.suppress(ValueError):
        edges = np.histogram_bin_edges(np.empty(0, dtype), count, (low, high))
    if not np.isfinite(edges).all():
        raise ValueError(
            f"range is ({low}, {high}), too wide or too narrow for {count} equal bins of x's "
            "precision: pass the edges"
        )
    exact = edges.tolist()
    if dtype.kind in "iu" and all(isinstance(end, int | np.integer) for end in (low, high)):
        # A float may round a large integer inwards, past the very element that it came from.
        exact[0], exact[-1] = min(exact[0], int(low)), max(exact[-1], int(high))
    return edges, (*exact,)


def _edges_of_blocks(count: int, low: Array, high: Array) -> Array:
    return _even_edges(count, low.dtype, low[0], high[0])[0]


class _LazyRange(Statistic):
    """Each block makes the edges from its operands "low" and "high"."""

    def _extras(self, layer: Layer, groups: range | None) -> dict[str, Any]:
        extras = super()._extras(layer, groups)
        low, high = (extras.pop(end).flat[0] for end in ("low", "high"))
        return extras | {"order": _even_edges(self.leading[0], low.dtype, low, high)[1]}

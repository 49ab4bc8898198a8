"""NumPy's statistics of plain arrays, with its dtypes, memory orders and warnings."""

import inspect
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import axisfold as af
from axisfold._accelerate.routes import Route
from axisfold._arrays import NO_VALUE, as_axes
from axisfold._functions.quantiles import find_quantiles
from axisfold._hosts.checks import PICKING_METHODS, need, refuse_infinities

VERSIONS = ((2, 0), (2, 6))

_FLOATS = "efd"
_NUMBERS = "efdbhilqBHILQ"
_WARNINGS = {
    "nanmean": "Mean of empty slice",
    **dict.fromkeys(["nanvar", "nanstd"], "Degrees of freedom <= 0 for slice."),
    **dict.fromkeys(
        ["nanmin", "nanmax", "nanmedian", "nanquantile", "nanpercentile"],
        "All-NaN slice encountered",
    ),
}
# These releases round a scalar q to the data's dtype, and so may pick another element.
_ROUNDS_Q = np.lib.NumpyVersion(np.__version__) < "2.4.0"
# In their `nanquantile`, a first slice of NaN gives the whole result the dtype of the data.
_NAN_KEEPS_DTYPE = np.lib.NumpyVersion(np.__version__) < "2.5.5"
# From this length, `nanmedian` takes one slice at a time, which gives a result in C order.
_LONG_SLICE = 600
# On longer rows, NumPy finds extremes at the speed of memory.
_SHORT_ROW = 128
# With more bins, NumPy's histogram is as quick.
_MOST_EVEN_BINS, _MOST_UNEVEN_BINS = 2048, 6


def _check_array(a: Any, dtypes: str) -> None:
    need(type(a) is np.ndarray, "not a plain array")
    if a.dtype.char not in dtypes or not a.dtype.isnative:
        raise NotImplementedError(f"dtype {a.dtype.str}")
    need(a.size and a.ndim, "no elements, or no axes")


class _Call:
    """The arguments that all reductions share, and what NumPy does with a result."""

    def __init__(self, name: str, a: Any, axis: Any, keepdims: Any, dtypes: str) -> None:
        _check_array(a, dtypes)
        need(type(keepdims) is bool, "keepdims is not a bool")
        for each in axis if type(axis) is tuple else () if axis is None else (axis,):
            need(type(each) is int or isinstance(each, np.integer), "an unusual axis")
        self.name, self.a, self.keepdims = name, a, keepdims
        self.axes = as_axes(axis, a.ndim)
        self.length = math.prod([a.shape[i] for i in self.axes])
        self.kept = a.ndim - len(self.axes)
        need(self.length > 1, "slices of one element")

    def finish(self, result: Any, like_input: bool, warns_of_each: bool = False) -> Any:
        """Lays the result out as NumPy does, and gives its warning of slices with too few values.

        Handing those calls back would make any field with a land mask slower than it was. The
        warning comes last. If a filter makes it an error, the original then raises its own.

        Args:
            like_input: The kept axes lie in memory as they do in the input, and not in C order.
            warns_of_each: NumPy warns once for each such slice, and not once for the call.
        """
        a, axes = self.a, self.axes
        gaps = np.count_nonzero(result != result)
        if gaps:
            refuse_infinities(a)  # An infinity may be the cause, and has other warnings.
        leading = result.shape[: result.ndim - self.kept]  # The axis of several quantiles.
        if like_input and self.kept > 1:
            first = a[tuple(0 if i in axes else slice(None) for i in range(a.ndim))]
            laid_out = np.empty_like(first, result.dtype)
            if laid_out.strides != result.strides:
                laid_out[...] = result
                result = laid_out
        if self.keepdims:
            result = np.expand_dims(result, [len(leading) + i for i in axes])
        if gaps and self.name in _WARNINGS:
            for _ in range(gaps // math.prod(leading) if warns_of_each else 1):
                # Between here and the user lie the statistic, `serve` and the patch.
                warnings.warn(_WARNINGS[self.name], RuntimeWarning, stacklevel=5)
        return result


def _moment(
    name: str,
    a: Any,
    axis: Any = None,
    keepdims: Any = False,
    dtype: Any = None,
    where: Any = True,
    ddof: Any = 0,
    correction: Any = NO_VALUE,
) -> Any:
    # Integers have no NaN to take out first, so NumPy sums them quickly.
    call = _Call(name, a, axis, keepdims, _FLOATS if name == "nansum" else _NUMBERS)
    # In a wider dtype, NumPy is more exact than the engine promises to be.
    usual = a.dtype if a.dtype.kind == "f" else np.float64
    need(dtype is None or np.dtype(dtype) == usual, "dtype is not that of the result")
    need(np.geterr()["under"] == "ignore", "np.errstate watches for underflow")
    if correction is not NO_VALUE:
        need(ddof == 0, "both ddof and correction")
        ddof = correction
    need(type(ddof) in (int, float), "an unusual ddof")
    need(0 <= ddof < call.length, "no degrees of freedom")
    options = {"correction": ddof} if ddof else {}
    if where is not True:
        need(type(where) is np.ndarray and where.dtype == bool, "where is not a bool array")
        in_order = call.kept < 2 or (a.flags.c_contiguous and where.flags.c_contiguous)
        need(in_order, "where, with arrays that are not in C order")
    result = getattr(af, name)(a, call.axes, where=where, **options)
    need(where is True or af.all_finite(result), "where, with a result that is not finite")
    need(not np.count_nonzero(np.isinf(result)), "a result is infinite")  # It may overflow.
    return call.finish(result, like_input=True)


def _running_sum(name: str, a: Any, axis: Any = None) -> Any:
    _check_array(a, _FLOATS)
    need(axis is None or type(axis) is int, "an unusual axis")
    need(a.flags.c_contiguous, "not in C order")
    terms = a.ravel() if axis is None else a
    result = af.nansum(terms, axis or 0, over=af.Prefix(min_count=0))
    # NumPy warns of an overflow, and where infinities of both signs meet. Both show at the end.
    need(af.all_finite(np.take(result, -1, axis or 0)), "a result is not finite")
    return _in_c_order(result)


def _extreme(name: str, a: Any, axis: Any = None, keepdims: Any = False) -> Any:
    call = _Call(name, a, axis, keepdims, _FLOATS)
    # NumPy's inner loop spans the innermost axes that are all kept, or all reduced.
    row, is_reduced = 1, None
    for _, i in sorted((abs(step), i) for i, step in enumerate(a.strides) if a.shape[i] > 1):
        if is_reduced not in (None, i in call.axes):
            break
        row, is_reduced = row * a.shape[i], i in call.axes
    need(row <= _SHORT_ROW, "NumPy is as quick on long rows")
    return call.finish(getattr(af, name)(a, call.axes), like_input=True)


def _position(name: str, a: Any, axis: Any = None, keepdims: Any = False) -> Any:
    need(type(axis) is not tuple, "an unusual axis")
    call = _Call(name, a, axis, keepdims, _FLOATS)
    index = _in_c_order(getattr(af, name)(a, axis))
    found = np.take_along_axis(a, np.expand_dims(index, axis), axis) if call.kept else a.flat[index]
    # NumPy puts an infinity in the place of each NaN, which then ties with a true one.
    need(af.all_finite(found), "an infinity")
    return call.finish(index, like_input=False)


def _median(
    name: str, a: Any, axis: Any = None, keepdims: Any = False, overwrite_input: Any = False
) -> Any:
    call = _Call(name, a, axis, keepdims, _NUMBERS)
    need(not overwrite_input or a.flags.writeable, "overwrite_input on a read-only array")
    result = _in_c_order(getattr(af, name)(a, call.axes))
    like_input = name == "median" or call.length < _LONG_SLICE
    if like_input and len(call.axes) > 1 and call.kept > 1:
        # The order depends on whether NumPy can join those axes without a copy.
        need(a.flags.c_contiguous, "several axes of an array that is not in C order")
    return call.finish(result, like_input, warns_of_each=True)


def _masked_median(name: str, a: Any, axis: Any = None) -> Any:
    """Only along an axis of a table: that is the call by which scikit-learn imputes."""
    need(type(a) is np.ma.MaskedArray and a.ndim == 2, "not a masked table")
    need(type(axis) is int, "an unusual axis")
    _check_array(a.data, "fd")
    result = af.median(a.data, axis, where=~np.ma.getmaskarray(a))
    need(af.all_finite(result), "a result that is masked or not finite")
    return np.ma.MaskedArray(result, mask=np.ma.nomask if a.mask is np.ma.nomask else False)


def _quantile(
    name: str,
    a: Any,
    q: Any,
    axis: Any = None,
    keepdims: Any = False,
    overwrite_input: Any = False,
    method: Any = "linear",
) -> Any:
    call = _Call(name, a, axis, keepdims, _NUMBERS)
    need(not overwrite_input or a.flags.writeable, "overwrite_input on a read-only array")
    need(type(q) in (int, float, list, tuple, range, np.ndarray, np.float64), "an unusual q")
    levels = np.asarray(q)
    if name.endswith("percentile") and levels.dtype.kind in "iuf":
        levels = levels / 100
    need(levels.dtype == np.float64 and levels.size and levels.ndim < 2, "an unusual q")
    is_narrow = a.dtype.char in "ef"
    is_weak = type(q) in (int, float)  # It leaves the result's dtype to the data.
    need(not is_narrow or np.__version__ != "2.4.0", "this NumPy has other dtypes")
    if _ROUNDS_Q and is_narrow and isinstance(q, int | float):
        need(is_weak and method == "linear" and a.dtype.char == "f", "this NumPy rounds q")
    # NumPy interpolates NaN beside an infinity, even at no distance from a value.
    refuse_infinities(a)
    skips_nan = name.startswith("nan")
    dtype = np.float64 if is_narrow and not is_weak and method not in PICKING_METHODS else None
    result = find_quantiles(a, levels.tolist(), call.axes, method, skips_nan, dtype=dtype)
    is_scalar = levels.ndim == 0 and (skips_nan or call.kept == 0)  # A lone NaN is never widened.
    if dtype and (is_scalar or (skips_nan and _NAN_KEEPS_DTYPE)) and np.isnan(result.flat[0]):
        result = result.astype(a.dtype)
    if skips_nan and levels.ndim:  # NumPy then stores each slice's quantiles side by side.
        result = np.moveaxis(_in_c_order(np.moveaxis(result, 0, -1)), -1, 0)
    else:
        result = _in_c_order(result)
    return call.finish(result, like_input=False, warns_of_each=True)


def _in_c_order(result: Any) -> Any:
    return np.ascontiguousarray(result) if result.ndim else result


def _histogram(
    name: str, a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    _check_array(a, _NUMBERS.replace("e", ""))  # In float16, NumPy can miss the right bin.
    need(not hasattr(range, "__next__"), "range is an iterator")  # NumPy may yet need it whole.
    if weights is not None:
        _check_array(weights, "d")
        need(weights.shape == a.shape, "weights of another shape")
    if isinstance(bins, str):
        need(bins != "stone", "a rule that may warn")
    elif np.ndim(bins) == 0:
        need(bins <= _MOST_EVEN_BINS, "NumPy is as quick with so many bins")
    elif len(bins) > _MOST_UNEVEN_BINS + 1:
        with np.errstate(all="raise"):
            widths = np.diff(bins)
            is_even = len(widths) <= _MOST_EVEN_BINS and np.ptp(widths) <= widths[0] / 1000
        need(is_even, "NumPy is as quick with so many bins")
    with np.errstate(all="raise"):  # Whatever NumPy would warn of hands the call back.
        edges = np.histogram_bin_edges(a, bins, range, weights)
        _check_array(edges, _NUMBERS)
        if a.dtype.kind != "f" or edges.dtype.kind != "f":  # NumPy compares those in float64.
            need(max(-edges[0].item(), edges[-1].item()) < 2**53, "edges beyond 2^53")
        counts = af.histogram(a, edges, weights=weights)[0].copy()  # Only an owner can `resize`.
        return (counts / np.diff(edges).astype(float) / counts.sum() if density else counts), edges


def _size(a: Any) -> int:
    """What is no array or list counts as large, so that the report names its type as the reason."""
    return a.size if isinstance(a, np.ndarray) else len(a) if type(a) is list else sys.maxsize


def _route(owner: Any, name: str, statistic: Callable[..., Any], least: int) -> Route:
    """Binds arguments by NumPy's own signature. Any that `statistic` lacks must be the default."""
    parameters = inspect.signature(getattr(owner, name)).parameters.values()
    defaults = {each.name: each.default for each in parameters}
    positional = [each.name for each in parameters if each.kind != each.KEYWORD_ONLY]
    known = set(inspect.signature(statistic).parameters)

    def serve(*args: Any, **kwargs: Any) -> Any:
        need(len(args) <= len(positional), "too many arguments")
        given = dict(**dict(zip(positional, args, strict=False)), **kwargs)
        given = {key: value for key, value in given.items() if value is not defaults[key]}
        if not given.keys() <= known:
            raise NotImplementedError(f"{min(given.keys() - known)} is given")
        return statistic(name, **given)

    return Route(owner, name, serve, _size, least)


def routes() -> list[Route]:
    """`make bench ARGS="--part accelerate-numpy"` checks these sizes."""
    table: list[tuple[str, Callable[..., Any], int]] = [
        ("nansum", _moment, 100_000),
        ("nancumsum", _running_sum, 200_000),
        ("var std", _moment, 20_000),
        ("nanmean nanvar nanstd", _moment, 2_000),
        ("nanmin nanmax", _extreme, 2_000_000),
        ("nanargmin nanargmax", _position, 200_000),
        ("median nanmedian", _median, 1_000),
        ("quantile percentile nanquantile nanpercentile", _quantile, 500),
        ("histogram", _histogram, 100_000),
    ]
    found = [_route(np, name, how, least) for names, how, least in table for name in names.split()]
    return [*found, _route(np.ma, "median", _masked_median, 1_000)]

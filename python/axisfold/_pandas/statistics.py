"""The statistics of one block's columns, whole or by group, under pandas' conventions."""

from typing import Any

import numpy as np

import axisfold as af
from axisfold._arrays import Array
from axisfold._functions.quantiles import find_quantiles
from axisfold._hosts.checks import has_infinity, refuse_if
from axisfold._pandas.blocks import Block
from axisfold._pandas.host import VERSION, hand_back_if

INTERPOLATIONS = ("linear", "lower", "higher", "midpoint", "nearest")
FEWEST_FOR_SHAPE = {"skew": 3, "kurt": 4}


def hand_back_infinities(values: Array) -> None:
    """pandas warns where one arises by overflow, or is subtracted from another and gives NaN."""
    hand_back_if(lambda: has_infinity(values), "it holds an infinity")


def count(block: Block, over: Any = None) -> Array:
    if block.is_numeric and not block.is_nullable:
        return _rows(af.nancount(block.values, 0, over=over))
    return _rows(af.sum(block.present(), 0, over=over))


def aggregate(
    name: str,
    block: Block,
    over: Any = None,
    skipna: bool = True,
    ddof: int = 1,
    min_count: int = 0,
    dtype: Any = None,
) -> tuple[Array, Any]:
    """A row of results for each group, or one row, and which of them are missing."""
    x, given = block.values, {"axis": 0, "where": block.where, "over": over}
    is_float = x.dtype.kind == "f"
    missing: Any = False
    nan = "nan" if skipna else ""
    if name in ("sum", "prod"):
        results = _total(name, nan, x, given)
    elif name in ("min", "max", "first", "last"):
        function = getattr(af, name if name in ("first", "last") else nan + name)
        results = function(x, **given, **({} if is_float else {"fill": 0}))
        min_count = max(min_count, int(not is_float and (block.is_nullable or over is not None)))
    elif name == "mean":
        results = getattr(af, nan + name)(x, dtype=dtype, **given)
    elif name == "median":
        results = find_quantiles(x, 0.5, method="midpoint", skips_nan=skipna, dtype=dtype, **given)
    elif name in FEWEST_FOR_SHAPE:
        results, min_count = shape(name, x, given, dtype), FEWEST_FOR_SHAPE[name]
        if not skipna and is_float:
            missing = _rows(af.anynan(x, **given))
    else:
        function = getattr(af, nan + ("var" if name == "var" else "std"))
        results, min_count = function(x, ddof=ddof, dtype=dtype, **given), 0 if skipna else ddof + 1
    results = _rows(results)
    if name == "sem":
        results /= np.sqrt(np.maximum(count(block, over), 1))
    if min_count > 0:
        missing = missing | (count(block, over) < min_count)
    if not skipna and block.is_nullable:
        missing = missing | ~_rows(af.all(block.where, 0, over=over))
    return results, missing


def _rows(results: Any) -> Array:
    return np.atleast_2d(results)


def _total(name: str, nan: str, x: Array, given: dict[str, Any]) -> Any:
    if x.dtype.kind == "f":
        return getattr(af, nan + name)(x, **given)
    try:
        return getattr(af, name)(x, **given, fill=0)
    except OverflowError:
        refuse_if(name == "prod", "a product of integers overflows")
    # pandas' sums wrap around, modulo 2^64. Fewer than 2^31 halves of integers cannot overflow.
    high, low = (af.sum(half, **given, fill=0) for half in (x >> 32, x & 0xFFFFFFFF))
    return np.add(np.left_shift(high, 32), low)


def shape(name: str, x: Array, given: dict[str, Any], dtype: Any = None, flat: float = 0) -> Any:
    """Skewness or kurtosis. Before pandas 3.1, that of a constant is `flat`, and not NaN."""
    results = (af.skew if name == "skew" else af.kurtosis)(x, bias=False, dtype=dtype, **given)
    if VERSION < (3, 1) and af.anynan(results):
        results[af.nanvar(x, dtype=np.float64, **given) == 0] = flat
    return results


def truth(name: str, block: Block, over: Any, skipna: bool) -> Array:
    """`any` or `all`. To the engine, as to pandas without `skipna`, a NaN is true."""
    refuse_if(block.is_nullable and not skipna, "it is three-valued logic")
    skips_nan = name == "any" and skipna and block.values.dtype.kind == "f"
    where = block.present() if skips_nan else block.where
    return _rows(getattr(af, name)(block.values, 0, where=where, over=over))


def position(name: str, block: Block, over: Any, skipna: bool) -> Array:
    """The rows of `idxmin` or `idxmax`."""
    function = af.nanargmin if name == "idxmin" else af.nanargmax
    refuse_if(not skipna and not block.present().all(), f"{name} meets a missing value")
    rows = _rows(function(block.values, 0, where=block.where, over=over, fill=-1))
    refuse_if(rows.min() < 0, f"{name} finds no value in a row, a column or a group")
    return rows


def checked_quantiles(q: Any, interpolation: Any) -> list[float]:
    refuse_if(interpolation not in INTERPOLATIONS, f"interpolation is {interpolation!r}")
    given = np.atleast_1d(q)
    is_valid = given.ndim == 1 and given.size and given.dtype.kind in "iuf"
    refuse_if(not (is_valid and ((given >= 0) & (given <= 1)).all()), "q is not from 0 to 1")
    return [float(each) for each in given]


def quantiles(block: Block, q: list[float], method: str, over: Any = None) -> tuple[Array, Any]:
    """The results, with the axis of q first, and which are missing, without that axis.

    An interpolated quantile is float64.
    """
    x, picks = block.values, method not in ("linear", "midpoint")
    refuse_if(x.dtype.kind == "b", "it is a quantile of bools")
    hand_back_infinities(x)
    is_integer = picks and x.dtype.kind != "f"
    more: dict[str, Any] = {"fill": 0} if is_integer else {} if picks else {"dtype": np.float64}
    results = find_quantiles(x, q, 0, method, True, where=block.where, over=over, **more)
    return results, is_integer and count(block, over) == 0


def cumulative(name: str, block: Block, by: Any, skipna: bool) -> tuple[Array, Any]:
    """`cumsum` and its relatives, and which results are missing."""
    x, name, over = block.values, name.removeprefix("cum"), af.Prefix(by=by)
    is_float = x.dtype.kind == "f"
    given, nan = {"axis": 0, "where": block.where, "over": over}, "nan" if skipna else ""
    if name in ("sum", "prod"):
        hand_back_infinities(x)
        results = _total(name, nan, x, given)
        hand_back_infinities(results[-1])  # An overflow shows at the end.
    else:
        results = getattr(af, nan + name)(x, **given, **({} if is_float else {"fill": 0}))
    if block.is_nullable:
        return results, ~(block.where if skipna else af.all(block.where, 0, over=over))
    return results, is_float and skipna and bool(af.anynan(x)) and np.isnan(x)


def reversed_order(x: Array) -> Array:
    return -x if x.dtype.kind == "f" else ~x


def ranks(
    block: Block, over: Any, method: Any, ascending: bool, na_option: Any, pct: bool
) -> Array:
    refuse_if(method not in ("average", "min", "max", "dense", "first"), f"method is {method!r}")
    refuse_if(na_option not in ("keep", "top", "bottom"), f"na_option is {na_option!r}")
    is_faulty = VERSION < (3, 0) and block.is_nullable and not block.where.all()
    refuse_if(is_faulty, "pandas 2 ranks the gaps of nullable columns")
    x, where = block.values if ascending else reversed_order(block.values), block.where
    if na_option != "keep" and not (present := block.present()).all():
        # Ranks keep the order and the ties of any values, and leave room on either side.
        x = af.rank(x, 0, method="min", where=where)
        x, where = np.where(present, x, 0 if na_option == "top" else np.inf), True
    method = "ordinal" if method == "first" else method
    return np.asarray(af.rank(x, 0, method=method, pct=pct, where=where, over=over))


def filled(name: str, block: Block, by: Any, limit: int | None) -> Any:
    """`ffill` or `bfill`, of any dtype but object, whose type pandas may change."""
    fill, source = getattr(af, name), block.source
    refuse_if(limit is not None and limit < 1, "limit is below 1")
    if block.is_nullable:
        rows = np.ma.masked_array(np.arange(len(source)), ~block.present()[:, 0])
        return source.take(fill(rows, limit=limit, by=by, fill=-1), allow_fill=True)
    if block.values.dtype.kind == "f":
        return fill(block.values, 0, limit=limit, by=by)
    refuse_if(by is not None and by.codes.min() < 0, "a key is missing beside integers")
    return block.values.copy("K")

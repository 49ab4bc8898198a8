"""The reductions of a Series or a DataFrame, its quantiles and its summary."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.formats.format import format_percentiles

import axisfold as af
from axisfold._arrays import Array
from axisfold._hosts.checks import refuse_if
from axisfold._pandas import statistics
from axisfold._pandas.blocks import Block, as_one_block, assembled, blocks_of, by_block, numeric
from axisfold._pandas.host import VERSION, as_scalar, hand_back_if, is_along_rows

_ONE_ROW = pd.RangeIndex(1)
# Of an Arrow column pandas asks Arrow, which defines the others in ways of its own.
_AS_IN_ARROW = ("sum", "mean", "var", "std", "min", "max", "count", "idxmin", "idxmax")


def _reduced(obj: Any, name: str, axis: Any, compute: Callable[[Block], Any]) -> Any:
    """A frame's result for each column or row, from a function that gives one row for a block."""
    if is_along_rows(obj, axis):
        results = compute(as_one_block(obj).transposed())
        return pd.Series(results[0], obj.index.view(), copy=False).__finalize__(obj)
    blocks = blocks_of(obj, any_dtype=name == "count")
    results = [compute(each) for each in blocks]
    if all(isinstance(each, np.ndarray) and each.dtype == results[0].dtype for each in results):
        row = np.empty(obj.shape[1], results[0].dtype)
        for block, each in zip(blocks, results, strict=True):
            row[block.positions] = each[0]
        return pd.Series(row, obj.columns.view(), copy=False).__finalize__(obj)
    return assembled(obj, blocks, results, _ONE_ROW).iloc[0].rename(None).__finalize__(obj)


def _as_number(obj: Any, name: str, skipna: bool, compute: Callable[[Block], Any]) -> Any:
    block = as_one_block(obj)
    whole = block if obj.ndim == 1 else Block(block.source.ravel("K")[:, None], block.positions)
    value = compute(whole).ravel()[0]
    if value is pd.NA:
        return value
    if not np.isfinite(value):  # Then pandas may warn, and its type depends on the way it took.
        hand_back_if(lambda: True, "the result is not finite")
        return value
    return as_scalar(value, name, block.source.dtype, skipna)


def reduce(
    obj: Any,
    name: str,
    *,
    axis: Any = 0,
    skipna: bool = True,
    numeric_only: bool = False,
    ddof: int = 1,
    min_count: int = 0,
) -> Any:
    def compute(block: Block) -> Any:
        refuse_if(block.is_arrow and name not in _AS_IN_ARROW, f"it is Arrow's own {name}")
        hand_back_if(lambda: block.is_arrow, "Arrow is as quick")
        is_short = ddof > 1 and block.is_nullable and statistics.count(block).min() <= ddof
        refuse_if(is_short, "a nullable column has too few values for ddof")
        results, missing = statistics.aggregate(name, block, None, skipna, ddof, min_count)
        if name not in ("min", "max") and not af.all_finite(results):
            statistics.hand_back_infinities(results)  # It may have overflowed.
            statistics.hand_back_infinities(block.values)
            hand_back_if(lambda: name == "median" and VERSION < (3, 1), "a median is NaN")
            is_narrow = name == "median" and results.dtype == np.float32 and not skipna
            is_unsure = is_narrow and VERSION < (3, 1) and af.anynan(results)
            refuse_if(is_unsure, "its dtype depends on where the NaN is")
        if block.is_arrow and name not in ("min", "max") and results.dtype.kind == "f":
            results = results.astype(np.float64)
        return block.like(results, missing)

    obj = numeric(obj, numeric_only)
    if obj.ndim == 1:
        is_along_rows(obj, axis)
    elif axis is not None:
        return _reduced(obj, name, axis, compute)
    else:
        is_deprecated = VERSION < (3, 0) and name in ("sum", "prod", "var", "std", "sem")
        refuse_if(is_deprecated, "axis=None is deprecated")
    return _as_number(obj, name, skipna, compute)


def truth(obj: Any, name: str, *, axis: Any = 0, skipna: bool = True) -> Any:
    def compute(block: Block) -> Array:
        return statistics.truth(name, block, None, skipna)

    if obj.ndim == 1 or axis is None:
        is_along_rows(obj, axis)
        return _as_number(obj, name, skipna, compute)
    result = _reduced(obj, name, axis, compute)
    kinds = {each.is_arrow for each in blocks_of(obj) if each.is_nullable}
    return result.astype("boolean") if kinds == {False} else result


def count(obj: Any, name: str, *, axis: Any = 0, numeric_only: bool = False) -> Any:
    if obj.ndim == 1:
        return as_scalar(statistics.count(blocks_of(obj, any_dtype=True)[0])[0, 0], name, float)
    refuse_if(axis is None, "axis is None")
    obj = numeric(obj, numeric_only)
    if is_along_rows(obj, axis):
        blocks = blocks_of(obj, any_dtype=True)
        counts = sum(af.sum(each.present(), 1) for each in blocks)
        return pd.Series(counts, obj.index.view(), copy=False).__finalize__(obj)
    return _reduced(obj, name, axis, statistics.count)


def label(
    obj: Any, name: str, *, axis: Any = 0, skipna: bool = True, numeric_only: bool = False
) -> Any:
    """`idxmin` or `idxmax`."""

    def compute(block: Block) -> Array:
        return statistics.position(name, block, None, skipna)

    refuse_if(axis is None, "axis is None")
    obj = numeric(obj, numeric_only)
    labels = obj.columns if is_along_rows(obj, axis) else obj.index
    if obj.ndim == 1:
        return labels[compute(blocks_of(obj)[0])[0, 0]]
    rows = _reduced(obj, name, axis, compute)
    return pd.Series(labels.take(rows.to_numpy())._values, rows.index).__finalize__(obj)


def quantile(
    obj: Any,
    name: str,
    *,
    q: Any = 0.5,
    axis: Any = 0,
    numeric_only: bool = False,
    interpolation: str = "linear",
) -> Any:
    def compute(block: Block) -> Any:
        refuse_if(block.is_arrow, "it is Arrow's own quantile")
        results, missing = statistics.quantiles(block, fractions, interpolation)
        x = block.values
        # Around gaps pandas goes column by column, and then keeps the dtype wherever it can.
        if x.dtype != results.dtype and statistics.count(block).min() < len(x):
            gaps = np.isnan(results)
            if x.dtype.kind == "f" or gaps.all() or (results % 1 == 0).all():
                results, missing = np.where(gaps, 0, results).astype(x.dtype), gaps
        return block.like(results, missing)

    fractions = statistics.checked_quantiles(q, interpolation)
    refuse_if(axis is None, "axis is None")
    obj, index = numeric(obj, numeric_only), pd.Index(fractions, name=getattr(q, "name", None))
    if is_along_rows(obj, axis):
        results = compute(as_one_block(obj).transposed())
        table = pd.DataFrame(results, index, obj.index.view(), copy=False)
    else:
        table = by_block(obj, compute, index)
    table = table if obj.ndim == 1 else table.__finalize__(obj)
    return table if np.ndim(q) else table.iloc[0]


def summary_rows(percentiles: Any) -> tuple[list[float], list[str]]:
    """The quantiles of `describe`, and the labels of all its statistics."""
    given = [0.25, 0.5, 0.75] if percentiles is None else percentiles
    refuse_if(not np.ndim(given), "percentiles is not a list")
    q = statistics.checked_quantiles(given, "linear")
    refuse_if(len(set(q)) < len(q), "percentiles holds duplicates")
    q = sorted({*q, 0.5} if VERSION < (3, 0) else q)
    return q, ["count", "mean", "std", "min", *format_percentiles(q), "max"]


def summary(block: Block, q: list[float], over: Any = None) -> Array:
    """The statistics of `describe` along a new first axis."""
    middle = statistics.quantiles(block, q, "linear", over)[0]
    found = af.describe(block.floats(), 0, correction=1, over=over)
    return np.stack([*found[:4], *middle, found.max], dtype=np.float64)


def described(obj: Any, include: Any, exclude: Any) -> Any:
    """The columns that `describe` covers."""
    is_given = include is not None or exclude is not None
    refuse_if(obj.ndim == 1 and is_given, "a Series takes neither include nor exclude")
    if obj.ndim == 2 and not (isinstance(include, str) and include == "all" and exclude is None):
        obj = obj.select_dtypes(include if is_given else [np.number, "datetime"], exclude)
    has_bools = any(each.source.dtype.kind == "b" for each in blocks_of(obj))
    refuse_if(has_bools, "pandas describes bools as categories")
    return obj


def describe(
    obj: Any, name: str, *, percentiles: Any = None, include: Any = None, exclude: Any = None
) -> Any:
    data = described(obj, include, exclude)
    q, labels = summary_rows(percentiles)
    table = by_block(data, lambda each: each.like(summary(each, q)), pd.Index(labels))
    return table.__finalize__(obj)

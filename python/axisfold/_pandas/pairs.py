"""`corr`, `cov` and `corrwith` of a Series or a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

import axisfold as af
from axisfold._arrays import Array
from axisfold._hosts.checks import has_infinity, refuse_if
from axisfold._pandas import statistics
from axisfold._pandas.blocks import blocks_of, finite, numeric
from axisfold._pandas.host import as_scalar, hand_back_if, is_along_rows


def as_floats(obj: Any) -> Array:
    """All columns as one float64 array of [rows, columns]."""
    blocks = blocks_of(obj)
    if obj.ndim == 1:
        return blocks[0].floats()
    if any(each.is_nullable for each in blocks):
        return np.asarray(obj.to_numpy(np.float64, na_value=np.nan))
    return np.asarray(obj.to_numpy(np.float64))


def _check_method(method: Any) -> None:
    refuse_if(method not in ("pearson", "spearman"), "method is neither pearson nor spearman")


def _paired(name: str, x: Array, y: Array, method: str, fewest: int | None, ddof: int = 1) -> Array:
    """Of each column of x with that of y, or with its only one."""
    if method == "spearman" or (fewest or 0) > 1:
        both = ~(np.isnan(x) | np.isnan(y))
    if method == "spearman":
        x, y = (af.rank(np.broadcast_to(each, both.shape), 0, where=both) for each in (x, y))
    results: Array = af.corr(x, y, 0) if name == "corr" else af.cov(x, y, 0, correction=ddof)
    if fewest and fewest > 1:
        results[af.sum(both, 0) < fewest] = np.nan
    return results


def of_series(
    obj: Any,
    name: str,
    *,
    other: Any,
    method: str = "pearson",
    min_periods: int | None = None,
    ddof: int = 1,
) -> Any:
    _check_method(method)
    refuse_if(type(other) is not pd.Series, "other is not a Series")
    x, y = map(as_floats, obj.align(other, join="inner"))
    value = _paired(name, x, y, method, min_periods, ddof)[0]
    refuse_if(ddof > 1 and np.isnan(value), "there are too few pairs for ddof")
    hand_back_if(lambda: np.isnan(value), "the result is NaN")
    return as_scalar(value, "mean", float)


def _rank_correlations(x: Array) -> Array:
    """A pair's ranks are among the rows that both have, so around gaps each pair has its own."""
    if not af.anynan(x):
        return np.asarray(af.corr_matrix(af.rank(x, 0)))
    results = np.empty((x.shape[1], x.shape[1]))
    for i in range(len(results)):
        results[i, i:] = results[i:, i] = _paired("corr", x[:, i:], x[:, i, None], "spearman", None)
    return results


def matrix(
    obj: Any,
    name: str,
    *,
    method: str = "pearson",
    min_periods: int | None = None,
    ddof: int = 1,
    numeric_only: bool = False,
) -> Any:
    _check_method(method)
    has_times = name == "cov" and numeric_only and any(each.kind in "mM" for each in obj.dtypes)
    hand_back_if(lambda: has_times, "pandas refuses times even with numeric_only")
    obj = numeric(obj, numeric_only)
    x = as_floats(obj)
    if name == "corr" or af.anynan(x):
        x, ddof = finite(x), 1  # Around gaps, pandas ignores ddof.
    else:
        refuse_if(len(x) <= ddof, "ddof is not below the number of rows")
        statistics.hand_back_infinities(x)
    if name == "cov":
        results = af.cov_matrix(x, correction=ddof)
    else:
        results = af.corr_matrix(x) if method == "pearson" else _rank_correlations(x)
    if min_periods and min_periods > 1:
        present = (~np.isnan(x)).astype(np.float64)
        results[present.T @ present < min_periods] = np.nan
    frame = pd.DataFrame(results, obj.columns.view(), obj.columns.view(), copy=False)
    return frame.__finalize__(obj)


def corrwith(
    obj: Any,
    name: str,
    *,
    other: Any,
    axis: Any = 0,
    drop: bool = False,
    method: str = "pearson",
    numeric_only: bool = False,
    min_periods: int | None = None,
) -> Any:
    _check_method(method)
    refuse_if(type(other) not in (pd.Series, pd.DataFrame), "other is no Series or DataFrame")
    refuse_if(axis is None, "axis is None")
    across = is_along_rows(obj, axis)
    obj, other = numeric(obj, numeric_only), numeric(other, numeric_only)
    if other.ndim == 1:
        labels = obj.axes[across]
        is_clear = labels.equals(other.index) or (labels.is_unique and other.index.is_unique)
        refuse_if(not is_clear, "the labels differ, and some repeat")
        left, right = obj.align(other, join="inner", axis=int(across))
    else:
        refuse_if(min_periods is not None, "pandas ignores min_periods between frames")
        left, right = obj.align(other, join="inner")
    x, y = (
        as_floats(each).T if across and each.ndim == 2 else as_floats(each)
        for each in (left, right)
    )
    # Only between frames does pandas use its own arithmetic, which never warns.
    is_arithmetic = other.ndim == 2 and method == "pearson"
    if other.ndim == 2:
        dtypes = {each.source.dtype for each in blocks_of(left) + blocks_of(right)}
        is_plain = all(isinstance(each, np.dtype) and each.kind != "b" for each in dtypes)
        refuse_if(not is_plain, "it pairs frames with bools or nullable columns")
        refuse_if(has_infinity(x) or has_infinity(y), "it holds an infinity")
    results = _paired("corr", x, y, method, min_periods)
    if not is_arithmetic and (undefined := np.isnan(results)).any():
        gaps = np.isnan(x[:, undefined]) | np.isnan(np.broadcast_to(y, x.shape)[:, undefined])
        hand_back_if(lambda: not gaps.all(), "a correlation is undefined")
    result = pd.Series(results, (left.index if across else left.columns).view(), copy=False)
    if other.ndim == 2 and not drop:
        own, others = obj.axes[not across], other.axes[not across]
        if len(unmatched := own.union(others).difference(result.index)):
            return pd.concat([result, pd.Series(np.nan, unmatched)])
    if other.ndim == 1:
        return result.__finalize__(obj)
    return result.__finalize__(obj).__finalize__(other) if is_arithmetic else result

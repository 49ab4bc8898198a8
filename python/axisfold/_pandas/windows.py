"""The statistics of `rolling`, `expanding` and `ewm`, also after `groupby`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import Expanding, ExponentialMovingWindow, Rolling
from pandas.core.window.rolling import BaseWindow

import axisfold as af
from axisfold._arrays import Array
from axisfold._functions.quantiles import find_quantiles
from axisfold._hosts.checks import refuse_if
from axisfold._pandas import statistics
from axisfold._pandas.blocks import Block, blocks_of, by_block, finite, numeric
from axisfold._pandas.host import VERSION, hand_back_if
from axisfold._pandas.keys import GroupOrder, order_of
from axisfold._pandas.pairs import as_floats

# The functions that `apply` knows, and the engine's for each.
_APPLIED = {
    getattr(np, nan + name): getattr(af, nan + name)
    for name in ("argmin", "argmax", "sum", "prod", "mean", "var", "std", "min", "max", "median")
    for nan in ("", "nan")
}
_POSITIONS: dict[Any, Any] = {np.argmin: af.nanargmin, np.argmax: af.nanargmax}
_POSITIONS |= {np.nanargmin: af.nanargmin, np.nanargmax: af.nanargmax}


@dataclass
class Moving:
    """A Rolling, an Expanding or an ExponentialMovingWindow, and the columns that are wanted."""

    host: Any
    data: Any

    @classmethod
    def of(cls, host: Any) -> "Moving":
        refuse_if(host.method != "single" or vars(host).get("axis", 0), "it goes across columns")
        return cls(host, host._selected_obj)

    @cached_property
    def order(self) -> GroupOrder | None:
        """After `groupby`, the rows in the order of the results: group by group."""
        is_plain = type(self.host) in (Rolling, Expanding, ExponentialMovingWindow)
        return None if is_plain else order_of(self.host._grouper)

    def ordered(self, values: Array) -> Array:
        return values if self.order is None else self.order.ordered(values)

    @cached_property
    def over(self) -> Any:
        return self.extent()

    def extent(self, name: str = "") -> Any:
        """For the statistic `name`. Some need a few values, whatever `min_periods` says."""
        fewest = statistics.FEWEST_FOR_SHAPE.get(name, 0)
        host, by = self.host, None if self.order is None else self.order.groups
        if isinstance(host, ExponentialMovingWindow):
            return self._decay(by, name)
        if isinstance(host, Expanding):
            return af.Prefix(min_count=max(host.min_periods or 0, fewest), by=by)
        on, size = None, host.window
        if host._win_freq_i8 is not None:
            is_time = isinstance(host._on, pd.DatetimeIndex | pd.TimedeltaIndex)
            refuse_if(not is_time, "its times are periods or Arrow's")
            on, size = self.ordered(host._on.asi8), host._win_freq_i8
            on = self.order.rising(on) if self.order else ~on if on[-1] < on[0] else on
        refuse_if(not pd.api.types.is_integer(size) or size < 1, "the window has no plain size")
        min_count = max(size if host.min_periods is None else host.min_periods, fewest)
        refuse_if(on is None and min_count > size, "the window is too short for the statistic")
        given: dict[str, Any] = {"center": host.center, "closed": host.closed or "right"}
        return af.Window(size, min_count=min_count, on=on, by=by, **given)

    def _decay(self, by: Any, name: str) -> af.Decay:
        host = self.host
        given = {"adjust": host.adjust, "min_count": host.min_periods, "by": by}
        if host.times is None:
            if VERSION == (3, 0) and name == "mean" and host._com == 1 and not host.adjust:
                # At this one rate, as with span=3, that release weighs a gap as it does with times.
                rows = len(self.order.rows if self.order else self.data)
                return af.Decay(halflife=1, on=np.arange(rows), **given)
            return af.Decay(alpha=1 / (1 + host._com), **given)
        refuse_if(host._com != 1, "it has both times and a second rate")
        times = pd.DatetimeIndex(host.times)
        halflife = pd.Timedelta(host.halflife).as_unit(times.unit)._value
        return af.Decay(halflife=halflife, on=self.ordered(times.asi8), **given)

    def floats(self, values: Array) -> Array:
        return self.ordered(finite(values))

    def ignores_gaps(self, x: Array) -> bool:
        """Whether `ignore_na=True` makes a difference."""
        return bool(vars(self.host).get("ignore_na") and af.anynan(x))

    def decay_by_values(self, x: Array) -> af.Decay:
        """Over all columns, one after another, with a clock that only ticks at a value."""
        host, (rows, columns) = self.host, x.shape
        refuse_if(
            host.times is not None or host._com == 0, "it has ignore_na with times or alpha=1"
        )
        hand_back_if(lambda: True, "pandas is as quick with ignore_na")
        groups = np.zeros(rows, np.int64) if self.order is None else self.order.groups.codes
        by = af.Groups.from_codes((groups + (groups[-1] + 1) * np.arange(columns)[:, None]).ravel())
        halflife, on = np.log(2) / np.log1p(1 / host._com), np.cumsum(~np.isnan(x.T))
        return af.Decay(
            halflife=halflife, adjust=host.adjust, min_count=host.min_periods, on=on, by=by
        )

    def columns(self, numeric_only: bool) -> Any:
        """Without the column of `on`."""
        refuse_if(isinstance(self.host.on, pd.Index), "on is an Index")
        if self.data.ndim == 1:
            return numeric(self.data, numeric_only)
        return BaseWindow._create_data(self.host, self.data, numeric_only)

    def each_block(
        self, compute: Callable[[Block], Array], numeric_only: bool, any_dtype: bool = False
    ) -> Any:
        host, data, order = self.host, self.columns(numeric_only), self.order
        step = 1 if host.step is None else host.step
        has_on = host.on is not None and data.ndim == 2
        refuse_if(step == 0 or (step > 1 and has_on), "its step is 0, or stands beside on")
        hand_back_if(lambda: step > 1, "pandas leaves out the windows between steps")
        if order is None:
            index = data.index[::step] if step > 1 else data.index
        else:
            index = data.index.take(order.rows) if has_on else pd.RangeIndex(len(order.rows))
        result = by_block(data, lambda each: np.asarray(compute(each)[::step]), index, any_dtype)
        if has_on:
            host._insert_on_column(result, result)
        if order is None:
            return result
        result.index = order.labels(host._grouper, host.obj.index)
        keys = list(range(len(host._grouper.names)))
        return result if host._as_index else result.reset_index(level=keys)

    def each_column(self, compute: Callable[[Array], Array], numeric_only: bool = False) -> Any:
        return self.each_block(lambda block: compute(self.floats(block.floats())), numeric_only)


def reduce(
    moving: Moving, name: str, *, numeric_only: bool = False, ddof: int = 1, bias: bool = False
) -> Any:
    def compute(x: Array) -> Any:
        if not moving.ignores_gaps(x):
            return statistic(x, over)
        return statistic(x.T.ravel(), moving.decay_by_values(x)).reshape(x.T.shape).T

    def statistic(x: Array, over: Any) -> Any:
        given = {"axis": 0, "over": over}
        if name in ("var", "std"):
            return getattr(af, "nan" + name)(x, ddof=0 if bias else ddof, **given)
        if name in statistics.FEWEST_FOR_SHAPE:
            may_warn = VERSION < (3, 0)
            hand_back_if(lambda: may_warn and af.allnan(x, 0).any(), "a column has no values")
            return statistics.shape(name, x, given, flat=0 if name == "skew" else -3)
        return getattr(af, name if name in ("first", "last") else "nan" + name)(x, **given)

    if isinstance(host := moving.host, ExponentialMovingWindow):
        refuse_if(host.times is not None and name != "mean", f"it is a {name} over times")
        refuse_if(not host.adjust and name == "sum", "it is a sum with adjust=False")
    over = moving.extent(name)
    return moving.each_column(compute, numeric_only)


def count(moving: Moving, name: str, *, numeric_only: bool = False) -> Any:
    """Here `min_periods` counts rows, whether or not they are missing."""

    def compute(block: Block) -> Any:
        return af.sum(moving.ordered(block.present()), 0, np.float64, over=moving.over)

    return moving.each_block(compute, numeric_only, any_dtype=True)


def sem(moving: Moving, name: str, *, ddof: int = 1, numeric_only: bool = False) -> Any:
    def compute(block: Block) -> Any:
        x, over = block.floats(), moving.over
        counts = af.nancount(moving.ordered(x), 0, over=over)
        # Before pandas 3, ddof is taken from the count, and the deviation's is always 1.
        own, counts = (ddof, counts) if VERSION >= (3, 0) else (1, counts - ddof)
        with np.errstate(all="ignore"):
            return af.nanstd(moving.floats(x), 0, ddof=own, over=over) / np.sqrt(counts)

    has_labels = moving.host.on is not None or not vars(moving.host).get("_as_index", True)
    refuse_if(has_labels, "pandas divides the labels' columns too")
    return moving.each_block(compute, numeric_only)


def quantile(
    moving: Moving, name: str, *, q: Any, interpolation: str = "linear", numeric_only: bool = False
) -> Any:
    refuse_if(np.ndim(q), "q is not one number")
    (fraction,) = statistics.checked_quantiles(q, interpolation)
    return moving.each_column(
        lambda x: find_quantiles(x, fraction, 0, interpolation, True, over=moving.over),
        numeric_only,
    )


def rank(
    moving: Moving,
    name: str,
    *,
    method: Any = "average",
    ascending: bool = True,
    pct: bool = False,
    numeric_only: bool = False,
) -> Any:
    refuse_if(method not in ("average", "min", "max"), f"method is {method!r}")
    # pandas ranks a window's last element, and the engine the element at the result's own row.
    is_shifted = moving.host.center or moving.host.closed in ("left", "neither")
    refuse_if(is_shifted, "it is a rank in a window that does not end at its row")
    return moving.each_column(
        lambda x: af.rank(x if ascending else -x, 0, method=method, pct=pct, over=moving.over),
        numeric_only,
    )


def apply(moving: Moving, name: str, *, func: Any, raw: bool = False) -> Any:
    def compute(x: Array) -> Any:
        given = {"axis": 0, "over": moving.over}
        if func not in _POSITIONS:
            return _APPLIED[func](x, **given)
        # Of a Series, NumPy's functions call pandas' own, which skip NaN.
        rows = (_APPLIED if raw else _POSITIONS)[func](x, **given, fill=-1)
        # pandas counts from each window's start, which is the argmax of equal elements.
        starts = af.argmax(np.zeros((len(x), 1)), **given, fill=0)
        results = np.subtract(rows, starts, dtype=np.float64)
        np.copyto(results, np.nan, where=rows < 0)
        return results

    is_known = any(func == each for each in (_APPLIED if raw else _POSITIONS))
    refuse_if(not is_known, "it applies a function that is not one of NumPy's statistics")
    hand_back_if(lambda: not raw and moving.order, "pandas may fail to label a group's windows")
    refuse_if(moving.over.min_count == 0, "it applies a function to empty windows")
    return moving.each_column(compute)


def _with_inner_level(rows: Any, labels: Any) -> Any:
    """Each of the rows with each of the labels."""
    inner = pd.MultiIndex.from_arrays([labels])
    codes = [np.repeat(each, len(labels)) for each in rows.codes]
    codes.append(np.tile(inner.codes[0], len(rows)))
    names = [*rows.names, labels.name]
    return pd.MultiIndex([*rows.levels, *inner.levels], codes, names=names, verify_integrity=False)


def pairs(
    moving: Moving,
    name: str,
    *,
    other: Any = None,
    pairwise: bool | None = None,
    ddof: int = 1,
    bias: bool = False,
    numeric_only: bool = False,
) -> Any:
    """`cov` or `corr`."""
    host, own = moving.host, moving.columns(numeric_only)
    is_plain = host.step is None and vars(host).get("times") is None
    refuse_if(not is_plain, f"it is {name} with a step or times")
    # Beside another object, pandas gives every group a row for each row of all groups.
    is_own_matrix = other is None and pairwise in (None, True) and own.ndim == 2
    is_labelled = is_own_matrix and vars(host).get("_as_index") and host.on is None
    refuse_if(moving.order and not is_labelled, f"it is a {name} by groups, but not of its columns")
    refuse_if(name == "corr" and ddof != 1, "it is corr with a ddof")
    is_short = VERSION < (3, 1) and ddof > 1 and moving.over.min_count <= ddof
    refuse_if(is_short, "pandas divides by a count that ddof may leave negative")
    if other is None:
        other, pairwise = own, pairwise is None or pairwise
    refuse_if(type(other) not in (pd.Series, pd.DataFrame), "other is no Series or DataFrame")
    other = host._make_numeric_only(other) if numeric_only and other.ndim == 2 else other
    is_alike = own.index.equals(other.index) and own.index.names == other.index.names
    refuse_if(not is_alike or own.index.dtype != other.index.dtype, "other has another index")
    is_arrow = (block.is_arrow for each in (own, other) for block in blocks_of(each))
    hand_back_if(lambda: any(is_arrow), "pandas cannot pair all of Arrow's dtypes")
    x, y = moving.floats(as_floats(own)), moving.floats(as_floats(other))
    refuse_if(moving.ignores_gaps(x) or moving.ignores_gaps(y), f"it is {name} with ignore_na")
    index, frames = own.index.view(), [each for each in (own, other) if each.ndim == 2]
    if len(frames) == 2 and pairwise:
        is_flat = index.nlevels == other.columns.nlevels == 1 and index.is_unique
        refuse_if(not is_flat, "it is pairwise with nested or repeated labels")
        x, y = x[:, None, :], y[:, :, None]
        if moving.order is None:
            index = pd.MultiIndex.from_product([index, other.columns])
        else:
            index = _with_inner_level(moving.order.labels(host._grouper, index), other.columns)
    elif len(frames) == 2:
        is_alike = own.columns.identical(other.columns) and own.columns.is_unique
        refuse_if(not is_alike and other is not own, "other has other columns, or they repeat")
    more = {} if name == "corr" else {"correction": 0 if bias else ddof}
    results = getattr(af, name)(*np.broadcast_arrays(x, y), 0, over=moving.over, **more)
    results = results.reshape(len(index), -1)
    if frames:
        return pd.DataFrame(results, index, frames[0].columns.view(), copy=False)
    return pd.Series(results[:, 0], index, name=(own[:0] + other[:0]).name, copy=False)

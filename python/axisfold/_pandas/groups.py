"""The statistics of a GroupBy. A Resampler is one whose groups are bins."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import axisfold as af
from axisfold._arrays import Array
from axisfold._hosts.checks import refuse_if
from axisfold._pandas import reductions, statistics
from axisfold._pandas.blocks import Block, blocks_of, by_block, numeric
from axisfold._pandas.host import VERSION, hand_back_if
from axisfold._pandas.keys import groups_of

# Before pandas 3.1 only the first of these keep `attrs`. From then on, only the second lose them.
_KEEP_ATTRS = ("sum", "prod", "mean", "median", "min", "max", "first", "last", "idxmin", "idxmax")
_LOSE_ATTRS = ("count", "quantile")


@dataclass(frozen=True)
class Grouped:
    """A GroupBy, and the columns whose statistics are wanted."""

    host: Any
    data: Any

    @classmethod
    def of(cls, host: Any) -> "Grouped":
        refuse_if(vars(host).get("axis", 0) != 0, "it groups columns")
        is_nested = host.obj.ndim == 2 and host.obj.columns.nlevels > 1 and host.exclusions
        hand_back_if(lambda: is_nested, "pandas may warn as it drops a key from nested columns")
        return cls(host, host._obj_with_exclusions)

    def keyed(self) -> "Grouped":
        """The same with `as_index=True`."""
        host = copy.copy(self.host)
        host.as_index = True
        return Grouped(host, self.data)

    @property
    def over(self) -> af.Groups:
        return groups_of(self.host._grouper)

    @property
    def has_categories(self) -> bool:
        return any(isinstance(key.dtype, pd.CategoricalDtype) for key in self.host._grouper.levels)

    def each_group(
        self,
        name: str,
        compute: Callable[[Block], Any],
        numeric_only: bool = False,
        any_dtype: bool = False,
        q: list[float] | None = None,
    ) -> Any:
        """The results of `compute`, which has a row for each group, or for each group and q."""
        rows = pd.RangeIndex(len(self.over) * len(q or [0]))
        result = by_block(numeric(self.data, numeric_only), compute, rows, any_dtype)
        host, qs = self.host, None if q is None else np.array(q)
        if VERSION < (3, 0):
            is_outside = not all(each.in_axis for each in host._grouper.groupings)
            refuse_if(not host.as_index and is_outside, "pandas warns of a key that is no column")
            # These versions add the combinations that do not occur afterwards, as NaN unless told.
            host = copy.copy(host)
            host.observed = True
        result = host._wrap_aggregated_output(result, qs)
        if VERSION < (3, 0):
            fill = 0 if name in ("sum", "count") else np.nan
            result = self.host._reindex_output(result, fill_value=fill, qs=qs)
        keeps_attrs = name in _KEEP_ATTRS or (VERSION >= (3, 1) and name not in _LOSE_ATTRS)
        return result.__finalize__(host.obj) if keeps_attrs else result

    def each_row(self, compute: Callable[[Block], Any], numeric_only: bool = False) -> Any:
        return by_block(numeric(self.data, numeric_only), compute, self.data.index, any_dtype=True)


def _narrowed(results: Array, dtype: np.dtype[Any]) -> Array:
    """pandas gives results their column's dtype again, unless that changes one of them."""
    if results.dtype == dtype or dtype.kind == "b":
        return results
    with np.errstate(all="ignore"):
        narrow = results.astype(dtype)
        tolerance = 5e-4 if dtype.kind == "f" else 1e-8
        is_same = np.allclose(narrow, results, 0, tolerance, equal_nan=True)
    return narrow if is_same else results


def _taken(name: str, block: Block, over: af.Groups, skipna: bool, min_count: int) -> Any:
    """The first or last element of any dtype, or an extreme of times, by way of its row."""
    source, rows = block.source, np.arange(len(block.source))[:, None]
    is_time = isinstance(source, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray)
    is_end = name in ("first", "last")
    if not (block.is_nullable and (is_end or (is_time and name in ("min", "max") and skipna))):
        block.need_numbers()
    where = block.present() if skipna else True
    function, x = (getattr(af, name), rows) if is_end else (getattr(af, "arg" + name), source.asi8)
    found = function(x.reshape(-1, 1), 0, where=where, over=over, fill=-1)
    if min_count > 1:
        found[statistics.count(block, over) < min_count] = -1
    return source.take(found[:, 0], allow_fill=True)


def reduce(
    grouped: Grouped,
    name: str,
    *,
    numeric_only: bool = False,
    skipna: bool = True,
    ddof: int = 1,
    min_count: int = 0,
) -> Any:
    def is_by_segment(block: Block) -> bool:
        """With keys in order and no NaN, pandas 3.1 takes another way, whose mean is float64."""
        is_eligible = VERSION >= (3, 1) and not block.is_nullable
        return is_eligible and grouped.host._grouper.is_monotonic and not af.anynan(block.values)

    def compute(block: Block) -> Any:
        if not block.is_numeric:
            return _taken(name, block, over, skipna, min_count)
        is_unmasked = VERSION < (3, 1) and block.is_nullable and name in ("skew", "kurt")
        refuse_if(is_unmasked, f"pandas leaves a NaN in a nullable {name}")
        dtype = block.values.dtype
        is_wide = name in ("median", "std", "sem", "skew", "kurt")
        stays_wide = name == "mean" and dtype == np.float32 and is_by_segment(block)
        asked = np.float64 if is_wide or stays_wide else None
        results, missing = statistics.aggregate(name, block, over, skipna, ddof, min_count, asked)
        if not block.is_nullable:
            results, missing = block.like(results, missing), False
        narrows = dtype.kind == "f" or name in ("sum", "prod", "skew", "kurt")
        if narrows and not stays_wide:
            results = _narrowed(results, dtype)
        return block.like(results, missing)

    over = grouped.over
    refuse_if(not skipna and name in ("first", "last"), f"it is {name} with skipna=False")
    any_dtype = name in ("first", "last", "min", "max")
    return grouped.each_group(name, compute, numeric_only, any_dtype)


def truth(grouped: Grouped, name: str, *, skipna: bool = True) -> Any:
    return grouped.each_group(
        name, lambda block: block.like(statistics.truth(name, block, grouped.over, skipna))
    )


def count(grouped: Grouped, name: str) -> Any:
    def compute(block: Block) -> Any:
        counts = statistics.count(block, grouped.over)
        return block.like(counts) if block.is_numeric or block.is_arrow else counts

    return grouped.each_group(name, compute, any_dtype=True)


def label(grouped: Grouped, name: str, *, skipna: bool = True, numeric_only: bool = False) -> Any:
    """`idxmin` or `idxmax`."""

    def compute(block: Block) -> Array:
        return statistics.position(name, block, grouped.over, skipna)

    refuse_if(not skipna, f"it is {name} with skipna=False")
    if VERSION < (3, 0) and not grouped.host.observed and grouped.has_categories:
        is_complete = grouped.host.ngroups == len(grouped.host.size())
        refuse_if(not is_complete, "a combination of categories has no rows")
    data = numeric(grouped.data, numeric_only)
    rows = by_block(data, compute, pd.RangeIndex(len(grouped.over)))
    more = {"how": name, "skipna": skipna} if VERSION >= (3, 0) else {}
    labels = Grouped(grouped.host, grouped.host._wrap_idxmax_idxmin(rows, **more))
    return labels.each_group(name, lambda block: block.source, any_dtype=True)


def quantile(
    grouped: Grouped,
    name: str,
    *,
    q: Any = 0.5,
    interpolation: str = "linear",
    numeric_only: bool = False,
) -> Any:
    def compute(block: Block) -> Any:
        results, missing = statistics.quantiles(block, fractions, interpolation, grouped.over)
        dtype = block.values.dtype
        if block.is_nullable:
            refuse_if(block.is_arrow, "it is a quantile of Arrow's columns")
            results = results.astype(dtype, copy=False) if dtype.kind == "f" else results
        else:
            refuse_if(np.any(missing), "a group of integers is empty")
            results = results.astype(np.float64 if results.dtype.kind == "f" else np.int64)
        if missing is not False:
            missing = np.repeat(missing, len(fractions), axis=0)
        return block.like(results.swapaxes(0, 1).reshape(-1, results.shape[2]), missing)

    fractions = statistics.checked_quantiles(q, interpolation)
    refuse_if(interpolation == "nearest" and VERSION < (3, 1), "pandas breaks ties in its own way")
    return grouped.each_group(name, compute, numeric_only, q=fractions if np.ndim(q) else None)


def describe(grouped: Grouped, name: str, *, percentiles: Any = None) -> Any:
    data, host = reductions.described(grouped.data, None, None), grouped.host
    q, labels = reductions.summary_rows(percentiles)
    refuse_if(not host.as_index, "it is describe with as_index=False")
    blocks, over = blocks_of(data), grouped.over
    refuse_if(any(each.is_nullable for each in blocks), "it describes nullable columns by group")
    index = host._grouper.result_index
    # pandas unstacks these results, which can drop, add or reorder labels.
    refuse_if(index.nlevels == 1 and isinstance(index[0], tuple), "its key holds tuples")
    is_reliable = VERSION >= (3, 0) and host.observed
    refuse_if(grouped.has_categories and not is_reliable, "a key has categories")
    is_sorted = index.nlevels == 1 or (host.sort and host.dropna)
    refuse_if(not is_sorted, "it has several keys, with sort=False or dropna=False")
    table = np.empty((len(over), 1 if data.ndim == 1 else data.shape[1], len(labels)))
    for block in blocks:
        table[:, block.positions] = reductions.summary(block, q, over).transpose(1, 2, 0)
    columns = pd.Index(labels)
    if data.ndim == 2:
        refuse_if(data.columns.nlevels > 1 or not data.columns.is_unique, "its columns are nested")
        columns = pd.MultiIndex.from_product([data.columns, columns])
    frame = pd.DataFrame(table.reshape(len(index), -1), index.view(), columns, copy=False)
    return frame.__finalize__(host.obj) if data.ndim == 2 else frame


def cumulative(
    grouped: Grouped, name: str, *, skipna: bool = True, numeric_only: bool = False
) -> Any:
    def compute(block: Block) -> Any:
        results, missing = statistics.cumulative(name, block, over, skipna)
        dtype = block.values.dtype
        if grouped.host._grouper.has_dropped_na and (block.is_nullable or dtype.kind != "f"):
            refuse_if(block.is_nullable, "a key is missing beside nullable columns")
            missing = over.codes[:, None] < 0
            return block.like(results, missing)
        return block.like(_narrowed(results, dtype), missing)

    over = grouped.over
    return grouped.each_row(compute, numeric_only)


def rank(
    grouped: Grouped,
    name: str,
    *,
    method: str = "average",
    ascending: bool = True,
    na_option: str = "keep",
    pct: bool = False,
) -> Any:
    def compute(block: Block) -> Any:
        is_unmasked = VERSION < (3, 0) and block.is_nullable and grouped.over.codes.min() < 0
        refuse_if(is_unmasked, "a key is missing beside nullable columns")
        return block.like(statistics.ranks(block, grouped.over, method, ascending, na_option, pct))

    return grouped.each_row(compute)


def fill(grouped: Grouped, name: str, *, limit: int | None = None) -> Any:
    return grouped.each_row(lambda block: statistics.filled(name, block, grouped.over, limit))

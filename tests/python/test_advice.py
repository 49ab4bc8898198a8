"""Each row is a call that is refused, the advice that it gets, and the same call as advised.

Advice that needs more setting up is run beside the tests of its topic.
"""

import re

import dask.array as da
import dask_array
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from xarray.groupers import UniqueGrouper

import axisfold as af
import axisfold.xarray

T = 1700000000123456789
LAZY = da.arange(6, chunks=2)
UNSIZED = LAZY[LAZY > 1]
GAP = np.ma.array([-T, 0, T], mask=[0, 1, 0])
DATES = np.array([0, "NaT", T], "M8[ns]")
TABLE = pa.table({"a": [1, 3], "text": ["5", "7"], "day": pa.array([0, 2], pa.date32())})
FRAME = pd.DataFrame({"a": [1, 3], "text": ["5", "7"]})
ARRAY = xr.DataArray([1.0, np.nan, 3], {"k": ("t", [0, 0, 1])}, "t")
DATASET = xr.Dataset({"a": ARRAY, "text": ("t", list("xyz")), "day": ("t", DATES)})
MONTHS = pd.Series(pd.period_range("1970", periods=2, freq="M"))
SECOND = np.timedelta64(1, "s")


def sized():
    return LAZY[LAZY > 1].compute_chunk_sizes()


class WithUnits(np.ndarray):
    def __array_function__(self, *arguments):
        return super().__array_function__(*arguments)


# fmt: off
ROWS = [
    (lambda: af.sum(np.array([T, None])), "pass x.tolist()",
     lambda: af.sum(np.array([T, None]).tolist()), T),
    (lambda: af.max(pl.LazyFrame({"a": [1]})), "pass x.collect()",
     lambda: af.max(pl.LazyFrame({"a": [1]}).collect()), 1),
    (lambda: af.nansum(DATASET), "pass a variable, or use x.af",
     lambda: [af.nansum(DATASET.a), DATASET[["a"]].af.sum().a], [4, 4]),
    (lambda: af.sum(TABLE["text"]), "cast it, or leave it out",
     lambda: [af.sum(TABLE["text"].cast("int8")), af.sum(TABLE.select(["a"]))], [12, 4]),
    (lambda: af.max(MONTHS), "convert it with astype",
     lambda: af.max(MONTHS.astype("M8[s]")).astype(int), 31 * 86400),
    (lambda: af.sum(FRAME.astype(object)), "convert it, or leave it out",
     lambda: af.sum(FRAME.astype(object).apply(pd.to_numeric)), 16),
    (lambda: af.sum(np.rec.fromarrays([[1], ["a"]])), "a number in each row: leave it out",
     lambda: af.sum(np.rec.fromarrays([[1], ["a"]])[["f0"]]), 1),
    (lambda: af.sum(np.ones((2, 2), "i4,f8")), "pass one field",
     lambda: af.sum(np.ones((2, 2), "i4,f8")["f1"]), 4),
    (lambda: af.group_nansum([5, 6], [0, 3 * 10**8]), "to keep them all, pass num_labels",
     lambda: af.group_nansum(LAZY[:2], [0, 3 * 10**8], num_labels=2**29).shape, (2**29,)),
    (lambda: af.max(TABLE.select(["a", "day"])), "pass them apart",
     lambda: [af.max(TABLE["a"]), af.max(TABLE["day"]).astype(int)], [3, 2]),
    (lambda: af.move_max(GAP, 3, 1), "call nanmin or nanmax with over=",
     lambda: af.nanmax(GAP, over=af.Window(3, min_count=1))[-1], T),
    (lambda: af.sum([[1]], over=af.Prefix()), "pass one integer as the axis",
     lambda: af.sum([[1]], 0, over=af.Prefix()), [[1]]),
    (lambda: af.Groups.from_codes([0, 3 * 10**8]), "to keep them all, pass count",
     lambda: len(af.Groups.from_codes([0, 3 * 10**8], count=2**29)), 2**29),
    (lambda: af.nanmean(DATES, dtype=float), "leave it out",
     lambda: af.nanmean(DATES).astype(int), T // 2 + 1),
    (lambda: af.standardize(DATES, eps=1), "leave it out",
     lambda: af.standardize(DATES)[-1], 1),
    (lambda: af.nanargmax(DATES[1:2], out=np.zeros((), int), where=False), "has no value",
     lambda: af.nanargmax(DATES[1:2], out=np.zeros((), int), where=False, fill=-1), -1),
    (lambda: af.argmax(np.ma.array(DATES, mask=True), out=np.zeros((), int)), "pass fill",
     lambda: af.argmax(np.ma.array(DATES, mask=True), out=np.zeros((), int), fill=-1), -1),
    (lambda: af.max(np.ones(0)), "pass initial",
     lambda: af.max(np.ones(0), initial=5), 5),
    (lambda: af.max([1], where=False), "pass initial",
     lambda: af.max([1], where=False, initial=5), 5),
    (lambda: af.quantile([1], 1, method="lower", where=False), "pass floats, or a method that",
     lambda: [af.quantile([1.0], 1, method="lower", where=False), af.median([1], where=False)],
     [np.nan] * 2),
    (lambda: af.var([T + 1], mean=T), "subtract it from x first",
     lambda: af.var(np.array([T + 1]) - T, mean=0), 1),
    (lambda: af.move_sum([[1]], 1, axis=(0, 1)), "pass an integer",
     lambda: af.move_sum([[1]], 1, axis=0), [[1]]),
    (lambda: af.group_nansum([5], [2**60]), "np.unique(labels, return_inverse=True)",
     lambda: af.group_nansum([5], np.unique([2**60], return_inverse=True)[1]), [5]),
    (lambda: af.argmax(UNSIZED), "call x.compute_chunk_sizes() first",
     lambda: af.argmax(sized()), 3),
    (lambda: af.group_nansum(UNSIZED, [0] * 4), "call x.compute_chunk_sizes() first",
     lambda: af.group_nansum(sized(), [0] * 4), [14]),
    (lambda: af.group_nansum(LAZY, LAZY // 6), "needs num_labels",
     lambda: af.group_nansum(LAZY, LAZY // 6, num_labels=1), [15]),
    (lambda: af.sum(dask_array.ones(6), where=LAZY > 3), "pass where.compute()",
     lambda: af.sum(dask_array.ones(6), where=(LAZY > 3).compute()), 2),
    (lambda: ARRAY.af.diff("t", 2), "leave out .af",
     lambda: ARRAY.diff("t", 2), [np.nan]),
    (lambda: xr.DataArray(np.ones(2).view(WithUnits)).af.sum(), "leave out .af",
     lambda: xr.DataArray(np.ones(2).view(WithUnits)).sum(), 2),
    (lambda: ARRAY.af.rolling({"t": 2}, t=2), "cannot specify both keyword and positional",
     lambda: ARRAY.af.rolling({"t": 3}, 1).max()[-1], 3),
    (lambda: ARRAY.af.groupby("k", k=UniqueGrouper()), "give a group or Groupers",
     lambda: ARRAY.af.groupby(k=UniqueGrouper()).sum(), [1, 3]),
    (lambda: ARRAY.af.rolling(t=2).sum(skipna=False), "see min_periods",
     lambda: ARRAY.af.rolling(t=2, min_periods=2).sum(), [np.nan] * 3),
    (lambda: DATASET[["a", "text"]].af.rolling(t=1).sum(), "drop the variable",
     lambda: DATASET[["a"]].af.rolling(t=1).sum().a, [1, np.nan, 3]),
    (lambda: DATASET.day.af.std(), "count its distance from a date in a unit",
     lambda: ((DATASET.day - DATES[0]) // SECOND).where(DATASET.day.notnull()).af.std(), 8.5e8),
    (lambda: (ARRAY * 1j).af.weighted(ARRAY.k + 1).var(), "take .real and .imag apart",
     lambda: (ARRAY * 1j).imag.af.weighted(0 * ARRAY.k + 1).var(), 1),
    (lambda: af.Groups(FRAME), "pass each of its columns as a key of its own",
     lambda: af.Groups(FRAME.a, FRAME.text).codes, [0, 1]),
    (lambda: af.Groups([1, "1"]), "convert it to one type",
     lambda: af.Groups([*map(str, [1, "1"])]).codes, [0, 0]),
    (lambda: af.Groups(np.array([2j, 1j])), "pass its two parts",
     lambda: af.Groups(np.real([2j, 1j]), np.imag([2j, 1j])).codes, [1, 0]),
    (lambda: af.Window(SECOND), "pass on",
     lambda: af.sum([1.0, 2], over=af.Window(SECOND, on=DATES[::2])), [1, 2]),
    (lambda: af.Window(2, on=[1, 0]), "sort the data by it",
     lambda: af.sum([1.0, 2], over=af.Window(2, on=[0, 1])), [1, 3]),
    (lambda: af.Window(SECOND, on=DATES), "leave that element out",
     lambda: af.Window(SECOND, on=DATES[::2]).on, DATES[::2]),
    (lambda: af.Window(2, on=np.uint64([2**63])), "subtract an offset from it",
     lambda: af.Window(2, on=np.uint64([2**63]) - 2**63).on, [0]),
    (lambda: af.Window(np.timedelta64(1, "M"), on=DATES[:1]), "give both in months or years",
     lambda: af.Window(np.timedelta64(1, "M"), on=DATES[:1].astype("M8[M]")).on.size, 1),
]
# fmt: on


@pytest.mark.parametrize(("refused", "advice", "advised", "wanted"), ROWS)
def test_the_advice_works(refused, advice, advised, wanted):
    with pytest.raises(
        (TypeError, ValueError, AttributeError, MemoryError), match=re.escape(advice)
    ):
        refused()
    np.testing.assert_array_equal(advised(), wanted)

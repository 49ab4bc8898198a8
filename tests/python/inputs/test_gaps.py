"""No container loses its missing values, the checks see them, and an empty output is masked."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from astropy.table import MaskedColumn, Table
from missing_reference import check_everything, sample

import axisfold as af

MASKED = np.ma.array([1, 2, 3], mask=[0, 1, 0])
WITH_A_GAP = {
    "nullable": pd.Series([1, None, 3], dtype="Int64"),
    "plain": pd.Series([1, np.nan, 3]),
    "objects": pd.Series([1, pd.NA, 3]),
    "categories": pd.Series([1, None, 3], dtype="category"),
    "sparse": pd.Series([1, np.nan, 3], dtype="Sparse"),
    "pyarrow": pa.array([1, None, 3]),
    "polars": pl.Series([1.0, None, 3]),
    "masked": MASKED,
    "list": [1, None, 3],
    "dask": da.from_array(MASKED, 2),
    "dask series": dd.from_pandas(pd.Series([1, None, 3], dtype="Int64"), 2),
    "in xarray": xr.DataArray(pd.array([1, None, 3])),
    "astropy table": Table([MaskedColumn(MASKED)]),
    "records": np.ma.array([(1,), (2,), (3,)], [("a", "i4")], mask=[(0,), (1,), (0,)]),
}


@pytest.mark.parametrize("holder", WITH_A_GAP)
def test_the_checks_take_a_missing_element_for_nan(holder):
    x = WITH_A_GAP[holder]
    known = np.array([True, False, True]).reshape(
        -1, *[1] * (holder in ("astropy table", "records"))
    )

    def checks(**options):
        bounds = [(0, 5), ([0], [5])]
        between = [af.all_between(x, *each, **options) for each in bounds]
        return [
            bool(each) for each in (af.anynan(x, **options), af.all_finite(x, **options), *between)
        ]

    assert checks() == [True, False, False, False]
    assert checks(where=known) == [False, True, True, True]
    assert (bool(af.allnan(x)), bool(af.allnan(x, where=~known))) == (False, True)
    assert (af.mean(x), af.argmax(x), af.median(x), af.norm(x, ord=1)) == (2, 2, 2, 4)


def test_a_missing_bound_excuses_no_gap():
    high = np.ma.array([5, 5, 5], mask=[0, 1, 0])
    assert af.all_between([1, 9, 3], 0, high)
    assert not af.all_between(MASKED, 0, high)
    assert not af.all_between([1, np.nan, 3], 0, high)
    assert not af.all_between([1, 9, 3], 0, pd.Series([5, np.nan, 5]))


def test_a_dask_series_keeps_its_nulls():
    x = dd.from_pandas(pd.Series([0, None, 0, 0], dtype="Int64"), 2)
    assert (af.any(x), af.std(x), af.nancount(x.to_frame())) == (False, 0, 3)


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f8"), ("f8", "Float64"), ("f8", "i2")])
def test_nan_in_plain_columns_is_missing_to_every_function(rng, dtypes, axis):
    x, present = sample(rng, (17, 2), "i2")
    present[:, 1] |= dtypes[1] == "i2"
    frame = pd.DataFrame(np.where(present, x, np.nan)).astype(dict(enumerate(dtypes)))
    check_everything(frame, x.astype("f8"), present, axis, rng)


def test_a_plain_column_and_a_nullable_one_keep_their_own_meaning_of_nan():
    values = np.array([1, np.nan, 3])
    frame = pd.DataFrame({"a": values, "b": pd.arrays.FloatingArray(values, np.zeros(3, bool))})
    np.testing.assert_array_equal(af.mean(frame, 0), [2, np.nan])
    np.testing.assert_array_equal(af.sum(frame, 1), [2, np.nan, 6])
    assert af.var(frame["a"], ddof=2) == af.var(MASKED, ddof=2) == np.inf
    assert af.std(frame["a"][1:2], correction=-1) == af.std(MASKED[1:2], correction=-1) == 0


@pytest.mark.parametrize("hold", [np.ma.array, lambda x: da.from_array(x, 1)])
def test_land_in_a_map_of_integers_is_masked(hold):
    depth = hold(np.ma.array(np.int8([[1, 7, 4], [3, 7, 7]]), mask=[[0, 1, 0], [0, 1, 1]]))

    def listed(result):
        found = result.compute() if hasattr(result, "compute") else result
        assert type(found) is np.ma.MaskedArray
        return found.tolist()

    summary = af.describe(depth, 0)
    assert listed(af.nanmax(depth, 0)) == listed(summary.max) == [3, None, 4]
    assert listed(af.quantile(depth, [1], 0, method="lower")) == [[3, None, 4]]
    assert listed(af.argmax(depth, 0)) == [1, None, 0]
    assert listed(af.minmax(depth, 1)[0]) == [1, 3]  # The type follows from the arguments.
    assert np.asarray(summary.count).tolist() == [2, 0, 1]
    np.testing.assert_array_equal(summary.mean, [2, np.nan, 4])
    for filled, wanted in [
        (af.max(depth, 0, fill=-1), [3, -1, 4]),
        (af.describe(depth, 0, fill=-1).min, [1, -1, 4]),
        (af.nanargmin(depth, 0, fill=-1), [0, -1, 0]),
        (af.quantile(depth, 0, 0, method="nearest", fill=-1), [1, -1, 4]),
    ]:
        assert type(filled.compute() if hasattr(filled, "compute") else filled) is np.ndarray
        assert np.asarray(filled).tolist() == wanted


@pytest.mark.parametrize("make", [lambda c: pd.DataFrame(c, dtype="Int64"), pa.table])
def test_an_empty_column_of_integers_loses_no_other_output(make):
    empty = [None, None] if make is not pa.table else pa.array([None, None], pa.int64())
    table = make({"a": [2**60 + 1, 5], "b": empty})
    summary = af.describe(table, 0)
    assert (summary.count.tolist(), summary.max.tolist()) == ([2, 0], [2**60 + 1, None])
    assert af.quantile(table, 1, 0, method="lower").tolist() == [2**60 + 1, None]
    assert af.max(table["b"]) is np.ma.masked


def test_fill_serves_where_and_out_too():
    x, where, out = np.uint8([[1, 2], [3, 4]]), np.array([True, False]), np.full(2, 7, "u1")
    assert af.max(x, 0, where=where, fill=0, out=out) is out
    assert out.tolist() == [3, 0]
    assert np.isnan(af.max(x / 2, 0, where=where, fill=0)[1])
    with pytest.raises(ValueError, match="fill is -1, which the result's dtype uint8 cannot hold"):
        af.max(x, 0, where=where, fill=-1)
    with pytest.raises(TypeError, match=r"fill must be an integer, not 0\.5"):
        af.max(x, 0, fill=0.5)
    masked = np.ma.array(x, mask=[[0, 1], [0, 1]])
    with pytest.raises(ValueError, match=r"output at \(1,\) has no value.*pass fill"):
        af.quantile(masked, 0, 0, method="lower", out=out)
    assert out.tolist() == [3, 0]

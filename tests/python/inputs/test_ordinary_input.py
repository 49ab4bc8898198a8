"""Decimals, records, and whatever gives arrays when it is sliced."""

import decimal
from decimal import Decimal

import duckdb
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from astropy.io import fits
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st
from missing_reference import check_everything, sample

import axisfold as af

PRICES = [Decimal("10.25"), Decimal("10.75"), None, Decimal("99"), Decimal("1.5")]


def test_decimals_are_read_as_float64(tmp_path):
    column = pa.array(PRICES)
    pq.write_table(pa.table({"price": column}), tmp_path / "x.parquet")
    for x in (
        PRICES,
        column,
        column.dictionary_encode(),
        *(column.cast(kind(9, 3)) for kind in (pa.decimal32, pa.decimal64, pa.decimal256)),
        column.cast(pa.decimal128(38, 30)),
        pl.Series(PRICES),
        pd.Series(PRICES),
        pd.read_parquet(tmp_path / "x.parquet"),
        pd.read_parquet(tmp_path / "x.parquet", dtype_backend="pyarrow"),
        duckdb.read_parquet(str(tmp_path / "x.parquet")),
    ):
        found = af.median(x)
        assert (found, found.dtype) == (10.5, np.float64)
    assert af.mean(duckdb.sql("select sum(i) from range(10) t(i) group by i % 2")) == 22.5


@settings(max_examples=150)
@given(st.data(), st.sampled_from([9, 18, 38, 76]))
def test_a_decimal_becomes_the_nearest_float(data, digits):
    scale = data.draw(st.integers(1, digits))
    integers = data.draw(st.lists(st.integers(1 - 10**digits, 10**digits - 1), min_size=2))
    exact = [Decimal(each).scaleb(-scale, decimal.Context(digits)) for each in integers]
    kind = {9: pa.decimal32, 18: pa.decimal64, 38: pa.decimal128, 76: pa.decimal256}[digits]
    found = af.max(pa.array(exact, kind(digits, scale))[1:], ())
    assert found.tolist() == [float(each) for each in exact[1:]]


def test_decimals_meet_bounds_that_are_decimals():
    tenths = [Decimal("0.1"), Decimal("0.3")]
    for x in (tenths, pa.array(tenths), pd.DataFrame({"a": tenths})):
        assert af.all_between(x, *tenths)
        assert not af.all_between(x, tenths[0], Decimal("0.2999999"))


@pytest.mark.usefixtures("small_boxes")
def test_a_variable_of_scipys_netcdf_file(rng, tmp_path):
    x, present = sample(rng, (9, 4), "i2")
    with scipy.io.netcdf_file(tmp_path / "x.nc", "w") as file:
        file.createDimension("t", 9), file.createDimension("y", 4)
        variable = file.createVariable("x", "i2", ("t", "y"))
        variable[:], variable._FillValue = np.where(present, x, -999), np.int16(-999)
    with scipy.io.netcdf_file(tmp_path / "x.nc", maskandscale=True, mmap=False) as file:
        assert "blocks: " in af.explain(file.variables["x"], 0) or x.nbytes <= 128
        check_everything(file.variables["x"], x, present, 0, rng)


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_a_section_of_a_fits_image(rng, tmp_path, kind):
    x, _ = sample(rng, (21, 8), "i4")
    kind(x).writeto(tmp_path / "x.fits")
    with fits.open(tmp_path / "x.fits") as file:
        section = file[1].section
        assert "blocks: " in af.explain(section, 0)
        assert af.sum(section, 0).tolist() == x.sum(0).tolist()
        assert af.median(section, 1).tolist() == np.median(x, 1).tolist()


def test_hdf5_elements_that_are_arrays_or_records(tmp_path):
    rows = 2**20 + 3
    points = np.arange(rows * 3, dtype="f8").reshape(rows, 3)
    records = np.rec.fromarrays([2**60 + np.arange(3), [1.0, 2, 6]], names="stamp,level")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        x = file.create_dataset("points", (rows,), "(3,)f8")
        x[...] = points
        assert af.mean(x, 0).tolist() == af.mean(points, 0).tolist()
        assert np.array_equal(af.max(x, 1), points[:, 2])
        table = file.create_dataset("table", data=records)
        assert af.var(table, 0).tolist() == [2 / 3, 14 / 3]
        assert af.mean(table.fields("level")) == af.mean(table.fields("level")[:]) == 3
        with pytest.raises(ValueError, match="float64 would round"):
            af.max(table, 0)


class Sliceable:
    def __init__(self, array):
        self.array, self.shape, self.largest = array, array.shape, 0

    def __getitem__(self, index):
        part = self.array[index]
        self.largest = max(self.largest, part.nbytes)
        return part


class LazySlices(Sliceable):
    def __getitem__(self, index):
        return LazySlices(super().__getitem__(index))

    def __array__(self, dtype=None, copy=None):
        return self.array


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize("kind", [Sliceable, LazySlices])
def test_anything_with_a_shape_and_slices_is_read_block_by_block(rng, kind):
    x, present = sample(rng, (20, 3), "f4")
    held = kind(np.ma.array(x, mask=~present))
    assert af.nanstd(held, 0).tolist() == af.nanstd(held.array, 0).tolist()
    assert 0 < held.largest <= 128


def test_columns_of_nulls_bools_and_astropy():
    nulls = pl.Series([None, None])
    assert af.nancount(nulls) == 0
    assert af.sum(pl.DataFrame({"a": nulls, "b": [1, 2]}), 0).tolist() == [0, 3]
    flags = pd.Series([True, None, False, True])
    assert (flags.dtype, af.sum(flags), af.all(flags), af.max(flags).dtype) == (
        object,
        2,
        False,
        bool,
    )
    table = Table({"a": np.ma.array([1, 9, 3], mask=[0, 1, 0]), "b": [1.0, 2, 6]})
    assert af.mean(table, 0).tolist() == [2, 3]

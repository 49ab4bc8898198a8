"""The same values and gaps in every kind of container, each of which alone holds its memory.

Run as a program, it draws cases and holds every container to the exact reference.
"""

import io
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import duckdb
import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import xarray as xr
from astropy.table import Table
from astropy.utils.masked import Masked
from missing_reference import assert_with_gaps, computed
from quantile_reference import assert_quantiles

import axisfold as af
from axisfold._inputs import arrow as arrow_input


class Poisoned:
    """Owns bytes, and overwrites them when it goes. They stay mapped, so that the fault shows."""

    graveyard = []  # noqa: RUF012

    def __init__(self, data):
        self.bytes = np.frombuffer(data, np.uint8).copy()

    def __del__(self):
        self.bytes[:] = 0x5A
        self.graveyard.append(self.bytes)

    def as_arrow(self):
        return pa.foreign_buffer(self.bytes.ctypes.data, self.bytes.size, self)


def poisoned(array):
    """A copy of an Arrow array, of any layout, whose buffers are overwritten on release."""
    if pa.types.is_dictionary(array.type):
        return pa.DictionaryArray.from_arrays(poisoned(array.indices), poisoned(array.dictionary))
    if pa.types.is_run_end_encoded(array.type):
        return pa.RunEndEncodedArray.from_arrays(poisoned(array.run_ends), poisoned(array.values))
    children = [poisoned(array.values)] if pa.types.is_fixed_size_list(array.type) else None
    own = array.buffers()[: array.type.num_buffers]
    buffers = [None if each is None else Poisoned(each).as_arrow() for each in own]
    return pa.Array.from_buffers(array.type, len(array), buffers, -1, array.offset, children)


def arrow(x):
    return pa.table({f"c{i}": pa.array(each.data, mask=each.mask) for i, each in enumerate(x.T)})


def stream(x, encode=lambda column: column):
    def batches():
        for start in range(0, len(x), 5):
            table = arrow(x[start : start + 5])
            columns = [poisoned(encode(column.chunk(0))) for column in table.columns]
            yield pa.record_batch(columns, table.column_names)

    return pa.RecordBatchReader.from_batches(next(batches()).schema, batches())


class VectorStream:
    """A column whose rows are lists, in chunks that only its consumer holds."""

    def __init__(self, x):
        self.x = x

    def __arrow_c_stream__(self, requested_schema=None):
        parts = np.array_split(self.x, min(len(self.x), 3))
        items = [pa.array(part.data.ravel(), mask=part.mask.ravel()) for part in parts]
        rows = [pa.FixedSizeListArray.from_arrays(each, self.x.shape[1]) for each in items]
        return pa.chunked_array(map(poisoned, rows)).__arrow_c_stream__()


def csv_stream(x):
    text, table = io.BytesIO(), arrow(x)
    pyarrow.csv.write_csv(table, text)
    return pyarrow.csv.open_csv(
        io.BytesIO(text.getvalue()),
        pyarrow.csv.ReadOptions(block_size=256),
        pyarrow.csv.ParseOptions(ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=table.schema),
    )


def parquet_stream(x):
    file, table = io.BytesIO(), arrow(x)
    pq.write_table(table, file, row_group_size=7)
    return pa.RecordBatchReader.from_batches(table.schema, pq.ParquetFile(file).iter_batches(4))


def nullable(x):
    kind = pd.arrays.FloatingArray if x.dtype.kind == "f" else pd.arrays.IntegerArray
    return pd.DataFrame({f"c{i}": kind(c.data.copy(), c.mask.copy()) for i, c in enumerate(x.T)})


def netcdf(x):
    file = netCDF4.Dataset(f"{id(x)}.nc", "w", memory=1)
    dims = [file.createDimension(*each) for each in zip("ab", x.shape, strict=True)]
    variable = file.createVariable("x", x.dtype, dims, fill_value=-99)
    variable[:] = x
    return variable


def hdf5(x):
    """It has no gaps, so it stands behind a reader that masks them."""

    class Gaps:
        shape = x.shape
        data = h5py.File(io.BytesIO(), "w").create_dataset("x", data=x.filled(-99))

        def __getitem__(self, box):
            return np.ma.masked_equal(self.data[box], -99)

    return Gaps()


CONTAINERS = {
    "masked array": lambda x: x.copy(),
    "astropy's Masked": lambda x: Masked(x.data.copy(), x.mask.copy()),
    "astropy's Table": lambda x: Table(list(x.T)),
    "list of rows": lambda x: [row.copy() for row in x],
    "pandas, nullable": nullable,
    "pandas, on Arrow": lambda x: stream(x).read_all().to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow table": lambda x: stream(x).read_all(),
    "Arrow stream": stream,
    "stream of dictionaries": lambda x: stream(x, lambda column: column.dictionary_encode()),
    "stream of runs": lambda x: stream(x, pa.compute.run_end_encode),
    "stream of vectors": VectorStream,
    "CSV stream": csv_stream,
    "Parquet stream": parquet_stream,
    "polars": lambda x: pl.from_arrow(stream(x).read_all(), rechunk=False),
    "DuckDB": lambda x: duckdb.from_arrow(arrow(x)),
    "Dask array": lambda x: da.from_array(x.copy(), (4, 2)),
    "Dask frame": lambda x: dd.from_pandas(nullable(x), 2),
    "netCDF4": netcdf,
    "HDF5": hdf5,
}
# In these, a gap is NaN, so they hold only floats.
WITH_NAN = {
    "pandas, plain": lambda x: pd.DataFrame(x.filled(np.nan)),
    "xarray to pandas": lambda x: xr.DataArray(x).to_pandas(),
}
OPS = ["sum", "mean", "std", "norm", "min", "argmax", "any", "nancount", "anynan", "all_finite"]


def check_case(seed):
    rng = np.random.default_rng(seed)
    dtype = np.dtype(rng.choice(["f8", "f4", "i8", "i2"]))
    shape = int(rng.integers(1, 24)), int(rng.integers(1, 4))
    x = (rng.integers(0, 50, shape) + (2**55 if dtype == "i8" else 0)).astype(dtype)
    present = rng.random(shape) >= rng.choice([0, 0.2, 0.9])
    masked, axis = np.ma.array(x, mask=~present), [None, 0, 0, 1][rng.integers(4)]
    for name, make in (CONTAINERS | (WITH_NAN if dtype.kind == "f" else {})).items():
        try:
            for op in rng.choice(OPS, 3, replace=False):
                found = computed(getattr(af, op)(make(masked), axis))
                assert_with_gaps(str(op), found, x, present, axis)
            assert_quantiles(computed(af.median(make(masked), axis)), x, 0.5, axis, mask=present)
            found = af.move_count(make(masked), 3, axis=0)
            assert np.array_equal(computed(found), af.move_sum(present, 3, 1, 0))
            labels = np.arange(len(x)) % 2
            found = af.group_nansum(make(masked), labels, 0)
            assert np.array_equal(computed(found), af.group_nansum(masked.filled(0), labels, 0))
        except Exception as error:
            raise AssertionError(f"seed {seed}: {name}") from error


if __name__ == "__main__":
    dask.config.set(scheduler="synchronous")
    for seed in range(int(sys.argv[1])):
        # Small batches are copied together. In every other case they are borrowed, like long ones.
        arrow_input.MIN_ROWS = arrow_input._TINY_ROWS = 100 if seed % 2 else 1
        check_case(seed)
    print("held")

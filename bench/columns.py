"""Columns and tables with nulls, over the same values in a NumPy array."""

import re
from functools import partial
from typing import Any

import numpy as np
from contenders import Array, Call
from tables import table
from timing import Arena, Contender
from tqdm import tqdm
from workloads import Workload

# A NumPy array with `where` shows how much of the time is the engine's reading of a mask.
YARDSTICK = "Array and `where`"
HOLDERS = ["pandas", "pyarrow", "pyarrow, 8 chunks", "polars"]
# One column, and a table. A row of the array is a column, so that both lie alike in memory.
SHAPES = [(1, 12_000_000), (30, 400_000)]
OPS = ["nanmean", "nanstd", "nanmax"]
DTYPES = ["float64", "float32", "int64"]


def _column(holder: str, values: Array, missing: Array) -> Any:
    if holder == "pandas":
        import pandas as pd

        kind = pd.arrays.FloatingArray if values.dtype.kind == "f" else pd.arrays.IntegerArray
        return pd.Series(kind(values, missing), copy=False)
    import pyarrow as pa

    column = pa.array(values, mask=missing)
    if holder == "polars":
        import polars as pl

        return pl.Series(column)
    step = len(values) // (8 if "chunks" in holder else 1)
    return pa.chunked_array([column[at : at + step] for at in range(0, len(values), step)])


def _table(holder: str, columns: dict[str, Any]) -> Any:
    if holder == "pandas":
        import pandas as pd

        return pd.DataFrame(columns, copy=False)
    import polars as pl
    import pyarrow as pa

    return pl.DataFrame(columns) if holder == "polars" else pa.table(columns)


def _prepare(holder: str, dtype: str, work: Workload, x: Array) -> Call:
    """A NumPy array has NaN in place of the nulls, or if it holds integers, 0."""
    import axisfold as af

    function, missing = getattr(af, work.op), np.isnan(x)
    x = np.rint(1000 * x) if dtype == "int64" else x
    values = np.where(missing, 0, x).astype(dtype)
    if holder == "NumPy":
        return partial(function, values if dtype == "int64" else x, 1)
    if holder == YARDSTICK:
        return partial(function, values, 1, where=~missing)
    columns = {str(i): _column(holder, values[i], missing[i]) for i in range(len(x))}
    held = _table(holder, columns) if len(x) > 1 else columns["0"]
    wanted = getattr(np, work.op)(x.astype("f8"), 1)
    np.testing.assert_allclose(function(held, 0), wanted, 2 * np.finfo(x.dtype).eps, 1e-11)
    return partial(function, held, 0)


def run(match: str = "") -> str:
    rows = []
    for dtype in tqdm(DTYPES, "columns", leave=False):
        floats = "float64" if dtype == "int64" else dtype
        works = [Workload(op, floats, shape, (1,), data="1% NaN") for shape in SHAPES for op in OPS]
        names = ["NumPy", YARDSTICK, *HOLDERS]
        field = {name: Contender(partial(_prepare, name, dtype)) for name in names}
        with Arena(field) as arena:
            for work in (work for work in works if re.search(match, work.name)):
                base, *others = arena.time(work, field).values()
                cells = [
                    f"`{work.op}`",
                    dtype,
                    "{} of {:,}".format(*work.shape),
                    f"{base * 1e3:.2f}",
                ]
                rows.append([*cells, *(f"{seconds / base:.2f}x" for seconds in others)])
    return table(["Call", "dtype", "Columns", "NumPy array (ms)", YARDSTICK, *HOLDERS], rows)

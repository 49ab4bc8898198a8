"""The same values and gaps as an array, on Dask, on disk and in a table."""

import io
import itertools
import math
from typing import Any, NamedTuple

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import samples
from reference import bfloat16


class Held(NamedTuple):
    """What the call is given, with what the references must know of it."""

    container: Any
    kind: str
    x: np.ndarray
    present: Any = True
    may_miss: bool = False


def random_cuts(rng, shape, most_blocks=6):
    """The sizes of the blocks along each axis."""
    chunks = [(size,) for size in shape]
    for axis in rng.permutation(len(shape)):
        count = min(int(rng.integers(1, 5)), shape[axis], most_blocks)
        if count > 1:
            cuts = np.sort(rng.choice(shape[axis] - 1, count - 1, replace=False) + 1)
            chunks[axis] = tuple(np.diff([0, *cuts, shape[axis]]).tolist())
            most_blocks //= count
    return tuple(chunks)


def _laid_out(rng, x, present):
    if present is True:
        return samples.relaid(rng, x)
    # numpy.ma has no default fill value for bfloat16, and Dask joins no blocks without one.
    return np.ma.array(samples.relaid(rng, x), mask=samples.relaid(rng, ~present), fill_value=0)


def in_memory(rng, x, present):
    array = _laid_out(rng, x, present)
    kind = f"an array of {array.dtype} with the strides {array.strides}"
    return Held(array, kind, x, present, present is not True)


def as_dask(rng, array):
    return da.from_array(array, random_cuts(rng, array.shape), name=False, asarray=False)


def on_dask(rng, x, present):
    array = as_dask(rng, _laid_out(rng, x, present))
    return Held(array, f"Dask in the chunks {array.chunks}", x, present, present is not True)


class Sliced:
    """Stands for a file that HDF5 cannot be, such as one whose slices are masked."""

    def __init__(self, array, chunks):
        self._array, self.shape, self.chunks = array, array.shape, chunks

    def __getitem__(self, box):
        return self._array[box].copy()


def on_disk(rng, x, present):
    chunks = tuple(max(sizes) for sizes in random_cuts(rng, x.shape)) if rng.integers(2) else None
    if present is True and x.size > 0 and x.dtype.kind != "b" and x.dtype != bfloat16:
        file = h5py.File(io.BytesIO(), "w")
        container = file.create_dataset("x", data=samples.relaid(rng, x), chunks=chunks)
    else:
        container = Sliced(_laid_out(rng, x, present), chunks)
    kind = f"a {type(container).__name__} in the chunks {chunks}"
    return Held(container, kind, x, present, present is not True)


def in_table(rng, x, present):
    """Of pandas or Arrow, or with one axis, a column."""
    x = x.view("u1") != 0 if x.dtype.kind == "b" else x.copy()
    columns = list(x.reshape(len(x), -1).T)
    if x.dtype == np.float64 and len(columns) > 1 and rng.random() < 0.4:
        columns[0] = rng.integers(-100, 100, len(x), np.int16)
        x[:, 0] = columns[0]
    gaps = ~np.broadcast_to(present, x.shape).reshape(len(x), -1).T
    kind = rng.choice(["Arrow", "an Arrow stream", "pandas"])
    if kind == "pandas" and present is True:  # In these columns, NaN is a missing element.
        frame = pd.DataFrame(dict(enumerate(columns)))
        return Held(frame[0] if x.ndim == 1 else frame, kind, x, x == x, x.dtype.kind == "f")
    arrays = [pa.array(each, mask=mask) for each, mask in zip(columns, gaps, strict=True)]
    edges = [0, *itertools.accumulate(*random_cuts(rng, x.shape[:1]))]
    table = pa.table(
        {
            str(i): pa.chunked_array([array[a:b] for a, b in itertools.pairwise(edges)])
            for i, array in enumerate(arrays)
        }
    )
    if kind == "pandas":
        table = table.to_pandas(types_mapper=pd.ArrowDtype)
    if x.ndim == 1:
        table = table["0"]
    elif kind == "an Arrow stream":
        table = table.to_reader()
    return Held(table, f"{kind}, cut at {edges}", x, present, True)


SOURCES = {"array": in_memory, "Dask": on_dask, "disk": on_disk, "table": in_table}


def box_limits(rng, x):
    """Thresholds under which `x` is read in a few boxes, as a large input is."""
    boxes = int(rng.integers(2, 7))
    rows, size = math.ceil(len(x) / boxes), math.ceil(x.nbytes / boxes)
    return {
        "disk.BLOCK_BYTES": size,
        "streams.RUN_BYTES": size,
        "tables.BLOCK_BYTES": size,
        "tables.MIN_ROWS": max(rows, 1),
        "columns.MIN_ROWS": rows // 2,
        "columns._MASK_ROWS": max(rows, 1),
        "arrow.MIN_ROWS": rows // 2 + 1,
        "arrow._TINY_ROWS": 0,
        "pandas._SHORT_FRAME_ROWS": int(rng.choice([0, 1 << 13])),
    }

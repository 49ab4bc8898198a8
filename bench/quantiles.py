"""Medians and quantiles beside NumPy, Bottleneck, numbagg, pandas and polars."""

import math
import re
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from contenders import Array, Call
from peer_rows import (
    Race,
    describe,
    pandas_frame,
    polars_frame,
    row_table,
    speedup_summary,
    time_ratios,
)
from report import ratio_table
from tables import table
from timing import Arena, Contender, geometric_mean
from tqdm import tqdm
from workloads import Workload

LIBRARIES = ["axisfold", "NumPy", "Bottleneck", "numbagg", "pandas", "polars"]
DTYPES = ["float32", "float64"]
# A series, a tall table both ways, and cubes with long and with short slices: shape and axis.
SHAPES = [
    ((4_000_000,), 0),
    ((140_000, 30), 0),
    ((140_000, 30), 1),
    ((1826, 45, 50), 0),
    ((45, 50, 1826), 2),
    ((9, 480, 640), 0),
]
CALLS = [("median", ()), ("nanmedian", ()), ("nanquantile", (0.25, 0.5, 0.75))]
# Each time is divided by that on random data, so the first shows the noise of the measurement.
ORDERS = ["random", "sorted", "reversed", "constant", "tied"]
# A data frame, or a loop in Python, over this many slices would take seconds.
MANY_SLICES = 10_000


@dataclass(frozen=True)
class Ranking(Workload):
    q: tuple[float, ...] = ()
    order: str = "random"

    def make(self) -> Array:
        x, axis = super().make(), self.axes[0]
        if self.order in ("sorted", "reversed"):
            x.sort(axis)
        if self.order in ("constant", "tied"):
            x[...] = 7.3 if self.order == "constant" else np.round(x)
        return np.flip(x, axis).copy() if self.order == "reversed" else x


def _on_frame(library: str, work: Ranking, x: Array) -> Call:
    """Data frames always skip NaN."""
    axis = work.axes[0]
    if library == "pandas":
        frame = pandas_frame(x, axis)
        return partial(frame.quantile, list(work.q)) if work.q else partial(frame.median)
    columns = import_module("polars").all()
    wanted = columns.quantile(list(work.q), "linear") if work.q else columns.median()
    return partial(polars_frame(x, axis).select, wanted)


def _prepare(library: str, work: Any, x: Array) -> Call | None:
    axis = work.axes[0]
    has_many_slices = x.size // x.shape[axis] > MANY_SLICES
    if library in ("pandas", "polars"):
        return None if has_many_slices else _on_frame(library, work, x)
    if library == "NumPy" and work.q and has_many_slices:
        return None
    function = getattr(import_module(library.lower()), work.op, None)
    if library == "numbagg" and work.op == "median":
        function = import_module("numbagg").nanmedian
    if function is None:
        return None
    arguments = [list(work.q)] if work.q else []
    if library == "axisfold":
        # Every slice is computed, and up to 200 are checked.
        found = function(x, *arguments, axis=axis).reshape(max(len(work.q), 1), -1)
        slices = np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis])
        step = math.ceil(len(slices) / 200)
        wanted = np.nanquantile(slices[::step].astype("f8"), work.q or [0.5], 1)
        np.testing.assert_allclose(found[:, ::step], wanted, np.finfo(x.dtype).eps, 1e-15)
    return partial(function, x, *arguments, axis=axis)


def _scaling() -> tuple[str, dict[str, float]]:
    rows, orders, sizes = [], [], []
    ours = Contender(partial(_prepare, "axisfold"))
    with Arena(dict.fromkeys(["first", *ORDERS], ours)) as arena:
        for shape, axis in (SHAPES[0], SHAPES[2], SHAPES[3]):
            for dtype in DTYPES:
                work = Ranking("median", dtype, shape, (axis,))
                works = {order: replace(work, order=order) for order in ORDERS}
                ratios = time_ratios(arena, {"first": work} | works)
                orders.append(ratios[1:])
                # Both sizes are too large for the cache, which would favour the smaller.
                small, large = (replace(work, shape=(n * shape[0], *shape[1:])) for n in (3, 30))
                sizes += time_ratios(arena, {"first": small, "random": large})
                cells = [f"{ratio:.2f}x" for ratio in ratios]
                rows.append([*describe(work), *cells, f"{sizes[-1]:.1f}x"])
    header = ["Time over that on random data", "dtype", "Input", *ORDERS, "First axis 30x over 3x"]
    by_order = {
        f"Time on {order} data over random, geometric mean": geometric_mean(ratios)
        for order, ratios in zip(ORDERS[1:], zip(*orders, strict=True), strict=True)
    }
    return table(header, rows), by_order | {"Ten times the input, worst": max(sizes)}


def run(match: str = "") -> str:
    works = [
        Ranking(op, dtype, shape, (axis,), data="random" if op == "median" else "1% NaN", q=q)
        for shape, axis in SHAPES
        for op, q in CALLS
        for dtype in DTYPES
    ]
    works = [work for work in works if re.search(match, work.name)]
    with Race({name: Contender(partial(_prepare, name)) for name in LIBRARIES}) as race:
        rows = [race.row(describe(work), work) for work in tqdm(works, leave=False)]
    speeds = row_table(["Call", "dtype", "Input"], rows)
    if match:
        return speeds
    scaling, ratios = _scaling()
    return "\n\n".join([ratio_table(speedup_summary(rows) | ratios), speeds, scaling])

"""The moving statistics beside Bottleneck, numbagg, pandas and polars."""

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
from timing import Arena, Contender
from tqdm import tqdm
from workloads import Workload

LIBRARIES = ["axisfold", "Bottleneck", "numbagg", "pandas", "polars"]
DTYPES = ["float32", "float64"]
# A series, a tall table, and a cube with time first and with time last: shape, axis and window.
SHAPES = [
    ((4_000_000,), 0, 60),
    ((140_000, 30), 0, 60),
    ((1826, 45, 50), 0, 30),
    ((45, 50, 1826), 2, 30),
]


@dataclass(frozen=True)
class Moving(Workload):
    window: int = 10


def moving_call(library: str, op: str, x: Array, window: int, least: int, axis: int) -> Call | None:
    """Variances have a correction of 1, the only one that numbagg offers."""
    statistic = op.removeprefix("move_")
    if library == "pandas":
        return getattr(pandas_frame(x, axis).rolling(window, least), statistic)  # type: ignore[no-any-return]
    if library == "polars":
        rolling = getattr(import_module("polars").all(), f"rolling_{statistic}")
        return partial(polars_frame(x, axis).select, rolling(window, min_samples=least))
    function = getattr(import_module(library.lower()), op, None)
    options = {"ddof": 1} if statistic in ("var", "std") and library != "numbagg" else {}
    return function and partial(function, x, window=window, min_count=least, axis=axis, **options)


def _check(work: Moving, x: Array, found: Array, least: int) -> None:
    """Some outputs of every line, against NumPy on their own windows in float64."""
    lines, results = (np.moveaxis(array, work.axes[0], 0) for array in (x, found))
    reduce = getattr(np, work.op.replace("move_", "nan"))
    options = {"ddof": 1} if work.op in ("move_var", "move_std") else {}
    assert np.isnan(results[: least - 1]).all()
    for end in np.linspace(work.window, len(lines), 12, dtype=int):
        window = lines[end - work.window : end].astype("f8")
        wanted = np.where((window == window).sum(0) < least, np.nan, reduce(window, 0, **options))
        np.testing.assert_allclose(results[end - 1], wanted, 2 * np.finfo(x.dtype).eps, 1e-11)


def _prepare(library: str, work: Any, x: Array) -> Call | None:
    least = work.window // 2
    call = moving_call(library, work.op, x, work.window, least, work.axes[0])
    if call and library == "axisfold":
        _check(work, x, call(), least)
    return call


def _scaling() -> tuple[str, dict[str, float]]:
    rows, windows, sizes = [], [], []
    twins = dict.fromkeys(["first", "second"], Contender(partial(_prepare, "axisfold")))
    with Arena(twins) as arena:
        for op in ("move_sum", "move_std", "move_max"):
            for dtype in DTYPES:
                work = Moving(op, dtype, (10_000_000,), (0,), data="1% NaN")
                long, large = replace(work, window=100_000), replace(work, shape=(100_000_000,))
                windows += time_ratios(arena, {"first": work, "second": long})
                sizes += time_ratios(arena, {"first": work, "second": large})
                rows.append([f"`{op}`", dtype, f"{windows[-1]:.2f}x", f"{sizes[-1]:.1f}x"])
    header = ["A series of 10^7", "dtype", "Window 100,000 over 10", "10^8 elements over 10^7"]
    return table(header, rows), {
        "Window 100,000 over window 10, worst": max(windows),
        "Ten times the input, worst": max(sizes),
    }


def run(match: str = "") -> str:
    works = [
        Moving(f"move_{statistic}", dtype, shape, (axis,), data="1% NaN", window=window)
        for shape, axis, window in SHAPES
        for statistic in ("sum", "mean", "var", "std", "max")
        for dtype in DTYPES
    ]
    works = [work for work in works if re.search(match, work.name)]
    with Race({name: Contender(partial(_prepare, name)) for name in LIBRARIES}) as race:
        rows = [
            race.row([*describe(work), str(work.window)], work) for work in tqdm(works, leave=False)
        ]
    speeds = row_table(["Call", "dtype", "Input", "Window"], rows)
    if match:
        return speeds
    scaling, worst = _scaling()
    return "\n\n".join([ratio_table(speedup_summary(rows) | worst), speeds, scaling])

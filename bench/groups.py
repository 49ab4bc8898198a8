"""Statistics by groups, beside the fastest of numbagg, pandas, polars, flox and NumPy."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from contenders import Array, Call
from peer_rows import Race, speedup_summary, time_ratios
from report import ratio_table
from tables import table
from timing import Arena, Contender
from tqdm import tqdm
from workloads import Workload


@dataclass(frozen=True)
class Case(Workload):
    groups: int = 1
    order: str = "scattered"  # Or "sorted", or "months" for runs of 30 that come round again.

    @property
    def axis(self) -> int:
        return self.axes[0]

    @property
    def name(self) -> str:
        return f"{list(self.shape)} over {self.axis}, {self.groups:,} {self.order}"

    def make(self) -> Array:
        """Readings near 100."""
        x = super().make()
        x += 100
        return x

    def labels(self) -> Array:
        rows = self.shape[self.axis]
        if self.order == "scattered":
            return np.random.default_rng(0).integers(self.groups, size=rows)
        if self.order == "sorted":
            return np.arange(rows) * self.groups // rows
        return np.arange(rows) // 30 % self.groups


SERIES = (4_000_000,)
CASES = [
    Case("std", "float32", shape, (axis,), data="1% NaN", groups=groups, order=order)
    for shape, axis, groups, order in [
        (SERIES, 0, 2, "scattered"),
        (SERIES, 0, 1000, "scattered"),
        (SERIES, 0, 1_000_000, "scattered"),
        (SERIES, 0, 2778, "sorted"),
        (SERIES, 0, 400_000, "sorted"),
        ((400_000, 30), 0, 1000, "scattered"),
        ((1_000_000, 4), 0, 100, "scattered"),
        ((2_000_000, 2), 0, 1000, "scattered"),
        ((262_800, 32), 0, 4380, "sorted"),
        ((1826, 45, 90), 0, 12, "months"),
        ((1826, 45, 90), 0, 261, "sorted"),
        ((45, 90, 1826), 2, 12, "months"),
    ]
]
STATISTICS = ["sum", "mean", "std", "max"]


def _axisfold(statistic: str, x: Array, labels: Array, case: Case) -> Call:
    import axisfold as af

    groups = af.Groups.from_codes(labels, case.groups)
    call = partial(getattr(af, f"nan{statistic}"), x, case.axis, over=groups)
    _check(statistic, np.moveaxis(call(), case.axis, -1), x, labels, case)
    return call


def _numbagg(statistic: str, x: Array, labels: Array, case: Case) -> Call:
    import numbagg

    function = getattr(numbagg, f"group_nan{statistic}")
    options = {"ddof": 0} if statistic in ("var", "std") else {}
    return lambda: function(x, labels, axis=case.axis, **options)


def _as_table(x: Array, case: Case) -> Array:
    return np.moveaxis(x, case.axis, 0).reshape(x.shape[case.axis], -1)


def _pandas(statistic: str, x: Array, labels: Array, case: Case) -> Call:
    import pandas as pd

    frame = pd.DataFrame(_as_table(x, case), copy=False)
    keys = pd.Categorical.from_codes(labels, pd.RangeIndex(case.groups))
    options = {"ddof": 0} if statistic in ("var", "std") else {}
    return lambda: getattr(frame.groupby(keys, observed=False), statistic)(**options)


def _polars(statistic: str, x: Array, labels: Array, case: Case) -> Call:
    import polars as pl

    frame = pl.from_numpy(_as_table(x, case), orient="row").fill_nan(None)
    frame = frame.with_columns(label=labels)
    if case.order == "sorted":
        frame = frame.set_sorted("label")
    options = {"ddof": 0} if statistic in ("var", "std") else {}
    columns = getattr(pl.exclude("label"), statistic)(**options)
    return lambda: frame.group_by("label").agg(columns)


def _flox(statistic: str, x: Array, labels: Array, case: Case) -> Call:
    import flox
    import pandas as pd

    options: dict[str, Any] = {"expected_groups": pd.RangeIndex(case.groups), "fill_value": np.nan}
    moved = np.moveaxis(x, case.axis, -1)
    return lambda: flox.groupby_reduce(moved, labels, func=f"nan{statistic}", **options)[0]


def _numpy(statistic: str, x: Array, labels: Array, case: Case) -> Call | None:
    """`reduceat` for sorted labels, and `bincount` or `at` for a series. It has no variance."""
    if statistic == "std" or (case.order != "sorted" and x.ndim > 1):
        return None

    def sorted_labels() -> Any:
        starts = np.flatnonzero(np.diff(labels, prepend=-1))
        if statistic == "max":
            return np.fmax.reduceat(x, starts, case.axis)
        valid = ~np.isnan(x)
        sums = np.add.reduceat(np.where(valid, x, 0), starts, case.axis)
        return sums if statistic == "sum" else sums / np.add.reduceat(valid, starts, case.axis, int)

    def series() -> Any:
        if statistic == "max":
            result = np.full(case.groups, np.nan, x.dtype)
            np.fmax.at(result, labels, x)
            return result
        valid = ~np.isnan(x)
        sums = np.bincount(labels, np.where(valid, x, 0))
        return sums if statistic == "sum" else sums / np.bincount(labels, valid)

    return sorted_labels if case.order == "sorted" else series


LIBRARIES: dict[str, Callable[[str, Array, Array, Case], Call | None]] = {
    "axisfold": _axisfold,
    "numbagg": _numbagg,
    "pandas": _pandas,
    "polars": _polars,
    "flox": _flox,
    "NumPy": _numpy,
}


def _check(statistic: str, found: Array, x: Array, labels: Array, case: Case) -> None:
    """Against NumPy in long doubles, on three groups of up to 16 columns."""
    columns = _as_table(x, case)[:, -16:]
    results = found.reshape(-1, found.shape[-1])[-16:]
    for label in labels[[0, len(labels) // 2, -1]]:
        wanted = getattr(np, f"nan{statistic}")(columns[labels == label].astype("g"), axis=0)
        np.testing.assert_allclose(results[:, label], wanted, rtol=8 * np.finfo(x.dtype).eps)


def _prepare(library: str, case: Any, x: Array) -> Call | None:
    warnings.simplefilter("ignore")
    return LIBRARIES[library](case.op, x, case.labels(), case)


def _growth() -> dict[str, float]:
    """For ten times the rows. Sorted labels keep the length of their runs."""
    growth = {}
    twins = dict.fromkeys(["first", "second"], Contender(partial(_prepare, "axisfold")))
    with Arena(twins) as arena:
        for case in (CASES[1], CASES[2], CASES[3], CASES[5], CASES[9]):
            groups = case.groups * (10 if case.order == "sorted" else 1)
            larger = replace(case, shape=(10 * case.shape[0], *case.shape[1:]), groups=groups)
            [growth[case.name]] = time_ratios(arena, {"first": case, "second": larger})
    return growth


def run(match: str = "") -> str:
    lines, rows = [], []
    with Race({name: Contender(partial(_prepare, name)) for name in LIBRARIES}) as race:
        for case in tqdm([c for c in CASES if re.search(match, c.name)], "groups", leave=False):
            for dtype in ("float32", "float64"):
                found = [race.row([], replace(case, op=op, dtype=dtype)) for op in STATISTICS]
                cells = [
                    f"{row.ours * 1e3:.2f} ms, {row.speedup:.1f}x"
                    + ("" if row.peer == "numbagg" else f" ({row.peer})")
                    for row in found
                ]
                lines.append([case.name, dtype, *cells])
                rows += found
    speeds = table(["Input and labels", "dtype", *(f"`{op}`" for op in STATISTICS)], lines)
    if match:
        return speeds
    growth = _growth()
    steepest = {"Ten times the input, worst": max(growth.values())}
    return "\n\n".join(
        [
            ratio_table(speedup_summary(rows) | steepest),
            speeds,
            table(
                ["float32 `std`", "Time for ten times the rows"],
                ([name, f"{ratio:.1f}x"] for name, ratio in growth.items()),
            ),
        ]
    )

"""Skewness and kurtosis beside pandas, polars and SciPy, and what a mask costs over an extent."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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

DTYPES = ["float32", "float64"]
HEADER = ["Call", "dtype", "Input", "Over"]


@dataclass(frozen=True)
class Case(Workload):
    """Along the first axis."""

    window: int = 1
    groups: int = 1
    extent: str = "plain"  # Or "moving", or "grouped".

    @property
    def name(self) -> str:
        return f"{super().name} {self.extent}"

    @property
    def min_count(self) -> int:
        return self.window // 2

    @property
    def cells(self) -> list[str]:
        over = {"moving": f"window {self.window}", "grouped": f"{self.groups:,} groups"}
        return [*describe(self), over.get(self.extent, "the axis")]

    def codes(self) -> Array:
        """Scattered, or for a cube, months of 30 days that come round again."""
        if len(self.shape) == 3:
            return np.arange(self.shape[0]) // 30 % self.groups
        return np.random.default_rng(0).integers(self.groups, size=self.shape[0])


# A series, a tall table, and a cube with time first: the shape, the window and the groups.
INPUTS = [((2_000_000,), 60, 1000), ((70_000, 30), 60, 1000), ((1826, 30, 40), 30, 12)]


def _cases(ops: list[str], extents: list[str], match: str) -> list[Case]:
    cases = [
        Case(op, dtype, shape, (0,), data="1% NaN", window=window, groups=groups, extent=extent)
        for extent in extents
        for shape, window, groups in INPUTS
        for op in ops
        for dtype in DTYPES
    ]
    return [case for case in cases if re.search(match, case.name)]


def _our_call(case: Case, x: Array, **options: Any) -> Call:
    import axisfold as af

    if case.extent == "moving":
        options["over"] = af.Window(case.window, min_count=case.min_count)
    elif case.extent == "grouped":
        options["over"] = af.Groups.from_codes(case.codes(), case.groups)
    return partial(getattr(af, case.op), x, 0, **options)


# Every library corrects the bias, since pandas has no other way.


def _axisfold(case: Case, x: Array) -> Call:
    """The last output of a few columns is checked against SciPy, in float64."""
    import scipy.stats

    call = _our_call(case, x, bias=False)
    columns = x.reshape(len(x), -1)[:, -4:].astype("f8")
    if case.extent == "moving":
        columns = columns[-case.window :]
    elif case.extent == "grouped":
        columns = columns[case.codes() == case.groups - 1]
    wanted = getattr(scipy.stats, case.op)(columns, bias=False, nan_policy="omit")
    np.testing.assert_allclose(np.ravel(call())[-len(wanted) :], wanted, 1e-5, 1e-5)
    return call


def _pandas(case: Case, x: Array) -> Call:
    import pandas as pd

    rows = pandas_frame(x, 0)
    if case.extent == "moving":
        rows = rows.rolling(case.window, case.min_count)
    elif case.extent == "grouped":
        keys = pd.Categorical.from_codes(case.codes(), pd.RangeIndex(case.groups))
        rows = rows.groupby(keys, observed=False)
    call: Call = rows.skew if case.op == "skew" else rows.kurt
    return call


def _polars(case: Case, x: Array) -> Call:
    import polars as pl

    frame, columns = polars_frame(x, 0), pl.exclude("code")
    if case.extent == "moving":
        rolling = getattr(columns, f"rolling_{case.op}")
        return partial(frame.select, rolling(case.window, bias=False, min_samples=case.min_count))
    statistic = getattr(columns, case.op)(bias=False)
    if case.extent == "plain":
        return partial(frame.select, statistic)
    return partial(frame.with_columns(code=case.codes()).group_by("code").agg, statistic)


def _scipy(case: Case, x: Array) -> Call | None:
    import scipy.stats

    call = partial(getattr(scipy.stats, case.op), x, bias=False, nan_policy="omit")
    return call if case.extent == "plain" else None


LIBRARIES: dict[str, Callable[[Case, Array], Call | None]] = {
    "axisfold": _axisfold,
    "pandas": _pandas,
    "polars": _polars,
    "SciPy": _scipy,
}


def _prepare(library: str, case: Any, x: Array) -> Call | None:
    warnings.simplefilter("ignore")
    return LIBRARIES[library](case, x)


def _with_gaps(marking: str, case: Any, x: Array) -> Call:
    """The same gaps as NaN, or as a mask over zeros."""
    with_nan, missing = _our_call(case, x), np.isnan(x)
    if marking == "NaN":
        return with_nan
    filled = np.where(missing, 0, x)
    if marking == "where":
        call = _our_call(case, filled, where=~missing)
    else:
        call = _our_call(case, np.ma.array(filled, mask=missing))
    np.testing.assert_allclose(call(), with_nan(), 1e-5, 1e-6)
    return call


def _higher_moments(match: str) -> tuple[str, dict[str, float]]:
    cases = _cases(["skew", "kurtosis"], ["plain", "moving", "grouped"], match)
    with Race({name: Contender(partial(_prepare, name)) for name in LIBRARIES}) as race:
        rows = [race.row(case.cells, case) for case in tqdm(cases, "moments", leave=False)]
    summary = speedup_summary(rows) if rows else {}
    return row_table(HEADER, rows), {
        f"Skewness and kurtosis: {k.lower()}": v for k, v in summary.items()
    }


def _masks(match: str) -> tuple[str, dict[str, float]]:
    cases = _cases(["nanmean", "nanstd", "nanmax"], ["moving", "grouped"], match)
    markings = ["NaN", "where", "numpy.ma"]
    with Arena({each: Contender(partial(_with_gaps, each)) for each in markings}) as arena:
        ratios = [
            time_ratios(arena, dict.fromkeys(markings, case))
            for case in tqdm(cases, "masks", leave=False)
        ]
    lines = [
        [*case.cells, *(f"{ratio:.2f}x" for ratio in pair)]
        for case, pair in zip(cases, ratios, strict=True)
    ]
    worst = {"Time with a mask over that with NaN, worst": max(map(max, ratios))} if ratios else {}
    return table([*HEADER, "`where` over NaN", "`numpy.ma` over NaN"], lines), worst


def run(match: str = "") -> str:
    (moments, speedups), (masks, worst) = _higher_moments(match), _masks(match)
    return "\n\n".join([ratio_table(speedups | worst), moments, masks])

"""Statistics by groups, beside the fastest of numbagg, pandas, polars, flox and NumPy."""

import math
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from contenders import Array, Call
from tables import table
from timing import geometric_mean, time_round

import axisfold as af

ROUNDS = 5
# A peer whose first warm call is this many times slower than the best peer's decides nothing.
FAR_BEHIND = 1.5
# The workers of the last library have stopped spinning after this many seconds.
PAUSE = 0.01
MIN_GEOMETRIC_MEAN, MIN_ROW, MAX_GROWTH = 3, 0.9, 12


@dataclass(frozen=True)
class Case:
    shape: tuple[int, ...]
    axis: int
    groups: int
    order: str  # "scattered", "sorted", or "months" for runs of 30 that come round again.

    @property
    def name(self) -> str:
        return f"{list(self.shape)} over {self.axis}, {self.groups:,} {self.order}"

    def make(self, dtype: str) -> tuple[Array, Array]:
        """Readings near 100, of which 1% are missing, and int64 labels."""
        rng = np.random.default_rng(0)
        period = 100 + rng.standard_normal(1_000_003)
        period[rng.random(period.size) < 0.01] = np.nan
        x = np.resize(period.astype(dtype), self.shape)
        rows = self.shape[self.axis]
        if self.order == "scattered":
            return x, rng.integers(self.groups, size=rows)
        if self.order == "sorted":
            return x, np.arange(rows) * self.groups // rows
        return x, np.arange(rows) // 30 % self.groups


SERIES = (4_000_000,)
CASES = [
    Case(SERIES, 0, 2, "scattered"),
    Case(SERIES, 0, 1000, "scattered"),
    Case(SERIES, 0, 1_000_000, "scattered"),
    Case(SERIES, 0, 2778, "sorted"),
    Case(SERIES, 0, 400_000, "sorted"),
    Case((400_000, 30), 0, 1000, "scattered"),
    Case((1_000_000, 4), 0, 100, "scattered"),
    Case((2_000_000, 2), 0, 1000, "scattered"),
    Case((262_800, 32), 0, 4380, "sorted"),
    Case((1826, 45, 90), 0, 12, "months"),
    Case((1826, 45, 90), 0, 261, "sorted"),
    Case((45, 90, 1826), 2, 12, "months"),
]
STATISTICS = ["sum", "mean", "std", "max"]


def _axisfold(statistic: str, x: Array, labels: Array, case: Case) -> Call:
    function = getattr(af, f"group_nan{statistic}")
    return lambda: function(x, labels, case.axis)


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


PEERS: dict[str, Callable[[str, Array, Array, Case], Call | None]] = {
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


def _seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _in_turn(calls: dict[str, Call]) -> dict[str, float]:
    rounds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            time.sleep(PAUSE)
            rounds[name].append(time_round(call) if _seconds(call) < 0.004 else _seconds(call))
    return {name: statistics.median(times) for name, times in rounds.items()}


def _race(statistic: str, x: Array, labels: Array, case: Case) -> tuple[float, str, float]:
    """Our time, and the fastest peer with its time."""
    ours = _axisfold(statistic, x, labels, case)
    _check(statistic, ours(), x, labels, case)
    peers: dict[str, tuple[Call, float]] = {}
    best = math.inf
    for name, prepare in PEERS.items():
        if (call := prepare(statistic, x, labels, case)) is not None:
            # A first call may compile, so it counts against a peer only if it is far behind twice.
            first = _seconds(call)
            peers[name] = call, first if first < 0.5 and first > 4 * best else _seconds(call)
            best = min(best, peers[name][1])
    close = {name: call for name, (call, seconds) in peers.items() if seconds <= FAR_BEHIND * best}
    times = _in_turn({"axisfold": ours, **close})
    fastest = min(close, key=times.__getitem__)
    return times["axisfold"], fastest, times[fastest]


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def _growth() -> Iterator[tuple[str, float]]:
    """The time of ten times the rows, as a multiple. Sorted labels keep the length of their runs."""
    for case in (CASES[1], CASES[2], CASES[3], CASES[5], CASES[9]):
        groups = case.groups * (10 if case.order == "sorted" else 1)
        larger = replace(case, shape=(10 * case.shape[0], *case.shape[1:]), groups=groups)
        calls = {
            each.name: _axisfold("std", *each.make("float32"), each) for each in (case, larger)
        }
        small, large = _in_turn(calls).values()
        yield case.name, large / small


def run() -> str:
    rows, ratios = [], []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for case in CASES:
            for dtype in ("float32", "float64"):
                x, labels = case.make(dtype)
                cells = [case.name, dtype]
                for statistic in STATISTICS:
                    ours, peer, theirs = _race(statistic, x, labels, case)
                    ratios.append(theirs / ours)
                    mark = "" if peer == "numbagg" else f" ({peer})"
                    cells.append(f"{ours * 1e3:.2f} ms, {ratios[-1]:.1f}x{mark}")
                rows.append(cells)
    growth = dict(_growth())
    mean, worst, steepest = geometric_mean(ratios), min(ratios), max(growth.values())
    targets = [
        [
            "Geometric mean of the speed-ups",
            f"at least {MIN_GEOMETRIC_MEAN}x",
            f"{mean:.2f}x",
            _verdict(mean >= MIN_GEOMETRIC_MEAN),
        ],
        ["The least speed-up", f"at least {MIN_ROW}x", f"{worst:.2f}x", _verdict(worst >= MIN_ROW)],
        [
            "Time for ten times the input",
            f"at most {MAX_GROWTH}x",
            f"{steepest:.1f}x",
            _verdict(steepest <= MAX_GROWTH),
        ],
    ]
    return "\n\n".join(
        [
            table(["Measure", "Target", "Measured", "Verdict"], targets),
            table(["Input and labels", "dtype", *(f"`{name}`" for name in STATISTICS)], rows),
            table(
                ["float32 `std`", "Time for ten times the rows"],
                ([name, f"{ratio:.1f}x"] for name, ratio in growth.items()),
            ),
        ]
    )


def errors() -> str:
    """Each library's variances where the mean is large beside the spread, and their error."""
    x, labels = 1e9 + np.array([1.0, 10, 2, 20, 3, 30]), np.array([0, 1] * 3)
    wanted = np.array([1.0, 100.0])
    cells = {
        name: f"{np.asarray(found).tolist()}, {np.max(np.abs(found - wanted) / np.spacing(wanted)):.3g} ulp"
        for name, found in _sample_variances(x, labels).items()
    }
    title = "`group_nanvar` of 1e9 + [1, 10, 2, 20, 3, 30], labels 0 and 1 in turn, correction 1"
    return table(["Call", "Right", *cells], [[title, str(wanted.tolist()), *cells.values()]])


def _sample_variances(x: Array, labels: Array) -> dict[str, Any]:
    import flox
    import numbagg
    import pandas as pd
    import polars as pl

    frame = pl.DataFrame({"x": x, "label": labels})
    return {
        "axisfold": af.group_nanvar(x, labels, correction=1),
        "numbagg": numbagg.group_nanvar(x, labels, ddof=1),
        "pandas": pd.Series(x).groupby(labels).var().to_numpy(),
        "polars": frame.group_by("label").agg(pl.col("x").var()).sort("label")["x"].to_numpy(),
        "flox": flox.groupby_reduce(x, labels, func="nanvar", finalize_kwargs={"ddof": 1})[0],
    }


if __name__ == "__main__":
    print(run(), errors(), sep="\n\n")

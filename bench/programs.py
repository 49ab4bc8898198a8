"""The programs of examples/: as they are, under `accelerate()`, and rewritten with our calls."""

import multiprocessing
import re
import runpy
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from agreement import check_agreement, reference_results
from contenders import Array
from tables import table
from timing import geometric_mean

EXAMPLES = Path(__file__).parents[1] / "examples"
PROGRAMS = {
    name.title(): f"usual/{name}.py" for name in ("climate", "meters", "factors", "imaging")
}
SCRIPTS = {
    "pandas": "scripts/pandas_script.py",
    "scikit-learn": "scripts/sklearn_script.py",
    "xarray": "scripts/xarray_script.py",
}
WAYS = ("Usual", "Accelerated", "Rewritten")
ROUNDS = 3

_loaded: dict[str, Any] = {}  # In a worker: its program, the data and any run.


def _load(path: str, way: str) -> None:
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy warns of every slice of land.
    if way == "Accelerated":
        import axisfold

        _loaded["run"] = axisfold.accelerate()
    _loaded.update(runpy.run_path(str(EXAMPLES / path)))
    _loaded["data"] = _loaded["make_data"]()
    if way == "Rewritten":
        _loaded.update(runpy.run_path(str(EXAMPLES / "rewritten" / Path(path).name)))


def _results() -> dict[str, Any]:
    return dict(_loaded["analyse"](_loaded["data"]))


def _report() -> str:
    return str(_loaded["run"].report())


def _reference() -> tuple[Any, Any]:
    return reference_results(_loaded["analyse"], _loaded["data"])


def _time_steps() -> list[float]:
    """All results stay alive to the end, as in the example."""
    results, times = [], [time.perf_counter()]
    for result in _loaded["analyse"](_loaded["data"]):
        results.append(result)
        times.append(time.perf_counter())
    return list(np.diff(times))


@dataclass(frozen=True)
class Measured:
    seconds: Array  # As [way, round, step].
    differences: dict[str, int]  # For each step, the most values by which another way differs.
    report: str

    @property
    def totals(self) -> Array:
        return np.asarray(self.seconds.sum(axis=2).min(axis=1))


def _measure(path: str, ways: tuple[str, ...]) -> Measured:
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        sides = [stack.enter_context(ProcessPoolExecutor(1, spawn, _load, (path, w))) for w in ways]
        # This first round also compiles numbagg's functions.
        reference = sides[0].submit(_reference).result()
        counts = [
            check_agreement(side.submit(_results).result(), *reference, way == "Accelerated")
            for way, side in zip(ways[1:], sides[1:], strict=True)
        ]
        del reference
        report = sides[1].submit(_report).result()
        rounds = [[side.submit(_time_steps).result() for side in sides] for _ in range(ROUNDS)]
    differences = {step: max(each[step] for each in counts) for step in counts[0]}
    return Measured(np.swapaxes(rounds, 0, 1), differences, report)


def _header(ways: tuple[str, ...]) -> list[str]:
    return [f"{ways[0]} (ms)", *(cell for way in ways[1:] for cell in (f"{way} (ms)", "Speed-up"))]


def _cells(seconds: Array) -> list[str]:
    usual, *others = seconds
    pairs = ((f"{each * 1e3:,.0f}", f"{usual / each:.1f}x") for each in others)
    return [f"{usual * 1e3:,.0f}", *(cell for pair in pairs for cell in pair)]


def _measure_all(paths: dict[str, str], ways: tuple[str, ...], match: str) -> dict[str, Measured]:
    """A `match` also prints what `accelerate()` served."""
    found = {name: _measure(path, ways) for name, path in paths.items() if re.search(match, path)}
    if match:
        print(*(each.report for each in found.values()), sep="\n")
    return found


def run_programs(match: str) -> tuple[str, str]:
    """A table of the programs, and one of their steps."""
    found = _measure_all(PROGRAMS, WAYS, match)
    totals = [[name, *_cells(each.totals)] for name, each in found.items()]
    gains = zip(*(each.totals[0] / each.totals[1:] for each in found.values()), strict=True)
    means = [cell for each in gains for cell in ("", f"{geometric_mean(each):.1f}x")]
    steps = [
        [name, step, *_cells(best), str(count or "")]
        for name, each in found.items()
        for (step, count), best in zip(each.differences.items(), each.seconds.min(1).T, strict=True)
    ]
    return (
        table(["Program", *_header(WAYS)], [*totals, ["Geometric mean", "", *means]]),
        table(["Program", "Step", *_header(WAYS), "Values that differ"], steps),
    )


def run_scripts(match: str) -> str:
    found = _measure_all(SCRIPTS, WAYS[:2], match)
    rows = [[name, *_cells(each.totals)] for name, each in found.items()]
    return table(["Script", *_header(WAYS[:2])], rows)

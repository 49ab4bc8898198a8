"""The programs of examples/unedited, as they are and under `accelerate()`."""

import multiprocessing
import re
import runpy
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from agreement import check_agreement, reference_results
from tables import table
from timing import geometric_mean

FOLDER = Path(__file__).parents[1] / "examples" / "unedited"
PROGRAMS = {
    "Climate": "climate_indices",
    "Meters": "meter_loads",
    "Factors": "stock_factors",
    "pandas script": "pandas_script",
    "scikit-learn script": "sklearn_script",
    "xarray script": "xarray_script",
}
ROUNDS = 3

_loaded: dict[str, Any] = {}  # In a worker: its program, the data and the run.


def _load(name: str, accelerated: bool) -> None:
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy warns of every slice of land.
    if accelerated:
        import axisfold

        _loaded["run"] = axisfold.accelerate()
    _loaded.update(runpy.run_path(str(FOLDER / f"{name}.py")))
    _loaded["data"] = _loaded["make_data"]()


def _results() -> tuple[dict[str, Any], str]:
    return dict(_loaded["analyse"](_loaded["data"])), _loaded["run"].report()


def _reference() -> tuple[Any, Any]:
    return reference_results(_loaded["analyse"], _loaded["data"])


def _time_steps() -> list[float]:
    """All results stay alive to the end, as in the example."""
    results, times = [], [time.perf_counter()]
    for result in _loaded["analyse"](_loaded["data"]):
        results.append(result)
        times.append(time.perf_counter())
    return list(np.diff(times))


def _measure(name: str) -> tuple[list[str], Any, list[int], str]:
    """The steps, their seconds as [side, round, step], their differences, and the report."""
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, _load, (name, False)) as plain,
        ProcessPoolExecutor(1, spawn, _load, (name, True)) as accelerated,
    ):
        # This first round also compiles numbagg's functions.
        reference = plain.submit(_reference).result()
        ours, report = accelerated.submit(_results).result()
        differences = check_agreement(ours, *reference)
        del ours, reference
        sides = (plain, accelerated)
        rounds = [[side.submit(_time_steps).result() for side in sides] for _ in range(ROUNDS)]
    return list(differences), np.swapaxes(rounds, 0, 1), list(differences.values()), report


def _cells(theirs: float, ours: float) -> list[str]:
    return [f"{theirs * 1e3:,.0f}", f"{ours * 1e3:,.0f}", f"{theirs / ours:.1f}x"]


def run(match: str) -> tuple[str, str]:
    """A table of the programs, and one of their steps. A `match` also prints each report."""
    totals, steps, gains = [], [], {}
    for title, name in PROGRAMS.items():
        if not re.search(match, name):
            continue
        names, seconds, differences, report = _measure(name)
        if match:
            print(report)
        theirs, ours = seconds.sum(axis=2).min(axis=1)
        gains[name] = theirs / ours
        totals.append([f"[{title}](../examples/unedited/{name}.py)", *_cells(theirs, ours)])
        steps += [
            [title, step, *_cells(*best), str(count or "")]
            for step, best, count in zip(names, seconds.min(axis=1).T, differences, strict=True)
        ]
    if not match:
        del gains["xarray_script"]  # It does nothing but statistics, and would carry the mean.
        mean = geometric_mean(gains.values())
        totals.insert(-1, ["Geometric mean of these five", "", "", f"{mean:.1f}x"])
    header = ["As it is (ms)", "Accelerated (ms)", "Speed-up"]
    return (
        table(["Program", *header], totals),
        table(["Program", "Step", *header, "Values that differ"], steps),
    )

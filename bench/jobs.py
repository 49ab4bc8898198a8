"""The jobs of examples/jobs, beside the best mix of peers: the fastest one for every step."""

import re
import statistics
import time
import warnings
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import charts
import numpy as np
from contenders import Array, Call
from job_steps import JOBS, data_of, steps_of
from peer_rows import Race
from tables import table
from timing import Contender, geometric_mean
from tqdm import tqdm
from workloads import Workload

PEERS = ["NumPy", "JAX", "PyTorch", "Bottleneck", "numbagg", "pandas", "polars", "flox", "xarray"]


@dataclass(frozen=True)
class PartOfStep(Workload):
    job: str = ""
    index: int = 0

    def make(self) -> Array:
        return np.empty(0)  # A process keeps the job's data from step to step.


def _prepare(library: str, work: Any, _x: Array) -> Call | None:
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy warns of every slice of land.
    prepare = steps_of(work.job)[work.op][work.index].peers.get(library)
    return prepare() if prepare else None


def _check(job: str) -> None:
    """Every result against NumPy in float64, to float32's precision."""
    results = dict(import_module(job).statistics(data_of(job)))
    assert list(results) == list(steps_of(job))
    for step, parts in steps_of(job).items():
        for part in parts:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)
                wanted = part.exact()
            near_zero = 2**-23 if step == "standardized" else 0
            np.testing.assert_allclose(
                part.pick(results[step]), wanted, 2**-23, near_zero, err_msg=step
            )


def _run_whole(job: str) -> list[float]:
    """The seconds of each step. All results stay alive to the end, as in the example."""
    results, times = [], [time.perf_counter()]
    for result in import_module(job).statistics(data_of(job)):
        results.append(result)
        times.append(time.perf_counter())
    return list(np.diff(times))


@dataclass(frozen=True)
class Step:
    name: str
    ours: float
    theirs: float
    peers: str


def _measure(job: str) -> tuple[float, list[Step]]:
    """Our whole job runs after each race of the peers, so that both meet the same load."""
    _check(job)
    runs = []
    fastest: dict[str, list[tuple[float, str]]] = {}
    with Race({name: Contender(partial(_prepare, name)) for name in PEERS}) as race:
        for step, parts in tqdm(steps_of(job).items(), job, leave=False):
            fastest[step] = []
            for index in range(len(parts)):
                fastest[step].append(
                    race.fastest(PartOfStep(step, "", (), (), job=job, index=index))
                )
                runs += [_run_whole(job) for _ in range(2)]
    steps = [
        Step(name, ours, sum(t for t, _ in best), ", ".join(dict.fromkeys(p for _, p in best)))
        for (name, best), ours in zip(fastest.items(), np.median(runs, 0), strict=True)
    ]
    return statistics.median(map(sum, runs)), steps


def _cells(ours: float, theirs: float) -> list[str]:
    return [f"{ours * 1e3:,.1f}", f"{theirs * 1e3:,.1f}", f"{theirs / ours:.1f}x"]


def run(match: str, chart: Path | None) -> tuple[str, str]:
    """A table of the jobs, and one of their steps."""
    found = {job: _measure(job) for job in JOBS if re.search(match, job)}
    totals = {job: (ours, sum(s.theirs for s in steps)) for job, (ours, steps) in found.items()}
    mean = geometric_mean(theirs / ours for ours, theirs in totals.values())
    if chart is not None:
        charts.draw_jobs(totals, chart)
    header = ["axisfold (ms)", "Best peers (ms)", "Speed-up"]
    jobs = [[job.capitalize(), *_cells(*times)] for job, times in totals.items()]
    steps = [
        [job.capitalize(), s.name, *_cells(s.ours, s.theirs), s.peers]
        for job, (_, own) in found.items()
        for s in own
    ]
    return (
        table(["Job", *header], [*jobs, ["Geometric mean", "", "", f"{mean:.1f}x"]]),
        table(["Job", "Step", *header, "Which"], steps),
    )

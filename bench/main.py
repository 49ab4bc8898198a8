"""Runs the benchmark. A full run also rewrites the figures and charts in the docs."""

import argparse
import os
import platform
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import charts
import cliffs
import columns
import company
import contenders
import everyday
import extents
import groups
import operands
import order
import pairs
import programs
import quantiles
import questions
import released
import report
import sequences
import states
import sweep
import thresholds
import windows
import workloads
from report import Row
from tables import replace_block
from timing import Arena, Contender
from tqdm import tqdm
from workloads import MIB, Workload

ROOT = Path(__file__).parents[1]
PACKAGES = ["numpy", "torch", "jax", "bottleneck", "numbagg", "scipy"]
PEER_PACKAGES = ["numpy", "bottleneck", "numbagg", "xarray", "pandas", "polars", "flox"]
HOST_PACKAGES = ["numpy", "pandas", "xarray", "scipy", "astropy", "bottleneck", "numbagg", "flox"]
TABLES = {"operands": operands.run, "states": states.run, "company": company.run}
# These take `--match`, and name their machine and these packages above their tables.
PARTS: dict[str, tuple[Callable[[str], str], list[str]]] = {
    "scripts": (programs.run_scripts, [*HOST_PACKAGES, "scikit-learn"]),
    "questions": (questions.run, ["duckdb", "polars"]),
    "everyday": (everyday.run, PEER_PACKAGES),
    "windows": (windows.run, PEER_PACKAGES),
    "groups": (groups.run, PEER_PACKAGES),
    "extents": (extents.run, ["numpy", "pandas", "polars", "scipy"]),
    "sequences": (sequences.run, PEER_PACKAGES),
    "pairs": (pairs.run, PEER_PACKAGES),
    "quantiles": (quantiles.run, PEER_PACKAGES),
    "order": (order.run, ["numpy", "bottleneck", "polars", "flox", "scipy", "astropy"]),
    "inputs": (columns.run, PEER_PACKAGES),
    **{f"accelerate-{host}": (partial(thresholds.run, host), [host]) for host in thresholds.HOSTS},
}


def describe_machine(packages: list[str]) -> str:
    # Imported late: a contender's process loads this file before it sets its environment.
    from axisfold import _core

    target = _core.runnable_targets()[0]
    info = Path("/proc/cpuinfo").read_text()
    name, family = (re.search(rf"{key}\s*: (.*)", info) for key in ("model name", "cpu family"))
    cpu = f"{name[1]} (family {family[1]})" if name and family else platform.machine()
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    return (
        f"{cpu}, {len(os.sched_getaffinity(0))} cores, target {target}. "
        f"Python {platform.python_version()}, {versions}."
    )


def measure(arena: Arena, title: str, works: list[Workload], names: list[str]) -> list[Row]:
    return [Row(work, arena.time(work, names)) for work in tqdm(works, title, leave=False)]


def measure_pairs(arena: Arena, title: str, works: list[Workload]) -> list[Row]:
    """Times each two neighbours in turns, so that the machine's load drifts alike for both."""
    rows = []
    for first, second in tqdm(list(zip(works[::2], works[1::2], strict=True)), title, leave=False):
        seconds = arena.time_each({"axisfold": first, "twin": second})
        rows.append(Row(first, {"axisfold": seconds["axisfold"]}))
        rows.append(Row(second, {"axisfold": seconds["twin"]}))
    return rows


def run_workloads(publish: Callable[[str, str], None], works: list[Workload]) -> None:
    from axisfold import _core

    others = _core.runnable_targets()[1:]
    publish("machine", f"{describe_machine(PACKAGES)} BLAS is SciPy's OpenBLAS.")
    variants = {"1 thread": {"OMP_NUM_THREADS": "1"}} | {t: {"AXISFOLD_TARGET": t} for t in others}
    field = {"axisfold": Contender(contenders.axisfold), "floor": Contender(contenders.floor)}
    field |= {name: Contender(contenders.axisfold, env) for name, env in variants.items()}
    field |= {name: Contender(prepare) for name, prepare in contenders.PEERS.items()}
    with Arena(field) as arena:
        rows = measure(arena, "workloads", works, list(field))
    publish("workloads", report.workload_table(rows, list(variants)))
    publish("summary", report.summary(rows, list(variants)))


def run_extras(publish: Callable[[str, str], None]) -> None:
    field = {"axisfold": Contender(contenders.axisfold), "floor": Contender(contenders.floor)}
    field["twin"] = field["axisfold"]
    field |= {
        name: Contender(contenders.PEERS[name]) for name in ("NumPy", "Bottleneck", "numbagg")
    }
    floats = [w for w in workloads.load() if w.op == "var" and w.dtype == "float32"]
    gaps = [replace(work, op="nanvar", data="1% NaN") for work in floats]
    finite = [replace(work, op="all_finite") for work in floats if work.nbytes >= 4 * MIB]
    shapes = [(8, 256), (64, 2048), (1024, 100_000)]
    gather = [Workload("gather_stats", "float32", shape, (0,)) for shape in shapes]
    mask = Workload("all", "bool", (64 * MIB,), (0,))
    sizes = [
        Workload(op, dtype, (times * 256 * MIB // size,), (0,))
        for op, dtype, size in (("all", "bool", 1), ("var", "float32", 4), ("norm", "float32", 4))
        for times in (1, 10)
    ]
    with Arena(field) as arena:
        table = report.extras_table(
            gaps=measure(arena, "nanvar", gaps, ["axisfold", "Bottleneck", "numbagg"]),
            finite=measure(arena, "all_finite", finite, ["axisfold", "floor"]),
            gather=measure(arena, "gather-stats", gather, ["axisfold", "NumPy"]),
            exits=measure_pairs(arena, "exit", [mask, replace(mask, data="first false")]),
            sizes=measure_pairs(arena, "scaling", sizes),
        )
    publish("extras", table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["programs", "workloads", "extras", "cliffs", *TABLES, *PARTS, "sweep"]
    parser.add_argument("--part", choices=parts, help="run only this")
    parser.add_argument(
        "--beside", type=Path, help="only compare the workloads with this built checkout"
    )
    parser.add_argument("--match", default="", help="only workloads whose name has this pattern")
    arguments = parser.parse_args()
    is_whole = not arguments.match
    works = [work for work in workloads.load() if re.search(arguments.match, work.name)]
    if arguments.beside:
        print(released.compare(arguments.beside, works))
        return

    def publish(name: str, text: str, page: str = "docs/benchmarks.md") -> None:
        print(f"\n{text}", flush=True)
        if is_whole:
            replace_block(ROOT / page, name, text)

    def is_wanted(part: str) -> bool:
        return arguments.part == part or (arguments.part is None and is_whole)

    if is_wanted("programs"):
        totals, steps = programs.run_programs(arguments.match)
        publish("programs", f"{describe_machine(HOST_PACKAGES)}\n\n{totals}")
        publish("program-steps", steps)
        publish("headline", totals, page="README.md")
    if arguments.part in (None, "workloads"):
        run_workloads(publish, works)
    if is_wanted("extras"):
        run_extras(publish)
    if is_wanted("cliffs"):
        publish("cliffs", cliffs.run(arguments.match))
    for name, run in TABLES.items():
        if is_wanted(name):
            publish(name, run())
    for name, (run_part, packages) in PARTS.items():
        if is_wanted(name):
            publish(name, f"{describe_machine(packages)}\n\n{run_part(arguments.match)}")
    if arguments.part in (None, "sweep") and (points := sweep.run(arguments.match)):
        publish("sweep", report.sweep_table(points))
        if is_whole:
            charts.draw_sweep(points)
    if is_whole:
        charts.draw_all()


if __name__ == "__main__":
    main()

"""The workloads on this checkout beside another one, such as the last release, in one run."""

import sys
from functools import partial
from pathlib import Path

import contenders
from contenders import Array, Call
from report import micros, ratio_table
from tables import table
from timing import Arena, Contender, geometric_mean
from tqdm import tqdm
from workloads import Workload


def _from_checkout(checkout: Path, work: Workload, x: Array) -> Call | None:
    package = checkout / "build" / "dev" / "python"
    sys.path.insert(0, str(package))
    import axisfold

    if not Path(axisfold.__file__).is_relative_to(package):
        raise FileNotFoundError(f"{package} has no axisfold: run `make module` in {checkout}")
    return contenders.axisfold(work, x)


def compare(checkout: Path, works: list[Workload]) -> str:
    field = {
        "ours": Contender(contenders.axisfold),
        "theirs": Contender(partial(_from_checkout, checkout.resolve())),
    }
    with Arena(field) as arena:
        times = {work: arena.time(work, field) for work in tqdm(works, "beside", leave=False)}
    ratios = {work: seconds["ours"] / seconds["theirs"] for work, seconds in times.items()}
    worst = max(ratios, key=ratios.__getitem__)
    rows = [
        [work.name, *map(micros, times[work].values()), f"{ratio:.2f}x"]
        for work, ratio in ratios.items()
    ]
    summary = {
        f"Geometric mean of {len(works)} rows": geometric_mean(ratios.values()),
        f"Worst row: {worst.name}": ratios[worst],
    }
    header = ["Workload (times in µs)", "This", "The other", "Ratio"]
    return f"{table(header, rows)}\n\n{ratio_table(summary)}"

"""Rows of a benchmark in which axisfold races the fastest of several peers."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from contenders import Array
from tables import table
from timing import Arena, geometric_mean
from workloads import Workload

ROUNDS = 11
# A peer this many times slower than the best peer decides nothing, and stops after two rounds. One
# that is behind by the square of this stops after one.
FAR_BEHIND = 2


@dataclass(frozen=True)
class PeerRow:
    cells: list[str]  # They describe the workload.
    ours: float
    peer: str
    theirs: float
    yardstick: float | None = None

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours


class Race(Arena):
    """The contenders "axisfold" and any "yardstick", beside peers whose calls are rationed."""

    def row(self, cells: list[str], work: Workload) -> PeerRow:
        own, (theirs, peer) = self._race(work)
        return PeerRow(cells, own[0], peer, theirs, *own[1:])

    def fastest(self, work: Workload) -> tuple[float, str]:
        """The seconds and the name of the best peer."""
        return self._race(work)[1]

    def _race(self, work: Workload) -> tuple[list[float], tuple[float, str]]:
        peers: dict[str, list[float]] = {
            name: [] for name in self._workers if self._ask(name, work)
        }
        own = {name: peers.pop(name) for name in ("axisfold", "yardstick") if name in peers}
        for done in range(ROUNDS):
            if done in (1, 2):
                limit = FAR_BEHIND ** (3 - done) * min(map(min, peers.values()))
                peers = {name: times for name, times in peers.items() if min(times) <= limit}
            for name, times in (own | peers).items():
                times.append(self._ask(name, None))
        best = min((statistics.median(times), name) for name, times in peers.items())
        return list(map(statistics.median, own.values())), best


def as_columns(x: Array, axis: int) -> Array:
    """The slices along `axis` as contiguous columns, which is how data frames hold them."""
    return np.asfortranarray(np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1))


def pandas_frame(x: Array, axis: int) -> Any:
    import pandas as pd

    return pd.DataFrame(as_columns(x, axis))


def polars_frame(x: Array, axis: int) -> Any:
    import polars as pl

    columns = as_columns(x, axis).T
    return pl.DataFrame([pl.Series(str(i), c, nan_to_null=True) for i, c in enumerate(columns)])


def describe(work: Workload) -> list[str]:
    axes = f"axis {work.axes[0]}" if len(work.axes) == 1 else f"axes {work.axes}"
    return [f"`{work.op}`", work.dtype, f"{list(work.shape)}, {axes}"]


def row_table(header: list[str], rows: list[PeerRow]) -> str:
    return table(
        [*header, "axisfold (ms)", "Fastest peer", "Its time", "Speed-up"],
        [
            [*r.cells, f"{r.ours * 1e3:.2f}", r.peer, f"{r.theirs * 1e3:.2f}", f"{r.speedup:.1f}x"]
            for r in rows
        ],
    )


def speedup_summary(rows: list[PeerRow]) -> dict[str, float]:
    speedups = [row.speedup for row in rows]
    return {
        "Speed-up, geometric mean": geometric_mean(speedups),
        "Speed-up, worst row": min(speedups),
    }


def time_ratios(arena: Arena, works: Mapping[str, Workload]) -> list[float]:
    """The time of each workload but the first, over that of the first."""
    first, *others = arena.time_each(works).values()
    return [seconds / first for seconds in others]

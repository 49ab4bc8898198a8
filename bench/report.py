"""Turns times into tables."""

from collections.abc import Mapping
from dataclasses import dataclass

from contenders import PEERS
from sweep import CLIFF, Point, by_series
from tables import table
from timing import geometric_mean
from workloads import MIB, Workload


@dataclass(frozen=True)
class Row:
    work: Workload
    seconds: dict[str, float]

    @property
    def ours(self) -> float:
        return self.seconds["axisfold"]

    @property
    def best_peer(self) -> str:
        return min((name for name in self.seconds if name in PEERS), key=self.seconds.__getitem__)

    @property
    def speedup(self) -> float:
        return self.seconds[self.best_peer] / self.ours

    @property
    def floors(self) -> float:
        return self.ours / self.seconds["floor"]


def micros(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e6:,.1f}" if seconds < 1e-4 else f"{seconds * 1e6:,.0f}"


def ratio_table(ratios: Mapping[str, float]) -> str:
    return table(["Measure", "Result"], ([what, f"{ratio:.2f}x"] for what, ratio in ratios.items()))


def workload_table(rows: list[Row], variants: list[str]) -> str:
    names = ["axisfold", *variants, "floor", *PEERS]
    return table(
        ["Workload (times in µs)", "Speed-up", *names],
        (
            [row.work.name, f"{row.speedup:.1f}x", *(micros(row.seconds.get(n)) for n in names)]
            for row in rows
        ),
    )


def summary(rows: list[Row], variants: list[str]) -> str:
    overall = geometric_mean(row.speedup for row in rows)
    ratios = {f"Speed-up over each row's fastest peer, all {len(rows)} rows": overall}
    if large := [row for row in rows if row.work.nbytes >= 4 * MIB]:
        ratios["Time over the read floor, from 4 MiB"] = geometric_mean(r.floors for r in large)
        for op in sorted({row.work.op for row in large}):
            leads = (r.seconds["NumPy"] / r.ours for r in large if r.work.op == op)
            ratios[f"Speed-up of `{op}` over NumPy, from 4 MiB"] = geometric_mean(leads)
        for name in variants:
            slower = geometric_mean(row.seconds[name] / row.ours for row in large)
            ratios[f"Time with {name} over the default, from 4 MiB"] = slower
    lost = [f"{r.work.name} ({r.speedup:.2f}x {r.best_peer})" for r in rows if r.speedup < 1]
    return f"{ratio_table(ratios)}\n\nRows that a peer wins: {'; '.join(lost) or 'none'}."


def extras_table(
    gaps: list[Row], finite: list[Row], gather: list[Row], exits: list[Row], sizes: list[Row]
) -> str:
    lead = geometric_mean(row.speedup for row in gaps)
    ratios = {
        "Speed-up of `nanvar` with 1% NaN over the better of Bottleneck and numbagg": lead,
        "Time of `all_finite` over the read floor": geometric_mean(row.floors for row in finite),
        "Speed-up of `all` on 64 MiB, if it starts false": exits[0].ours / exits[1].ours,
    }
    for row in gather:
        ratios[f"Speed-up of gather-stats {list(row.work.shape)} over NumPy"] = row.speedup
    for small, big in zip(sizes[::2], sizes[1::2], strict=True):
        ratios[f"Time of `{small.work.op}` for 2,560 MiB over 256 MiB"] = big.ours / small.ours
    return ratio_table(ratios)


def sweep_table(points: list[Point]) -> str:
    lines = []
    for name, series in by_series(points).items():
        worst = max(series, key=lambda point: point.ratio)
        typical = geometric_mean(point.ratio for point in series)
        over = f"{sum(point.ratio > CLIFF for point in series)} of {len(series)}"
        where = worst.work.name.removeprefix(f"{name} ")
        lines.append([name, f"{typical:.1f}x", f"{worst.ratio:.1f}x", over, where])
    return table(["Call", "Typical", "Worst", f"Over {CLIFF}x", "Worst point"], lines)

"""Turns times into tables, and judges them against the targets."""

from dataclasses import dataclass

from contenders import PEERS
from sweep import SERIES, Point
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


def at_least(what: str, value: float, target: float) -> list[str]:
    return [what, f"{value:.2f}x", f"at least {target}x", "met" if value >= target else "MISSED"]


def at_most(what: str, value: float, target: float, unit: str = "x") -> list[str]:
    verdict = "met" if value <= target else "MISSED"
    return [what, f"{value:.2f}{unit}", f"at most {target}{unit}", verdict]


VERDICTS = ["Measure", "Result", "Target", ""]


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
    tiny = [row for row in rows if row.work.nbytes < 4096]
    others = [row for row in rows if row.work.nbytes >= 4096]
    large = [row for row in rows if row.work.nbytes >= 4 * MIB]
    overall = geometric_mean(row.speedup for row in rows)
    lines = [at_least(f"Speed-up over each row's fastest peer, all {len(rows)} rows", overall, 3.5)]
    if others:
        worst = min(others, key=lambda row: row.speedup)
        lines.append(at_least(f"Worst row from 4 KiB: {worst.work.name}", worst.speedup, 0.95))
    if tiny:
        lead = min(row.seconds[name] / row.ours for row in tiny for name in ("NumPy", "PyTorch"))
        lines.append(at_least("Worst row under 4 KiB, over NumPy and PyTorch", lead, 1))
    if large:
        floors = geometric_mean(row.floors for row in large)
        lines.append(at_most("Time over the read floor, from 4 MiB", floors, 1.6))
        for op in sorted({row.work.op for row in large}):
            lead = geometric_mean(r.seconds["NumPy"] / r.ours for r in large if r.work.op == op)
            lines.append(at_least(f"`{op}` over NumPy, from 4 MiB", lead, 2))
        for name in variants:
            slower = geometric_mean(row.seconds[name] / row.ours for row in large)
            lines.append(
                [f"Time with {name} over the default, from 4 MiB", f"{slower:.2f}x", "", ""]
            )
    lost = [f"{r.work.name} ({r.speedup:.2f}x {r.best_peer})" for r in rows if r.speedup < 1]
    return f"{table(VERDICTS, lines)}\n\nRows that a peer wins: {'; '.join(lost) or 'none'}."


def ascend_table(rows: list[Row]) -> str:
    return table(
        ["Workload (times in µs)", "axisfold, this CPU", "Published, Ascend 910B"],
        (
            [row.work.name, micros(row.ours), micros(row.work.ascend_910b_ms / 1000)]
            for row in rows
            if row.work.ascend_910b_ms is not None
        ),
    )


def extras_table(
    gaps: list[Row], finite: list[Row], gather: list[Row], exits: list[Row], sizes: list[Row]
) -> str:
    lead = geometric_mean(row.speedup for row in gaps)
    floors = geometric_mean(row.floors for row in finite)
    early = 100 * exits[1].ours / exits[0].ours
    lines = [
        at_least("`nanvar` with 1% NaN, over the better of Bottleneck and numbagg", lead, 4),
        at_most("`all_finite`, time over the read floor", floors, 1.5),
        at_most("A 64 MiB mask that starts false, of the all-true time", early, 1, "%"),
    ]
    for row in gather:
        lines.append(at_least(f"Gather-stats {list(row.work.shape)} over NumPy", row.speedup, 2))
    for small, big in zip(sizes[::2], sizes[1::2], strict=True):
        what = f"`{small.work.op}`, time for 2,560 MiB over 256 MiB"
        lines.append(at_most(what, big.ours / small.ours, 12))
    return table(VERDICTS, lines)


def sweep_table(points: list[Point]) -> str:
    lines = []
    for dtype, (_, limit) in SERIES.items():
        if series := [point for point in points if point.work.dtype == dtype]:
            worst = max(series, key=lambda point: point.ratio)
            typical = geometric_mean(point.ratio for point in series)
            over = sum(point.ratio > limit for point in series)
            counts = f"{limit}x", f"{over} of {len(series)}"
            lines.append(
                [dtype, f"{typical:.1f}x", f"{worst.ratio:.1f}x", *counts, worst.work.name]
            )
    return table(["Input", "Typical", "Worst", "Limit", "Over it", "Worst point"], lines)

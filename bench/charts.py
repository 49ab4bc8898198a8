"""The charts in the docs."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from report import Row
from sweep import CLIFF, Point, by_series

OURS, FLOOR, OTHER = "#0b62a4", "#8a8a8a", "#d9730d"


def _save(figure: Figure, path: Path) -> None:
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "axisfold"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_jobs(seconds: Mapping[str, tuple[float, float]], path: Path) -> None:
    """`seconds` has our time and the peers' for each job."""
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    axes = figure.subplots()
    sides = (("axisfold", OURS, -0.2), ("the fastest peer for every step", FLOOR, 0.2))
    for (label, color, shift), times in zip(
        sides, zip(*seconds.values(), strict=True), strict=True
    ):
        places, widths = [i + shift for i in range(len(times))], [t * 1e3 for t in times]
        bars = axes.barh(places, widths, 0.38, color=color, label=label)
        axes.bar_label(bars, fmt="{:,.0f} ms", padding=3, fontsize=9)
    axes.set_yticks(range(len(seconds)), [job.capitalize() for job in seconds])
    axes.margins(x=0.12)
    axes.invert_yaxis()
    axes.xaxis.set_visible(False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    _save(figure, path)


def draw_workloads(rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(12, 4.4), layout="constrained")
    figure.suptitle(
        "Speed-up over the fastest of NumPy, PyTorch, JAX, Bottleneck, numbagg and BLAS"
    )
    for axes, op in zip(figure.subplots(1, 3), ("all", "var", "norm"), strict=True):
        chosen = sorted((row for row in rows if row.work.op == op), key=lambda row: row.speedup)
        names = [row.work.name.removeprefix(f"{op} ").removeprefix("bool ") for row in chosen]
        axes.barh(names, [row.speedup - 1 for row in chosen], left=1, color=OURS)
        # The bar of a row that a peer wins points left, so its label stands right of the line.
        for place, row in enumerate(chosen):
            axes.text(1.06 * max(row.speedup, 1), place, f"{row.speedup:.1f}x", size=7, va="center")
        axes.axvline(1, color=FLOOR, linewidth=1)
        axes.set(title=op, xscale="log", xlim=(0.8, 3 * max(row.speedup for row in rows)))
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)
    _save(figure, path)


def draw_sweep(points: list[Point], path: Path) -> None:
    figure = Figure(figsize=(12, 7), layout="constrained")
    figure.supxlabel("inner size", fontsize=9)
    figure.supylabel("time over the read floor", fontsize=9)
    panels = figure.subplots(3, 4, sharex=True, sharey=True).ravel()
    for axes, (name, series) in zip(panels, by_series(points).items(), strict=True):
        for group, color in (("inner kept", OURS), ("inner reduced", OTHER)):
            line = [(p.work.shape[1], p.ratio) for p in series if p.group == group]
            axes.plot(*zip(*line, strict=True), color=color, linewidth=1, label=group)
        rest = [point.ratio for point in series if not point.group.startswith("inner")]
        places = [140 + i % 12 for i in range(len(rest))]
        axes.plot(places, rest, ".", color=FLOOR, markersize=3, label="other shapes and data")
        axes.axhline(CLIFF, color="black", linestyle=":", linewidth=1)
        axes.set(title=name, xticks=[1, 32, 64, 96, 130])
    panels[0].set_ylim(bottom=0)
    panels[0].legend(fontsize=8, loc="upper left")
    _save(figure, path)

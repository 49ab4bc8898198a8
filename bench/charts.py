"""The two charts in the docs."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from report import Row
from sweep import SERIES, Point

OURS, FLOOR, OTHER = "#0b62a4", "#8a8a8a", "#d9730d"


def _save(figure: Figure, path: Path) -> None:
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "axisfold"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_workloads(rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(12, 4.4), layout="constrained")
    figure.suptitle(
        "Speed-up over the fastest of NumPy, PyTorch, JAX, Bottleneck, numbagg and BLAS"
    )
    for axes, op in zip(figure.subplots(1, 3), ("all", "var", "norm"), strict=True):
        chosen = sorted((row for row in rows if row.work.op == op), key=lambda row: row.speedup)
        names = [row.work.name.removeprefix(f"{op} ").removeprefix("bool ") for row in chosen]
        bars = axes.barh(names, [row.speedup - 1 for row in chosen], left=1, color=OURS)
        axes.bar_label(bars, [f" {row.speedup:.1f}x" for row in chosen], fontsize=7)
        axes.axvline(1, color=FLOOR, linewidth=1)
        axes.set(title=op, xscale="log", xlim=(0.8, 3 * max(row.speedup for row in rows)))
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)
    _save(figure, path)


def draw_sweep(points: list[Point], path: Path) -> None:
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    figure.supylabel("time over the read floor", fontsize=9)
    panels = figure.subplots(1, len(SERIES), sharey=True)
    for axes, (dtype, (op, limit)) in zip(panels, SERIES.items(), strict=True):
        series = [point for point in points if point.work.dtype == dtype]
        for group, color in (("inner kept", OURS), ("inner reduced", OTHER)):
            line = [(p.work.shape[1], p.ratio) for p in series if p.group == group]
            axes.plot(*zip(*line, strict=True), color=color, linewidth=1, label=group)
        rest = [point.ratio for point in series if not point.group.startswith("inner")]
        places = [140 + i % 12 for i in range(len(rest))]
        axes.plot(places, rest, ".", color=FLOOR, markersize=3, label="other shapes and data")
        axes.axhline(limit, color="black", linestyle=":", linewidth=1, label="limit")
        axes.set(title=f"{op} {dtype}", xlabel="inner size", xticks=[1, 32, 64, 96, 130])
        axes.set_ylim(0, max(11, *(point.ratio for point in points)) + 0.5)
    panels[0].legend(fontsize=8, loc="upper left")
    _save(figure, path)

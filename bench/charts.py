"""Draws the charts of docs/benchmarks.md from that page's own tables. It measures nothing."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import geometric_mean

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from sweep import CLIFF, Point, by_series
from tables import replace_block

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
OURS, PALE, GREY, LIGHT, OTHER = "#0b62a4", "#7db4dd", "#8a8a8a", "#c4c4c4", "#d9730d"

# The blocks whose rows are set beside the fastest peer.
FAMILIES = {
    "workloads": "all, var and norm",
    "everyday": "Everyday reductions",
    "windows": "Moving windows",
    "sequences": "Times, keys, decays and fills",
    "groups": "Groups",
    "extents": "Skewness and kurtosis",
    "pairs": "Correlations and trends",
    "quantiles": "Medians and quantiles",
    "order": "Moving medians, ranks, histograms",
}

Row = dict[str, str]


def _rows(name: str) -> list[Row]:
    """Those of all the tables in a block of the page, by the names of their columns."""
    block = PAGE.read_text().split(f"<!-- {name} -->")[1].split("<!-- end")[0]
    rows = []
    for table in re.findall(r"(?:^\|.*\n)+", block, re.MULTILINE):
        header, _, *body = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        rows += [dict(zip(header, cells, strict=True)) for cells in body]
    return rows


def _number(cell: str) -> float:
    return float(cell.replace(",", "").removesuffix("x"))


def _speedups(row: Row) -> Iterator[float]:
    """A wide table has one in each cell, as "3.15 ms, 3.0x" or as "3.0x (0.77)"."""
    if "Speed-up" in row:
        yield _number(row["Speed-up"])
    for cell in row.values():
        if found := re.search(r"ms, ([\d.]+)x|([\d.]+)x \(\d", cell):
            yield float(found[1] or found[2])


def _save(figure: Figure, name: str) -> None:
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "axisfold"}):
        figure.savefig(PAGE.parent / f"charts/{name}.svg", metadata={"Date": None, "Creator": None})


def _as_ratios(axes: Axes) -> None:
    axes.axvline(1, color=GREY, linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)


def _draw_times(name: str, title: str, colors: Mapping[str, str]) -> None:
    """For each row, a bar for each contender. The slowest of a row fills the width."""
    rows = [row for row in _rows(name) if all(row.get(f"{each} (ms)") for each in colors)]
    if not rows:
        return
    times = [{each: _number(row[f"{each} (ms)"]) for each in colors} for row in rows]
    figure = Figure(figsize=(8, 0.7 + 0.7 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for shift, (each, color) in enumerate(colors.items(), -1):
        places = [place + 0.27 * shift for place in range(len(rows))]
        shares = [row[each] / max(row.values()) for row in times]
        bars = axes.barh(places, shares, 0.25, color=color, label=each)
        axes.bar_label(bars, [f"{row[each]:,.0f} ms" for row in times], padding=3, fontsize=9)
    axes.set_yticks(range(len(rows)), [row[title].replace("`", "") for row in rows])
    axes.set(xlim=(0, 1.14), ylim=(len(rows) - 0.5, -0.5), xticks=[])
    axes.set_xlabel("Shorter is better. Each row has its own scale", fontsize=9)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(colors), frameon=False)
    _save(figure, name)
    replace_block(PAGE, f"{name}-chart", f"![The times of the table below](charts/{name}.svg)")


def _draw_calls() -> None:
    found = {
        label: [each for row in _rows(name) for each in _speedups(row)]
        for name, label in FAMILIES.items()
    }
    families = {label: speedups for label, speedups in found.items() if speedups}
    figure = Figure(figsize=(8, 0.9 + 0.42 * len(families)), layout="constrained")
    axes = figure.subplots()
    for place, speedups in enumerate(families.values()):
        spread = [place + 0.07 * (i % 7 - 3) for i in range(len(speedups))]
        colors = [PALE if each >= 1 else OTHER for each in speedups]
        axes.scatter(speedups, spread, 14, colors, linewidths=0)
        axes.vlines(geometric_mean(speedups), place - 0.35, place + 0.35, OURS, linewidth=2.5)
    _as_ratios(axes)
    axes.set_yticks(range(len(families)), list(families))
    axes.set_xlabel("Speed-up over the fastest peer. The bar is the geometric mean")
    axes.invert_yaxis()
    _save(figure, "calls")


def _draw_workloads(speedups: Mapping[str, float]) -> None:
    ops = ("all", "var", "norm")
    panels = [sorted((s, n) for n, s in speedups.items() if n.startswith(op)) for op in ops]
    figure = Figure(figsize=(8, 8.5), layout="constrained")
    figure.supxlabel("Speed-up over the fastest peer", fontsize=10)
    columns = figure.subplots(3, sharex=True, height_ratios=list(map(len, panels)))
    for axes, op, panel in zip(columns, ops, panels, strict=True):
        names = [name.removeprefix(f"{op} ") for _, name in panel]
        axes.barh(names, [speedup - 1 for speedup, _ in panel], left=1, color=OURS)
        # The bar of a row that a peer wins points left, so its label stands right of the line.
        for place, (speedup, _) in enumerate(panel):
            axes.text(1.03 * max(speedup, 1), place, f"{speedup:.1f}x", size=8, va="center")
        _as_ratios(axes)
        axes.set_title(op, loc="left", fontweight="bold")
        axes.set(xlim=(0.8, 1.4 * max(speedups.values())), ylim=(-0.7, len(panel) - 0.3))
        axes.tick_params(labelsize=8)
    _save(figure, "workloads")


def draw_all() -> None:
    """A chart whose block is empty stays as it is."""
    _draw_times("programs", "Program", {"Usual": GREY, "Accelerated": PALE, "Rewritten": OURS})
    _draw_times("questions", "Question", {"DuckDB": GREY, "polars": LIGHT, "axisfold": OURS})
    _draw_calls()
    if rows := _rows("workloads"):
        _draw_workloads({row["Workload (times in µs)"]: _number(row["Speed-up"]) for row in rows})


def draw_sweep(points: list[Point]) -> None:
    """The one chart that needs the measurements themselves: no table lists its 4,000 points."""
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
        axes.plot(places, rest, ".", color=GREY, markersize=3, label="other shapes and data")
        axes.axhline(CLIFF, color="black", linestyle=":", linewidth=1)
        axes.set(title=name, xticks=[1, 32, 64, 96, 130])
    panels[0].set_ylim(bottom=0)
    panels[0].legend(fontsize=8, loc="upper left")
    _save(figure, "sweep")


if __name__ == "__main__":
    draw_all()

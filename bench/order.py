"""Order statistics over extents, ranks, clipping and histograms, beside six other libraries."""

import itertools
import math
import re
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from contenders import Array, Call
from peer_rows import Race, describe, polars_frame, row_table, speedup_summary, time_ratios
from quantiles import ORDERS, Ranking
from report import ratio_table
from tables import table
from timing import Arena, Contender, geometric_mean
from tqdm import tqdm

SERIES, TABLE, CUBE, IMAGE = (2_000_000,), (70_000, 30), (1826, 32, 32), (1024, 1536)
WINDOWS = (5, 31, 251, 1001, 10_001)
BINS = 256


@dataclass(frozen=True)
class Case(Ranking):
    window: tuple[int, ...] = ()
    groups: int = 0
    note: str = ""  # "by time", "weighted", or the spread of a clipping.

    @property
    def over(self) -> str:
        parts = [
            f"window of {' x '.join(map(str, self.window))}" if self.window else "",
            f"{self.groups:,} groups" if self.groups else "",
            self.note,
        ]
        return ", ".join(filter(None, parts))

    @property
    def name(self) -> str:
        return f"{super().name} {self.over}"

    @property
    def terms(self) -> int:
        return self.shape[self.axes[0]]

    @property
    def min_count(self) -> int:
        return 1 if self.note else (math.prod(self.window) + 1) // 2

    def keys(self) -> Array:
        """Scattered, but for a cube, whose days go through their months again and again."""
        if len(self.shape) > 2:
            return np.arange(self.terms) % 365 * self.groups // 365
        return np.random.default_rng(2).integers(self.groups, size=self.terms)

    def times(self) -> Array:
        return np.random.default_rng(3).integers(3, size=self.terms).cumsum()

    def weights(self) -> Array:
        return np.random.default_rng(4).random(self.shape)


def _cases(
    op: str,
    shape: tuple[int, ...],
    axes: Any = (0,),
    dtypes: Any = ("float32", "float64"),
    **more: Any,
) -> list[Case]:
    return [
        Case(op, d, shape, axes, data="1% NaN" if "float" in d else "random", **more)
        for d in dtypes
    ]


def _moving() -> list[Case]:
    """Medians have both dtypes, and the others take them in turn."""
    cases = []
    grid = itertools.product([SERIES, TABLE, CUBE], WINDOWS)
    for i, (shape, size) in enumerate(each for each in grid if each[1] < each[0][0]):
        cases += _cases("nanmedian", shape, window=(size,))
        cases.append(_cases("nanquantile", shape, window=(size,))[i % 2])
        cases.append(_cases("rank", shape, window=(size,))[1 - i % 2])
    for size in (31, 1001):
        cases += _cases("nanmedian", SERIES, dtypes=["float64"], window=(size,), note="by time")
        cases += _cases("nanmedian", SERIES, dtypes=["float64"], window=(size,), groups=40)
    return cases


MOVING = _moving()
OTHERS = [
    *(c for n in (2, 100, 10_000, 1_000_000) for c in _cases("nanmedian", SERIES, groups=n)),
    *_cases("nanquantile", TABLE, groups=1000),
    *_cases("nanmedian", CUBE, groups=12),
    *_cases("nanquantile", CUBE, groups=365),
    *(c for shape in (SERIES, TABLE, CUBE) for c in _cases("rank", shape)),
    *_cases("rank", TABLE, (1,)),
    *_cases("rank", SERIES, groups=10_000),
    *_cases("nanquantile", SERIES, note="weighted"),
    *_cases("mad", CUBE),
    *(
        c
        for spread in ("std", "mad_std")
        for shape, axes in [((16, 256, 512), (0,)), (IMAGE, (0, 1)), ((16, 64, 24, 64), (1, 3))]
        for c in _cases("clipped_stats", shape, axes, ["float32"], note=spread)
    ),
    *(
        c
        for n in (3, 5, 11)
        for c in _cases("nanmedian", (512, 768), (0, 1), ["float32", "uint8"], window=(n, n))
    ),
    *_cases("histogram", IMAGE, (0, 1), ["float32", "float64", "uint8"]),
    *_cases("histogram", SERIES, dtypes=["float64"], note="weighted"),
    *_cases("histogram", TABLE),
]
# Those that are also timed on other data and at other sizes, and whose scratch is measured.
SAMPLES = [
    *(
        _cases(op, SERIES, window=(size,))[1]
        for op, size in [("nanmedian", 31), ("nanmedian", 1001), ("rank", 1001)]
    ),
    _cases("nanmedian", SERIES, groups=100)[1],
    _cases("rank", SERIES)[1],
    _cases("rank", CUBE)[0],
    _cases("clipped_stats", IMAGE, (0, 1), note="std")[0],
    _cases("nanmedian", IMAGE, (0, 1), window=(5, 5))[0],
    _cases("histogram", SERIES)[0],
]


def _span(x: Array) -> tuple[float, float]:
    return (0, 256) if x.dtype.kind == "u" else (float(np.nanmin(x)) - 1, float(np.nanmax(x)) + 1)


def _axisfold(case: Case, x: Array) -> Call:
    import axisfold as af

    keys = case.keys() if case.groups else None
    times = case.times() if case.note == "by time" else None
    options: dict[str, Any] = {"axis": case.axes}
    if case.note == "weighted":
        options["weights"] = case.weights()
    if case.op == "nanquantile":
        options |= {"q": 0.9, "method": "inverted_cdf" if case.note else "linear"}
    elif case.op == "clipped_stats":
        options["spread"] = case.note
    elif case.op == "histogram":
        options |= {"bins": BINS, "range": _span(x)}

    def extent() -> Any:
        if not case.window:
            return None if keys is None else af.Groups(keys)
        size = case.window if len(case.window) > 1 else case.window[0]
        return af.Window(size, min_count=case.min_count, on=times, by=keys)

    return lambda: getattr(af, case.op)(x, over=extent(), **options)


def _bottleneck(case: Case, x: Array) -> Call | None:
    import bottleneck as bn

    if case.groups or case.note or len(case.axes) > 1 or case.op not in ("nanmedian", "rank"):
        return None
    if not case.window:
        return partial(bn.nanrankdata, x, case.axes[0])
    if case.op == "rank" and case.window[0] > 300:
        return None  # Its time grows with the window, to many seconds.
    return partial(
        bn.move_rank if case.op == "rank" else bn.move_median, x, *case.window, case.min_count, 0
    )


def _polars(case: Case, x: Array) -> Call | None:
    import polars as pl

    is_served = case.op in ("nanmedian", "nanquantile", "rank") and case.note != "weighted"
    if not is_served or case.axes != (0,):
        return None
    frame, name = polars_frame(x, 0), case.op.removeprefix("nan")
    columns, given = pl.col(frame.columns), (0.9, "linear") if name == "quantile" else ()
    if case.note == "by time":
        moved = columns.rolling_median_by(pl.Series(case.times()), f"{case.window[0]}i")
        return partial(frame.select, moved)
    if case.window:
        sizes = {"window_size": case.window[0], "min_samples": case.min_count}
        found = getattr(columns, f"rolling_{name}")(*given, **sizes)
    else:
        found = getattr(columns, name)(*given)
    if not case.groups:
        return partial(frame.select, found)
    keyed = frame.with_columns(key=case.keys())
    if case.window or name == "rank":
        return partial(keyed.select, found.over("key"))
    return lambda: keyed.group_by("key").agg(found)


def _flox(case: Case, x: Array) -> Call | None:
    import flox

    # Its time grows with the groups, to minutes for a million.
    if not 0 < case.groups <= 1000 or case.window or case.op == "rank":
        return None
    given: Any = {"finalize_kwargs": {"q": 0.9}} if case.op == "nanquantile" else {}
    return partial(flox.groupby_reduce, np.moveaxis(x, 0, -1), case.keys(), func=case.op, **given)


def _scipy(case: Case, x: Array) -> Call | None:
    """Its filters take no NaN, and its statistics are much slower with any, so it gets none."""
    from scipy import ndimage, stats

    x, axis = np.nan_to_num(x), case.axes[0]
    if case.groups or case.note:
        return None
    if case.window and case.op != "rank" and x.ndim == len(case.window):
        percent = 50 if case.op == "nanmedian" else 90
        return partial(ndimage.percentile_filter, x, percent, case.window)
    functions = {"rank": stats.rankdata, "mad": stats.median_abs_deviation}
    return (
        partial(functions[case.op], x, axis=axis)
        if case.op in functions and not case.window
        else None
    )


def _astropy(case: Case, x: Array) -> Call | None:
    from astropy import stats

    if case.op == "mad":
        return partial(stats.median_absolute_deviation, x, case.axes[0], ignore_nan=True)
    if case.op != "clipped_stats":
        return None
    axis = None if len(case.axes) == x.ndim else case.axes
    return partial(stats.sigma_clipped_stats, x, axis=axis, stdfunc=case.note)


def _numpy(case: Case, x: Array) -> Call | None:
    weights = case.weights() if case.note == "weighted" else None
    if case.op == "histogram":
        slices, span = [x] if len(case.axes) == x.ndim else x.T, _span(x)
        return lambda: [np.histogram(each, BINS, span, weights=weights) for each in slices]
    if weights is not None:
        return partial(np.nanquantile, x, 0.9, method="inverted_cdf", weights=weights)
    return None


LIBRARIES: dict[str, Callable[[Case, Array], Call | None]] = {
    "axisfold": _axisfold,
    "Bottleneck": _bottleneck,
    "polars": _polars,
    "flox": _flox,
    "SciPy": _scipy,
    "astropy": _astropy,
    "NumPy": _numpy,
}


def _prepare(library: str, case: Any, x: Array) -> Call | None:
    warnings.simplefilter("ignore")
    return LIBRARIES[library](case, x)


def _scratch_per_element(case: Case) -> float:
    """The bytes by which a call raises the resident memory of a new process, beside its results."""

    def resident(key: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0])

    x = case.make()
    call = _axisfold(case, x)
    Path("/proc/self/clear_refs").write_text("5")  # Starts the peak anew.
    before, found = resident("VmRSS"), call()
    results = sum(each.nbytes for each in (found if isinstance(found, tuple) else [found]))
    return float(max(resident("VmHWM") - before - results, 0) / x.size)


def _scaled(case: Case, factor: float) -> Case:
    """A cube gets more series, and anything else a longer first axis."""
    axis = 1 if case.shape == CUBE else 0
    sizes = [int(size * (factor if a == axis else 1)) for a, size in enumerate(case.shape)]
    return replace(case, shape=tuple(sizes))


def _steadiness(cases: list[Case]) -> tuple[dict[str, float], str]:
    rows, by_order, growths = [], [], []
    with Arena(dict.fromkeys(ORDERS, Contender(partial(_prepare, "axisfold")))) as arena:
        for case in tqdm(cases, "other data", leave=False):
            by_order.append(time_ratios(arena, {o: replace(case, order=o) for o in ORDERS}))
            sizes = {ORDERS[0]: _scaled(case, 2), ORDERS[1]: _scaled(case, 20)}
            growths += time_ratios(arena, sizes)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                scratch = pool.submit(_scratch_per_element, _scaled(case, 2)).result()
            times = [f"{ratio:.2f}x" for ratio in by_order[-1]]
            rows.append(
                [*describe(case), case.over, *times, f"{growths[-1]:.1f}x", f"{scratch:.1f}"]
            )
    ratios = {
        f"Time on {order} data over random, geometric mean": geometric_mean(each)
        for order, each in zip(ORDERS[1:], zip(*by_order, strict=True), strict=True)
    }
    header = ["Call", "dtype", "Input", "Over", *ORDERS[1:], "Ten times the input", "Scratch"]
    return ratios | {"Ten times the input, worst": max(growths)}, table(header, rows)


def run(match: str = "") -> str:
    ratios: dict[str, float] = {}
    tables = []
    with Race({name: Contender(partial(_prepare, name)) for name in LIBRARIES}) as race:
        for title, cases in {"Moving": MOVING, "Others": OTHERS}.items():
            wanted = [case for case in cases if re.search(match, f"{title} {case.name}")]
            rows = [race.row([*describe(c), c.over], c) for c in tqdm(wanted, title, leave=False)]
            if rows:
                ratios |= {f"{title}: {k.lower()}": v for k, v in speedup_summary(rows).items()}
                tables.append(row_table(["Call", "dtype", "Input", "Over"], rows))
    if samples := [case for case in SAMPLES if re.search(match, f"Samples {case.name}")]:
        more, text = _steadiness(samples)
        ratios, tables = ratios | more, [*tables, text]
    return "\n\n".join([ratio_table(ratios), *tables])

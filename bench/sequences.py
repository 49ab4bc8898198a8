"""Windows by time, by key and over two axes, decays, prefixes, fills and keys, beside peers."""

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
from peer_rows import (
    Race,
    describe,
    pandas_frame,
    polars_frame,
    row_table,
    speedup_summary,
    time_ratios,
)
from report import ratio_table
from timing import Arena, Contender
from tqdm import tqdm
from workloads import Workload

HEADER = ["Call", "dtype", "Input", "Over"]
SHAPES = [(2_000_000,), (70_000, 30), (1826, 30, 40)]  # A series, a tall table and a cube.
ROWS_PER_KEY = 500


@dataclass(frozen=True)
class Case(Workload):
    """Along the first axis. Its times are a minute apart on average, and its keys interleaved."""

    extent: str = "window"  # Or "decay", "prefix", "fill" or "two axes".
    is_timed: bool = False
    is_keyed: bool = False
    span: int = 60  # About so many elements of a group.

    @property
    def over(self) -> str:
        if self.extent == "two axes":
            return f"{self.span} by {self.span}"
        return self.extent + " by time" * self.is_timed + " by key" * self.is_keyed

    @property
    def name(self) -> str:
        return f"{super().name} {self.over}"

    @property
    def seconds(self) -> int:
        return 60 * self.span * (self.shape[0] // ROWS_PER_KEY if self.is_keyed else 1)

    def times(self) -> Array:
        steps = np.random.default_rng(0).integers(1, 120, self.shape[0])
        return np.cumsum(steps).astype("M8[s]").astype("M8[us]")

    def keys(self) -> Array:
        return np.random.default_rng(1).integers(self.shape[0] // ROWS_PER_KEY, size=self.shape[0])


def _cases(extent: str, ops: list[str], **ways: bool) -> list[Case]:
    return [
        Case(op, dtype, shape, (0,), data="1% NaN", extent=extent, **ways)  # type: ignore[arg-type]
        for shape in SHAPES
        for op in ops
        for dtype in ("float32", "float64")
    ]


WINDOWS = [
    *_cases("window", ["nanmean", "nanstd", "nanmax"], is_timed=True),
    *_cases("window", ["nanmean"], is_keyed=True),
    *_cases("window", ["nanmax"], is_timed=True, is_keyed=True),
]
SCANS = [
    *_cases("decay", ["nanmean", "nanstd"]),
    *_cases("decay", ["nanmean"], is_timed=True),
    *_cases("prefix", ["nansum"]),
    *_cases("prefix", ["nanmax"], is_keyed=True),
    *_cases("fill", ["ffill", "interpolate"]),
]
# An image, a stack of frames, and a cube with time last. The peers take no NaN.
PLANES = [
    Case(op, dtype, shape, axes, extent="two axes", span=side)
    for shape, axes in [((1024, 1536), (0, 1)), ((11, 400, 500), (1, 2)), ((90, 180, 120), (0, 1))]
    for op, side in [("mean", 5), ("mean", 25), ("std", 25), ("max", 9)]
    for dtype in ("float32", "float64")
]
TABLES = {"Windows": WINDOWS, "Decays, prefixes and fills": SCANS, "Two axes": PLANES}


def _axisfold(case: Case, x: Array) -> Call:
    """The extent is made anew in each call, since the peers too start from times and keys."""
    import axisfold as af

    if case.extent == "two axes":
        square = af.Window((case.span, case.span), min_count=1, center=True)
        return partial(getattr(af, case.op), x, case.axes, over=square)
    on = case.times() if case.is_timed else None
    by = case.keys() if case.is_keyed else None
    span = np.timedelta64(case.seconds, "s") if case.is_timed else case.span
    makers: dict[str, Call] = {
        "window": partial(af.Window, span, min_count=1, on=on, by=by),
        "decay": partial(af.Decay, halflife=span, on=on, by=by),
        "prefix": partial(af.Prefix, by=by),
    }
    function = getattr(af, case.op)
    if case.extent == "fill":
        return partial(function, x, 0)
    options = {"ddof": 1} if case.op == "nanstd" else {}
    return lambda: function(x, 0, over=makers[case.extent](), **options)


def _checked(case: Case, x: Array) -> Call:
    """Against pandas, on the first rows of one column."""
    if case.extent == "two axes":
        inside = (..., slice(case.span, -case.span), slice(case.span, -case.span))
        ours, theirs = (np.moveaxis(f(case, x)(), case.axes, (-2, -1)) for f in (_axisfold, _scipy))
        np.testing.assert_allclose(ours[inside], theirs[inside], 1e-4, 1e-4)
        return _axisfold(case, x)
    head = np.ascontiguousarray(x.reshape(len(x), -1)[: 20 * ROWS_PER_KEY, 0], "f8")
    small = replace(case, shape=head.shape)
    found, wanted = _axisfold(small, head)(), np.ravel(_pandas(small, head)())
    if case.is_keyed and case.extent == "window":  # pandas sorts the result by key.
        found = found[np.argsort(small.keys(), kind="stable")]
    is_number = wanted == wanted  # pandas' running results are NaN at a gap.
    np.testing.assert_allclose(found[is_number], wanted[is_number], 1e-6, 1e-6)
    return _axisfold(case, x)


def _pandas(case: Case, x: Array) -> Call:
    frame, name = pandas_frame(x, 0), case.op.removeprefix("nan")
    keys, times = case.keys(), case.times()
    span = f"{case.seconds}s" if case.is_timed else case.span
    if case.is_timed:
        frame.index = times

    def call() -> Any:
        rows = frame.groupby(keys) if case.is_keyed else frame
        if case.extent == "window":
            return getattr(rows.rolling(span, min_periods=1), name)()
        if case.extent == "decay":
            return getattr(rows.ewm(halflife=span, times=times if case.is_timed else None), name)()
        return getattr(rows, name if case.extent == "fill" else f"cum{name}")()

    return call


def _polars(case: Case, x: Array) -> Call:
    import polars as pl

    frame = polars_frame(x, 0).with_columns(time=case.times(), key=case.keys()).set_sorted("time")
    columns, name, span = pl.exclude("time", "key"), case.op.removeprefix("nan"), f"{case.seconds}s"
    if case.extent == "window" and case.is_timed:
        found = getattr(columns, f"rolling_{name}_by")("time", span)
    elif case.extent == "window":
        found = getattr(columns, f"rolling_{name}")(case.span, min_samples=1)
    elif case.extent == "decay" and case.is_timed:
        found = columns.ewm_mean_by("time", half_life=span)
    elif case.extent == "decay":
        found = getattr(columns, f"ewm_{name}")(half_life=case.span)
    elif case.extent == "fill":
        found = columns.forward_fill() if name == "ffill" else columns.interpolate()
    else:
        found = getattr(columns, f"cum_{name}")()
    return partial(frame.select, found.over("key") if case.is_keyed else found)


def _numbagg(case: Case, x: Array) -> Call | None:
    import numbagg

    if case.is_timed or case.is_keyed or case.extent not in ("decay", "fill"):
        return None
    if case.extent == "fill":
        return partial(numbagg.ffill, x, axis=0) if case.op == "ffill" else None
    alpha = x.dtype.type(1 - 0.5 ** (1 / case.span))
    return partial(getattr(numbagg, f"move_exp_{case.op}"), x, alpha=alpha, axis=0)


def _bottleneck(case: Case, x: Array) -> Call | None:
    import bottleneck

    if case.extent != "two axes":
        return partial(bottleneck.push, x, axis=0) if case.op == "ffill" else None

    def both(move: Callable[..., Array], values: Array) -> Array:
        first, second = case.axes
        return move(move(values, case.span, 1, first), case.span, 1, second)

    if case.op == "std":
        return partial(_deviation, partial(both, bottleneck.move_mean), x)
    return partial(both, getattr(bottleneck, f"move_{case.op}"), x)


def _scipy(case: Case, x: Array) -> Call:
    from scipy import ndimage

    function = ndimage.maximum_filter if case.op == "max" else ndimage.uniform_filter
    square = partial(function, size=case.span, axes=case.axes)
    return partial(_deviation, square, x) if case.op == "std" else partial(square, x)


def _deviation(mean: Callable[[Array], Array], x: Array) -> Array:
    """The usual recipe, which an offset would ruin."""
    return np.asarray(np.sqrt(mean(x * x) - mean(x) ** 2))


def _numpy(case: Case, x: Array) -> Call | None:
    return partial(np.nancumsum, x, 0) if (case.extent, case.op) == ("prefix", "nansum") else None


LIBRARIES: dict[str, Callable[[Case, Array], Call | None]] = {
    "axisfold": _checked,
    "pandas": _pandas,
    "polars": _polars,
    "numbagg": _numbagg,
    "Bottleneck": _bottleneck,
    "NumPy": _numpy,
    "SciPy": _scipy,
}


def _prepare(library: str, case: Any, x: Array) -> Call | None:
    warnings.simplefilter("ignore")
    is_for_planes = library in ("axisfold", "Bottleneck", "SciPy")
    fits = is_for_planes if case.extent == "two axes" else library != "SciPy"
    return LIBRARIES[library](case, x) if fits else None


def _encoding(library: str, case: Any, x: Array) -> Call:
    """`case.span` is the number of distinct keys. With `is_keyed`, they lie far apart."""
    import pandas as pd

    import axisfold as af

    keys = np.random.default_rng(0).integers(case.span, size=len(x))
    keys *= 2**35 + 12345 if case.is_keyed else 1
    return partial(af.Groups if library == "axisfold" else pd.factorize, keys)


def _keys(match: str) -> tuple[str, dict[str, float]]:
    cases = [
        Case("Groups", "int64", (10**7,), (0,), extent="keys", is_keyed=is_sparse, span=distinct)
        for distinct in (100, 10**4, 10**6)
        for is_sparse in (False, True)
    ]
    libraries = {name: Contender(partial(_encoding, name)) for name in ("axisfold", "pandas")}
    with Race(libraries) as race:
        rows = [
            race.row([f"{case.span:,}", "far apart" if case.is_keyed else "from 0"], case)
            for case in cases
            if re.search(match, case.name)
        ]
    return row_table(["Distinct among 10^7 keys", "Values"], rows), _summary("Keys", rows)


def _summary(title: str, rows: list[Any]) -> dict[str, float]:
    return {f"{title}: {k.lower()}": v for k, v in speedup_summary(rows).items()} if rows else {}


def _peak_memory(case: Case) -> int:
    """What a call adds to the resident memory, with its extent and its result."""

    def kibibytes(field: str) -> int:
        return int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    call = _axisfold(case, case.make())
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts anew.
    before = kibibytes("VmRSS:")
    call()
    return kibibytes("VmHWM:") - before


def _growth(match: str) -> dict[str, float]:
    cases = [each for each in WINDOWS + SCANS if re.search(match, each.name)]
    cases = [each for each in cases if each.shape == SHAPES[0] and each.dtype == "float64"]
    # Both sizes outgrow the caches, so that the ratio shows the method and not the machine.
    cases = [replace(each, shape=(5_000_000,)) for each in cases]
    rows, spans, memory = [], [], []
    with Arena(dict.fromkeys(["first", "second"], Contender(_axisfold))) as arena:  # type: ignore[arg-type]
        for case in cases:
            longer = replace(case, shape=(10 * case.shape[0],))
            rows += time_ratios(arena, {"first": case, "second": longer})
            spans += time_ratios(arena, {"first": case, "second": replace(case, span=60_000)})
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                small, large = process.map(_peak_memory, (case, longer))
            memory.append(large / small)
    if not cases:
        return {}
    return {
        "Time for 10 times the rows, worst": max(rows),
        "Memory for 10 times the rows, worst": max(memory),
        "Time for 1,000 times the span, worst": max(spans),
    }


def run(match: str = "") -> str:
    ratios: dict[str, float] = {}
    tables = []
    with Race({name: Contender(partial(_prepare, name)) for name in LIBRARIES}) as race:
        for title, cases in TABLES.items():
            wanted = [case for case in cases if re.search(match, case.name)]
            rows = [race.row([*describe(c), c.over], c) for c in tqdm(wanted, title, leave=False)]
            ratios |= _summary(title, rows)
            tables.append(row_table(HEADER, rows))
    keys, key_ratios = _keys(match)
    return "\n\n".join([ratio_table(ratios | key_ratios | _growth(match)), *tables, keys])

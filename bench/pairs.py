"""Covariance, correlation and trend, beside the fastest of five other libraries."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import contenders
import numpy as np
from contenders import Array, Call
from peer_rows import (
    PeerRow,
    Race,
    describe,
    pandas_frame,
    polars_frame,
    row_table,
    speedup_summary,
)
from report import ratio_table
from timing import Contender, geometric_mean
from tqdm import tqdm
from workloads import Workload

SHAPES = [(2_000_000,), (70_000, 30), (1826, 48, 48)]  # A series, a tall table and a cube.
DTYPES = ("float32", "float64")
WINDOW, GROUPS = 60, 1000


@dataclass(frozen=True)
class Case(Workload):
    """Along the first axis. The workload's array is y."""

    over: str = "the axis"  # Or "window", "decay", "groups" or "columns".
    is_series: bool = False  # Whether x has only that axis.

    @property
    def name(self) -> str:
        return f"{super().name} {self.cells[0]} {self.over}"

    @property
    def cells(self) -> list[str]:
        return ["a series" if self.is_series else "as y", self.over]

    def x_for(self, y: Array) -> Array:
        rng = np.random.default_rng(1)
        if self.is_series:
            return rng.standard_normal(len(y)).astype(y.dtype)
        return np.asarray(np.roll(y, 7, 0) + np.nan_to_num(y), y.dtype)

    def keys(self) -> Array:
        return np.random.default_rng(2).integers(
            min(GROUPS, self.shape[0] // 150), size=self.shape[0]
        )


def _cases(op: str, over: str, shapes: list[Any], is_series: bool = False) -> list[Case]:
    return [
        Case(op, dtype, shape, (0,), data="1% NaN", over=over, is_series=is_series)
        for shape in shapes
        for dtype in DTYPES
    ]


PLAIN = [
    *_cases("corr", "the axis", SHAPES),
    *_cases("corr", "the axis", SHAPES[1:], is_series=True),
    *_cases("linregress", "the axis", SHAPES[1:], is_series=True),
]
EXTENTS = [
    *_cases("corr", "window", SHAPES),
    *_cases("cov", "window", SHAPES),
    *_cases("corr", "decay", SHAPES),
    *_cases("corr", "groups", SHAPES),
]
MATRICES = _cases("corr_matrix", "columns", [(4000, 500), (200_000, 30)])


def _axisfold(case: Case, x: Array, y: Array) -> Call:
    import axisfold as af

    if case.over == "columns":
        np.testing.assert_allclose(
            af.corr_matrix(y[:, :5]), pandas_frame(y[:, :5], 0).corr(), 0, 1e-6
        )
        return partial(af.corr_matrix, y)
    extents: dict[str, Call] = {
        "the axis": lambda: None,
        "window": partial(af.Window, WINDOW, min_count=WINDOW // 2),
        "decay": partial(af.Decay, span=WINDOW, min_count=2),
        "groups": lambda: af.Groups(case.keys()),
    }
    over = extents[case.over]()
    call = partial(getattr(af, case.op), x, y, 0, over=over)
    found = call().slope if case.op == "linregress" else call()
    first = [each.reshape(len(each), -1)[:, 0].astype("f8") for each in (x, y)]
    wanted = np.ravel(_pandas(replace(case, is_series=False), *first)())
    np.testing.assert_allclose(
        np.reshape(found, (len(wanted), -1))[:, 0][-9:], wanted[-9:], 0, 1e-5
    )
    return call


def _pandas(case: Case, x: Array, y: Array) -> Call:
    frame = pandas_frame(y, 0)
    if case.over == "columns":
        return frame.corr  # type: ignore[no-any-return]
    other = pandas_frame(x, 0)[0] if x.ndim == 1 else pandas_frame(x, 0)
    if case.op == "linregress":
        return lambda: frame.apply(lambda column: column.cov(other) / other[column.notna()].var())
    if case.over == "groups":
        keys = case.keys()
        return lambda: frame.groupby(keys).corrwith(other)
    if case.over == "the axis":
        return partial(frame.corrwith, other)
    rows = frame.ewm(span=WINDOW) if case.over == "decay" else frame.rolling(WINDOW, WINDOW // 2)
    return partial(getattr(rows, case.op), other)


def _polars(case: Case, x: Array, y: Array) -> Call | None:
    import polars as pl

    if case.over not in ("window", "groups"):
        return None
    ys = polars_frame(y, 0)
    frame = ys.hstack(polars_frame(x, 0).rename("x{}".format)).with_columns(key=case.keys())
    if case.over == "groups":
        return lambda: frame.group_by("key").agg(pl.corr(c, f"x{c}") for c in ys.columns)
    rolling = partial(
        getattr(pl, f"rolling_{case.op}"), window_size=WINDOW, min_samples=WINDOW // 2
    )
    return partial(frame.select, [rolling(c, f"x{c}") for c in ys.columns])


def _numbagg(case: Case, x: Array, y: Array) -> Call | None:
    import numbagg

    if case.over == "decay":
        return partial(numbagg.move_exp_nancorr, x, y, alpha=y.dtype.type(2 / (WINDOW + 1)), axis=0)
    moving = getattr(numbagg, f"move_{case.op}", None) if case.over == "window" else None
    return moving and partial(moving, x, y, window=WINDOW, min_count=WINDOW // 2, axis=0)


def _xarray(case: Case, x: Array, y: Array) -> Call | None:
    import xarray as xr

    if case.over != "the axis":
        return None
    if case.op == "linregress":
        return partial(xr.DataArray(y).assign_coords(dim_0=x).polyfit, "dim_0", 1)
    return partial(xr.corr, xr.DataArray(x), xr.DataArray(y), "dim_0")


def _scipy(case: Case, x: Array, y: Array) -> Call | None:
    """`pearsonr` cannot skip NaN."""
    from scipy import stats

    if case.op != "linregress":
        return None
    x = x.reshape(-1, *[1] * (y.ndim - 1))
    return partial(stats.linregress, x, y, axis=0, nan_policy="omit")


def _floor(case: Case, x: Array, y: Array) -> Call | None:
    both = y if case.is_series else np.stack([x, y])
    return contenders.floor(replace(case, op="var"), both) if case.over == "the axis" else None


LIBRARIES: dict[str, Callable[[Case, Array, Array], Call | None]] = {
    "axisfold": _axisfold,
    "yardstick": _floor,
    "pandas": _pandas,
    "polars": _polars,
    "numbagg": _numbagg,
    "xarray": _xarray,
    "SciPy": _scipy,
}


def _prepare(library: str, case: Any, y: Array) -> Call | None:
    warnings.simplefilter("ignore")
    if library == "pandas" and case.over == "groups" and y.ndim > 1:
        return None  # It makes a frame of each group, and takes seconds.
    return LIBRARIES[library](case, case.x_for(y), y)


def _floors(rows: list[PeerRow]) -> list[float]:
    return [row.ours / row.yardstick for row in rows if row.yardstick]


def run(match: str = "") -> str:
    ratios: dict[str, float] = {}
    tables, header = [], ["Call", "dtype", "y", "x", "Over"]
    with Race({name: Contender(partial(_prepare, name)) for name in LIBRARIES}) as race:
        for title, cases in {
            "Along an axis": PLAIN,
            "Extents": EXTENTS,
            "Matrix": MATRICES,
        }.items():
            wanted = [case for case in cases if re.search(match, case.name)]
            rows = [race.row([*describe(c), *c.cells], c) for c in tqdm(wanted, title, leave=False)]
            if not rows:
                continue
            ratios |= {f"{title}: {k.lower()}": v for k, v in speedup_summary(rows).items()}
            if floors := _floors(rows):
                ratios[f"{title}: time over the read floor, geometric mean"] = geometric_mean(
                    floors
                )
                ratios[f"{title}: time over the read floor, worst row"] = max(floors)
                rows = [
                    replace(r, cells=[*r.cells, f"{f:.1f}x"])
                    for r, f in zip(rows, floors, strict=True)
                ]
            tables.append(row_table([*header, *["Over the floor"] * bool(floors)], rows))
    return "\n\n".join([ratio_table(ratios), *tables])

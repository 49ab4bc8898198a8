"""Extremes, counts, summaries, masks and weights, beside NumPy, Bottleneck, numbagg and xarray."""

import re
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from contenders import Array, Call
from peer_rows import PeerRow, Race, speedup_summary
from report import ratio_table
from tables import table
from timing import Contender, geometric_mean
from tqdm import tqdm
from workloads import Workload

# For float32, 32 MiB each. Float64 has half the rows.
SHAPES = {
    "Rows": ((2000, 4200), 1),
    "Columns": ((2000, 4200), 0),
    "Short rows": ((700_000, 12), 1),
    "A few columns": ((700_000, 12), 0),
}


@dataclass(frozen=True)
class Everyday(Workload):
    argument: str = ""  # A key of `_arguments`.


@dataclass(frozen=True)
class Family:
    """Calls that share a yardstick."""

    name: str
    yardstick: str
    calls: list[tuple[str, str]]


def _plain(*ops: str) -> list[tuple[str, str]]:
    return [(op, "") for op in ops]


FAMILIES = [
    Family("Extremes", "the read floor", _plain("max", "nanmin", "minmax")),
    Family("Counts", "the read floor", _plain("nancount", "anynan")),
    Family("`nansum`", "the read floor", _plain("nansum")),
    Family("Indices", "the read floor", _plain("argmax", "nanargmin")),
    Family("`describe`", "`nanstd`", _plain("describe")),
    Family("`where`", "the plain call", [(op, "where") for op in ("mean", "std", "max")]),
    Family("`weights` along the axis", "the plain call", [("mean", "line"), ("std", "line")]),
    Family("`weights` like `x`", "the plain call", [("mean", "weights"), ("std", "weights")]),
    Family("`standardize`", "`nanstd` and a copy", _plain("standardize")),
    Family("Others", "the read floor", [("norm", "ord"), ("all_between", "bounds")]),
]
LABELS = {
    "where": "where=mask",
    "line": "weights=line",
    "weights": "weights=full",
    "ord": "ord=1",
    "bounds": "lows, highs",
}


def _arguments(work: Everyday, x: Array) -> dict[str, Any]:
    rng, axis = np.random.default_rng(1), work.axes[0]
    makers = {
        "": dict,
        "where": lambda: {"where": rng.random(x.shape, "f4") < 0.9},
        "line": lambda: {"weights": rng.random(x.shape[axis], x.dtype)},
        "weights": lambda: {"weights": rng.random(x.shape, x.dtype)},
        "ord": lambda: {"ord": 1},
        "bounds": lambda: {"low": x.min(0) - 1, "high": x.max(0) + 1},
    }
    found: dict[str, Any] = makers[work.argument]()  # type: ignore[operator]
    return found | ({"initial": -np.inf} if (work.op, work.argument) == ("max", "where") else {})


def _numpy(work: Everyday, x: Array, arguments: dict[str, Any]) -> Call:
    axis = work.axes[0]

    def weighted_std() -> Any:
        mean = np.average(x, axis, keepdims=True, **arguments)
        return np.sqrt(np.average((x - mean) ** 2, axis, **arguments))

    def count() -> Any:
        return np.count_nonzero(x == x, axis)

    if "weights" in arguments:
        return weighted_std if work.op == "std" else partial(np.average, x, axis, **arguments)
    rest: list[Any] = [np.nanmean, np.nanstd, np.nanmin, np.nanmax]
    calls: dict[str, Call] = {
        "minmax": lambda: (x.min(axis), x.max(axis)),
        "nancount": count,
        "anynan": lambda: np.isnan(x).any(axis),
        "describe": lambda: (count(), *(function(x, axis) for function in rest)),
        "standardize": lambda: (
            (x - np.nanmean(x, axis, keepdims=True)) / np.nanstd(x, axis, keepdims=True)
        ),
        "norm": lambda: np.linalg.norm(x, 1, axis),
        "all_between": lambda: ((x >= arguments["low"]) & (x <= arguments["high"])).all(axis),
    }
    return calls.get(work.op) or partial(getattr(np, work.op), x, axis, **arguments)


def _nan_library(library: str, work: Everyday, x: Array) -> Call | None:
    """Bottleneck or numbagg. Their `nan` forms stand in for the plain ones, and for a mask."""
    module, axis = import_module(library.lower()), work.axes[0]

    def reduce(name: str, values: Array = x) -> Any:
        if name == "nancount" and library == "Bottleneck":
            return np.count_nonzero(values == values, axis)
        options = {"ddof": 0} if name == "nanstd" else {}
        return getattr(module, name)(values, axis=axis, **options)

    name = work.op if "nan" in work.op else f"nan{work.op}"
    if work.argument == "where":
        mask = _arguments(work, x)["where"]
        return lambda: reduce(name, np.where(mask, x, np.nan))
    if work.argument:
        return None
    if work.op == "standardize":
        widen = partial(np.expand_dims, axis=axis)
        return lambda: (x - widen(reduce("nanmean"))) / widen(reduce("nanstd"))
    steps = {"minmax": ["min", "max"], "describe": ["count", "mean", "std", "min", "max"]}
    names = [f"nan{step}" for step in steps[work.op]] if work.op in steps else [name]
    return lambda: [reduce(each) for each in names]


def _xarray(work: Everyday, x: Array) -> Call | None:
    """Only for weights. Its other reductions call the three other peers."""
    import xarray as xr

    weights, dims = _arguments(work, x).get("weights"), ["row", "column"]
    if weights is None:
        return None
    dim = dims[work.axes[0]]
    labelled = xr.DataArray(weights, dims=dims if weights.ndim == 2 else [dim])
    return partial(getattr(xr.DataArray(x, dims=dims).weighted(labelled), work.op), dim)


def _axisfold(work: Any, x: Array) -> Call:
    """Checked against NumPy in float64."""
    import axisfold as af

    arguments = _arguments(work, x)
    call = partial(getattr(af, work.op), x, axis=work.axes[0], **arguments)
    wide = {k: v.astype("f8") if k == "weights" else v for k, v in arguments.items()}
    wanted = _numpy(work, x.astype("f8"), wide)()
    np.testing.assert_allclose(call(), wanted, max(2 * np.finfo(x.dtype).eps, 1e-10), 1e-9)
    return call


def _yardstick(work: Any, x: Array) -> Call:
    from floor import reader

    import axisfold as af

    axis = work.axes[0]
    if work.op == "describe":
        return partial(af.nanstd, x, axis)
    if work.op == "standardize":
        return lambda: (af.nanstd(x, axis), x.copy())
    if work.argument in ("where", "line", "weights"):
        return partial(getattr(af, work.op), x, axis)
    results = getattr(af, work.op)(x, axis=axis, **_arguments(work, x))
    return reader(x, np.asarray(results).nbytes)


def _numpy_peer(work: Any, x: Array) -> Call:
    return _numpy(work, x, _arguments(work, x))


def _workloads(op: str, argument: str, dtype: str) -> list[Everyday]:
    """`anynan` gets no NaN, so that it must read everything."""
    has_gaps = op.startswith("nan") or op in ("describe", "standardize")
    work = Everyday(op, dtype, (), (), data="1% NaN" if has_gaps else "random", argument=argument)
    return [
        replace(work, shape=(rows * 4 // np.dtype(dtype).itemsize, columns), axes=(axis,))
        for (rows, columns), axis in SHAPES.values()
    ]


def _family_row(family: Family, rows: list[PeerRow]) -> list[str]:
    ratios = [row.ours / row.yardstick for row in rows if row.yardstick]
    return [family.name, family.yardstick, f"{geometric_mean(ratios):.2f}x", f"{max(ratios):.2f}x"]


def run(match: str = "") -> str:
    field = {
        "axisfold": Contender(_axisfold),
        "yardstick": Contender(_yardstick),
        "NumPy": Contender(_numpy_peer),
        "xarray": Contender(_xarray),  # type: ignore[arg-type]
    } | {name: Contender(partial(_nan_library, name)) for name in ("Bottleneck", "numbagg")}
    lines, summary, every = [], [], []
    with Race(field) as race:
        for family in tqdm(FAMILIES, "everyday", leave=False):
            rows: list[PeerRow] = []
            for op, argument in family.calls:
                call = f"`{op}({LABELS[argument]})`" if argument else f"`{op}`"
                for dtype in ("float32", "float64") if re.search(match, call) else ():
                    found = [race.row([], work) for work in _workloads(op, argument, dtype)]
                    cells = [f"{r.speedup:.1f}x ({r.ours / (r.yardstick or 1):.2f})" for r in found]
                    lines.append([call, dtype, *cells])
                    rows += found
            summary += [_family_row(family, rows)] if rows else []
            every += rows
    return "\n\n".join(
        [
            ratio_table(speedup_summary(every)),
            table(["Time of", "Over", "Typical", "Worst"], summary),
            table(["Speed-up (and time over the yardstick)", "dtype", *SHAPES], lines),
        ]
    )

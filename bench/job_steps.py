"""How the peers do each step of the jobs in examples/jobs, and what its right result is.

Libraries are imported where they are used, so that a process holds only its own. Each peer gets its
own form of the data outside the timing: a frame, a tensor, or an array on JAX's device.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from contenders import Array, Call
from numpy.lib.stride_tricks import sliding_window_view
from peer_rows import pandas_frame, polars_frame
from windows import moving_call

sys.path.append(str(Path(__file__).parents[1] / "examples" / "jobs"))

Axis = int | tuple[int, ...]
Peers = dict[str, Callable[[], Call | None]]
# A data frame, or a loop in Python, over this many slices would take many seconds.
MANY_SLICES = 5000


@dataclass(frozen=True)
class Part:
    """What one call of a peer gives. A step with several results has a part for each."""

    exact: Call  # In float64.
    peers: Peers
    pick: Callable[[Any], Any] = field(default=lambda ours: ours)  # What `exact` stands beside.


def _formula(formula: Callable[..., Any], *arrays: Array) -> Part:
    """`formula` takes NumPy or jax.numpy, and the arrays."""

    def jitted() -> Call:
        import jax

        compiled, inputs = jax.jit(partial(formula, jax.numpy)), jax.device_put(arrays)
        return lambda: jax.block_until_ready(compiled(*inputs))

    peers: Peers = {"NumPy": lambda: partial(formula, np, *arrays), "JAX": jitted}
    return Part(lambda: formula(np, *(a.astype("f8") for a in arrays)), peers)


def _with(part: Part, pick: Callable[[Any], Any] | None = None, **peers: Any) -> Part:
    return Part(part.exact, part.peers | peers, pick or part.pick)


def _torch(formula: Callable[[Any], Any], x: Array) -> Callable[[], Call]:
    return lambda: partial(formula, import_module("torch").from_numpy(x))


def _library(library: str, name: str, *arguments: Any, **options: Any) -> Callable[[], Call]:
    return lambda: partial(getattr(import_module(library), name), *arguments, **options)


def _skipping(name: str, x: Array, axis: int) -> Part:
    """A statistic that skips NaN."""
    ddof = {"ddof": 0} if name == "std" else {}
    if name == "count":
        part = _formula(lambda xp, x: (x == x).sum(axis), x)
    else:
        part = _formula(lambda xp, x: getattr(xp, f"nan{name}")(x, axis), x)
        part = _with(part, Bottleneck=_library("bottleneck", f"nan{name}", x, axis, **ddof))
    part = _with(part, numbagg=_library("numbagg", f"nan{name}", x, axis=axis, **ddof))
    if name == "median":
        del part.peers["JAX"]  # It sorts, for seconds.
    if x.ndim > 2:
        return part
    return _with(
        part,
        pandas=lambda: partial(getattr(pandas_frame(x, axis), name), **ddof),
        polars=lambda: partial(
            polars_frame(x, axis).select, getattr(import_module("polars").all(), name)(**ddof)
        ),
    )


def _summary(parts: dict[str, Part]) -> list[Part]:
    return [_with(part, partial(lambda n, ours: getattr(ours, n), n)) for n, part in parts.items()]


def _describe(x: Array, axis: int) -> list[Part]:
    return _summary({n: _skipping(n, x, axis) for n in ("count", "mean", "std", "min", "max")})


def _quantiles(x: Array, q: Any) -> Part:
    peers: Peers = {"numbagg": _library("numbagg", "nanquantile", x, q, axis=0)}
    if x[0].size <= MANY_SLICES:
        peers["NumPy"] = lambda: partial(np.nanquantile, x, q, 0)
        peers["pandas"] = lambda: partial(pandas_frame(x, 0).quantile, q)
        peers["polars"] = lambda: partial(
            polars_frame(x, 0).select, import_module("polars").all().quantile(q, "linear")
        )
    return Part(lambda: np.nanquantile(x.astype("f8"), q, 0), peers)


def _grouped(name: str, x: Array, labels: Array) -> Part:
    from groups import LIBRARIES, Case

    reduce, count = getattr(np, f"nan{name}"), int(labels.max()) + 1
    order = "sorted" if (np.diff(labels) >= 0).all() else "scattered"
    case = Case(name, "float32", x.shape, (0,), groups=count, order=order)
    return Part(
        lambda: np.stack([reduce(x[labels == i].astype("f8"), 0) for i in range(count)], -1),
        {
            library: partial(prepare, name, x, labels, case)
            for library, prepare in LIBRARIES.items()
            if library != "axisfold" and (library != "polars" or x[0].size <= MANY_SLICES)
        },
    )


def _moving(name: str, x: Array, window: int, least: int) -> Part:
    """Every 97th window is checked."""

    def exact() -> Array:
        windows = sliding_window_view(x, window, 0)[::97].astype("f8")
        found = getattr(np, f"nan{name}")(windows, -1, **({"ddof": 1} if name == "std" else {}))
        return np.where((windows == windows).sum(-1) >= least, found, np.nan)

    libraries = ["Bottleneck", "numbagg", *(["pandas", "polars"] * (x[0].size <= MANY_SLICES))]
    peers: Peers = {
        n: partial(moving_call, n, f"move_{name}", x, window, least, 0) for n in libraries
    }
    return Part(exact, peers, lambda ours: ours[window - 1 :: 97])


def _plain(name: str, x: Array, axis: Axis) -> Part:
    """A statistic of bytes. Means and deviations are taken in float32, the peers' fastest."""
    if name in ("min", "max"):
        part = _formula(lambda xp, x: getattr(xp, name)(x, axis), x)
        return _with(part, PyTorch=_torch(lambda t: getattr(t, f"a{name}")(axis), x))
    ddof = {"ddof": 0} if name == "std" else {}
    return _with(
        _formula(lambda xp, x: getattr(xp, name)(x, axis, xp.result_type(x, "float32")), x),
        PyTorch=_torch(lambda t: getattr(t.float(), name)(axis), x),
        numbagg=_library("numbagg", f"nan{name}", x, axis=axis, **ddof),
    )


def _climate(job: Any, sea: Array) -> dict[str, list[Part]]:
    def weighted(xp: Any, x: Any, area: Any) -> Any:
        weights = xp.where(x == x, area, 0)
        total = weights.sum((1, 2), keepdims=True)
        mean = xp.nansum(x * area, (1, 2), keepdims=True) / total
        squares = xp.nansum((x - mean) ** 2 * area, (1, 2), keepdims=True)
        return xp.sqrt(squares / total).ravel(), mean.ravel()

    def labelled() -> Call:
        import xarray as xr

        area = xr.DataArray(job.AREA.ravel(), dims="lat")
        cube = xr.DataArray(sea, dims=("time", "lat", "lon")).weighted(area)
        return lambda: (cube.std(("lat", "lon")), cube.mean(("lat", "lon")))

    return {
        "summary": _describe(sea, 0),
        "90th percentile": [_quantiles(sea, 0.9)],
        "monthly mean": [_grouped("mean", sea, job.MONTH)],
        "monthly std": [_grouped("std", sea, job.MONTH)],
        "annual sums": [_grouped("sum", sea, job.YEAR)],
        "moving std": [_moving("std", sea, 30, 20)],
        "global std and mean": [
            _with(_formula(weighted, sea, job.AREA.astype("f4")), xarray=labelled)
        ],
    }


def _sensors(job: Any, volts: Array) -> dict[str, list[Part]]:
    days = volts.reshape(365, 1440, 32)
    return {
        "complete": [_formula(lambda xp, x: xp.isfinite(x).all(1), days)],
        "in range": [_formula(lambda xp, x: ((x >= job.LOW) & (x <= job.HIGH)).all(1), days)],
        "summary": _describe(days, 1),
        "sum": [_skipping("sum", days, 1)],
        "median": [_skipping("median", days, 1)],
        "moving mean": [_moving("mean", volts, 60, 30)],
        "moving std": [_moving("std", volts, 60, 30)],
    }


def _images(_job: Any, images: Any) -> dict[str, list[Part]]:
    def standardized(xp: Any, x: Any) -> Any:
        x = x.astype(xp.result_type(x, "float32"))
        return (x - x.mean((0, 1, 2))) / x.std((0, 1, 2))

    def on_tensor(x: Any) -> Any:
        std, mean = import_module("torch").std_mean(x := x.float(), (0, 1, 2))
        return x.sub_(mean).div_(std)

    crops, tiles = images.crops, images.slide.reshape(64, 64, 64, 64, 3)
    return {
        "channels": _summary(
            {n: _plain(n, crops, (0, 1, 2)) for n in ("mean", "std", "min", "max")}
        ),
        "contrast": [_plain("std", crops, (1, 2, 3))],
        "standardized": [_with(_formula(standardized, crops), PyTorch=_torch(on_tensor, crops))],
        "tile std": [_plain("std", tiles, (1, 3, 4))],
        "tile max": [_plain("max", tiles, (1, 3, 4))],
        "half size": [_plain("mean", images.slide.reshape(2048, 2, 2048, 2, 3), (1, 3))],
    }


def _table(_job: Any, table: Any) -> dict[str, list[Part]]:
    def standardizer(library: str) -> Call:
        module = import_module(library)
        return lambda: (x - module.nanmean(x, axis=0)) / module.nanstd(x, axis=0, ddof=0)

    x = table.features
    return {
        "summary": _describe(x, 0),
        "quartiles": [_quantiles(x, [0.25, 0.5, 0.75])],
        "std by customer": [_grouped("std", x, table.customer)],
        "standardized": [
            _with(
                _formula(lambda xp, x: (x - xp.nanmean(x, 0)) / xp.nanstd(x, 0), x),
                **{name: partial(standardizer, name.lower()) for name in ("Bottleneck", "numbagg")},
            )
        ],
        "row norms": [
            _with(
                _formula(lambda xp, x: xp.sqrt(xp.nansum(x * x, 1)), x),
                PyTorch=_torch(lambda t: t.nan_to_num().norm(dim=1), x),
            )
        ],
    }


JOBS = {"climate": _climate, "sensors": _sensors, "images": _images, "table": _table}


@cache
def data_of(job: str) -> Any:
    return import_module(job).make_data()


@cache
def steps_of(job: str) -> dict[str, list[Part]]:
    return JOBS[job](import_module(job), data_of(job))

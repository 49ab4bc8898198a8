"""What axisfold and its peers give for hard windows, groups, weights, masks and pairs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import flox
import numbagg
import numpy as np
import pair_reference
import pandas as pd
import polars as pl
import reference
import xarray as xr
from contenders import Array
from tables import table
from windows import moving_call

import axisfold as af

LIBRARIES = ["axisfold", "NumPy", "xarray", "Bottleneck", "numbagg", "pandas", "polars", "flox"]

# The call, the input, the exact value, and each library's way to it. The last value is shown.
Case = tuple[str, str, Any, dict[str, Callable[[], Any] | None]]


def _window(statistic: str, description: str, x: Array, window: int) -> Case:
    calls = {
        library: moving_call(library, f"move_{statistic}", x, window, window, 0)
        for library in ("axisfold", "Bottleneck", "numbagg", "pandas", "polars")
    }
    calls["xarray"] = partial(
        getattr(xr.DataArray(x, dims="t").rolling(t=window), statistic), ddof=1
    )
    exact = reference.exact(statistic, x[-window:].tolist(), 1)
    return f"`move_{statistic}`", description, exact, calls


def _groups() -> Case:
    x, labels = 1e9 + np.array([1.0, 10, 2, 20, 3, 30]), np.array([0, 1] * 3)
    frame = pl.DataFrame({"x": x, "label": labels})
    return (
        "`group_nanvar`",
        "1e9 + [1, 10, 2, 20, 3, 30], labels 0 and 1 in turn",
        reference.exact("var", x[1::2].tolist(), 1),
        {
            "axisfold": lambda: af.group_nanvar(x, labels, correction=1),
            "numbagg": lambda: numbagg.group_nanvar(x, labels, ddof=1),
            "pandas": lambda: pd.Series(x).groupby(labels).var(),
            "polars": lambda: frame.group_by("label").agg(pl.col("x").var()).sort("label")["x"],
            "flox": lambda: flox.groupby_reduce(
                x, labels, func="nanvar", finalize_kwargs={"ddof": 1}
            )[0],
        },
    )


def _weighted(statistic: str) -> Case:
    x, weights = np.array([2, np.inf, 6]), np.array([1, 0, 3])
    calls: dict[str, Callable[[], Any] | None] = {
        "axisfold": partial(getattr(af, statistic), x, weights=weights),
        "NumPy": partial(np.average, x, weights=weights)
        if statistic == "mean"
        else partial(np.cov, x, fweights=weights, ddof=0),
        "xarray": getattr(xr.DataArray(x).weighted(xr.DataArray(weights)), statistic),
    }
    exact = reference.exact(statistic, np.repeat(x, weights).tolist())
    return f"`{statistic}`", "[2, inf, 6] with weights [1, 0, 3]", exact, calls


def _masked(statistic: str) -> Case:
    x, mask = np.full(2**21, 0.1, "f4"), np.arange(2**21) % 2 == 0
    calls: dict[str, Callable[[], Any] | None] = {
        "axisfold": partial(getattr(af, statistic), x, where=mask),
        "NumPy": partial(getattr(np, statistic), x, where=mask),
        "xarray": getattr(xr.DataArray(x).where(mask), statistic),
    }
    exact = reference.exact(statistic, x[mask].tolist())
    return f"`{statistic}`", "2^21 float32 copies of 0.1, every second one selected", exact, calls


def _pairs(description: str, x: Array, y: Array, window: int | None) -> Case:
    last = slice(-(window or len(x)), None)
    sums = pair_reference.comoments(x[last].tolist(), y[last].tolist(), [1] * len(x[last]))
    exact, _ = pair_reference.exact_pairs("correlation", sums, 0, 0, 0)
    frame = pl.DataFrame({"x": x, "y": y})
    calls: dict[str, Callable[[], Any] | None] = {
        "axisfold": partial(af.corr, x, y, over=window and af.Window(window)),  # type: ignore[arg-type]
        "NumPy": lambda: np.corrcoef(x, y)[0, 1],
        "xarray": partial(xr.corr, xr.DataArray(x), xr.DataArray(y)),
        "pandas": partial(pd.Series(x).corr, pd.Series(y)),
        "polars": partial(frame.select, pl.corr("x", "y")),
    }
    if window:
        calls |= {
            "NumPy": None,
            "xarray": None,
            "numbagg": partial(numbagg.move_corr, x, y, window=window),
            "pandas": partial(pd.Series(x).rolling(window).corr, pd.Series(y)),
            "polars": partial(frame.select, pl.rolling_corr("x", "y", window_size=window)),
        }
    return "`corr`", description, exact, calls


def _cases() -> Iterator[Case]:
    sensor = (110_000 + 5 * np.random.default_rng(0).standard_normal(99_060)).astype("f4")
    stuck = np.concatenate([sensor[:-60], np.full(60, sensor[-61])])
    yield _window("var", "[4e9, 1, 2, 3, 4, 5], window 3", np.array([4e9, 1, 2, 3, 4, 5]), 3)
    yield _window("std", "99,060 float32 near 110,000, deviation 5, window 60", sensor, 60)
    yield _window("std", "The same, from a sensor that is then stuck", stuck, 60)
    yield _groups()
    yield from map(_weighted, ("mean", "var"))
    yield from map(_masked, ("mean", "var"))
    noise = np.random.default_rng(0).standard_normal((2, 20_000)).cumsum(0)
    first, second = (1000 + 0.1 * noise).astype("f4")
    yield _pairs("20,000 float32 prices of 1000 ± 0.1, window 60", first, second, 60)
    halted = np.concatenate([first[:-60], np.full(60, first[-61])])
    yield _pairs("The same, where one is then halted", halted, second, 60)
    yield _pairs("20,000 float64 near 1e15, deviation 1", 1e15 + noise[0], 1e15 + noise[1], None)
    yield _pairs("The same deviations, times 1e200", 1e200 * noise[0], 1e200 * noise[1], None)


def run() -> str:
    rows = []
    for call, description, exact, calls in _cases():
        values = [each and np.asarray(each()).ravel()[-1] for each in map(calls.get, LIBRARIES)]
        cells = ["" if value is None else f"{float(value):.7g}" for value in (exact, *values)]
        rows.append([call, description, *cells])
    return table(["Call", "Input", "Exact", *LIBRARIES], rows)

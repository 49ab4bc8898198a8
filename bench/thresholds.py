"""Every method that `accelerate()` replaces, from 10 elements to 10^7, against its host."""

import math
import re
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from tables import table
from timing import geometric_mean
from tqdm import tqdm

HOSTS = ("numpy", "pandas", "xarray")
SIZES = (10, 100, 1000, 3000, 10**4, 3 * 10**4, 10**5, 5 * 10**5, 10**7)
SHOWN = (1000, 10**5, 10**7)
# A time over the limit is taken again, and for longer, since one disturbance can cause it.
ROUND_SECONDS = (0.004, 0.008, 0.016, 0.032, 0.064)
# A host that is this slow is not run at the next size, where one call could take minutes.
LONGEST_SECONDS = 0.1

# What comes before each method, by the class that has it. The names are those of `_data`.
RECEIVERS = {
    "numpy": ["np.{}(line, {})", "np.{}(table, {} axis=0)", "np.{}(table, {} axis=1)"],
    "pandas.Series": ["series.{}({})"],
    "pandas.DataFrame": ["frame.{}({})"],
    "pandas.SeriesGroupBy": ["series.groupby(series_key).{}({})"],
    "pandas.DataFrameGroupBy": ["frame.groupby(frame_key).{}({})"],
    "pandas.Rolling": ["series.rolling(5).{}({})"],
    "pandas.Expanding": ["series.expanding().{}({})"],
    "pandas.ExponentialMovingWindow": ["series.ewm(span=5).{}({})"],
    "xarray": ["xr.{}(array, array, 'time', {})"],
    "xarray.RollingExp": ["array.rolling_exp(time=5).{}({})"],
}
for _kind, _name in (("DataArray", "array"), ("Dataset", "dataset")):
    RECEIVERS |= {
        f"xarray.{_kind}": [_name + ".{}({} dim='time')"],
        f"xarray.{_kind}GroupBy": [_name + ".groupby('key').{}({})"],
        f"xarray.{_kind}Resample": [_name + ".resample(time=period).{}({})"],
        f"xarray.{_kind}Rolling": [_name + ".rolling(time=2 + 3 * (size > 10)).{}({})"],
        f"xarray.{_kind}Coarsen": [_name + ".coarsen(time=2).{}({})"],
        f"xarray.{_kind}Weighted": [_name + ".weighted(weights).{}({} dim='time')"],
    }
# The arguments that a method needs, by a pattern for its label.
ARGUMENTS = {
    r"quantile$": "0.3,",
    r"percentile$": "30,",
    r"DataFrame\.(cov|corr)$": "",
    r"pandas.*(cov|corr|corrwith)$": "series_or_frame,",
    r"RollingExp\.(cov|corr)$": "array,",
    r"apply$": "np.argmax, raw=True",
    r"polyfit$": "deg=1,",
}
# These are not called as their labels say.
OTHER_CALLS = {
    "numpy.ma.median": ["np.ma.median(masked, axis=0)", "np.ma.median(masked, axis=1)"],
    "numpy.histogram": ["np.histogram(full, 50)"],
    "pandas.Series._pad_or_backfill": ["series.ffill()"],
    "pandas.DataFrame._pad_or_backfill": ["frame.ffill()"],
    "pandas.core.missing.interpolate_2d_inplace": ["series.interpolate()", "frame.interpolate()"],
}


def _data(size: int) -> dict[str, Any]:
    """Float64 with 1% NaN, as a line and as rows of up to 100, with up to 100 groups."""
    import pandas as pd
    import xarray as xr

    rng = np.random.default_rng(0)
    full = rng.normal(1, 0.01, size)
    line = np.where(rng.random(size) < 0.01, np.nan, full)
    rows = line.reshape(-1, 5 if size < 1000 else 10 if size < 10**5 else 100)
    series_key, frame_key = (rng.integers(0, min(100, 1 + n // 20), n) for n in (size, len(rows)))
    times = pd.date_range("2000", periods=len(rows), freq="h")
    array = xr.DataArray(rows, {"time": times, "key": ("time", frame_key)}, ("time", "x"))
    return {
        **{"np": np, "xr": xr, "size": size, "full": full, "line": line, "table": rows},
        **{"series": pd.Series(line), "series_key": series_key},
        **{"frame": pd.DataFrame(rows), "frame_key": frame_key},
        **{"array": array, "dataset": array.to_dataset(name="a")},
        "masked": np.ma.masked_invalid(rows),
        "weights": xr.DataArray(rng.random(len(rows)), {"time": times}),
        "period": f"{max(20, len(rows) // 100)}h",
    }


def _calls_of(label: str) -> list[str]:
    if label in OTHER_CALLS:
        return OTHER_CALLS[label]
    owner, _, name = label.rpartition(".")
    given = next((text for key, text in ARGUMENTS.items() if re.search(key, label)), "")
    given = given.replace("series_or_frame", "frame" if "DataFrame" in owner else "series")
    return [form.format(name, given) for form in RECEIVERS[owner]]


def _least_seconds(call: Callable[[], object], seconds: float) -> float:
    best, end = math.inf, time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or best == math.inf:
        call()
        best = min(best, time.perf_counter() - start)
    return best


@dataclass
class Point:
    label: str
    text: str
    size: int
    theirs: float = math.inf
    ours: float = math.inf

    @property
    def share(self) -> float:
        """Of the time that is allowed."""
        return self.ours / (1.1 * self.theirs + 5e-6)


def _measure(points: list[Point], names: dict[str, Any]) -> None:
    import axisfold

    call_of = cache(lambda text: eval(f"lambda: {text}", names))
    for seconds in ROUND_SECONDS:
        for point in points:
            point.theirs = min(point.theirs, _least_seconds(call_of(point.text), seconds))
        with axisfold.accelerate():
            for point in points:
                point.ours = min(point.ours, _least_seconds(call_of(point.text), seconds))
        points = [point for point in points if point.share > 1]


def _row(owner: str, points: list[Point]) -> list[str]:
    gains = [[each.theirs / each.ours for each in points if each.size == size] for size in SHOWN]
    worst = max(points, key=lambda point: point.share)
    return [
        f"`{owner}`",
        str(len({each.label for each in points})),
        *(f"{geometric_mean(each):.1f}x" if each else "" for each in gains),
        f"{sum(each.share > 1 for each in points)} of {len(points)}",
        f"{worst.share:.2f}: `{worst.label.rpartition('.')[2]}` of {worst.size:,}",
    ]


def run(host: str, match: str) -> str:
    """A row for each class. A `match` also prints each point."""
    import axisfold

    names = _data(1000)
    with axisfold.accelerate() as switched_on:
        labels = [each for each in switched_on.tallies if each.startswith(f"{host}.")]
    calls = [(each, text) for each in labels if re.search(match, each) for text in _calls_of(each)]
    points: list[Point] = []
    with warnings.catch_warnings(record=True):  # xarray's `polyfit` overrides any filter.
        warnings.simplefilter("ignore")
        for _, text in calls:
            eval(text, names)  # numbagg compiles each function at its first call.
        for size in tqdm(SIZES if calls else (), host, leave=False):
            found = [Point(label, text, size) for label, text in calls]
            _measure(found, _data(size))
            calls = [(each.label, each.text) for each in found if each.theirs < LONGEST_SECONDS]
            points += found
    for each in points:
        if match or each.share > 1:
            times = f"{each.theirs * 1e6:,.0f} -> {each.ours * 1e6:,.0f} us"
            print(f"{each.text} of {each.size:,}: {times}{' OVER THE LIMIT' * (each.share > 1)}")
    owners: dict[str, list[Point]] = {}
    for each in points:
        owners.setdefault(each.label.rpartition(".")[0], []).append(each)
    header = ["Of", "Methods", *(f"Speed-up at {size:,}" for size in SHOWN)]
    header += ["Points over the limit", "Greatest share of the limit"]
    return table(header, (_row(*each) for each in owners.items()))

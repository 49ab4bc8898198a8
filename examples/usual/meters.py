"""Cleans the readings of 40 electricity meters, and makes features for a forecast, in pandas."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd


def make_data(rows: int = 2_500_000) -> pd.DataFrame:
    """Each meter's readings in turn, about 15 minutes apart, with gaps, spikes and stuck values."""
    rng = np.random.default_rng(0)
    shape = (40, rows // 40)
    seconds = rng.integers(600, 1200, shape) + 86400 * (rng.random(shape) < 0.0005)
    seconds = seconds.cumsum(axis=1)
    daily = 1 - 0.4 * np.cos(2 * np.pi * seconds / 86400)
    load = (rng.uniform(20, 400, (40, 1)) * daily * rng.lognormal(0, 0.1, shape)).round(2).ravel()
    load[rng.random(load.size) < 0.001] *= 20
    for start in rng.integers(0, load.size, load.size // 2000):
        load[start : start + 12] = load[start]
    load[rng.random(load.size) < 0.02] = np.nan
    time = pd.Timestamp("2022-01-01") + pd.to_timedelta(seconds.ravel(), unit="s")
    return pd.DataFrame({"meter": np.repeat(np.arange(40), shape[1]), "time": time, "load": load})


def analyse(readings: pd.DataFrame) -> Iterator[tuple[str, Any]]:
    df = readings.assign(weekday=readings["time"].dt.day_of_week, hour=readings["time"].dt.hour)
    recent = df.groupby("meter")["load"].rolling(6)
    stale = (recent.max() == recent.min()).droplevel("meter")
    yield "stale values", stale

    median = df.groupby("meter")["load"].rolling(25, center=True, min_periods=5).median()
    distance = (df["load"] - median.droplevel("meter")).abs()
    spread = distance.groupby(df["meter"]).rolling(25, center=True, min_periods=5).median()
    outlier = distance > 5 * 1.4826 * spread.droplevel("meter")
    df["load"] = df["load"].mask(stale | outlier)
    yield "outliers", outlier

    timed = df.set_index("time").groupby("meter")["load"]
    day = timed.rolling("24h")
    yield "24-hour mean", day.mean()
    yield "24-hour deviation", day.std()
    yield "24-hour maximum", day.max()
    load = df.groupby("meter")["load"]
    yield "exponential mean", load.ewm(halflife="6h", times=df["time"]).mean()
    yield "scores", (df["load"] - load.transform("mean")) / load.transform("std")

    slot = df.groupby(["meter", "weekday", "hour"])["load"]
    yield "weekly profile", [slot.transform(name) for name in ("count", "mean", "var")]
    yield "hourly medians", df.groupby(["meter", "hour"])["load"].median()
    yield "hourly means", timed.resample("h").mean()
    yield "interpolation", load.transform(lambda each: each.interpolate(limit=4))
    yield "forward fill", load.ffill(limit=8)
    yield "moving quantiles", [load.rolling(96, min_periods=48).quantile(q) for q in (0.05, 0.95)]

    yield "summary", load.describe()
    wide = timed.resample("D").mean().unstack("meter")
    yield "skewness and kurtosis", [load.skew(), load.apply(lambda each: each.kurt())]
    yield "correlations", wide.corr()


if __name__ == "__main__":
    found = dict(analyse(make_data()))
    print(f"stale: {found['stale values'].mean():.2%}, outliers: {found['outliers'].mean():.2%}")

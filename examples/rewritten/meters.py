"""Cleans the readings of 40 electricity meters, and makes features for a forecast, with extents.

A feature with a value for each reading is an array in the order of the rows, ready to become a
column. Tables come from `.af`, which labels them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import axisfold as af
import axisfold.pandas


def analyse(readings: pd.DataFrame) -> Iterator[tuple[str, Any]]:
    time, load = readings["time"], readings["load"].to_numpy()
    meters = af.Groups(readings["meter"])
    least, greatest = af.minmax(load, over=af.Window(6, by=meters))
    stale = least == greatest
    yield "stale values", stale

    around = af.Window(25, center=True, min_count=5, by=meters)
    distance = np.abs(load - af.nanmedian(load, over=around))
    outlier = distance > 5 * 1.4826 * af.nanmedian(distance, over=around)
    load = np.where(stale | outlier, np.nan, load)
    yield "outliers", outlier

    day = af.Window(pd.Timedelta("24h"), on=time, by=meters)
    yield "24-hour mean", af.nanmean(load, over=day)
    yield "24-hour deviation", af.nanstd(load, ddof=1, over=day)
    yield "24-hour maximum", af.nanmax(load, over=day)
    fading = af.Decay(halflife=pd.Timedelta("6h"), on=time, by=meters)
    yield "exponential mean", af.nanmean(load, over=fading)
    yield "scores", af.standardize(load, ddof=1, over=meters)

    hours = time.to_numpy().astype("datetime64[h]")
    slots = af.Groups(readings["meter"], hours.view(np.int64) % (7 * 24))
    variance, mean = af.nanvar_mean(load, ddof=1, over=slots)
    profile = af.nancount(load, over=slots), mean, variance
    yield "weekly profile", [each[slots.codes] for each in profile]
    df = readings.assign(load=load, hour=hours.view(np.int64) % 24)
    yield "hourly medians", df.af.groupby(["meter", "hour"])["load"].median()
    yield "hourly means", means_by(readings["meter"], hours, load)
    yield "interpolation", af.interpolate(load, limit=4, by=meters)
    yield "forward fill", af.ffill(load, limit=8, by=meters)
    recent = af.Window(96, min_count=48, by=meters)
    yield "moving quantiles", list(af.nanquantile(load, [0.05, 0.95], over=recent))

    by_meter = df.af.groupby("meter")["load"]
    yield "summary", by_meter.describe()
    wide = means_by(readings["meter"], hours.astype("datetime64[D]"), load).unstack("meter")
    shape = [each(df["load"], over=meters, bias=False) for each in (af.skew, af.kurtosis)]
    yield "skewness and kurtosis", shape
    yield "correlations", wide.af.corr()


def means_by(meter: pd.Series, period: Any, load: Any) -> pd.Series:
    """For each meter and period that has a reading."""
    groups = af.Groups(meter, period)
    index = pd.MultiIndex.from_arrays(groups.keys, names=["meter", "time"])
    return pd.Series(af.nanmean(load, over=groups), index, name="load")


if __name__ == "__main__":
    from usual.meters import make_data

    found = dict(analyse(make_data()))
    print(f"stale: {found['stale values'].mean():.2%}, outliers: {found['outliers'].mean():.2%}")

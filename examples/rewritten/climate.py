"""Climatologies, trends and heat indices of thirty years of daily sea temperatures, with `.af`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
import axisfold.xarray


def analyse(data: xr.Dataset) -> Iterator[tuple[str, Any]]:
    sst = data["sst"]
    climatology = sst.af.groupby("time.month").mean()
    yield "monthly climatology", climatology
    by_day = sst.af.groupby("time.dayofyear")
    yield "daily climatology", by_day.mean()
    yield "daily deviation", by_day.std()
    anomaly = sst.groupby("time.month") - climatology
    yield "anomalies", anomaly

    monthly = sst.af.resample(time="MS").mean()
    yield "monthly means", monthly
    yield "annual maxima", sst.af.resample(time="YS").max()
    length = monthly.time.dt.days_in_month
    weights = length.groupby("time.season") / length.af.groupby("time.season").sum()
    yield "seasonal means", (monthly * weights).af.groupby("time.season").sum(min_count=1)
    area = xr.DataArray(np.cos(np.deg2rad(sst.lat)))
    yield "area-weighted mean", anomaly.af.weighted(area).mean(("lat", "lon"))
    yield "31-day mean", anomaly.af.rolling(time=31, center=True).mean()
    yield "trend", anomaly.af.polyfit("time", 1)

    box = anomaly.sel(lat=slice(-5, 5), lon=slice(190, 240))
    index = box.af.weighted(area).mean(("lat", "lon")).af.rolling(time=151, center=True).mean()
    index = index / index.af.std()
    yield "index", index
    yield "correlation with the index", anomaly.af.corr(index, "time")

    windows = sst.rolling(time=5, center=True, min_periods=1).construct("window")
    threshold = windows.af.groupby("time.dayofyear").quantile(0.9, dim=["time", "window"])
    yield "90th percentile", threshold
    hot = sst.groupby("time.dayofyear") > threshold
    yield "hot days", hot.af.resample(time="YS").sum()
    # A spell has lasted since the latest day that was not hot.
    day = np.arange(1, hot.sizes["time"] + 1, dtype=np.float32)[:, None, None]
    spell = day - af.max(day * ~hot.values, axis=0, over=af.Prefix())
    yield "longest spell", hot.copy(data=spell).af.resample(time="YS").max()

    error = data["forecast"] - sst
    yield "forecast bias", error.af.mean("time")
    yield "forecast error", np.sqrt((error**2).af.mean("time"))
    yield "forecast correlation", data["forecast"].af.corr(sst, "time")


if __name__ == "__main__":
    from usual.climate import make_data

    found = dict(analyse(make_data()))
    print(f"hot days a year: {found['hot days'].where(found['hot days'] > 0).mean():.0f}")
    print(f"forecast bias: {found['forecast bias'].mean():.2f} K")

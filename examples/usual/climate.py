"""Climatologies, trends and heat indices of thirty years of daily sea temperatures, in xarray.

For its forward fill, xarray needs numbagg.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def make_data(days: int = 10957) -> xr.Dataset:
    """Observed and forecast kelvin, as float32 [time, lat, lon]. Land is NaN."""
    rng = np.random.default_rng(0)
    lat, lon = np.linspace(-58, 58, 30), np.linspace(120, 267, 50)
    north, east = np.radians(lat)[:, None], np.radians(lon)
    years = np.arange(days)[:, None, None] / 365.25
    sst = 272 + 30 * np.cos(north) ** 2 - 4 * np.cos(2 * np.pi * years) * np.sin(north)
    sst = sst + 0.02 * years + np.sin(2 * np.pi * years / 3.7) * np.cos(2 * north) * -np.sin(east)
    sst += rng.normal(0, 0.6, sst.shape)
    sst[:, np.sin(5 * east) * np.cos(3 * north) + np.sin(east + north) > 0.7] = np.nan
    fields = {"sst": sst, "forecast": sst + rng.normal(0.1, 0.5, sst.shape)}
    return xr.Dataset(
        {name: (("time", "lat", "lon"), x.astype(np.float32)) for name, x in fields.items()},
        coords={"time": pd.date_range("1991-01-01", periods=days), "lat": lat, "lon": lon},
    )


def analyse(data: xr.Dataset) -> Iterator[tuple[str, Any]]:
    sst = data["sst"]
    climatology = sst.groupby("time.month").mean()
    yield "monthly climatology", climatology
    yield "daily climatology", sst.groupby("time.dayofyear").mean()
    yield "daily deviation", sst.groupby("time.dayofyear").std()
    anomaly = sst.groupby("time.month") - climatology
    yield "anomalies", anomaly

    monthly = sst.resample(time="MS").mean()
    yield "monthly means", monthly
    yield "annual maxima", sst.resample(time="YS").max()
    length = monthly.time.dt.days_in_month
    weights = length.groupby("time.season") / length.groupby("time.season").sum()
    yield "seasonal means", (monthly * weights).groupby("time.season").sum(min_count=1)
    area = xr.DataArray(np.cos(np.deg2rad(sst.lat)))
    yield "area-weighted mean", anomaly.weighted(area).mean(("lat", "lon"))
    yield "31-day mean", anomaly.rolling(time=31, center=True).mean()
    yield "trend", anomaly.polyfit("time", 1)

    box = anomaly.sel(lat=slice(-5, 5), lon=slice(190, 240))
    index = box.weighted(area).mean(("lat", "lon")).rolling(time=151, center=True).mean()
    index = index / index.std()
    yield "index", index
    yield "correlation with the index", xr.corr(anomaly, index, dim="time")

    windows = sst.rolling(time=5, center=True, min_periods=1).construct("window")
    threshold = windows.groupby("time.dayofyear").quantile(0.9, dim=["time", "window"])
    yield "90th percentile", threshold
    hot = sst.groupby("time.dayofyear") > threshold
    yield "hot days", hot.resample(time="YS").sum()
    so_far = hot.cumsum("time")
    spell = so_far - so_far.where(~hot).ffill("time").fillna(0)
    yield "longest spell", spell.resample(time="YS").max()

    error = data["forecast"] - sst
    yield "forecast bias", error.mean("time")
    yield "forecast error", np.sqrt((error**2).mean("time"))
    yield "forecast correlation", xr.corr(data["forecast"], sst, dim="time")


if __name__ == "__main__":
    found = dict(analyse(make_data()))
    print(f"hot days a year: {found['hot days'].where(found['hot days'] > 0).mean():.0f}")
    print(f"forecast bias: {found['forecast bias'].mean():.2f} K")

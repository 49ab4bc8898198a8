"""Seven statistics of twenty years of daily temperatures, in xarray."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def make_data(days: int = 7305) -> xr.DataArray:
    """Kelvin, as float32 [time, lat, lon], with 1% missing."""
    rng = np.random.default_rng(0)
    season = 8 * np.cos(2 * np.pi * np.arange(days) / 365.25)[:, None, None]
    kelvin = (rng.normal(285, 3, (days, 45, 45)) - season).astype(np.float32)
    kelvin[rng.random(kelvin.shape) < 0.01] = np.nan
    time = pd.date_range("2000-01-01", periods=days)
    return xr.DataArray(kelvin, {"time": time, "lat": np.arange(25, 70), "lon": np.arange(-10, 35)})


def analyse(air: xr.DataArray) -> Iterator[tuple[str, Any]]:
    yield "mean", air.mean("time")
    yield "deviation", air.std("time")
    yield "90th percentile", air.quantile(0.9, "time")
    yield "monthly climatology", air.groupby("time.month").mean()
    yield "annual maxima", air.resample(time="YS").max()
    yield "30-day deviation", air.rolling(time=30, min_periods=20).std()
    area = xr.DataArray(np.cos(np.deg2rad(air.lat)))
    yield "area-weighted mean", air.weighted(area).mean(("lat", "lon"))


if __name__ == "__main__":
    found = dict(analyse(make_data()))
    print(f"mean: {found['mean'].mean():.1f} K, deviation: {found['deviation'].mean():.1f} K")

"""Five years of daily sea temperatures on a 2-degree grid, where land and gaps are NaN."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import axisfold as af

DAYS = np.arange("2015-01-01", "2020-01-01", dtype="datetime64[D]")
MONTH = DAYS.astype("datetime64[M]").astype(int) % 12
YEAR = (DAYS.astype("datetime64[Y]") - np.datetime64("2015")).astype(int)
LATITUDE = np.radians(np.arange(-89, 90, 2))[:, None]
AREA = np.cos(LATITUDE)


def make_data() -> NDArray[np.float32]:
    """Kelvin, as [day, latitude, longitude]."""
    rng = np.random.default_rng(0)
    longitude = np.radians(np.arange(0, 360, 2))
    season = np.cos(2 * np.pi * np.arange(len(DAYS)) / 365.25)[:, None, None]
    sea = rng.standard_normal((len(DAYS), 90, 180), np.float32)
    sea += 272 + 30 * AREA**2 - 4 * season * np.sin(LATITUDE)
    is_land = np.sin(3 * longitude) * np.cos(2 * LATITUDE) + np.sin(longitude + LATITUDE) > 0.5
    sea[:, is_land] = np.nan
    sea[rng.random(sea.shape, np.float32) < 0.02] = np.nan
    return sea


def statistics(sea: NDArray[np.float32]) -> Iterator[tuple[str, Any]]:
    yield "summary", af.describe(sea, axis=0)
    yield "90th percentile", af.nanquantile(sea, 0.9, axis=0)
    yield "monthly mean", af.group_nanmean(sea, MONTH, axis=0)
    yield "monthly std", af.group_nanstd(sea, MONTH, axis=0)
    yield "annual sums", af.group_nansum(sea, YEAR, axis=0)
    yield "moving std", af.move_std(sea, 30, min_count=20, axis=0, correction=1)
    yield "global std and mean", af.nanstd_mean(sea, axis=(1, 2), weights=AREA)


if __name__ == "__main__":
    found = dict(statistics(make_data()))
    spread, mean = found["global std and mean"]
    print(f"cells of sea: {np.count_nonzero(found['summary'].count)}")
    print(f"the first day: {mean[0]:.1f} K, with deviation {spread[0]:.1f}")
    print(f"the warmest 90th percentile: {af.nanmax(found['90th percentile']):.1f} K")

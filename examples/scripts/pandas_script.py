"""Summaries, a window and groups of a table of measurements, in pandas."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd


def make_data(rows: int = 227_600) -> pd.DataFrame:
    """Thirty skewed features of very different scales, with 1% missing, and each row's site."""
    rng = np.random.default_rng(0)
    values = rng.lognormal(0, 0.5, (rows, 30)) * np.logspace(-2, 3, 30)
    values[rng.random(values.shape) < 0.01] = np.nan
    table = pd.DataFrame(values, columns=[f"feature {number}" for number in range(30)])
    return table.assign(site=rng.integers(0, 200, rows))


def analyse(table: pd.DataFrame) -> Iterator[tuple[str, Any]]:
    features = table.drop(columns="site")
    yield "summary", features.describe()
    yield "medians", features.median()
    yield "scores", (features - features.mean()) / features.std()
    yield "moving mean", features.rolling(100, min_periods=50).mean()
    yield "by site", table.groupby("site").agg(["mean", "std"])


if __name__ == "__main__":
    found = dict(analyse(make_data()))
    print(f"the median of the last feature: {found['medians'].iloc[-1]:.0f}")

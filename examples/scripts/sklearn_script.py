"""Imputes, scales and projects a table of measurements, in scikit-learn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import RobustScaler, StandardScaler


def make_data(rows: int = 227_600) -> NDArray[np.float64]:
    """Thirty skewed features of very different scales, from five causes, with 1% missing."""
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(rows, 5)) @ rng.normal(0, 0.2, (5, 30))
    values: NDArray[np.float64] = rng.lognormal(shared, 0.2) * np.logspace(-2, 3, 30)
    values[rng.random(values.shape) < 0.01] = np.nan
    return values


def analyse(table: NDArray[np.float64]) -> Iterator[tuple[str, Any]]:
    complete = SimpleImputer(strategy="median").fit_transform(table)
    yield "impute", complete
    yield "standard scale", StandardScaler().fit_transform(complete)
    scaled = RobustScaler().fit_transform(complete)
    yield "robust scale", scaled
    yield "project", PCA(n_components=5).fit_transform(scaled)


if __name__ == "__main__":
    found = dict(analyse(make_data()))
    print(f"the deviation of the first component: {found['project'][:, 0].std():.1f}")

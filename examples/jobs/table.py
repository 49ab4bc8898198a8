"""Profiles and normalizes 400,000 rows of 30 features, with 1% missing, from 1,000 customers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import axisfold as af


class Table(NamedTuple):
    features: NDArray[np.float32]  # [row, feature]
    customer: NDArray[np.int64]  # [row]


def make_data() -> Table:
    rng = np.random.default_rng(0)
    features = rng.lognormal(np.linspace(0, 8, 30), 0.5, (400_000, 30)).astype(np.float32)
    features[rng.random(features.shape) < 0.01] = np.nan
    return Table(features, rng.integers(1000, size=len(features)))


def statistics(table: Table) -> Iterator[tuple[str, Any]]:
    features, customer = table
    yield "summary", af.describe(features, axis=0)
    yield "quartiles", af.nanquantile(features, [0.25, 0.5, 0.75], axis=0)
    yield "std by customer", af.group_nanstd(features, customer, axis=0)
    yield "standardized", af.standardize(features, axis=0)
    yield "row norms", af.norm(features, axis=1, where=np.isfinite(features))


if __name__ == "__main__":
    found = dict(statistics(make_data()))
    print(f"missing: {1 - af.mean(found['summary'].count) / 400_000:.1%}")
    print("quartiles of the first feature:", found["quartiles"][:, 0].round(1))
    print(f"deviation after standardizing: {af.nanstd(found['standardized']):.3f}")

"""A year of minutes from 32 sensors, with gaps and spikes. Half of them watch a 110 kV line."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import axisfold as af

NOMINAL = np.resize(np.array([110_000, 230], np.float32), 32)
LOW, HIGH = 0.8 * NOMINAL, 1.2 * NOMINAL


def make_data() -> NDArray[np.float32]:
    """Volts, as [minute, sensor]."""
    rng = np.random.default_rng(0)
    volts = NOMINAL + 5 * rng.standard_normal((525_600, 32), np.float32)
    for start, sensor, length in rng.integers([525_600, 32, 600], size=(400, 3)):
        volts[start : start + length, sensor] = np.nan
    volts[rng.integers(525_600, size=50), rng.integers(32, size=50)] = 9e9
    return volts


def statistics(volts: NDArray[np.float32]) -> Iterator[tuple[str, Any]]:
    days = volts.reshape(365, 1440, 32)
    yield "complete", af.all_finite(days, axis=1)
    yield "in range", af.all_between(days, LOW, HIGH, axis=1)
    yield "summary", af.describe(days, axis=1)
    yield "sum", af.nansum(days, axis=1)
    yield "median", af.nanmedian(days, axis=1)
    yield "moving mean", af.move_mean(volts, 60, min_count=30, axis=0)
    yield "moving std", af.move_std(volts, 60, min_count=30, axis=0, correction=1)


if __name__ == "__main__":
    found = dict(statistics(make_data()))
    print(f"sensor days with a gap: {np.sum(~found['complete'])}")
    print(f"others out of range: {np.sum(found['complete'] & ~found['in range'])}")
    print(f"the usual deviation within an hour: {af.nanmedian(found['moving std']):.1f} V")

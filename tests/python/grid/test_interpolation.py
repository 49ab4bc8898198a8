"""`interpolate` of every source, by time and by key, against exact arithmetic."""

import math
from fractions import Fraction

import dask
import numpy as np
import pytest
import samples
from grid_cases import coordinate, key, pick
from grid_sources import SOURCES, box_limits
from reference import FLOATS, bfloat16, error_in_ulp, slices, ulp

import axisfold as af


def assert_interpolated(result, dtype, values, times, at, limit):
    """`values` and `times` are those of one series, in which the output stands `at`."""
    left = next((i for i in range(at, -1, -1) if values[i] == values[i]), None)
    right = next((i for i in range(at, len(values)) if values[i] == values[i]), None)
    if left is None or right is None or at - left > (limit or at):
        return np.testing.assert_equal(result, math.nan)
    a, b = values[left], values[right]
    if times[at] in (times[left], times[right]):
        return np.testing.assert_equal(result, b if times[at] == times[right] else a)
    if math.isinf(a) or math.isinf(b):
        return np.testing.assert_equal(result, a + b)
    start, now, end = (Fraction(times[i]) for i in (left, at, right))
    wanted = Fraction(a) + (Fraction(b) - Fraction(a)) * (now - start) / (end - start)
    error = error_in_ulp(result, wanted, dtype) * ulp(wanted, dtype)
    assert error <= ulp(wanted, dtype) + 8 * ulp(Fraction(max(abs(a), abs(b))), np.dtype("f8"))
    return None


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("seed", range(40))
def test_each_gap_lies_on_the_line_between_its_neighbours(source, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    length, lines = pick(rng, [(1, 3), (9, 1), (60, 5), (40_000, 1), (9000, 3), (1500, 70)])
    dtype = pick(rng, [d for d in FLOATS if source != "table" or d != bfloat16] + [np.dtype("i4")])
    x = samples.values(rng, (length, lines), dtype, pick(rng, samples.KINDS))
    present = rng.random(x.shape) < pick(rng, [0.97, 0.5, 0.01])
    start = rng.integers(length)
    present[start : start + length // 2, 0] = False  # This gap spans whole tasks.
    if dtype.kind != "i" and rng.integers(2):
        x[~present], present = np.nan, True
    axis = int(rng.integers(2))
    held = SOURCES[source](
        rng, x.T if axis else x, present if present is True or not axis else present.T
    )
    by = key(rng, length) if rng.random() < 0.4 else None
    on = coordinate(rng, length, by) if rng.random() < 0.5 else None
    limit = pick(rng, [None, None, 1, 3])
    for name, value in box_limits(rng, held.x).items():
        monkeypatch.setattr(f"axisfold._inputs.{name}", value)

    (found,) = dask.compute(af.interpolate(held.container, axis, limit=limit, on=on, by=by))

    assert (found.shape, found.dtype) == (
        held.x.shape,
        np.dtype("f8") if dtype.kind == "i" else dtype,
    )
    for line in {0, lines - 1}:
        results, values = (slices(each.take(line, 1 - axis), None)[0] for each in (found, held.x))
        is_there = np.broadcast_to(held.present, held.x.shape).take(line, 1 - axis)
        values = np.where(is_there, np.array(values, float), np.nan)
        for place in rng.integers(length, size=25):
            series = np.arange(length) if by is None else np.flatnonzero(by == by[place])
            times = range(len(series)) if on is None else on[series].tolist()
            own = values[series].tolist() or [math.nan]
            at = int(np.searchsorted(series, place))
            assert_interpolated(results[place], found.dtype, own, times, at, limit)

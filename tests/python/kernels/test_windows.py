"""The moving statistics against exact arithmetic. AXISFOLD_TEST_CASES sets how many are random."""

import math
import os

import numpy as np
import pytest
import samples
from reference import FLOATS, REALS, is_float, unless_rounding
from window_reference import MOVING, assert_moving

import axisfold as af

CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // len(MOVING) + 1
LONG = 1025  # The shortest window that has a core.


def move(op, x, window, min_count=None, axis=-1, **options):
    least = {} if op == "count" else {"min_count": min_count}
    return getattr(af, f"move_{op}")(x, window, axis=axis, **least, **options)


def check(op, x, window, min_count=None, axis=-1, at=None, **options):
    found = unless_rounding(lambda: move(op, x, window, min_count, axis, **options), x)
    if found is None:
        assert op in ("min", "max")
        x = (x >> 11).astype(x.dtype)
        found = move(op, x, window, min_count, axis, **options)
    assert_moving(op, found, x, window, min_count, axis, at=at, **options)


def faults(dtype):
    """What a sensor does: the values, and for how many steps."""
    largest = float(np.finfo(dtype).max)
    return [(9e9, 1), (-largest, 2), (np.inf, 1), (np.nan, 1), (np.nan, 9), (110_000.3, 12)]


def damage(rng, x, axis, window):
    """Puts spikes, infinities, gaps and stuck stretches at random places along the axis."""
    lines = np.moveaxis(x, axis, -1)
    for _ in range(rng.integers(4)):
        start = rng.integers(x.shape[axis])
        stretch = lines[..., start : start + rng.choice([1, 2, window - 1, window, 2 * window])]
        choices = [lines[..., start, None].copy()]
        if is_float(x.dtype):
            choices += [np.nan, np.nan, np.inf, -np.inf, 6e4, 0]
        stretch[...] = choices[rng.integers(len(choices))]


def random_case(rng):
    if rng.random() < 0.04:
        window = int(rng.integers(LONG - 3, 5 * LONG))
        length = int(window * rng.uniform(0.5, 4))
        others = [[], [], [2], [9]][rng.integers(4)]
    else:
        window = int(rng.choice([1, 2, 3, 4, 5, 7, 8, 16, 17, 33, 60]))
        length = int(rng.choice([1, 2, 5, 16, 17, 40, 131, 700, 9000], p=[0.12] * 8 + [0.04]))
        others = [int(n) for n in rng.choice([1, 2, 3, 7, 8, 17, 35], rng.integers(3))]
        others = others if length * math.prod(others) < 30_000 else others[:1]
    axis = int(rng.integers(len(others) + 1))
    dtype = rng.choice([np.dtype("f4"), np.dtype("f8"), rng.choice(FLOATS), rng.choice(REALS)])
    shape = (*others[:axis], length, *others[axis:])
    x = samples.values(rng, shape, dtype, rng.choice(samples.KINDS))
    damage(rng, x, axis, window)
    return samples.relaid(rng, x), window, axis


@pytest.mark.parametrize("op", MOVING)
def test_contract_holds_on_random_cases(op):
    for case in range(CASES):
        rng = np.random.default_rng([MOVING.index(op), case])
        x, window, axis = random_case(rng)
        options = {"center": rng.random() < 0.3}
        if op in ("var", "std"):
            options["correction"] = [0, 0, 1, 1, 2.5, -0.1, -(2.0**290)][rng.integers(7)]
        min_count = [1, 1, None, int(rng.integers(window)) + 1][rng.integers(4)]
        picked = rng.choice(x.size, min(x.size, 4 if window > 100 else 24), replace=False)
        at = [divmod(int(i), x.shape[axis]) for i in picked]
        check(op, x, window, min_count, axis, at, **options)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("op", MOVING)
def test_each_fault_at_every_position_of_a_segment(rng, op, dtype):
    window = 5
    for value, steps in faults(dtype):
        x = (110_000 + 5 * rng.standard_normal((window, 28))).astype(dtype)
        for position, line in enumerate(x):
            line[window + position : window + position + steps] = value
        check(op, x, window, 1)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("window", [7, LONG, 2 * LONG + 30])
@pytest.mark.parametrize("op", MOVING)
def test_what_lies_outside_a_window_changes_no_bit(rng, op, window, dtype):
    """Line i has a fault at position i of a segment, and for a long window every 37th."""
    clean = (110_000 + 5 * rng.standard_normal(4 * window)).astype(dtype)
    clean[rng.random(clean.size) < 0.1] = np.nan
    starts = window + np.arange(0, window, 1 if window < LONG else 37)[:, None]
    index = np.arange(clean.size)
    wanted = move(op, clean, window, 1)
    for value, steps in [*faults(dtype), (float(np.finfo(dtype).smallest_subnormal), window)]:
        x = np.where((index >= starts) & (index < starts + steps), value, clean).astype(dtype)
        untouched = (index < starts) | (index >= starts + steps + window - 1)
        found = move(op, x, window, 1)
        np.testing.assert_array_equal(found[untouched], np.broadcast_to(wanted, x.shape)[untouched])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("window", [60, LONG, 3001])
def test_a_stuck_sensor_has_no_variance(rng, window, dtype):
    x = (2.0**60 + 2.0**45 * rng.standard_normal(6 * window)).astype(dtype)
    x[window + 3 : 4 * window] = x[0]
    found = af.move_var(x, window)
    assert not found[2 * window + 2 : 4 * window].any()
    assert found[2 * window + 1] > 0
    assert found[4 * window] > 0


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("op", ["mean", "std", "max"])
def test_long_windows_with_long_gaps(rng, op, dtype):
    """Numbers are so rare that a window's tail, core and head are each empty at times."""
    x = np.full((3, 9000), np.nan, dtype)
    places = rng.choice(x.size, 40, replace=False)
    x.ravel()[places] = 10.0 ** rng.integers(0, 9, 40) + rng.standard_normal(40)
    at = [(line, index) for line in range(3) for index in range(0, 9000, 97)]
    check(op, x, 1600, 1, at=at)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_outlier_as_the_pivot_of_a_very_long_window(rng, dtype):
    window = 2**18
    x = (1 + np.finfo(dtype).eps * rng.integers(0, 3, window + 3072)).astype(dtype)
    x[window] = 1000  # The first element of a chunk.
    check("var", x, window, at=[(0, window + 1030), (0, window + 2050)])


@pytest.mark.parametrize("op", ["sum", "mean", "var", "std"])
@pytest.mark.parametrize("window", [3, LONG])
def test_neighbouring_windows_at_both_ends_of_the_range(rng, op, window):
    scales = np.repeat([1.7e308, 1e-320, 1, 1e200, 1e-200, 0, 1e150, 1e-158], 2 * window)
    x = scales * rng.uniform(-1, 1, scales.size)
    check(op, x, window, 1, at=[(0, index) for index in range(0, x.size, window // 2)])


LAYOUTS = [
    ((150_001,), 0),
    ((40_001, 3), 0),
    ((5001, 30), 0),
    ((2500, 9, 13), 0),
    ((3, 50_001), 1),
    ((70, 2600), 1),
    ((9001, 13), 1),
    ((5, 9001, 2), 1),
]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_every_output_of_large_arrays(rng, shape, axis, dtype):
    """Small integers make running sums an exact oracle."""
    x = rng.integers(-100, 100, shape).astype(dtype)
    totals = np.insert(np.cumsum(x, axis, dtype="i8"), 0, 0, axis)
    for window, center in [(1, False), (10, True), (365, False), (1100, True), (7919, False)]:
        last = np.arange(shape[axis]) + 1 + ((window - 1) // 2 if center else 0)
        ends = [totals.take(edge, axis, mode="clip") for edge in (last, last - window)]
        found = af.move_sum(x, window, 1, axis, center=center)
        np.testing.assert_array_equal(found, ends[0] - ends[1])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("window", [10, 2100])
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_bits_depend_on_neither_threads_nor_layout(rng, threads, shape, axis, window, dtype):
    x = rng.standard_normal(shape).astype(dtype)
    x[rng.random(shape) < 0.05] = np.nan
    threads(1)
    wanted = af.move_std(x, window, 2, axis)
    for count in (2, 5):
        threads(count)
        assert af.move_std(x, window, 2, axis).tobytes() == wanted.tobytes()
    out = samples.relaid(rng, np.zeros_like(x))
    assert af.move_std(samples.relaid(rng, x), window, 2, axis, out=out) is out
    np.testing.assert_array_equal(out, wanted)

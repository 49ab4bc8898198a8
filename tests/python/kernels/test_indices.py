"""argmin and argmax give the first in index order, in every lane and tile, whatever the strides."""

import itertools
import math

import numpy as np
import pytest
import samples
from reference import INDICES, REALS

import axisfold as af


def numpy_index(op, x, axis):
    axes = sorted(np.atleast_1d(range(x.ndim) if axis is None else axis).astype(int))
    moved = np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim))
    rows = moved.reshape((*moved.shape[: x.ndim - len(axes)], -1))
    return getattr(np, op)(rows.astype("f8") if x.dtype.kind == "V" else rows, -1)


def check_indices(x, axis, ops=INDICES):
    for op in ops:
        note = f"{op} of {x.dtype}{x.shape}, strides {x.strides}, axis {axis}"
        np.testing.assert_array_equal(getattr(af, op)(x, axis), numpy_index(op, x, axis), note)


def views(x):
    """The same memory, with its axes reversed in every way, and permuted."""
    for steps in itertools.product((1, -1), repeat=x.ndim):
        for order in itertools.permutations(range(x.ndim)):
            yield x[tuple(slice(None, None, step) for step in steps)].transpose(order)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_ties_in_every_view_over_all_axes(rng, dtype):
    for shape in [(3, 5, 17), (70, 2, 3), (2, 40, 33)]:
        ties = rng.choice([0, 1, 2], shape, p=[0.1, 0.8, 0.1])
        for x in views(ties.astype(dtype)):
            for axes in samples.axis_subsets(3):
                check_indices(x, axes, ["argmin", "argmax"])


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "f4", "f8", "i8"])
@pytest.mark.parametrize("loop", samples.LOOPS)
def test_rare_ties_across_many_tiles(rng, dtype, loop):
    for length in (130, 1025, 4100 if loop == "columns" else 150_001):
        x, axis = samples.in_loop(loop, length, lambda shape: np.ones(shape, dtype))
        outputs = x.sum(axis, where=False).size
        for value in (0, 2, np.nan)[: 2 + (x.dtype.kind == "f")]:
            x.flat[rng.integers(x.size, size=min(3 * outputs, x.size // 50))] = value
            x[(0,) * x.ndim] = 1
            ops = INDICES if not np.isnan(x).all(axis).any() else INDICES[:2]
            for view in (x, x[::-1], x[..., ::-1]):
                check_indices(view, axis, ops)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_random_layouts_of_many_tiles(rng, dtype):
    for _ in range(25):
        shape = list(rng.choice([2, 3, 5, 12, 19, 70, 300], rng.integers(2, 6)))
        while math.prod(shape) > 200_000:
            shape[rng.integers(len(shape))] = 2
        shape[rng.integers(len(shape))] *= 200_000 // math.prod(shape)
        axes = tuple(a for a in range(len(shape)) if rng.random() < 0.6)
        x = rng.integers(0, 250, shape).astype(dtype)
        x = samples.relaid(rng, x) if rng.integers(2) else x
        check_indices(x, axes, ["argmin", "nanargmax"])
        mask = x < 240
        if mask.any(axes).all():
            wanted = numpy_index("argmax", np.where(mask, x.astype("i2"), -1), axes)
            np.testing.assert_array_equal(af.argmax(x, axes, where=mask), wanted)


def test_a_broadcast_ties_with_itself():
    check_indices(np.broadcast_to(np.float32([[1], [3], [3]]), (50, 3, 70)), None)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_zeros_tie_and_infinities_count(dtype):
    for op in INDICES:
        for values in ([0.0, -0.0], [-0.0, 0.0], [np.inf] * 2, [-np.inf] * 2):
            assert getattr(af, op)(np.array(values * 50, dtype)) == 0
    # NumPy points at the NaN here.
    assert af.nanargmin(np.array([np.nan, np.inf], dtype)) == 1
    assert af.nanargmax(np.array([np.nan, -np.inf], dtype)) == 1


def test_every_true_byte_ties():
    x = np.uint8([[0, 1, 255, 2], [200, 1, 3, 128]]).view(bool)
    assert (af.argmax(x, 1).tolist(), af.argmin(x, 1).tolist()) == ([1, 0], [0, 0])


def test_no_index_is_an_error_that_writes_nothing():
    x = np.ones((600_000, 2), "f4")
    x[[400_000, 550_000]] = np.nan
    out = np.full(len(x), 7)
    with pytest.raises(ValueError, match=r"All-NaN slice for the output at \(400000,\)"):
        af.nanargmax(x, 1, out)
    with pytest.raises(ValueError, match=r"where selects nothing for the output at \(400000,\)"):
        af.argmax(x, 1, out, where=x > 0)
    assert (out == 7).all()
    for _ in range(2):  # A small call must not be served by the plan of the one before it.
        assert af.nanargmin(x[0]) == 0
        with pytest.raises(ValueError, match="All-NaN slice"):
            af.nanargmin(x[400_000])


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f4"])
def test_a_search_that_stops_at_the_limit_still_finds_the_first(rng, threads, dtype, count):
    threads(count)
    limits = {"?": (False, True), "i1": (-128, 127), "u2": (0, 65535), "f4": (np.nan, np.nan)}
    for op, limit in zip(("argmin", "argmax"), limits[dtype], strict=True):
        for first in (0, 8191, 8192, 700_000, 1_999_999, 2_000_000):
            x = np.full(2_000_000, not limit if dtype == "?" else 1, dtype)
            x[first : first + 1] = limit
            x[first:][rng.random(x[first:].size) < 1e-4] = limit
            table = x.reshape(-1, 20)
            for view, axis in [(x, 0), (x[::-1], 0), (table, 0), (table.T, None)]:
                check_indices(view, axis, [op])
            check_indices(x.reshape(2, -1), 1, [op])
            check_indices(x.reshape(4, 50, -1)[:, ::2, 1:], None, [op])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_subnormals_are_told_apart(rng, dtype):
    x = rng.integers(-500, 500, (70, 300)).astype(dtype) * np.finfo(dtype).smallest_subnormal
    for axis in (None, 0, 1):
        check_indices(x, axis)

"""Extremes of short integers over windows, which are found in the elements' own dtype."""

import numpy as np
import pytest
import samples
from numpy.lib.stride_tricks import sliding_window_view

import axisfold as af

DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4"]


def by_definition(op, x, axes, sizes, center):
    """Each window's extreme as a double, and the number of its elements."""
    found, counts = x.astype("f8"), np.ones(x.shape)
    for axis, size in zip(axes, sizes, strict=True):
        after = (size - 1) // 2 if center else 0
        pads = [(size - 1 - after, after) if i == axis else (0, 0) for i in range(x.ndim)]
        found = getattr(sliding_window_view(np.pad(found, pads, "edge"), size, axis), op)(-1)
        counts = sliding_window_view(np.pad(counts, pads), size, axis).sum(-1)
    return found, counts


def any_values(rng, shape, dtype):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", ["min", "max"])
def test_any_window_in_any_layout(rng, op, dtype):
    shapes = [(1,), (70_001,), (301, 410), (90, 333, 3), (3, 150, 160), (9, 20, 31, 7), (2, 3)]
    for shape in shapes * 2:
        x = samples.relaid(rng, any_values(rng, shape, dtype))
        axes = sorted(rng.choice(x.ndim, rng.integers(x.ndim) + 1, replace=False).tolist())
        sizes = rng.choice([1, 2, 3, 4, 5, 9, 16, 33], len(axes)).tolist()
        center, least = (
            bool(rng.integers(2)),
            int(rng.choice([1, rng.integers(np.prod(sizes)) + 1])),
        )
        window = af.Window(sizes[0] if len(axes) == 1 else sizes, min_count=least, center=center)
        wanted, counts = by_definition(op, x, axes, sizes, center)
        found = getattr(af, op)(x, tuple(axes), over=window, fill=7)
        assert found.dtype == dtype
        np.testing.assert_array_equal(found, np.where(counts < least, 7, wanted))


@pytest.mark.parametrize("size", [2, 100, 3000, 50_000])
@pytest.mark.parametrize("dtype", ["u1", "i4"])
def test_long_windows_give_what_doubles_give(rng, dtype, size):
    x = np.cumsum(rng.integers(-1, 2, (120_000, 2)), 0) // 8
    x = (x - x.min()).astype(dtype)
    for move in (af.move_min, af.move_max):
        wanted = move(x.astype("f8"), size, size // 2, 0)
        np.testing.assert_array_equal(move(x, size, size // 2, 0), wanted, strict=True)


def test_only_integers_without_a_mask_go_this_way():
    x, window = np.ones((50, 60), "u1"), af.Window((3, 3), min_count=1)
    assert "overlapping" in af.explain(x, (0, 1), op="max", over=window)
    assert "overlapping" not in af.explain(x, (0, 1), op="max", over=window, where=x > 0)
    assert "overlapping" not in af.explain(x.astype("f4"), (0, 1), op="max", over=window)

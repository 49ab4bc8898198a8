"""Every route of the groups driver, and the values that are hard for each."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest
import samples
from group_reference import STATISTICS, call, check, make_labels, route
from reference import FLOATS, REALS

import axisfold as af


class Route(NamedTuple):
    shape: tuple[int, ...]
    axis: int
    groups: int
    order: str
    loop: str
    x: str = "in place"  # For float32 and float64.

    def make(self, rng, dtype, kind="gaps", rows=None):
        shape = list(self.shape)
        shape[self.axis] = rows or shape[self.axis]
        labels = make_labels(rng, shape[self.axis], self.groups, self.order)
        x = samples.values(rng, tuple(shape), dtype, kind)
        found = route("var", x, labels, self.axis)
        assert self.loop in found["loop"]
        if x.dtype in FLOATS[2:]:
            assert found["x"] == self.x
        elif x.itemsize < 8:
            assert found["x"] == "staged"
        return x, labels, self.axis


ROUTES = {
    "scattered series": Route((1500,), 0, 70, "scattered", "scattered elements"),
    "two groups": Route((1500,), 0, 2, "scattered", "scattered elements"),
    "runs of a series": Route((1500,), 0, 5, "runs", "runs of elements"),
    "scattered rows": Route((60, 19), 0, 4, "scattered", "scattered rows"),
    "runs of rows": Route((60, 19), 0, 3, "sorted", "runs of rows"),
    "narrow rows": Route((400, 3), 0, 3, "in turn", "scattered rows"),
    "two columns": Route((500, 2), 0, 9, "scattered", "scattered rows"),
    "runs of narrow rows": Route((400, 3), 0, 3, "runs", "runs of rows"),
    "transposed": Route((19, 60), 1, 4, "scattered", "scattered rows", "staged"),
}
each_route = pytest.mark.parametrize("name", ROUTES)


@each_route
@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_every_statistic_and_dtype(rng, name, dtype):
    x, labels, axis = ROUTES[name].make(rng, dtype)
    labels[labels == 1] = -1
    for statistic in STATISTICS:
        check(statistic, x, labels, axis, num_labels=ROUTES[name].groups + 1)


@each_route
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8"])
def test_hard_values(rng, name, dtype):
    for kind in samples.KINDS:
        x, labels, axis = ROUTES[name].make(rng, dtype, kind)
        for statistic in ("mean" if dtype[0] != "f" else "sum", "std"):
            check(statistic, x, labels, axis)


@pytest.mark.parametrize("order", ["in turn", "sorted"])
@pytest.mark.parametrize("shape", [(1_200_000,), (150_000, 4)], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_groups_after_a_wild_pivot(shape, order, dtype):
    """One tally for all terms would be far off. Many empty groups rule out parts and copies."""
    count, groups = shape[0], 20_000
    labels = np.arange(count) % 2 if order == "in turn" else np.arange(count) * 2 // count
    period = (1 + np.arange(10) / 3).astype(dtype)
    x = np.empty(shape, dtype)
    for group in range(2):
        terms = np.resize(period, count // 2)
        terms[0] = 3e6 + 1 / 3
        x.T[..., labels == group] = terms
    found = route("var", x, labels, 0, groups)
    assert (found["parts"], found["copies"]) == (1, 1)
    for statistic in ("sum", "mean", "var"):
        results = call(statistic, x, labels, 0, num_labels=groups)[..., :2]
        wanted = getattr(af, statistic)(terms)
        # The reductions have their own exact tests, and on this input are within 1 ulp.
        assert np.all(np.abs(results - wanted) <= 2 * np.spacing(wanted)), statistic


@pytest.mark.parametrize("shape", [(2**23,), (2**19, 9)], ids=str)
def test_a_sum_that_drifts_without_spills_or_parts(shape):
    """Each term is under half an ulp of the first, so one double would drop them all."""
    x = np.full(shape, 2.0**-54, "f4")
    x[0], x[-1] = 1, -1
    labels = np.broadcast_to(np.int8(0), shape[:1])
    assert route("sum", x, labels, 0, 200_000)["parts"] == 1
    found = af.group_nansum(x, labels, 0, num_labels=200_000)[..., 0]
    assert np.all(np.abs(found - (shape[0] - 2) * 2.0**-54) <= 2 * 2.0**-40)


@each_route
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u1"])
def test_a_constant_group_has_variance_zero(rng, name, dtype):
    x, labels, axis = ROUTES[name].make(rng, dtype, rows=20_000)
    levels = samples.values(rng, (ROUTES[name].groups,), dtype, "mixed magnitudes")
    np.moveaxis(x, axis, -1)[...] = levels[labels]
    assert not af.group_nanvar(x, labels, axis).any()


@each_route
def test_each_group_has_its_own_scale(rng, name):
    x, labels, axis = ROUTES[name].make(rng, "f8", "normal")
    scales = np.resize([1e300, 1e-300, 1, 5e-320, 2.0**400, 2.0**-300], ROUTES[name].groups)
    np.moveaxis(x, axis, -1)[...] = rng.uniform(-2, 2, len(labels)) * scales[labels]
    for statistic in ("sum", "mean", "var", "std"):
        check(statistic, x, labels, axis)


@pytest.mark.parametrize(
    "values",
    [
        [0, 1e-200, -1e-200],
        [1e308, 1e308, -1e308, -1e308, 1],
        [-1e308, -1e308, np.inf],
        [np.inf, -np.inf],
        [np.inf, 1, 2],
        [np.nan, np.nan],
        [0.0, -0.0, 0.0],
        [-0.0, 0.0, -0.0],
        [2.0**-300, np.nextafter(2.0**-300, 0)],
        [2.0**400, np.nextafter(2.0**400, np.inf)],
    ],
    ids=str,
)
def test_special_values_stay_in_their_group(values):
    series = np.concatenate([values, np.arange(12.0)])
    labels = np.repeat([1, 0], [len(values), 12])
    spread = np.random.default_rng(0).permutation(len(series))
    for statistic, order in itertools.product(STATISTICS, (slice(None), spread)):
        check(statistic, series[order], labels[order])
        check(statistic, np.repeat(series[order, None], 9, 1), labels[order], 0)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_extremes_tell_the_zeros_apart(dtype):
    x, labels = np.array([0.0, -0.0, -0.0, 0.0], dtype), np.array([0, 0, 1, 2])
    assert np.signbit(af.group_nanmin(x, labels)).tolist() == [True, True, False]
    assert np.signbit(af.group_nanmax(x, labels)).tolist() == [False, True, False]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_every_order_of_axes_in_memory_and_in_the_call(rng, order):
    x = samples.values(rng, (3, 9, 5), "f4", "gaps").transpose(order)
    for count in range(4):
        for axes in itertools.permutations(range(3), count):
            labels = rng.integers(-1, 3, [x.shape[a] for a in axes])
            check("mean", x, np.asarray(labels), axes, num_labels=3)


def bincounts(x, labels, groups):
    """The exact sums of small integers over axis 0."""
    columns = x.reshape(len(x), -1).T
    return np.array([np.bincount(labels, each, groups) for each in columns]).reshape(
        *x.shape[1:], groups
    )


CUTS = {
    "parts and copies": ((300_000,), 5, "scattered", "f4", ["parts", "copies"]),
    "a large table": ((300_000,), 250_000, "scattered", "f8", ["ranges"]),
    "short runs": ((300_000,), 50_000, "sorted", "f8", ["ranges"]),
    "parts of runs": ((300_000,), 7, "runs", "f8", ["parts"]),
    "ranges that spill": ((300_000,), 30_000, "skewed", "f8", ["ranges"]),
    "parts of rows": ((40_000, 11), 3, "scattered", "f4", ["parts"]),
    "ranges of rows": ((20_000, 27), 3000, "skewed", "f8", ["ranges"]),
    "panels": ((50, 3, 1101), 40, "sorted", "f4", ["panels"]),
    "staged panels": ((50, 3, 1101), 40, "scattered", "f2", ["panels"]),
    "ranges of narrow rows": ((100_000, 3), 20_000, "skewed", "f8", ["ranges"]),
    "parts of narrow rows": ((150_000, 2), 3, "scattered", "f4", ["parts"]),
}


@pytest.mark.parametrize("name", CUTS)
def test_each_way_to_cut_the_work_gives_the_same_bits_on_any_threads(rng, threads, name):
    shape, groups, order, dtype, cuts = CUTS[name]
    labels = make_labels(rng, shape[0], groups, "scattered" if order == "skewed" else order)
    if order == "skewed":
        labels[rng.random(shape[0]) < 0.5] = groups // 2
    threads(7)
    whole = rng.integers(4, size=shape).astype(dtype)
    found = route("var", whole, labels, 0, groups)
    assert all(found[cut] > 1 for cut in cuts), found
    sums = af.group_nansum(whole, labels, 0, num_labels=groups)
    np.testing.assert_array_equal(sums, bincounts(whole, labels, groups))

    x = (3 + rng.standard_normal(shape)).astype(dtype)
    x[rng.random(shape) < 0.05] = np.nan
    x.flat[rng.integers(x.size, size=2)] = np.inf, -np.inf
    inputs = [x, x * rng.choice([1, 1e300, 1e-300], shape)] if dtype == "f8" else [x]
    for x, statistic in itertools.product(inputs, ("sum", "mean", "std", "max")):
        results = set()
        for count in (1, 2, 7):
            threads(count)
            results.add(call(statistic, x, labels, 0).tobytes())
        assert len(results) == 1, statistic


@pytest.mark.parametrize(("count", "order"), [(2, "scattered"), (9, "sorted")])
def test_long_series_are_not_transposed(rng, count, order):
    x = samples.values(rng, (2, count, 4100), "f4", "gaps")[::-1]
    labels = make_labels(rng, 4100, 4, order)
    found = route("var", x, labels, 2)
    assert (found["lanes"], found["x"]) == (1, "in place")
    check("var", x, labels, 2)


@pytest.mark.linux("it calls mprotect")
def test_a_short_row_at_the_end_of_memory_is_not_overrun(run_python):
    program = """
        import ctypes, mmap, numpy as np, axisfold as af
        page = mmap.PAGESIZE
        memory = np.frombuffer(mmap.mmap(-1, 17 * page), "f4")
        guard = ctypes.c_void_p(memory.ctypes.data + 16 * page)
        assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(page), 0) == 0
        readable = memory[: 4 * page]
        readable[:] = 1
        for columns in range(1, 10):
            for rows in (3, 1025, 1500):
                x = readable[-rows * columns :].reshape(rows, columns)
                for labels in (np.arange(rows) % 3, np.arange(rows) // 50):
                    assert af.group_nansum(x, labels, 0).sum() == x.size
    """
    run_python(program)


def test_zones_of_one_label_of_runs_and_of_none(rng):
    labels = np.concatenate(
        [np.full(2048, 3), np.full(2048, -1), make_labels(rng, 2048, 5, "runs"), np.arange(999) % 4]
    )
    labels[1500] = -1
    x = samples.values(rng, labels.shape, "f8", "gaps")
    assert route("var", x, labels)["loop"] == "runs of elements, scattered elements"
    for statistic in STATISTICS:
        check(statistic, x, labels)


def test_more_labels_than_zones():
    count = 9_000_001
    labels = (np.arange(count, dtype="i4") // 1_000_000).astype("i1")
    found = af.group_nancount(np.broadcast_to(np.float32(1), count), labels)
    assert found.tolist() == [1_000_000] * 9 + [1]

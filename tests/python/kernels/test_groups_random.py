"""Hard values and labels in random layouts, against exact arithmetic.

A third of AXISFOLD_TEST_CASES are run. Each case has its own seed, which a failure names.
"""

import math
import os

import numpy as np
import pytest
import samples
from group_reference import STATISTICS, check, make_labels
from reference import FLOATS, INTEGERS

CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // 3 // len(STATISTICS) + 1
SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 130]
LABEL_DTYPES = ["i8", "i8", "i8", "i4", "i2", "i1", "u1", "u2", "u4", "u8"]


def random_shape(rng):
    """A shape and the reduced axes, in any order, with few enough outputs for the reference."""
    if rng.random() < 0.05:  # Several zones, and groups that spill.
        long = int(rng.integers(1025, 14000))
        return [
            ((long,), None),
            ((long, 2), 0),
            ((2, long), 1),
            ((long // 3, 3), (1, 0)),
            ((long // 3, 9), 0),
        ][rng.integers(5)]
    if rng.random() < 0.2:
        return (int(rng.integers(1, 600)),), 0
    shape = [int(size) for size in rng.choice(SIZES, rng.integers(1, 5))]
    while math.prod(shape) > 1200:
        shape[rng.integers(len(shape))] = int(rng.integers(1, 5))
    order = [int(a) for a in rng.permutation(len(shape))]
    count = int(rng.integers(len(shape) + 1))
    while math.prod(shape[a] for a in order[count:]) > 40:
        count += 1
    return tuple(shape), tuple(a - len(shape) * int(rng.integers(2)) for a in order[:count])


def random_labels(rng, shape, outputs):
    count = math.prod(shape)
    groups = int(rng.choice([1, 2, 3, 5, 12, 100] if outputs < 4 else [1, 2, 3, 5]))
    labels = make_labels(rng, count, groups, rng.choice(["scattered", "sorted", "in turn", "runs"]))
    dtype = np.dtype(rng.choice(LABEL_DTYPES))
    if dtype.kind == "i" and rng.random() < 0.3:
        skipped = labels == 0 if rng.integers(2) else rng.random(count) < 0.1
        labels[skipped] = rng.choice([-1, np.iinfo(dtype).min])
    return labels.astype(dtype).reshape(shape), groups


def run_case(statistic, rng):
    shape, axis = random_shape(rng)
    choices = [FLOATS[2:], FLOATS, INTEGERS][rng.integers(3)]
    x = samples.values(rng, shape, choices[rng.integers(len(choices))], rng.choice(samples.KINDS))
    if x.dtype in FLOATS and rng.random() < 0.3:  # Spikes and gaps on top of that.
        with np.errstate(over="ignore"):
            for value in rng.choice([np.nan, np.nan, 9e9, 0, 1e300, 1e-300, np.inf], 3):
                x.flat[rng.integers(x.size)] = value
    label_shape = shape if axis is None else tuple(shape[a] for a in np.atleast_1d(axis))
    labels, groups = random_labels(rng, label_shape, x.size // math.prod(label_shape))
    if rng.random() < 0.6:
        x = samples.relaid(rng, x)
    if labels.ndim and rng.random() < 0.3:
        labels = samples.relaid(rng, labels)
    if rng.random() < 0.05:
        x = np.broadcast_to(x[(slice(None),) * rng.integers(x.ndim) + (slice(1),)], shape)
    options = {"num_labels": groups + int(rng.integers(3))} if rng.integers(2) else {}
    if statistic in ("var", "std"):
        options["correction"] = float(rng.choice([0, 0, 1, 1, 0.3, 4, -2]))
    check(statistic, x, labels, axis, **options)


@pytest.mark.parametrize("statistic", STATISTICS)
def test_random_cases_keep_the_contract(statistic):
    for case in range(CASES):
        try:
            run_case(statistic, np.random.default_rng([STATISTICS.index(statistic), case]))
        except AssertionError as error:
            raise AssertionError(f"case {case}: {error}") from error

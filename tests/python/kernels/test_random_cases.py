"""Hard values in random layouts, against exact arithmetic. AXISFOLD_TEST_CASES sets how many."""

import math
import os

import numpy as np
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from reference import (
    COMPLEX,
    EXTREMES,
    FLOATS,
    INTEGERS,
    REALS,
    SINGLE_RESULT,
    SPREADS,
    SUMS,
    assert_contract,
    is_float,
    slices,
)

import axisfold as af
from axisfold import _core

OPERATORS = [*SINGLE_RESULT, "var_mean", "std_mean", "all_between", "given mean", "selection"]
CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // len(OPERATORS) + 1
SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 130]


def random_shape(rng):
    if rng.random() < 0.04:  # Several tiles.
        long = int(rng.integers(2000, 40000))
        return [(long,), (long // 3, 3), (long // 8, 17), (2, long // 2)][rng.integers(4)]
    shape = [int(size) for size in rng.choice(SIZES, rng.integers(1, 5))]
    while math.prod(shape) > 1500:
        shape[rng.integers(len(shape))] = int(rng.integers(1, 5))
    return tuple(shape)


def random_axes(rng, shape):
    """Few enough outputs for the slow reference."""
    axes = {a for a in range(len(shape)) if rng.random() < 0.5}
    while math.prod(size for a, size in enumerate(shape) if a not in axes) > 200:
        axes.add(int(rng.integers(len(shape))))
    return tuple(axes)


def check_given_mean(rng, x, axis, kind):
    op = rng.choice(["var", "std"])
    dtype = x.dtype if rng.random() < 0.6 else FLOATS[rng.integers(4)]
    dtype = dtype if dtype.itemsize < 8 or dtype.kind == "f" else np.dtype("f8")
    with np.errstate(all="ignore"):
        mean = np.asarray(af.mean(x, axis, keepdims=True, dtype="f8")).astype(dtype)
    form = rng.integers(3)
    if form == 1:
        mean = np.broadcast_to(mean, x.shape).copy()
    elif form == 2:
        mean = samples.values(rng, x.shape, dtype.type, kind)
    found = getattr(af, op)(x, axis, mean=samples.relaid(rng, mean), correction=1)
    assert_contract(op, found, x, axis, mean=mean, correction=1)


def check_between(rng, x, axis):
    numbers = [value for value in slices(x, None)[0] if not math.isnan(value)] or [0]
    bounds = []
    for edge in (min(numbers), max(numbers)):
        near = [math.nextafter(edge, math.inf), math.nextafter(edge, -math.inf), edge + 1, edge - 1]
        choices = [edge, edge, edge, *near, 0, -math.inf if not bounds else math.inf]
        bounds.append(choices[rng.integers(len(choices))])
    assert_contract("all_between", af.all_between(x, *bounds, axis), x, axis, bounds=bounds)


def check_selection(rng, x, axis):
    """Through the engine's own entry, with the hardest values in the places that are left out."""
    op = rng.choice(SINGLE_RESULT)
    mask = rng.random([size if rng.random() < 0.8 else 1 for size in x.shape]) < rng.choice(
        [0.1, 0.6, 0.98]
    )
    left_out = ~np.broadcast_to(mask, x.shape)
    x[left_out] = samples.values(
        rng, x.shape, x.dtype.type, rng.choice(["specials", "near largest", "gaps"])
    )[left_out]
    options = {}
    if op in EXTREMES and (not is_float(x.dtype) or rng.random() < 0.2):
        options["initial"] = 1.0 if is_float(x.dtype) else 1
    if op in ("var", "std") and rng.random() < 0.4:
        options["mean"] = samples.values(rng, x.shape, FLOATS[rng.integers(4)])
    extras = options | {"where": samples.relaid(rng, mask)}
    found = _core.reduce(op, x, axis, False, None, None, 0.0, extras)
    assert_contract(op, found, x, axis, mask=mask, **options)


@pytest.mark.parametrize("op", OPERATORS)
def test_contract_holds(op):
    dtypes = INTEGERS + 4 * FLOATS + (3 * COMPLEX if op == "norm" else [])

    @settings(max_examples=CASES)
    @given(st.integers(0, 2**63), st.sampled_from(dtypes), st.sampled_from(samples.KINDS))
    def check(seed, dtype, kind):
        rng = np.random.default_rng([seed, OPERATORS.index(op), samples.KINDS.index(kind)])
        shape = random_shape(rng)
        axis = random_axes(rng, shape)
        x = samples.relaid(rng, samples.values(rng, shape, dtype, kind))
        options = {}
        if op in SPREADS or op.endswith("_mean"):
            options["correction"] = [0, 0, 1, 2, 0.5, -1][rng.integers(6)]
        if op == "given mean":
            check_given_mean(rng, x, axis, kind)
        elif op == "selection":
            check_selection(rng, x, axis)
        elif op == "all_between":
            check_between(rng, x, axis)
        elif op.endswith("_mean"):
            spread, mean = getattr(af, op)(x, axis, **options)
            assert_contract(op[:3], spread, x, axis, **options)
            assert_contract("mean", mean, x, axis)
        else:
            if op in (*SUMS, *SPREADS, "norm") and rng.random() < 0.15:
                options["dtype"] = FLOATS[rng.integers(4)]
            assert_contract(op, getattr(af, op)(x, axis, **options), x, axis, **options)

    check()


@settings(max_examples=max(CASES, 300))
@given(
    hnp.arrays(
        st.sampled_from([dtype for dtype in REALS if dtype.name != "bfloat16"]),
        hnp.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=9),
    ),
    st.sampled_from([None, 0, 1]),
)
def test_contract_holds_on_values_that_hypothesis_picks(x, axis):
    for op in SINGLE_RESULT:
        if op not in EXTREMES or x.size > 0:
            assert_contract(op, getattr(af, op)(x, axis), x, axis)

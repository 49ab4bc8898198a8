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
    INDICES,
    INTEGERS,
    REALS,
    SEVERAL_RESULTS,
    SINGLE_RESULT,
    SPREADS,
    SUMS,
    assert_contract,
    assert_standardized,
    is_float,
    lacks_a_value,
    overflows,
    slices,
)

import axisfold as af

OPERATORS = [*SINGLE_RESULT, *SEVERAL_RESULTS, "all_between", "standardize"]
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


def random_mean(rng, x, axis, kind):
    dtype = x.dtype if rng.random() < 0.6 or x.dtype.kind == "c" else FLOATS[rng.integers(4)]
    dtype = dtype if dtype.itemsize < 8 or dtype.kind in "fc" else np.dtype("f8")
    form = rng.integers(3)
    if form == 2:
        return samples.values(rng, samples.broadcast_shape(rng, x.shape), dtype.type, kind)
    with np.errstate(all="ignore"):
        precise = "c16" if dtype.kind == "c" else "f8"
        mean = np.asarray(af.nanmean(x, axis, keepdims=True, dtype=precise)).astype(dtype)
    return np.broadcast_to(mean, x.shape).copy() if form == 1 else mean


def random_bounds(rng, x):
    """On the data's own edges, or one step beside them."""
    numbers = [value for value in slices(x, None)[0] if not math.isnan(value)] or [0]
    bounds = []
    for edge, far in ((min(numbers), -math.inf), (max(numbers), math.inf)):
        near = [math.nextafter(edge, math.inf), math.nextafter(edge, -math.inf), edge + 1, edge - 1]
        choices = [edge, edge, edge, *near, 0, far]
        bound = choices[rng.integers(len(choices))]
        bound = np.float64(bound) if type(bound) is float else bound  # Which is not rounded.
        if rng.random() < 0.5:
            shape = samples.broadcast_shape(rng, x.shape)
            padded = (1,) * (x.ndim - len(shape)) + shape
            axes = tuple(a for a, size in enumerate(padded) if size == 1)
            edges = (af.nanmin if far < 0 else af.nanmax)(x, axes, keepdims=True).reshape(shape)
            with np.errstate(all="ignore"):
                dtype = x.dtype if rng.integers(2) else REALS[rng.integers(len(REALS))]
                bound = samples.relaid(rng, np.asarray(edges).astype(dtype))
        bounds.append(bound)
    return bounds


def random_selection(rng, x, axis, takes_weights):
    """The call's arguments, and the reference's. What they leave out gets the hardest values."""
    given, known = {}, {}
    if rng.random() < 0.4:
        mask = np.asarray(
            rng.random(samples.broadcast_shape(rng, x.shape)) < rng.choice([0.1, 0.6, 0.98])
        )
        given["where"], known["mask"] = samples.relaid(rng, mask), mask
    if takes_weights and rng.random() < 0.45:
        dtype = (FLOATS + 4 * FLOATS[2:] + INTEGERS)[rng.integers(21)]
        shape = samples.broadcast_shape(rng, x.shape)
        weights = known["weights"] = samples.weights(rng, shape, dtype)
        if len(axis) == 1 and (rng.random() < 0.4 or shape == (x.shape[axis[0]],)):
            weights = samples.weights(rng, (x.shape[axis[0]],), dtype)
            known["weights"] = np.expand_dims(weights, tuple(range(1, x.ndim - axis[0])))
        given["weights"] = samples.relaid(rng, weights)
    kind = rng.choice(["specials", "near largest", "gaps"])
    left_out = np.logical_or(np.logical_not(known.get("mask", True)), known.get("weights", 1) == 0)
    if np.any(left_out):
        np.copyto(x, samples.values(rng, x.shape, x.dtype.type, kind), where=left_out)
    return given, known


def random_options(rng, op, parts, x, axis, kind):
    """Those that the call and the reference name alike."""
    options = {}
    if op == "standardize" or set(parts) & set(SPREADS):
        options["correction"] = [0, 0, 1, 2, 0.5, -1][rng.integers(6)]
    if op in SPREADS and rng.random() < 0.3:
        options["mean"] = samples.relaid(rng, random_mean(rng, x, axis, kind))
    if op in (*SUMS, *SPREADS, "norm", "standardize") and rng.random() < 0.15:
        dtypes = COMPLEX if op in SUMS and x.dtype.kind == "c" else FLOATS
        options["dtype"] = dtypes[rng.integers(len(dtypes))]
    if parts[0] in EXTREMES and rng.random() < 0.2:
        options["initial"] = 1.0 if is_float(x.dtype) else 1
    if op == "nansum" and rng.random() < 0.4:
        options["min_count"] = int(rng.choice([1, 3, 40]))
    if op == "norm":
        options["ord"] = [2, 2, 1, math.inf][rng.integers(4)]
    if op == "standardize":
        options["eps"] = [0, 0, 1e-5, 2.0 ** int(rng.integers(-1000, 1000))][rng.integers(4)]
    return options


def leaves_a_divisor(weights, mask, x, axis, correction):
    """The contract needs the correction to leave 2^-16 of the weights' sum, or less than none."""
    with np.errstate(all="ignore"):
        factors = np.broadcast_to(np.asarray(weights, "f8") * mask, x.shape)
        totals = np.stack([factors.sum(axis), factors.sum(axis, where=~np.isnan(x))])
        return not (np.abs(totals - correction) < 2.0**-15 * totals).any()


def check_case(rng, op, x, axis, kind):
    parts = SEVERAL_RESULTS.get(op, [op])
    given, known = random_selection(rng, x, axis, parts[0] in SUMS + SPREADS)
    options = random_options(rng, op, parts, x, axis, kind)
    if "weights" in known and options.get("correction"):
        arrays = known["weights"], known.get("mask", True), x
        if options["correction"] < 0 or not leaves_a_divisor(*arrays, axis, options["correction"]):
            options["correction"] = 0
    if op == "standardize":
        found = af.standardize(x, axis, **given, **options)
        assert_standardized(found, x, axis, **known, **options)
        return
    if op == "all_between":
        known["bounds"] = random_bounds(rng, x)
    arguments = (x, *known.get("bounds", ()), axis)
    if lacks_a_value(parts[-1], x, axis, known.get("mask"), options.get("initial")):
        with pytest.raises(ValueError, match="has no value"):
            getattr(af, op)(*arguments, **given, **options)
        return
    is_integer = "weights" not in given and not {"dtype", "min_count"} & options.keys()
    if is_integer and overflows(op, x, axis, known.get("mask")):
        with pytest.raises(OverflowError):
            getattr(af, op)(*arguments, **given, **options)
        return
    results = getattr(af, op)(*arguments, **given, **options)
    for part, found in zip(parts, results if len(parts) > 1 else [results], strict=True):
        own = {k: v for k, v in options.items() if k != "correction" or part in SPREADS}
        assert_contract(part, found, x, axis, **known, **own)


@pytest.mark.parametrize("op", OPERATORS)
def test_contract_holds(op):
    ordered = {*EXTREMES, *INDICES, "all_between", "standardize"}
    takes_complex = not ordered & set(SEVERAL_RESULTS.get(op, [op]))
    dtypes = INTEGERS + 4 * FLOATS + (2 * COMPLEX if takes_complex else [])

    @settings(max_examples=CASES)
    @given(st.integers(0, 2**63), st.sampled_from(dtypes), st.sampled_from(samples.KINDS))
    def check(seed, dtype, kind):
        rng = np.random.default_rng([seed, OPERATORS.index(op), samples.KINDS.index(kind)])
        shape = random_shape(rng)
        if op == "standardize" or dtype.kind == "c":  # Their references are the slowest.
            shape = tuple(min(size, 6000 // len(shape) ** 2) for size in shape)
        x = samples.relaid(rng, samples.values(rng, shape, dtype, kind))
        check_case(rng, op, x, random_axes(rng, shape), kind)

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
        if overflows(op, x, axis):
            with pytest.raises(OverflowError):
                getattr(af, op)(x, axis)
        elif op not in EXTREMES + INDICES or (x.size > 0 and not lacks_a_value(op, x, axis)):
            assert_contract(op, getattr(af, op)(x, axis), x, axis)

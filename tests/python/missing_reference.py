"""Holds every function to the exact references, on an input that has missing values.

`held` is what the user passes. `x` has its values, and `present` says which of them exist.
"""

import math
from functools import partial

import group_reference
import numpy as np
import pytest
import window_reference
from quantile_reference import assert_quantiles
from reference import (
    SEVERAL_RESULTS,
    SINGLE_RESULT,
    assert_contract,
    assert_standardized,
    is_float,
    lacks_a_value,
    slices,
    unless_rounding,
)

import axisfold as af


def computed(result):
    if isinstance(result, tuple):
        return [computed(each) for each in result]
    found = result.compute() if hasattr(result, "compute") else result
    assert type(found) in (np.ndarray, np.ma.MaskedArray, type(np.ma.masked)) or np.isscalar(found)
    return found


def with_nan(x, present):
    """Python's numbers, so that no integer is rounded."""
    return np.where(present, x.astype(object), math.nan)


def assert_with_gaps(op, found, x, present, axis, where=True, **options):
    """A check takes a missing element for NaN. An integer result without a term is masked."""
    mask = np.broadcast_to(present & where, x.shape)
    if op in ("anynan", "all_finite", "all_between"):
        gaps = np.any(~present & where, axis)
        assert (found[gaps] == (op == "anynan")).all()
        x, mask = by_output(x, axis)[~gaps.ravel()], by_output(mask, axis)[~gaps.ravel()]
        return assert_contract(op, np.ravel(found)[~gaps.ravel()], x, 1, mask=mask, **options)
    if not np.ma.is_masked(found):
        return assert_contract(op, found, x, axis, mask=mask, **options)
    for result, row, kept in zip(
        found.ravel(), by_output(x, axis), by_output(mask, axis), strict=True
    ):
        assert (result is np.ma.masked) == lacks_a_value(op, row, None, kept)
        if result is not np.ma.masked:
            assert_contract(op, result, row, mask=kept, **options)
    return None


def by_output(x, axis):
    """A row for each output."""
    axes = sorted(np.arange(x.ndim)[slice(None) if axis is None else np.ravel(axis)])
    moved = np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim))
    return moved.reshape(math.prod(moved.shape[: x.ndim - len(axes)]), -1)


def check_reductions(held, x, present, axis, where=True, can_miss=True):
    for name in [*SINGLE_RESULT, *SEVERAL_RESULTS]:
        ops = SEVERAL_RESULTS.get(name, [name])
        if not can_miss and any(lacks_a_value(op, x, axis, present & where) for op in ops):
            with pytest.raises(ValueError, match="has no value"):
                computed(getattr(af, name)(held, axis, where=where))
            continue
        found = computed(getattr(af, name)(held, axis, where=where))
        for op, each in zip(ops, found if len(ops) > 1 else [found], strict=True):
            assert np.shape(each) == x.sum(axis, where=False).shape
            assert_with_gaps(op, each, x, present, axis, where)


def check_operands(held, x, present, axis, rng):
    weights, mean = rng.integers(0, 3, x.shape), rng.integers(0, 9, x.shape[-1:])
    found = computed(af.std(held, axis, weights=weights, keepdims=True, ddof=1))
    assert found.ndim == x.ndim
    assert_contract("std", found, x, axis, mask=present, weights=weights, correction=1)
    found = computed(af.var(held, axis, mean=mean))
    assert_contract("var", found, x, axis, mask=present, mean=mean)
    low, high = np.sort(x[present & (x == x)])[[1, -1]]
    found = computed(af.all_between(held, low, high, axis))
    assert_with_gaps("all_between", found, x, present, axis, bounds=(low.item(), high.item()))
    found = computed(af.max(held, axis, initial=1))
    assert_contract("max", found, x, axis, mask=present, initial=x.dtype.type(1).item())


def check_quantiles(held, x, present, axis):
    found = computed(af.nanquantile(held, [0.3, 1], axis))
    assert_quantiles(found, x, [0.3, 1], axis, skips_nan=True, mask=present)
    assert_quantiles(computed(af.median(held, axis, keepdims=True)), x, 0.5, axis, mask=present)


def check_standardized(held, x, present, axis):
    found = computed(af.standardize(held, axis))
    assert np.isnan(found[~present]).all()
    # The reference standardizes what a mask leaves out too, so it is shown a value that counts.
    whole = af.standardize(x, axis, where=present)
    np.testing.assert_allclose(found[present], whole[present], 1e-6, 1e-6)
    assert_standardized(np.where(present, found, whole), x, axis, mask=present)


def check_windows(held, x, present, axis):
    lines = slices(with_nan(x, present), axis)
    dtype = np.dtype(x.dtype.type if is_float(x.dtype) else "f8")
    for op in window_reference.MOVING:
        options = {} if op == "count" else {"min_count": 2}
        call = partial(getattr(af, f"move_{op}"), held, 3, axis=axis, **options)
        if (found := unless_rounding(lambda call=call: computed(call()), x)) is None:
            assert op in ("min", "max")
            continue
        assert (found.shape, found.dtype) == (x.shape, "i8" if op == "count" else dtype)
        for line, results in zip(lines, slices(found, axis), strict=True):
            for index, result in enumerate(results):
                values = window_reference.window_of(line, index, 3, False)
                window_reference.assert_window(op, result, values, dtype, 2, 0, (op, values))


def check_groups(held, x, present, axis, rng):
    labels = rng.integers(-1, 3, x.shape if axis is None else x.shape[axis])
    members = list(group_reference.members(with_nan(x, present), labels, axis, 4))
    for statistic in group_reference.STATISTICS:
        call = partial(group_reference.call, statistic, held, labels, axis, num_labels=4)
        if (found := unless_rounding(lambda call=call: computed(call()), x)) is None:
            assert statistic in ("min", "max")
            continue
        assert found.dtype == group_reference.result_dtype(statistic, x.dtype)
        for result, values in zip(found.ravel().tolist(), members, strict=True):
            assert group_reference.holds(statistic, result, values, found.dtype, 0), statistic


def check_moments(held, x, present, axis):
    moments = af.Moments(axis, skip_nan=True).update(held)
    assert_contract("nancount", moments.count, x, axis, mask=present)
    assert_contract("nanmean", moments.mean(), x, axis, mask=present, dtype="f8")
    assert_contract("nanvar", moments.var(), x, axis, mask=present, dtype="f8")


def check_everything(held, x, present, axis, rng, can_miss=True):
    check_reductions(held, x, present, axis, can_miss=can_miss)
    check_reductions(held, x, present, axis, rng.random(x.shape[-1:]) < 0.8, can_miss)
    check_operands(held, x, present, axis, rng)
    check_quantiles(held, x, present, axis)
    check_standardized(held, x, present, axis)
    check_moments(held, x, present, axis)
    if not isinstance(axis, tuple):
        check_groups(held, x, present, axis, rng)
    if isinstance(axis, int):
        check_windows(held, x, present, axis)


def sample(rng, shape, dtype):
    """Values, and which are present. 64-bit integers lie where float64 would round them."""
    dtype = np.dtype(dtype)
    x = rng.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype)
    present = rng.random(shape) < 0.75
    if dtype.kind in "iu" and dtype.itemsize == 8:
        x += dtype.type(2**55)
    if dtype.kind == "f":
        x = (x / 7).astype(dtype)
        x.flat[rng.integers(x.size)] = np.nan
    return x, present


def with_garbage(x, present):
    """Under the mask lies what would show in any result."""
    return np.where(present, x, np.array(np.inf if x.dtype.kind == "f" else 127).astype(x.dtype))

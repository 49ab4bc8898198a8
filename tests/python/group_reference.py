"""The contract for each group, in exact arithmetic. It shares nothing with the engine."""

import math

import numpy as np
import pytest
import reference
from reference import is_float

import axisfold as af

STATISTICS = ["count", "sum", "mean", "var", "std", "min", "max"]


def call(statistic, x, labels, axis=None, **options):
    return getattr(af, f"group_nan{statistic}")(x, labels, axis, **options)


def route(statistic, x, labels, axis=None, num_labels=None):
    """How the call runs: its loop, whether it stages x, and how its work is cut."""
    text = af.explain(x, axis, op=f"nan{statistic}", over=af.Groups.from_codes(labels, num_labels))
    pairs = (line.split(": ") for line in text.splitlines())
    return {name: int(value) if value.isdigit() else value for name, value in pairs}


def result_dtype(statistic, dtype):
    if statistic == "count":
        return np.dtype("i8")
    return reference.result_dtype("sum" if statistic == "sum" else "mean", dtype)


def members(x, labels, axis, groups):
    """The numbers of each group, in the row-major order of the result."""
    axes = tuple(range(x.ndim)) if axis is None else tuple(np.atleast_1d(axis).astype(int))
    last = tuple(range(x.ndim - len(axes), x.ndim))
    names = np.asarray(labels).ravel().tolist()
    for row in reference.slices(np.moveaxis(x, axes, last), last):
        found = [[] for _ in range(groups)]
        for label, value in zip(names, row, strict=True):
            if label >= 0 and not math.isnan(value):
                found[label].append(value)
        yield from found


def holds(statistic, result, values, dtype, correction):
    if statistic == "count":
        return result == len(values)
    if statistic in ("min", "max"):
        is_element = not values or result in values
        return is_element and repr(result) == reference.extreme(statistic, [*map(float, values)])
    if not is_float(dtype):
        return result == sum(values)
    op = "sum" if statistic == "sum" else f"nan{statistic}"
    wanted = reference.exact(op, values, correction)
    if wanted == 0 and statistic in ("var", "std"):
        return result == 0
    error = reference.error_in_ulp(result, wanted, dtype)
    return error <= reference.allowed_ulp(op, values, wanted, dtype)


def assert_contract(statistic, found, x, labels, axis=None, *, num_labels=None, correction=0):
    """Checks the dtype, the shape and every value of a result."""
    groups = max([-1, *labels.ravel().tolist()]) + 1 if num_labels is None else num_labels
    axes = range(x.ndim) if axis is None else [a % x.ndim for a in np.atleast_1d(axis).astype(int)]
    assert found.dtype == result_dtype(statistic, x.dtype)
    assert found.shape == (*(n for a, n in enumerate(x.shape) if a not in axes), groups)
    with np.errstate(invalid="ignore"):
        results = (found.astype("f8") if is_float(found.dtype) else found).ravel().tolist()
    for index, (result, values) in enumerate(
        zip(results, members(x, labels, axis, groups), strict=True)
    ):
        assert holds(statistic, result, values, found.dtype, correction), (
            f"{statistic} of {x.dtype}{x.shape}, strides {x.strides}, axis {axis}, "
            f"output {index}: {result!r}, from {len(values)} values {values[:8]}"
        )


def check(statistic, x, labels, axis=None, run=call, **options):
    """Where large integers must be refused, smaller ones are checked in their place."""
    if statistic == "sum" and x.dtype.kind in "iu" and x.itemsize == 8:
        sums = map(sum, members(x, labels, axis, int(labels.max(initial=0)) + 1))
        if not all(reference.fits(total, x.dtype) for total in sums):
            with pytest.raises(OverflowError, match="does not fit"):
                run(statistic, x, labels, axis, **options)
            x = (x >> 16).astype(x.dtype)
    found = reference.unless_rounding(lambda: run(statistic, x, labels, axis, **options), x)
    if found is None:
        assert statistic in ("min", "max")
        x = (x >> 11).astype(x.dtype)
        found = run(statistic, x, labels, axis, **options)
    assert_contract(statistic, found, x, labels, axis, **options)
    return found


def make_labels(rng, count, groups, order):
    if order == "scattered":
        return rng.integers(groups, size=count)
    if order == "sorted":
        return np.sort(rng.integers(groups, size=count))
    if order == "in turn":
        return np.arange(count) % groups
    assert order == "runs"
    return np.repeat(rng.integers(groups, size=count), rng.integers(1, 70, count))[:count]

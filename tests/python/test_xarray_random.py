"""Inserting `.af` into a random expression, or accelerating it, changes only its rounding."""

import os
import warnings

import dask
import numpy as np
import pytest
import xarray as xr
from xarray_cases import FAMILIES, Draw, decaying, filling, variables_of, within_groups

import axisfold as af
import axisfold.xarray

CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // 5 // len(FAMILIES)
# numbagg takes minutes to compile all that the cases ask of it, so the quick run needs little.
IS_THOROUGH = "AXISFOLD_TEST_CASES" in os.environ
CHOSEN = [family for family in FAMILIES if IS_THOROUGH or family is not decaying]

# The packages that xarray is set to use. Each changes some dtypes, labels or warnings.
HELPERS = {
    "alone": [],
    "bottleneck": ["bottleneck"],
    "usual": ["flox", "numbagg"],
    "all": ["flox", "numbagg", "bottleneck"],
    "flox": ["flox"],
}


def using(helpers):
    return xr.set_options(**{f"use_{name}": name in helpers for name in HELPERS["all"]})


def outcome(case, obj):
    """The result or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = case.evaluate(obj)
        except Exception as error:
            result = error
    return result, {str(each.message) for each in caught}


def assert_same(found, expected, tolerance):
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for dim in expected:
            assert_same(found[dim], expected[dim], tolerance)
        return
    assert found.attrs == expected.attrs, (found.attrs, expected.attrs)
    xr.testing.assert_identical(found.coords.to_dataset(), expected.coords.to_dataset())
    for name, coordinate in expected.coords.items():
        assert found[name].dtype == coordinate.dtype, (name, found[name].dtype, coordinate.dtype)
    assert list(variables_of(found)) == list(variables_of(expected))
    for name, right in variables_of(expected).items():
        ours = variables_of(found)[name]
        if (
            "quantile" in right.coords
            and right.dtype == "f4" != ours.dtype
            and right.isnull().any()
        ):
            right = right.astype(ours.dtype)  # NumPy's dtype is float64, unless a slice is all NaN.
        labels = [(each.dims, each.dtype, each.attrs) for each in (ours, right)]
        assert labels[0] == labels[1], labels
        values = ours.values
        assert values.dtype == right.values.dtype
        if right.dtype.kind in "fc":
            np.testing.assert_allclose(values, right.values, tolerance, tolerance)
        elif right.dtype.kind in "mM":
            np.testing.assert_array_equal(np.isnat(values), np.isnat(right.values))
            # xarray holds a date in a double on the way, which rounds it to 256 ns.
            assert not (abs(values - right.values) > np.timedelta64(512, "ns")).any()
        else:
            xr.testing.assert_equal(ours.variable, right.variable)


def refuse_to_compute(*_, **__):
    raise AssertionError("a lazy expression computed something")


def tolerance_for(case):
    """Beside narrow numbers, xarray's own arithmetic may be float32's."""
    given = [each for call in case.calls for each in (*call.args, *call.options.values())]
    arrays = [*variables_of(case.obj).values(), *(a for a in given if isinstance(a, xr.DataArray))]
    if any(each.dtype.itemsize <= 4 for each in arrays):
        return 1e-4 if case.calls[0].name in ("rolling", "cumulative") else 1e-5
    return 1e-6 if case.calls[-1].name == "polyfit" else 1e-12


def has_no_answer(case, result, warned):
    """xarray fails, or warns that a line is not determined, or a product may have overflowed."""
    if isinstance(result, Exception) or any("poorly conditioned" in each for each in warned):
        return True
    return case.calls[-1].name.endswith("prod") and any(
        np.nansum(np.log10(abs(each.values.astype(float)).clip(1))) > 18
        for each in variables_of(case.obj).values()
        if each.dtype.kind in "iuf"
    )


def agrees(family, seed, lazy):
    """False if xarray itself has no answer."""
    draw = Draw(f"{family.__name__} {seed}")
    case = family(draw)
    # The reference is NumPy's arithmetic, wherever xarray can do without a helper.
    with using(["bottleneck"] if family is filling else []):
        expected, warned = outcome(case, case.obj)
    if has_no_answer(case, expected, warned):
        return False
    before = case.obj.copy(deep=True)
    obj = draw.chunked(case.obj) if lazy else case.obj
    with dask.config.set(scheduler=refuse_to_compute):
        found = case.evaluate(obj.af)
    for result in found.values() if isinstance(found, dict) else [found]:
        for name, each in variables_of(result).items():
            source = obj.get(name, obj["a"]) if isinstance(obj, xr.Dataset) else obj
            is_lazy, was_lazy = map(dask.is_dask_collection, (each.data, source.data))
            # Beside a lazy grouping, xarray's operators make the other operand lazy too.
            assert is_lazy == was_lazy or (is_lazy and family is within_groups)
    with dask.config.set(scheduler="synchronous"):
        assert_same(found, expected, tolerance_for(case))
    xr.testing.assert_identical(case.obj, before)
    return True


@pytest.mark.parametrize("lazy", [False, True], ids=["memory", "dask"])
@pytest.mark.parametrize("family", CHOSEN, ids=lambda family: family.__name__)
def test_the_accessor_agrees_with_xarray(family, lazy):
    seeds = range(CASES // 4 if lazy else CASES)
    assert sum(agrees(family, seed, lazy) for seed in seeds) > len(seeds) / 3


def finer_labels(result, is_ordered):
    """What `assert_identical` overlooks, but `to_dataframe` or `to_netcdf` would show."""
    if isinstance(result, dict):
        return [finer_labels(each, is_ordered) for each in result.values()]
    stored = [(each.dtype, each.encoding, each.chunks) for each in variables_of(result).values()]
    return [list(result.sizes) if is_ordered else set(result.sizes), stored]


def has_empty_groups(case):
    """Without flox, xarray then orders a Dataset's dimensions by their names' hashes."""
    start = case.calls[0]
    if not start.name.startswith(("groupby", "resample")):
        return False
    encoded = getattr(case.obj, start.name)(*start.args, **start.options).encoded
    return encoded.unique_coord.size < encoded.full_index.size


def fails_later(result):
    """On Dask, some of xarray's errors come only when it computes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            dask.compute(result)
        except (TypeError, ValueError):
            return True
    return False


def is_served_alike(family, seed, helpers):
    """Whether the engine was reached. Either way, the outcome is xarray's own."""
    draw = Draw(f"{family.__name__} {seed}", is_usual=True)
    case = family(draw)
    obj = draw.chunked(case.obj) if draw.chance(0.1) else case.obj
    before = case.obj.copy(deep=True)
    with using(HELPERS[helpers]), dask.config.set(scheduler="synchronous"):
        expected, warned = outcome(case, obj)
        with af.accelerate(min_size=0) as run:
            found, warned_now = outcome(case, obj)
        if isinstance(expected, Exception):
            assert repr(found)[:100] == repr(expected)[:100], (found, expected)
        if has_no_answer(case, expected, warned) or fails_later(expected):
            return False
        assert warned_now == warned, (warned_now, warned)
        labels = [finer_labels(each, not has_empty_groups(case)) for each in (found, expected)]
        assert labels[0] == labels[1], labels
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            assert_same(found, expected, tolerance_for(case))
    xr.testing.assert_identical(case.obj, before)
    return any(tally.served for name, tally in run.tallies.items() if name.startswith("xarray"))


@pytest.mark.parametrize("helpers", HELPERS if IS_THOROUGH else ["alone", "flox"])
@pytest.mark.parametrize("family", CHOSEN, ids=lambda family: family.__name__)
def test_acceleration_keeps_the_outcome(family, helpers):
    assert sum(is_served_alike(family, seed, helpers) for seed in range(CASES // 3)) > 0

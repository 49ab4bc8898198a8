"""Inserting `.af` into a random expression changes nothing but its rounding."""

import os
import warnings

import dask
import numpy as np
import pytest
import xarray as xr
from xarray_cases import FAMILIES, Draw, variables_of

import axisfold.xarray  # noqa: F401

CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // 3 // len(FAMILIES)


def by_xarray(case):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return case.evaluate(case.obj)


def assert_same(found, expected, tolerance):
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for dim in expected:
            assert_same(found[dim], expected[dim], tolerance)
        return
    assert found.attrs == expected.attrs
    xr.testing.assert_identical(found.coords.to_dataset(), expected.coords.to_dataset())
    for name, coordinate in expected.coords.items():
        assert found[name].dtype == coordinate.dtype
    assert list(variables_of(found)) == list(variables_of(expected))
    for name, right in variables_of(expected).items():
        ours = variables_of(found)[name]
        if "quantile" in right.coords and right.dtype == "f4" and right.isnull().any():
            right = right.astype(ours.dtype)  # NumPy's dtype is float64, unless a slice is all NaN.
        assert (ours.dims, ours.dtype, ours.attrs) == (right.dims, right.dtype, right.attrs)
        values = ours.values
        assert values.dtype == right.dtype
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


def has_narrow_numbers(case):
    """Then xarray's own arithmetic may be float32's."""
    weights = [each for each in case.calls[0].args if isinstance(each, xr.DataArray)]
    return any(each.dtype.itemsize <= 4 for each in [*variables_of(case.obj).values(), *weights])


def agrees(family, seed, lazy):
    """False if xarray itself has no answer."""
    draw = Draw(f"{family.__name__} {seed}")
    case = family(draw)
    try:
        expected = by_xarray(case)
    except Exception:
        return False
    before = case.obj.copy(deep=True)
    obj = draw.chunked(case.obj) if lazy else case.obj
    with dask.config.set(scheduler=refuse_to_compute):
        found = case.evaluate(obj.af)
    for result in found.values() if isinstance(found, dict) else [found]:
        for name, each in variables_of(result).items():
            source = obj[name] if isinstance(obj, xr.Dataset) else obj
            assert dask.is_dask_collection(each.data) == dask.is_dask_collection(source.data)
    with dask.config.set(scheduler="synchronous"):
        assert_same(found, expected, 1e-5 if has_narrow_numbers(case) else 1e-12)
    xr.testing.assert_identical(case.obj, before)
    return True


@pytest.mark.parametrize("lazy", [False, True], ids=["memory", "dask"])
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_the_accessor_agrees_with_xarray(family, lazy):
    seeds = range(CASES // 4 if lazy else CASES)
    # The reference is NumPy's arithmetic. The accelerators differ from it, and from each other.
    with xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False):
        compared = sum(agrees(family, seed, lazy) for seed in seeds)
    assert compared > len(seeds) / 2

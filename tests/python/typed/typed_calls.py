"""Calls and their static types. `make lint` checks this file, and test_types.py runs it.

A line with a `type: ignore` is a mistake: mypy must report it, and it must fail when it is run.
"""

# mypy: warn-unused-ignores, warn-unreachable

import datetime
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import dask.array as da
import netCDF4
import numpy as np
import pint
import xarray as xr
from numpy.typing import NDArray
from typing_extensions import assert_type

import axisfold as af
from axisfold.xarray import Accessor

Array = NDArray[Any]
Counts = NDArray[np.int64]

x: NDArray[np.float64] = np.array([[1.0, 2.0], [3.0, 7.0], [4.0, 5.0]])
unknown: Array = x
series: NDArray[np.float64] = x[:, 0]
integers = x.astype(np.int32)
dates = integers.astype("M8[D]").view(np.datetime64)


@contextmanager
def fails(error: type[Exception] = TypeError) -> Iterator[None]:
    try:
        yield
    except error:
        return
    raise AssertionError(f"no {error.__name__} was raised")


def takes_doubles(array: NDArray[np.float64]) -> int:
    return len(array)


def case_scalars_follow_the_dtype() -> None:
    assert_type(af.mean(x), np.float64)
    assert_type(af.std(x, None, ddof=1, where=x > 1), np.float64)
    assert_type(af.mean(x=integers), np.float64)
    assert_type(af.std(x.astype(np.float32)), np.floating)
    assert_type(af.std(unknown), np.floating)
    assert_type(af.mean(x, weights=cast(Any, x)), np.floating)
    assert_type(af.mean([1, 2]), np.float64)
    assert_type(af.sum([0.5, 1]), np.float64)
    assert_type(af.sum(integers), np.integer)
    assert_type(af.sum(x > 2), np.integer)
    assert_type(af.sum(integers, weights=x), np.number)
    assert_type(af.max(x > 2), np.bool)
    assert_type(af.mean(x.astype(np.complex64)), np.complexfloating)
    assert_type(af.var(x.astype(np.complex64)), np.floating)
    assert_type(af.median(dates), np.datetime64)
    assert_type(af.std(dates), np.timedelta64)
    assert_type(af.argmax(x), np.int64)
    assert_type(af.all_between(x, 0, 9), np.bool)
    assert_type(af.quantile(x, q=0.5), np.float64)
    assert_type(af.percentile(integers, 50, method="lower"), np.number)
    assert_type(af.corr(series, series), np.floating)


def case_a_kept_axis_gives_an_array() -> None:
    assert_type(af.mean(x, axis=0), Array)
    assert_type(af.mean(x, (0,)), Array)
    assert_type(af.mean(x, keepdims=True), Array)
    assert_type(af.mean(x, out=np.empty(())), Array)
    assert_type(af.max(integers, 0, over=af.Window(2)), Array)
    assert_type(af.nancount(series, over=af.Groups(list("aba"))), Counts)
    assert_type(af.all_between(x, 0, 9, 1), NDArray[np.bool])
    assert_type(af.quantile(x, [0.25, 0.75]), Array)
    assert_type(af.quantile(x, 1, 0), Array)
    assert_type(af.cov(x, series, 0), Array)
    assert_type(af.standardize(x), Array)
    assert_type(af.move_count(x, 2), Counts)
    assert_type(af.ffill(series, by=af.Groups([0, 1, 0])), Array)


def case_several_results() -> None:
    assert_type(af.var_mean(x), tuple[np.float64, np.float64])
    assert_type(af.std_mean(dates), tuple[np.timedelta64, np.datetime64])
    assert_type(af.minmax(integers), tuple[np.integer, np.integer])
    assert_type(af.minmax(x, 0), tuple[Array, Array])
    assert_type(af.histogram(x), tuple[Array, Array])
    assert_type(af.describe(integers), af.Description[np.int64, np.float64, np.float64, np.integer])
    assert_type(af.clipped_stats(x, 0), af.ClippedStats[Counts, Array])
    assert_type(af.linregress(series, x, 0), af.Regression[Counts, Array])
    count, *_, greatest = af.describe(x, 0)
    assert_type(count, Counts)
    assert_type(greatest, Array)


def case_objects() -> None:
    assert_type(af.Moments().update(x).merge(af.Moments()).std(ddof=1), np.float64)
    moments = af.Moments(axis=0).update(x)
    assert_type(moments.count, Counts)
    assert_type(moments.mean(), NDArray[np.float64])
    assert_type(af.Groups(series).codes, Counts)
    assert_type(af.Groups.from_codes([0, 1]).keys[0], Array)
    with af.accelerate() as run:
        assert_type(run.report(), str)
        assert_type(run.tallies["numpy.nanmean"].served, int)


def case_dask_stays_lazy() -> None:
    lazy: da.Array = da.from_array(x)
    assert_type(af.mean(lazy), da.Array)
    assert_type(af.argmax(lazy, 0), da.Array)
    assert_type(af.var_mean(lazy), tuple[da.Array, da.Array])
    assert_type(af.describe(lazy).std, da.Array)
    assert_type(af.move_mean(lazy, 2), da.Array)
    assert_type(af.corr(series, lazy, 0), da.Array)
    assert_type(af.histogram(lazy)[0], da.Array)


def case_quantities_keep_their_unit() -> None:
    lengths: pint.Quantity[Any] = pint.Quantity(x, "m")
    assert_type(af.std(lengths, 0), pint.Quantity[Any])
    assert_type(af.minmax(lengths)[0], pint.Quantity[Any])
    assert_type(af.cov(x, lengths), pint.Quantity[Any])
    assert_type(af.corr(x, lengths), np.floating)
    assert_type(af.nancount(lengths), np.int64)


def case_other_containers_give_numpy() -> None:
    # Their `__getattr__` must not make the first two pass for a Dask array or a quantity.
    with netCDF4.Dataset("unsaved", "w", diskless=True) as file:
        variable = file.createVariable("v", "f8", [file.createDimension("t", 3)])
        variable[:] = series
        assert_type(af.mean(variable), np.floating)
    assert_type(af.mean(xr.DataArray(x), 0), Array)
    assert_type(af.mean(xr.DataArray(x)), np.floating)
    assert_type(af.mean(np.ma.MaskedArray(x, x > 5), 0), Array)
    assert_type(af.mean([1.0, None]), np.floating)
    assert_type(af.nancount([datetime.date(2020, 1, 1)]), np.int64)


def case_the_accessor_of_xarray() -> None:
    array = xr.DataArray(series, {"t": [0, 1, 0]})
    dataset = array.to_dataset(name="v")
    assert_type(Accessor(array).mean("t"), xr.DataArray)
    assert_type(Accessor(dataset).rolling(t=2).var(), xr.Dataset)
    assert_type(Accessor(array).argmax("t"), xr.DataArray)
    assert_type(Accessor(array).argmax(["t"]), dict[Hashable, xr.DataArray])
    assert_type(Accessor(dataset).describe().std, xr.Dataset)
    groups = Accessor(array).groupby("t")
    assert_type(groups - groups.mean(), xr.DataArray)
    assert_type(groups / Accessor(dataset).groupby("t").mean(), xr.Dataset)
    with fails(AttributeError):
        Accessor(array).diff("t")  # type: ignore[attr-defined]


def case_everyday_uses_are_no_error() -> None:
    variance, mean = af.var_mean(x)
    spread: float = af.std(x)
    assert variance + mean + spread + float(af.std(unknown)) > 0
    assert af.mean(x, axis=0).shape == (takes_doubles(af.mean(x, axis=0)),)
    assert range(af.sum(integers))[af.argmin(x)] == 0
    for function in (af.mean, af.median):
        assert function(x, axis=0).shape == (2,), function.__name__
    columns = partial(af.mean, axis=0)(x)
    summary: af.Description = af.describe(x)
    assert columns.ndim > summary.mean.ndim


def case_mistakes_are_errors() -> None:
    with fails():
        af.min(x, ddof=1)  # type: ignore[call-arg]
    with fails():
        af.quantile(x)  # type: ignore[call-arg]
    with fails():
        af.mean(x, axis="rows")  # type: ignore[arg-type]
    with fails():
        af.mean(None)  # type: ignore[arg-type]
    with fails():
        af.mean(series, over=3)  # type: ignore[arg-type]
    with fails(ValueError):
        af.rank(x, method="first")  # type: ignore[arg-type]
    with fails():
        takes_doubles(af.mean(x))  # type: ignore[arg-type]
    with fails():
        range(af.mean(x))  # type: ignore[call-overload]
    with fails(ValueError):
        _, _, _ = af.var_mean(x)  # type: ignore[misc]
    with fails(AttributeError):
        af.mean(x, 0).compute()  # type: ignore[attr-defined]
    with fails(AttributeError):
        _ = af.describe(x).median  # type: ignore[attr-defined]

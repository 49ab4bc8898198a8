"""Statistics of two variables: covariance, correlation and the least-squares line."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._xarray import times
from axisfold._xarray.files import is_not_missing
from axisfold._xarray.labels import Dims, broadcast, keeps_attrs, listed, option, variables_of
from axisfold._xarray.numbers import alike, as_numbers, with_room_for_nan


def cov(
    da_a: Any,
    da_b: xr.DataArray,
    dim: Dims = None,
    ddof: float = 1,
    weights: xr.DataArray | None = None,
) -> xr.DataArray:
    """The covariance of two arrays along `dim`, as in `xr.cov`.

    The two are aligned, and a pair counts only if neither of its values is missing.

    Args:
        dim: The dimensions to reduce, by default all.
        ddof: What the divisor takes from the count.
        weights: A weight for each pair.
    """

    def of_pairs(x: Any, y: Any, axes: tuple[int, ...], weights: Any = None) -> Any:
        return af.cov(x, y, axes, correction=0 if by_count else ddof, dtype="f8", weights=weights)

    # xarray corrects by the number of pairs, whatever they weigh, and even if there are too few.
    by_count = ddof != 0 and (weights is not None or not 0 <= ddof <= 1)
    result = _of_pairs(of_pairs, da_a, da_b, dim, weights)
    if not by_count:
        return result
    count = _of_pairs(_count, da_a, da_b, dim, None).variable
    scaled = result.variable * (count / (count - ddof))
    return result.copy(deep=False, data=scaled.data)


def corr(
    da_a: Any, da_b: xr.DataArray, dim: Dims = None, weights: xr.DataArray | None = None
) -> xr.DataArray:
    """Pearson's correlation of two arrays along `dim`, as in `xr.corr`.

    It is NaN where either is constant. `dim` and `weights` are those of
    [`cov`][axisfold.xarray.cov].
    """

    def of_pairs(x: Any, y: Any, axes: tuple[int, ...], weights: Any = None) -> Any:
        dtypes = [with_room_for_nan(each.dtype) for each in (x, y, weights) if each is not None]
        return af.corr(x, y, axes, dtype=np.result_type(*dtypes), weights=weights)

    return _of_pairs(of_pairs, da_a, da_b, dim, weights)


def _count(x: Any, y: Any, axes: tuple[int, ...]) -> Any:
    return af.sum(is_not_missing(x) & is_not_missing(y), axes)


def _of_pairs(
    function: Callable[..., Any], a: Any, b: Any, dim: Dims, weights: xr.DataArray | None
) -> xr.DataArray:
    arrays = [a, b] if weights is None else [a, b, weights]
    if others := [type(each).__name__ for each in arrays if not isinstance(each, xr.DataArray)]:
        raise TypeError(f"a statistic of two variables takes DataArrays, not a {others[0]}")
    arrays[:2] = xr.align(a, b, join="inner", copy=False)
    whole = list(dict.fromkeys(dim for each in arrays for dim in each.dims))
    dims = listed(dim, whole)

    def reduce(*operands: Any) -> Any:
        laid_out = [
            broadcast(xr.Variable(array.dims, as_numbers(data, "a covariance")), whole).data
            for array, data in zip(arrays, operands, strict=True)
        ]
        x, y, *factors = alike(laid_out)
        shape = np.broadcast_shapes(*(each.shape for each in (x, y, *factors)))
        if shape not in (x.shape, y.shape):
            x = np.broadcast_to(x, shape)
        return function(x, y, tuple(map(whole.index, dims)), *factors)

    merge = partial(xr.apply_ufunc, keep_attrs="drop_conflicts" if keeps_attrs(None) else False)
    result: xr.DataArray = merge(
        reduce,
        *arrays,
        input_core_dims=[each.dims for each in arrays],
        output_core_dims=[[dim for dim in whole if dim not in dims]],
        join="exact" if option("arithmetic_join") == "exact" else "inner",
        dask="allowed",
    )
    # The weights have no part in the name and the attributes.
    pair = merge(np.add, *(xr.DataArray(0, attrs=each.attrs) for each in (a, b)))
    result.attrs, result.name = pair.attrs, a.name if a.name == b.name else None
    return result if weights is None else result.transpose(*result.dims)


def fit_line(
    obj: xr.DataArray | xr.Dataset,
    dim: Hashable,
    skipna: bool | None,
    w: Any,
    regress: Callable[..., af.Regression] = af.linregress,
) -> xr.Dataset:
    """As xarray's `polyfit` of degree 1, of each variable that lies along the coordinate `dim`."""
    x, (along,) = times.as_floats(obj.coords[dim]), obj.coords[dim].dims
    if not np.isfinite(x).all():
        raise ValueError(f"the coordinate {dim!r} has a gap or an infinity, so no line fits it")
    if w is not None:  # xarray's weights multiply the residuals, before these are squared.
        w = np.asarray(obj.coords[w] if isinstance(w, Hashable) else w, np.float64) ** 2
    degree = "degree"
    while degree in obj.dims:
        degree = f"_{degree}"
    variables = {}
    for name, variable in variables_of(obj).items():
        if along not in variable.dims:
            continue
        y, axis = as_numbers(variable.data, "polyfit"), variable.dims.index(along)
        line = regress(x, y, axis, dtype=np.float64, weights=w)
        coefficients = np.stack([line.slope, line.intercept])
        if skipna is not None and not skipna:
            coefficients = np.where(af.anynan(y, axis), np.nan, coefficients)
        prefix = f"{name}_" if isinstance(obj, xr.Dataset) and isinstance(name, str) else ""
        dims = [degree, *(each for each in variable.dims if each != along)]
        variables[f"{prefix}polyfit_coefficients"] = xr.Variable(dims, coefficients)
    kept = {each for variable in variables.values() for each in variable.dims}
    coords = {each: obj[each].variable for each in obj.coords if each in kept}
    attrs = obj.attrs if isinstance(obj, xr.Dataset) else None
    return xr.Dataset(variables, {degree: [1, 0], **coords}, attrs)

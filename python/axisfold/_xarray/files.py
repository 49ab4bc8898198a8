"""Keeps large variables in their files, from which axisfold reads them block by block."""

from collections.abc import Hashable
from typing import Any

import pandas as pd
import xarray as xr

from axisfold._inputs.source import Block, Mapped
from axisfold._inputs.xarray import Unloaded, is_unloaded
from axisfold._xarray.labels import Dims, Labelled, listed
from axisfold._xarray.numbers import is_lazy


def unloaded_data(variable: xr.Variable) -> Any:
    """As `variable.data`, for one of axisfold's functions."""
    return Unloaded(variable) if is_unloaded(variable) else variable.data


def left_in_files(obj: Labelled, dim: Dims) -> Labelled:
    """The same object for a reduction over `dim`, in which xarray will load no reduced variable."""
    if isinstance(obj, xr.DataArray):
        stays = is_unloaded(obj.variable) and listed(dim, obj.dims)
        return obj.copy(deep=False, data=Unloaded(obj.variable)) if stays else obj
    stand_ins: dict[Hashable, xr.Variable] = {}
    for name in obj.data_vars:
        variable = obj.variables[name]
        if is_unloaded(variable) and set(variable.dims) & set(listed(dim, obj.dims)):
            data: Any = Unloaded(variable)
            stand_ins[name] = variable.copy(deep=False, data=data)
    return obj.assign(stand_ins) if stand_ins else obj


def is_not_missing(data: Any) -> Any:
    if isinstance(data, Unloaded):
        return Mapped(data, lambda block: Block(block.values == block.values), bool)
    if data.dtype == object and is_lazy(data):  # On Dask, xarray 2025.11 overlooks None.
        return data.map_blocks(pd.notna, dtype=bool)
    return xr.DataArray(data).notnull().data

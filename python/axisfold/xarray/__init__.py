"""Importing this module gives xarray's `DataArray` and `Dataset` the accessor `.af`.

>>> import xarray as xr, axisfold.xarray
>>> readings = xr.DataArray([1e9 + 1, 10, 1e9 + 2, 20], coords={"sensor": [0, 1, 0, 1]})
>>> readings.af.groupby("sensor").var().values
array([ 0.25, 25.  ])
"""

import xarray as xr

from axisfold.xarray._accessor import Accessor
from axisfold.xarray._coarsen import Coarsen
from axisfold.xarray._groups import GroupBy
from axisfold.xarray._rolling import Rolling
from axisfold.xarray._weighted import Weighted

xr.register_dataarray_accessor("af")(Accessor)  # type: ignore[no-untyped-call]
xr.register_dataset_accessor("af")(Accessor)  # type: ignore[no-untyped-call]

__all__ = ["Accessor", "Coarsen", "GroupBy", "Rolling", "Weighted"]

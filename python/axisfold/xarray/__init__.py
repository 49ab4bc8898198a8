"""Importing this module gives xarray's `DataArray` and `Dataset` the accessor `.af`.

>>> import xarray as xr, axisfold.xarray
>>> xr.DataArray(1e9 + np.array([1, 10, 2, 20]), coords={"x": [0, 1, 0, 1]}).af.groupby(
...     "x"
... ).var().values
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

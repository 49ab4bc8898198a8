"""Importing this module gives xarray's `DataArray` and `Dataset` the accessor `.af`.

Put `.af` before a statistic, and axisfold does the arithmetic.
[`Accessor`][axisfold.xarray.Accessor] has the methods.

A type checker cannot see an attribute that an import adds, and takes `array.af` for `Any`.
`Accessor(array)` is the same object, with the types of its arguments and results.

Examples:
    >>> import xarray as xr, axisfold.xarray
    >>> readings = xr.DataArray([1e9 + 1, 10, 1e9 + 2, 20], coords={"sensor": [0, 1, 0, 1]})
    >>> readings.af.groupby("sensor").var().values
    array([ 0.25, 25.  ])
"""

import xarray as xr

from axisfold._hosts.accessor import Uncached as _Uncached
from axisfold._xarray.accessor import Accessor
from axisfold._xarray.coarsen import Coarsen
from axisfold._xarray.decay import RollingExp
from axisfold._xarray.groupby import GroupBy
from axisfold._xarray.pairs import corr, cov
from axisfold._xarray.rolling import Rolling
from axisfold._xarray.weighted import Weighted

xr.DataArray.af = xr.Dataset.af = _Uncached(Accessor)  # type: ignore[attr-defined]

__all__ = ["Accessor", "Coarsen", "GroupBy", "Rolling", "RollingExp", "Weighted", "corr", "cov"]

"""Statistics of arrays along any axes, at the speed of memory, with the right answer.

### Shared arguments

These mean the same to every function that has them.

- `x` is the data: a NumPy or Dask array, a list, a column or a table of pandas, polars or Arrow, an
  array of xarray, a quantity, or an array on disk. An element that is masked or null is left out.
- `axis` names the axes to reduce: an integer, a sequence of them, or None for all. `()` reduces
  nothing.
- `keepdims=True` keeps the reduced axes in the result, with size 1, so that it broadcasts to `x`.
- `where` is a mask of bools that broadcasts to `x`. An element that it leaves out has no effect,
  even if it is NaN.
- `weights` broadcast to `x`, or have the sizes of the reduced axes, in the order in which `axis`
  lists them. They are finite and not negative. An element that weighs 0 has no effect.
- `over` gives several outputs along `axis` in place of one: an output for each of some
  [`Groups`][axisfold.Groups], or one for each element, of its [`Window`][axisfold.Window], its
  [`Prefix`][axisfold.Prefix] or its [`Decay`][axisfold.Decay]. An output is what the plain call
  gives for the elements that it covers.
- `out` is a NumPy array that receives the result, and is returned. It has exactly the result's
  shape and dtype, and does not overlap an input.
- `dtype` is the result's dtype. It never lowers the precision of the arithmetic.
- `fill` is the value of an integer output that has too few elements, since integers have no NaN.
  Without it, the result is a masked array if `over` is given or `x` can hold missing values, and
  otherwise such an output is a `ValueError`.

### Results

A result is a NumPy array without labels, or a NumPy scalar if no axis is left. A Dask array gives a
lazy one. A quantity gives a quantity, except for counts, indices, checks and scores.

Floats keep their dtype. Integers give float64, but their sums, products and extremes stay exact
integers. Dates and durations give the dates and durations that the statistic means.

### Static types

A type checker knows those results, as far as the types of the arguments tell.

- Without `axis`, `keepdims`, `over` and `out`, a reduction gives the scalar for the dtype of `x`.
  Where that is not known, as for a table, it is taken to be a real number.
- With one of them it gives an `NDArray`. A checker does not know the rank of `x`, so that holds
  even where `axis` names all of its axes and the result is really a scalar. Leave out `axis` there.
- A checker does not see a mask, nor a unit that only comes from `weights`. For an `x` of type
  `Any`, which may be lazy or a quantity, the result is `Any` too.

Examples:
    >>> import numpy as np, axisfold as af
    >>> x = np.float32([2**24 - 1, 2**24 - 2, 2**24 - 2])
    >>> af.var(x)
    np.float32(0.22222222)
"""

from axisfold import _threadpoolctl
from axisfold._accelerate.run import accelerate
from axisfold._core import __version__
from axisfold._extents.groups import Groups
from axisfold._extents.moving import Decay, Prefix, Window
from axisfold._functions.batch_norm import sync_batch_norm_gather_stats
from axisfold._functions.ends import bfill, ffill, first, interpolate, last
from axisfold._functions.explain import explain
from axisfold._functions.extremes import (
    argmax,
    argmin,
    minmax,
    nanargmax,
    nanargmin,
    nanmax,
    nanmin,
    nanminmax,
)
from axisfold._functions.extremes import max as max
from axisfold._functions.extremes import min as min
from axisfold._functions.groups import (
    group_nancount,
    group_nanmax,
    group_nanmean,
    group_nanmin,
    group_nanstd,
    group_nansum,
    group_nanvar,
)
from axisfold._functions.histogram import histogram
from axisfold._functions.logic import all as all
from axisfold._functions.logic import all_between, all_finite, allnan, anynan
from axisfold._functions.logic import any as any
from axisfold._functions.matrices import corr_matrix, cov_matrix
from axisfold._functions.moments import Moments
from axisfold._functions.order import ClippedStats, clipped_stats, mad, rank
from axisfold._functions.pairs import Regression, corr, cov, linregress
from axisfold._functions.quantiles import (
    median,
    nanmedian,
    nanpercentile,
    nanquantile,
    percentile,
    quantile,
)
from axisfold._functions.shape import kurtosis, skew
from axisfold._functions.summaries import Description, demean, describe, nancount, standardize
from axisfold._functions.sums import mean, nanmean, nanprod, nansum, norm, prod
from axisfold._functions.sums import sum as sum
from axisfold._functions.threads import get_num_threads, set_num_threads
from axisfold._functions.variance import (
    nanstd,
    nanstd_mean,
    nanvar,
    nanvar_mean,
    std,
    std_mean,
    var,
    var_mean,
)
from axisfold._functions.windows import (
    move_count,
    move_max,
    move_mean,
    move_median,
    move_min,
    move_std,
    move_sum,
    move_var,
)

_threadpoolctl.register()

# Without all, any, max, min and sum: a program with `from axisfold import *` keeps Python's own.
__all__ = [
    "ClippedStats",
    "Decay",
    "Description",
    "Groups",
    "Moments",
    "Prefix",
    "Regression",
    "Window",
    "__version__",
    "accelerate",
    "all_between",
    "all_finite",
    "allnan",
    "anynan",
    "argmax",
    "argmin",
    "bfill",
    "clipped_stats",
    "corr",
    "corr_matrix",
    "cov",
    "cov_matrix",
    "demean",
    "describe",
    "explain",
    "ffill",
    "first",
    "get_num_threads",
    "group_nancount",
    "group_nanmax",
    "group_nanmean",
    "group_nanmin",
    "group_nanstd",
    "group_nansum",
    "group_nanvar",
    "histogram",
    "interpolate",
    "kurtosis",
    "last",
    "linregress",
    "mad",
    "mean",
    "median",
    "minmax",
    "move_count",
    "move_max",
    "move_mean",
    "move_median",
    "move_min",
    "move_std",
    "move_sum",
    "move_var",
    "nanargmax",
    "nanargmin",
    "nancount",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanminmax",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nanstd_mean",
    "nansum",
    "nanvar",
    "nanvar_mean",
    "norm",
    "percentile",
    "prod",
    "quantile",
    "rank",
    "set_num_threads",
    "skew",
    "standardize",
    "std",
    "std_mean",
    "sync_batch_norm_gather_stats",
    "var",
    "var_mean",
]

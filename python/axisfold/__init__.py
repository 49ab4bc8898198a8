"""Tensor reductions along any axes, at the speed of memory, with the right answer.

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
from axisfold._functions.engine import explain, get_num_threads, set_num_threads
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

"""Tensor reductions along any axes, at the speed of memory, with the right answer.

>>> import numpy as np, axisfold as af
>>> x = np.float32([2**24 - 1, 2**24 - 2, 2**24 - 2])
>>> af.var(x)
np.float32(0.22222222)
"""

from axisfold import _threadpoolctl
from axisfold._batch_norm import sync_batch_norm_gather_stats
from axisfold._core import __version__
from axisfold._engine import explain, get_num_threads, set_num_threads
from axisfold._extremes import (
    argmax,
    argmin,
    minmax,
    nanargmax,
    nanargmin,
    nanmax,
    nanmin,
    nanminmax,
)
from axisfold._extremes import max as max
from axisfold._extremes import min as min
from axisfold._groups import (
    group_nancount,
    group_nanmax,
    group_nanmean,
    group_nanmin,
    group_nanstd,
    group_nansum,
    group_nanvar,
)
from axisfold._logic import all, all_between, all_finite, allnan, any, anynan
from axisfold._moments import Moments
from axisfold._quantiles import median, nanmedian, nanquantile, quantile
from axisfold._summaries import Description, describe, nancount, standardize
from axisfold._sums import mean, nanmean, nansum, norm, sum
from axisfold._variance import (
    nanstd,
    nanstd_mean,
    nanvar,
    nanvar_mean,
    std,
    std_mean,
    var,
    var_mean,
)
from axisfold._windows import (
    move_count,
    move_max,
    move_mean,
    move_min,
    move_std,
    move_sum,
    move_var,
)

_threadpoolctl.register()

# Without min and max: a program with `from axisfold import *` keeps Python's own.
__all__ = [
    "Description",
    "Moments",
    "__version__",
    "all",
    "all_between",
    "all_finite",
    "allnan",
    "any",
    "anynan",
    "argmax",
    "argmin",
    "describe",
    "explain",
    "get_num_threads",
    "group_nancount",
    "group_nanmax",
    "group_nanmean",
    "group_nanmin",
    "group_nanstd",
    "group_nansum",
    "group_nanvar",
    "mean",
    "median",
    "minmax",
    "move_count",
    "move_max",
    "move_mean",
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
    "nanquantile",
    "nanstd",
    "nanstd_mean",
    "nansum",
    "nanvar",
    "nanvar_mean",
    "norm",
    "quantile",
    "set_num_threads",
    "standardize",
    "std",
    "std_mean",
    "sum",
    "sync_batch_norm_gather_stats",
    "var",
    "var_mean",
]

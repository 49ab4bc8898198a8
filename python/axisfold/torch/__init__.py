"""axisfold for tensors, with PyTorch's signatures and defaults.

The reductions share PyTorch's arguments. `dim` names the dimensions to reduce, by default all.
`keepdim=True` keeps them in the result, with size 1. `out` is a tensor that receives the result.
NumPy's names `axis` and `keepdims` work too. As in PyTorch, a variance's `correction` is 1 unless
it is given.

Examples:
    >>> import torch, axisfold.torch as aft
    >>> aft.nanvar(torch.tensor([1.0, torch.nan, 3.0]))
    tensor(2.)
"""

from axisfold.torch._batch_norm import SyncBatchNorm
from axisfold.torch._conversion import BatchNorm as BatchNorm
from axisfold.torch._conversion import convert_sync_batchnorm, revert_sync_batchnorm
from axisfold.torch._functions import (
    all,
    all_finite,
    amax,
    amin,
    aminmax,
    any,
    corr,
    cov,
    kurtosis,
    nanmax,
    nanmean,
    nanmin,
    nanstd,
    nanvar,
    skew,
    std,
    std_mean,
    var,
    var_mean,
    vector_norm,
)
from axisfold.torch._functions import max as max
from axisfold.torch._functions import min as min
from axisfold.torch._gradients import clip_grad_norm_, grad_health
from axisfold.torch._moments import Moments
from axisfold.torch._override import override

# Without min and max: a program with `from axisfold.torch import *` keeps Python's own.
__all__ = [
    "Moments",
    "SyncBatchNorm",
    "all",
    "all_finite",
    "amax",
    "amin",
    "aminmax",
    "any",
    "clip_grad_norm_",
    "convert_sync_batchnorm",
    "corr",
    "cov",
    "grad_health",
    "kurtosis",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanstd",
    "nanvar",
    "override",
    "revert_sync_batchnorm",
    "skew",
    "std",
    "std_mean",
    "var",
    "var_mean",
    "vector_norm",
]

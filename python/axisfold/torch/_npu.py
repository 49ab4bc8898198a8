"""Finds the Ascend C kernels for an NPU tensor, in a program that has imported `axisfold_npu`."""

import sys
from typing import Any

import torch
from torch import Tensor

from axisfold.torch._tensors import is_plain, is_traced

# The reductions of `axisfold_npu` that serve those of `torch.ops.axisfold`.
_SERVED = {name: name for name in ("all", "any", "var", "std", "var_mean", "std_mean")} | {
    "all_finite": "all",
    "vector_norm": "vector_norm",
    "_std_mean": "std_mean",
}


def package_for(x: Tensor) -> Any:
    """`axisfold_npu`, or None. A graph keeps PyTorch's operators, which its compiler knows."""
    if x.device.type != "npu" or torch.compiler.is_compiling():
        return None
    package = sys.modules.get("axisfold_npu")
    is_usable = package is not None and is_plain(x) and not is_traced() and package.has_kernels(x)
    return package if is_usable else None


def may_serve(name: str, x: Tensor) -> bool:
    return name in _SERVED and package_for(x) is not None


def reduce(name: str, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """The results without gradients, or None if no kernel takes the call."""
    if name not in _SERVED or (package := package_for(x)) is None:
        return None
    values = x.isfinite() if name == "all_finite" else x
    return package.reduce(_SERVED[name], values, *args, **kwargs)


def root_mean_square(x: Tensor) -> Tensor | None:
    package = package_for(x)
    return None if package is None else package.root_mean_square(x)

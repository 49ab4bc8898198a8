"""Puts the kernels behind ATen's own operators on the NPU, for a while."""

import contextlib
import functools
import importlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.library import Library

from . import _reductions

# ATen's other overloads, such as those with `unbiased`, decompose into these.
_OVERLOADS = {
    "all": "all",
    "all.dim": "all",
    "all.dims": "all",
    "any": "any",
    "any.dim": "any",
    "any.dims": "any",
    "var.correction": "var",
    "std.correction": "std",
    "var_mean.correction": "var_mean",
    "std_mean.correction": "std_mean",
    "linalg_vector_norm": "vector_norm",
}
_NPU = torch.DispatchKeySet(torch.DispatchKey.PrivateUse1)

_lock = threading.Lock()
# One entry for each open context, all the same library. The kernels last as long as it does.
_holders: list[Library] = []


@contextlib.contextmanager
def override() -> Iterator[None]:
    """Sends PyTorch's own reductions of NPU tensors to these kernels, in every thread.

    It covers `all`, `any`, `var`, `std`, `var_mean`, `std_mean` and the Euclidean
    `linalg.vector_norm`, as functions and as methods. Calls that no kernel takes stay with
    torch_npu, as do the gradient formulas. Contexts may nest; the last to close restores all.
    """
    # Kernels that torch_npu registered later would displace ours.
    importlib.import_module("torch_npu")
    with _lock:
        _holders.append(_holders[0] if _holders else _replace_kernels())
    try:
        yield
    finally:
        with _lock:
            _holders.pop()


def _replace_kernels() -> Library:
    library = Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for overload, name in _OVERLOADS.items():
            original = torch.library.get_kernel(f"aten::{overload}", "PrivateUse1")
            kernel = torch.compiler.disable(functools.partial(_kernel, name, original))
            library.impl(overload, kernel, "PrivateUse1")
    return library


def _kernel(name: str, original: Any, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    found = _reductions.reduce(name, x, *args, **kwargs)
    return original.call_boxed(_NPU, x, *args, **kwargs) if found is None else found

# mypy: allow-untyped-calls
"""Puts the engine behind ATen's own CPU kernels, for a while."""

import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.library import Library

from axisfold.torch import _named
from axisfold.torch._kernels import compute, native_kernel
from axisfold.torch._requests import parse
from axisfold.torch._tensors import untraced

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

_lock = threading.RLock()
# A child must not start with half of the kernels replaced, and the lock held by a thread it lacks.
if sys.platform != "win32":
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
# One entry for each open context, all the same object, which undoes the override when it closes.
_holders: list[contextlib.ExitStack] = []


@contextlib.contextmanager
def override() -> Iterator[None]:
    """Sends PyTorch's own reductions of dense CPU tensors to axisfold, in every thread.

    It covers `all`, `any`, `var`, `std`, `var_mean`, `std_mean` and `linalg.vector_norm` of order
    1, 2 or infinity, as functions and as methods. Calls with `out=`, other orders and other kinds
    of tensor stay with PyTorch, as do the gradient formulas. Contexts may nest; the last to close
    restores all.

    Examples:
        >>> with aft.override():
        ...     torch.linalg.vector_norm(torch.tensor([3e30, 4e30]))
        tensor(5.0000e+30)
    """
    with _lock:
        _holders.append(_holders[0] if _holders else _install())
    try:
        yield
    finally:
        with _lock:
            undo = _holders.pop()
            if not _holders:
                undo.close()


def _install() -> contextlib.ExitStack:
    undo, kept = contextlib.ExitStack(), [_replace_kernels()]
    undo.callback(kept.clear)  # The kernels last as long as their library does.
    _named.allow_names(undo)
    return undo


def _replace_kernels() -> Library:
    library, kernels = Library("aten", "IMPL"), {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for overload, name in _OVERLOADS.items():
            original = torch.library.get_kernel(f"aten::{overload}", "CPU")
            kernels[name] = native_kernel(name, partial(_unusual, name, original))
            library.impl(overload, kernels[name], "CPU")
        if hasattr(torch.ops.aten, "_foreach_norm"):
            library.impl("_foreach_norm.Scalar", partial(_norms, kernels["vector_norm"]), "CPU")
    return library


@untraced
def _norms(kernel: Any, tensors: list[Tensor], ord: Any = 2, dtype: Any = None) -> list[Tensor]:
    """For PyTorch's clipping. Its own loop would take the GIL back for each gradient."""
    options = {} if dtype is None else {"dtype": dtype}
    return [kernel(tensor, ord, **options) for tensor in tensors]


def _unusual(name: str, original: Any, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    try:
        request = parse(name, x, *args, **kwargs)
    except (IndexError, RuntimeError, ValueError):
        request = None  # PyTorch computes what we do not cover, and words the errors itself.
    if request is None:
        return original.call_boxed(torch.DispatchKeySet(torch.DispatchKey.CPU), x, *args, **kwargs)
    return compute(request, x)

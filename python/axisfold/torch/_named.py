"""Named tensors under `override()`, in the versions of PyTorch that have them.

The dispatcher refuses to show such a tensor to a kernel from `torch.library`, so its names must
come off sooner, in PyTorch's Python functions. The norms need no wrapper, since PyTorch's own take
no named tensors.
"""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from types import MethodType
from typing import Any

import torch
from torch import Tensor

_METHODS = [(Tensor, name) for name in ("all", "any", "var", "std")]
_FUNCTIONS = [(torch, name) for name in ("all", "any", "var", "std", "var_mean", "std_mean")]


def allow_names(until: ExitStack) -> None:
    if not hasattr(Tensor, "names"):
        return
    for owner, name in _FUNCTIONS + _METHODS:
        original = getattr(owner, name)
        # Tensor inherits these methods, so deleting our wrapper restores one.
        undo = (setattr, owner, name, original) if name in vars(owner) else (delattr, owner, name)
        until.callback(*undo)
        setattr(owner, name, _TakingNames(original))


class _TakingNames:
    """It equals the function that it wraps, which `__torch_function__` may look up in a table."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._function(*args, **kwargs)
        except RuntimeError:
            if not any(getattr(args[0] if args else kwargs.get("input"), "names", ())):
                raise
        return _without_names(self._function, *args, **kwargs)

    def __get__(self, tensor: Tensor | None, _class: type | None = None) -> Any:
        return self if tensor is None else MethodType(self, tensor)

    def __eq__(self, other: object) -> bool:
        return other is self or other == self._function

    def __hash__(self) -> int:
        return hash(self._function)


def _without_names(
    function: Callable[..., Any], input: Any, dim: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if isinstance(dim, bool):  # As in torch.var(x, False).
        dim, args = None, (dim,)
    place = 0 if function.__name__ in ("all", "any") else 1  # The others take `unbiased` first.
    keepdim = args[place] if len(args) > place else kwargs.get("keepdim", False)
    listed = dim if isinstance(dim, tuple | list) else [] if dim is None else [dim]
    axes = [input.names.index(each) if isinstance(each, str) else each for each in listed]
    results = function(input.rename(None), axes or dim, *args, **kwargs)
    # A sum of one element shows which names PyTorch keeps.
    ones: Any = torch.ones([1] * input.dim())
    names = ones.rename(*input.names).sum(axes, keepdim).names
    if isinstance(results, Tensor):
        return results.rename(*names)  # type: ignore[attr-defined]
    return tuple(each.rename(*names) for each in results)

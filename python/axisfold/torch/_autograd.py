# mypy: allow-untyped-calls
"""Joins the derivatives to autograd, forward mode and torch.func.

`torch.library.register_autograd` has no forward mode, and lets `torch.func.jvp` return zeros. This
kernel records the call on one level of autograd at a time, as those of ATen's operators do. That
takes private names of PyTorch. All are imported here, so that the loss of one is noticed at once.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch._C import _after_autograd_keyset, _AutoDispatchBelowAutograd  # type: ignore[attr-defined]
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.autograd.function import _SingleLevelFunction

from axisfold.torch import _derivatives
from axisfold.torch._requests import Request, parse


class AxisfoldReduction(_SingleLevelFunction):
    apply: ClassVar[Callable[..., Any]]

    @staticmethod
    def forward(ctx: Any, x: Tensor, request: Request, run: Callable[[Tensor], Any]) -> Any:
        # Autograd has turned both modes off, but outer levels of torch.func need them.
        with torch.enable_grad(), _set_fwd_grad_enabled(True):
            results = run(x)
        each = [results] if isinstance(results, Tensor) else results
        pairs = zip(each, _derivatives.rules_for(request.operator), strict=True)
        saved = x, *(result if rule.needs_result else None for result, rule in pairs)
        ctx.request = request
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        return results

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        x, *results = ctx.saved_tensors
        return _derivatives.backward(ctx.request, x, results, grads), None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        x, *results = ctx.saved_tensors
        with _set_fwd_grad_enabled(True):
            x = forward_ad.unpack_dual(x, level=0).primal
            changes = _derivatives.tangents(ctx.request, x, results, tangents[0])
        return changes[0] if len(changes) == 1 else tuple(changes)


def record(name: str, keys: torch.DispatchKeySet, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    operator = getattr(torch.ops.axisfold, name).default

    def run(x: Tensor) -> Any:
        with _AutoDispatchBelowAutograd():
            return operator.redispatch(keys & _after_autograd_keyset, x, *args, **kwargs)

    needs_grad = x.requires_grad and torch.is_grad_enabled()
    if not needs_grad and forward_ad.unpack_dual(x, level=0).tangent is None:
        return run(x)
    with enable_single_level_autograd_function():
        return AxisfoldReduction.apply(x, parse(name, x, *args, **kwargs), run)

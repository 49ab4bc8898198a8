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
from axisfold.torch._requests import SIGNATURES, Request, parse
from axisfold.torch._tensors import is_differentiated


class AxisfoldReduction(_SingleLevelFunction):
    apply: ClassVar[Callable[..., Any]]

    @staticmethod
    def forward(ctx: Any, request: Request, run: Callable[..., Any], *inputs: Tensor) -> Any:
        # Autograd has turned both modes off, but outer levels of torch.func need them.
        with torch.enable_grad(), _set_fwd_grad_enabled(True):
            results = run(*inputs)
        each = [results] if isinstance(results, Tensor) else results
        pairs = zip(each, _derivatives.rules_for(request.operator), strict=True)
        saved = *inputs, *(result if rule.needs_result else None for result, rule in pairs)
        ctx.request, ctx.inputs = request, len(inputs)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        return results

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        saved, count = ctx.saved_tensors, ctx.inputs
        wanted = ctx.needs_input_grad[-count:]
        found = _derivatives.backward(ctx.request, saved[:count], saved[count:], grads, wanted)
        return None, None, *found

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        saved, count = ctx.saved_tensors, ctx.inputs
        with _set_fwd_grad_enabled(True):
            inputs = [forward_ad.unpack_dual(x, level=0).primal for x in saved[:count]]
            changes = _derivatives.tangents(ctx.request, inputs, saved[count:], tangents[-count:])
        return changes[0] if len(changes) == 1 else tuple(changes)


def record(name: str, keys: torch.DispatchKeySet, *args: Any, **kwargs: Any) -> Any:
    operator = getattr(torch.ops.axisfold, name).default
    count = SIGNATURES[name].inputs

    def run(*inputs: Tensor) -> Any:
        with _AutoDispatchBelowAutograd():
            return operator.redispatch(
                keys & _after_autograd_keyset, *inputs, *args[count:], **kwargs
            )

    if not any(map(is_differentiated, args[:count])):
        return run(*args[:count])
    with enable_single_level_autograd_function():
        return AxisfoldReduction.apply(parse(name, *args, **kwargs), run, *args[:count])

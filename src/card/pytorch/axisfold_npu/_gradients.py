"""The derivatives of the variances and the norm, written with PyTorch's own operators."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from ._operators import Dim, reduced_axes


def _keep(ctx: Any, inputs: tuple[Any, ...], output: Tensor | tuple[Tensor, ...]) -> None:
    """Saves the tensor arguments, the first result and the other arguments for `backward`."""
    tensors = [each for each in inputs if isinstance(each, Tensor)]
    ctx.save_for_backward(*tensors, output if isinstance(output, Tensor) else output[0])
    ctx.options = inputs[len(tensors) :]
    # Of two results, an unused one gets no gradient. Zeros would let its NaN reach the other's.
    ctx.set_materialize_grads(isinstance(output, Tensor))


def _on_axes_of(x: Tensor, dim: Dim, reduced: Tensor) -> Tensor:
    axes = reduced_axes(x, dim)
    return reduced.reshape([1 if axis in axes else size for axis, size in enumerate(x.shape)])


def _terms(x: Tensor, dim: Dim) -> int:
    axes = reduced_axes(x, dim)
    return math.prod(size for axis, size in enumerate(x.shape) if axis in axes)


def _over(values: Tensor, root: Tensor) -> Tensor:
    """As in PyTorch, the derivative of a root of 0 is taken to be 0."""
    return (values / root).masked_fill(root == 0, 0)


def _of_deviations(
    deviations: Tensor, dim: Dim, correction: int, gradient: Tensor, root: Tensor | None
) -> Tensor:
    scaled = (
        2 * deviations if root is None else _over(deviations, _on_axes_of(deviations, dim, root))
    )
    freedom = max(_terms(deviations, dim) - correction, 0)
    return scaled * (_on_axes_of(deviations, dim, gradient).float() / freedom)


def _spread(is_root: bool, ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
    x, result = ctx.saved_tensors
    dim, correction, _ = ctx.options
    wide = x.float()
    if gradients[0] is None:
        total = torch.zeros_like(wide)
    else:
        deviations = wide - wide.mean(dim or None, keepdim=True)
        root = result if is_root else None
        total = _of_deviations(deviations, dim, correction, gradients[0], root)
    if len(gradients) > 1 and gradients[1] is not None:
        total = total + _on_axes_of(x, dim, gradients[1]).float() / _terms(x, dim)
    return total.to(x.dtype), None, None, None


def _given_mean(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, mean, result = ctx.saved_tensors
    dim, is_root, correction, _ = ctx.options
    deviations = x.float() - mean.float()
    total = _of_deviations(deviations, dim, correction, gradient, result if is_root else None)
    return total.to(x.dtype), -total.sum_to_size(mean.shape).to(mean.dtype), None, None, None, None


def _norm(ctx: Any, gradient: Tensor) -> Tensor:
    x, result = ctx.saved_tensors
    return _over(x, result) * gradient


def register() -> None:
    formulas: dict[str, Any] = {"reduce_std_v2_update": _given_mean, "norm": _norm}
    for name in ("var", "std", "var_mean", "std_mean"):
        formulas[name] = functools.partial(_spread, name.startswith("std"))
    for name, backward in formulas.items():
        torch.library.register_autograd(f"axisfold_npu::{name}", backward, setup_context=_keep)

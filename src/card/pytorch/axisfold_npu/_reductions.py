"""PyTorch's own reductions, with its arguments and results, wherever the kernels give the same."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _card
from ._operators import reduced_shape

Dims = int | Sequence[int] | None
Results = Tensor | tuple[Tensor, ...]

_MAX_RANK = 8
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_TRUTHS = (torch.bool, torch.int8, torch.uint8, torch.int16, torch.int32, *_FLOATS)


def has_kernels(x: Tensor) -> bool:
    """Whether the chip that holds `x` has kernels for reductions. An ascend310p has none."""
    return _card.family(x.device) != "ascend310p"


def reduce(name: str, x: Tensor, *args: Any, **kwargs: Any) -> Results | None:
    """As `all`, `any`, `var`, `std`, `var_mean`, `std_mean` or `vector_norm`, without gradients.

    It takes the arguments of ATen's operator. None means that the call is one for PyTorch: no
    kernel takes it, or PyTorch has an error or a warning for it.
    """
    if not x.numel() or x.dim() > _MAX_RANK or not _card.has_plain_format(x):
        return None
    return _REDUCTIONS[name](x.detach().resolve_neg(), *args, **kwargs)


def root_mean_square(x: Tensor) -> Tensor | None:
    """The norm of all of `x` over the root of its count, in float32. It cannot overflow."""
    if x.dtype not in _FLOATS or not x.numel() or not _card.has_plain_format(x):
        return None
    return _root_mean_square(x.detach().flatten() if x.dim() > _MAX_RANK else x.detach(), (), False)


def _axes(x: Tensor, dim: Dims) -> list[int] | None:
    """All of them if `dim` has none. None if one is out of range, or repeated."""
    span = max(x.dim(), 1)
    given = [dim] if isinstance(dim, int) else list(dim or range(x.dim()))
    axes = {axis % span for axis in given if -span <= axis < span}
    if len(axes) < len(given):
        return None
    return sorted(axes) if x.dim() else []


def _terms(x: Tensor, axes: Sequence[int]) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def _logic(operator: str, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor | None:
    reduces_nothing = isinstance(dim, Sequence) and not dim
    if x.dtype not in _TRUTHS or reduces_nothing or (axes := _axes(x, dim)) is None:
        return None
    dtype = torch.uint8 if x.dtype == torch.uint8 else torch.bool
    result = x.new_empty(reduced_shape(x, axes, keepdim), dtype=dtype)
    _card.run(operator, x, axes, bool(keepdim), result)
    return result


def _spread(
    name: str, x: Tensor, dim: Dims = None, *, correction: Any = None, keepdim: bool = False
) -> Results | None:
    correction = 1 if correction is None else correction
    if x.dtype not in _FLOATS or (axes := _axes(x, dim)) is None:
        return None
    if isinstance(correction, complex) or not -(2**63) < correction < _terms(x, axes):
        return None
    if correction != int(correction):
        return None
    found: Results = getattr(torch.ops.axisfold_npu, name)(x, axes, int(correction), keepdim)
    return found


def _root_mean_square(x: Tensor, axes: Sequence[int], keepdim: bool) -> Tensor:
    # The kernel writes its input's dtype, in which a 16-bit result would be rounded too early.
    wide = x.float()
    found: Tensor = torch.ops.axisfold_npu.reduce_std_v2_update(
        wide, wide.new_zeros(()), axes, True, 0, keepdim
    )
    return found


def _norm(
    x: Tensor,
    ord: Any = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor | None:
    wide = torch.complex64 if x.is_complex() else torch.float32
    if ord != 2 or x.dtype not in (*_FLOATS, torch.complex64) or dtype not in (None, x.dtype, wide):
        return None
    if (axes := _axes(x, dim)) is None:
        return None
    norm: Tensor
    if _terms(x, axes) == x.numel():
        norm = torch.ops.axisfold_npu.norm(x.to(wide))
    elif x.is_complex():
        return None
    else:
        norm = _root_mean_square(x, axes, keepdim) * math.sqrt(_terms(x, axes))
    return norm.view(reduced_shape(x, axes, keepdim)).to((dtype or x.dtype).to_real())


_REDUCTIONS: dict[str, Callable[..., Results | None]] = {
    "all": functools.partial(_logic, "All"),
    "any": functools.partial(_logic, "Any"),
    "vector_norm": _norm,
    **{name: functools.partial(_spread, name) for name in ("var", "std", "var_mean", "std_mean")},
}

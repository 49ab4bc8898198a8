"""The operators: each one's schema, the outputs that it allocates, and the call that fills them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _card

Dim = Sequence[int] | None
Pair = tuple[Tensor, Tensor]

_LIBRARIES = {name: torch.library.Library(name, "FRAGMENT") for name in ("axisfold_npu", "npu")}
_KERNELS: dict[str, Callable[..., Any]] = {}


def reduced_axes(x: Tensor, dim: Dim) -> set[int]:
    """None or no axes means all of them. The library refuses an axis that is out of range."""
    return {axis % max(x.dim(), 1) for axis in dim} if dim else set(range(x.dim()))


def reduced_shape(x: Tensor, dim: Dim, keepdim: bool) -> list[int]:
    axes = reduced_axes(x, dim)
    return [1 if i in axes else n for i, n in enumerate(x.shape) if keepdim or i not in axes]


def _result(x: Tensor, dim: Dim, keepdim: bool, dtype: torch.dtype | None = None) -> Tensor:
    return x.new_empty(reduced_shape(x, dim, keepdim), dtype=dtype)


def _define(schema: str, body: Callable[..., Any]) -> None:
    """`body` takes the module that queues work, and then the schema's arguments."""
    namespace, _, signature = schema.partition("::")
    library = _LIBRARIES[namespace]
    name = f"{namespace}::{library.define(signature)}"
    _KERNELS[name] = lambda *args, **kwargs: body(_card, *args, **kwargs)
    fake = lambda *args, **kwargs: body(_Tracing, *args, **kwargs)  # noqa: E731
    torch.library.register_fake(name, fake, lib=library)


class _Tracing:
    """In place of `_card` while PyTorch only wants the outputs' shapes."""

    @staticmethod
    def run(*arguments: Any) -> None:
        pass

    run_norm = run


def _reduce_all(card: Any, x: Tensor, dim: Dim = None, keepdim: bool = False) -> Tensor:
    is_flags = x.dtype in (torch.bool, torch.int8)
    result = _result(x, dim, keepdim, x.dtype if is_flags else torch.bool)
    card.run("ReduceAll" if is_flags else "All", x, dim or (), keepdim, result)
    return result


def _spread(operator: str, outputs: int) -> Callable[..., Tensor | tuple[Tensor, ...]]:
    def body(
        card: Any, x: Tensor, dim: Dim = None, correction: int = 1, keepdim: bool = False
    ) -> Tensor | tuple[Tensor, ...]:
        results = tuple(_result(x, dim, keepdim) for _ in range(outputs))
        card.run(operator, x, dim or (), correction, keepdim, *results)
        return results if outputs > 1 else results[0]

    return body


def _reduce_std_v2_update(
    card: Any,
    x: Tensor,
    mean: Tensor,
    dim: Dim = None,
    if_std: bool = False,
    correction: int = 1,
    keepdim: bool = False,
) -> Tensor:
    result = _result(x, dim, keepdim)
    expanded = mean.expand_as(x)
    card.run("ReduceStdV2Update", x, expanded, dim or (), if_std, True, keepdim, correction, result)
    return result


def _norm(card: Any, x: Tensor) -> Tensor:
    if x.dtype not in (torch.float32, torch.complex64):
        raise RuntimeError(f"x is {x.dtype}, but must be torch.float32 or torch.complex64")
    result = x.new_empty((), dtype=torch.float32)
    card.run_norm(x.contiguous(), result)
    return result


def _gather_stats(
    card: Any,
    total_sum: Tensor,
    total_square_sum: Tensor,
    sample_count: Tensor,
    mean: Tensor,
    variance: Tensor,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Pair:
    batch = mean.new_empty(mean.shape), mean.new_empty(mean.shape)
    inputs = total_sum, total_square_sum, sample_count
    card.run("SyncBatchNormGatherStats", *inputs, mean, variance, momentum, eps, *batch)
    return batch


_ALL = "reduce_all(Tensor x, int[1]? dim=None, bool keepdim=False) -> Tensor"
_SPREAD = "(Tensor x, int[1]? dim=None, int correction=1, bool keepdim=False)"

_define(f"axisfold_npu::{_ALL}", _reduce_all)
# The name that ReduceAll's authors gave it, unless torch_npu or another package has taken it.
if not hasattr(torch.ops.npu, "reduce_all"):
    _define(f"npu::{_ALL}", _reduce_all)
_define(f"axisfold_npu::var{_SPREAD} -> Tensor", _spread("VarCorrection", 1))
_define(f"axisfold_npu::std{_SPREAD} -> Tensor", _spread("Std", 1))
_define(f"axisfold_npu::var_mean{_SPREAD} -> (Tensor, Tensor)", _spread("VarMean", 2))
_define(f"axisfold_npu::std_mean{_SPREAD} -> (Tensor, Tensor)", _spread("StdMeanCorrection", 2))
_define(
    "axisfold_npu::reduce_std_v2_update(Tensor x, Tensor mean, int[1]? dim=None, "
    "bool if_std=False, int correction=1, bool keepdim=False) -> Tensor",
    _reduce_std_v2_update,
)
_define("axisfold_npu::norm(Tensor x) -> Tensor", _norm)
_define(
    "axisfold_npu::sync_batch_norm_gather_stats(Tensor total_sum, Tensor total_square_sum, "
    "Tensor sample_count, Tensor(a!) mean, Tensor(b!) variance, float momentum=0.1, "
    "float eps=1e-05) -> (Tensor, Tensor)",
    _gather_stats,
)


def register(dispatch_key: str) -> None:
    """Serves the tensors of that key's device with the card library."""
    for name, kernel in _KERNELS.items():
        namespace, _, operator = name.partition("::")
        _LIBRARIES[namespace].impl(operator, kernel, dispatch_key)

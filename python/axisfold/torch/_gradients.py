"""The norm of a model's gradients: to watch it, and to clip it."""

import math
import types
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import axisfold
from axisfold._arrays import Array
from axisfold.torch._tensors import (
    NUMPY_DTYPES,
    calls_engine,
    check_tensor,
    refuse_tracing,
    stored_values,
)

# A power of two, so that scaling by it is exact. It brings any norm of doubles back into range.
_SHRINK = 2.0**-64


class GradHealth(NamedTuple):
    total_norm: float
    finite: bool
    nonfinite: list[str]


@calls_engine
def grad_health(
    model_or_tensors: nn.Module
    | Tensor
    | Mapping[str, Tensor | None]
    | Iterable[Tensor | tuple[str, Tensor | None] | None],
) -> GradHealth:
    """Reads each gradient once, and gives `total_norm`, `finite` and the `nonfinite` names.

    It takes a module, a tensor, a mapping, or an iterable of tensors or (name, tensor) pairs.
    Unnamed tensors go by their position. A parameter, or any leaf that requires or has a grad,
    stands for its `.grad`; other tensors are taken to be gradients. None is left out.

    >>> aft.grad_health({"a": torch.tensor([3.0, 4.0]), "b": torch.tensor([torch.inf])})
    GradHealth(total_norm=inf, finite=False, nonfinite=['b'])
    """
    refuse_tracing("grad_health")
    norms, nonfinite = [], []
    for name, gradient in _named_gradients(model_or_tensors):
        values = stored_values(_dense_values(gradient, name))
        norm = _euclidean(values)
        norms.append(norm)
        # Only doubles near the end of their range are finite and yet have an infinite norm.
        if math.isnan(norm) or (math.isinf(norm) and not _all_finite(values)):
            nonfinite.append(name)
    return GradHealth(_euclidean(np.array(norms)), not nonfinite, nonfinite)


@calls_engine
@torch.no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales gradients in place to a total norm of at most `max_norm`, and returns the norm before.

    The norm is float32, or float64 if a gradient is or if float32 cannot hold it. Finite gradients
    are never zeroed by an overflow. Orders other than 2 are computed by PyTorch, in float64.
    `foreach` has no effect.

    >>> weight = torch.zeros(1_000_000, dtype=torch.float16, requires_grad=True)
    >>> weight.grad = torch.full_like(weight, 100)
    >>> aft.clip_grad_norm_(weight, max_norm=1.0)
    tensor(100000.)
    """
    refuse_tracing("clip_grad_norm_")
    listed = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    if not listed and isinstance(parameters, types.GeneratorType):
        warnings.warn("`parameters` is an empty generator, so nothing is clipped", stacklevel=1)
    max_norm, order = float(max_norm), float(norm_type)
    gradients = {str(i): each.grad for i, each in enumerate(listed) if each.grad is not None}
    values = [_dense_values(gradient, name) for name, gradient in gradients.items()]

    norm = _total_norm(values, order)
    doubles = any(each.dtype in (torch.float64, torch.complex128) for each in values)
    # Only doubles can be finite and yet have an infinite norm.
    overflowed = doubles and norm == math.inf
    shrunk = _total_norm((each * _SHRINK for each in values), order) if overflowed else norm
    if error_if_nonfinite and not math.isfinite(shrunk):
        raise RuntimeError(
            f"The total norm of order {order} for gradients from `parameters` is non-finite, so it "
            "cannot be clipped. To scale the gradients by it anyway, set `error_if_nonfinite=False`"
        )
    # A tiny factor is applied in two steps, since PyTorch would round it to float32 first.
    if overflowed:
        factors = [_SHRINK, max_norm / shrunk]
    else:
        factor = max_norm / (norm + 1e-6)
        factors = [_SHRINK, factor / _SHRINK] if factor < _SHRINK else [factor]
    if not math.prod(factors) >= 1:
        for gradient in gradients.values():
            for factor in factors:
                gradient.mul_(factor)

    wide = doubles or torch.finfo(torch.float32).max < norm < math.inf
    return torch.tensor(norm, dtype=torch.float64 if wide else torch.float32, device="cpu")


def _named_gradients(source: Any) -> Iterator[tuple[str, Tensor]]:
    if isinstance(source, nn.Module):
        source = source.named_parameters()
    elif isinstance(source, Mapping):
        source = ((str(key), tensor) for key, tensor in source.items())
    elif isinstance(source, Tensor):
        source = [source]
    for position, entry in enumerate(source):
        name, tensor = entry if isinstance(entry, tuple) else (position, entry)
        labels_gradient = _is_parameter(name) and not _is_parameter(tensor)
        if isinstance(name, Tensor) and not labels_gradient:  # Its NaN would go unreported.
            raise TypeError(f"entry {position} is a tuple of tensors, not a (name, tensor) pair")
        if _is_parameter(tensor):
            tensor = tensor.grad
        if tensor is not None:
            yield str(name), tensor


def _is_parameter(entry: object) -> bool:
    if not isinstance(entry, Tensor) or not entry.is_leaf:
        return False
    return isinstance(entry, nn.Parameter) or entry.requires_grad or entry.grad is not None


def _dense_values(gradient: Tensor, name: str) -> Tensor:
    if isinstance(gradient, Tensor) and gradient.is_sparse:
        gradient = gradient.coalesce().values()  # Entries with the same index add up.
    check_tensor(gradient, f"gradient {name}")
    if gradient.dtype not in NUMPY_DTYPES:
        raise NotImplementedError(f"gradient {name} has the unsupported dtype {gradient.dtype}")
    return gradient


def _euclidean(values: Array) -> float:
    return float(axisfold.norm(values, dtype=np.float64))


def _all_finite(values: Array) -> bool:
    parts = (values.real, values.imag) if values.dtype.kind == "c" else (values,)
    return all(map(axisfold.all_finite, parts))


def _total_norm(tensors: Iterable[Tensor], order: float) -> float:
    norms = [_norm(tensor, order) for tensor in tensors if tensor.numel()]
    return _norm(torch.from_numpy(np.array(norms)), order) if norms else 0.0


def _norm(tensor: Tensor, order: float) -> float:
    if order == 2:
        return _euclidean(stored_values(tensor))
    if math.isinf(order) and not tensor.is_complex():
        return float(torch.linalg.vector_norm(tensor, order))
    sizes = tensor.to(torch.promote_types(tensor.dtype, torch.float64)).abs()
    # Powers of numbers up to 1 cannot overflow.
    peak = float(sizes.max())
    unit = peak if order > 0 and 0 < peak < math.inf else 1.0
    return unit * float(torch.linalg.vector_norm(sizes.div_(unit), order))

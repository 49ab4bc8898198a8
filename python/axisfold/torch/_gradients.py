"""The norm of a model's gradients: to watch it, and to clip it."""

import math
import types
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor, nn

from axisfold import _core
from axisfold.torch import _gradient_norms
from axisfold.torch._tensors import (
    NUMPY_DTYPES,
    check_tensor,
    has_values,
    is_distributed,
    is_plain_cpu,
    refuse_tracing,
    untraced,
)

# A power of two, so that scaling by it is exact. It brings any norm of doubles back into range.
_SHRINK = 2.0**-64
_DOUBLES = (torch.float64, torch.complex128)


class _Health(NamedTuple):
    total_norm: float
    finite: bool
    nonfinite: list[str]


class GradHealth(_Health):
    """`norms` has each gradient's own norm, by name. It is not a part of the tuple."""

    norms: Mapping[str, float] = types.MappingProxyType({})


class _Gradients:
    """Checked gradients. One that is listed several times counts once, at its first place."""

    def __init__(self, named: Iterable[tuple[str, Tensor]]) -> None:
        self.places: list[tuple[str, int]] = []  # Each name, and its index in the lists below.
        self.tensors: list[Tensor] = []
        self.values: list[Tensor] = []  # As `tensors`, but a sparse one's stored values.
        self.are_on_engine = True
        seen: dict[Any, int] = {}
        for name, gradient in named:
            values = _dense_values(gradient, name)
            key: Any = id(gradient)
            if not is_plain_cpu(values):
                self.are_on_engine = False
            elif not _core.can_read_tensor(values):
                raise NotImplementedError(f"gradient {name} has no memory of its own to read")
            elif values is gradient:
                key = gradient.data_ptr()
                if key in seen and _elements(gradient) != _elements(self.tensors[seen[key]]):
                    key = key, _elements(gradient)
            place = seen.setdefault(key, len(self.tensors))
            self.places.append((name, place))
            if place == len(self.tensors):
                self.tensors.append(gradient)
                self.values.append(values)
        self.have_values = self.are_on_engine or self._all_have_values()

    def _all_have_values(self) -> bool:
        lacking = [(name, i) for name, i in self.places if not has_values(self.values[i])]
        if 0 < len(lacking) < len(self.places):
            name, place = lacking[0]
            raise ValueError(
                f"gradient {name} is on device {self.values[place].device} and has no values, but "
                "others have"
            )
        return not lacking

    def norms(self, order: float, tensors: list[Tensor]) -> list[float]:
        if self.are_on_engine:
            return _gradient_norms.on_engine(tensors, order)
        return _gradient_norms.on_devices(tensors, order).tolist()

    def nonfinite(self) -> list[str]:
        """The names with a NaN or an infinity, by the largest magnitude, which cannot overflow."""
        parts = [torch.view_as_real(x.resolve_conj()) if x.is_complex() else x for x in self.values]
        peaks = self.norms(math.inf, parts)
        return [name for name, place in self.places if not math.isfinite(peaks[place])]


@untraced
@torch.no_grad()
def grad_health(
    model_or_tensors: nn.Module
    | Tensor
    | Mapping[str, Tensor | None]
    | Iterable[Tensor | tuple[str, Tensor | None] | None],
) -> GradHealth:
    """Gives `total_norm`, `finite` and the `nonfinite` names, and as an attribute, `norms`.

    It takes a module, a tensor, a mapping, or an iterable of tensors or (name, tensor) pairs.
    Unnamed tensors go by their position. A parameter, or any leaf that requires or has a grad,
    stands for its `.grad`; other tensors are taken to be gradients. None is left out.

    >>> health = aft.grad_health({"a": torch.tensor([3.0, 4.0]), "b": torch.tensor([torch.inf])})
    >>> health, health.norms["a"]
    (GradHealth(total_norm=inf, finite=False, nonfinite=['b']), 5.0)
    """
    refuse_tracing("grad_health")
    gradients = _Gradients(_named_gradients(model_or_tensors))
    if gradients.have_values:
        norms = gradients.norms(2, gradients.values)
        total = _gradient_norms.joined(norms, 2)
        nonfinite = [] if math.isfinite(total) else gradients.nonfinite()
    else:
        norms, total, nonfinite = [math.nan] * len(gradients.values), math.nan, []
    health = GradHealth(total, not nonfinite, nonfinite)
    health.norms = {name: norms[place] for name, place in gradients.places}
    return health


@untraced
@torch.no_grad()
def clip_grad_norm_(
    parameters: nn.Module | Tensor | Iterable[Tensor | tuple[str, Tensor]],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales gradients in place to a total norm of at most `max_norm`, and returns the norm before.

    The norm is float32, or float64 if a gradient is or if float32 cannot hold it. Finite gradients
    are never zeroed by an overflow. Given a module or (name, parameter) pairs, `error_if_nonfinite`
    uses their names. `foreach` has no effect.

    >>> weight = torch.zeros(1_000_000, dtype=torch.float16, requires_grad=True)
    >>> weight.grad = torch.full_like(weight, 100)
    >>> aft.clip_grad_norm_(weight, max_norm=1.0)
    tensor(100000.)
    """
    refuse_tracing("clip_grad_norm_")
    max_norm, order = float(max_norm), float(norm_type)
    if not max_norm >= 0:
        raise ValueError(f"max_norm is {max_norm}, but must be 0 or more")
    named = list(_named_entries(parameters))
    if not named and isinstance(parameters, types.GeneratorType):
        warnings.warn("`parameters` is an empty generator, so nothing is clipped", stacklevel=1)
    pairs = ((str(name), parameter.grad) for name, parameter in named)
    gradients = _Gradients(
        (name, grad) for name, grad in pairs if grad is not None and grad.numel()
    )
    clip = _clip_on_engine if gradients.are_on_engine else _clip_on_devices
    return clip(gradients, max_norm, order, error_if_nonfinite)


def _clip_on_engine(
    gradients: _Gradients, max_norm: float, order: float, is_strict: bool
) -> Tensor:
    def total_norm(tensors: list[Tensor]) -> float:
        return _gradient_norms.joined(gradients.norms(order, tensors), order)

    norm = total_norm(gradients.values)
    doubles = any(each.dtype in _DOUBLES for each in gradients.values)
    # Only doubles can be finite and yet have an infinite norm.
    overflowed = doubles and norm == math.inf
    shrunk = total_norm([each * _SHRINK for each in gradients.values]) if overflowed else norm
    if is_strict and not math.isfinite(shrunk):
        _refuse_nonfinite(gradients, order)
    # A tiny factor is applied in two steps, since PyTorch would round it to float32 first.
    if overflowed:
        factors = [_SHRINK, max_norm / shrunk]
    else:
        factor = max_norm / (norm + 1e-6)
        factors = [_SHRINK, factor / _SHRINK] if factor < _SHRINK else [factor]
    if not math.prod(factors) >= 1:
        for factor in factors:
            # Given a number, `mul_` would make and convert a tensor anew for each gradient.
            single, double = (
                torch.tensor(factor, dtype=t, device="cpu") for t in (torch.float32, torch.float64)
            )
            for gradient in gradients.tensors:
                gradient.mul_(single if gradient.dtype == torch.float32 else double)
    wide = doubles or torch.finfo(torch.float32).max < norm < math.inf
    return torch.tensor(norm, dtype=torch.float64 if wide else torch.float32, device="cpu")


def _clip_on_devices(
    gradients: _Gradients, max_norm: float, order: float, is_strict: bool
) -> Tensor:
    norm: Tensor = torch.linalg.vector_norm(
        _gradient_norms.on_devices(gradients.values, order), order
    )
    if is_strict and gradients.have_values and not norm.isfinite():
        _refuse_nonfinite(gradients, order)
    factor = (max_norm / (norm + 1e-6)).clamp(max=1)
    for gradient in gradients.tensors:
        local = gradient.to_local() if is_distributed(gradient) else gradient  # type: ignore[attr-defined]
        local.mul_(factor.to(local.device))
    return norm if any(each.dtype in _DOUBLES for each in gradients.values) else norm.float()


def _refuse_nonfinite(gradients: _Gradients, order: float) -> NoReturn:
    shapes = {name: tuple(gradients.tensors[place].shape) for name, place in gradients.places}
    culprits = [f"gradient {name} of shape {shapes[name]}" for name in gradients.nonfinite()]
    more = f" and {len(culprits) - 3} more" if len(culprits) > 3 else ""
    cause = f"NaN or infinity is in {', '.join(culprits[:3])}{more}" if culprits else "it overflows"
    raise RuntimeError(
        f"The total norm of order {order} for gradients from `parameters` is non-finite, so it "
        f"cannot be clipped: {cause}. To scale the gradients by it anyway, set "
        "`error_if_nonfinite=False`"
    )


def _named_entries(source: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(source, nn.Module):
        source = source.named_parameters()
    elif isinstance(source, Tensor):
        source = [source]
    for position, entry in enumerate(source):
        yield entry if isinstance(entry, tuple) else (position, entry)


def _named_gradients(source: Any) -> Iterator[tuple[str, Tensor]]:
    if isinstance(source, Mapping):
        source = ((str(key), tensor) for key, tensor in source.items())
    for position, (name, tensor) in enumerate(_named_entries(source)):
        # Two gradients in a tuple would pass as a name and a tensor, and the first go unchecked.
        if isinstance(name, Tensor) and not (_is_parameter(name) and not _is_parameter(tensor)):
            raise TypeError(f"entry {position} is a tuple of tensors, not a (name, tensor) pair")
        if _is_parameter(tensor):
            tensor = tensor.grad
        if tensor is not None:
            yield str(name), tensor


def _is_parameter(entry: object) -> bool:
    if not isinstance(entry, Tensor) or not entry.is_leaf:
        return False
    return entry.requires_grad or isinstance(entry, nn.Parameter) or entry.grad is not None


def _dense_values(gradient: Tensor, name: str) -> Tensor:
    if isinstance(gradient, Tensor) and gradient.is_sparse:
        gradient = gradient.coalesce().values()  # Entries with the same index add up.
    check_tensor(gradient, f"gradient {name}")
    if gradient.dtype not in NUMPY_DTYPES:
        raise NotImplementedError(f"gradient {name} has the unsupported dtype {gradient.dtype}")
    return gradient


def _elements(tensor: Tensor) -> tuple[Any, ...]:
    """The same for tensors at one address that show the same elements, in any order or shape."""
    span = sum(
        (size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    is_dense = span + 1 == tensor.numel()
    axes = () if is_dense else sorted(zip(tensor.stride(), tensor.shape, strict=True))
    return tensor.dtype, tensor.numel(), *axes

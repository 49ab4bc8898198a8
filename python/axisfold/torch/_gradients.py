"""The norm of a model's gradients: to watch it, and to clip it."""

import math
import types
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor, nn

from axisfold import _core
from axisfold.torch import _gradient_norms, _scaling_in_place
from axisfold.torch._gradient_norms import SHRINK
from axisfold.torch._tensors import (
    DOUBLES,
    NUMPY_DTYPES,
    check_tensor,
    has_values,
    is_plain_cpu,
    refuse_tracing,
    untraced,
)


class _Health(NamedTuple):
    total_norm: float
    finite: bool
    nonfinite: list[str]


class GradHealth(_Health):
    """`norms` has each gradient's own norm, by name. It is not a part of the tuple."""

    norms: Mapping[str, float] = types.MappingProxyType({})


class _Gradients:
    """Checked gradients, from entries of a name, a gradient, and its parameter if that is known.

    A parameter that is listed several times counts once, at its first place. Any other entry counts
    for itself, even if it shares its memory: autograd may give several parameters one buffer.
    """

    def __init__(self, entries: Iterable[tuple[str, Tensor, Tensor | None]]) -> None:
        self.places: list[tuple[str, int]] = []  # Each name, and its index in the lists below.
        self.tensors: list[Tensor] = []
        self.values: list[Tensor] = []  # As `tensors`, but a sparse one's stored values.
        self.are_on_engine = True
        seen: dict[int, int] = {}
        # The list keeps each parameter alive, so that no other is given its id.
        for name, gradient, parameter in list(entries):
            place = len(self.tensors)
            if parameter is not None:
                place = seen.setdefault(id(parameter), place)
            self.places.append((name, place))
            if place < len(self.tensors):
                continue
            values = _dense_values(gradient, name)
            if not is_plain_cpu(values):
                self.are_on_engine = False
            elif not _core.can_read_tensor(values):
                raise NotImplementedError(f"gradient {name} has no memory of its own to read")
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
        # Python's floats hold a norm that overflowed on a device without float64.
        rows = _gradient_norms.on_devices(tensors, order).tolist()
        return [shrunk / SHRINK if norm == math.inf else norm for norm, shrunk in rows]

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
    """Checks a model's gradients for NaN and infinity, and finds their norms.

    Args:
        model_or_tensors: A module, a tensor, a mapping, or an iterable of tensors or (name, tensor)
            pairs. Unnamed tensors go by their position. A parameter, a leaf that requires or has a
            grad, and a tensor that retains its grad stand for their `.grad`; other tensors are
            taken to be gradients. None is left out.

    Returns:
        The named tuple of `total_norm`, whether all are `finite`, and the `nonfinite` names. Its
        attribute `norms` has each gradient's own norm.

    Examples:
        >>> gradients = {"a": torch.tensor([3.0, 4.0]), "b": torch.tensor([torch.inf])}
        >>> health = aft.grad_health(gradients)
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
    """Scales gradients in place, to a total norm of at most `max_norm`.

    Finite gradients are never zeroed by an overflow.

    Args:
        parameters: A module, a tensor, or an iterable of tensors or (name, tensor) pairs.
        max_norm: The greatest total norm that is left as it is.
        norm_type: The order of the norm.
        error_if_nonfinite: Raises if the norm is NaN or infinite, with the names of any named
            parameters at fault.
        foreach: It has no effect.

    Returns:
        The total norm before clipping. It is float32, or float64 if a gradient is or if float32
        cannot hold it.

    Examples:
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
    gradients = _Gradients(
        (str(name), gradient, parameter)
        for name, parameter in named
        if (gradient := parameter.grad) is not None and gradient.numel()
    )
    clip = _clip_on_engine if gradients.are_on_engine else _clip_on_devices
    return clip(gradients, max_norm, order, error_if_nonfinite)


def _clip_on_engine(
    gradients: _Gradients, max_norm: float, order: float, is_strict: bool
) -> Tensor:
    def total_norm(tensors: list[Tensor]) -> float:
        return _gradient_norms.joined(gradients.norms(order, tensors), order)

    norm = total_norm(gradients.values)
    doubles = any(each.dtype in DOUBLES for each in gradients.values)
    # Only doubles can be finite and yet have an infinite norm.
    overflowed = doubles and norm == math.inf
    shrunk = total_norm([each * SHRINK for each in gradients.values]) if overflowed else norm
    if is_strict and not math.isfinite(shrunk):
        _refuse_nonfinite(gradients, order)
    # A tiny factor is applied in two steps, since PyTorch would round it to float32 first.
    if overflowed:
        factors = [SHRINK, max_norm / shrunk]
    else:
        factor = max_norm / (norm + 1e-6)
        factors = [SHRINK, factor / SHRINK] if factor < SHRINK else [factor]
    if not math.prod(factors) >= 1:
        # Given a number, `mul_` would make and convert a tensor anew for each gradient.
        single, double = (
            [torch.tensor(factor, dtype=dtype, device="cpu") for factor in factors]
            for dtype in (torch.float32, torch.float64)
        )
        _scaling_in_place.scale(
            gradients.tensors, lambda each: single if each.dtype == torch.float32 else double
        )
    wide = doubles or torch.finfo(torch.float32).max < norm < math.inf
    return torch.tensor(norm, dtype=torch.float64 if wide else torch.float32, device="cpu")


def _clip_on_devices(
    gradients: _Gradients, max_norm: float, order: float, is_strict: bool
) -> Tensor:
    norms = _gradient_norms.on_devices(gradients.values, order)
    norm, shrunk = _gradient_norms.joined_rows(norms, order).unbind()
    if is_strict and gradients.have_values and not shrunk.isfinite():
        _refuse_nonfinite(gradients, order)
    doubles = any(each.dtype in DOUBLES for each in gradients.values)
    factors = [(max_norm / (norm + 1e-6)).clamp(max=1)]
    # As on the engine, but to ask whether the norm overflowed would wait for it.
    if doubles or norm.dtype == torch.float32:
        overflowed = norm.isinf()
        first = torch.ones_like(norm).masked_fill(overflowed, SHRINK if max_norm < math.inf else 1)
        second = max_norm / shrunk if max_norm < math.inf else 1
        factors = [first, torch.where(overflowed, second, factors[0])]
    if gradients.have_values:
        # PyTorch would round a factor of rank 0 to the gradient's dtype, in which it may be 0.
        _scaling_in_place.scale(
            gradients.tensors,
            lambda each: [factor.to(each.device).view([1] * each.dim()) for factor in factors],
        )
    return norm if doubles else norm.float()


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


def _named_gradients(source: Any) -> Iterator[tuple[str, Tensor, Tensor | None]]:
    if isinstance(source, Mapping):
        source = ((str(key), tensor) for key, tensor in source.items())
    for position, (name, tensor) in enumerate(_named_entries(source)):
        # Two gradients in a tuple would pass as a name and a tensor, and the first go unchecked.
        if isinstance(name, Tensor) and not (_is_parameter(name) and not _is_parameter(tensor)):
            raise TypeError(f"entry {position} is a tuple of tensors, not a (name, tensor) pair")
        gradient, parameter = (tensor.grad, tensor) if _is_parameter(tensor) else (tensor, None)
        if gradient is not None:
            yield str(name), gradient, parameter


def _is_parameter(entry: object) -> bool:
    if not isinstance(entry, Tensor):
        return False
    if not entry.is_leaf:
        return entry.retains_grad
    return entry.requires_grad or isinstance(entry, nn.Parameter) or entry.grad is not None


def _dense_values(gradient: Tensor, name: str) -> Tensor:
    if isinstance(gradient, Tensor) and gradient.is_sparse:
        gradient = gradient.coalesce().values()  # Entries with the same index add up.
    check_tensor(gradient, f"gradient {name}")
    if gradient.dtype not in NUMPY_DTYPES:
        raise NotImplementedError(f"gradient {name} has the unsupported dtype {gradient.dtype}")
    return gradient

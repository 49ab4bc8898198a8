"""Statistics of tensors that arrive in batches."""

from __future__ import annotations

import copy
import itertools
from typing import Any

import torch
from torch import Tensor

import axisfold
from axisfold._arrays import Array
from axisfold.torch._tensors import (
    NUMPY_DTYPES,
    calls_engine,
    can_read,
    check_tensor,
    gathered,
    has_values,
    refuse_tracing,
    stored_values,
)

_Names = tuple[str | None, ...]


class Moments:
    """`axisfold.Moments` for tensors: the count, mean and spread along `dim`, batch by batch.

    The state lives in the CPU's memory, to which a batch on another device is copied. Results are
    float64 tensors there, without gradients. As in PyTorch, the correction is 1 unless given.

    Examples:
        >>> moments = aft.Moments(dim=0).update(torch.tensor([[1.0], [2.0]]))
        >>> moments.update(torch.tensor([[6.0]])).var()
        tensor([7.], dtype=torch.float64)
    """

    # Pickles name the class by its public path.
    __module__ = "axisfold.torch"
    # The dimensions' names so far, in the versions of PyTorch that have named tensors.
    _names: _Names = ()

    def __init__(self, dim: int | tuple[int, ...] | None = None, *, skip_nan: bool = False) -> None:
        # To PyTorch an empty `dim` means every dimension, and to NumPy none.
        is_empty = isinstance(dim, tuple | list) and not dim
        self._moments = axisfold.Moments(None if is_empty else dim, skip_nan=skip_nan)

    @calls_engine
    def update(
        self, batch: Tensor, *, where: Tensor | None = None, weights: Tensor | None = None
    ) -> Moments:
        """Takes in a batch, and returns this object. A call that raises changes nothing."""
        refuse_tracing("Moments")
        names = self._names
        for name, tensor in ("batch", batch), ("where", where), ("weights", weights):
            names = _agreed(names, getattr(tensor, "names", ()), name)
        self._moments.update(
            _values(batch, "batch"),
            where=True if where is None else _values(where, "where"),
            weights=None if weights is None else _values(weights, "weights"),
        )
        self._names = names
        return self

    @calls_engine
    def merge(self, other: Moments | axisfold.Moments) -> Moments:
        """Takes in all that `other` has seen, and returns this object."""
        names = _agreed(self._names, other._names if isinstance(other, Moments) else (), "other")
        self._moments.merge(other._moments if isinstance(other, Moments) else other)
        self._names = names
        return self

    @property
    def count(self) -> Tensor:
        """The number of values behind each output, as int64."""
        return _as_tensor(self._moments.count)

    @property
    def weight(self) -> Tensor:
        """The sum of those values' weights."""
        return _as_tensor(self._moments.weight)

    def mean(self) -> Tensor:
        """The mean, or NaN where there are no values."""
        return _as_tensor(self._moments.mean())

    def var(self, correction: float | None = 1) -> Tensor:
        """The squared deviations, over the weight less `correction`."""
        return _as_tensor(self._moments.var(1 if correction is None else correction))

    def std(self, correction: float | None = 1) -> Tensor:
        """The standard deviation, also where the variance would overflow."""
        return _as_tensor(self._moments.std(1 if correction is None else correction))

    def __copy__(self) -> Moments:
        """A copy that shared the state would change with every later batch."""
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        return f"Moments(count={self.count}, mean={self.mean()}, std={self.std()})"


def _agreed(known: _Names, given: _Names, name: str) -> _Names:
    """Dimensions are paired from the last, so as in PyTorch their names must match from there."""
    if not any(given):
        return known
    pairs = [*itertools.zip_longest(reversed(known), reversed(given))][::-1]
    names = tuple(ours or theirs for ours, theirs in pairs)
    named = [each for each in names if each]
    if any(a and b and a != b for a, b in pairs) or len(set(named)) < len(named):
        raise ValueError(
            f"{name} has the dimensions {given}, but the data has {known}: reorder them with "
            "align_to or align_as"
        )
    return names


def _values(tensor: Any, name: str) -> Array:
    check_tensor(tensor, name)
    if tensor.dtype not in NUMPY_DTYPES:
        raise NotImplementedError(f"{name} has the unsupported dtype {tensor.dtype}")
    if not has_values(tensor):
        raise ValueError(f"{name} is a meta or fake tensor, and has no values to take in")
    whole = gathered(tensor).cpu().resolve_neg()
    if not can_read(whole):
        raise NotImplementedError(f"{name} is a {type(tensor).__name__} with no memory of its own")
    return stored_values(whole)


def _as_tensor(values: Any) -> Tensor:
    return torch.as_tensor(values, device="cpu")

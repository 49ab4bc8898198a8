"""The norm of each of many gradients: on the engine, or on their devices and across their ranks."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from axisfold import _core
from axisfold.torch import _npu, _scaled
from axisfold.torch._tensors import is_distributed, without_partial_sums

# A power of two, so that scaling by it is exact. It brings any norm of doubles back into range.
SHRINK = 2.0**-64


def on_engine(gradients: list[Tensor], order: float) -> list[float]:
    """The norm of each gradient. All are CPU tensors that the engine can read."""
    if order in (1, 2, math.inf):
        return _core.tensor_norms(gradients, order)
    return [float(_local_norms(each, order)[0]) if each.numel() else 0.0 for each in gradients]


def joined(norms: Sequence[float], order: float) -> float:
    """The norm of norms."""
    # `hypot` of a NaN and an infinity is infinite, but the norm must be NaN.
    if order == 2 and not any(map(math.isnan, norms)):
        return math.hypot(*norms)
    return on_engine([torch.tensor(norms, dtype=torch.float64, device="cpu")], order)[0]


def on_devices(gradients: list[Tensor], order: float) -> Tensor:
    """A row for each: its norm, and its norm times `SHRINK`, which is finite if the gradient is.

    They are on the first one's device, and wait for no device. DTensors take one collective for
    each sharded axis of each mesh, however many they are.
    """
    norms: list[Tensor] = []
    alike: defaultdict[tuple[Any, ...], list[int]] = defaultdict(list)
    for position, gradient in enumerate(gradients):
        if is_distributed(gradient):
            sharded: Any = without_partial_sums(gradient)
            gradient = sharded.to_local()
            is_split = tuple(not each.is_replicate() for each in sharded.placements)
            alike[sharded.device_mesh, is_split].append(position)
        norms.append(_local_norms(gradient, order))
    for (mesh, is_split), positions in alike.items():
        found = _across_shards(torch.stack([norms[i] for i in positions]), mesh, is_split, order)
        for position, norm in zip(positions, found, strict=True):
            norms[position] = norm
    first = norms[0]
    return torch.stack([norm.to(first.device, first.dtype) for norm in norms])


def joined_rows(norms: Tensor, order: float) -> Tensor:
    """The norm of norms, along the first axis."""
    return torch.mul(*_scaled.norm_in_units(norms, order, (0,)))[0]


def _local_norms(gradient: Tensor, order: float) -> Tensor:
    if not gradient.numel():  # The shard of a rank that got no rows.
        nothing = math.inf if order < 0 else 0
        return gradient.new_full((2,), nothing, dtype=_scaled.widest_float(gradient))
    if order == 2 and (size := _npu.root_mean_square(gradient)) is not None:
        root = math.sqrt(gradient.numel())
        return torch.stack([size * root, size * (root * SHRINK)])
    norm, unit = (each.view(1) for each in _scaled.norm_in_units(gradient, order, ()))
    return torch.cat([norm * unit, norm * (unit * SHRINK)])


def _across_shards(norms: Tensor, mesh: Any, is_split: tuple[bool, ...], order: float) -> Tensor:
    from torch.distributed.tensor import DTensor, Replicate, Shard

    placements = [Shard(0) if splits else Replicate() for splits in is_split]
    by_shard = DTensor.from_local(norms.unsqueeze(0), mesh, placements).full_tensor()
    # The norm of order 0 is a count, and counts add up.
    return joined_rows(by_shard, order or 1)

"""The norm of each of many gradients: on the engine, or on their devices and across their ranks."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from axisfold import _core
from axisfold.torch._tensors import is_distributed


def on_engine(gradients: list[Tensor], order: float) -> list[float]:
    """Each is a CPU tensor that the engine can read."""
    if order in (1, 2, math.inf):
        return _core.tensor_norms(gradients, order)
    return [_of_another_order(gradient, order) for gradient in gradients]


def joined(norms: Sequence[float], order: float) -> float:
    """The norm of norms."""
    # `hypot` of a NaN and an infinity is infinite, but the norm must be NaN.
    if order == 2 and not any(map(math.isnan, norms)):
        return math.hypot(*norms)
    return on_engine([torch.tensor(norms, dtype=torch.float64, device="cpu")], order)[0]


def _of_another_order(tensor: Tensor, order: float) -> float:
    if not tensor.numel():
        return 0.0
    if math.isinf(order) and not tensor.is_complex():
        return float(torch.linalg.vector_norm(tensor, order))
    sizes = tensor.to(torch.promote_types(tensor.dtype, torch.float64)).abs()
    # Powers of numbers up to 1 cannot overflow.
    peak = float(sizes.max())
    unit = peak if order > 0 and 0 < peak < math.inf else 1.0
    return unit * float(torch.linalg.vector_norm(sizes.div_(unit), order))


def on_devices(gradients: list[Tensor], order: float) -> Tensor:
    """On the first one's device, without waiting for any.

    DTensors take one collective for each sharded axis of each mesh, however many they are.
    """
    norms: list[Tensor] = []
    alike: defaultdict[tuple[Any, ...], list[int]] = defaultdict(list)
    for position, gradient in enumerate(gradients):
        if is_distributed(gradient):
            sharded = _without_partial_sums(gradient)
            gradient = sharded.to_local()
            is_split = tuple(not each.is_replicate() for each in sharded.placements)
            alike[sharded.device_mesh, is_split].append(position)
        norms.append(_local_norm(gradient, order))
    for (mesh, is_split), positions in alike.items():
        found = _across_shards(torch.stack([norms[i] for i in positions]), mesh, is_split, order)
        for position, norm in zip(positions, found, strict=True):
            norms[position] = norm
    first = norms[0]
    return torch.stack([norm.to(first.device, first.dtype) for norm in norms])


def _local_norm(gradient: Tensor, order: float) -> Tensor:
    # Apple's GPUs have no float64.
    wide = torch.float32 if gradient.device.type == "mps" else torch.float64
    if not gradient.numel():  # The shard of a rank that got no rows.
        return gradient.new_full((), math.inf if order < 0 else 0, dtype=wide)
    dtype = torch.promote_types(gradient.dtype, wide)
    norm: Tensor = torch.linalg.vector_norm(gradient, order, dtype=dtype)
    return norm


def _without_partial_sums(gradient: Any) -> Any:
    from torch.distributed.tensor import Replicate

    if not any(each.is_partial() for each in gradient.placements):
        return gradient
    placements = [Replicate() if each.is_partial() else each for each in gradient.placements]
    return gradient.redistribute(placements=placements)


def _across_shards(norms: Tensor, mesh: Any, is_split: tuple[bool, ...], order: float) -> Tensor:
    from torch.distributed.tensor import DTensor, Replicate, Shard

    placements = [Shard(0) if splits else Replicate() for splits in is_split]
    by_shard = DTensor.from_local(norms.unsqueeze(0), mesh, placements).full_tensor()
    # The norm of order 0 is a count, and counts add up.
    whole: Tensor = torch.linalg.vector_norm(by_shard, order or 1, dim=0)
    return whole

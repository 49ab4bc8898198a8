"""What the ranks of a process group tell each other about a batch.

Every rank receives every rank's state and merges them in rank order, on the engine. So all ranks
arrive at the same bits, as long as their CPUs all have, or all lack, a fused multiply-add.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor

from axisfold import _core
from axisfold.torch._tensors import calls_engine, stored_values

# None is a process on its own. The class is missing from builds without torch.distributed.
Group: TypeAlias = "dist.ProcessGroup | None"


class ChannelMoments(NamedTuple):
    """Per channel, in float64: the mean and the biased variance of `size` values."""

    size: int
    mean: Tensor
    var: Tensor


def resolve(group: Group) -> Group:
    """The group to talk to, given a module's `process_group`."""
    if not (dist.is_available() and dist.is_initialized()):
        return None
    size = dist.get_world_size(group)
    if size < 0:
        raise ValueError(f"rank {dist.get_rank()} is not a member of this layer's process_group")
    return None if size == 1 else group or dist.group.WORLD


def batch_moments(x: Tensor, group: Group) -> ChannelMoments:
    """The moments of the whole group's batch. They take one collective."""
    if group is not None:
        size, mean, var = _merged_over(group, x)
    else:
        size, (mean, var) = x.numel() // x.shape[1], _core.channel_moments(x)
    if size == 0:
        return ChannelMoments(0, torch.zeros_like(mean), torch.zeros_like(var))
    return ChannelMoments(size, mean, var)


@calls_engine
def _merged_over(group: Group, x: Tensor) -> ChannelMoments:
    local = _core.Moments((0, *range(2, x.dim())), False)
    local.update(stored_values(x))
    # The stored form has the same length on every rank, also on one with an empty batch.
    stored = torch.frombuffer(bytearray(local.to_bytes()), dtype=torch.uint8)
    merged, *others = (_core.Moments(row.numpy().tobytes()) for row in gather(stored, group))
    for other in others:
        merged.merge(other)
    mean, var = map(torch.from_numpy, (merged.mean(), merged.spread(0, False)))
    return ChannelMoments(int(merged.count()[0]), mean, var)


def total(values: Tensor, group: Group) -> Tensor:
    """The sum over the group. It takes one collective, and its backward pass one more."""
    return values if group is None else _GroupTotal.apply(values, group)


class _GroupTotal(torch.autograd.Function):
    apply: Callable[..., Tensor]

    @staticmethod
    def forward(ctx: Any, values: Tensor, group: Group) -> Tensor:
        ctx.group = group
        return reduce(torch.add, gather(values.contiguous(), group))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return total(grads[0], ctx.group), None


def gather(values: Tensor, group: Group) -> list[Tensor]:
    """Each rank's `values`, in rank order and without gradients."""
    rows = list(values.new_empty((dist.get_world_size(group), *values.shape)))
    dist.all_gather(rows, values, group)
    return rows

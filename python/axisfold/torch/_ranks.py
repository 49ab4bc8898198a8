"""What the ranks of a process group tell each other about a batch.

Every rank receives every rank's state and merges them in rank order, on the engine. So all ranks
arrive at the same bits, as long as their CPUs all have, or all lack, a fused multiply-add.
"""

from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
import torch.distributed as dist

import axisfold
from axisfold import _core
from axisfold._arrays import Array

# None is a process on its own. The class is missing from builds without torch.distributed.
Group: TypeAlias = "dist.ProcessGroup | None"


class ChannelMoments(NamedTuple):
    """Per channel: the mean and the biased variance of `size` values."""

    size: int
    mean: Array
    var: Array


def resolve(group: Group) -> Group:
    """The group to talk to, given a module's `process_group`."""
    if not (dist.is_available() and dist.is_initialized()):
        return None
    size = dist.get_world_size(group)
    if size < 0:
        raise ValueError(f"rank {dist.get_rank()} is not a member of this layer's process_group")
    return None if size == 1 else group or dist.group.WORLD


def batch_moments(x: Array, group: Group) -> ChannelMoments:
    """The moments of the whole group's [outer, channels, inner] batch, for one collective."""
    if group is not None:
        size, mean, var = _merged_over(group, x)
    else:
        size = x.shape[0] * x.shape[2]
        var, mean = axisfold.var_mean(x, (0, 2), dtype=np.float64)
    if size == 0:
        return ChannelMoments(0, np.zeros_like(mean), np.zeros_like(var))
    return ChannelMoments(size, mean, var)


def _merged_over(group: Group, x: Array) -> ChannelMoments:
    local = _core.Moments((0, 2), False)
    local.update(x)
    # The stored form has the same length on every rank, also on one with an empty batch.
    stored = np.frombuffer(bytearray(local.to_bytes()), np.uint8)
    merged, *others = (_core.Moments(row.tobytes()) for row in _gather(stored, group))
    for other in others:
        merged.merge(other)
    return ChannelMoments(int(merged.count()[0]), merged.mean(), merged.spread(0, False))


def total(values: Array, group: Group) -> Array:
    """The sum over the group, for one collective."""
    return values if group is None else reduce(np.add, _gather(values, group))


def _gather(values: Array, group: Group) -> Array:
    rows = np.empty((dist.get_world_size(group), *values.shape), values.dtype)
    dist.all_gather(list(torch.from_numpy(rows)), torch.from_numpy(values), group)
    return rows

"""What the ranks of a process group tell each other about a batch.

Every rank receives every rank's numbers and adds them in rank order, in float64 NumPy arithmetic,
whose rounding is the same on any CPU. So all ranks arrive at the same bits.
"""

from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
import torch.distributed as dist

import axisfold
from axisfold._arrays import Array

# None is a process on its own. The class is missing from builds without torch.distributed.
Group: TypeAlias = "dist.ProcessGroup | None"


class ChannelMoments(NamedTuple):
    """Per channel: the mean and the sum of squared deviations of `size` values."""

    size: int
    mean: Array
    m2: Array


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
    channels = x.shape[1]
    count = x.size // channels
    if count:
        var, mean = axisfold.var_mean(x, (0, 2), dtype=np.float64)
        local = ChannelMoments(count, mean, var * count)
    else:
        local = ChannelMoments(0, np.zeros(channels), np.zeros(channels))
    if group is None:
        return local
    rows = _gather(np.concatenate([[local.size], local.mean, local.m2]), group)
    return reduce(_merge, (ChannelMoments(int(row[0]), *np.split(row[1:], 2)) for row in rows))


def total(values: Array, group: Group) -> Array:
    """The sum over the group, for one collective."""
    return values if group is None else reduce(np.add, _gather(values, group))


def _merge(a: ChannelMoments, b: ChannelMoments) -> ChannelMoments:
    if not (a.size and b.size):
        return a if a.size else b
    count, gap = a.size + b.size, b.mean - a.mean
    share = b.size / count
    return ChannelMoments(count, a.mean + gap * share, a.m2 + b.m2 + gap * gap * (a.size * share))


def _gather(values: Array, group: Group) -> Array:
    rows = np.empty((dist.get_world_size(group), *values.shape))
    dist.all_gather(list(torch.from_numpy(rows)), torch.from_numpy(values), group)
    return rows

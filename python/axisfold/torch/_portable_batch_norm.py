"""Batch norm by the statistics of a whole group's batch, in PyTorch's own operators."""

from typing import Any

import torch
from torch import Tensor

from axisfold.torch import _ranks
from axisfold.torch._normalize import Channels
from axisfold.torch._tensors import has_values, is_distributed


def normalize(
    x: Tensor, channels: Channels, share: float, eps: float, group: _ranks.Group
) -> Tensor:
    weight, bias, running_mean, running_var = channels
    if is_distributed(x):
        group = None  # A DTensor is the whole batch already.
    elif group is None or not has_values(x):
        # Not the function in `nn.functional`, which a converted layer intercepts.
        options = True, share, eps, torch.backends.cudnn.enabled
        return torch.batch_norm(x, weight, bias, running_mean, running_var, *options)
    axes, wide = (0, *range(2, x.dim())), x.to(torch.promote_types(x.dtype, torch.float32))
    sums = wide.sum(axes, keepdim=True)
    count = torch.full_like(sums, x.numel() // x.shape[1])
    if group is not None:
        sums, count = _ranks.total(torch.stack([sums, count]), group)
    mean = sums / count.clamp(min=1)
    squares = _ranks.total((wide - mean).square().sum(axes, keepdim=True), group)
    y = _affine(wide - mean, torch.rsqrt(squares / count.clamp(min=1) + eps), weight, bias)
    with torch.no_grad():
        for running, value in (running_mean, mean), (running_var, squares / (count - 1)):
            if running is not None:
                before = _beside(running, mean)
                # Asking whether the batch is too small would wait for the device.
                after = torch.where(count > 1, before + share * (value - before), before).flatten()
                running.copy_(after if is_distributed(running) else _whole(after))
    return y.to(x.dtype)


def normalize_by_running(x: Tensor, channels: Channels, eps: float) -> Tensor:
    """For a DTensor, which not every version of PyTorch's `batch_norm` takes."""
    weight, bias, mean, var = channels
    assert mean is not None
    assert var is not None
    invstd = torch.rsqrt(_beside(var, x) + eps)
    return _affine(x - _beside(mean, x), invstd, weight, bias).to(x.dtype)


def _affine(gaps: Tensor, invstd: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    y = gaps * (invstd if weight is None else invstd * _beside(weight, gaps))
    return y if bias is None else y + _beside(bias, gaps)


def _beside(per_channel: Tensor, x: Any) -> Tensor:
    """Ready to broadcast against `x`. Beside a DTensor, a plain tensor is the same on all ranks."""
    if is_distributed(x) and not is_distributed(per_channel):
        per_channel = type(x).from_local(per_channel, x.device_mesh)
    return per_channel.view(1, -1, *[1] * (x.dim() - 2))


def _whole(x: Any) -> Tensor:
    whole: Tensor = x.full_tensor() if is_distributed(x) else x
    return whole

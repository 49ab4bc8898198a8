"""Batch norm by the statistics of a whole group's batch, in PyTorch's own operators."""

import math
from typing import Any

import torch
from torch import Tensor

from axisfold.torch import _ranks, _scaled
from axisfold.torch._normalize import Channels, check_size
from axisfold.torch._tensors import gathered, has_values, is_distributed


def normalize(
    x: Tensor, channels: Channels, share: float, eps: float, group: _ranks.Group
) -> tuple[Tensor, bool]:
    """The output, and whether the batch had any values."""
    if is_distributed(x):  # It is the whole batch already.
        return normalize_centered(x, channels, share, eps, None)
    if group is not None and has_values(x):
        return normalize_centered(x, channels, share, eps, group)
    if has_values(x):
        check_size(x.numel() // x.shape[1], x)
    # Not the function in `nn.functional`, which a converted layer intercepts.
    options = True, share, eps, torch.backends.cudnn.enabled
    return torch.batch_norm(x, *channels, *options), bool(x.numel())


def normalize_centered(
    x: Tensor, channels: Channels, share: float, eps: float, group: _ranks.Group
) -> tuple[Tensor, bool]:
    """As `normalize`, by a formula that stays accurate for any mean and any spread."""
    weight, bias, running_mean, running_var = channels
    learns = any(each is not None and each.requires_grad for each in (weight, bias))
    if group is not None and learns and torch.is_grad_enabled():
        # Another rank's x may need a gradient, and then that rank waits for this one's share.
        x = x if x.requires_grad else x.detach().requires_grad_()
    batch = _scaled.center(x, (0, *range(2, x.dim())), group=group)
    size = x.numel() // x.shape[1]
    if group is not None and size < 2:  # Only such a rank needs to wait for its device.
        size = int(batch.terms.flatten()[0])
    check_size(size, x)
    variance, unit = batch.squares / batch.terms.clamp(min=1), batch.unit
    # In the larger of the two units, neither the variance nor eps overflows.
    ratio = unit / unit.clamp(min=math.sqrt(eps))
    floor = (math.sqrt(eps) / unit.clamp(min=math.sqrt(eps))).square()
    invstd = ratio * torch.rsqrt(variance * ratio.square() + floor)
    y = _affine(batch.gaps - batch.offset, invstd, weight, bias)
    if size and share:
        with torch.no_grad():
            unbiased = batch.squares / (batch.terms - 1) * unit * unit
            for running, value in (running_mean, batch.mean()), (running_var, unbiased):
                if running is not None:
                    before = _beside(running, value).to(value.dtype)
                    after = ((1 - share) * before + share * value).flatten()
                    running.copy_(after if is_distributed(running) else gathered(after))
    return y.to(x.dtype), size > 0


def normalize_by_running(x: Tensor, channels: Channels, eps: float) -> Tensor:
    """For a DTensor, which not every version of PyTorch's `batch_norm` takes."""
    weight, bias, mean, var = channels
    assert mean is not None
    assert var is not None
    wide = _scaled.widest_float(x)
    invstd = torch.rsqrt(_beside(var, x).to(wide) + eps)
    return _affine(x.to(wide) - _beside(mean, x), invstd, weight, bias).to(x.dtype)


def _affine(gaps: Tensor, invstd: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    y = gaps * (invstd if weight is None else invstd * _beside(weight, gaps))
    return y if bias is None else y + _beside(bias, gaps)


def _beside(per_channel: Tensor, x: Any) -> Tensor:
    """Ready to broadcast against `x`. Beside a DTensor, a plain tensor is the same on all ranks."""
    if is_distributed(x) and not is_distributed(per_channel):
        per_channel = type(x).from_local(per_channel, x.device_mesh)
    return per_channel.view(1, -1, *[1] * (x.dim() - 2))

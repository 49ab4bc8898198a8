"""Batch norm whose statistics span the ranks of a process group."""

from typing import Any, cast

import torch
from torch import Tensor, fx, nn

from axisfold import _core
from axisfold._arrays import as_float
from axisfold.torch import _normalize, _npu_batch_norm, _portable_batch_norm, _ranks
from axisfold.torch._normalize import Channels
from axisfold.torch._tensors import (
    FLOATS,
    can_read,
    check_tensor,
    is_distributed,
    is_traced,
    untraced,
)


# Libraries that freeze or initialize batch norms look for nn.SyncBatchNorm or for nn.BatchNorm2d.
# The base is the latter, because DistributedDataParallel refuses the former on the CPU.
class SyncBatchNorm(nn.BatchNorm2d):
    """`nn.SyncBatchNorm` for tensors of shape (N, C, ...) on any device, the CPU among them.

    In training, the statistics are those of all ranks in `process_group` (by default, the world)
    and have the same bits on each. Every rank must run each forward and backward pass, but batches
    may be uneven or empty. Without `torch.distributed`, it is plain batch norm.

    Examples:
        >>> layer = aft.SyncBatchNorm(1, momentum=None)
        >>> _ = layer(torch.tensor([[1.0], [3.0]]))
        >>> layer.running_mean, layer.running_var
        (tensor([2.]), tensor([2.]))
    """

    # Pickles name the class by its public path.
    __module__ = "axisfold.torch"
    # True for a converted subclass, whose calls of `batch_norm` are answered in `_subclasses`.
    _axisfold_is_intercepted = False

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: _ranks.Group = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype)
        self.process_group = process_group
        if not bias:
            self.register_parameter("bias", None)

    def reset_parameters(self) -> None:
        """Resets the running statistics, the weight to 1 and the bias to 0."""
        self.reset_running_stats()
        for parameter, value in (self.weight, 1), (self.bias, 0):
            if parameter is not None:
                nn.init.constant_(parameter, value)

    def forward(self, input: Tensor) -> Tensor:
        if isinstance(input, fx.Proxy):
            return as_one_node(self, input)
        if self._axisfold_is_intercepted:
            return super().forward(input)
        channels = Channels(self.weight, self.bias, self.running_mean, self.running_var)
        features, eps = self.num_features, self.eps
        if not self.training and channels.running_mean is not None:
            _check_batch(input, channels, features)
            return normalize_by_running(input, channels, eps)
        group = _ranks.resolve(self.process_group) if self.training else None
        if not (self.training and self.track_running_stats):
            untracked = Channels(channels.weight, channels.bias, None, None)
            return normalize_by_batch(input, untracked, features, 0, eps, group)[0]
        batches, share = self.num_batches_tracked, self.momentum
        if share is None:
            share = 0 if batches is None or batches.is_meta else 1 / (float(batches) + 1)
        output, has_counted = normalize_by_batch(input, channels, features, share, eps, group)
        if has_counted and batches is not None:
            batches.add_(1)
        return output

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() < 2:
            raise ValueError(f"input has shape {tuple(input.shape)}, but must be (N, C, ...)")


def as_one_node(layer: nn.Module, *args: Any, **kwargs: Any) -> Tensor:
    """Keeps a layer whole in a graph of `torch.fx`, which does that only for PyTorch's own."""
    tracer = args[0].tracer
    path = tracer.path_of_module(layer)
    if not path:
        raise NotImplementedError("torch.fx traces a SyncBatchNorm only inside another module")
    # The tracer has recorded the hooks already, and a call of the module would run them again.
    if has_hooks(layer):
        return cast(Tensor, tracer.create_proxy("call_method", "forward", (layer, *args), kwargs))
    return cast(Tensor, tracer.create_proxy("call_module", path, args, kwargs))


def has_hooks(layer: nn.Module) -> bool:
    return any(hooks for name, hooks in vars(layer).items() if name.endswith("_hooks"))


def _check_batch(input: Tensor, channels: Channels, features: int) -> None:
    check_tensor(input, "input")
    if input.dim() < 2 or input.shape[1] != features or not features:
        raise ValueError(
            f"input has shape {tuple(input.shape)}, but must be (N, C, ...) with "
            f"C = num_features = {features}, and above 0"
        )
    dtype, device, shape = input.dtype, input.device, (features,)
    if dtype not in FLOATS:
        raise NotImplementedError(f"input has dtype {dtype}, but must be a real float")
    dtypes = dtype, torch.float64 if dtype == torch.float64 else torch.float32
    for name, tensor in zip(Channels._fields, channels, strict=True):
        if tensor is None:
            continue
        if tensor.device != device:
            raise ValueError(f"input is on device {device}, but {name} is on {tensor.device}")
        if tensor.shape != shape:
            raise ValueError(f"{name} has shape {tuple(tensor.shape)}, but must be {shape}")
        if tensor.dtype not in dtypes:
            raise RuntimeError(f"input has dtype {dtype}, but {name} has {tensor.dtype}")


def normalize_by_running(input: Tensor, channels: Channels, eps: float) -> Tensor:
    if is_distributed(input):
        return _portable_batch_norm.normalize_by_running(input, channels, eps)
    weight, bias, mean, var = channels
    return nn.functional.batch_norm(input, mean, var, weight, bias, eps=eps)


@untraced
def normalize_by_batch(
    input: Tensor, channels: Channels, features: int, share: Any, eps: Any, group: _ranks.Group
) -> tuple[Tensor, bool]:
    """The output, and whether the batch counts as one that the running statistics have seen."""
    share, eps = as_float(share, "momentum"), as_float(eps, "eps")
    if not eps > 0:
        raise ValueError(f"eps is {eps}, but must be above 0")
    is_readable = _core.is_usual_batch(input, channels, features)
    if not is_readable:
        _check_batch(input, channels, features)
        others = (each for each in channels if each is not None)
        is_readable = can_read(input) and all(can_read(t) and not t.is_neg() for t in others)
    step = input, channels, share, eps, group
    if is_readable and not is_traced():
        return _normalize.normalize(*step) or _portable_batch_norm.normalize_centered(*step)
    if _npu_batch_norm.serves(input, channels):
        return _npu_batch_norm.normalize(*step)
    return _portable_batch_norm.normalize(*step)

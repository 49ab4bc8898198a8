"""From a model's batch norms to synchronized ones, and back.

A layer changes its class and stays the same object, so it keeps its hooks, buffers and children.
"""

import copy
from typing import Any, cast

from torch import nn

from axisfold.torch import _ranks, _subclasses
from axisfold.torch._batch_norm import SyncBatchNorm, has_hooks

_ANY_BATCH_NORM = cast(type[nn.Module], nn.BatchNorm2d.__base__)
_PLAIN_LAYERS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
_STOCK_LAYERS = (*_PLAIN_LAYERS, nn.SyncBatchNorm, _ANY_BATCH_NORM, SyncBatchNorm)
_LAZY_LAYERS = (nn.LazyBatchNorm1d, nn.LazyBatchNorm2d, nn.LazyBatchNorm3d)


class BatchNorm(nn.BatchNorm2d):
    """PyTorch's plain batch norm, for input of any rank from 2."""

    # Pickles name the class by its public path.
    __module__ = "axisfold.torch"
    _check_input_dim = SyncBatchNorm._check_input_dim


def convert_sync_batchnorm(module: nn.Module, process_group: _ranks.Group = None) -> nn.Module:
    """Makes each batch-norm layer in `module` a `SyncBatchNorm`, and returns the result.

    The model keeps its function, its hooks and its tensors, so an optimizer stays valid. A layer
    for which that is impossible is refused by name, and then nothing changes.

    Examples:
        >>> model = aft.convert_sync_batchnorm(torch.nn.Sequential(torch.nn.BatchNorm2d(8)))
        >>> type(model[0]).__name__
        'SyncBatchNorm'
    """
    module = _unless_lone_layer(module)
    classes = {
        layer: _synchronized_class(layer, name or "module")
        for name, layer in module.named_modules()
        if isinstance(layer, (_ANY_BATCH_NORM, *_LAZY_LAYERS))
    }
    for layer, synchronized in classes.items():
        if type(layer) in _PLAIN_LAYERS:
            vars(layer)["_axisfold_plain_class"] = type(layer)
        vars(layer)["process_group"] = process_group
        layer.__class__ = synchronized
    return module


def revert_sync_batchnorm(module: nn.Module) -> nn.Module:
    """Gives each `SyncBatchNorm` in `module` the class that it had, and returns the result.

    One that never was a plain layer becomes a `BatchNorm`, which takes input of any rank.

    Examples:
        >>> model = aft.convert_sync_batchnorm(torch.nn.Sequential(torch.nn.BatchNorm1d(8)))
        >>> type(aft.revert_sync_batchnorm(model)[0]).__name__
        'BatchNorm1d'
    """
    module = _unless_lone_layer(module)
    layers = {name: m for name, m in module.named_modules() if isinstance(m, SyncBatchNorm)}
    for name, layer in layers.items():
        own = _subclasses.own_class(layer)
        if own is not SyncBatchNorm and issubclass(own, SyncBatchNorm):
            raise NotImplementedError(
                f"{name or 'module'} is a {own.__name__}, which derives from SyncBatchNorm and so "
                "has no plain form"
            )
    for layer in layers.values():
        own = _subclasses.own_class(layer)
        plain = vars(layer).pop("_axisfold_plain_class", BatchNorm)
        del layer.process_group
        vars(layer).pop("_axisfold_was_tried", None)
        layer.__class__ = plain if own is SyncBatchNorm else own
    return module


def _unless_lone_layer(module: nn.Module) -> nn.Module:
    """The module to change: `module`, or for a lone stock layer, a copy that shares its tensors."""
    if type(module) not in _STOCK_LAYERS or has_hooks(module):
        return module
    twin = copy.copy(module)
    vars(twin).update({k: v.copy() for k, v in vars(module).items() if isinstance(v, dict | set)})
    return twin


def _synchronized_class(layer: Any, name: str) -> type:
    kind = f"{name} is a {type(layer).__name__}"
    if isinstance(layer, _LAZY_LAYERS):
        raise ValueError(f"{name} is a lazy layer with no size yet: run the model once first")
    if "forward" in vars(layer):
        raise NotImplementedError(f"{kind} whose forward was replaced: convert the model first")
    if type(layer) in (*_STOCK_LAYERS, BatchNorm):
        return SyncBatchNorm
    if isinstance(layer, SyncBatchNorm):
        return type(layer)
    if isinstance(layer, nn.SyncBatchNorm):
        raise NotImplementedError(
            f"{kind}, which derives from nn.SyncBatchNorm and so cannot train on the CPU: convert "
            "the model that has plain batch norms"
        )
    return _subclasses.synchronized_class(layer, kind)

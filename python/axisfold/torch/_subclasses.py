"""Synchronizes a batch norm that has a class of its own, such as one with an activation.

Its own `forward` still runs, and the calls of `batch_norm` in that are answered by the group's.
Whatever this adds to the class is named so that it hides none of the class's own attributes.
"""

import functools
from typing import Any

from torch import Tensor, fx, nn

from axisfold.torch import _ranks
from axisfold.torch._batch_norm import SyncBatchNorm, as_one_node, normalize_by_batch
from axisfold.torch._interception import Call, Findings, Interception, Ordinals, probe, probe_call
from axisfold.torch._tensors import untraced


class _Synchronized:
    """The first base of a converted layer. Its own class and `SyncBatchNorm` are the other two."""

    _axisfold_is_intercepted = True
    _axisfold_was_tried = False

    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], fx.Proxy):
            return as_one_node(self, *args, **kwargs)
        if self.training:
            return _forward_in_training(self, *args, **kwargs)
        return self._axisfold_class.forward(self, *args, **kwargs)

    def __reduce_ex__(self: Any, _protocol: Any) -> tuple[Any, ...]:
        return new_layer, (self._axisfold_class, self._axisfold_per_sample), self.__getstate__()


@untraced
def _forward_in_training(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
    own, per_sample = layer._axisfold_class, layer._axisfold_per_sample
    if per_sample is None and not layer._axisfold_was_tried:
        _try_first_batch(layer, args, kwargs)

    def normalize(call: Call) -> Tensor | None:
        if len(call.x) == 1 and _is_instance_norm(layer, call):
            return None
        group, features = _ranks.resolve(layer.process_group), call.x.shape[1]
        return normalize_by_batch(call.x, call.channels, features, call.share, call.eps, group)[0]

    with Interception(normalize) as interception:
        output = own.forward(layer, *args, **kwargs)
    if per_sample is None and not interception.has_seen_batch_norm:
        raise NotImplementedError(
            f"the forward of {own.__name__} does not call batch_norm, so it cannot be synchronized"
        )
    return output


def _try_first_batch(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """For a forward that conversion could not try. It takes two samples to see them mix."""
    if args and isinstance(args[0], Tensor) and args[0].dim() and len(args[0]) > 1:
        own = layer._axisfold_class
        found = probe_call(layer, own.forward, args[0].shape, args[1:], kwargs)
        _refuse_mixing(found, f"this layer is a {own.__name__}")
        layer._axisfold_was_tried = True


def _refuse_mixing(found: Findings | None, description: str) -> None:
    if found is not None and found.mixes_samples:
        raise NotImplementedError(
            f"{description} whose forward takes statistics of the batch without batch_norm, so it "
            "cannot be synchronized"
        )


def _is_instance_norm(layer: Any, call: Call) -> bool:
    """An instance norm folds the batch into the channels, and must not be synchronized.

    With a single sample, the shape of its call is that of a batch norm, so more is needed to tell.
    """
    if layer._axisfold_per_sample is not None:
        return call.ordinal in layer._axisfold_per_sample
    if call.x.shape[1] == layer.num_features:
        return call.channels.running_mean is not layer.running_mean
    return bool(call.x.shape[1] > layer.num_features)


def own_class(layer: nn.Module) -> type:
    own: type = vars(type(layer)).get("_axisfold_class", type(layer))
    return own


def synchronized_class(layer: nn.Module, description: str) -> type:
    found = probe(layer)
    _refuse_mixing(found, description)
    return _class_for(own_class(layer), None if found is None else found.per_sample)


def new_layer(own: type, per_sample: Ordinals | None) -> Any:
    """Pickles name this function."""
    return object.__new__(_class_for(own, per_sample))


@functools.cache
def _class_for(own: type, per_sample: Ordinals | None) -> type:
    facts = {"_axisfold_class": own, "_axisfold_per_sample": per_sample}
    bases = _Synchronized, own, SyncBatchNorm
    return type(f"Sync{own.__name__}", bases, facts | {"__module__": "axisfold.torch"})

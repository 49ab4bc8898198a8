# mypy: allow-untyped-calls
"""Registers the reductions as `torch.ops.axisfold.*`."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.library import Library, fallthrough_kernel

from axisfold.torch import _autograd, _derivatives, _kernels
from axisfold.torch._requests import SIGNATURES, parse
from axisfold.torch._tensors import calls_engine, untraced

# The operators last as long as this object does.
_library = Library("axisfold", "DEF")


def _on_cpu(name: str, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _kernels.compute(parse(name, x, *args, **kwargs), x)


def _on_fake(name: str, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _kernels.allocate(parse(name, x, *args, **kwargs), x)


def _on_batch(
    name: str, _info: Any, batch_dims: tuple[Any, ...], x: Tensor, *args: Any, **kwargs: Any
) -> tuple[Any, Any]:
    x = x.movedim(batch_dims[0], 0)
    sample = torch.empty(x.shape[1:], dtype=x.dtype, device="meta")
    request = parse(name, sample, *args, **kwargs)
    dim, keepdim = [axis + 1 for axis in request.axes], request.keepdim
    if x.dim() == 1:  # A batch of scalars: an empty `dim` would reduce the batch.
        x, dim, keepdim = x.unsqueeze(1), [1], False
    results = getattr(torch.ops.axisfold, name)(x, dim=dim, keepdim=keepdim, **request.options)
    return results, 0


def _register() -> None:
    for name, signature in SIGNATURES.items():
        path = f"axisfold::{name}"
        _library.define(name + signature.schema, tags=[torch.Tag.pt2_compliant_tag])
        _library.impl(name, partial(calls_engine(_on_cpu), name), "CPU")
        torch.library.register_fake(path, partial(_on_fake, name), lib=_library)
        torch.library.register_vmap(path, partial(_on_batch, name), lib=_library)
        if signature.differentiable:
            _derivatives.rules_for(signature.operator)  # A missing rule stops the import.
            record = partial(untraced(_autograd.record), name)
            _library.impl(name, record, "Autograd", with_keyset=True)
        else:
            _library.impl(name, fallthrough_kernel, "Autograd")
        # The dispatcher would copy a lazily negated or conjugated tensor. The kernels need no copy.
        _library.impl(name, fallthrough_kernel, "Negative")
        _library.impl(name, fallthrough_kernel, "Conjugate")


_register()
operators = torch.ops.axisfold

# mypy: allow-untyped-calls
"""Registers the reductions as `torch.ops.axisfold.*`, and says where a call is to run."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import DispatchKey, DispatchKeySet, Tensor
from torch.library import Library, fallthrough_kernel

from axisfold.torch import _derivatives, _kernels, _npu, _portable
from axisfold.torch._requests import SIGNATURES, parse
from axisfold.torch._tensors import is_differentiated, is_distributed, untraced

# The operators last as long as this object does.
_library = Library("axisfold", "DEF")
# With these alone, no mode, transform or tensor subclass stands between autograd and the kernel.
_PLAIN_KEYS = DispatchKeySet(DispatchKey.CPU) | DispatchKeySet(DispatchKey.AutogradCPU)


def call(name: str, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    if (x.is_cpu and not is_distributed(x)) or _npu.may_serve(name, x):
        return getattr(torch.ops.axisfold, name).default(x, *args, **kwargs)
    return _on_any_device(name, x, *args, **kwargs)


def _parsed(name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """The request, and then its tensors."""
    return parse(name, *args, **kwargs), *args[: SIGNATURES[name].inputs]


def _on_cpu(name: str, *args: Any, **kwargs: Any) -> Any:
    return _kernels.compute(*_parsed(name, *args, **kwargs))


def _on_any_device(name: str, *args: Any, **kwargs: Any) -> Any:
    return _portable.compute(*_parsed(name, *args, **kwargs))


def _on_npu(name: str, *args: Any, **kwargs: Any) -> Any:
    parsed = _parsed(name, *args, **kwargs)
    found = _npu.reduce(name, *args, **kwargs)
    return _portable.compute(*parsed) if found is None else found


def _on_fake(name: str, *args: Any, **kwargs: Any) -> Any:
    return _kernels.allocate(*_parsed(name, *args, **kwargs))


def _on_batch(
    name: str, _info: Any, batch_dims: tuple[Any, ...], *args: Any, **kwargs: Any
) -> tuple[Any, Any]:
    count = SIGNATURES[name].inputs
    inputs = [
        x.unsqueeze(0) if batch_dim is None else x.movedim(batch_dim, 0)
        for x, batch_dim in zip(args[:count], batch_dims, strict=False)
    ]
    samples = [torch.empty(x.shape[1:], dtype=x.dtype, device="meta") for x in inputs]
    request = parse(name, *samples, *args[count:], **kwargs)
    dim, keepdim = [axis + 1 for axis in request.axes], request.keepdim
    if inputs[0].dim() == 1:  # A batch of scalars: an empty `dim` would reduce the batch.
        inputs, dim, keepdim = [x.unsqueeze(1) for x in inputs], [1], False
    operator = getattr(torch.ops.axisfold, name)
    return operator(*inputs, dim=dim, keepdim=keepdim, **request.options), 0


def _find_recorder() -> Callable[..., Any]:
    """Only `_autograd` leans on private names of PyTorch, and the face can do without it."""
    try:
        from axisfold.torch._autograd import record
    except (ImportError, AttributeError) as error:
        warnings.warn(
            f"axisfold.torch cannot join the autograd of PyTorch {torch.__version__} ({error}), so "
            "reductions that are differentiated or transformed run on PyTorch's own operators",
            RuntimeWarning,
            stacklevel=1,
        )
        return lambda name, _keys, *args, **kwargs: _on_any_device(name, *args, **kwargs)
    return record


def _on_autograd(
    kernel: Callable[..., Any],
    record: Callable[..., Any],
    inputs: int,
    keys: DispatchKeySet,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if keys == _PLAIN_KEYS and not any(map(is_differentiated, args[:inputs])):
        return kernel(*args, **kwargs)
    return record(keys, *args, **kwargs)


def _register() -> None:
    recorder = _find_recorder()
    for name, signature in SIGNATURES.items():
        path = f"axisfold::{name}"
        kernel = _kernels.native_kernel(name, partial(_on_cpu, name))
        _library.define(name + signature.schema, tags=[torch.Tag.pt2_compliant_tag])
        _library.impl(name, kernel, "CPU")
        _library.impl(name, partial(_on_any_device, name), "CompositeExplicitAutograd")
        _library.impl(name, untraced(partial(_on_npu, name)), "PrivateUse1")
        torch.library.register_fake(path, partial(_on_fake, name), lib=_library)
        torch.library.register_vmap(path, partial(_on_batch, name), lib=_library)
        if signature.differentiable:
            _derivatives.rules_for(signature.operator)  # A missing rule stops the import.
            record = partial(
                untraced(_on_autograd), kernel, partial(recorder, name), signature.inputs
            )
            _library.impl(name, record, "Autograd", with_keyset=True)
        else:
            _library.impl(name, fallthrough_kernel, "Autograd")
        # The dispatcher would copy a lazily negated or conjugated tensor. The kernels need no copy.
        _library.impl(name, fallthrough_kernel, "Negative")
        _library.impl(name, fallthrough_kernel, "Conjugate")


_register()

"""Multiplies tensors in place, so that memory which several of them show is multiplied once."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from torch import Tensor

from axisfold.torch._tensors import is_plain, local_shard


def scale(tensors: Sequence[Tensor], factors_for: Callable[[Tensor], Sequence[Tensor]]) -> None:
    """Autograd may give several parameters one buffer as their gradient, or parts of one."""
    apart = tensors
    tangled: list[Tensor] = []
    if not _are_plainly_apart(tensors):
        apart, tangled = _sort_by_overlap([local_shard(tensor) for tensor in tensors])
    # Each of these is worked out before any is written, so overlapping ones write equal values.
    products = [math.prod(factors_for(tensor), start=tensor) for tensor in tangled]
    steps = [(tensor, factor) for tensor in apart for factor in factors_for(tensor)]
    # No bytecode runs between these writes, and so no signal handler: Ctrl-C leaves all or none.
    list(
        itertools.chain(map(Tensor.copy_, tangled, products), itertools.starmap(Tensor.mul_, steps))
    )


def _are_plainly_apart(tensors: Sequence[Tensor]) -> bool:
    """The usual case, told in a third of the time that `_sort_by_overlap` takes."""
    if set(map(type, tensors)) != {Tensor} or not all(map(Tensor.is_contiguous, tensors)):
        return False
    starts = [*map(Tensor.data_ptr, tensors)]
    ends = [start + tensor.nbytes for start, tensor in zip(starts, tensors, strict=True)]
    return all(map(operator.le, sorted(ends), sorted(starts)[1:]))


def _sort_by_overlap(tensors: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """Those that share no element, and those that may. Of equal views, only one is kept."""
    apart: list[Tensor] = []
    tangled, spans = [], {}
    for tensor in tensors:
        if tensor.is_sparse or not is_plain(tensor):  # There is no telling where its elements lie.
            tangled.append(tensor)
        elif tensor.numel():
            start, length, layout = tensor.data_ptr(), tensor.numel(), None
            if not tensor.is_contiguous():
                tensor = _without_repeats(tensor)
                length = _length(tensor)
                if length != tensor.numel() or not _is_one_to_one(tensor):
                    layout = tensor.shape, tensor.stride()
            spans[start, start + length * tensor.itemsize, tensor.dtype, layout] = tensor
    for run in _overlapping_runs(spans):
        is_apart = len(run) == 1 and (run[0].is_contiguous() or _is_one_to_one(run[0]))
        (apart if is_apart else tangled).extend(run)
    return apart, tangled


def _overlapping_runs(spans: dict[tuple[Any, ...], Tensor]) -> Iterator[list[Tensor]]:
    """A key starts with the first address of its tensor, and the one after the last."""
    run: list[Tensor] = []
    run_end = 0
    for (start, end, *_), tensor in sorted(spans.items(), key=lambda item: item[0][0]):
        if run and start >= run_end:
            yield run
            run = []
        run.append(tensor)
        run_end = max(run_end, end)
    if run:
        yield run


def _without_repeats(tensor: Tensor) -> Tensor:
    """PyTorch refuses to write to an expanded tensor."""
    return tensor[tuple(slice(None if stride else 1) for stride in tensor.stride())]


def _length(tensor: Tensor) -> int:
    """How many elements its memory spans."""
    return 1 + sum(
        (n - 1) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )


def _is_one_to_one(tensor: Tensor) -> bool:
    """Whether each axis steps over all that lies inside it, which one from `unfold` does not."""
    length = 1
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1 and stride < length:
            return False
        length += (size - 1) * stride
    return True

"""The speed of axisfold.torch, as ratios of times from interleaved rounds in one process."""

import argparse
import math
import os
import statistics
import time
from collections.abc import Callable

# Before OpenMP loads. The scheduler may otherwise keep PyTorch's threads on one core, which would
# flatter every ratio.
os.environ.setdefault("OMP_PROC_BIND", "true")

import floor
import numpy as np
import torch
import workloads
from torch import Tensor, nn

import axisfold.torch as aft

ROUNDS = 9
Call = Callable[[], object]


def seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def compare(*calls: Call, before: Call | None = None, span: float = 0.02) -> list[float]:
    """The median time of each call. `before` runs ahead of every one, and is not timed."""

    def one_round(call: Call) -> float:
        times: list[float] = []
        while sum(times) < span:
            if before:
                before()
            times.append(seconds(call))
        return statistics.median(times)

    rounds = [[one_round(call) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def variance_speedups(work: workloads.Workload) -> tuple[float, float]:
    """With calls back to back, and with one of PyTorch's threaded operators between them."""
    array = work.make()
    if work.dtype == "bfloat16":
        x = torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    else:
        x = torch.from_numpy(array)
    torch.testing.assert_close(aft.var(x, work.axes), torch.var(x, work.axes))
    calls = (lambda: torch.var(x, work.axes), lambda: aft.var(x, work.axes))
    other = torch.zeros(1 << 18)
    theirs, ours = compare(*calls)
    theirs_mixed, ours_mixed = compare(*calls, before=lambda: other.add_(1))
    print(
        f"  {work.name:46} {theirs * 1e3:7.2f} ms {ours * 1e3:6.2f} ms "
        f"{theirs / ours:6.1f}x {theirs_mixed / ours_mixed:6.1f}x"
    )
    return theirs / ours, theirs_mixed / ours_mixed


def variance() -> None:
    print("torch.var, aft.var, the speed-up, and the speed-up between PyTorch's threaded operators")
    chosen = [
        work
        for work in workloads.load()
        # torch.var takes no integers.
        if work.op == "var" and work.nbytes >= 4 * workloads.MIB and "float" in work.dtype
    ]
    alone, mixed = map(statistics.geometric_mean, zip(*map(variance_speedups, chosen), strict=True))
    print(f"aft.var: {alone:.1f}x torch.var, {mixed:.1f}x alternating (target: 10 or more)\n")


def gpt2_shapes() -> list[tuple[int, ...]]:
    width = 768
    norm = [(width,), (width,)]
    linears = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    block = [*norm, *norm, *linears, *(shape[1:] for shape in linears)]
    return [(50257, width), (1024, width), *block * 12, *norm]


def gradient_health() -> None:
    shapes = gpt2_shapes()
    sizes = [math.prod(shape) for shape in shapes]
    # One buffer, so that the floor reads the very same bytes in a single call.
    flat = torch.empty(sum(sizes)).uniform_(-1, 1)
    gradients = [part.view(shape) for part, shape in zip(flat.split(sizes), shapes, strict=True)]
    read, ours, theirs = compare(
        floor.reader(flat.numpy()),
        lambda: aft.grad_health(gradients),
        lambda: nn.utils.get_total_norm(gradients),
        span=0.05,
    )
    print(
        f"{len(gradients)} tensors, {len(flat) / 1e6:.0f}M elements: read {read * 1e3:.1f} ms, "
        f"grad_health {ours * 1e3:.1f} ms, PyTorch's get_total_norm {theirs * 1e3:.1f} ms"
    )
    print(f"grad_health: {ours / read:.2f}x the read floor (target: 1.5 or less)\n")


def step_ratio(shape: tuple[int, ...], layout: torch.memory_format, dtype: torch.dtype) -> float:
    x = torch.randn(shape).to(dtype, memory_format=layout).requires_grad_()
    dy = torch.randn_like(x)

    def step(layer: nn.Module) -> Callable[[], tuple[Tensor, ...]]:
        return lambda: torch.autograd.grad(layer(x), [x, *layer.parameters()], dy)

    theirs, ours = compare(step(nn.BatchNorm2d(shape[1])), step(aft.SyncBatchNorm(shape[1])))
    name = f"{dtype} {'x'.join(map(str, shape))} {layout}".replace("torch.", "")
    print(f"  {name:46} {theirs * 1e3:7.2f} ms {ours * 1e3:6.2f} ms {ours / theirs:6.2f}x")
    return ours / theirs


def batch_norm() -> None:
    print("nn.BatchNorm2d and SyncBatchNorm, forward and backward in one process, and their ratio")
    stages = [(32, 64, 56, 56), (32, 128, 28, 28), (32, 256, 14, 14), (32, 512, 7, 7)]  # ResNet-18
    layouts = torch.contiguous_format, torch.channels_last
    for dtype in torch.float32, torch.bfloat16:
        ratios = [step_ratio(shape, layout, dtype) for layout in layouts for shape in stages]
        print(
            f"SyncBatchNorm, {dtype}: {statistics.geometric_mean(ratios):.2f}x nn.BatchNorm2d's "
            f"time, {max(ratios):.2f}x at worst (target: 1.25 or less)"
        )
    step_ratio((2, 16, 8, 8), torch.contiguous_format, torch.float32)  # The fixed cost of a step.


if __name__ == "__main__":
    parts = {part.__name__: part for part in (variance, gradient_health, batch_norm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads\n")
    for part in [parts[only]] if only else parts.values():
        part()

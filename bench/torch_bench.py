"""The speed of axisfold.torch, as ratios of times from interleaved rounds in one process."""

import argparse
import itertools
import math
import os
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial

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
    print(f"aft.var: {alone:.1f}x torch.var, {mixed:.1f}x alternating\n")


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
    print(f"grad_health: {ours / read:.2f}x the read floor\n")


def under_override(call: Call, repeats: int) -> tuple[float, float]:
    """The time of a call without and with `override()`."""

    def one_round() -> float:
        call()
        times = (seconds(lambda: [call() for _ in range(repeats)]) for _ in range(7))
        return statistics.median(times) / repeats

    rounds = []
    for _ in range(ROUNDS):
        theirs = one_round()
        with aft.override():
            rounds.append((theirs, one_round()))
    theirs, ours = map(statistics.median, zip(*rounds, strict=True))
    return theirs, ours


def policy_step() -> Call:
    """An update of a small policy network: normalized advantages, a check, and clipping."""
    network = nn.Sequential(
        nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 4)
    )
    states, rewards = torch.randn(64, 8), torch.randn(64, 1)

    def step() -> None:
        advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-8)
        logits = network(nn.functional.normalize(states))
        assert logits.isfinite().all()
        network.zero_grad()
        torch.autograd.backward((logits.log_softmax(1) * advantages).mean())
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)

    return step


def override() -> None:
    print("Microseconds without and with override()")
    functions: list[Callable[[Tensor], object]] = [torch.all, torch.var, torch.linalg.vector_norm]
    warnings.filterwarnings("ignore", ".*degrees of freedom")
    print(f"  {'elements':>10}{'all':>22}{'var':>22}{'norm':>22}")
    over = 0
    for size in sorted([2, 3000, 30_000, 300_000, *(10**power for power in range(8))]):
        x = torch.randn(size)
        inputs = zip(functions, (x < 99, x, x), strict=True)
        pairs = [
            under_override(partial(f, each), 1 + 200_000 // (size + 1000)) for f, each in inputs
        ]
        over += sum(ours > 1.1 * theirs + 1e-6 for theirs, ours in pairs)
        print(
            f"  {size:10}", *(f"{theirs * 1e6:11.1f} {ours * 1e6:9.1f}" for theirs, ours in pairs)
        )
    print(f"Calls that take over 1.1 times as long, plus 1 µs: {over}")

    adapters = [nn.Parameter(torch.zeros(shape)) for shape in [(8, 768), (768, 8)] * 96]
    for each in adapters:
        each.grad = torch.randn_like(each)
    # Each call clips a little more than the last, so that none can skip the scaling.
    limits = (1000 * 0.9999**call for call in itertools.count())

    def clip(function: Callable[..., object]) -> Call:
        return lambda: function(adapters, next(limits))

    for name, call in (
        ("policy network", policy_step()),
        ("192 LoRA gradients", clip(nn.utils.clip_grad_norm_)),
    ):
        theirs, ours = under_override(call, 5)
        print(f"{name}: {theirs * 1e6:.0f} us, {ours / theirs:.2f}x that under override()")
    theirs, ours = compare(clip(nn.utils.clip_grad_norm_), clip(aft.clip_grad_norm_))
    print(f"192 LoRA gradients: aft.clip_grad_norm_ takes {ours / theirs:.2f}x PyTorch's time\n")


def additions() -> None:
    print("PyTorch's way and ours, on float32 [64, 256, 256], and the speed-up")
    x, dims = torch.randn(64, 256, 256), (0, 2)
    norm = torch.linalg.vector_norm
    pairs: dict[str, tuple[Call, Call]] = {
        "all_finite": (lambda: x.isfinite().all(), lambda: aft.all_finite(x)),
        "nanmean": (lambda: x.nanmean(dims), lambda: aft.nanmean(x, dims)),
        "aminmax": (lambda: (x.amin(dims), x.amax(dims)), lambda: aft.aminmax(x, dims)),
        "norm 1": (lambda: norm(x, 1), lambda: aft.vector_norm(x, 1)),
        "norm inf": (lambda: norm(x, math.inf), lambda: aft.vector_norm(x, math.inf)),
    }
    few = torch.randn(10)
    pairs["var of 10 elements"] = (lambda: torch.var(few), lambda: aft.var(few))
    for name, calls in pairs.items():
        theirs, ours = compare(*calls)
        print(f"  {name:20} {theirs * 1e6:9.1f} us {ours * 1e6:8.1f} us {theirs / ours:6.1f}x")
    print()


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
            f"time, {max(ratios):.2f}x at worst"
        )
    step_ratio((2, 16, 8, 8), torch.contiguous_format, torch.float32)  # The fixed cost of a step.


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (variance, additions, override, gradient_health, batch_norm)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads\n")
    for part in [parts[only]] if only else parts.values():
        part()

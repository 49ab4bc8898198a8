"""`var` in company: between other libraries' threaded calls, and beside other processes."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Barrier
from typing import Any

import numpy as np
from report import micros
from tables import table
from tqdm import tqdm

ROUNDS = 7
ROUND_SECONDS = 0.4
CONTENDERS = ["axisfold", "1 thread", "NumPy"]

Step = Callable[[], object]
Var = Callable[[Any], object]


def _normal(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def _after_matmul(var: Var) -> Step:
    a, w = _normal(512, 256), _normal(256, 256)
    return lambda: var(a @ w)


def _after_torch(var: Var) -> Step:
    import torch

    x = torch.from_numpy(_normal(512, 1024))
    return lambda: var(torch.tanh(x).numpy())


def _alone(var: Var) -> Step:
    x = _normal(512, 1024)
    return lambda: var(x)


@dataclass(frozen=True)
class Scene:
    title: str
    prepare: Callable[[Var], Step]
    processes: int = 1
    has_busy_neighbour: bool = False


SCENES = [
    Scene("`a @ w` of [512, 256] by [256, 256], then `var`", _after_matmul),
    Scene("`torch.tanh` of [512, 1024], then `var`", _after_torch),
    Scene("`var` of [512, 1024] beside a busy core", _alone, has_busy_neighbour=True),
    Scene("The same `var` in four processes at once", _alone, processes=4),
]


def _take_part(
    scene: Scene, barrier: Barrier, results: "SimpleQueue[dict[str, list[float]]]"
) -> None:
    """Times every contender in turn. All the processes of a scene change over together."""
    import axisfold as af

    steps = {name: scene.prepare(np.var if name == "NumPy" else af.var) for name in CONTENDERS}
    threads = af.get_num_threads()
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(ROUNDS):
        for name, step in steps.items():
            af.set_num_threads(1 if name == "1 thread" else threads)
            step()
            barrier.wait()
            end = (start := time.perf_counter()) + ROUND_SECONDS
            while start < end:
                step()
                times[name].append((now := time.perf_counter()) - start)
                start = now
    results.put(times)


def _keep_busy() -> None:
    while True:
        pass


def _play(scene: Scene) -> dict[str, list[float]]:
    context = multiprocessing.get_context("spawn")
    barrier, results = context.Barrier(scene.processes), context.SimpleQueue()
    processes = [
        context.Process(target=_take_part, args=(scene, barrier, results))
        for _ in range(scene.processes)
    ]
    processes += [context.Process(target=_keep_busy)] * scene.has_busy_neighbour
    try:
        for process in processes:
            process.start()
        each = [results.get() for _ in range(scene.processes)]
    finally:
        for process in processes:
            process.kill()
            process.join()
    return {name: [t for times in each for t in times[name]] for name in CONTENDERS}


def run() -> str:
    rows = []
    for scene in tqdm(SCENES, "company", leave=False):
        times = _play(scene)
        ours, alone, numpy = (statistics.fmean(times[name]) for name in CONTENDERS)
        tails = (micros(float(np.percentile(times[name], 99))) for name in CONTENDERS[:2])
        means = map(micros, (ours, alone, numpy))
        rows.append([scene.title, *means, " and ".join(tails), f"{ours / alone:.2f}x"])
    return table(["A step (means in µs)", *CONTENDERS, "99th percentiles", "Over 1 thread"], rows)

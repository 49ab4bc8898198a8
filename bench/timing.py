"""Times contenders in interleaved rounds, each in its own process."""

import math
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from contenders import PEERS, Array, Call
from workloads import Workload

ROUNDS = 21
ROUND_SECONDS = 0.008
# A peer this many times slower than the best peer decides nothing, and stops after 3 rounds.
FAR_BEHIND = 4

_Arena = TypeVar("_Arena", bound="Arena")


@dataclass(frozen=True)
class Contender:
    prepare: Callable[[Workload, Array], Call | None]
    environment: Mapping[str, str] = field(default_factory=dict)


def geometric_mean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(list(values))


def time_round(call: Call, seconds: float = ROUND_SECONDS) -> float:
    """The median time of a call, after two that wake the threads and fill the caches.

    A call that takes more than four times `seconds` is made only once, and that time counts.
    """
    start = time.perf_counter()
    call()
    if time.perf_counter() - start > 4 * seconds:
        return time.perf_counter() - start
    start = time.perf_counter()
    call()
    batch = range(math.ceil(50e-6 / (time.perf_counter() - start)))
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < 3:
        for _ in batch:
            call()
        times.append((time.perf_counter() - start) / len(batch))
    return statistics.median(times)


def _serve(contender: Contender, pipe: Connection) -> None:
    """Answers a workload with whether it can run it, and None with the time of one round."""
    os.environ.update(contender.environment)
    call = None
    while True:
        work = pipe.recv()
        if work is None:
            assert call is not None
            pipe.send(time_round(call))
            continue
        call = None  # Frees the last input first.
        call = contender.prepare(work, work.make())
        if call is not None:
            call()
        pipe.send(call is not None)


def _is_far_behind(name: str, rounds: Mapping[str, list[float]]) -> bool:
    peers = [min(times) for peer, times in rounds.items() if peer in PEERS]
    return name in PEERS and min(rounds[name]) > FAR_BEHIND * min(peers)


class Arena:
    """Only the process whose turn it is runs: the others are stopped, spinning threads and all."""

    def __init__(self, contenders: Mapping[str, Contender]) -> None:
        context = multiprocessing.get_context("spawn")
        self._workers = {}
        for name, contender in contenders.items():
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(contender, theirs), daemon=True)
            process.start()
            theirs.close()
            self._workers[name] = process, ours

    def __enter__(self: _Arena) -> _Arena:
        return self

    def __exit__(self, *_: object) -> None:
        for process, _pipe in self._workers.values():
            process.kill()
            process.join()

    def _ask(self, name: str, work: Workload | None) -> Any:
        process, pipe = self._workers[name]
        assert process.pid is not None
        os.kill(process.pid, signal.SIGCONT)
        pipe.send(work)
        answer = pipe.recv()
        os.kill(process.pid, signal.SIGSTOP)
        return answer

    def time(self, work: Workload, names: Iterable[str]) -> dict[str, float]:
        """Median seconds for each of `names` that has the operation."""
        return self.time_each(dict.fromkeys(names, work))

    def time_each(self, works: Mapping[str, Workload], count: int = ROUNDS) -> dict[str, float]:
        """The same, where each contender has its own workload."""
        rounds: dict[str, list[float]] = {
            name: [] for name, work in works.items() if self._ask(name, work)
        }
        for _ in range(count):
            for name, times in rounds.items():
                if len(times) < 3 or not _is_far_behind(name, rounds):
                    times.append(self._ask(name, None))
        return {name: statistics.median(times) for name, times in rounds.items()}

"""Chunks with many outputs and few terms, where the cost is that of the states."""

from functools import partial
from typing import Any

import numpy as np
from contenders import Array, Call
from tables import table
from timing import Arena, Contender
from workloads import Workload


def _on_dask(library: str, work: Workload, x: Array) -> Call:
    import dask.array as da

    import axisfold as af

    function: Any = getattr(af if library == "axisfold" else da, work.op)
    result = function(da.from_array(x, (1, -1, -1)), 0)
    np.testing.assert_allclose(result.compute(), getattr(x, work.op)(0), atol=1e-4)
    return lambda: result.compute()


def _moments(_work: Workload, frame: Array) -> Call:
    import axisfold as af

    moments = af.Moments(0).update(frame)
    return lambda: moments.update(frame)


def _welford(_work: Workload, frame: Array) -> Call:
    count, mean, squares = 0, np.zeros(frame.shape), np.zeros(frame.shape)

    def update() -> None:
        nonlocal count, mean, squares
        count += 1
        gap = frame - mean
        mean += gap / count
        squares += gap * (frame - mean)

    return update


def run() -> str:
    rows = []

    def add(title: str, arena: Arena, work: Workload, peer: str) -> None:
        ours, theirs = arena.time(work, ["axisfold", peer]).values()
        rows.append(
            [title, f"{ours * 1e3:.0f}", peer, f"{theirs * 1e3:.0f}", f"{theirs / ours:.1f}x"]
        )

    with Arena(
        {name: Contender(partial(_on_dask, name)) for name in ("axisfold", "Dask")}
    ) as arena:
        for op in ("sum", "mean", "std", "max"):
            work = Workload(op, "float32", (24, 721, 1440), (0,))
            add(f"`{op}` of float32 [24, 721, 1440] on Dask, one step a chunk", arena, work, "Dask")
    welford = "Welford in NumPy"
    with Arena({"axisfold": Contender(_moments), welford: Contender(_welford)}) as arena:
        for dtype in ("uint8", "float32"):
            work = Workload("var", dtype, (1, 1080, 1920), (0,))
            add(f"`Moments.update` with a {dtype} frame of 1080 by 1920", arena, work, welford)
    return table(["Call (times in ms)", "axisfold", "Peer", "Its time", "Speed-up"], rows)

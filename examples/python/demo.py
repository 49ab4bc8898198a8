"""Runs the four families of operators beside NumPy, on generated readings or on a .npy file."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import axisfold as af

Array = NDArray[Any]


def grid_readings() -> Array:
    """A year of minutes from 12 voltage sensors on a 110 kV line."""
    minutes = np.arange(525_600)[:, None]
    daily_cycle = 4 * np.sin(2 * np.pi * (minutes / 1440 + np.arange(12) / 12))
    noise = np.random.default_rng(0).normal(0, 4, daily_cycle.shape)
    return np.asarray(110_000 + daily_cycle + noise, np.float32)


def load(path: str) -> Array:
    try:
        x: Array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read {path} as a .npy array of numbers: {error}")
    if x.dtype.kind not in "biuf" or x.dtype.itemsize > 8 or x.size == 0:
        sys.exit(f"{path} holds {x.dtype} of shape {x.shape}; the demo needs some real numbers")
    return np.asarray(x)


def timed(call: Callable[[], Any]) -> tuple[Array, float]:
    """The result, and the best of three times in milliseconds."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return np.asarray(result), 1000 * min(times)


def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], precise: Any) -> None:
    print(f"\n{name}")
    for library, call in (("axisfold", ours), ("NumPy", theirs)):
        result, milliseconds = timed(call)
        same = (result == precise) | (np.isnan(result) & np.isnan(precise))
        error = np.where(same, 0, np.abs(result.astype(float) / precise - 1)).max()
        shown = " ".join(
            f"{value:.7g}" if result.dtype.kind == "f" else str(value) for value in result.flat[:3]
        )
        more = " ..." if result.size > 3 else ""
        print(f"  {library:9}{milliseconds:10.3f} ms   error {error:7.1e}   {shown}{more}")


def main() -> None:
    x = load(sys.argv[1]) if len(sys.argv) > 1 else grid_readings()
    x = x.reshape(-1, 1) if x.ndim < 2 else x
    axes = tuple(range(x.ndim - 1))
    wide = x.astype(np.float64)
    print(f"{x.dtype} array of shape {x.shape}, with a result for each index of the last axis.")
    print(f"Errors are relative, against NumPy in float64. Threads: {af.get_num_threads()}.")

    compare("all: no reading is zero", lambda: af.all(x, axes), lambda: x.all(axes), wide.all(axes))
    compare("var", lambda: af.var(x, axes), lambda: x.var(axes), wide.var(axes))
    compare(
        "norm",
        lambda: af.norm(x, axes),
        lambda: np.linalg.vector_norm(x, axis=axes),
        np.linalg.vector_norm(wide, axis=axes),
    )

    # Eight devices each report the sums of their share of the data.
    shares = np.array_split(wide.reshape(-1, x.shape[-1]), 8)
    sums = np.array([share.sum(0) for share in shares])
    squares = np.array([(share**2).sum(0) for share in shares])
    counts = np.array([len(share) for share in shares])
    running_mean, running_var = np.zeros(x.shape[-1]), np.ones(x.shape[-1])

    def gathered() -> Array:
        _, invstd = af.sync_batch_norm_gather_stats(
            sums, squares, counts, running_mean, running_var
        )
        return invstd

    def formula() -> Array:
        count = counts.sum()
        mean = sums.sum(0) / count
        variance = np.maximum(squares.sum(0) / count - mean**2, 0)
        running_mean[:] += 0.1 * (mean - running_mean)
        running_var[:] += 0.1 * (variance * count / max(count - 1, 1) - running_var)
        return np.asarray(1 / np.sqrt(variance + 1e-5))

    compare(
        "sync_batch_norm_gather_stats: the inverse deviation, from 8 devices' float64 sums",
        gathered,
        formula,
        1 / np.sqrt(wide.var(axes) + 1e-5),
    )


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()

"""What the benchmark runs."""

import csv
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

MIB = 1 << 20
BUILD = Path(os.environ.get("AXISFOLD_BUILD", Path(__file__).parents[1] / "build" / "dev"))


@dataclass(frozen=True)
class Workload:
    op: str
    dtype: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    view: str = "contiguous"  # Or transposed, reversed, every-second.
    data: str = "random"  # Masks are all true. See `_fill` for the others.

    @property
    def name(self) -> str:
        notes = [note for note in (self.view, self.data) if note not in ("contiguous", "random")]
        shape, axes = ("x".join(map(str, self.shape)), ",".join(map(str, self.axes)))
        return " ".join([self.op, self.dtype, shape, f"over {axes}", *notes])

    @property
    def numpy_dtype(self) -> np.dtype[Any]:
        return np.dtype(ml_dtypes.bfloat16 if self.dtype == "bfloat16" else self.dtype)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.numpy_dtype.itemsize

    @property
    def output_bytes(self) -> int:
        count = math.prod(size for a, size in enumerate(self.shape) if a not in self.axes)
        dtype = self.numpy_dtype
        statistic = 8 if dtype.kind in "biu" else dtype.itemsize // (1 + (dtype.kind == "c"))
        others = {"all": 1, "all_finite": 1, "max": dtype.itemsize, "argmax": 8, "nancount": 8}
        others["describe"] = 8 + 2 * statistic + 2 * dtype.itemsize
        return count * others.get(self.op, statistic)

    def make(self) -> NDArray[Any]:
        if self.view == "transposed":
            return self._fill(self.shape[::-1]).T
        if self.view == "every-second":
            return self._fill((*self.shape[:-1], 2 * self.shape[-1]))[..., ::2]
        return (
            np.flip(self._fill(self.shape)) if self.view == "reversed" else self._fill(self.shape)
        )

    def _fill(self, shape: tuple[int, ...]) -> NDArray[Any]:
        rng, dtype = np.random.default_rng(0), self.numpy_dtype
        x = np.empty(math.prod(shape), dtype)
        period = min(x.size, 1_000_003)  # Repeating one block keeps the set-up short.
        block: NDArray[Any]
        if dtype.kind == "b" or self.data in ("zeros", "constant"):
            block = np.full(period, {"zeros": 0, "constant": 7.3}.get(self.data, 1))
        elif dtype.kind == "u":
            block = rng.integers(0, 256, period)
        else:
            block = rng.standard_normal(period) + (1e6 if self.data == "offset" else 0)
            if dtype.kind == "c":
                block = block + 1j * rng.standard_normal(period)
            if self.data in ("1% NaN", "1% inf"):
                block[rng.random(period) < 0.01] = float(self.data.removeprefix("1% "))
            if self.data in ("subnormal", "huge"):
                limits = ml_dtypes.finfo(dtype)
                block *= float(limits.tiny if self.data == "subnormal" else limits.max) / 1024
        block = block.astype(dtype)
        for start in range(0, x.size, period):
            x[start : start + period] = block[: x.size - start]
        if self.data == "a NaN":
            x[x.size // 3] = np.nan
        if self.data == "first false":
            x[0] = False
        return x.reshape(shape)


def load() -> list[Workload]:
    """The rows of workloads.csv."""
    with (Path(__file__).parent / "workloads.csv").open(newline="") as file:
        return [
            Workload(
                row["op"],
                row["dtype"],
                tuple(map(int, row["shape"].split())),
                tuple(map(int, row["axes"].split())),
                row["view"],
            )
            for row in csv.DictReader(file)
        ]

"""Looks for cliffs: 16 MiB in many shapes, layouts and kinds of data, against the read floor."""

import math
import os
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import contenders
from timing import time_round
from tqdm import tqdm
from workloads import MIB, Workload

# A point is the median of this many passes over the whole sweep, so that a busy second on a shared
# machine does not pass for a cliff.
PASSES = 5
# A point that takes more than this many times the floor is a cliff.
CLIFF = 5

SERIES = [
    ("all", "bool"),
    ("var", "uint8"),
    ("var", "bfloat16"),
    ("var", "float32"),
    ("var", "float64"),
    ("norm", "float64"),
    ("nansum", "float32"),
    ("nancount", "float32"),
    ("max", "uint8"),
    ("max", "float32"),
    ("argmax", "float32"),
    ("describe", "float32"),
]
FLOAT_DATA = ["zeros", "constant", "offset", "a NaN", "1% NaN", "1% inf", "subnormal", "huge"]

# Shapes, where -1 takes up the rest of the 16 MiB, and the reduced axes.
_OTHER_SHAPES: dict[str, list[tuple[tuple[int, ...], tuple[int, ...]]]] = {
    "odd and prime": [((-1, n), (axis,)) for n in (131, 257, 1009, 4099, 65537) for axis in (0, 1)],
    "power of two": [((-1, 2**n), (axis,)) for n in (8, 10, 12, 14, 16, 18) for axis in (0, 1)],
    "alternating": [
        *(((-1, r, k), (1,)) for r, k in [(2, 2), (3, 5), (7, 3), (2, 40), (18, 26), (200, 3)]),
        *(((-1, k, r), (0, 2)) for k, r in [(2, 2), (5, 3), (3, 7), (26, 18), (3, 40), (500, 2)]),
        ((4, -1, 3), (0, 2)),
        ((-1, 5, 3, 4, 7), (1, 3)),
        ((-1, 5, 3, 4, 7), (0, 2, 4)),
        ((-1, *(2, 3) * 6), tuple(range(0, 13, 2))),
        ((-1, *(2, 3) * 6), tuple(range(1, 13, 2))),
    ],
}


@dataclass(frozen=True)
class Point:
    group: str
    work: Workload
    ratio: float


def by_series(points: list[Point]) -> dict[str, list[Point]]:
    series: dict[str, list[Point]] = {}
    for point in points:
        series.setdefault(f"{point.work.op} {point.work.dtype}", []).append(point)
    return series


def _workloads(op: str, dtype: str) -> Iterator[tuple[str, Workload]]:
    def sized(shape: tuple[int, ...], axes: tuple[int, ...]) -> Workload:
        unit = Workload(op, dtype, tuple(map(abs, shape)), axes)
        return replace(unit, shape=tuple(16 * MIB // unit.nbytes if n < 0 else n for n in shape))

    for inner in range(1, 131):
        yield "inner kept", sized((-1, inner), (0,))
        yield "inner reduced", sized((-1, inner), (1,))
    for group, shapes in _OTHER_SHAPES.items():
        yield from ((group, sized(*shape)) for shape in shapes)
    some = [sized((-1, inner), (axis,)) for inner in (3, 40, 2000) for axis in (0, 1)]
    for view in ("reversed", "transposed"):
        yield from (("views", replace(work, view=view)) for work in some)
    for kind in {"bool": [], "uint8": ["zeros", "constant"]}.get(dtype, FLOAT_DATA):
        yield from (("data", replace(work, data=kind)) for work in some)


@lru_cache(maxsize=1)
def _vector(dtype: str, data: str) -> contenders.Array:
    unit = Workload("var", dtype, (1,), (0,), data=data)
    return replace(unit, shape=(16 * MIB // unit.nbytes,)).make()


def _ratio(work: Workload) -> float:
    if work.view == "contiguous":
        x = _vector(work.dtype, work.data)[: math.prod(work.shape)].reshape(work.shape)
    else:
        x = work.make()
    # Both share this process, and so read the very same pages.
    ours, floor = contenders.axisfold(work, x, check=False), contenders.floor(work, x)
    assert ours is not None
    assert floor is not None
    return time_round(ours, 0.003) / time_round(floor, 0.002)


def run(pattern: str = "") -> list[Point]:
    # The floor's OpenMP workers must not spin on into axisfold's turn. libgomp reads this when it
    # loads, so no earlier part of the benchmark may import `floor` in this process.
    os.environ["GOMP_SPINCOUNT"] = "2000"
    works = [
        pair for each in SERIES for pair in _workloads(*each) if re.search(pattern, pair[1].name)
    ]
    ratios: dict[Workload, list[float]] = {work: [] for _, work in works}
    for work in tqdm(list(ratios) * PASSES, "sweep", leave=False):
        ratios[work].append(_ratio(work))
    return [Point(group, work, statistics.median(ratios[work])) for group, work in works]

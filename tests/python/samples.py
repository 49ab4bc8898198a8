"""Seeded inputs: hard values, in the layouts that users have."""

import ctypes
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import ml_dtypes
import numpy as np
from numpy.lib.array_utils import byte_bounds
from reference import is_float

import axisfold as af

KINDS = [
    "normal",
    "offset",
    "last bit",
    "step",
    "outlier first",
    "outlier last",
    "cancelling",
    "mixed magnitudes",
    "subnormal",
    "near largest",
    "constant",
    "sparse",
    "specials",
    "gaps",
]


class Case(NamedTuple):
    """A way to reach one of the engine's loops. `shape` is a function of the one long axis."""

    loop: str
    shape: Callable[[int], tuple[int, ...]]
    axis: int | tuple[int, ...] | None
    gap: int = 0  # Elements between rows, which keep them from being joined.


LOOPS = {
    "one row": Case("rows", lambda n: (n,), None),
    "rows": Case("rows", lambda n: (2, n), 1),
    "columns": Case("columns", lambda n: (n, 67), 0, gap=1),
    "a few columns": Case("joined rows", lambda n: (n, 3), 0),
    "short runs of both": Case("joined rows", lambda n: (-(-n // 3) + 32, 5, 3), (0, 2)),
    "short rows": Case("transposed", lambda n: (n, 3), 1),
}


def in_loop(name, length, make):
    """`make(shape)`, laid out for a case of `LOOPS`, and its axis. The length is at least 128."""
    loop, shape_of, axis, gap = LOOPS[name]
    *outer, inner = shape_of(length)
    x = make((*outer, inner + gap))[..., :inner]
    # The parts of complex numbers are one more axis, which leads to other loops.
    for op in ("all", "sum", "var", "norm", "min") if x.dtype.kind != "c" else ():
        assert f"loop: {loop}" in af.explain(x, axis, op=op), (op, x.dtype, x.shape)
    return x, axis


def copy_in_same_layout(x):
    """A writable copy with the same strides, gaps and broadcasting."""
    low, high = byte_bounds(x)
    memory = np.frombuffer(bytearray(ctypes.string_at(low, high - low)), np.uint8)
    return np.ndarray(x.shape, x.dtype, memory, x.ctypes.data - low, x.strides)


def axis_subsets(rank):
    return [axes for n in range(rank + 1) for axes in itertools.combinations(range(rank), n)]


def values(rng, shape, dtype, kind="normal"):
    dtype = np.dtype(dtype)
    count = math.prod(shape)
    if dtype.kind == "c":
        return values(rng, (2 * count,), f"f{dtype.itemsize // 2}", kind).view(dtype).reshape(shape)
    if count == 0:
        return np.zeros(shape, dtype)
    if dtype.kind == "b":
        # Any byte but 0 is true.
        return _integers(rng, count, np.dtype("u1"), kind).view(bool).reshape(shape)
    return (_floats if is_float(dtype) else _integers)(rng, count, dtype, kind).reshape(shape)


def _integers(rng, count, dtype, kind):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    base = rng.choice([low, high - 3, high // 2, 0], p=[0.3, 0.3, 0.3, 0.1])
    base = dtype.type(min(int(base), high - 3))
    if kind in ("offset", "last bit", "near largest"):
        return base + rng.integers(0, 4, count).astype(dtype)
    if kind == "step":
        return base + (np.arange(count) > rng.integers(count)).astype(dtype)
    if kind == "constant":
        return np.full(count, rng.integers(low, high, dtype=dtype))
    if kind == "mixed magnitudes":
        shifts = rng.integers(0, 8 * dtype.itemsize, count).astype(dtype)
        return rng.integers(low, high, count, dtype, endpoint=True) >> shifts
    if kind in ("sparse", "outlier first", "outlier last"):
        x = np.full(count, rng.integers(2), dtype)
        at = {"outlier first": 0, "outlier last": -1}.get(kind, rng.integers(count))
        x[at] = [0, high, low][rng.integers(3)]
        return x
    return rng.integers(low, high, count, dtype, endpoint=True)


def _floats(rng, count, dtype, kind):
    info = ml_dtypes.finfo(dtype)
    noise = rng.standard_normal(count)
    scale = 2.0 ** int(rng.integers(info.minexp, info.maxexp - 4)) if rng.random() < 0.5 else 1.0
    level = rng.choice([-1, 1]) * rng.uniform(1, 2)
    eps = float(info.eps)
    x = noise
    if kind == "offset":
        x = level + noise * 2.0 ** -rng.uniform(2, info.nmant)
    elif kind == "last bit":
        x = level + eps * rng.integers(0, 3, count)
    elif kind == "step":
        x = level + eps * (np.arange(count) > rng.integers(count))
    elif kind in ("outlier first", "outlier last", "cancelling"):
        x = (level + noise * rng.integers(2)) * 2.0 ** -rng.uniform(4, 2.5 * info.nmant)
        x[-1 if kind == "outlier last" else 0] = level
        if kind == "cancelling":
            x[-1] = -level
    elif kind == "mixed magnitudes":
        x, scale = (
            np.ldexp(noise, rng.integers(info.minexp - info.nmant, info.maxexp - 4, count)),
            1,
        )
    elif kind == "subnormal":
        x, scale = np.round(noise * 2.0 ** rng.integers(info.nmant)), float(info.smallest_subnormal)
    elif kind == "near largest":
        signs = rng.choice([-1, 1], count) if rng.integers(2) else 1
        x, scale = signs * rng.uniform(0.9, 1, count), float(info.max)
    elif kind == "constant":
        x = np.full(count, level)
    elif kind == "sparse":
        x = np.where(np.arange(count) == rng.integers(count), level, rng.choice([0.0, -0.0], count))
    elif kind == "specials":
        x[rng.integers(count, size=2)] = rng.choice([np.nan, np.inf, -np.inf, 0], 2)
        x[-1] = rng.choice([x[-1], np.nan, np.inf], p=[0.8, 0.1, 0.1])
    elif kind == "gaps":
        x = level + noise * 2.0 ** -rng.uniform(0, info.nmant)
        x[rng.random(count) < rng.choice([0.02, 0.5, 0.97])] = np.nan
    with np.errstate(under="ignore"):
        return (x * scale).astype(dtype)


def weights(rng, shape, dtype):
    """Some are 0, and they span up to the 2^200 within which the contract holds."""
    dtype = np.dtype(dtype)
    if not is_float(dtype):
        return rng.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype)
    info = ml_dtypes.finfo(dtype)
    span = int(min(rng.choice([1, 8, 199]), info.maxexp - info.minexp - 1))
    top = int(rng.integers(info.minexp + span, info.maxexp)) if rng.random() < 0.3 else min(span, 4)
    exponents = (
        rng.choice([0, span - 1], shape) if rng.integers(2) else rng.integers(0, span, shape)
    )
    with np.errstate(under="ignore"):
        made = np.ldexp(rng.uniform(0.5, 1, shape), top - exponents)
        return np.asarray(made * (rng.random(shape) >= rng.choice([0, 0.3, 0.95]))).astype(dtype)


def broadcast_shape(rng, shape):
    """One that broadcasts to `shape`: often all of it, and otherwise with short or missing axes."""
    if rng.random() < 0.4:
        return shape
    sizes = [size if rng.random() < 0.6 else 1 for size in shape]
    return tuple(sizes[rng.integers(len(shape) + 1) if rng.random() < 0.3 else 0 :])


def small_integers(rng, shape, dtype):
    """Values that every dtype holds, so that NumPy's int64 sums are a quick, exact oracle."""
    low, high = (0, 2) if np.dtype(dtype).kind == "b" else (90, 127)
    return rng.integers(low, high, shape, np.int8).astype(dtype)


def relaid(rng, x):
    """The same values in another layout: permuted, sliced, reversed, unaligned or byte-swapped."""
    order = rng.permutation(x.ndim)
    steps = rng.choice([1, -1, 2, 3, -2], x.ndim, p=[0.7, 0.15, 0.07, 0.04, 0.04])
    pads = rng.choice([0, 1, 5], x.ndim, p=[0.8, 0.1, 0.1])
    sizes = [x.shape[a] for a in order]
    shape = [n * abs(step) + pad for n, step, pad in zip(sizes, steps, pads, strict=True)]
    swap = rng.random() < 0.1 and x.dtype.kind != "V" and x.dtype.name != "bfloat16"
    dtype = x.dtype.newbyteorder() if swap else x.dtype
    shift = int(rng.random() < 0.1)
    # The gaps hold all-ones bytes, which are NaN in every float dtype.
    memory = np.full(math.prod(shape) * dtype.itemsize + shift, 255, np.uint8)[shift:]
    view = memory.view(dtype).reshape(shape)[(*(slice(None, None, s) for s in steps), ...)]
    view = view[(*(slice(n) for n in sizes), ...)].transpose(np.argsort(order))
    (view.view("u1") if dtype.kind == "b" else view)[...] = x.view("u1") if dtype.kind == "b" else x
    return view


# The reported cases in which the mean swamps the spread, or an intermediate leaves the range.
CANCELLATION_AND_RANGE = {
    "constant": np.full(1001, 1e15 / 7),
    "last float32 bit": np.float32([2**24 - 1, 2**24 - 2, 2**24 - 2]),
    "last float64 bit": 2.0**52 + np.float64([0, 1, 1]),
    "float16 sum of squares": np.tile(np.float16([-2, 2]), 20_000),
    "float16 variance": np.float16([-300, 300]),
    "float32 variance": np.float32([-3e25, 3e25]),
    "float64 variance": np.float64([-3e200, 3e200]),
    "large norm": np.float64([5e180, 12e180]),
    "small norm": np.float32([5e-25, 12e-25]),
}

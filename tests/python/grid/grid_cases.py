"""Draws a call for one cell of the grid: an operator, an extent, a selection and a source."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

import extent_reference
import numpy as np
import samples
from grid_sources import SOURCES, Held, as_dask, box_limits
from group_reference import make_labels
from quantile_reference import METHODS
from reference import FLOATS, INTEGERS, bfloat16, is_float, slices

import axisfold as af

EXTENTS = ["axes", "Groups", "Window", "Prefix", "Decay", "Box"]  # A box has several axes.
SELECTIONS = ["none", "NaN", "where", "weights", "both", "masked"]

_SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 130]
# The engine takes other paths for windows above 1,024 elements, and groups above 4,096.
_LONG_SHARE = 0.04
_KNOWN_ARGUMENTS = {
    "decay",
    "weights",
    "correction",
    "mean",
    "bounds",
    "initial",
    "min_count",
    "ord",
    "eps",
    "partner",
}


@dataclass
class Case:
    held: Held
    extent: extent_reference.Axes
    axis: Any  # As the call gives it.
    options: dict[str, Any]  # The arguments that are no arrays.
    operands: dict[str, np.ndarray]  # The others, which broadcast to x.
    given: dict[str, Any]  # Those again, as the call gives them.
    limits: dict[str, int]  # For the modules of axisfold._inputs.
    is_swapped: bool  # Whether the partner is the first of two variables.

    def __str__(self):
        x, shapes = self.held.x, {key: (str(a.dtype), a.shape) for key, a in self.operands.items()}
        return f"{x.dtype}{x.shape} as {self.held.kind}; {self.extent}; {self.options}; {shapes}"


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def extents_of(row):
    if row.orders and row.results[0] not in ("quantile", "rank"):
        return EXTENTS[:2]
    return [each for each in EXTENTS if each != "Decay" or "decay" in row.takes]


def _takes_weights(row, extent_name):
    return "weights" in row.takes and extent_name in (
        EXTENTS[:2] if row.orders else {*EXTENTS} - {"Decay"}
    )


def selections_of(row, extent_name):
    left_out = () if _takes_weights(row, extent_name) else ("weights", "both")
    return [each for each in SELECTIONS if each not in left_out]


def draw(rng, row, extent_name, selection, source):
    assert set(row.takes) <= _KNOWN_ARGUMENTS, "no case would give the new argument"
    has_weights = selection in ("weights", "both")
    has_where = selection in ("where", "both")
    if selection in ("NaN", "masked"):
        has_weights = _takes_weights(row, extent_name) and rng.random() < 0.2
        has_where = rng.random() < 0.2
    may_be_empty = source != "table" and not (row.needs_terms and extent_name == "axes")
    shape, axes = _shape_and_axes(rng, extent_name, 2 if source == "table" else 4, may_be_empty)
    if has_weights and len(axes) == len(shape):  # In another order, they would fit in two ways.
        axes = tuple(sorted(axes))
    if row.is_per_element and extent_name == "Groups":
        axes = axes or (0,)
    extent = _extent(rng, row, extent_name, shape, axes)
    if row.is_per_element and extent_name in ("axes", "Groups"):
        extent = extent_reference.PerElement(shape, axes, False, extent)

    dtypes = [*FLOATS, *2 * FLOATS[2:], *([] if selection == "NaN" else INTEGERS + INTEGERS[-2:])]
    x = _values(rng, shape, pick(rng, [d for d in dtypes if source != "table" or d != bfloat16]))
    if "product" in row.results and rng.random() < 0.7:  # Most others are 0 or out of range.
        is_tamed = rng.random(shape) > 4 / max(extent.terms, 1)
        factors = rng.uniform(-2.7, 2.7, shape) if is_float(x.dtype) else rng.choice([1, -1], shape)
        np.copyto(
            x, (abs(factors) if x.dtype.kind == "u" else factors).astype(x.dtype), where=is_tamed
        )
    if selection == "NaN":
        x[~_flags(rng, shape)] = np.nan
    present = _flags(rng, shape) if selection == "masked" else True
    operands = {}
    if has_where:
        operands["where"] = _flags(rng, samples.broadcast_shape(rng, shape))
    if has_weights:
        operands["weights"] = _weights(rng, shape, axes)
    is_left_out = ~(present & operands.get("where", np.True_) & (operands.get("weights", 1) != 0))
    hardest = samples.values(rng, shape, x.dtype, pick(rng, ["specials", "near largest", "gaps"]))
    np.copyto(x, hardest, where=is_left_out)

    held = SOURCES[source](rng, x, present)
    options = _options(rng, row, extent_name, held.x, has_weights)
    operands |= _other_operands(rng, row, extent_name, held.x)
    if "partner" in row.takes:
        operands["partner"] = _partner(rng, held.x, axes)
    given = {role: _as_given(rng, role, each, extent, source) for role, each in operands.items()}
    is_swapped = "partner" in operands and bool(rng.integers(2))
    axis = _as_argument(rng, axes, len(shape))
    return Case(held, extent, axis, options, operands, given, box_limits(rng, x), is_swapped)


def _shape_and_axes(rng, extent_name, most_axes, may_be_empty):
    if extent_name == "Box":
        shape = [pick(rng, _SIZES[:-1]) for _ in range(rng.integers(2, most_axes + 1))]
        while math.prod(shape) > 2500:
            shape[rng.integers(len(shape))] = int(rng.integers(1, 5))
        if rng.random() < 0.15:  # It then has several tiles.
            shape = rng.integers(100, 260, 2).tolist()
        if may_be_empty and rng.random() < 0.02:
            shape[rng.integers(len(shape))] = 0
        axes = rng.permutation(len(shape))[: rng.integers(2, len(shape) + 1)]
        return tuple(shape), tuple(axes.tolist())
    if rng.random() < _LONG_SHARE:
        other = pick(rng, [[], [], [2], [3], [9], [17]])
        axis = int(rng.integers(len(other) + 1))
        return (*other[:axis], int(rng.integers(2000, 12000)), *other[axis:]), (axis,)
    shape = [pick(rng, _SIZES) for _ in range(rng.integers(most_axes) + 1)]
    while math.prod(shape) > 2500:
        shape[rng.integers(len(shape))] = int(rng.integers(1, 5))
    order = rng.permutation(len(shape)).tolist()
    if len(shape) < 3 and rng.random() < 0.3:
        shape[order[0]] = int(rng.integers(100, 700))
    if may_be_empty and rng.random() < 0.02:
        shape[rng.integers(len(shape))] = 0
    has_one_axis = extent_name in ("Window", "Prefix", "Decay") or rng.random() < 0.4
    return tuple(shape), tuple(order[: 1 if has_one_axis else rng.integers(len(shape) + 1)])


def _as_argument(rng, axes, rank):
    if axes == tuple(range(rank)) and rng.integers(2):
        return None
    listed = tuple(axis - rank * int(rng.integers(2)) for axis in axes)
    return listed[0] if len(listed) == 1 and rng.random() < 0.8 else listed


def _extent(rng, row, name, shape, axes):
    common = shape, axes, bool(rng.random() < 0.3)
    sizes = [shape[axis] for axis in axes]
    terms = math.prod(sizes)
    if name == "axes":
        return extent_reference.Axes(*common)
    if name == "Box":
        sides = tuple(pick(rng, [1, 2, 3, 3, 4, 5, 9, 25, 25, 5000]) for _ in axes)
        min_count = pick(rng, [None, 0, 1, 1, 1, min(int(rng.integers(9)), math.prod(sides))])
        closed = pick(rng, ["left", "both", "neither", *["right"] * 9])
        return extent_reference.Box(*common, sides, min_count, bool(rng.integers(2)), closed)
    if name != "Groups":
        return _moving_extent(rng, row, name, common, terms)
    if rng.random() < 0.3:
        keys = tuple(key(rng, terms).reshape(sizes) for _ in range(pick(rng, [1, 1, 2])))
        rows = list(zip(*(each.ravel().tolist() for each in keys), strict=True))
        known = sorted({each for each in rows if all(value == value for value in each)})
        codes = np.array([known.index(each) if each in known else -1 for each in rows], int)
        keys = tuple(samples.relaid(rng, each) for each in keys)
        return extent_reference.Groups(*common, codes.reshape(sizes), None, keys)
    groups = pick(rng, [1, 2, 2, 100] if terms >= 2000 else [1, 2, 3, 5, 12, 100])
    codes = make_labels(rng, terms, groups, pick(rng, ["scattered", "sorted", "in turn", "runs"]))
    dtype = pick(rng, INTEGERS[1:] + 4 * INTEGERS[-2:-1])
    if dtype.kind == "i" and rng.random() < 0.4:
        codes[codes == 0 if rng.integers(2) else rng.random(terms) < 0.1] = pick(rng, [-1, -128])
    count = groups + int(rng.integers(3)) if rng.integers(2) else None
    codes = samples.relaid(rng, codes.astype(dtype).reshape(sizes))
    return extent_reference.Groups(*common, codes, count)


def _moving_extent(rng, row, name, common, terms):
    by = key(rng, terms) if rng.random() < 0.3 else None
    on = coordinate(rng, terms, by) if name != "Prefix" and rng.random() < 0.35 else None
    min_count = pick(rng, [1, 1, 0, 2, int(rng.integers(terms + 2))])
    if name == "Prefix":
        return extent_reference.Prefix(*common, bool(rng.integers(2)), min_count, by=by)
    if name == "Decay":
        rates = [("halflife", 0.3), ("halflife", 7), ("halflife", 2000.5)]
        rates += [("alpha", 0.5), ("alpha", 0.01), ("span", 20)] * (on is None)
        adjust = "sum" in row.results or bool(rng.random() < 0.6)
        return extent_reference.Decay(
            *common, dict([pick(rng, rates)]), adjust, min_count, on=on, by=by
        )
    size = pick(rng, [1, 2, 3, 4, 5, 7, 8, 16, 17, 33, 60, int(rng.integers(terms + 3)) + 1])
    if terms >= 2000 and rng.random() < 0.7:
        size = int(rng.integers(1020, 4000))
    min_count = pick(rng, [None, 0, 1, 1, 1, int(rng.integers(size)) + 1])
    size += 0 if on is None else pick(rng, [0, 0, 0.5, size])
    closed = pick(rng, ["left", "both", "neither", *["right"] * (12 if on is None else 3)])
    center = bool(rng.random() < 0.3)
    return extent_reference.Window(*common, size, min_count, center, closed, on=on, by=by)


def key(rng, terms):
    """Sorted or interleaved, of small integers, of huge ones, or of floats with gaps."""
    order = pick(rng, ["scattered", "sorted", "in turn", "runs"])
    codes = make_labels(rng, terms, pick(rng, [1, 2, 3, 12]), order).astype(np.int64)
    gappy = np.where(rng.random(terms) < 0.1, np.nan, codes / -4)
    return pick(rng, [codes.astype(np.int8), (codes - 5) * (2**59 + 1), gappy, gappy.astype("f4")])


def coordinate(rng, terms, by):
    """With ties and long gaps. Its differences are exact. It may fall between two groups."""
    times = np.cumsum(rng.choice(pick(rng, [[1], [0, 1, 1, 2], [0, 0, 1, 3, 40]]), terms))
    if by is not None:
        times = times - 1000 * np.unique(by, return_inverse=True)[1]
    return samples.relaid(rng, pick(rng, [times + 2**60, times.astype(np.int32), times / 2]))


def _values(rng, shape, dtype):
    """Of one kind, or with a stretch of another, which only some windows or groups then cover."""
    x = samples.values(rng, shape, dtype, pick(rng, samples.KINDS))
    if x.size > 0 and rng.random() < 0.35:
        axis = rng.integers(x.ndim)
        start = rng.integers(shape[axis])
        stretch = np.moveaxis(x, axis, 0)[start : start + pick(rng, [1, 2, 9, shape[axis] // 3])]
        stretch[...] = samples.values(rng, stretch.shape, dtype, pick(rng, samples.KINDS))
    return x


def _flags(rng, shape):
    return np.asarray(rng.random(shape) < pick(rng, [0.1, 0.6, 0.6, 0.98]))


def _weights(rng, shape, axes):
    if len(axes) == 1 and rng.random() < 0.3:
        own = [size if axis in axes else 1 for axis, size in enumerate(shape)]
    else:
        own = [size if rng.random() < 0.75 else 1 for size in shape]
    return samples.weights(rng, tuple(own), pick(rng, FLOATS + 4 * FLOATS[2:] + INTEGERS))


def _partner(rng, x, axes):
    """In any dtype. It may be a single series, or follow x closely."""
    own = [size if rng.random() < 0.8 else 1 for size in x.shape]
    if len(axes) == 1 and rng.random() < 0.3:
        own = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    y = _values(rng, tuple(own), pick(rng, FLOATS + 3 * FLOATS[2:] + INTEGERS + 6 * [x.dtype]))
    if y.shape == x.shape and is_float(y.dtype) and rng.random() < 0.3:
        with np.errstate(all="ignore"):
            y = (x.astype("f8") * pick(rng, [1, -3, 0.1]) + pick(rng, [0, 1])).astype(y.dtype)
    if is_float(y.dtype) and rng.random() < 0.4:
        y[~_flags(rng, y.shape)] = np.nan
    return y


def _numbers_of(x):
    """The sorted elements that are not NaN, in the dtype of x. There is at least one."""
    numbers = (x.view("u1") != 0 if x.dtype.kind == "b" else x)[x == x]
    numbers = numbers[np.argsort(numbers.astype("f8") if is_float(x.dtype) else numbers)]
    return numbers if numbers.size else np.ones(1, x.dtype)


def _options(rng, row, extent_name, x, has_weights):
    parameters = inspect.signature(getattr(af, row.name)).parameters
    options = {}
    if "correction" in row.takes and "bias" in parameters:
        options["bias"] = bool(rng.integers(2))
    elif "correction" in row.takes:
        options["correction"] = pick(rng, [0, 0, 1, 1, 2, 0.5, 0 if has_weights else -1])
    if "initial" in row.takes and rng.random() < 0.2:
        options["initial"] = slices(pick(rng, _numbers_of(x)), None)[0][0]
    if "min_count" in row.takes and extent_name in ("axes", "Groups") and rng.random() < 0.4:
        options["min_count"] = pick(rng, [1, 3, 40])
    if "eps" in row.takes and rng.random() < 0.3:
        options["eps"] = pick(rng, [1e-5, 2.0, 1e-320, 1e300])
    if "ord" in row.takes:
        options["ord"] = pick(rng, [2, 2, 1, math.inf])
    if "dtype" in parameters and rng.random() < 0.15:
        options["dtype"] = pick(rng, FLOATS)
    return options | (_order_options(rng, row, extent_name, x, has_weights) if row.orders else {})


def _order_options(rng, row, extent_name, x, has_weights):
    if "quantile" in row.results:
        levels = [pick(rng, [0.0, 0.1, 0.25, 0.5, 0.5, 1.0, rng.random()]) for _ in range(3)]
        method = "inverted_cdf" if has_weights else pick(rng, METHODS + 4 * ["linear"])
        return {"q": pick(rng, [levels[0], levels[0], levels[:1], levels]), "method": method}
    if "rank" in row.results:
        methods = ["average", "min", "max", *["dense", "ordinal"] * (extent_name in EXTENTS[:2])]
        return {"method": pick(rng, methods), "pct": bool(rng.integers(2))}
    if "frequency" in row.results:  # Edges that are elements, or equal steps between two.
        edges = np.sort(
            rng.choice(_numbers_of(x), rng.integers(2, 6)).astype(
                "f8" if is_float(x.dtype) else x.dtype
            )
        )
        is_even = rng.integers(2) and np.abs(edges.astype("f8")).max() < 1e300
        return {"bins": np.sort(np.linspace(*edges[[0, -1]].astype("f8"), 5)) if is_even else edges}
    if "low" in row.results:
        return {
            "sigma": pick(rng, [3, 3, 1.5, 0.3, (0.9, 2.5)]),
            "max_iters": pick(rng, [1, 2, 5, None]),
            "spread": pick(rng, ["std", "mad_std"]),
        }
    return {}


def _other_operands(rng, row, extent_name, x):
    operands = {}
    if "mean" in row.takes and extent_name == "axes" and rng.random() < 0.25:
        near = rng.choice(_numbers_of(x), samples.broadcast_shape(rng, x.shape))
        operands["mean"] = np.asarray(near, x.dtype if x.dtype.itemsize < 8 else "f8")
    if "bounds" in row.takes:
        numbers = _numbers_of(x)
        for role, nearest_first in (("low", numbers), ("high", numbers[::-1])):
            shape = samples.broadcast_shape(rng, x.shape) if rng.integers(2) else ()
            edge = nearest_first[: pick(rng, [1, 1, 2, 1 + len(numbers) // 8])]
            operands[role] = np.asarray(rng.choice(edge, shape), x.dtype)
    return operands


def _as_given(rng, role, operand, extent, source):
    if role in ("low", "high") and operand.ndim == 0:
        return slices(operand, None)[0][0]
    is_one_line = len(extent.axes) == 1 and operand.size == extent.terms
    if (
        role in ("weights", "partner")
        and is_one_line
        and operand.shape[extent.axes[0]] == operand.size
    ):
        operand = operand.ravel()
    operand = samples.relaid(rng, operand)
    return as_dask(rng, operand) if source == "Dask" and rng.random() < 0.3 else operand

"""A call on two variables. The engine's x has the whole shape, and the other is its partner."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_flag, dask_library, is_dask
from axisfold._inputs import read, read_unless_lazy
from axisfold._inputs.labels import matched
from axisfold._inputs.source import Block
from axisfold._inputs.units import check_pure_number, is_quantity, unit_of_pairs
from axisfold._run import times
from axisfold._run.call import Call, axes_for, need_known_sizes
from axisfold._run.elementwise import combined, may_miss
from axisfold._run.statistic import OPERATORS


def reduce_pairs(
    name: str,
    x: Any,
    y: Any,
    axis: Axis,
    keepdims: Any,
    out: Any,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any],
) -> Any:
    """As `_core.reduce`. A lazy operand is computed unless the larger variable is lazy too."""
    if out is None and type(x) is type(y) is np.ndarray and _are_plain(x, y, axis, extras):
        whole, extras["partner"] = (x, y) if x.ndim >= y.ndim else (y, x)
        extras["is_swapped"] = x.ndim < y.ndim
        return _core.reduce(name, whole, axis, keepdims, None, dtype, correction, extras)
    call, units = paired_call(x, y, axis, extras)
    if correction or name == "linregress":  # A number is subtracted from their sum.
        check_pure_number("with a correction, weights", call.weights_unit)
    found = [unit_of_pairs(statistic, *units) for statistic in OPERATORS[name].results]
    if is_dask(call.x) and any(map(is_quantity, found)):
        raise TypeError("x or y has a unit, which a lazy result would lose: pass its numbers")
    plain_out = call.checked_out(out, found[0])
    results = call.reduce(name, as_flag(keepdims), correction, dtype, plain_out)
    return call.delivered(results, found, out, plain_out)


def _are_plain(x: Array, y: Array, axis: Axis, extras: dict[str, Any]) -> bool:
    """Whether the engine takes two arrays as they are, which saves most of a small call's time."""
    if extras or x.dtype.kind not in "biuf" or y.dtype.kind not in "biuf":
        return False
    return _core.pair_up(x.shape, y.shape, axis) == (x if x.ndim >= y.ndim else y).shape


def paired_call(x: Any, y: Any, axis: Axis, extras: dict[str, Any]) -> tuple[Call, list[Any]]:
    """The call, and the units of x and y."""
    both = {"x": read_unless_lazy(x, "x"), "y": read_unless_lazy(y, "y")}
    for name, each in both.items():
        times.refuse(each, name)
        if each.dtype.kind == "c":
            raise TypeError(f"{name} has dtype {each.dtype}, but must be real")
    need_known_sizes(both)
    units = [getattr(each, "unit", None) for each in both.values()]
    first, second = sorted(both, key=lambda name: _rank(both[name]), reverse=True)
    axes = axes_for(both[first], axis, extras.get("over"))
    both |= matched(both[first], first, axes, {second: both[second]})
    whole = _broadcast(
        both[first], _core.pair_up(both["x"].shape, both["y"].shape, axes), both[second]
    )
    extras = extras | {"partner": both[second], "is_swapped": first == "y"}
    if not is_dask(whole):
        extras = {k: read(v, k) if is_dask(v) else v for k, v in extras.items()}
    call = Call(whole, axes, extras, first)
    call.check_columns_agree()
    return call, units


def _rank(variable: Any) -> tuple[int, int, bool]:
    return variable.ndim, math.prod(variable.shape), is_dask(variable)


def _broadcast(variable: Any, shape: tuple[int, ...], other: Any) -> Any:
    """`variable` in `shape`, whose rank it has, with no copy. `other` suggests the new chunks."""
    if variable.shape == shape:
        return variable
    if not is_dask(variable):
        return _repeated(variable.whole(), shape)
    theirs = other.chunks if is_dask(other) else ()
    choices = zip(variable.chunks, [*[()] * len(shape), *theirs][-len(shape) :], shape, strict=True)
    chunks = [next(c for c in (a, b, (size,)) if c and sum(c) == size) for a, b, size in choices]
    frame = dask_library(variable).zeros(shape, chunks=tuple(chunks), dtype=bool)
    return combined(_like, variable.dtype, frame, variable, is_masked=may_miss(variable))


def _repeated(block: Block, shape: tuple[int, ...]) -> Block:
    return block.rearranged(lambda array: np.broadcast_to(array, shape))


def _like(frame: Array, block: Array) -> Array:
    return _repeated(read(block).whole(), frame.shape).as_numpy()

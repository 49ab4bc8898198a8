"""Statistics of dates and durations, made of those of integers. NaT plays the part of NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from axisfold._arrays import NAT, Array, holds_times, raw_ticks
from axisfold._inputs.source import Block
from axisfold._run import ticks
from axisfold._run.elementwise import combined, mapped
from axisfold._run.short import Short
from axisfold._run.statistic import OPERATORS, STATISTICS
from axisfold._run.ticks import as_ticks, as_times, duration_dtype, limb

if TYPE_CHECKING:
    from axisfold._run.call import Call

_SELECTION = ("where", "weights", "codes")


def refuse(array: Any, name: str) -> None:
    if holds_times(array):
        raise TypeError(
            f"{name} has dtype {array.dtype}, but must hold numbers here. {_advice(array.dtype)}"
        )


def _advice(dtype: np.dtype[Any]) -> str:
    first = "Divide" if dtype.kind == "m" else "Subtract a date from it, and divide"
    return f"{first} it by np.timedelta64(1, 's') to get seconds"


def results(
    name: str, call: Call, keepdims: bool, dtype: DTypeLike | None, correction: float
) -> list[Any]:
    """As `Call.reduce`."""
    row, own = OPERATORS[name], call.x.dtype
    if name == "standardize":  # Its result has no unit.
        return call.of(mapped(call.x, as_ticks, np.int64)).reduce(name, keepdims, correction, dtype)
    if dtype is not None:
        raise TypeError(f"dtype is {np.dtype(dtype)}, but times keep their own: leave it out")
    if any(STATISTICS[each].degree > 1 for each in row.results):
        raise TypeError(
            f"x has dtype {own}, and no dtype holds the square of a time. {_advice(own)}"
        )
    if own.kind == "M" and row.needs_origin:
        raise TypeError(f"x has dtype {own}, and {name} means nothing for dates. {_advice(own)}")
    if "decay" in call.extent:
        raise TypeError(f"x has dtype {own}, but a decay takes only numbers. {_advice(own)}")
    if name in ("interpolate", "clipped_stats"):
        refuse(call.x, "x")
    times = _Times(name, call, keepdims, correction)
    return [times.find(i) for i in range(len(row.results))]


class _Times:
    def __init__(self, name: str, call: Call, keepdims: bool, correction: float) -> None:
        self._row, self._keepdims, self._correction = OPERATORS[name], keepdims, correction
        self._call, self._x, self._dtype = call.of(call.x), call.x, call.x.dtype.newbyteorder("=")
        # NaT can leave an extent short, as NaN can.
        self._call.may_miss |= bool(call.extent)
        self._skips_nat = self._row.skips_nan or getattr(self._x, "nan_is_missing", False)
        self._ticks = mapped(self._x, as_ticks, np.int64)

    def find(self, result: int) -> Any:
        statistic, dtype = STATISTICS[self._row.results[result]], self._dtype
        is_weighted = "weights" in self._call.operands
        if statistic.kind == "truth" and not self._row.missing_is_nan:
            return self._whole_call(mapped(self._x, _with_nat, np.int64))[result]
        if statistic.kind == "index":
            return self._whole_call(self._ticks)[result] if self._skips_nat else self._index()
        if statistic.kind in ("truth", "count"):
            return self._of_ticks[result]
        if statistic.degree == 0:
            return combined(_unless_nat, np.float64, self._of_ticks[result], self._nats)
        if statistic.kind == "number" and is_weighted:
            return self._weighted_mean()
        if statistic.kind in ("number", "total") and not is_weighted:
            return self._by_limbs(is_mean=statistic.kind == "number")
        if statistic.kind == "element":
            return combined(partial(_blanked, dtype), dtype, self._of_ticks[result], self._nats)
        # The rest are found in float64, and then rounded.
        rounded = partial(_rounded, self._row.name, dtype := duration_dtype(dtype))
        return combined(rounded, dtype, self._of_ticks[result], self._nats)

    @cached_property
    def _of_ticks(self) -> list[Any]:
        """The results for the times that are not NaT."""
        return self._whole_call(self._ticks, fill=NAT)

    @cached_property
    def _nats(self) -> Any:
        """Not 0 where a NaT that is not skipped is among the terms."""
        return 0 if self._skips_nat else self._of_selected("sum", mapped(self._x, _is_nat, bool))

    def _index(self) -> Any:
        """The index of the first NaT, or if there is none, of the extreme."""
        call, name = self._call, self._row.nan_form
        assert name is not None
        (first_nat,) = call.of(mapped(self._x, _is_nat, bool)).reduce("argmax", self._keepdims)
        (extreme,) = call.of(self._ticks, fill=-1).reduce(name, self._keepdims)
        # NaT does not count toward a `min_count`.
        needs_extreme = (
            call.extent.get("window", (0, 0))[1] != 0 or call.extent.get("prefix", (0,))[0]
        )
        choose = partial(_nat_or_extreme, call.short, bool(needs_extreme))
        is_masked = call.short == Short()
        return combined(choose, np.int64, first_nat, extreme, self._nats, is_masked=is_masked)

    def _by_limbs(self, is_mean: bool) -> Any:
        shifts = ticks.limb_shifts(math.prod(self._x.shape[a] for a in self._call.axes))
        limbs = [mapped(self._x, partial(limb, shifts, i), np.int64) for i in range(len(shifts))]
        sums = [self._of_selected("sum", each) for each in limbs]
        fewest = 1 if is_mean else self._call.scalars.get("min_count", 0)
        if fewest and not is_mean and self._call.extent.keys() - {"groups"}:
            raise ValueError(f"min_count is {fewest}, but the extent has its own: give it there")
        join = partial(_joined, is_mean, shifts, self._dtype, fewest)
        count = self._of_selected("nancount", self._ticks)
        return combined(join, self._dtype, count, self._nats, *sums)

    def _weighted_mean(self) -> Any:
        """Joins the weighted means of the upper and the lower 32 bits of the ticks.

        The upper bits are counted from an origin near their mean, so that float64 holds that mean
        to a fraction of a tick. One origin serves the whole of the axes, even beside an extent.
        """
        upper, lower = (partial(limb, (32, 0), i) for i in range(2))
        whole = self._call.of(mapped(self._x, upper, np.int64), ("where", "weights"))
        whole.extent = {}
        origin = combined(_floored, np.int64, *whole.reduce("mean", True))
        gaps = mapped(self._x, partial(_less_origin, upper), np.int64, origin)
        means = [self._of_selected("mean", x) for x in (gaps, mapped(self._x, lower, np.int64))]
        gone = sorted(self._call.axes)[len(self._call.axes) - origin.ndim + means[0].ndim :]
        # By an index, since not every kind of Dask array has `squeeze`.
        origin = origin[(*(0 if a in gone else slice(None) for a in range(origin.ndim)), ...)]
        return combined(partial(_from_origin, self._dtype), self._dtype, *means, origin, self._nats)

    def _whole_call(self, x: Any, fill: int | None = None) -> list[Any]:
        dtype = np.int64 if self._row.results == ("quantile",) else None  # To the nearest tick.
        call = self._call.of(x, fill=fill)
        return call.reduce(self._row.name, self._keepdims, self._correction, dtype)

    def _of_selected(self, name: str, x: Any) -> Any:
        """Reduces `x` with the call's selection and extent, and none of its other arguments.

        A short output is NaT, which no sum of limbs can be mistaken for.
        """
        return self._call.of(x, _SELECTION, fill=NAT).reduce(name, self._keepdims)[0]


def _with_nat(times: Block) -> Block:
    """The ticks, in which NaT is the least int64. So it counts as true, as NaN does."""
    return Block(raw_ticks(times.values), times.present)


def _is_nat(times: Block) -> Block:
    return Block(np.asarray(np.isnat(times.values)), times.present)


def _nat_or_extreme(
    short: Short | None, needs_extreme: bool, first_nat: Array, extreme: Array, nats: Array
) -> Array:
    index = np.where((nats > 0) | (extreme < 0), np.asarray(first_nat), extreme)
    has_value = extreme >= 0 if needs_extreme else ~np.ma.getmaskarray(first_nat)
    return index if short is None else short.complete(index, np.asarray(has_value))


def _unless_nat(numbers: Array, nats: Array) -> Array:
    return np.where(nats == 0, numbers, np.nan)


def _blanked(dtype: np.dtype[Any], elements: Array, nats: Array) -> Array:
    return as_times(elements, nats == 0, dtype)


def _rounded(name: str, dtype: np.dtype[Any], found: Array, nats: Array) -> Array:
    return ticks.rounded(name, dtype, found, nats == 0)


def _floored(values: Array) -> Array:
    return np.asarray(np.floor(np.nan_to_num(values))).astype(np.int64)


def _less_origin(upper: Callable[[Block], Block], times: Block, origin: Block) -> Block:
    block = upper(times)
    return Block(np.asarray(block.values - origin.values), block.present)


def _from_origin(
    dtype: np.dtype[Any], upper: Array, lower: Array, origin: Array, nats: Array
) -> Array:
    whole = _floored(upper)
    rest = (upper - whole) * 2.0**32 + lower
    found = np.add(np.left_shift(origin + whole, 32), _floored(rest + 0.5))
    return as_times(found, (rest == rest) & (nats == 0), dtype)


def _joined(
    is_mean: bool,
    shifts: tuple[int, ...],
    dtype: np.dtype[Any],
    fewest: int,
    count: Array,
    nats: Array,
    *sums: Array,
) -> Array:
    """A sum or a mean, from the sums of the limbs."""
    is_known = (count >= fewest) & (nats == 0) & (sums[0] != NAT)
    if is_mean:
        return as_times(ticks.nearest_mean(shifts, sums, count), is_known, dtype)
    return as_times(ticks.total(shifts, sums, is_known), is_known, dtype)

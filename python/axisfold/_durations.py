"""Reductions of timedelta64, whose ticks are int64. NaT is to them what NaN is to floats."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis
from axisfold._blockwise import deliver
from axisfold._inputs.source import Block
from axisfold._request import Request, explained, refuse_durations, selected
from axisfold._states import OPERATORS

_NAT, _LONGEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max

IN_TICKS = {"sum", "mean", "deviation", "least", "greatest"}
_STATISTICS = {"count", "index", *IN_TICKS}


class _Ticks:
    """The statistics of one call. Each is an array, even of rank 0."""

    def __init__(self, x: Block, where: Array | None, axis: Axis, keepdims: bool) -> None:
        self.values = x.values.view(np.dtype(np.int64).newbyteorder(x.dtype.byteorder))
        self.is_nat = np.asarray(self.values == _NAT)
        self.selected = {} if where is None else {"where": where}
        self.axis, self.keepdims = axis, keepdims
        self.has_nat = self.run("any", self.is_nat, self.selected)
        self.known = self.selected
        if self.has_nat.any():
            self.known = {
                "where": np.asarray(~self.is_nat if where is None else ~self.is_nat & where)
            }
        self.count = self.run("nancount", self.values, self.known)

    def run(
        self,
        name: str,
        x: Array,
        extras: dict[str, Any],
        dtype: Any = None,
        correction: float = 0.0,
    ) -> Array:
        return np.asarray(
            _core.reduce(name, x, self.axis, self.keepdims, None, dtype, correction, extras)
        )

    def index(self, name: str) -> Array:
        if name.startswith("nan"):
            return self.run(name, self.values, self.known)
        # The first NaT must win. It is the least int64, so for argmax, subtracting 1 wraps it to
        # the greatest and keeps the order of the rest.
        values = self.values if name == "argmin" else np.asarray(np.subtract(self.values, 1))
        return self.run(name, values, self.selected)

    def extreme(self, name: str, initial: int) -> Array:
        extras = self.known | ({"initial": initial} if self.values.size else {})
        return np.where(self.count == 0, _NAT, self.run(name, self.values, extras))

    def sum(self, min_count: int, is_wanted: Array) -> Array:
        wrapped = self.run("sum", self.values, self.known)
        rough = self.run("sum", self.values, self.known, np.float64)
        return np.where(self.count < min_count, _NAT, checked_sum(wrapped, rough, is_wanted))

    def mean(self) -> Array:
        guess = _rounded(np.nan_to_num(self.run("mean", self.values, self.known)))
        mean = exact_mean(guess, self.run("sum", self.values, self.known), self.count)
        return np.where(self.count == 0, _NAT, mean)

    def deviation(self, correction: float, is_wanted: Array) -> Array:
        found = self.run("std", self.values, self.known, None, correction)
        is_finite = np.isfinite(found)
        _check_range("standard deviation", found, is_wanted & is_finite & (found > 2.0**63))
        return np.where(is_finite, _rounded(np.where(is_finite, found, 0)), _NAT)


def checked_sum(wrapped: Array, rough: Array, is_wanted: Array) -> Array:
    """The int64 sum, unless the `rough` one in float64 shows that it wrapped."""
    overflows = (np.abs(rough - wrapped) > 2.0**62) | (wrapped == _NAT)
    _check_range("sum", np.asarray(rough), np.asarray(is_wanted & overflows))
    return wrapped


def exact_mean(guess: Any, wrapped_sum: Any, count: Any) -> Any:
    """A guess from float64 can miss by thousands of ticks. The sum tells by exactly how many."""
    count = np.maximum(count, 1)
    rest = np.subtract(wrapped_sum, np.multiply(guess, count))
    return np.add(guess, (2 * rest + count) // (2 * count))


def _rounded(ticks: Array) -> Array:
    limit = np.nextafter(2.0**63, 0)
    return np.asarray(np.rint(np.clip(ticks, -limit, limit))).astype(np.int64)


def _check_range(statistic: str, ticks: Array, overflows: Array) -> None:
    if overflows.any():
        raise OverflowError(
            f"the {statistic} is {ticks[overflows][0]:.4g} ticks, which timedelta64 cannot hold: "
            "convert x to a coarser unit"
        )


def reduce(
    name: str,
    request: Request,
    axis: Axis,
    keepdims: bool,
    out: Array | None,
    dtype: DTypeLike | None,
    correction: float,
) -> Any:
    row, x = OPERATORS[name], request.x.whole()
    asks_for_nat = name in ("anynan", "allnan")
    has_only_known_options = {*request.operands, *request.scalars} <= {"where", "min_count"}
    if (
        dtype is not None
        or not has_only_known_options
        or not (asks_for_nat or {*row.results} <= _STATISTICS)
    ):
        refuse_durations(x, "x")
    where = selected(x, request.whole_operands()).get("where")
    ticks = _Ticks(x, where, axis, keepdims)
    if asks_for_nat:
        return deliver(ticks.run(name.removesuffix("nan"), ticks.is_nat, ticks.selected), out)
    if row.results == ("count",):
        return deliver(ticks.count, out)
    if row.results == ("index",):
        try:
            return deliver(ticks.index(name), out)
        except ValueError as error:
            raise explained(error, x.present is not None) from None
    is_wanted = ~ticks.has_nat | row.skips_nan
    find: dict[str, Callable[[], Array]] = {
        "sum": lambda: ticks.sum(request.scalars.get("min_count", 0), is_wanted),
        "mean": ticks.mean,
        "deviation": lambda: ticks.deviation(correction, is_wanted),
        "least": lambda: ticks.extreme("min", _LONGEST),
        "greatest": lambda: ticks.extreme("max", _NAT),
    }
    kind = x.dtype.newbyteorder("=")
    results = [
        ticks.count if each == "count" else np.where(is_wanted, find[each](), _NAT).view(kind)
        for each in row.results
    ]
    if len(results) > 1:
        return tuple(result[()] for result in results)
    if out is None:
        return results[0][()]
    if out.dtype.newbyteorder("=") != kind:
        raise TypeError(f"out has dtype {out.dtype}, but must be {kind}, the result's dtype")
    out_ticks = out.view(np.dtype(np.int64).newbyteorder(out.dtype.byteorder))
    return deliver(results[0].view(np.int64), out_ticks)

"""`on` and `by`: the order in which an extent meets the elements of its axis."""

import datetime
import hashlib
import numbers
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import NAT, Array, as_float, holds_times, raw_ticks, stand_in
from axisfold._extents.groups import Groups, kept_labels
from axisfold._inputs import read
from axisfold._inputs.labels import check_same_labels, matched
from axisfold._inputs.source import Axes, AxisLabels, Block, Source
from axisfold._inputs.units import in_unit

# The length of each of NumPy's units of time. Months and seconds do not convert.
_MONTHS = {"Y": 12, "M": 1}
_SECONDS = {"W": 604_800, "D": 86_400, "h": 3600, "m": 60} | {
    unit: Fraction(1, 1000**i) for i, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}


class Sequence(_core.KeptSequence):
    """`on` and `by`, which the engine checks once. With `sorts`, it also sorts by group."""

    def __init__(self, on: Any, by: Any, sorts: bool) -> None:
        self.sorts = sorts
        self.by = by if by is None or isinstance(by, Groups) else Groups(by)
        source = None if on is None else read(on, "on")
        values = None if source is None else _complete(source)
        self._dtype = None if values is None else values.dtype.newbyteorder("=")
        self._unit = None if source is None or holds_times(source) else source.unit
        self._labels = None if source is None else kept_labels(source.labels)
        if self._labels and self.by is not None and self.by._codes.labels:
            check_same_labels("on", self._labels, "by", self.by._codes.labels)
        numbers = raw_ticks(values) if values is not None and holds_times(values) else values
        codes, count = (None, 0) if self.by is None else (self.by.codes, len(self.by))
        try:
            super().__init__(numbers, codes, count, sorts)
        except ValueError as error:
            if values is None or not holds_times(values) or not hasattr(error, "positions"):
                raise
            # The engine knows only their ticks, which would tell a user nothing.
            earlier, later = (f"{values[at]} at position {at}" for at in error.positions)
            raise ValueError(
                f"on falls from {earlier} to {later}, but must never decrease within a series: "
                "sort the data by it"
            ) from None

    @property
    def on(self) -> Array | None:
        """A copy of the coordinate."""
        if self._dtype is None:
            return None
        values: Array = self.coordinate()
        return values.view(self._dtype) if self._dtype.kind in "mM" else values.astype(self._dtype)

    def span(self, given: Any, name: str) -> int | float:
        """A length along the coordinate, as a number in its units."""
        assert self._dtype is not None
        is_duration = isinstance(given, datetime.timedelta | np.timedelta64)
        if is_duration != (self._dtype.kind in "mM"):
            wanted = "a number" if is_duration else "a duration, such as np.timedelta64(24, 'h')"
            raise TypeError(
                f"{name} is {given!r}, but on has dtype {self._dtype}, so it must be {wanted}"
            )
        if is_duration:
            ticks = _in_ticks(given, name, self._dtype)
            return int(ticks) if ticks.denominator == 1 and ticks < 2**63 else float(ticks)
        if self._unit is not None or hasattr(given, "unit") or hasattr(given, "units"):
            given = in_unit(self._unit, "on", read(given, name), name).whole().values[()]
        if isinstance(given, numbers.Integral) and abs(int(given)) < 2**63:
            return int(given)
        return as_float(given, name)

    def matched_with(self, x: Any, name: str, axes: Axes) -> "Sequence":
        """This sequence, or a reordered copy if its labels are in another order than x's."""
        operands = self.labelled(has_values=False)
        if len(axes) != 1 or matched(x, name, axes, operands) == operands:
            return self
        moved = matched(x, name, axes, self.labelled(has_values=True))
        for block in moved.values():
            block.labels = None
        by = None if self.by is None else Groups.from_codes(moved["by"], len(self.by))
        return Sequence(moved.get("on"), by, self.sorts)

    def as_operands(self) -> dict[str, Block]:
        """The engine's own numbers, from which any block can make a sequence of its own."""
        on = {} if self._dtype is None else {"on": Block(self.coordinate())}
        return on if self.by is None else on | {"by": Block(self.by.codes)}

    def labelled(self, has_values: bool) -> dict[str, Block]:
        """`on` and `by`, as they were given."""
        found = {}
        if self._dtype is not None:
            values = self.on if has_values else stand_in((len(self),), self._dtype)
            assert values is not None
            found["on"] = Block(values, None, self._unit)
            found["on"].labels = self._labels
        if self.by is not None:
            found["by"] = Block(self.by.codes)
            found["by"].labels = self.by._codes.labels
        return found

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(repr((self._dtype, self._unit, self.by is None)).encode())
        digest.update(b"" if self._dtype is None else self.coordinate().data)
        digest.update(b"" if self.by is None else self.by.codes.data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        """Dask names its tasks by this."""
        return f"<Sequence {self._digest}>"

    def state(self) -> tuple[Any, ...]:
        """What `given_as` takes. It has only public types, so that its pickle lasts."""
        return self.on, self._unit, self._labels and [tuple(each) for each in self._labels], self.by

    def __reduce__(self) -> tuple[Any, ...]:
        given = given_as(*self.state())
        return Sequence, (given.get("on"), given["by"], self.sorts)


def given_as(on: Array | None, unit: Any, labels: Any, by: Groups | None) -> dict[str, Any]:
    """The arguments that give a sequence with this state."""
    if on is None:
        return {"by": by}
    block = Block(on, None, unit)
    block.labels = labels and tuple(AxisLabels(*each) for each in labels)
    return {"on": block, "by": by}


def _complete(on: Source) -> Array:
    block = on.whole()
    if block.ndim != 1:
        raise ValueError(f"on has shape {block.shape}, but must have one axis")
    if block.dtype.kind not in "iufmM":
        raise TypeError(f"on has dtype {block.dtype}, but must hold real numbers or times")
    values, present = block.values, block.for_skipping_nan().present
    if holds_times(values) and len(values) and raw_ticks(values).min() == NAT:
        present = block.presence() & ~np.isnat(values)
    if present is not None and not present.all():
        raise ValueError(f"on is missing at position {present.argmin()}: leave that element out")
    return values


def _in_ticks(span: Any, name: str, dtype: np.dtype[Any]) -> Fraction:
    duration = read(span, name).whole().values
    (unit, step), (wanted, wanted_step) = np.datetime_data(duration.dtype), np.datetime_data(dtype)
    if not raw_ticks(duration) > 0:
        raise ValueError(f"{name} is {span!r}, but must be above 0")
    for lengths in (_MONTHS, _SECONDS):
        if unit in lengths and wanted in lengths:
            ticks = int(raw_ticks(duration)) * step
            return Fraction(ticks * lengths[unit]) / (wanted_step * lengths[wanted])
    raise TypeError(
        f"{name} is {span!r}, which has no fixed length in the units of on, {dtype}: give both in "
        "months or years, or both in days or a finer unit"
    )

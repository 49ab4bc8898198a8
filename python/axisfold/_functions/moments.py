"""Statistics of data that arrives in chunks."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from axisfold import _core
from axisfold._arrays import ArrayLike, Axis, as_correction, is_plain
from axisfold._functions.extras import as_extras
from axisfold._inputs import read
from axisfold._inputs.labels import check_same_labels, for_storing
from axisfold._inputs.source import AxisLabels, Block, whole_box
from axisfold._inputs.units import (
    Note,
    check_pure_number,
    check_same_unit,
    is_quantity,
    noted,
    result_unit,
    with_unit,
)
from axisfold._run import times
from axisfold._run.blocks import parts_for
from axisfold._run.call import Call
from axisfold._run.layers import located, selected
from axisfold._typing import Count, Value

_EARLIER = "the earlier data"


class Moments(Generic[Count, Value]):
    """The count, mean and spread of data that arrives in chunks, or lies on several machines.

    Feed it with `update`, join two with `merge`, in any grouping, and read the statistics at any
    time. They are float64. Chunks may differ in dtype and along the reduced axes; the first fixes
    the kept shape, the labels and the unit. A call that raises leaves the state as it was. A pickle
    opens in every later release.

    To a type checker, the statistics are scalars without an `axis`, and otherwise arrays. For
    chunks with a unit, annotate the variable as a plain `Moments`, whose statistics may be
    anything.

    Args:
        axis: The axes of each chunk to reduce, or None for all.
        skip_nan: Leaves NaN out, so that each output has its own count.

    Examples:
        >>> moments = af.Moments(axis=0).update([[1, 10], [2, 10]]).update([[6, 10]])
        >>> moments.count, moments.mean(), moments.var(correction=1)
        (array([3, 3]), array([ 3., 10.]), array([7., 0.]))
    """

    # Pickles name the class by its public path.
    __module__ = "axisfold"
    __slots__ = ("_locks", "_meaning", "_state")

    @overload
    def __init__(
        self: Moments[np.int64, np.float64], axis: None = None, *, skip_nan: bool = False
    ) -> None: ...
    @overload
    def __init__(
        self: Moments[NDArray[np.int64], NDArray[np.float64]],
        axis: SupportsIndex | Sequence[SupportsIndex],
        *,
        skip_nan: bool = False,
    ) -> None: ...
    def __init__(self, axis: Axis = None, *, skip_nan: bool = False) -> None:
        self._state = _core.Moments(axis, bool(skip_nan))
        # What the data so far had beside its numbers: the units of the "chunk" and the "weights",
        # a "noted" unit, and the "labels" of the kept axes. Pickles hold it as it is.
        self._meaning: dict[str, Any] = {}
        self._locks: dict[int, Any] = {}

    def update(
        self, chunk: ArrayLike, *, where: ArrayLike = True, weights: ArrayLike | None = None
    ) -> Moments[Count, Value]:
        """Takes in a chunk of data.

        `where` and `weights` are [shared arguments][axisfold]. Chunks with and without weights may
        be mixed: the elements of the latter weigh 1.

        Returns:
            This object, so that calls can be chained.
        """
        mask = None if where is True else where
        if is_plain(chunk, mask, weights) and not self._meaning:
            self._state.update(chunk, mask, weights)  # type: ignore[arg-type]
            return self
        source, (axis, _) = read(chunk, "chunk"), self._state.options()
        if source.shape == (0,):
            return self
        times.refuse(source, "chunk")
        call = Call(source, axis, as_extras(source, where, weights=weights), "chunk")
        if isinstance(source, Block):
            operands = {role: each.whole() for role, each in call.operands.items()}
            arrays = selected(self._as_needed(source), operands)
            take_in = partial(self._state.update, source.values, **arrays)
        else:
            take_in = partial(self._state.merge, self._state_of(call))
        self._take_in("chunk", _meaning_of(call), take_in)
        return self

    def _as_needed(self, block: Block) -> Block:
        _, skip_nan = self._state.options()
        return block.for_skipping_nan() if skip_nan else block

    def _state_of(self, call: Call) -> _core.Moments:
        """The boxes go into a state of their own, so that one that fails changes nothing."""
        x, axes, state = call.x.loaded(), call.axes, _core.Moments(*self._state.options())
        operands = call.aligned_operands()
        kept = tuple(a for a in range(x.ndim) if a not in axes)
        for box in [whole_box(x.shape)] if 0 in x.shape else x.boxes(axes, uncut=kept):
            others = parts_for(operands, box)
            for block in x.exact_layers(box):
                try:
                    state.update(block.values, **selected(self._as_needed(block), others))
                except ValueError as error:
                    raise located(error, tuple(part.start for part in box), block.shape) from None
        return state

    def _take_in(self, name: str, meaning: dict[str, Any], take_in: Callable[[], None]) -> None:
        """Runs `take_in` if the new data has the units and the labels of the earlier data."""
        if not meaning and not self._meaning:
            return take_in()
        # A lock that another thread held during a fork stays held, so each process has its own.
        with self._locks.setdefault(os.getpid(), threading.RLock()):
            before = self._meaning
            if before or np.any(self._state.count()):
                check_same_unit(name, _unit_in(meaning), _EARLIER, _unit_in(before))
                check_same_unit("weights", meaning.get("weights"), _EARLIER, before.get("weights"))
                check_same_labels(name, _labels_in(meaning), _EARLIER, _labels_in(before))
            # First, so that a fork never finds data without its meaning.
            self._meaning = meaning | before
            try:
                return take_in()
            except BaseException:
                self._meaning = before
                raise

    def merge(self, other: Moments) -> Moments[Count, Value]:
        """Takes in all that another `Moments` has seen.

        Args:
            other: It has the same kept shape and `skip_nan`, and does not change.

        Returns:
            This object, so that calls can be chained.

        Examples:
            >>> left, right = af.Moments().update([1, 2]), af.Moments().update([6])
            >>> left.merge(right).mean()
            np.float64(3.0)
        """
        if not isinstance(other, Moments):
            raise TypeError(f"other must be Moments, not {type(other).__name__}")
        take_in = partial(self._state.merge, other._state)
        is_blank = self._meaning and not other._meaning and not np.any(other.count)
        self._take_in("other", self._meaning if is_blank else other._meaning, take_in)
        return self

    @property
    def count(self) -> Count:
        """The number of values behind each output, as int64. One of weight 0 is not among them."""
        return self._state.count()

    @property
    def weight(self) -> Value:
        """The sum of the weights behind each output."""
        return with_unit(self._state.weight(), self._meaning.get("weights"))

    def mean(self) -> Value:
        """The mean of the data so far, or NaN where there are no values."""
        return with_unit(self._state.mean(), self._meaning.get("chunk"))

    def var(self, correction: float | None = None, *, ddof: float | None = None) -> Value:
        """The variance of the data so far, as `var` gives it, or with `skip_nan`, `nanvar`.

        Args:
            correction: What the divisor takes from the count: 0 by default, or 1 for a sample.
            ddof: NumPy's name for `correction`.
        """
        return self._spread("variance", as_correction(correction, ddof))

    def std(self, correction: float | None = None, *, ddof: float | None = None) -> Value:
        """The square root of `var`, with its arguments. It is right even where that overflows."""
        return self._spread("deviation", as_correction(correction, ddof))

    def _spread(self, statistic: str, correction: float) -> Any:
        if correction:
            check_pure_number("with a correction, weights", self._meaning.get("weights"))
        found = self._state.spread(correction, statistic == "deviation")
        return with_unit(found, result_unit(statistic, self._meaning.get("chunk")))

    def __repr__(self) -> str:
        return f"Moments(count={self.count}, mean={self.mean()}, std={self.std()})"

    def __getstate__(self) -> bytes | tuple[bytes, dict[str, Any]]:
        stored = self._state.to_bytes()
        return (stored, self._meaning) if self._meaning else stored

    def __setstate__(self, state: bytes | tuple[bytes, dict[str, Any]]) -> None:
        stored, self._meaning = state if isinstance(state, tuple) else (state, {})
        self._state = _core.Moments(stored)
        self._locks = {}


def _meaning_of(call: Call) -> dict[str, Any]:
    unit, weights_unit = call.unit, call.weights_unit
    kept = [each for axis, each in enumerate(call.x.labels or ()) if axis not in call.axes]
    labels = [for_storing(each) for each in kept]
    meaning = {
        "chunk": unit if is_quantity(unit) else None,
        "noted": unit.unit if isinstance(unit, Note) else None,
        "weights": weights_unit if is_quantity(weights_unit) else None,
        "labels": labels if any(a is not None or b is not None for a, b in labels) else None,
    }
    return {key: value for key, value in meaning.items() if value is not None}


def _unit_in(meaning: dict[str, Any]) -> Any:
    return meaning.get("chunk", noted(meaning.get("noted")))


def _labels_in(meaning: dict[str, Any]) -> list[AxisLabels]:
    return [AxisLabels(*each) for each in meaning.get("labels", ())]

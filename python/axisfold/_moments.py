"""Statistics of data that arrives in chunks."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import Axis, as_correction, is_plain
from axisfold._blockwise import checked_axes
from axisfold._inputs import read
from axisfold._inputs.source import Block
from axisfold._inputs.units import common_unit
from axisfold._operands import operands
from axisfold._request import Request, explained, selected


class Moments:
    """The count, mean and spread along `axis`, updated chunk by chunk and merged in any grouping.

    Chunks may differ in dtype and along the reduced axes; the first fixes the kept shape. With
    `skip_nan`, NaN is left out and each output has its own count. Results are float64. A call that
    raises leaves the state as it was. A pickled object opens in every later release.

    >>> moments = af.Moments(axis=0).update([[1, 10], [2, 10]]).update([[6, 10]])
    >>> moments.count, moments.mean(), moments.var(correction=1)
    (array([3, 3]), array([ 3., 10.]), array([7., 0.]))
    """

    # Pickles name the class by its public path.
    __module__ = "axisfold"
    __slots__ = ("_state", "_units", "_units_lock")

    def __init__(self, axis: Axis = None, *, skip_nan: bool = False) -> None:
        self._state = _core.Moments(axis, bool(skip_nan))
        # Those of the chunks and of the weights, once one has had a unit.
        self._units: dict[str, Any] = {}
        self._units_lock = threading.RLock()

    def update(
        self, chunk: ArrayLike, *, where: ArrayLike = True, weights: ArrayLike | None = None
    ) -> Moments:
        """Takes in a chunk, and returns this object. `where` and `weights` are as for `sum`.

        Chunks with and without weights may be mixed: the elements of the latter weigh 1.
        """
        mask = None if where is True else where
        if is_plain(chunk, mask, weights):
            self._state.update(chunk, mask, weights)  # type: ignore[arg-type]
            return self
        source = read(chunk, "chunk")
        request = Request(source, operands(source, where, weights=weights), "chunk")
        units = {"chunk": request.unit, "weights": request.weights_unit}
        if isinstance(source, Block):
            arrays = selected(source, request.whole_operands())
            self._in_units(units, lambda: self._state.update(source.values, **arrays))
        else:
            state = self._state_of(request)
            self._in_units(units, lambda: self._state.merge(state))
        return self

    def _state_of(self, request: Request) -> _core.Moments:
        """The boxes go into a state of their own, so that one that fails changes nothing."""
        x, (axis, skip_nan) = request.x, self._state.options()
        state = _core.Moments(axis, skip_nan)
        if 0 in x.shape:
            state.update(x.whole().values, **selected(x.whole(), request.whole_operands()))
            return state
        axes = checked_axes(x, axis)
        request.align_operands(axes)
        for box in x.boxes(axes, uncut=tuple(a for a in range(x.ndim) if a not in axes)):
            others = request.operands_in(box)
            for block in x.exact_layers(box):
                try:
                    state.update(block.values, **selected(block, others))
                except ValueError as error:
                    raise explained(error, block.present is not None, box) from None
        return state

    def _in_units(self, units: dict[str, Any], take_in: Callable[[], None]) -> None:
        """Runs `take_in` if the new data's units are those of the earlier data."""
        known = {name: unit for name, unit in units.items() if unit is not None}
        if not known:
            return take_in()
        with self._units_lock:
            for name, unit in known.items():
                common_unit({"the earlier data": self._units.get(name), name: unit})
            take_in()
            self._units = known | self._units
        return None

    def merge(self, other: Moments) -> Moments:
        """Takes in all that `other` has seen, and returns this object. `other` does not change."""
        if not isinstance(other, Moments):
            raise TypeError(f"other must be Moments, not {type(other).__name__}")
        self._in_units(other._units, lambda: self._state.merge(other._state))
        return self

    @property
    def count(self) -> Any:
        """The number of values behind each output, as int64. One of weight 0 is not among them."""
        return self._state.count()

    @property
    def weight(self) -> Any:
        """The sum of those values' weights."""
        return self._state.weight()

    def mean(self) -> Any:
        """The mean, or NaN where there are no values."""
        return self._state.mean()

    def var(self, correction: float = 0, *, ddof: float | None = None) -> Any:
        """The variance, as `axisfold.var` gives it, or with `skip_nan`, `axisfold.nanvar`."""
        return self._state.spread(as_correction(correction, ddof), False)

    def std(self, correction: float = 0, *, ddof: float | None = None) -> Any:
        """The standard deviation, also where the variance would overflow."""
        return self._state.spread(as_correction(correction, ddof), True)

    def __repr__(self) -> str:
        return f"Moments(count={self.count}, mean={self.mean()}, std={self.std()})"

    def __getstate__(self) -> bytes | tuple[bytes, dict[str, Any]]:
        stored = self._state.to_bytes()
        return (stored, self._units) if self._units else stored

    def __setstate__(self, state: bytes | tuple[bytes, dict[str, Any]]) -> None:
        stored, self._units = state if isinstance(state, tuple) else (state, {})
        self._state = _core.Moments(stored)
        self._units_lock = threading.RLock()

"""Statistics of data that arrives in chunks."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import Axis, as_array, as_correction
from axisfold._operands import operands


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
    __slots__ = ("_state",)

    def __init__(self, axis: Axis = None, *, skip_nan: bool = False) -> None:
        self._state = _core.Moments(axis, bool(skip_nan))

    def update(
        self, chunk: ArrayLike, *, where: ArrayLike = True, weights: ArrayLike | None = None
    ) -> Moments:
        """Takes in a chunk, and returns this object. `where` and `weights` are as for `sum`.

        Chunks with and without weights may be mixed: the elements of the latter weigh 1.
        """
        array = as_array(chunk, "chunk")
        self._state.update(array, **operands(array, where, weights=weights))
        return self

    def merge(self, other: Moments) -> Moments:
        """Takes in all that `other` has seen, and returns this object. `other` does not change."""
        if not isinstance(other, Moments):
            raise TypeError(f"other must be Moments, not {type(other).__name__}")
        self._state.merge(other._state)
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

    def __getstate__(self) -> bytes:
        return self._state.to_bytes()

    def __setstate__(self, stored: bytes) -> None:
        self._state = _core.Moments(stored)

"""The extents that move along one axis, and give an output for each element."""

import datetime
import math
from typing import Any, Literal, SupportsIndex

import numpy as np

from axisfold import _core
from axisfold._arrays import Array, ArrayLike, as_count, as_float, stand_in
from axisfold._extents.base import Extent
from axisfold._extents.groups import Groups
from axisfold._extents.sequence import Sequence, given_as
from axisfold._inputs.source import Axes

Span = float | np.timedelta64 | datetime.timedelta

_CLOSED = ("right", "left", "both", "neither")  # In the order of the engine's enumeration.
_MOST_AXES = 4


class Moving(Extent):
    """An extent that moves. Its public attributes are the arguments that it was made with."""

    _numbers: dict[str, Any]  # The engine's name for its kind, and its arguments.
    _sequence: Sequence | None

    def _prepare(self, on: Any, by: Any, sorts: bool) -> Sequence | None:
        """Keeps `on` and `by`. `sorts` is for an extent that needs its elements sorted by group."""
        sequence = None if on is None and by is None else Sequence(on, by, sorts)
        vars(self)["_sequence"] = sequence
        return sequence

    @property
    def on(self) -> Array | None:
        """A copy of the coordinate that it was made with, or None."""
        return None if self._sequence is None else self._sequence.on

    @property
    def by(self) -> Groups | None:
        """The groups within which it moves, or None."""
        return None if self._sequence is None else self._sequence.by

    def _extras(self, x: Any, name: str, axes: Axes) -> dict[str, Any]:
        if self._sequence is None:
            return self._numbers
        return self._numbers | {"sequence": self._sequence.matched_with(x, name, axes)}

    def _check_numbers(self) -> None:
        """Has the engine check the arguments now, and not only at the first call."""
        x = stand_in((1 if self._sequence is None else len(self._sequence),), np.float64)
        extras = self._numbers | ({} if self._sequence is None else {"sequence": self._sequence})
        _core.outline("mean", x, 0, True, None, 0.0, extras)

    def __repr__(self) -> str:
        shown = [f"{key}={value!r}" for key, value in self._arguments().items()]
        if self._sequence is not None:
            shown.append(f"<{len(self._sequence)} elements>")
        return f"{type(self).__name__}({', '.join(shown)})"

    def _arguments(self) -> dict[str, Any]:
        """The arguments that it was made with, but for `on` and `by`."""
        return {key: value for key, value in vars(self).items() if key[0] != "_"}

    def __getstate__(self) -> tuple[dict[str, Any], Any]:
        """Only what users give, so that a stored extent outlasts a change of the engine."""
        return self._arguments(), None if self._sequence is None else self._sequence.state()

    def __setstate__(self, state: tuple[dict[str, Any], Any]) -> None:
        arguments, sequence = state
        type(self).__init__(self, **arguments, **(given_as(*sequence) if sequence else {}))

    def __dask_tokenize__(self) -> tuple[str, str]:
        return repr(self), repr(self._sequence)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Moving) and self.__dask_tokenize__() == other.__dask_tokenize__()

    def __hash__(self) -> int:
        return hash(repr(self))


class Window(Moving):
    """Pass it as `over` to get an output for each element, of the window that ends at it.

    The result has the shape of `x`. Each output depends on its own window alone, so a spike that
    has left the window leaves no trace.

    Args:
        size: The number of elements. With `on`, it is a span in those units: a number, or for dates
            a duration. A tuple makes a window over as many axes, in the order in which `axis` lists
            them.
        min_count: An output is NaN, or masked if it is an integer, with fewer elements that are
            selected, are not NaN and weigh more than 0. By default it is `size`, or 1 for a span.
            Counts and logical reductions ignore it.
        center: Puts the output in the middle of its window, as in pandas.
        closed: Which ends belong to the window, as in pandas.
        on: A coordinate along the axis that never decreases, such as each element's time.
        by: A key for each element, or a [`Groups`][axisfold.Groups]. An element then sees only
            those of its own group, and `on` need rise only within each.

    Examples:
        >>> af.nanmean([1, 2, np.nan, 6], over=af.Window(3, min_count=2))
        array([nan, 1.5, 1.5, 4. ])
        >>> af.sum([1.0, 2, 4, 8], over=af.Window(2.5, on=[0, 1, 2, 7], by=["a", "b", "a", "a"]))
        array([1., 2., 5., 8.])
    """

    __module__ = "axisfold"  # Pickles name the class by its public path.

    size: Span | tuple[int, ...]
    min_count: int | None
    center: bool
    closed: str

    def __init__(
        self,
        size: SupportsIndex | Span | tuple[SupportsIndex, ...],
        *,
        min_count: SupportsIndex | None = None,
        center: bool = False,
        closed: Literal["right", "left", "both", "neither"] = "right",
        on: ArrayLike | None = None,
        by: ArrayLike | Groups | None = None,
    ) -> None:
        if closed not in _CLOSED:
            raise ValueError(f"closed is {closed!r}, but must be one of {_CLOSED}")
        fewest = None if min_count is None else as_count(min_count, "min_count")
        sequence = self._prepare(on, by, sorts=True)
        length: float | tuple[int, ...]
        if isinstance(size, tuple | list):
            length = size = _checked_sizes(size, sequence, fewest)
        elif sequence is not None and on is not None:
            length = sequence.span(size, "size")
        elif isinstance(size, datetime.timedelta | np.timedelta64):
            raise TypeError(f"size is {size!r}, so the window needs each element's time: pass on")
        else:
            length = size = as_count(size, "size", least=1)
            if fewest is not None and fewest > size:
                raise ValueError(f"min_count is {fewest}, but must be from 0 to the size of {size}")
        numbers = {"window": (length, fewest, bool(center), _CLOSED.index(closed), False)}
        vars(self).update(size=size, min_count=fewest, center=bool(center), closed=closed)
        vars(self).update(_numbers=numbers)
        if on is not None:
            self._check_numbers()

    def _extras(self, x: Any, name: str, axes: Axes) -> dict[str, Any]:
        if not isinstance(self.size, tuple) or len(self.size) != len(axes):
            return super()._extras(x, name, axes)
        sizes = tuple(size for _, size in sorted(zip(axes, self.size, strict=True)))
        return {"window": (sizes, *self._numbers["window"][1:])}


def _checked_sizes(sizes: Any, sequence: Sequence | None, fewest: int | None) -> tuple[int, ...]:
    counts = tuple(as_count(each, "size", least=1) for each in sizes)
    if not 1 <= len(counts) <= _MOST_AXES:
        raise ValueError(f"size is {counts}, but a window has from 1 to {_MOST_AXES} axes")
    if sequence is not None:
        raise ValueError(f"size is {counts}, but beside on or by, a window has only one size")
    if fewest is not None and fewest > (size := math.prod(counts)):
        raise ValueError(f"min_count is {fewest}, but must be from 0 to the size of {size}")
    return counts


class Prefix(Moving):
    """Pass it as `over` to get an output for each element, of all the elements up to it.

    That gives running totals and records, in the shape of `x`.

    Args:
        min_count: An output with fewer values is NaN, or masked if it is an integer.
        reverse: Covers the elements from each one on instead.
        by: A key for each element, or a [`Groups`][axisfold.Groups]. An element then sees only
            those of its own group.

    Examples:
        >>> af.max([2.0, 1.0, 5.0, 3.0], over=af.Prefix())
        array([2., 2., 5., 5.])
    """

    __module__ = "axisfold"

    min_count: int
    reverse: bool

    def __init__(
        self,
        *,
        min_count: SupportsIndex = 1,
        reverse: bool = False,
        by: ArrayLike | Groups | None = None,
    ) -> None:
        vars(self).update(min_count=as_count(min_count, "min_count"), reverse=bool(reverse))
        vars(self).update(_numbers={"prefix": (self.min_count, self.reverse)})
        self._prepare(None, by, sorts=False)


class Decay(Moving):
    """Pass it as `over` to get an output for each element, of all up to it, weighted by age.

    It serves sums, means, variances and the statistics of two variables, and is pandas' `ewm` with
    `ignore_na=False`. A variance with `correction=1` is pandas' default. Give one of `alpha`,
    `span` and `halflife`.

    Args:
        alpha: The share of its weight that an element loses with each step, above 0 and up to 1.
        span: Stands for an `alpha` of `2 / (span + 1)`.
        halflife: The steps after which a weight has halved. With `on`, it must be given, and is a
            span in those units.
        adjust: As in pandas. With False, a mean is `(1 - alpha) * previous + alpha * value`.
        min_count: An output with fewer values is NaN.
        on: A coordinate along the axis that never decreases, such as each element's time.
        by: A key for each element, or a [`Groups`][axisfold.Groups]. An element then sees only
            those of its own group.

    Examples:
        >>> af.mean([4.0, 1.0, 9.0], over=af.Decay(alpha=0.5))
        array([4., 2., 6.])
    """

    __module__ = "axisfold"

    alpha: float | None
    span: float | None
    halflife: Span | None
    adjust: bool
    min_count: int

    def __init__(
        self,
        *,
        alpha: float | None = None,
        span: float | None = None,
        halflife: Span | None = None,
        adjust: bool = True,
        min_count: SupportsIndex = 1,
        on: ArrayLike | None = None,
        by: ArrayLike | Groups | None = None,
    ) -> None:
        sequence, length = self._prepare(on, by, sorts=False), None
        if sequence is not None and on is not None and halflife is not None:
            length = float(sequence.span(halflife, "halflife"))
        elif isinstance(halflife, datetime.timedelta | np.timedelta64):
            raise TypeError(
                f"halflife is {halflife!r}, so the decay needs each element's time: pass on"
            )
        elif halflife is not None:
            length = halflife = as_float(halflife, "halflife")
        vars(self).update(
            alpha=None if alpha is None else as_float(alpha, "alpha"),
            span=None if span is None else as_float(span, "span"),
            halflife=halflife,
            adjust=bool(adjust),
            min_count=as_count(min_count, "min_count"),
        )
        numbers = (self.alpha, self.span, length, self.adjust, self.min_count)
        vars(self).update(_numbers={"decay": numbers})
        self._check_numbers()


class _Fill(Moving):
    def _extras(self, x: Any, name: str, axes: Axes) -> dict[str, Any]:
        if len(axes) != 1:
            raise ValueError(
                f"a fill runs along one axis, but this call has {len(axes)}: pass one integer as "
                "the axis"
            )
        return super()._extras(x, name, axes)


class Reach(_Fill):
    """For the fills: an element and `limit` more, or all, before it or with `reverse`, after it."""

    def __init__(self, limit: SupportsIndex | None, reverse: bool, by: Any) -> None:
        numbers: dict[str, tuple[Any, ...]] = {"prefix": (1, reverse)}
        if limit is not None:
            size = min(as_count(limit, "limit", least=1) + 1, 2**63 - 1)
            numbers = {"window": (size, 1, False, 0, reverse)}
        vars(self).update(_numbers=numbers)
        self._prepare(None, by, sorts=limit is not None)


class Gaps(_Fill):
    """For `interpolate`: the first `limit` elements of each gap, or all."""

    def __init__(self, limit: SupportsIndex | None, on: Any, by: Any) -> None:
        most = 2**63 - 1 if limit is None else as_count(limit, "limit", least=1)
        vars(self).update(_numbers={"gaps": most})
        self._prepare(on, by, sorts=True)

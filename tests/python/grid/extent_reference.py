"""Which elements each output of an extent covers, and where that output stands in the result.

Both x and a result are seen as tables with a row for each index of the kept axes. x has a column
for each index of the reduced axes, in row-major order. A result has one for each group or window.
"""

import math
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction

import numpy as np

import axisfold as af


@dataclass
class Axes:
    """No extent: one output covers the reduced axes."""

    x_shape: tuple[int, ...]
    axes: tuple[int, ...]  # As the call lists them, but counted from 0.
    keepdims: bool

    min_count = 0
    outputs = 1  # In each row.

    def arguments(self):
        return {}

    def members(self, output):
        """Its columns of x, in rising order."""
        return np.arange(self.terms)

    def min_count_of(self, output):
        return self.min_count

    @property
    def terms(self):
        return math.prod(self.x_shape[a] for a in self.axes)

    @property
    def kept(self):
        return [a for a in range(len(self.x_shape)) if a not in self.axes]

    @property
    def rows(self):
        return math.prod(self.x_shape[a] for a in self.kept)

    @property
    def shape(self):
        sizes = [1 if a in self.axes else size for a, size in enumerate(self.x_shape)]
        return tuple(sizes if self.keepdims else [sizes[a] for a in self.kept])

    def input_table(self, array):
        moved = np.broadcast_to(array, self.x_shape).transpose(*self.kept, *sorted(self.axes))
        return moved.reshape(self.rows, self.terms)

    def result_table(self, result):
        return result.reshape(self.rows, 1)


@dataclass
class Groups(Axes):
    codes: np.ndarray
    count: int | None
    keys: tuple[np.ndarray, ...] = ()  # If any, the codes are the ranks of their combinations.

    def arguments(self):
        if self.keys:
            return {"over": af.Groups(*self.keys)}
        return {"over": af.Groups.from_codes(self.codes, self.count)}

    @property
    def outputs(self):
        return max([-1, *self.codes.ravel().tolist()]) + 1 if self.count is None else self.count

    def members(self, output):
        return np.flatnonzero(self.codes.transpose(np.argsort(self.axes)) == output)

    @property
    def shape(self):
        plain, at = super().shape, min(self.axes, default=0)
        replaces_an_axis = self.keepdims and len(self.axes) > 0
        return (*plain[:at], self.outputs, *plain[at + replaces_an_axis :])

    def result_table(self, result):
        return np.moveaxis(result, min(self.axes, default=0), -1).reshape(self.rows, self.outputs)


@dataclass
class _AlongOneAxis(Axes):
    _: KW_ONLY
    on: np.ndarray | None = None
    by: np.ndarray | None = None  # NaN is a missing key.

    def series_of(self, output):
        """The columns of its own group."""
        return (
            np.arange(self.terms) if self.by is None else np.flatnonzero(self.by == self.by[output])
        )

    def min_count_of(self, output):
        return self.min_count if len(self.series_of(output)) else max(self.min_count, 1)

    def ages(self, output, columns):
        """How long before the output each of these lies: along `on`, or else in its own group."""
        if self.on is None:
            series = self.series_of(output)
            return (np.searchsorted(series, output) - np.searchsorted(series, columns)).tolist()
        exact = int if self.on.dtype.kind in "iu" else Fraction
        now = exact(self.on[output].item())
        return [now - exact(time) for time in self.on[columns].tolist()]

    @property
    def outputs(self):
        return self.terms

    @property
    def shape(self):
        return self.x_shape

    def result_table(self, result):
        return self.input_table(result)


@dataclass
class Window(_AlongOneAxis):
    size: int | float
    given_min_count: int | None
    center: bool
    closed: str = "right"

    def arguments(self):
        options = {"center": self.center, "closed": self.closed, "on": self.on, "by": self.by}
        return {"over": af.Window(self.size, min_count=self.given_min_count, **options)}

    @property
    def min_count(self):
        usual = self.size if self.on is None else 1
        return usual if self.given_min_count is None else self.given_min_count

    def members(self, output):
        series, size = self.series_of(output), Fraction(self.size)
        ahead = 0 if not self.center else (self.size - 1) // 2 if self.on is None else size / 2
        if not self.center:  # Later elements of the same time are not in it.
            series = series[series <= output]
        oldest, newest = size - ahead, -ahead
        if self.on is None:  # Integers compare much faster.
            oldest = int(oldest)
        has_left, has_right = self.closed in ("left", "both"), self.closed in ("right", "both")
        is_inside = [
            newest < age < oldest or (has_left and age == oldest) or (has_right and age == newest)
            for age in self.ages(output, series)
        ]
        return series[np.array(is_inside, bool)]


@dataclass
class Box(Axes):
    """A window over several axes."""

    sizes: tuple[int, ...]
    given_min_count: int | None
    center: bool
    closed: str

    def arguments(self):
        options = {"min_count": self.given_min_count, "center": self.center, "closed": self.closed}
        return {"over": af.Window(self.sizes, **options)}

    @property
    def min_count(self):
        return math.prod(self.sizes) if self.given_min_count is None else self.given_min_count

    def members(self, output):
        axes, sizes = zip(*sorted(zip(self.axes, self.sizes, strict=True)), strict=True)
        lengths = [self.x_shape[a] for a in axes]
        sides = [
            Window((length,), (0,), False, size, 0, self.center, self.closed).members(at)
            for length, size, at in zip(
                lengths, sizes, np.unravel_index(output, lengths), strict=True
            )
        ]
        return np.ravel_multi_index(np.ix_(*sides), lengths).ravel()

    outputs, shape = _AlongOneAxis.outputs, _AlongOneAxis.shape
    result_table = _AlongOneAxis.result_table


@dataclass
class PerElement(Axes):
    """Axes or groups, where each element has an output of its own."""

    extent: Axes

    def arguments(self):
        return self.extent.arguments()

    def members(self, output):
        if not isinstance(self.extent, Groups):
            return self.extent.members(0)
        code = self.extent.codes.transpose(np.argsort(self.axes)).flat[output]
        return self.extent.members(code) if code >= 0 else np.arange(0)

    outputs, shape = _AlongOneAxis.outputs, _AlongOneAxis.shape
    result_table = _AlongOneAxis.result_table


@dataclass
class Prefix(_AlongOneAxis):
    reverse: bool
    min_count: int = 1

    def arguments(self):
        return {"over": af.Prefix(min_count=self.min_count, reverse=self.reverse, by=self.by)}

    def members(self, output):
        series = self.series_of(output)
        return series[series >= output if self.reverse else series <= output]


@dataclass
class Decay(_AlongOneAxis):
    rate: dict[str, float]  # One of alpha, span and halflife.
    adjust: bool
    min_count: int = 1

    def arguments(self):
        options = {"adjust": self.adjust, "min_count": self.min_count, "on": self.on, "by": self.by}
        return {"over": af.Decay(**self.rate, **options)}

    def members(self, output):
        series = self.series_of(output)
        return series[series <= output]

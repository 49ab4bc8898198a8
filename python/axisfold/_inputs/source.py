"""What every input becomes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

import numpy as np

from axisfold import _core
from axisfold._arrays import Array

# A slice for every axis, each with its start and its stop.
Box: TypeAlias = tuple[slice, ...]
Axes: TypeAlias = tuple[int, ...]

# What is loaded or converted at once. While it decompresses, zarr takes 8 times as much.
BLOCK_BYTES = 8 << 20

# float64 holds every integer up to this.
EXACT_LIMIT = 2**53


def whole_box(shape: tuple[int, ...]) -> Box:
    return tuple(slice(0, size) for size in shape)


def steps(start: int, stop: int, step: int) -> list[slice]:
    return [slice(at, min(at + step, stop)) for at in range(start, stop, step)]


def refuse_rounding(name: str, integer: int, advice: str) -> NoReturn:
    raise ValueError(f"{name} holds the integer {integer}, which float64 would round: {advice}")


class AxisLabels(NamedTuple):
    """What an array says of one of its axes."""

    name: Hashable | None = None  # That of the dimension.
    index: Any = None  # A label for each position: see indexes.py.


class Source(ABC):
    """An array that is read a box at a time, with all that it means beyond its numbers."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Literal["C", "F"] = "C"  # The memory order that suits a result in its shape.

    unit: Any = None  # See units.py.
    labels: tuple[AxisLabels, ...] | None = None
    is_stored = False  # Whether it lies outside memory, so that even one line may be too long.
    may_miss = False  # Whether its kind of container can hold missing values, whatever this holds.
    nan_is_missing = False  # Whether every NaN in it stands for a missing element.
    holds_decimals = False  # Whether it held decimals, which have been rounded to float64.
    column_dtypes: list[np.dtype[Any]] | None = None  # Only a table has them.

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @abstractmethod
    def read(self, box: Box) -> Block:
        """The box in `dtype`, except that a table's integers may stay so. It rounds no integer."""

    @abstractmethod
    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        """Boxes that tile it, are cheap to read, and span the axes `uncut`.

        Those that differ only along `reduced` follow each other. The source must have elements.
        """

    def whole(self) -> Block:
        return self.read(whole_box(self.shape))

    def part_for(self, box: Box) -> Block:
        """What an operand with the rank of x has in a box of x, along whose axes it may repeat."""
        own = zip(self.shape, box, strict=True)
        return self.read(tuple(slice(0, 1) if size == 1 else part for size, part in own))

    # Only a stream overrides the next two.

    def batches(self) -> Iterator[Source] | None:
        """Its rows in consecutive runs, at least one, if it is a stream that nothing has read.

        A stream can be read once: either through these, or through `shape` and `read`, which load
        all of it.
        """
        return None

    def loaded(self) -> Source:
        """The same, as a source that can be read in any order."""
        return self

    # The next four differ from `read` only for a table whose columns differ in dtype.

    def exact_layers(self, box: Box) -> list[Block]:
        """Blocks of the box, in any dtypes, that between them hold each value once."""
        return [self.read(box)]

    def read_comparable(self, box: Box) -> Block:
        """The box in a dtype that is the same for all boxes, and rounds nothing."""
        return self.read(box)

    def read_rounded(self, box: Box) -> Block:
        """The box in `dtype`, for extremes. Any that are found must then pass `check_elements`."""
        return self.read(box)

    def check_elements(self, found: Array) -> None:  # noqa: B027
        """Raises if one of these elements, in `dtype`, may be a rounded integer."""

    def named(self, names: Iterable[Hashable | None]) -> Source:
        """Takes the names of its first dimensions. An empty name is none."""
        labels = [AxisLabels(name or None) for name in names]
        if any(each.name for each in labels):
            self.labels = (*labels, *(self.labels or [AxisLabels()] * self.ndim)[len(labels) :])
        return self


class Block(Source):
    """An array in memory. Where `present` is false, `values` may hold anything."""

    # Of a layer: which columns it holds. The others are not present, but not missing either.
    covers: Array | bool = True
    # The container's own mask, if it is true for what is missing. `present` is then a copy.
    missing: Array | None = None

    def __init__(self, values: Array, present: Array | None = None, unit: Any = None) -> None:
        self.values = values
        self.present = present  # In the shape of the values, or None if none is missing.
        self.unit = unit
        self.shape = values.shape
        self.dtype = values.dtype
        self.may_miss = present is not None

    def read(self, box: Box) -> Block:
        return self[(*box, ...)]

    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        return [whole_box(self.shape)]

    def whole(self) -> Block:
        return self

    def rearranged(self, move: Callable[[Array], Array]) -> Block:
        """Moves the values and their presence alike."""
        present = None if self.present is None else move(self.present)
        return Block(move(self.values), present, self.unit)

    def __getitem__(self, index: Any) -> Block:
        return self.rearranged(lambda array: array[index])

    def for_skipping_nan(self) -> Block:
        """The block without a mask that only repeats its NaNs, for a statistic that skips those."""
        return self

    def astype(self, dtype: np.dtype[Any]) -> Block:
        if dtype == self.dtype:
            return self
        with np.errstate(invalid="ignore"):  # A missing value may be a signalling NaN.
            return Block(self.values.astype(dtype), self.present, self.unit)

    def presence(self) -> Array:
        return np.broadcast_to(True, self.shape) if self.present is None else self.present

    def filled(self, value: Any) -> Array:
        """The values, with `value` where one is missing. A copy, unless `present` is None."""
        if self.present is None:
            return self.values
        return np.where(self.present, self.values, np.asarray(value).astype(self.dtype))

    def as_numpy(self) -> Array:
        """A masked array, if a value can be missing."""
        if self.present is None:
            return np.ma.array(self.values) if self.may_miss else self.values
        return np.ma.array(self.values, mask=~self.present)

    def integer_range(self) -> tuple[int, int]:
        """The least and the greatest of the integers that are present, or else (0, 0)."""
        where = self.presence()
        if not where.any():
            return 0, 0
        options = None if self.present is None else {"where": where}
        low, high = _core.reduce("minmax", self.values, None, False, None, None, 0.0, options)
        return int(low), int(high)

    def fits_float64(self) -> bool:
        if self.dtype.kind not in "iu" or self.dtype.itemsize < 8:
            return True
        return max(map(abs, self.integer_range())) <= EXACT_LIMIT

    def inexact_integers(self) -> Array:
        """Those of the integers that are present which float64 would round."""
        if self.fits_float64():
            return self.values.ravel()[:0]
        integers = self.values[self.presence()]
        # The lower half is added last, so that the largest integers do not round past their dtype.
        upper, lower = integers >> 32 << 32, integers & 0xFFFFFFFF
        return np.asarray(integers[integers.astype(np.float64) - upper != lower])


class Masked(Block):
    """Values beside a mask that is true for the missing ones, as in numpy.ma.

    The engine can read such a mask in place, so its inverse is made only when it is asked for.
    """

    may_miss = True
    missing: Array

    def __init__(self, values: Array, missing: Array, unit: Any = None) -> None:
        self.values, self.missing, self.unit = values, missing, unit
        self.shape, self.dtype = values.shape, values.dtype

    @cached_property
    def present(self) -> Array | None:  # type: ignore[override]
        return np.asarray(~self.missing)

    def rearranged(self, move: Callable[[Array], Array]) -> Block:
        return Masked(move(self.values), move(self.missing), self.unit)

    def astype(self, dtype: np.dtype[Any]) -> Block:
        return Masked(Block(self.values).astype(dtype).values, self.missing, self.unit)


class NanMarked(Block):
    """Values among which NaN, or NaT, marks the missing ones, as in pandas' plain columns.

    Most calls skip NaN by themselves, so the mask is made only when it is asked for.
    """

    may_miss = nan_is_missing = True

    def __init__(self, values: Array) -> None:
        self.values, self.shape, self.dtype = values, values.shape, values.dtype

    @cached_property
    def present(self) -> Array | None:  # type: ignore[override]
        present = np.asarray(self.values == self.values)
        return None if present.all() else present

    def rearranged(self, move: Callable[[Array], Array]) -> Block:
        return NanMarked(move(self.values))

    def for_skipping_nan(self) -> Block:
        return Block(self.values)

    def astype(self, dtype: np.dtype[Any]) -> Block:
        return NanMarked(self.for_skipping_nan().astype(dtype).values)


def concatenated(blocks: list[Block], axis: int = 0) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    values = np.concatenate([block.values for block in blocks], axis)
    if all(block.present is None for block in blocks):
        return Block(values)
    return Block(values, np.concatenate([block.presence() for block in blocks], axis))


class Mapped(Source):
    """Another source, changed element by element as it is read.

    `change` takes a block of it, and then one of each of `others`, which have its rank.
    """

    def __init__(
        self, source: Source, change: Callable[..., Block], dtype: Any, *others: Source
    ) -> None:
        self._source, self._change, self._others = source, change, others
        self.shape, self.dtype, self.order = source.shape, np.dtype(dtype), source.order
        self.may_miss, self.is_stored = source.may_miss, source.is_stored

    def read(self, box: Box) -> Block:
        return self._change(self._source.read(box), *(each.part_for(box) for each in self._others))

    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        return self._source.boxes(reduced, uncut)

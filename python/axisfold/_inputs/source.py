"""What every input becomes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Literal, TypeAlias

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


class Source(ABC):
    """An array that is read a box at a time."""

    __slots__ = ("dtype", "shape", "unit")

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    unit: Any  # That of astropy, pint or the like, or None.
    order: Literal["C", "F"] = "C"  # The memory order that suits a result in its shape.

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @abstractmethod
    def read(self, box: Box) -> Block:
        """In `dtype`, except that one column of a float64 table keeps its own integers."""

    @abstractmethod
    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        """Boxes that tile it, are cheap to read, and span the axes `uncut`.

        Those that differ only along `reduced` follow each other. The source must have elements.
        """

    def whole(self) -> Block:
        return self.read(whole_box(self.shape))

    def exact_layers(self, box: Box) -> list[Block]:
        """Blocks of the box, in any dtypes, that between them hold each value once, unrounded."""
        return [self.read(box)]


class Block(Source):
    """An array in memory. Where `present` is false, `values` may hold anything."""

    __slots__ = ("present", "values")

    def __init__(self, values: Array, present: Array | None = None, unit: Any = None) -> None:
        self.values = values
        self.present = present  # In the shape of the values, or None if none can be missing.
        self.unit = unit
        self.shape = values.shape
        self.dtype = values.dtype

    def read(self, box: Box) -> Block:
        return self[(*box, ...)]

    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        return [whole_box(self.shape)]

    def whole(self) -> Block:
        return self

    def __getitem__(self, index: Any) -> Block:
        present = None if self.present is None else self.present[index]
        return Block(self.values[index], present, self.unit)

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
            return self.values
        return np.ma.array(self.values, mask=~self.present)

    def extent(self) -> tuple[int, int]:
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
        return max(map(abs, self.extent())) <= EXACT_LIMIT

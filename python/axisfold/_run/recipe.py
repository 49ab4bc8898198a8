"""What a call computes of each block. A recipe holds no data, so it travels with Dask's tasks."""

import math
from abc import ABC, abstractmethod
from typing import Any, Literal

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.source import Axes, Block, Box, Source
from axisfold._run.cuts import Halo
from axisfold._run.layers import Start
from axisfold._run.short import Short

Order = Literal["C", "F"]
Carries = tuple[bytes, ...]  # The engine's, one for each result. The first block has none.


class Recipe(ABC):
    """A block's *findings* are an array for each result, with the reduced axes kept.

    If a result may be short, one more follows, which says which outputs have a value. Making a
    recipe raises what the call would for its shapes and dtypes.
    """

    name: str
    axes: Axes  # In rising order.
    kinds: tuple[str, ...]  # One for each result, as are the next two. See `_core.statistics`.
    dtypes: tuple[np.dtype[Any], ...]
    shorts: tuple[Short | None, ...]  # None for a result that cannot be short.
    # How blocks work together. "states": theirs are merged. "halo": they overlap. "carry": each
    # goes on from the last. "slices": each spans the reduced axes. "sums": their findings add up.
    cut: Literal["states", "halo", "carry", "slices", "sums"] = "slices"
    halo: tuple[Halo, ...] = ()  # For each of the axes.
    least_rows: int = 0  # Of a block that takes a carry. Shorter ones are joined.
    is_reversed: bool = False  # Whether blocks follow each other from the end of the axis.
    keeps_shape: bool = False  # Whether there is an output for each element.
    groups: range | None = None  # They lie along the first of the axes.
    # The operands that have groups there instead. A block takes those that its codes name.
    by_group: tuple[str, ...] = ()
    leading: tuple[int, ...] = ()  # The sizes of the results' axes that come before those of x.

    @property
    def merges(self) -> bool:
        """Whether x may be cut anywhere, since the blocks' states or findings are merged."""
        return self.cut in ("states", "sums")

    def __dask_tokenize__(self) -> str:
        return repr(vars(self))

    @abstractmethod
    def find(
        self, block: Block, operands: dict[str, Block], start: Start, out: Array | None = None
    ) -> list[Array]:
        """The findings of a block that holds all terms of its outputs. It may make use of `out`."""

    def find_after(
        self, carries: Carries, block: Block, operands: dict[str, Block], start: Start
    ) -> tuple[list[Array], Carries]:
        """For the cut "carry": the findings of a block, and what the next one needs of it."""
        raise NotImplementedError

    def explain(self, block: Block, operands: dict[str, Block]) -> str:
        """The engine's plan for a block, if this is the first step of a call."""
        raise NotImplementedError

    def read(self, x: Source, box: Box) -> list[Block]:
        """Blocks that hold each value of the box once. Only states can merge more than one."""
        return [x.read(box)]

    def shape_for(self, shape: tuple[int, ...], groups: range | None) -> tuple[int, ...]:
        """The shape of the findings of a block of this shape, for these groups."""
        sizes = [n if self.keeps_shape or a not in self.axes else 1 for a, n in enumerate(shape)]
        if groups is not None and not self.keeps_shape:
            sizes[self.axes[0]] = len(groups)
        return (*self.leading, *sizes)

    def dropped_axes(self, rank: int, keepdims: bool) -> tuple[int, ...]:
        """The axes that the findings have and the results lack, counted from the end."""
        gone = () if keepdims or self.keeps_shape else self.axes[self.groups is not None :]
        return tuple(axis - rank for axis in gone)

    def new_findings(self, shape: tuple[int, ...], order: Order = "C") -> list[Array]:
        results = self.allocated(shape, order, "the result")
        return [*results, np.ones(shape, bool, order)] if any(self.shorts) else results

    def allocated(self, shape: tuple[int, ...], order: Order, name: str) -> list[Array]:
        """Memory that is never written costs nothing, so this also tells early what cannot fit."""
        try:
            return [np.empty(shape, dtype, order) for dtype in self.dtypes]
        except (MemoryError, ValueError):
            size = math.prod(shape) * sum(dtype.itemsize for dtype in self.dtypes)
            raise MemoryError(
                f"{name} has shape {shape} and takes {size / 2**30:,.1f} GiB, which cannot be "
                "allocated. With x as a Dask array, a result need only fit block by block"
            ) from None

    def results(self, findings: list[Array], dropped_axes: tuple[int, ...]) -> list[Array]:
        if dropped_axes:
            findings = [each.squeeze(dropped_axes) for each in findings]
        return [
            each if short is None else short.complete(each, findings[-1])
            for each, short in zip(findings, self.shorts, strict=False)
        ]

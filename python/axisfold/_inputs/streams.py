"""Rows that arrive in batches, and can be read only once."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from axisfold._inputs.source import Axes, Block, Box, Source

# Batches are reduced together until they have this size. With 8 MiB, the allocator hands the memory
# of joined batches back to the system after each run, and 100-row chunks take 1.7 times as long.
RUN_BYTES = 2 << 20


class Stream(Source):
    """A reduction over the rows takes them from `batches`. Anything else works on `loaded()`."""

    def __init__(self, batches: Iterator[Any], join: Callable[[Iterable[Any]], Source]) -> None:
        """A batch has a `length`. `join` makes one source of any number of them."""
        self._unread: Iterator[Any] | None = batches
        self._loaded: Source | None = None
        self._join = join
        empty = join(())
        self._row_shape = empty.shape[1:]
        self.dtype, self.order, self.column_dtypes = empty.dtype, empty.order, empty.column_dtypes
        self.unit, self.labels = empty.unit, empty.labels
        self.may_miss, self.holds_decimals = empty.may_miss, empty.holds_decimals

    @property
    def ndim(self) -> int:
        return 1 + len(self._row_shape)

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.loaded().shape

    def batches(self) -> Iterator[Source] | None:
        return self._runs() if self._loaded is None else None

    def loaded(self) -> Source:
        if self._loaded is None:
            self._loaded = self._join(self._take())
        return self._loaded

    def _take(self) -> Iterator[Any]:
        batches, self._unread = self._unread, None
        if batches is None:
            raise RuntimeError("the stream has been read already, and its batches are gone")
        return batches

    def _runs(self) -> Iterator[Source]:
        batches = self._take()
        row_bytes = max(math.prod(self._row_shape) * self.dtype.itemsize, 1)
        rows = max(RUN_BYTES // row_bytes, 1)
        yield self._join(_up_to(rows, batches))
        for first in batches:
            yield self._join(_up_to(rows, itertools.chain([first], batches)))

    def read(self, box: Box) -> Block:
        return self.loaded().read(box)

    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        return self.loaded().boxes(reduced, uncut)


def _up_to(rows: int, batches: Iterator[Any]) -> Iterator[Any]:
    """The next batches, until they have that many rows between them."""
    for batch in batches:
        yield batch
        rows -= batch.length
        if rows <= 0:
            return

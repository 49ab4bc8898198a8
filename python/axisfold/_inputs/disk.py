"""Arrays on disk, or whatever else gives arrays when it is sliced. They are read box by box."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from axisfold._inputs.source import BLOCK_BYTES, Axes, Block, Box, Source, steps, whole_box

# Each output of a box has a state, of 42 bytes for `var`. This many take about `BLOCK_BYTES`.
_BOX_OUTPUTS = 1 << 18


class Stored(Source):
    is_stored = True

    def __init__(self, array: Any, chunk: Any, load: Callable[[Any], Source]) -> None:
        """`chunk` is a shape, or the library's word for none. `load` reads what a slice gives."""
        self._array, self._load = array, load
        self._sliced_axes = rank = len(array.shape)
        # Only a slice shows what is read: netCDF4 unpacks scaled integers to floats, and an element
        # of HDF5 may be an array or a record, which adds axes.
        sample = load(array[(slice(0, 1),) * rank])
        inner = sample.shape[rank:]
        self.shape = (*map(int, array.shape), *inner)
        is_shape = isinstance(chunk, list | tuple) and all(type(size) is int for size in chunk)
        self._chunk = (*(chunk if is_shape and len(chunk) == rank else [1] * rank), *inner)
        self.dtype, self.unit, self.may_miss = sample.dtype, sample.unit, sample.may_miss
        if sample.column_dtypes is not None and rank == 1:
            self.column_dtypes, self.labels = sample.column_dtypes, sample.labels

    def read(self, box: Box) -> Block:
        part, within = self._part(box)
        block = part.read_rounded(within)
        part.check_elements(block.values)
        return block

    def exact_layers(self, box: Box) -> list[Block]:
        part, within = self._part(box)
        return part.exact_layers(within)

    def _part(self, box: Box) -> tuple[Source, Box]:
        """What a slice of the array gives, and the box within that."""
        part = self._load(self._array[box[: self._sliced_axes]])
        return part, (*whole_box(part.shape[: self._sliced_axes]), *box[self._sliced_axes :])

    def boxes(self, reduced: Axes, uncut: Axes = ()) -> list[Box]:
        sizes = self._box_sizes(reduced, uncut)
        order = sorted(range(self.ndim), key=lambda axis: axis in reduced)
        cuts = [steps(0, self.shape[axis], sizes[axis]) for axis in order]
        places = [order.index(axis) for axis in range(self.ndim)]
        return [tuple(box[at] for at in places) for box in itertools.product(*cuts)]

    def _box_sizes(self, reduced: Axes, uncut: Axes) -> list[int]:
        """No chunk is split, since it would be decompressed again for each part of it.

        The last axes grow first, which makes the longest runs of a file without chunks.
        """
        sizes = [
            size if axis in uncut else min(size, self._chunk[axis])
            for axis, size in enumerate(self.shape)
        ]
        for axis in reversed(range(self.ndim)):
            factor = BLOCK_BYTES // (math.prod(sizes) * self.dtype.itemsize)
            if axis not in reduced:
                outputs = math.prod(size for a, size in enumerate(sizes) if a not in reduced)
                factor = min(factor, _BOX_OUTPUTS // outputs)
            sizes[axis] = min(self.shape[axis], sizes[axis] * max(factor, 1))
        return sizes

"""Arrays on disk, which are loaded a box of whole chunks at a time."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from axisfold._inputs.source import BLOCK_BYTES, Axes, Block, Box, Source, steps

# Each output of a box has a state, of 42 bytes for `var`. This many take about `BLOCK_BYTES`.
_BOX_OUTPUTS = 1 << 18


class Stored(Source):
    def __init__(self, array: Any, chunk: tuple[int, ...], load: Callable[[Any], Block]) -> None:
        self._array, self._chunk, self._load = array, chunk, load
        self.shape = tuple(array.shape)
        self.unit = None
        # Not the stored dtype: netCDF4 unpacks scaled integers to floats.
        self.dtype = load(array[(slice(0, 1),) * self.ndim]).dtype

    def read(self, box: Box) -> Block:
        return self._load(self._array[box])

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


def read_stored(array: Any, name: str, chunk: Any, read: Callable[[Any, str], Source]) -> Source:
    """`chunk` is a shape, or the library's word for none. `read` takes what a slice gives."""
    if array.shape is None:
        raise ValueError(f"{name} is an empty HDF5 dataset, which has no shape")
    if not array.shape or 0 in array.shape:
        return read(array[...], name)
    has_chunks = isinstance(chunk, list | tuple)
    sizes = tuple(chunk) if has_chunks else (1,) * len(array.shape)
    return Stored(array, sizes, lambda part: read(part, name).whole())

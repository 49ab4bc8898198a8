"""A reduction that is run block by block, as the engine's states. Dask and arrays on disk share it.

Nothing here knows one operator from another: only the engine knows what a state holds.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, Axis, as_axes
from axisfold._request import Request

OPERATORS = _core.operators()

# The outputs of a block are taken a slab at a time. A slab's state, and on Dask the unreduced
# blocks that are joined to make it, then stay in cache and reuse the previous slab's memory.
_SLAB_OUTPUTS = 1 << 16

Slab: TypeAlias = tuple[slice, ...]


def slabs(shape: tuple[int, ...]) -> list[Slab]:
    """Cuts the outermost axis that is long enough. Equal shapes are cut alike."""
    pieces = -(-math.prod(shape) // _SLAB_OUTPUTS)
    if pieces <= 1:
        return [()]
    axis = next((a for a, size in enumerate(shape) if size >= pieces), shape.index(max(shape)))
    step = -(-shape[axis] // pieces)
    return [(*[slice(None)] * axis, slice(at, at + step)) for at in range(0, shape[axis], step)]


def _cut(operand: Array, slab: Slab) -> Array:
    """An operand that is broadcast along the slab's axis is whole in every slab."""
    return operand if not slab or operand.shape[len(slab) - 1] == 1 else operand[slab]


@dataclass(frozen=True)
class Reduction:
    name: str
    axes: tuple[int, ...]
    correction: float
    scalars: tuple[tuple[str, Any], ...]
    statistics: tuple[str, ...]  # One for each result, as are the dtypes.
    dtypes: tuple[np.dtype[Any], ...]
    given_dtype: DTypeLike | None  # The `dtype` argument for a block that is reduced at once.
    state_bytes: int  # For one output.

    @classmethod
    def of(
        cls, name: str, request: Request, axis: Axis, dtype: DTypeLike | None, correction: float
    ) -> "Reduction":
        """A sample of the same kind raises any error now, and gives the results' dtypes."""
        x, scalars = request.x, request.scalars
        one = np.zeros((1,) * x.ndim, x.dtype)
        sample = np.zeros([0 if size == 0 else 1 for size in x.shape], x.dtype)
        extras = scalars | {k: np.ones(one.shape, v.dtype) for k, v in request.operands.items()}
        found = _core.reduce(name, sample, axis, True, None, dtype, correction, extras)
        dtypes = tuple(each.dtype for each in (found if isinstance(found, tuple) else [found]))
        state = _core.State.of(name, one, axis, dtypes[0], correction, extras)
        return cls(
            name,
            as_axes(axis, x.ndim),
            correction,
            tuple(scalars.items()),
            state.results,
            dtypes,
            # Integers among floats are summed as floats, and do not wrap.
            dtypes[0] if state.results == ("sum",) else dtype,
            state.full_bytes_per_output,
        )

    @property
    def needs_placement(self) -> bool:
        """An index is one into the whole array, so the engine must know where a block lies."""
        return "index" in self.statistics

    def output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """With the reduced axes kept."""
        return tuple(1 if a in self.axes else size for a, size in enumerate(shape))

    def at_once(self, x: Array, operands: dict[str, Array]) -> tuple[Array, ...]:
        """The results of a block that holds all terms of its outputs. The reduced axes stay."""
        extras = dict(self.scalars) | operands
        found = _core.reduce(
            self.name, x, self.axes, True, None, self.given_dtype, self.correction, extras or None
        )
        return found if isinstance(found, tuple) else (found,)

    def state(
        self, x: Array, operands: dict[str, Array], slab: Slab, placement: Any = None
    ) -> _core.State:
        """Of `x`, which is one slab of a block. The operands are those of the whole block."""
        extras = dict(self.scalars) | {name: _cut(array, slab) for name, array in operands.items()}
        if placement is not None:
            extras["placement"] = placement
        return _core.State.of(self.name, x, self.axes, self.dtypes[0], self.correction, extras)

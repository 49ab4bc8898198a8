"""The recipes of the operators that have an output for each element."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, is_dask
from axisfold._inputs.source import Block
from axisfold._run.layers import Start
from axisfold._run.recipe import Carries, Recipe
from axisfold._run.statistic import Statistic

if TYPE_CHECKING:
    from axisfold._run.call import Call

# The operators of the four numbers by which the elements of a slice or a group are rescaled.
_COEFFICIENTS = {"demean": "centering", "standardize": "standard_form"}


def per_element(
    name: str, call: Call, correction: float, dtype: DTypeLike | None, out: Array | None
) -> list[Any]:
    """As `Call.reduce`."""
    if call.groups is not None and call.groups._codes.ndim == 0:
        raise ValueError("groups need an axis to lie along, but this call has none")
    recipe = recipe_for(name, call, dtype, correction)
    if recipe.keeps_shape:
        return call.run(recipe, True, out)
    (dtype,) = Scores(name, call, dtype, correction).dtypes
    second = Rescaling(name, recipe, np.dtype(dtype))
    found = call.run(recipe, True)
    operands = dict(
        zip(recipe.row.results, found if is_dask(call.x) else map(Block, found), strict=True)
    )
    if call.groups is not None:
        operands["codes"] = call.aligned_operands()["codes"]
    return call.follow(second, operands, True)


def recipe_for(name: str, call: Call, dtype: DTypeLike | None, correction: float) -> Statistic:
    """The recipe of the results, or of the coefficients from which a second pass makes them.

    Two passes need no whole slices, so a Dask array keeps its chunks. A file takes two only with
    groups, and is otherwise read once.
    """
    if name not in _COEFFICIENTS:
        return Statistic(name, call, dtype, correction)
    is_in_blocks = is_dask(call.x) or (call.groups is not None and not isinstance(call.x, Block))
    if is_in_blocks and call.extent.keys() <= {"groups"}:
        return Statistic(_COEFFICIENTS[name], call, None, correction)
    return Scores(name, call, dtype, correction)


class Scores(Statistic):
    """Scores in one pass. The engine also scores missing elements, which then become NaN here."""

    def find(
        self, block: Block, operands: dict[str, Block], start: Start, out: Array | None = None
    ) -> list[Array]:
        return _blanked(super().find(block, operands, start, out), block)

    def find_after(
        self, carries: Carries, block: Block, operands: dict[str, Block], start: Start
    ) -> tuple[list[Array], Carries]:
        found, carries = super().find_after(carries, block, operands, start)
        return _blanked(found, block), carries


class Rescaling(Recipe):
    """The second of two passes, whose operands are the coefficients and any codes."""

    kinds, shorts, keeps_shape, cut = ("real",), (None,), True, "halo"

    def __init__(self, name: str, first: Statistic, dtype: np.dtype[Any]) -> None:
        self.name, self.axes, self.dtypes = name, first.axes, (dtype,)
        self.halo = ((0, 0),) * len(self.axes)
        self._roles = first.row.results
        self.by_group = self._roles if first.groups is not None else ()

    def find(
        self, block: Block, operands: dict[str, Block], start: Start, out: Array | None = None
    ) -> list[Array]:
        coefficients = [
            np.array(operands[role].values, order="C", copy=None) for role in self._roles
        ]
        codes, axis = None, 0
        if self.by_group:
            codes, axis = np.broadcast_to(operands["codes"].values, block.shape), self.axes[0]
        found = _core.rescale(block.values, coefficients, self.dtypes[0], codes, axis)
        return _blanked([found], block)


def _blanked(findings: list[Array], x: Block) -> list[Array]:
    """With NaN where `x` is missing."""
    if (present := x.for_skipping_nan().present) is not None:
        np.copyto(findings[0], findings[0].dtype.type(np.nan), where=~present)
    return findings

"""The recipe of `standardize`."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import Array, is_dask, stand_in
from axisfold._inputs.source import Block
from axisfold._run.call import Call
from axisfold._run.elementwise import combined
from axisfold._run.layers import Start, read_block, selected
from axisfold._run.recipe import Recipe
from axisfold._run.statistic import Statistic


class Scores(Recipe):
    name, kinds, shorts, keeps_shape = "standardize", ("real",), (None,), True

    def __init__(self, call: Call, dtype: DTypeLike | None, correction: float) -> None:
        # The four numbers of each slice that standardize its elements.
        self.coefficients = Statistic(self.name, call, None, correction, like="nanstd")
        # A score has the dtype of a deviation.
        spread = _core.outline("nanstd", stand_in((), call.x.dtype), None, True, dtype, 0.0, None)
        self.axes, self.dtypes = self.coefficients.axes, spread.dtypes

    def run(self, call: Call, out: Array | None) -> list[Any]:
        """Dask merges states and reads x again, which spares it new chunks. A file is read once."""
        if not is_dask(call.x):
            return call.run(self, True, out)
        (dtype,), coefficients = self.dtypes, call.run(self.coefficients, True)
        return [combined(partial(_rescaled, dtype), dtype, call.x, *coefficients)]

    def find(
        self, block: Block, operands: dict[str, Block], start: Start, out: Array | None = None
    ) -> list[Array]:
        block, correction = block.for_skipping_nan(), self.coefficients.correction
        extras = self.coefficients.scalars | selected(block, operands)
        found = _core.standardize(block.values, self.axes, out, self.dtypes[0], correction, extras)
        return [_blanked(np.asarray(found), block)]

    def explain(self, block: Block, operands: dict[str, Block]) -> str:
        return self.coefficients.explain(block, operands)


def _rescaled(dtype: np.dtype[Any], block: Any, *coefficients: Array) -> Array:
    x = read_block(block)
    found = _core.rescale(x.values, [np.array(each, order="C") for each in coefficients], dtype)
    return _blanked(found, x)


def _blanked(scores: Array, x: Block) -> Array:
    """With NaN where `x` is missing."""
    if x.present is not None:
        np.copyto(scores, scores.dtype.type(np.nan), where=~x.present)
    return scores

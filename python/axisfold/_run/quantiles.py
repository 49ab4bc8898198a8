"""The recipe of quantiles. No state can stand for a block, so their slices are made whole."""

from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Array, holds_times, stand_in
from axisfold._inputs.source import Block
from axisfold._run.call import Call
from axisfold._run.layers import Start, located, selected
from axisfold._run.recipe import Recipe
from axisfold._run.ticks import as_ticks, as_times, between


class Quantiles(Recipe):
    name = "quantile"

    def __init__(
        self, call: Call, q: float | list[float], method: str, skips_nan: bool, dtype: Any
    ) -> None:
        self.q, self.method, self.skips_nan, self.dtype = q, method, skips_nan, dtype
        x, where = call.x, call.operands.get("where")
        numbers = stand_in(x.shape, float if holds_times(x) else x.dtype)
        mask = None if where is None else stand_in(where.shape, where.dtype)
        result = _core.outline_quantile(numbers, q, call.axes, mask, method, dtype)
        self.axes = tuple(sorted(call.axes))
        self.leading = () if isinstance(q, float) else (len(q),)
        self.kinds = ("real" if method in ("linear", "midpoint") else "element",)
        self.dtypes = (x.dtype.newbyteorder("=") if holds_times(x) else result,)
        self.shorts = (call.short_for(result, result.kind in "biu"),)

    def find(
        self, block: Block, operands: dict[str, Block], start: Start, out: Array | None = None
    ) -> list[Array]:
        if holds_times(block):
            return [self._of_times(block, operands)]
        if self.kinds == ("element",):  # One column of a table may have another dtype.
            block = block.astype(self.dtypes[0])
        mask = selected(block.for_skipping_nan(), operands).get("where")
        if any(self.shorts):
            found, counts = self._elements(block.values, mask, self.method)
            return [found, np.broadcast_to(counts > 0, found.shape)]
        try:
            skips_nan = self.skips_nan or block.nan_is_missing
            return [self._find(block.values, mask, self.method, skips_nan)]
        except ValueError as error:
            raise located(error, start, block.shape) from None

    def explain(self, block: Block, operands: dict[str, Block]) -> str:
        mask = selected(block.for_skipping_nan(), operands).get("where")
        options = self.q, self.axes, True, mask, self.method, self.skips_nan, None, self.dtype
        return _core.explain_quantile(block.values, *options)

    def _find(self, x: Array, mask: Array | None, method: str, skips_nan: bool = False) -> Array:
        options = self.q, self.axes, True, mask, method, skips_nan, None, self.dtype
        return np.asarray(_core.quantile(x, *options))

    def _elements(self, integers: Array, mask: Array | None, method: str) -> tuple[Array, Array]:
        """And each slice's count. Where that is 0, the result is any element."""
        where = None if mask is None else {"where": mask}
        counts = np.asarray(_core.run("nancount", integers, self.axes, True, None, None, 0, where))
        if integers.size == 0:
            integers, mask = np.zeros(counts.shape, integers.dtype), None
        elif mask is not None and not counts.all():
            mask = np.asarray(mask | (counts == 0))
        return self._find(integers, mask, method), counts

    def _of_times(self, block: Block, operands: dict[str, Block]) -> Array:
        """The two neighbours are found exactly, and only the gap between them is a float."""
        ticks, interpolates = as_ticks(block), self.kinds == ("real",)
        mask = selected(ticks, operands).get("where")
        found, counts = self._elements(ticks.values, mask, "lower" if interpolates else self.method)
        if interpolates:
            higher, _ = self._elements(ticks.values, mask, "higher")
            share = 0.5 if self.method == "midpoint" else np.multiply.outer(self.q, counts - 1) % 1
            found = between(found, higher, share)
        is_known: Any = counts > 0
        if not (self.skips_nan or block.nan_is_missing):
            where = selected(block, operands)
            flags = np.asarray(np.isnat(block.values))
            is_known &= ~_core.run("any", flags, self.axes, True, None, None, 0, where or None)
        return as_times(found, is_known, block.dtype)

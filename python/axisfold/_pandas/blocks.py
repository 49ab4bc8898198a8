"""Takes a Series or a DataFrame apart into blocks of like columns, and joins their results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import axisfold as af
from axisfold._arrays import Array
from axisfold._hosts.checks import has_infinity, refuse_if

_MASKED = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}
_MASKED_TYPES = tuple(_MASKED.values())
_NUMBERS = frozenset(map(np.dtype, "?bhilqBHILQfd"))
# With fewer rows, copying columns side by side costs less than a call for each.
_SHORT_ROWS = 1 << 14


@dataclass
class Block:
    """Columns of one dtype: a NumPy array of [rows, columns], or one of pandas' own arrays."""

    source: Any
    positions: Array  # Of its columns in the frame.

    @property
    def is_nullable(self) -> bool:
        """True of all pandas' own arrays: masked, Arrow's, or of text, categories or times."""
        return not isinstance(self.source, np.ndarray)

    @property
    def is_arrow(self) -> bool:
        return isinstance(self.source.dtype, pd.ArrowDtype)

    @property
    def is_numeric(self) -> bool:
        if isinstance(self.source, _MASKED_TYPES) or self.is_arrow:
            return self.source.dtype.numpy_dtype in _NUMBERS
        return not self.is_nullable and self.source.dtype in _NUMBERS

    def need_numbers(self) -> None:
        if not self.is_numeric:
            raise NotImplementedError(f"a column has dtype {self.source.dtype}")

    @cached_property
    def values(self) -> Array:
        """As [rows, columns]. What lies at a missing element means nothing."""
        self.need_numbers()
        if not self.is_nullable:
            return np.asarray(self.source)
        dtype = self.source.dtype.numpy_dtype
        # Every public way to a masked array's numbers copies them.
        column = self.source.to_numpy(dtype, na_value=0) if self.is_arrow else self.source._data
        # pandas' rules for a NaN that is not missing differ from one method to the next.
        if dtype.kind == "f" and not af.all_finite(column):
            is_finite = af.all_finite(column, where=~self.source.isna())
            refuse_if(not is_finite, "a nullable column holds NaN or an infinity")
        return np.asarray(column)[:, None]

    @cached_property
    def where(self) -> Any:
        """The elements that are not missing, for the engine, which sees NaN by itself."""
        return self.present() if self.is_nullable else True

    def present(self) -> Array:
        return np.asarray(~pd.isna(self.source)).reshape(len(self.source), -1)

    def transposed(self) -> "Block":
        """With the frame's rows as its columns, for a statistic of each row."""
        return Block(self.source.T, np.arange(len(self.source)))

    def floats(self) -> Array:
        """As float64, with NaN for what is missing."""
        self.need_numbers()
        if self.is_nullable:
            return np.asarray(self.source.to_numpy(np.float64, na_value=np.nan))[:, None]
        return np.asarray(self.source, np.float64)

    def like(self, results: Array, missing: Any = False) -> Any:
        """The results in this block's kind of array, with their gaps marked, perhaps in place."""
        if not self.is_nullable:
            if missing is not False and missing.any():
                results = results if results.dtype.kind == "f" else results.astype(np.float64)
                np.copyto(results, np.nan, where=missing)
            return results
        mask = (missing | (results != results))[:, 0]
        if self.is_arrow:
            import pyarrow

            return pd.arrays.ArrowExtensionArray(pyarrow.array(results[:, 0], mask=mask))
        return _MASKED[results.dtype.kind](results[:, 0], mask)


def numeric(obj: Any, only: bool) -> Any:
    """pandas' `numeric_only`."""
    refuse_if(only and obj.ndim == 1 and obj.dtype.kind not in "biuf", "it holds no numbers")
    return obj._get_numeric_data() if only and obj.ndim == 2 else obj


def blocks_of(obj: Any, any_dtype: bool = False) -> list[Block]:
    """pandas' own blocks, since some of its dtypes depend on all the results of a block."""
    refuse_if(type(obj) not in (pd.Series, pd.DataFrame), "it is a subclass of pandas' own")
    refuse_if(not obj.flags.allows_duplicate_labels, "it forbids duplicate labels")
    refuse_if(pd.isna(np.inf), "pandas is set to take infinities as missing")
    refuse_if(0 in obj.shape, "it is empty")
    blocks: list[Block] = []
    for each in obj._mgr.blocks:
        source = each.values
        positions = each.mgr_locs.as_array if obj.ndim == 2 else np.zeros(1, np.intp)
        if isinstance(source, np.ndarray):
            blocks.append(Block(source.T if obj.ndim == 2 else source[:, None], positions))
        elif source.ndim == 1:
            blocks.append(Block(source, positions))
        else:
            blocks += [Block(source[i], positions[i : i + 1]) for i in range(len(positions))]
    if not any_dtype:
        for block in blocks:
            block.need_numbers()
    return _joined(blocks) if len(blocks) > 2 and len(obj) < _SHORT_ROWS else blocks


def _joined(blocks: list[Block]) -> list[Block]:
    """Only the widest dtypes, since pandas narrows the results of others block by block."""
    for dtype in (np.dtype(np.float64), np.dtype(np.int64)):
        alike = [each for each in blocks if each.source.dtype is dtype]
        if len(alike) > 1:
            values = np.concatenate([each.source.T for each in alike]).T
            blocks = [each for each in blocks if each.source.dtype is not dtype]
            blocks.append(Block(values, np.concatenate([each.positions for each in alike])))
    return blocks


def as_one_block(obj: Any) -> Block:
    """All columns in their order and in one dtype, for what goes across them."""
    blocks = blocks_of(obj)
    if obj.ndim == 1:
        return blocks[0]
    refuse_if(any(each.is_nullable for each in blocks), "it goes across nullable columns")
    kinds = {each.source.dtype.kind for each in blocks}
    refuse_if("b" in kinds and len(kinds) > 1, "it goes across bools and numbers")
    return Block(obj.to_numpy(), np.arange(obj.shape[1]))  # A view, if it has one block.


def assembled(obj: Any, blocks: Sequence[Block], results: Sequence[Any], index: Any) -> Any:
    """Each block's results, under the name or the columns of `obj`."""
    if obj.ndim == 1:
        column = results[0] if results[0].ndim == 1 else results[0][:, 0]
        return pd.Series(column, index.view(), name=obj.name, copy=False)
    if len(results) == 1:
        frame = pd.DataFrame(results[0], copy=False)
    else:
        frame = pd.concat([pd.DataFrame(each, copy=False) for each in results], axis=1)
    positions = np.concatenate([each.positions for each in blocks])
    if (positions[1:] < positions[:-1]).any():
        frame = frame.take(np.argsort(positions), axis=1)
    frame.index, frame.columns = index.view(), obj.columns.view()
    return frame


def by_block(obj: Any, compute: Callable[[Block], Any], index: Any, any_dtype: bool = False) -> Any:
    blocks = blocks_of(obj, any_dtype)
    return assembled(obj, blocks, [compute(each) for each in blocks], index)


def along(obj: Any, across: bool, compute: Callable[[Block], Any], any_dtype: bool = False) -> Any:
    """A result for each element, from its column, or with `across`, from its row."""
    if not across:
        return by_block(obj, compute, obj.index, any_dtype)
    block = as_one_block(obj)
    return assembled(obj, [block], [compute(block.transposed()).T], obj.index)


def finite(values: Array) -> Array:
    """pandas' windows and matrices take an infinity as missing."""
    return np.where(np.isinf(values), np.nan, values) if has_infinity(values) else values

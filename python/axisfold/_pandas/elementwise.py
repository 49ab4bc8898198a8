"""The methods of a Series or a DataFrame that give a result for each element."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer

import axisfold as af
from axisfold._arrays import Array
from axisfold._hosts.checks import refuse_if
from axisfold._pandas import statistics
from axisfold._pandas.blocks import Block, along, as_one_block, assembled, numeric
from axisfold._pandas.host import VERSION, hand_back_if, is_along_rows

_DIRECTIONS = {"forward": [af.ffill], "backward": [af.bfill], "both": [af.ffill, af.bfill]}


def cumulative(
    obj: Any, name: str, *, axis: Any = 0, skipna: bool = True, numeric_only: bool = False
) -> Any:
    def compute(block: Block) -> Any:
        refuse_if(block.is_arrow, f"it is Arrow's own {name}")
        return block.like(*statistics.cumulative(name, block, None, skipna))

    obj = numeric(obj, numeric_only)
    return along(obj, is_along_rows(obj, axis), compute).__finalize__(obj)


def rank(
    obj: Any,
    name: str,
    *,
    axis: Any = 0,
    method: str = "average",
    numeric_only: bool = False,
    na_option: str = "keep",
    ascending: bool = True,
    pct: bool = False,
) -> Any:
    refuse_if(axis is None, "axis is None")
    obj = numeric(obj, numeric_only)
    across, block = is_along_rows(obj, axis), as_one_block(obj)
    hand_back_if(lambda: block.is_arrow, "pandas leaves it to Arrow")
    ranked = block.transposed() if across else block
    results = statistics.ranks(ranked, None, method, ascending, na_option, pct)
    if block.is_arrow or (block.is_nullable and VERSION >= (3, 0)):
        gaps = np.isnan(results)
        if method != "average" and not pct:
            results = np.where(gaps, 0, results).astype(np.uint64)
        results = block.like(results, gaps)
    return assembled(obj, [block], [results.T if across else results], obj.index).__finalize__(obj)


def fill(obj: Any, name: str, *, axis: Any = None, limit: int | None = None) -> Any:
    def compute(block: Block) -> Any:
        is_float = block.is_numeric and not block.is_nullable and block.values.dtype.kind == "f"
        hand_back_if(lambda: not is_float, "pandas shares the columns that have no gaps")
        return statistics.filled(name, block, None, limit)

    return along(obj, is_along_rows(obj, axis), compute, any_dtype=True).__finalize__(obj)


def _coordinate(index: Any, method: Any) -> Array | None:
    if method == "linear":
        return None
    refuse_if(method not in ("time", "index", "values"), f"method is {method!r}")
    is_time = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    is_number = method != "time" and isinstance(index.dtype, np.dtype) and index.dtype.kind in "iuf"
    refuse_if(not (is_time or is_number), f"the index has dtype {index.dtype}")
    refuse_if(not (index.is_monotonic_increasing and index.is_unique), "the index does not rise")
    return np.asarray(index.asi8 if is_time else index)


def _interpolation(
    index: Any, method: Any, limit: Any, direction: Any, area: Any
) -> Callable[[Array], Array]:
    """Checks the arguments, and gives what fills the columns of an array of floats."""
    refuse_if(limit is not None and not (is_integer(limit) and limit > 0), "limit is below 1")
    refuse_if(area not in (None, "inside"), f"limit_area is {area!r}")
    refuse_if(direction not in _DIRECTIONS, f"limit_direction is {direction!r}")
    on = _coordinate(index, method)

    def filled(x: Array) -> Array:
        statistics.hand_back_infinities(x)
        results: Array = af.interpolate(x, 0, on=on)
        # A gap is filled as far as a fill would reach. At an end, that also gives its value.
        out_of_reach: Any = True
        for carry in _DIRECTIONS[direction]:
            carried = carry(x, 0, limit=limit)
            out_of_reach = out_of_reach & np.isnan(carried)
            if area is None:
                np.copyto(results, carried, where=np.isnan(results))
        np.copyto(results, np.nan, where=out_of_reach)
        return results

    return filled


def interpolate(
    obj: Any,
    name: str,
    *,
    method: str = "linear",
    axis: Any = 0,
    limit: int | None = None,
    limit_direction: str | None = None,
    limit_area: str | None = None,
) -> Any:
    def compute(block: Block) -> Any:
        refuse_if(block.is_arrow, "it is an interpolation of Arrow's columns")
        x = block.values
        if block.is_nullable:
            refuse_if(x.dtype.kind == "b", "it is an interpolation of bools")
            x = block.floats().astype(x.dtype if x.dtype.kind == "f" else np.float64, copy=False)
        return block.like(filled(x) if af.anynan(x) else x.copy("K"))

    across = is_along_rows(obj, axis)
    direction = "forward" if limit_direction is None else limit_direction
    filled = _interpolation(obj.axes[across], method, limit, direction, limit_area)
    return along(obj, across, compute).__finalize__(obj)


def interpolate_in_place(
    data: Array,
    index: Any,
    axis: int,
    method: str = "linear",
    limit: int | None = None,
    limit_direction: str = "forward",
    limit_area: str | None = None,
    **others: Any,
) -> None:
    """The step of pandas' own `interpolate` that fills one block."""
    refuse_if(others, f"it has the argument {next(iter(others), '')}")
    refuse_if(data.dtype not in (np.float32, np.float64), f"a column has dtype {data.dtype}")
    filled = _interpolation(index, method, limit, limit_direction, limit_area)
    if af.anynan(x := np.moveaxis(data, axis, 0)):
        x[...] = filled(x)

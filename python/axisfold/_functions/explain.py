"""A view of the plan that a call would follow."""

import math
from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import ArrayLike, Axis, holds_times, is_dask
from axisfold._extents.base import Extent
from axisfold._extents.groups import Groups
from axisfold._extents.moving import Gaps, Reach, Window
from axisfold._functions.extras import as_extras
from axisfold._inputs.source import Block
from axisfold._run import blocks
from axisfold._run.call import Call
from axisfold._run.elementwise import mapped
from axisfold._run.pairs import paired_call
from axisfold._run.recipe import Recipe
from axisfold._run.scores import recipe_for
from axisfold._run.statistic import OPERATORS, Statistic
from axisfold._run.ticks import as_ticks

# The row of each function that orders its terms, and arguments for it.
_ORDERING: dict[str, tuple[str, tuple[Any, ...]]] = {
    f"{nan}{name}": (f"{nan}quantile", (0.5, "inverted_cdf"))
    for nan in ("", "nan")
    for name in ("median", "quantile", "percentile")
} | {
    "rank": ("rank", ("average", False)),
    "mad": ("mad", ()),
    "clipped_stats": ("clipped_stats", (3.0, 3.0, 5, "std")),
    "histogram": ("histogram", (*range(11),)),
}
_OF_PAIRS = ("cov", "corr", "linregress")
# The operator and the extent for which each stands.
_SHORTHAND = {
    name: (f"nan{statistic}", extent)
    for statistic in ("count", "sum", "mean", "var", "std", "min", "max")
    for name, extent in ((f"move_{statistic}", Window), (f"group_nan{statistic}", Groups))
} | {"move_median": ("nanmedian", Window)}


def explain(
    x: ArrayLike,
    axis: Axis = None,
    *,
    op: str = "var",
    over: Extent | None = None,
    where: ArrayLike = True,
    weights: ArrayLike | None = None,
    y: ArrayLike | None = None,
) -> str:
    """Shows how a call would run: the fused shape, the loop, the tile, the tasks and the target.

    Use it to see why a layout is slow. Of an array that is read in blocks, it shows the first, and
    no block of a Dask array is computed. It takes the [shared arguments][axisfold].

    Args:
        op: The function's name. For `move_*` and `group_nan*`, `over` gives the window or the
            groups.
        y: The second of two variables, by default `x` again.

    Returns:
        A few lines of text. They are for people, and may change between releases.

    Examples:
        >>> af.explain(np.ones((6, 10, 1, 4, 3)), (1, 3)).splitlines()[0]
        'shape: keep 6, reduce 40, keep 3'
    """
    if not isinstance(op, str):
        raise TypeError(f'op must be a function\'s name, such as "var", not {op!r}')
    if op in _SHORTHAND:
        if not isinstance(over, extent := _SHORTHAND[op][1]):
            raise TypeError(f"op is {op!r}, so over must be a {extent.__name__}, not {over!r}")
        op = _SHORTHAND[op][0]
    if op in ("ffill", "bfill"):
        op, over = "last" if op == "ffill" else "first", over or Reach(None, op == "bfill", None)
    if op == "interpolate":
        over = over or Gaps(None, None, None)
    extras = as_extras(x, where, over, weights=weights)
    if op in _OF_PAIRS:
        call = paired_call(x, x if y is None else y, axis, extras)[0]
    elif y is not None:
        raise TypeError(f"{op} takes no y: leave it out")
    else:
        call = Call(x, axis, extras)
    if holds_times(call.x):
        call = call.of(mapped(call.x, as_ticks, np.int64))
    recipe = _recipe_of(op, call)
    x, operands = call.x, call.aligned_operands()
    count, block, parts = (_lazy_sample if is_dask(x) else _sample)(recipe, x, operands)
    plan = recipe.explain(block, parts)
    return plan if isinstance(x, Block) else f"{plan}\nblocks: {count}, of which this is the first"


def _recipe_of(op: str, call: Call) -> Recipe:
    if op in _ORDERING:
        op, call.scalars["order"] = _ORDERING[op]
        return Statistic(op, call.of(call.x, fill=0), None, 0.0)
    if op in OPERATORS and OPERATORS[op].is_per_element:
        return recipe_for(op, call, None, 0.0)
    if op not in _core.operators() and op not in _OF_PAIRS:
        raise ValueError(f'op is {op!r}, but must name one of the functions, such as "var"')
    if "bounds" in OPERATORS[op].takes:
        call.scalars |= {"low": 0, "high": 0}
    return Statistic(op, call, None, 0.0)


def _sample(
    recipe: Recipe, x: Any, operands: dict[str, Any]
) -> tuple[int, Block, dict[str, Block]]:
    """The number of blocks, and the first with its operands."""
    boxes = blocks.boxes_for(recipe, x)
    return len(boxes), recipe.read(x.loaded(), boxes[0])[0], blocks.parts_for(operands, boxes[0])


def _lazy_sample(
    recipe: Recipe, x: Any, operands: dict[str, Any]
) -> tuple[int, Block, dict[str, Block]]:
    """Zeros stand for what is lazy. Memory that is never written costs nothing."""
    from axisfold._run import dask

    dask.need_sizes(x)
    x = dask.rechunked(recipe, x)
    box = tuple(slice(0, sizes[0]) for sizes in x.chunks)

    def first(array: Any) -> Block:
        if not is_dask(array):
            return array.part_for(box)  # type: ignore[no-any-return]
        shape = [min(size, part.stop) for size, part in zip(array.shape, box, strict=True)]
        return Block(np.zeros(shape, array.dtype))

    return math.prod(x.numblocks), first(x), {role: first(each) for role, each in operands.items()}

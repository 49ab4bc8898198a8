"""The inputs of one call: checked against each other, and handed to the runner that suits x."""

import copy
import itertools
import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from axisfold import _core
from axisfold._arrays import (
    Array,
    Axis,
    as_axes,
    as_flag,
    holds_times,
    is_dask,
    raw_ticks,
    stand_in,
)
from axisfold._extents.groups import Groups, known_codes
from axisfold._inputs import read_unless_lazy
from axisfold._inputs.labels import matched
from axisfold._inputs.source import Axes, Block
from axisfold._inputs.units import (
    as_writable,
    check_pure_number,
    differ_by_column,
    in_unit,
    result_unit,
    with_unit,
)
from axisfold._run import blocks, times
from axisfold._run.elementwise import mapped, may_miss
from axisfold._run.layers import layers_of
from axisfold._run.recipe import Recipe
from axisfold._run.scores import per_element
from axisfold._run.short import Short
from axisfold._run.statistic import OPERATORS, STATISTICS, Statistic, without_mask
from axisfold._run.ticks import in_ticks_of

_IN_THE_UNIT_OF_X = ("mean", "low", "high")
_EXTENTS = ("window", "prefix", "decay", "gaps", "sequence", "groups")
# Without an extent, these have a value even where no term is left.
_NEVER_SHORT = {
    name
    for name, row in OPERATORS.items()
    if not any(STATISTICS[each].kind in ("element", "index") for each in row.results)
}


def reduce(
    name: str,
    x: Any,
    axis: Axis,
    keepdims: Any,
    out: Any,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any] | None,
) -> Any:
    """Where `_core.reduce` sends a call whose arguments are not all plain."""
    call, keepdims, statistics = Call(x, axis, extras), as_flag(keepdims), OPERATORS[name].results
    if OPERATORS[name].needs_pure_numbers:
        check_pure_number(f"for {name}, x", call.unit)
        times.refuse(call.x, "x")
    units = [call.unit_of(statistic) for statistic in statistics]
    plain_out = call.checked_out(out, units[0])
    if correction:  # It is subtracted from their sum.
        check_pure_number("with a correction, weights", call.weights_unit)
    is_time = holds_times(call.x) and STATISTICS[statistics[0]].degree > 0
    if plain_out is not None and holds_times(plain_out) and not is_time:
        raise TypeError(f"out has dtype {out.dtype}, but this {name} is not a duration or a date")
    if holds_times(call.x):
        results = times.results(name, call, keepdims, dtype, correction)
    else:
        results = call.reduce(name, keepdims, correction, dtype, plain_out)
    return call.delivered(results, units, out, plain_out)


class Call:
    """`x` and each operand are a `Source`, or if `x` is a Dask array, may be one.

    The operands' labels and units have been matched with those of `x`. Times are in its ticks.
    """

    def __init__(
        self, x: Any, axis: Axis, extras: dict[str, Any] | None = None, name: str = "x"
    ) -> None:
        """`extras` are the engine's. They may also hold an extent as "over", and a `Short`."""
        extras = dict(extras or {})
        over = extras.pop("over", None)
        self.x: Any = read_unless_lazy(x, name)
        self.unit: Any = getattr(self.x, "unit", None)
        self.may_miss = may_miss(self.x)
        self.fill: Short | None = extras.pop("fill", None)
        self.groups = over if isinstance(over, Groups) else None
        self.axes = axes_for(self.x, axis, "window" in extras or over)
        if over is not None:
            extras |= over._extras(self.x, name, self.axes)
        self.extent = {key: extras.pop(key) for key in _EXTENTS if key in extras}
        self.scalars: dict[str, Any] = {
            k: v for k, v in extras.items() if isinstance(v, int | float | tuple)
        }
        self.operands: dict[str, Any] = {
            k: read_unless_lazy(v, k) for k, v in extras.items() if k not in self.scalars
        }
        self.weights_unit = getattr(self.operands.get("weights"), "unit", None)
        if is_dask(self.x) and (self.operands or "sequence" in self.extent or self._needs_halo()):
            need_known_sizes({name: self.x} | self.operands)
        if self.operands:
            self._match_operands(name)

    def _needs_halo(self) -> bool:
        """Whether a window crosses from one chunk into the next, which takes known chunk sizes."""
        return "window" in self.extent and any(self.x.numblocks[axis] > 1 for axis in self.axes)

    def _match_operands(self, name: str) -> None:
        # Messages call a partner by the user's name. Keys and times must agree with operands too.
        called = {role: role for role in self.operands} | {"partner": "y" if name == "x" else "x"}
        given = {called[role]: operand for role, operand in self.operands.items()}
        if "sequence" in self.extent and len(self.axes) == 1:
            given |= self.extent["sequence"].labelled(has_values=False)
        found = matched(self.x, name, self.axes, given)
        for role in self.operands:
            operand = found[called[role]]
            if role in _IN_THE_UNIT_OF_X and not is_dask(operand):
                operand = in_unit(self.unit, name, operand, role)
            if role in _IN_THE_UNIT_OF_X and holds_times(self.x):
                operand = mapped(operand, partial(in_ticks_of, self.x.dtype, role), np.int64)
            times.refuse(operand, role)
            self.operands[role] = operand
        if "labels" in self.operands:
            self._count_labels()
        if "codes" in self.operands and not self.axes:
            self._add_axis_for_groups()

    def _count_labels(self) -> None:
        """The labels of `group_nan*` are codes that no `Groups` has checked."""
        codes, given = self.operands.pop("labels"), self.extent["groups"]
        if not is_dask(codes):
            codes = Block(known_codes(codes.whole(), "labels"))
            fewest = _core.count_groups(codes.values, given, math.prod(self.x.shape))
            self.extent["groups"] = fewest if given is None else given
        elif given is None:
            raise ValueError("labels is a Dask array, so the result's shape needs num_labels")
        self.operands["codes"] = codes

    def _add_axis_for_groups(self) -> None:
        """Groups take the place of a reduced axis, so they are given one of size 1."""
        self.x = self.x[None] if is_dask(self.x) else self.x.whole()[None]
        codes = self.operands["codes"]
        if codes.ndim == 0:  # The engine refuses any other.
            self.operands["codes"], self.axes = codes[None], (0,)

    def of(self, x: Any, roles: Collection[str] | None = None, fill: int | None = None) -> "Call":
        """The same call on another x of this shape. `roles` keeps only those operands."""
        other = copy.copy(self)
        other.x, other.fill = x, self.fill if fill is None else Short(fill)
        if roles is not None:
            other.operands = {k: v for k, v in self.operands.items() if k in roles}
            other.scalars = {}
        return other

    @property
    def short(self) -> Short | None:
        """What becomes of an integer output that has too few terms. None makes it an error."""
        return self.fill or (Short() if self.may_miss or self.extent else None)

    def short_for(self, dtype: np.dtype[Any], may_be_short: bool) -> Short | None:
        """`short`, for a result that may be short. Raises if its dtype cannot hold the fill."""
        if may_be_short and self.fill is not None:
            self.fill.value_for(dtype)
        return self.short if may_be_short else None

    def check_columns_agree(self) -> None:
        """Raises if the call would add or compare columns that are in different units."""
        if differ_by_column(self.unit) and 1 in self.axes:
            raise ValueError(f"the columns of x are in {self.unit.unit}: pass the columns apart")

    def unit_of(self, statistic: str) -> Any:
        if self.unit is None and self.weights_unit is None:
            return None
        kind = STATISTICS[statistic].kind
        if kind not in ("count", "truth"):
            self.check_columns_agree()
        if kind == "total" and holds_times(self.x):
            check_pure_number("beside times, weights", self.weights_unit)
        return result_unit(statistic, self.unit, self.weights_unit)

    def checked_out(self, out: Any, unit: Any) -> Array | None:
        """A plain array over the memory of `out`, which may be of a subclass."""
        if out is not None and is_dask(self.x):
            raise TypeError("x is a Dask array, so the result is lazy and out cannot receive it")
        return None if out is None else as_writable(out, "out", unit)

    def aligned_operands(self) -> dict[str, Any]:
        """The operands with the rank of x, so that they can be cut into blocks as x is."""
        found, rank = dict(self.operands), self.x.ndim
        if "sequence" in self.extent and not isinstance(self.x, Block):
            found |= self.extent["sequence"].as_operands()
        for role, operand in found.items():
            along = [*self.axes]
            if role not in ("codes", "on", "by"):
                along = _core.operand_axes(role, operand.shape, self.x.shape, self.axes)
            move = partial(_moved, along, rank)
            if is_dask(operand):
                found[role] = move(operand)
            elif is_dask(self.x) or along != [*range(rank)]:
                found[role] = operand.whole().rearranged(move)
        return found

    def reduce(
        self,
        name: str,
        keepdims: bool,
        correction: float = 0.0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> list[Any]:
        """The results of an operator of numbers. Each is an array, even of rank 0."""
        if OPERATORS[name].is_per_element:
            return per_element(name, self, correction, dtype, out)
        if (
            isinstance(self.x, Block)
            and not (self.extent or self.operands)
            and name in _NEVER_SHORT
        ):
            # Making a recipe would double the time of a small call on a list or a Series.
            name = without_mask(name, self, correction)
            layer, *others = layers_of(OPERATORS[name], self.x, {}, None)
            if not others:
                extras = self.scalars | layer.extras
                found = _core.run(
                    name, layer.values, self.axes, keepdims, out, dtype, correction, extras
                )
                return [*map(np.asarray, found if isinstance(found, tuple) else [found])]
        has_state = not OPERATORS[name].orders or "frequency" in OPERATORS[name].results
        batches = self.x.batches() if has_state and self._takes_batches() else None
        if batches is None:
            return self.run(Statistic(name, self, dtype, correction), keepdims, out)
        first, second = self.of(next(batches)), list(itertools.islice(batches, 1))
        recipe = Statistic(name, first, dtype, correction)
        if not second:
            return first.run(recipe, keepdims)
        later = itertools.chain(iter(second), batches)
        del second
        findings = blocks.find_in_stream(recipe, first.x, first.aligned_operands(), later)
        return recipe.results(findings, recipe.dropped_axes(first.x.ndim, keepdims))

    def _takes_batches(self) -> bool:
        """Whether the rows are reduced, and nothing needs to know how many they are."""
        x = self.x
        if isinstance(x, Block) or is_dask(x) or self.extent or 0 not in self.axes:
            return False
        if any(
            role in ("weights", "partner") or each.ndim >= x.ndim
            for role, each in self.operands.items()
        ):
            return False
        # Which dtype holds both signed and unsigned columns depends on all their values.
        kinds = {dtype.kind for dtype in x.column_dtypes or ()}
        return not (1 in self.axes and x.dtype.kind == "f" and kinds and kinds <= {*"biu"})

    def run(self, recipe: Recipe, keepdims: bool, out: Array | None = None) -> list[Any]:
        """Follows the recipe with the call's own operands. The results may lie in `out`."""
        return self.follow(recipe, self.aligned_operands(), keepdims, out)

    def follow(
        self, recipe: Recipe, operands: dict[str, Any], keepdims: bool, out: Array | None = None
    ) -> list[Any]:
        """As `run`, with the given operands, which have the rank of x."""
        if is_dask(self.x):
            from axisfold._run import dask

            return dask.run(recipe, self.x, operands, keepdims)
        # A result as large as x goes straight into `out`. Not one that may be masked, though: `out`
        # would be overwritten by the time that it is refused.
        is_in_place = recipe.keeps_shape and Short() not in recipe.shorts
        findings = blocks.find(recipe, self.x.loaded(), operands, out if is_in_place else None)
        return recipe.results(findings, recipe.dropped_axes(self.x.ndim, keepdims))

    def delivered(
        self, results: list[Any], units: Sequence[Any], out: Any, plain_out: Array | None
    ) -> Any:
        """What the public function returns."""
        if plain_out is not None:
            if results[0] is not plain_out:
                _copy(results[0], plain_out)
            return out
        found = [each if is_dask(each) else each[()] for each in results]
        return (
            with_unit(found[0], units[0]) if len(found) == 1 else (*map(with_unit, found, units),)
        )


def need_known_sizes(arrays: dict[str, Any]) -> None:
    for name, array in arrays.items():
        if is_dask(array):
            from axisfold._run.dask import need_sizes

            need_sizes(array, name)


def axes_for(x: Any, axis: Axis, over: Any) -> Axes:
    """The axes of a call. Without `axis`, an extent that moves runs down the rows of a table.

    `over` is an extent, None, or True for the window of `move_*`.
    """
    rank, size = x.ndim, getattr(over, "size", None)
    has_one_axis = over is not None and not isinstance(over, Groups) and not isinstance(size, tuple)
    if has_one_axis and axis is None and getattr(x, "column_dtypes", None) is not None:
        return (0,)
    if type(axis) is int and -rank <= axis < rank:
        return (axis % rank,)
    if axis is not None:  # The engine words any error.
        _core.outline("any", stand_in((1,) * rank, bool), axis, True, None, 0.0, None)
    return as_axes(axis, rank)


def _moved(along: list[int], rank: int, operand: Any) -> Any:
    """A NumPy or Dask array whose axes lie `along` those of x, with the rank of x."""
    if along != sorted(along):
        operand = operand.transpose([along.index(axis) for axis in sorted(along)])
    return operand[(*(slice(None) if axis in along else None for axis in range(rank)), ...)]


def _copy(result: Array, out: Array) -> None:
    """Copies by a reduction of no axes, so that the engine checks `out` as in any other call."""
    if hasattr(result, "mask") and result.mask.any():
        place = f" at {tuple(np.argwhere(result.mask)[0].tolist())}" if result.ndim else ""
        raise ValueError(f"the output{place} has no value, and out cannot be masked: pass fill")
    if holds_times(result) or holds_times(out):
        if out.dtype.newbyteorder("=") != result.dtype:
            raise TypeError(
                f"out has dtype {out.dtype}, but must be {result.dtype}, the result's dtype"
            )
        result, out = raw_ticks(result), raw_ticks(out)
    copier = "sum" if result.dtype.kind == "c" else "max"
    _core.run(copier, np.asarray(result), (), False, out, None, 0.0, None)

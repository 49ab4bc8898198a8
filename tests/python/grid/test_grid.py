"""Every statistic, over every extent, with every selection, from every source.

The operators and their arguments come from the engine's table, so a new row is tested as it is.
AXISFOLD_TEST_CASES sets how many cases there are, but each cell of the grid gets at least one.
A failure names the call of `run_case` that repeats it.
"""

import inspect
import itertools
import math
import os
import zlib

import dask
import numpy as np
import pytest
import samples
from decay_reference import Fading
from extent_reference import Decay
from grid_cases import EXTENTS, draw, extents_of, pick, selections_of
from grid_sources import SOURCES
from order_reference import result_names
from output_reference import ENDS, Output, may_lack_a_value, reference_name, wanted_dtype
from pair_reference import paired_dtype
from reference import EXTREMES, INDICES, slices

import axisfold as af
from axisfold import _core

_NOT_BY_NAME = ("demean", "standardize", "cov", "corr", "linregress")
_ROWS = _core.operators(with_private=True)
OPERATORS = _core.operators() | {name: _ROWS[name] for name in _NOT_BY_NAME}
OPERATORS |= {name: row for name, row in _ROWS.items() if row.orders}
PAIRS = [(name, extent) for name, row in OPERATORS.items() for extent in extents_of(row)]
CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // len(PAIRS) + 1
# The exact references are slow, so a case checks a few outputs, and fewer if they have many terms.
FEWEST_OUTPUTS, MOST_OUTPUTS, MOST_TERMS = 2, 10, 400


def cells_of(row, extent):
    return list(itertools.product(selections_of(row, extent), SOURCES))


class Outputs:
    """Those of one case, each by its row and its column in the result's table."""

    def __init__(self, case):
        self.extent = extent = case.extent
        arrays = {"x": case.held.x, "present": case.held.present, "where": True, **case.operands}
        self._is_swapped = case.is_swapped
        self._tables = {role: extent.input_table(array) for role, array in arrays.items()}

    def at(self, row, column):
        members = self.extent.members(column)
        arrays = {role: table[row, members] for role, table in self._tables.items()}
        if self.extent.outputs == self.extent.terms:
            x, present = (self._tables[role][row, column : column + 1] for role in ("x", "present"))
            arrays["own"] = slices(x, None)[0][0] if present[0] else math.nan
            arrays["own_index"] = column if self._tables["where"][row, column] else None
        if isinstance(extent := self.extent, Decay):
            ages = extent.ages(column, members)
            arrays["decay"] = Fading(extent.rate, extent.adjust, extent.on is not None, ages)
        return Output(members, extent.min_count_of(column), is_swapped=self._is_swapped, **arrays)

    def __iter__(self):
        return itertools.starmap(self.at, np.ndindex(self.extent.rows, self.extent.outputs))

    def sample(self, rng):
        """The first and the last of a row are likelier than the others."""
        rows, columns = self.extent.rows, self.extent.outputs
        terms = 0
        places = rng.choice(rows * columns, min(rows * columns, MOST_OUTPUTS), replace=False)
        for done, place in enumerate(places, 1):
            row, column = divmod(int(place), columns)
            if rows * columns > MOST_OUTPUTS and rng.random() < 0.15:
                column = pick(rng, [0, columns - 1])
            output = self.at(row, column)
            yield row, column, output
            terms += len(output.x)
            if terms > MOST_TERMS and done >= FEWEST_OUTPUTS:
                return


def call(row, case, out):
    given = dict(case.given)
    inputs = [
        case.held.container,
        *(given.pop(k) for k in ("low", "high", "partner") if k in given),
    ]
    arguments = case.options | given | case.extent.arguments() | out
    arguments |= {} if row.is_per_element else {"keepdims": case.extent.keepdims}
    found = getattr(af, row.name)(
        *inputs[:: -1 if case.is_swapped else 1], axis=case.axis, **arguments
    )
    assert not out or found is out["out"]
    if isinstance(found, af.Regression):
        found = vars(found).values()
    results = list(found) if len(row.results) > 1 else [found]
    if "bins" in case.options:
        results = [found[0][..., i] for i in range(len(found[1]) - 1)]
    elif isinstance(case.options.get("q"), list):
        results = list(found)
    if not dask.is_dask_collection(case.held.container):
        return results
    computed = dask.compute(*results, scheduler="synchronous")
    for lazy, result in zip(results, computed, strict=True):
        assert lazy.shape == result.shape
        assert lazy.dtype == result.dtype or result is np.ma.masked
    return computed


def check_case(rng, row, case):
    held, extent, options = case.held, case.extent, case.options
    names = (
        result_names(row, options)
        if row.orders
        else [reference_name(row, each) for each in row.results]
    )
    is_weighted = "weights" in case.given or isinstance(extent, Decay)
    dtypes = [wanted_dtype(name, held.x.dtype, options, is_weighted) for name in names]
    if "partner" in case.operands:
        both = held.x.dtype, case.operands["partner"].dtype
        dtypes = [paired_dtype(name, *both) for name in names]
        dtypes = [options.get("dtype", each) if each.kind != "i" else each for each in dtypes]
    can_lack = list(map(may_lack_a_value, names, dtypes))
    parameters = inspect.signature(getattr(af, row.name)).parameters
    if any(can_lack) and "fill" in parameters and rng.random() < 0.4:
        options["fill"] = 1 if dtypes[-1].kind == "b" else 77
    is_plain = not any(can_lack) or "fill" in options
    out = {}
    takes_out = "out" in parameters and not dask.is_dask_collection(held.container)
    if takes_out and is_plain and not isinstance(options.get("q"), list) and rng.random() < 0.15:
        out["out"] = samples.relaid(rng, np.ones(extent.shape, dtypes[0]))

    outputs = Outputs(case)
    try:
        results = call(row, case, out)
    except OverflowError:
        if not any(output.overflows(names[0], dtypes[0]) for output in outputs):
            raise
        assert not out or (out["out"] == 1).all(), "a refused call has written to out"
        return
    except ValueError as error:
        # Only a plain call on an input that cannot hold gaps has no mask for an output.
        has_no_mask = not (is_plain or held.may_miss or extent.arguments())
        is_short = any(output.is_short(names[-1], options) for output in outputs)
        if not (has_no_mask and is_short and "has no value" in str(error)):
            raise
        return

    tables = []
    for name, dtype, lacks, result in zip(names, dtypes, can_lack, results, strict=True):
        if result is np.ma.masked:
            result = np.ma.masked_all((), dtype)
        assert (result.shape, result.dtype if not out else dtype) == (extent.shape, dtype), name
        if result.shape and not (lacks and "fill" not in options):
            assert type(result) is np.ndarray, name
        elif result.shape and held.may_miss and name in INDICES + EXTREMES + ENDS:
            assert np.ma.isMaskedArray(result) or "initial" in options, name
        values = np.asarray(result).astype(dtype, copy=False)
        tables.append([extent.result_table(each) for each in (values, np.ma.getmaskarray(result))])
    for at, column, output in outputs.sample(rng):
        for name, (values, masks) in zip(names, tables, strict=True):
            try:
                output.check(name, values[at, column : column + 1], masks[at, column], options)
            except AssertionError as error:
                raise AssertionError(f"{name}, row {at}, output {column}: {error}") from error


def run_case(name, extent, number):
    row = OPERATORS[name]
    rng = np.random.default_rng([zlib.crc32(name.encode()), EXTENTS.index(extent), number])
    cells = cells_of(row, extent)
    selection, source = cells[number % len(cells)]
    if number >= len(cells) and rng.random() < 0.4:  # Arrays reach the most loops of the engine.
        source = "array"
    with np.errstate(invalid="ignore"):
        case = draw(rng, row, extent, selection, source)
    # This leaves NaN in the thread's scratch, for any kernel that reads what it has not written.
    af.var(np.full((1000, 8), np.nan), 0, over=af.Window(3))
    with pytest.MonkeyPatch.context() as patch:
        for limit, value in case.limits.items():
            patch.setattr(f"axisfold._inputs.{limit}", value)
        patch.setattr("axisfold._run.statistic._ROWS_PER_GROUP", int(rng.integers(3)))
        try:
            check_case(rng, row, case)
        except Exception as error:
            raise AssertionError(f"run_case{name, extent, number}: {error!r}\n{case}") from error


@pytest.mark.parametrize(("name", "extent"), PAIRS)
def test_each_output_is_the_plain_statistic_of_its_elements(name, extent):
    for number in range(max(CASES, len(cells_of(OPERATORS[name], extent)))):
        run_case(name, extent, number)

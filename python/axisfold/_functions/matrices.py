"""The covariances and correlations of all pairs of a table's columns.

NumPy's matrix product adds up standardized columns. A pair for which those sums cancel goes to the
engine instead. docs/internals/error-bounds.md derives the bound.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from axisfold._arrays import Array, ArrayLike, as_correction, is_dask, stand_in
from axisfold._functions.extremes import nanminmax
from axisfold._functions.logic import anynan
from axisfold._functions.pairs import corr, cov
from axisfold._inputs import read_unless_lazy
from axisfold._inputs.source import Block, steps
from axisfold._inputs.units import result_unit, with_unit
from axisfold._run.call import Call
from axisfold._run.scores import Rescaling
from axisfold._run.statistic import Statistic
from axisfold._typing import gives

# The rows of one product. Its error grows with them, and its operands stay in cache.
_ROWS = 4096
# A pair's squared deviations must be this share of the squares that they were found from.
_LEAST_SHARE = 2.0**-6


@gives.array
def cov_matrix(
    x: ArrayLike, *, correction: float | None = None, ddof: float | None = None
) -> Array:
    """The covariance of each two columns of a table, over the rows in which both are present.

    Args:
        x: A table, or an array of shape [rows, columns].
        correction: What the divisor takes from the count: 1 by default, as in
            [`cov`][axisfold.cov].
        ddof: NumPy's name for `correction`.

    Returns:
        A symmetric matrix of shape [columns, columns].

    Examples:
        >>> af.cov_matrix([[1, 2], [2, np.nan], [3, 6]])
        array([[1., 4.],
               [4., 8.]])
    """
    correction = 1.0 if correction is None and ddof is None else as_correction(correction, ddof)
    return _matrix(x, partial(cov, correction=correction), correction)


@gives.scores
def corr_matrix(x: ArrayLike) -> Array:
    """The correlation of each two columns of a table, over the rows in which both are present.

    Args:
        x: A table, or an array of shape [rows, columns].

    Returns:
        A symmetric matrix of shape [columns, columns]. It is NaN where either column is constant in
        the rows that the two share.

    Examples:
        >>> af.corr_matrix([[1, 7, 3], [2, 7, 2], [3, 7, 1]])
        array([[ 1., nan, -1.],
               [nan, nan, nan],
               [-1., nan,  1.]])
    """
    return _matrix(x, corr, None)


def _matrix(x: Any, exactly: Callable[..., Any], correction: float | None) -> Any:
    """The covariances, or without a `correction`, the correlations. `exactly` finds one pair's."""
    table = read_unless_lazy(x)
    if table.ndim != 2:
        raise ValueError(f"x has shape {table.shape}, but must have two axes: rows and columns")
    if is_dask(table):
        return exactly(table[:, :, None], table[:, None, :], 0)
    dtype = exactly(*[stand_in((1,), table.dtype)] * 2).dtype  # This also checks the arguments.
    unit = None if correction is None else result_unit("variance", table.unit)
    whole = table.loaded().whole().for_skipping_nan()
    numbers: Any = Block(whole.values, whole.present)
    deviations, scores = _standardized(numbers)
    counts, sums, squares, products = _shared_sums(scores, table.shape[1])
    with np.errstate(all="ignore"):
        spreads = squares - sums * sums / counts
        found = products - sums * sums.T / counts
        if correction is None:
            found = np.clip(found / np.sqrt(spreads * spreads.T), -1, 1)
            np.fill_diagonal(found, found.diagonal().round())
        else:
            found *= np.outer(deviations, deviations) / (counts - correction)
            found[counts <= max(correction, 0)] = np.nan
        # An infinity makes all scores of its column NaN, even in the rows that a pair does share.
        is_odd = ~((deviations > 2.0**-400) & (deviations < 2.0**400))
        is_odd[is_odd] = _floats_vary(numbers[:, is_odd])
        cancels = (
            ~(spreads > _LEAST_SHARE * squares + 2.0**-400)
            & (counts > 0)
            & (deviations[:, None] > 0)
        )
        is_doubtful = cancels | is_odd[:, None]
        found = found.astype(dtype)
    for column, doubtful in enumerate(np.triu(is_doubtful | is_doubtful.T)):
        if (others := np.flatnonzero(doubtful)).size:
            exact = exactly(numbers[:, others], numbers[:, column : column + 1], 0)
            found[column, others] = found[others, column] = exact
    return with_unit(found, unit)


def _standardized(numbers: Block) -> tuple[Array, Iterator[Array]]:
    """The columns' deviations, and their scores a few rows at a time."""
    call = Call(numbers, 0)
    first = Statistic("standard_form", call, None, 0.0)
    found = dict(zip(first.row.results, call.run(first, True), strict=True))
    second = Rescaling("standardize", first, np.dtype(np.float64))
    operands = {role: Block(each) for role, each in found.items()}
    with np.errstate(all="ignore"):
        deviations = np.where(found["factor"] == 0, 0, 1 / found["factor"] / found["scale"])[0]
    cuts = steps(0, numbers.shape[0], _ROWS)
    return deviations, (second.find(numbers[rows], operands, None)[0] for rows in cuts)


def _floats_vary(numbers: Any) -> Array:
    """Whether each column has an infinity, or two different numbers."""
    if numbers.shape[0] == 0 or numbers.dtype.kind in "biu":
        return np.zeros(numbers.shape[1], bool)
    least, greatest = nanminmax(numbers, 0)
    return np.asarray((least < greatest) | np.isinf(least))


def _shared_sums(scores: Iterator[Array], columns: int) -> tuple[Array, ...]:
    """Four matrices, over the rows that columns i and j share.

    They hold the number of those rows, the sum of i, that of its squares, and that of the products.
    """
    counts, sums, squares, products = np.zeros((4, columns, columns))
    for block in scores:
        has_gap = anynan(block, 1)
        gappy = block[has_gap]
        if len(gappy) < len(block):  # A complete row adds the same for every j.
            block[has_gap] = 0
            products += (complete := block.T @ block)
            counts += len(block) - len(gappy)
            sums += (np.ones(len(block)) @ block)[:, None]
            squares += complete.diagonal()[:, None]
        is_gap = np.isnan(gappy)
        present = (~is_gap).astype(np.float64)
        np.copyto(gappy, 0, where=is_gap)
        products += gappy.T @ gappy
        counts += present.T @ present
        sums += gappy.T @ present
        squares += np.square(gappy, out=gappy).T @ present
    return counts, sums, squares, products

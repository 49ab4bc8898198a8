"""The merge step of synchronized batch norm."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import Array, as_float
from axisfold._inputs import read_complete
from axisfold._inputs.units import common_unit, unit_of
from axisfold._request import as_writable


def sync_batch_norm_gather_stats(
    total_sum: ArrayLike,
    total_square_sum: ArrayLike,
    sample_count: ArrayLike,
    running_mean: Array,
    running_var: Array,
    *,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> tuple[Array, Array]:
    """Merges the sums of N devices into the batch's mean and inverse deviation, for C channels.

    The two sums are [N, C] and `sample_count` is [N]. `running_mean` and `running_var` are [C]
    arrays of the sums' float dtype, and are updated in place, the second with the unbiased
    variance. A total count of 0 gives mean 0 and variance 0, which still enter the running values.
    Sums of squares cannot carry a small variance beside a large mean; `Moments` can.

    >>> running_mean, running_var = np.zeros(1), np.ones(1)
    >>> sums, squares, counts = [[4.0], [12.0]], [[10.0], [74.0]], [2, 2]
    >>> af.sync_batch_norm_gather_stats(sums, squares, counts, running_mean, running_var, eps=11)
    (array([4.]), array([0.25]))
    >>> running_mean
    array([0.4])
    """
    arrays: tuple[Any, ...] = total_sum, total_square_sum, sample_count, running_mean, running_var
    # Plain arrays skip the readers, which would take half of a small call's time.
    if set(map(type, arrays)) != {np.ndarray}:
        arrays = _as_plain(*arrays)
    sums, squares, counts, mean, var = arrays
    return _core.gather_stats(
        sums, squares, counts, mean, var, as_float(momentum, "momentum"), as_float(eps, "eps")
    )


def _as_plain(
    total_sum: Any, total_square_sum: Any, sample_count: Any, running_mean: Any, running_var: Any
) -> tuple[Array, ...]:
    sums = read_complete(total_sum, "total_sum")
    squares = read_complete(total_square_sum, "total_square_sum")
    mean, var = as_writable(running_mean, "running_mean"), as_writable(running_var, "running_var")
    common_unit({"running_mean": unit_of(running_mean), "total_sum": sums.unit})
    common_unit({"running_var": unit_of(running_var), "total_square_sum": squares.unit})
    counts = read_complete(sample_count, "sample_count")
    return sums.values, squares.values, counts.values, mean, var

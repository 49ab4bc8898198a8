"""The merge step of synchronized batch norm."""

from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Array, ArrayLike, as_float
from axisfold._inputs import read, read_complete
from axisfold._inputs.labels import matched
from axisfold._inputs.units import as_writable, check_same_unit, result_unit, with_unit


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
    """Merges the sums of N devices into a batch's statistics, for synchronized batch norm.

    Sums of squares cannot carry a small variance beside a large mean. Where you choose what the
    devices send, send [`Moments`][axisfold.Moments].

    Args:
        total_sum: Each device's sum for each of C channels, of shape [N, C].
        total_square_sum: Its sums of squares, in the same shape and float dtype.
        sample_count: How many samples each device has, of shape [N].
        running_mean: An array of shape [C] in the sums' dtype, which is updated in place.
        running_var: The same for the variance, which it takes unbiased.
        momentum: The batch's share in the new running statistics, from 0 to 1.
        eps: Is added to the variance before the root is taken.

    Returns:
        The batch's mean and its inverse standard deviation, each of shape [C].

    Raises:
        ValueError: A count is negative, or their total is 0. Nothing is changed then.

    Examples:
        >>> mean, var = np.zeros(1), np.ones(1)
        >>> sums, squares, counts = [[4.0], [12.0]], [[10.0], [74.0]], [2, 2]
        >>> af.sync_batch_norm_gather_stats(sums, squares, counts, mean, var, eps=11)
        (array([4.]), array([0.25]))
        >>> mean
        array([0.4])
    """
    options = as_float(momentum, "momentum"), as_float(eps, "eps")
    arrays: tuple[Any, ...] = total_sum, total_square_sum, sample_count, running_mean, running_var
    # Plain arrays skip the readers, which would take half of a small call's time.
    if set(map(type, arrays)) == {np.ndarray}:
        return _core.gather_stats(*arrays, *options)  # type: ignore[call-arg]
    sums = read(total_sum, "total_sum")
    others = {"total_square_sum": total_square_sum, "sample_count": sample_count}
    sources = {role: read(value, role) for role, value in others.items()}
    if sums.ndim == 2:
        sources = matched(sums, "total_sum", (0,), sources)
    squares, counts = (read_complete(source, role) for role, source in sources.items())
    variance_unit = result_unit("variance", sums.unit)
    check_same_unit("total_square_sum", squares.unit, "the square of total_sum", variance_unit)
    mean, invstd = _core.gather_stats(
        read_complete(sums, "total_sum").values,
        squares.values,
        counts.values,
        as_writable(running_mean, "running_mean", sums.unit),
        as_writable(running_var, "running_var", variance_unit),
        *options,
    )
    return with_unit(mean, sums.unit), with_unit(
        invstd, None if variance_unit is None else variance_unit**-0.5
    )

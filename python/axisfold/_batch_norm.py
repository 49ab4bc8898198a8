"""The merge step of synchronized batch norm."""

from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import Array, as_array, as_float, refuse_masked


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
    refuse_masked(running_mean, "running_mean")
    refuse_masked(running_var, "running_var")
    return _core.gather_stats(
        as_array(total_sum, "total_sum"),
        as_array(total_square_sum, "total_square_sum"),
        as_array(sample_count, "sample_count"),
        running_mean,
        running_var,
        as_float(momentum, "momentum"),
        as_float(eps, "eps"),
    )

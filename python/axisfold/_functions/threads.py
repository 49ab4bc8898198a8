"""How many threads a call may use."""

import operator

from axisfold import _core


def set_num_threads(n: int) -> None:
    """Sets how many threads a call may use, for the whole process. No result depends on it.

    Args:
        n: From 1 to 1024.
    """
    count = operator.index(n)
    if count.bit_length() > 31:
        raise ValueError(f"the thread count is {count}, but must be from 1 to 1024")
    _core.set_num_threads(count)


def get_num_threads() -> int:
    """How many threads a call may use.

    Until [`set_num_threads`][axisfold.set_num_threads] is called, this follows `OMP_NUM_THREADS`,
    the CPU affinity, the container's CPU quota, threadpoolctl and `torch.set_num_threads`.
    """
    return _core.get_num_threads()

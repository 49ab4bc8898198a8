"""Threads, and a view of the plan."""

import operator

from numpy.typing import ArrayLike

from axisfold import _core
from axisfold._arrays import Axis, is_dask
from axisfold._blockwise import boxes_of, checked_axes
from axisfold._inputs import read
from axisfold._inputs.source import Block


def explain(x: ArrayLike, axis: Axis = None, *, op: str = "var") -> str:
    """How the function named `op` would run: the fused shape, loop, tile, tasks and target.

    The text is for people, and may change between releases.

    >>> af.explain(np.ones((6, 10, 1, 4, 3)), (1, 3)).splitlines()[0]
    'shape: keep 6, reduce 40, keep 3'
    """
    if is_dask(x):
        raise TypeError("x is a Dask array, and each block has its own plan: explain one block")
    if not isinstance(op, str):
        raise TypeError(f'op must be a function\'s name, such as "var", not {op!r}')
    source = read(x)
    boxes = [] if isinstance(source, Block) else boxes_of(source, checked_axes(source, axis))
    plan = _core.explain((source.read(boxes[0]) if boxes else source.whole()).values, axis, op)
    return f"{plan}\nblocks: {len(boxes)}, of which this is the first" if boxes else plan


def set_num_threads(n: int) -> None:
    """Sets how many threads a call may use, from 1 to 1024. No result depends on it."""
    count = operator.index(n)
    if count.bit_length() > 31:
        raise ValueError(f"the thread count is {count}, but must be from 1 to 1024")
    _core.set_num_threads(count)


def get_num_threads() -> int:
    """How many threads a call may use.

    Until `set_num_threads` is called, this follows OMP_NUM_THREADS, the CPU affinity, the
    container's CPU quota, threadpoolctl and `torch.set_num_threads`.
    """
    return _core.get_num_threads()

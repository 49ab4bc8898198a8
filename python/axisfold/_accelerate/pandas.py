"""pandas' methods that `accelerate` replaces, and the sizes from which that gains.

`agg`, `transform` and `resample` stay pandas' own, and call the methods that are replaced.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from axisfold._accelerate.routes import Route
from axisfold._pandas.calls import METHODS, serve
from axisfold._pandas.host import is_unedited

VERSIONS = ((2, 2), (3, 1))


def _size(obj: Any) -> int:
    """The elements of an average block, since each block costs a call."""
    manager = obj._mgr
    axes = manager.axes
    return len(axes[0]) if len(axes) == 1 else len(axes[0]) * len(axes[1]) // (len(manager.blocks) or 1)


def _size_within(host: Any) -> int:
    return _size(host.obj)


def _serve(name: str, host: Any, /, *args: Any, **kwargs: Any) -> Any:
    token = is_unedited.set(True)
    try:
        return serve(name, host, *args, **kwargs)
    finally:
        is_unedited.reset(token)


def routes() -> Iterator[Route]:
    for owner, methods in METHODS.items():
        size = _size if owner in (pd.Series, pd.DataFrame) else _size_within
        for name in methods:
            yield Route(owner, name, partial(_serve, name), size, 10_000)

"""pandas' methods that `accelerate` replaces, and the sizes from which that gains.

`agg`, `transform` and `resample` stay pandas' own, and call the methods that are replaced.
"""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

import pandas as pd
from pandas.api.extensions import no_default

from axisfold._accelerate.routes import Route
from axisfold._pandas.calls import METHODS, serve
from axisfold._pandas.elementwise import interpolate_in_place
from axisfold._pandas.host import is_unedited, refuse_if

VERSIONS = ((2, 2), (3, 1))


def _size(obj: Any) -> int:
    """The elements of an average block, since each block costs a call."""
    manager = obj._mgr
    axes = manager.axes
    return len(axes[0]) if len(axes) == 1 else len(axes[0]) * len(axes[1]) // (len(manager.blocks) or 1)


def _size_within(host: Any) -> int:
    return _size(host.obj)


def _unedited(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    token = is_unedited.set(True)
    try:
        return function(*args, **kwargs)
    finally:
        is_unedited.reset(token)


def _fill(obj: Any, method: str, downcast: Any = None, **kwargs: Any) -> Any:
    refuse_if(downcast not in (None, no_default), "it has the argument downcast")
    return serve(method, obj, **kwargs)


def routes() -> Iterator[Route]:
    for owner, methods in METHODS.items():
        size = _size if owner in (pd.Series, pd.DataFrame) else _size_within
        for name in methods:
            if size is _size_within or name not in ("ffill", "bfill", "interpolate"):
                yield Route(owner, name, partial(_unedited, serve, name), size, 10_000)
    # The fills count the references to their frame, to warn of `inplace=True` on a temporary one.
    # A replacement would add one and silence that, so the steps below them are replaced instead.
    for owner in (pd.Series, pd.DataFrame):
        yield Route(owner, "_pad_or_backfill", partial(_unedited, _fill), _size, 10_000)
    fill_block = partial(_unedited, interpolate_in_place)
    yield Route(pd.core.missing, "interpolate_2d_inplace", fill_block, attrgetter("size"), 10_000)

"""What depends on pandas' version and options, and on whether `accelerate` is the caller."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

import pandas as pd

from axisfold._hosts.checks import refuse_if, release_of

VERSION = release_of(pd.__version__)[:2]

# Set while `accelerate` serves a call. The program then has to see pandas' warnings too.
is_accelerated = ContextVar("is_accelerated", default=False)


def hand_back_if(applies: Callable[[], Any], reason: str) -> None:
    """For a call that `.af` serves, but on which pandas may warn or is as quick."""
    refuse_if(is_accelerated.get() and applies(), reason)


def is_along_rows(obj: Any, axis: Any) -> bool:
    """Whether each row gets a result of its own."""
    across = (1, "columns") if obj.ndim == 2 else ()
    refuse_if(axis not in (None, 0, "index", "rows", *across), f"there is no axis {axis!r}")
    return axis in across


def as_scalar(value: Any, name: str, dtype: Any, skipna: bool = True) -> Any:
    """The result of a Series' reduction, as Python's number or NumPy's, whichever pandas gives."""
    bottleneck = pd.options.compute.use_bottleneck
    unboxed = VERSION >= (3, 0) and pd.options.future.python_scalars
    return _scalar_type(name, dtype, skipna, (bottleneck, unboxed))(value)


@cache
def _scalar_type(name: str, dtype: Any, skipna: bool, options: tuple[bool, bool]) -> type:
    """pandas is asked, since the type depends on its version, its options, Bottleneck and Arrow."""
    sample = pd.Series([1, 0, 1, 1]).astype(dtype)
    keywords = {} if skipna else {"skipna": False}
    return type(getattr(pd.Series, name)(sample, **keywords))

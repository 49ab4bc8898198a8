"""What depends on pandas' version and options, and the two ways to decline a call."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

import pandas as pd

VERSION = tuple(map(int, re.findall(r"\d+", pd.__version__)[:2]))

# Set while `accelerate` serves a call. The program then has to see pandas' warnings too.
is_unedited = ContextVar("is_unedited", default=False)


def refuse_if(applies: Any, reason: str) -> None:
    if applies:
        raise NotImplementedError(reason)


def hand_back_if(applies: Callable[[], Any], reason: str) -> None:
    """For a call that `.af` serves, but on which pandas may warn or is as quick."""
    refuse_if(is_unedited.get() and applies(), reason)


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
    """No rule holds for long: it depends on the options, on Bottleneck and on Arrow."""
    sample = pd.Series([1, 0, 1, 1]).astype(dtype)
    keywords = {} if skipna else {"skipna": False}
    return type(getattr(pd.Series, name)(sample, **keywords))

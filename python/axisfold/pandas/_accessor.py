"""`.af`, and what its `groupby`, `rolling` and the like give."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import pandas as pd
from pandas.api import typing as hosts

from axisfold._pandas import named
from axisfold._pandas.calls import METHODS, serve

_STEPS = ("groupby", "resample", "rolling", "expanding", "ewm")
_RESAMPLED = "sum prod mean var std sem min max median first last count quantile"


def _methods_of(host: Any) -> dict[str, Callable[..., Any]]:
    """Each takes the host first."""
    if isinstance(host, hosts.Resampler):
        names = [*_RESAMPLED.split(), "agg", "aggregate", "transform"]
        return {name: partial(named.resampled, name) for name in names} | {"size": type(host).size}
    served = next((names for owner, names in METHODS.items() if isinstance(host, owner)), {})
    methods: dict[str, Callable[..., Any]] = {name: partial(serve, name) for name in served}
    if not isinstance(host, pd.Series | pd.DataFrame):
        methods |= dict.fromkeys(["agg", "aggregate"], partial(named.aggregate, False))
    if isinstance(host, hosts.SeriesGroupBy | hosts.DataFrameGroupBy):
        methods |= {"transform": named.transform, "size": type(host).size}
    return methods


class Accessor:
    """What `.af` gives: pandas' statistics, with its arguments and results, computed by axisfold.

    `groupby`, `resample`, `rolling`, `expanding`, `ewm` and a selection of columns give another
    accessor. A statistic ends the chain, and gives an ordinary pandas object or scalar. `dir()` of
    an accessor lists its methods, and `help()` of a method shows pandas' own text.

    Raises:
        NotImplementedError: axisfold cannot serve the call. The message names the cause, and the
            call works without `.af`.

    Examples:
        >>> prices = pd.Series([1e15, 1.0, 2.0, 3.0])
        >>> prices.af.rolling(2).var().tolist()[2:]
        [0.5, 0.5]
    """

    __slots__ = ("_host",)

    def __init__(self, host: Any) -> None:
        self._host = host

    def __getitem__(self, key: Any) -> "Accessor":
        return Accessor(self._host[key])

    __iter__ = None  # Or Python would iterate through `__getitem__`.

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        host = self._host
        original = getattr(type(host), name, None)
        if original is None:
            return Accessor(getattr(host, name))  # A column.
        if name in _STEPS:
            return wraps(original)(
                lambda *args, **kwargs: Accessor(original(host, *args, **kwargs))
            )
        if (method := _methods_of(host).get(name)) is None:
            raise AttributeError(f"axisfold has no {type(host).__name__}.{name}: leave out .af")

        def run(*args: Any, **kwargs: Any) -> Any:
            if (host if isinstance(host, pd.Series | pd.DataFrame) else host.obj).empty:
                return original(host, *args, **kwargs)  # There are only labels to work out.
            try:
                return method(host, *args, **kwargs)
            except NotImplementedError as error:
                raise NotImplementedError(
                    f"axisfold cannot serve this {name}, since {error}: leave out .af"
                ) from None

        run.__doc__ = original.__doc__
        return run

    def __dir__(self) -> list[str]:
        steps = [name for name in _STEPS if hasattr(type(self._host), name)]
        return [*_methods_of(self._host), *steps]

    def __repr__(self) -> str:
        return f"<axisfold's accessor of a {type(self._host).__name__}>"

"""Which function serves which of pandas' methods, and how it gets their arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd
from pandas.api import typing as hosts
from pandas.api.types import is_bool, is_integer

from axisfold._hosts.checks import refuse_if
from axisfold._pandas import elementwise, groups, pairs, reductions, windows
from axisfold._pandas.host import hand_back_if

Function = Callable[..., Any]


def _table(functions: Mapping[Any, str]) -> dict[str, Function]:
    return {name: function for function, names in functions.items() for name in names.split()}


_MOMENTS = "sum prod mean var std sem min max median skew kurt"
_CUMULATIVE = "cumsum cumprod cummin cummax"
_PLAIN = {
    reductions.reduce: _MOMENTS + " product kurtosis",
    reductions.truth: "any all",
    reductions.count: "count",
    reductions.label: "idxmin idxmax",
    reductions.quantile: "quantile",
    reductions.describe: "describe",
    elementwise.cumulative: _CUMULATIVE,
    elementwise.rank: "rank",
    elementwise.fill: "ffill bfill",
    elementwise.interpolate: "interpolate",
}
_GROUPED = {
    groups.reduce: _MOMENTS + " first last",
    groups.truth: "any all",
    groups.count: "count",
    groups.label: "idxmin idxmax",
    groups.quantile: "quantile",
    groups.describe: "describe",
    groups.cumulative: _CUMULATIVE,
    groups.rank: "rank",
    groups.fill: "ffill bfill",
}
_WINDOWED = {
    windows.reduce: "sum mean var std min max median skew kurt first last",
    windows.count: "count",
    windows.sem: "sem",
    windows.quantile: "quantile",
    windows.rank: "rank",
    windows.apply: "apply",
    windows.pairs: "cov corr",
}
_DECAYED = {windows.reduce: "sum mean var std", windows.pairs: "cov corr"}

# For each of pandas' classes, the methods that are served and that this version has.
METHODS: dict[type, dict[str, Function]] = {
    owner: {name: function for name, function in _table(functions).items() if hasattr(owner, name)}
    for owner, functions in (
        (pd.Series, _PLAIN | {pairs.of_series: "cov corr"}),
        (pd.DataFrame, _PLAIN | {pairs.matrix: "cov corr", pairs.corrwith: "corrwith"}),
        (hosts.SeriesGroupBy, _GROUPED),
        (hosts.DataFrameGroupBy, _GROUPED),
        (hosts.Rolling, _WINDOWED),
        (hosts.Expanding, _WINDOWED),
        (hosts.ExponentialMovingWindow, _DECAYED),
    )
}
_ALIASES = {"product": "prod", "kurtosis": "kurt"}
_FLAGS = frozenset({"skipna", "numeric_only", "ascending", "pct", "bias", "drop", "raw"})
_COUNTS = frozenset({"ddof", "min_count"})
_COUNTS_OR_NONE = frozenset({"limit", "min_periods"})
# np.mean(series) and its like call the method, with `dtype=None` and `out=None`.
_CALLED_BY_NUMPY = frozenset({"sum", "prod", "mean", "var", "std", "min", "max"})


@dataclass(frozen=True)
class _Parameters:
    """Those of pandas' method, whose order and defaults differ between versions."""

    positional: tuple[str, ...]
    defaults: dict[str, Any]
    understood: frozenset[str]  # By the function that serves it.


@cache
def parameters_of(owner: type, name: str, function: Function) -> _Parameters:
    every = list(inspect.signature(getattr(owner, name)).parameters.values())[1:]
    named = [each for each in every if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    defaults = {each.name: each.default for each in named}
    if owner in (pd.Series, pd.DataFrame) and name in _CALLED_BY_NUMPY:
        defaults |= {"dtype": None, "out": None}
    return _Parameters(
        tuple(each.name for each in named if each.kind is each.POSITIONAL_OR_KEYWORD),
        defaults,
        frozenset(inspect.getfullargspec(function).kwonlyargs),
    )


def keywords_for(
    owner: type, name: str, function: Function, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments that `function` takes. Any other must have pandas' default."""
    parameters = parameters_of(owner, name, function)
    given = dict(zip(parameters.positional, args, strict=False), **kwargs)
    refuse_if(len(given) != len(args) + len(kwargs), "it has too many positional arguments")
    for key, value in list(given.items()):
        if key not in parameters.defaults:
            raise NotImplementedError(f"it has the argument {key}")
        default = parameters.defaults[key]
        if key not in parameters.understood:
            is_default = value is default or (isinstance(value, str) and value == default)
            refuse_if(not is_default, f"it has the argument {key}")
            del given[key]
        elif key in _FLAGS:
            refuse_if(not is_bool(value), f"{key} is not a bool")
        elif key in _COUNTS or (key in _COUNTS_OR_NONE and value is not None):
            refuse_if(not is_integer(value), f"{key} is not an integer")
    return given


def owner_of(host: Any) -> type:
    """The class in `METHODS` that it belongs to."""
    kind = type(host)
    is_grouped_window = kind.__module__.startswith("pandas.") and kind.__name__.lower().endswith(
        ("rollinggroupby", "expandinggroupby", "windowgroupby")
    )
    owner = kind.__bases__[-1] if is_grouped_window else kind
    if owner not in METHODS:
        raise NotImplementedError(f"it is a {kind.__name__}")
    return owner


def subject_of(host: Any) -> Any:
    """What the functions in `METHODS` take first."""
    if isinstance(host, pd.Series | pd.DataFrame):
        return host
    hand_back_if(lambda: pd.options.compute.use_numba, "pandas is set to use numba")
    is_grouped = isinstance(host, hosts.SeriesGroupBy | hosts.DataFrameGroupBy)
    return (groups.Grouped if is_grouped else windows.Moving).of(host)


def call(
    owner: type, subject: Any, name: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> Any:
    if not isinstance(name, str) or name not in METHODS[owner]:
        raise NotImplementedError(f"axisfold has no {owner.__name__} statistic {name!r}")
    function = METHODS[owner][name]
    keywords = keywords_for(owner, name, function, args, kwargs)
    return function(subject, _ALIASES.get(name, name), **keywords)


def serve(name: str, host: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`host.name(*args, **kwargs)`, or NotImplementedError with the reason why not."""
    return call(owner_of(host), subject_of(host), name, args, kwargs)

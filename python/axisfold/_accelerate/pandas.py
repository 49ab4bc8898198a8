"""pandas' methods that `accelerate` replaces, and the calls on which that gains.

`agg`, `transform` and `resample` stay pandas' own, and call the methods that are replaced.
"""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import typing as hosts
from pandas.api.extensions import no_default

import axisfold as af
from axisfold._accelerate.routes import Route
from axisfold._hosts.checks import refuse_if
from axisfold._pandas.calls import METHODS, parameters_of, serve
from axisfold._pandas.elementwise import interpolate_in_place
from axisfold._pandas.host import VERSION, is_accelerated
from axisfold._pandas.keys import encode_integers

VERSIONS = ((2, 2), (3, 1))

# Whether a call that is large enough gains, given its object and its keywords.
Gains = Callable[[Any, dict[str, Any]], bool]

_PLAIN_WINDOWS = (hosts.Rolling, hosts.Expanding, hosts.ExponentialMovingWindow)
# pandas' windows go column by column, and each costs as much as this many more rows would.
_COLUMN_COST = 4000
_SAMPLE = 512


def _size(obj: Any) -> int:
    """The elements of an average block, since each block costs a call."""
    manager = obj._mgr
    axes = manager.axes
    if len(axes) == 1:
        return len(axes[0])
    return len(axes[0]) * len(axes[1]) // (len(manager.blocks) or 1)


def _float_size(obj: Any) -> int:
    """A Series of integers or bools counts as empty, since even refusing it would slow pandas."""
    return 0 if obj.ndim == 1 and obj._mgr.blocks[0].dtype.kind != "f" else _size(obj)


def _selected_size(host: Any, column_cost: int = 0) -> int:
    manager, selection = host.obj._mgr, host._selection
    rows = len(manager.axes[-1]) + column_cost
    if len(manager.axes) == 1 or not (selection is None or type(selection) is list):
        return rows
    columns = len(selection or manager.axes[0])
    return rows * max(columns // (len(manager.blocks) or 1), 1)


def _window_size(host: Any) -> int:
    """Each group costs pandas as much as a column. Counting them is free, as it keeps the count."""
    size = _selected_size(host, _COLUMN_COST)
    is_settled = type(host) in _PLAIN_WINDOWS or size > 50 * _COLUMN_COST
    return size if is_settled else size + _COLUMN_COST * (host._grouper.ngroups - 1)


def _float_blocks(obj: Any) -> list[Any]:
    """Its arrays of floats, or none if it has many other numbers, on which pandas is as quick."""
    floats, others = [], 0
    for block in obj._mgr.blocks:
        if block.values.dtype in (np.float64, np.float32):
            floats.append(block.values)
        elif block.is_numeric:
            others += block.values.size
    return floats if sum(each.size for each in floats) >= 10 * others else []


def _seems_gappy(blocks: list[Any]) -> bool:
    """pandas copies an array that holds a NaN. A sample tells, at no cost worth counting."""
    columns = np.atleast_2d(max(blocks, key=attrgetter("size")))
    rows = columns.shape[1]
    return bool(af.anynan(columns[: _SAMPLE // rows + 1, rows // 2 : rows // 2 + _SAMPLE]))


def _always(host: Any, keywords: dict[str, Any]) -> bool:
    return True


def _never(host: Any, keywords: dict[str, Any]) -> bool:
    return False


def _floats(obj: Any, keywords: dict[str, Any]) -> bool:
    """The gain is the copy that pandas makes to skip NaN.

    It makes none without `skipna`, and we would make one too, to go across several blocks.
    """
    is_across = keywords.get("axis", 0) not in (0, "index") and len(obj._mgr.blocks) > 1
    return not is_across and keywords.get("skipna", True) is True and bool(_float_blocks(obj))


def _gappy_floats(obj: Any, keywords: dict[str, Any]) -> bool:
    return _floats(obj, keywords) and _seems_gappy(_float_blocks(obj))


def _skew_or_kurt(obj: Any, keywords: dict[str, Any]) -> bool:
    """From pandas 3.1 on, only float32 gains: it has a quick loop for float64."""
    is_narrow = all(each.dtype == np.float32 for each in _float_blocks(obj))
    return _floats(obj, keywords) and (VERSION < (3, 1) or is_narrow)


def _wide_floats(obj: Any, keywords: dict[str, Any]) -> bool:
    is_wide = obj.ndim == 2 and min(len(obj), _size(obj) // len(obj)) >= 8
    return is_wide and _floats(obj, keywords)


def _long_enough(obj: Any, keywords: dict[str, Any]) -> bool:
    is_across = obj.ndim == 2 and keywords.get("axis", 0) not in (0, "index")
    return bool(obj.shape[is_across] >= 8)


def _any_or_all(obj: Any, keywords: dict[str, Any]) -> bool:
    return _long_enough(obj, keywords) and _floats(obj, keywords)


def _correlations(obj: Any, keywords: dict[str, Any]) -> bool:
    return obj.ndim == 1 or min(obj.shape) >= 8 or keywords.get("method") == "spearman"


def _covariances(obj: Any, keywords: dict[str, Any]) -> bool:
    """Without gaps, pandas too takes one product of matrices."""
    return obj.ndim == 1 or (min(obj.shape) >= 8 and _gappy_floats(obj, {}))


def _large_groups(host: Any, keywords: dict[str, Any]) -> bool:
    return bool(len(host.obj) >= 8 * host.ngroups)


def _moving_skew_or_kurt(host: Any, keywords: dict[str, Any]) -> bool:
    return VERSION < (3, 1) or type(host) is not hosts.Expanding


def _grouped_floats(host: Any, keywords: dict[str, Any]) -> bool:
    return len(host.obj) >= 1000 and bool(_float_blocks(host._obj_with_exclusions))


def _grouped_totals(host: Any, keywords: dict[str, Any]) -> bool:
    """With keys in order and no NaN, pandas 3.1 reduces each group as one slice."""
    if not _grouped_floats(host, keywords):
        return False
    is_sliced = VERSION >= (3, 1) and host._grouper.is_monotonic
    return not is_sliced or _seems_gappy(_float_blocks(host._obj_with_exclusions))


def _grouped_spreads(host: Any, keywords: dict[str, Any]) -> bool:
    return host.ndim == 1 and _grouped_floats(host, keywords)


def _grouped_extremes(host: Any, keywords: dict[str, Any]) -> bool:
    return host.ndim == 1 and _grouped_totals(host, keywords)


# For each kind of object: methods, the size from which they may gain, and on which calls they do.
# Measured on one thread, against pandas with Bottleneck.
_OF_FLOATS = [
    ("sum idxmin idxmax", 1_000_000, _gappy_floats),
    ("mean var std sem count cumsum cummin cummax", 200_000, _floats),
    ("min max", 500_000, _floats),
    ("any all", 500_000, _any_or_all),
    ("skew kurt kurtosis", 200_000, _skew_or_kurt),
    ("prod product cumprod", 1_000_000, _never),
    ("ffill bfill", 500_000, _wide_floats),
]
_PLAIN = [
    ("median", 50_000, _always),
    ("quantile describe corrwith", 1_000, _always),
    ("rank", 10_000, _long_enough),
    ("corr", 70_000, _correlations),
    ("cov", 70_000, _covariances),
]
_GROUPED = [
    ("sum mean", 700_000, _grouped_totals),
    ("var std sem", 400_000, _grouped_spreads),
    ("min max", 700_000, _grouped_extremes),
    ("median quantile", 40_000, _large_groups),
    ("rank", 3_000, _always),
    ("describe", 0, _always),
    ("prod skew kurt first last count any all idxmin idxmax ffill bfill", 400_000, _never),
    ("cumsum cumprod cummin cummax", 400_000, _never),
]
_WINDOWED = [
    ("sum mean var std sem min max count cov corr", 50_000, _always),
    ("first last", 100_000, _always),
    ("skew kurt", 50_000, _moving_skew_or_kurt),
    ("median quantile rank", 8_000, _always),
    ("apply", _COLUMN_COST + 500, _always),
]
_DECAYED = [("mean var std", 150_000, _always), ("sum cov corr", 1_000_000, _always)]


def _as_accelerated(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    token = is_accelerated.set(True)
    try:
        return function(*args, **kwargs)
    finally:
        is_accelerated.reset(token)


def _route(owner: type, name: str, size: Callable[[Any], int], least: int, gains: Gains) -> Route:
    def attempt(host: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A smaller call comes only if the thresholds are off, and is then served at any cost.
        if gains is not _always and size(host) >= least:
            if size is _selected_size:
                encode_integers(host._grouper)  # This much gains, whoever does the rest.
            keywords = dict(zip(positional, args, strict=False), **kwargs)
            refuse_if(not gains(host, keywords), "pandas is as quick")
        return _as_accelerated(serve, name, host, *args, **kwargs)

    positional = parameters_of(owner, name, METHODS[owner][name]).positional
    return Route(owner, name, attempt, size, least)


def _fill_route(fill: Route, backfill: Route) -> Route:
    def attempt(
        obj: Any, method: str, axis: Any = None, downcast: Any = None, **kwargs: Any
    ) -> Any:
        refuse_if(downcast not in (None, no_default), "it has the argument downcast")
        refuse_if(method not in ("ffill", "bfill"), f"method is {method!r}")
        return (fill if method == "ffill" else backfill).serve(obj, axis=axis or 0, **kwargs)

    return Route(fill.owner, "_pad_or_backfill", attempt, fill.size, fill.least)


def routes() -> Iterator[Route]:
    kinds: list[tuple[tuple[type, ...], Callable[[Any], int], list[Any]]] = [
        ((pd.Series, pd.DataFrame), _float_size, _OF_FLOATS),
        ((pd.Series, pd.DataFrame), _size, _PLAIN),
        ((hosts.SeriesGroupBy, hosts.DataFrameGroupBy), _selected_size, _GROUPED),
        ((hosts.Rolling, hosts.Expanding), _window_size, _WINDOWED),
        ((hosts.ExponentialMovingWindow,), _window_size, _DECAYED),
    ]
    for owners, size, rows in kinds:
        for owner in owners:
            found = {
                name: _route(owner, name, size, least, gains)
                for names, least, gains in rows
                for name in names.split()
                if name in METHODS[owner]
            }
            # The fills count the references to their frame, to warn of `inplace=True` on a
            # temporary one. A replacement would add one, so the steps below them are replaced.
            if rows is _OF_FLOATS:
                yield _fill_route(found.pop("ffill"), found.pop("bfill"))
            yield from found.values()
    fill_block = partial(_as_accelerated, interpolate_in_place)
    yield Route(pd.core.missing, "interpolate_2d_inplace", fill_block, attrgetter("size"), 50_000)

"""`agg` and `transform` of statistics that are given by name, and `resample`.

Only `.af` needs these. Under `accelerate`, pandas' own call the methods that are replaced.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from pandas.api import typing as hosts

from axisfold._hosts.checks import refuse_if
from axisfold._pandas import groups
from axisfold._pandas.calls import METHODS, call, keywords_for, owner_of, subject_of
from axisfold._pandas.groups import Grouped
from axisfold._pandas.host import VERSION

_BY_ROW = (groups.cumulative, groups.rank, groups.fill)


def _one(subject: Any, name: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    if name == "size" and isinstance(subject, Grouped):  # No statistic of the values.
        sizes = subject.host.size(*args, **kwargs)
        return sizes if subject.data.ndim == 1 or sizes.ndim == 2 else sizes.rename(None)
    return call(owner_of(subject.host), subject, name, args, kwargs)


def _plan(data: Any, func: Any, named: Mapping[str, Any]) -> tuple[list[tuple[Any, Any]], Any]:
    """A column and a statistic for each column of the result, and their labels."""
    if data.ndim == 1:
        refuse_if(isinstance(func, dict), "it is a dict of statistics for one column")
        names = list(named.values() if func is None else func)
        return [(None, each) for each in names], pd.Index(list(named) if func is None else names)
    refuse_if(data.columns.nlevels > 1 or not data.columns.is_unique, "its columns are nested")
    if func is None:
        is_named = [isinstance(each, pd.NamedAgg | tuple) for each in named.values()]
        refuse_if(not all(is_named), "a keyword is not a column and a statistic")
        specs = [
            each if isinstance(each, pd.NamedAgg) else pd.NamedAgg(*each) for each in named.values()
        ]
        has_more = any(getattr(each, "args", ()) or getattr(each, "kwargs", {}) for each in specs)
        refuse_if(has_more, "a NamedAgg has arguments")
        return [(each.column, each.aggfunc) for each in specs], pd.Index(list(named))
    wanted = func if isinstance(func, dict) else dict.fromkeys(data.columns, func)
    if all(isinstance(each, str) for each in wanted.values()):
        return list(wanted.items()), pd.Index(list(wanted), name=data.columns.name)
    plan = [
        (column, name)
        for column, names in wanted.items()
        for name in (names if isinstance(names, list | tuple) else [names])
    ]
    return plan, pd.MultiIndex.from_tuples(plan, names=[data.columns.name, None])


def aggregate(is_resampled: bool, host: Any, /, func: Any = None, *args: Any, **kwargs: Any) -> Any:
    subject = subject_of(host)
    if isinstance(func, str):
        return _one(subject, func, args, kwargs)
    is_grouped = isinstance(subject, Grouped)
    is_plan = isinstance(func, list | tuple | dict) if func is not None else is_grouped
    refuse_if(not is_plan or not (func or kwargs), "it is not given the names of statistics")
    refuse_if(args or (func is not None and kwargs), "it has arguments for several statistics")
    if is_grouped:
        subject = subject.keyed()
        if subject.data.ndim == 2 and not isinstance(func, list | tuple):
            subject = replace(subject, data=host._selected_obj)  # A key may be asked for by name.
    else:
        has_labels = host.on is not None or not vars(host).get("_as_index", True)
        refuse_if(has_labels, "it is agg with on or as_index=False")
    data = subject.data
    plan, labels = _plan(data, func, kwargs)
    refuse_if(not all(isinstance(name, str) for _, name in plan), "a statistic is not a name")
    found = {}
    for name in dict.fromkeys(name for _, name in plan):
        columns = list(dict.fromkeys(column for column, each in plan if each == name))
        if data.ndim == 1:
            found[None, name] = _one(subject, name, (), {})
        elif name == "size" and is_grouped:
            sizes = subject.host.size()
            found |= {(each, name): _like_counts(sizes, data[each]) for each in columns}
        else:
            for batch in _batches(data, columns) if is_grouped else [columns]:
                table = _one(replace(subject, data=data[batch]), name, (), {})
                found |= {(each, name): table.iloc[:, i] for i, each in enumerate(batch)}
    refuse_if(any(each.ndim != 1 for each in found.values()), "a statistic has several columns")
    result = pd.concat([found[each] for each in plan], axis=1, ignore_index=True)
    result.columns = labels
    is_flat_dict = isinstance(func, dict) and labels.nlevels == 1
    if not (is_flat_dict or (is_resampled and data.ndim == 1 and func is not None)):
        result.attrs = {}  # As in pandas.
    if is_grouped and not host.as_index:
        if data.ndim == 1 or isinstance(func, list | tuple):
            return result.reset_index()
        return host._insert_inaxis_grouper(result).reset_index(drop=True)
    return result


def _batches(data: Any, columns: list[Any]) -> list[list[Any]]:
    """A narrow column goes alone, since in `agg` its own results decide whether it stays narrow."""
    dtypes = data.dtypes
    is_narrow = {each: getattr(dtypes[each], "itemsize", 8) < 8 for each in columns}
    wide = [each for each in columns if not is_narrow[each]]
    return [[each] for each in columns if is_narrow[each]] + ([wide] if wide else [])


def _like_counts(sizes: Any, column: Any) -> Any:
    """The size of a nullable column's groups is nullable too."""
    return sizes.astype(column.iloc[:1].groupby([0]).size().dtype)


def transform(host: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
    grouped, owner = Grouped.of(host).keyed(), owner_of(host)
    refuse_if(not isinstance(func, str), "it is not given the name of a statistic")
    refuse_if(func == "describe", "describe is no transformation")
    if METHODS[owner].get(func) in _BY_ROW:
        return call(owner, grouped, func, args, kwargs)
    if VERSION >= (3, 0) and not host.observed:
        # Empty groups would turn integers into floats.
        grouped.host.observed, grouped.host._grouper = True, host._grouper.observed_grouper
    return grouped.host._wrap_transform_fast_result(_one(grouped, func, args, kwargs))


def resampled(name: str, host: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A Resampler's method, as that of a GroupBy over its bins."""
    is_plain = type(host).__name__ in ("DatetimeIndexResampler", "TimedeltaIndexResampler")
    refuse_if(not is_plain, "it resamples periods or groups: group by a pd.Grouper instead")
    refuse_if(vars(host).get("axis", 0), "it resamples columns")
    if name == "transform":
        return transform(host._selected_obj.groupby(host._timegrouper), *args, **kwargs)
    grouped = host._obj_with_exclusions.groupby(host._grouper)
    if name in ("agg", "aggregate"):
        return host._wrap_result(aggregate(True, grouped, *args, **kwargs))
    owner = owner_of(grouped)
    if name != "quantile":  # Which passes its keywords on.
        args, kwargs = (), keywords_for(hosts.Resampler, name, METHODS[owner][name], args, kwargs)
    return host._wrap_result(call(owner, Grouped.of(grouped), name, args, kwargs))

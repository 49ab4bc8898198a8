"""Python's objects, as lists and pandas' object columns hold them, in a dtype of NumPy's."""

import datetime
import numbers
import sys
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np

from axisfold._arrays import Array
from axisfold._inputs.source import EXACT_LIMIT, Block, refuse_rounding
from axisfold._inputs.units import zone_note

NUMBERS = (numbers.Number, np.number, np.bool_)
_DATES = (datetime.date, np.datetime64)
_DURATIONS = (datetime.timedelta, np.timedelta64)
_MOST_DAYS = 2**63 // (86_400 * 10**6) - 1  # In microseconds.


def null_types() -> set[type]:
    pandas = sys.modules.get("pandas")
    return {type(None)} if pandas is None else {type(None), type(pandas.NA), type(pandas.NaT)}


def is_scalar_type(kind: type) -> bool:
    return issubclass(kind, (*NUMBERS, *_DATES, *_DURATIONS)) or kind in null_types()


def read_objects(objects: Array, name: str, present: Array | None = None) -> Block:
    """Unless `present` is given, None and pandas' nulls are missing."""
    if present is None:
        nulls = null_types()
        is_there = np.array([type(item) not in nulls for item in objects.flat], bool)
        present = is_there.reshape(objects.shape)
    items = objects[present].tolist()
    kinds = set(map(type, items))
    if items and all(issubclass(kind, _DURATIONS) for kind in kinds):
        found = Block(joined_times([_as_numpy_time(item, name) for item in items], name))
    elif items and all(issubclass(kind, _DATES) for kind in kinds):
        found = _read_dates(items, name)
    elif all(issubclass(kind, NUMBERS) and not issubclass(kind, _DURATIONS) for kind in kinds):
        found = _read_numbers(items, name)
    else:
        names = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise TypeError(
            f"{name} holds objects of the types {names}, but must hold only numbers, only dates or "
            "only durations, in rows of one length: convert it, or leave it out"
        )
    values = np.zeros(objects.shape, found.dtype)
    values[present] = found.values
    block = Block(values, None if present.all() else present, found.unit)
    block.holds_decimals = Decimal in kinds
    return block


def _read_numbers(items: list[Any], name: str) -> Block:
    values = np.array(items)
    if values.dtype == object:  # Decimals, fractions, or integers past 64 bits.
        try:
            values = values.astype(complex if any(map(np.iscomplexobj, items)) else float)
        except OverflowError:
            raise ValueError(f"{name} holds a number past float64's range") from None
    return Block(unrounded(items, values, name))


def unrounded(given: Any, values: Array, name: str) -> Array:
    """`values` is what NumPy made of the nested lists of numbers `given`. It may have rounded."""
    if values.dtype.kind not in "fc" or values.real.itemsize != 8:
        return values
    is_large = np.abs(values.real) >= EXACT_LIMIT
    if not is_large.any():
        return values
    objects = np.array(given, object)
    if all(isinstance(item, numbers.Integral) and 0 <= int(item) < 2**64 for item in objects.flat):
        return objects.astype(np.uint64)
    for item, value in zip(objects[is_large], values.real[is_large].tolist(), strict=True):
        if _is_integer(item) and int(item) != value:
            refuse_in_list(name, int(item))
    return values


def refuse_in_list(name: str, integer: int) -> NoReturn:
    advice = f"write None for a missing value, or pass np.array({name}, float) to accept that"
    refuse_rounding(name, integer, advice)


def joined_times(times: list[Any], name: str) -> Array:
    """NumPy's times, or arrays of them, in the finest of their units, where NumPy would wrap."""
    dtypes = {each.dtype for each in times}
    if len({dtype.kind for dtype in dtypes}) > 1:
        raise TypeError(f"{name} mixes {' and '.join(sorted(map(str, dtypes)))}: pass them apart")
    finest = np.result_type(*dtypes)
    for dtype in dtypes - {finest}:
        own = np.array([each for each in times if each.dtype == dtype])
        if (wraps := (own.astype(finest).astype(dtype) != own) & ~np.isnat(own)).any():
            _refuse_time(name, own[wraps][0], finest)
    return np.array(times, finest)


def _refuse_time(name: str, time: Any, dtype: np.dtype[Any]) -> NoReturn:
    raise OverflowError(
        f"{name} holds {time}, which {dtype} cannot hold: convert all to one coarser unit"
    )


def _is_integer(item: Any) -> bool:
    if isinstance(item, Decimal):
        return item.is_finite() and int(item.as_tuple().exponent) >= 0
    return isinstance(item, numbers.Integral)


def _read_dates(items: list[Any], name: str) -> Block:
    # A day and NumPy's dates are of no zone, and stand beside either kind.
    zones = {item.tzinfo is not None for item in items if isinstance(item, datetime.datetime)}
    if len(zones) > 1:
        raise TypeError(f"{name} holds dates with a time zone, and others without one")
    values = joined_times([_as_numpy_time(item, name) for item in items], name)
    return Block(values, None, zone_note(zones.pop()) if zones else None)


def _as_numpy_time(item: Any, name: str) -> Any:
    if hasattr(item, "to_numpy"):  # pandas' own, of which NumPy would drop the nanoseconds.
        return item.to_numpy()
    if getattr(item, "tzinfo", None) is not None:
        item = item.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    if isinstance(item, datetime.timedelta) and abs(item.days) > _MOST_DAYS:
        _refuse_time(name, item, np.dtype("m8[us]"))
    return np.datetime64(item) if isinstance(item, _DATES) else np.timedelta64(item)

"""Turns keys into codes: for each element, the rank of its keys among those that occur.

The engine ranks numbers and times. Anything else is first numbered by the library that holds it.
"""

import sys
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from axisfold import _core
from axisfold._arrays import NAT, Array, holds_times, raw_ticks
from axisfold._inputs import read
from axisfold._inputs.objects import null_types
from axisfold._inputs.source import AxisLabels, Source

_NUMBERS_AND_TIMES = "biufcmM"


class Key(NamedTuple):
    numbers: Array  # In the key's shape, and in the order of its values.
    present: Array | None
    values_of: Callable[[Array], Array]  # Turns some of those numbers back into values.
    labels: tuple[AxisLabels, ...] | None = None
    groups: int | None = None  # How many there are, if the numbers are new and are codes already.


def encode(keys: Sequence[Key]) -> tuple[Array, tuple[Array, ...]]:
    """The codes, and for each key its value in each group."""
    if len(keys) == 1 and keys[0].groups is not None:
        return keys[0].numbers, (keys[0].values_of(np.arange(keys[0].groups)),)
    codes, found, _ = _ranked(keys)
    return codes, tuple(
        key.values_of(own.view(key.numbers.dtype)) for key, own in zip(keys, found, strict=True)
    )


def _ranked(keys: Sequence[Key]) -> tuple[Array, list[Array], Array]:
    """New codes in a narrow dtype, the bytes of each key in each group, and one of its elements."""
    masks = [key.present for key in keys if key.present is not None]
    present = np.array(reduce(np.logical_and, masks), order="C") if masks else None
    room = np.empty(keys[0].numbers.size, np.int64)  # Pages that stay untouched cost no memory.
    width, found, elements = _core.encode([key.numbers for key in keys], present, room)
    return room.view(f"i{width}")[: room.size].reshape(keys[0].numbers.shape), found, elements


def read_key(key: Any, name: str) -> Key:
    if _is_instance(key, "xarray", "DataArray", "Variable"):
        found = read_key(getattr(key, "variable", key).to_base_variable().data, name)
        return found._replace(labels=read(key.copy(deep=False, data=found.numbers)).labels)
    if hasattr(key, "__dask_graph__") and hasattr(key, "compute"):
        return read_key(key.compute(), name)
    if _is_instance(key, "pandas", "Series", "Index") or _is_instance(
        key, "pandas.api.extensions", "ExtensionArray"
    ):
        return _of_pandas(key, name)
    if _is_instance(key, "polars", "Series"):
        return _of_polars(key, name)
    if _is_instance(key, "pyarrow", "Array", "ChunkedArray"):
        return _of_arrow(key, name)
    if hasattr(key, "columns") or getattr(getattr(key, "dtype", None), "names", None):
        raise TypeError(f"{name} is a table: pass each of its columns as a key of its own")
    if isinstance(key, list | tuple | str | bytes):
        return _of_objects(np.array(key, object), name)
    if getattr(getattr(key, "dtype", None), "kind", "") in ("O", "S", "U", "T"):
        return _of_text(np.asanyarray(key[...]), name)
    return _of_numbers(read(key, name), name)


def _is_instance(key: Any, module: str, *kinds: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(key, tuple(getattr(loaded, kind) for kind in kinds))


def _of_numbers(source: Source, name: str) -> Key:
    if source.dtype.kind == "c":
        raise TypeError(f"{name} has dtype {source.dtype}, which has no order: pass its two parts")
    block = source.whole().for_skipping_nan()
    numbers, present = block.values, block.present
    if holds_times(block):
        numbers = raw_ticks(numbers)
        present = block.presence() & (numbers != NAT)
    return Key(numbers, present, lambda own: own.view(block.dtype), source.labels)


def _numbered(numbers: Array, values: Array) -> Key:
    """`values` are in their own order, and need not all occur. A gap has a negative number."""
    has_gaps = numbers.size > 0 and numbers.min() < 0
    return Key(numbers, numbers >= 0 if has_gaps else None, values.__getitem__)


def _of_pandas(key: Any, name: str) -> Key:
    if isinstance(key.dtype, np.dtype) and key.dtype.kind in _NUMBERS_AND_TIMES:
        return _of_numbers(read(key, name), name)
    if key.dtype == "category":
        array = getattr(key, "array", key)
        found = _numbered(array.codes, np.asarray(array.categories))
    else:
        codes, values = sys.modules["pandas"].factorize(key, sort=True)
        found = _numbered(codes, np.asarray(values))
    is_labelled = _is_instance(key, "pandas", "Series")
    return found._replace(labels=(AxisLabels(None, key.index),) if is_labelled else None)


def _of_polars(key: Any, name: str) -> Key:
    polars = sys.modules["polars"]
    if key.dtype == polars.String:
        key = key.cast(polars.Enum(key.drop_nulls().unique().sort()))
    if key.dtype in (polars.Enum, polars.Categorical):
        found = _of_numbers(read(key.to_physical(), name), name)
        if key.dtype == polars.Enum:
            return found._replace(values_of=key.dtype.categories.to_numpy().__getitem__)
        # polars numbers a Categorical as its values first appear, but sorts it as text.
        codes, _, elements = _ranked([found])
        text = key.gather(elements).cast(polars.String)
        order = text.arg_sort()
        ranks = np.empty(len(order), np.int64)
        ranks[order.to_numpy()] = np.arange(len(order))
        _core.renumber(codes, ranks)
        return _numbered(codes, text.gather(order).to_numpy())._replace(groups=len(order))
    if key.dtype in (polars.Binary, polars.Decimal, polars.Int128, polars.Time):
        return _of_objects(np.array(key.to_list(), object), name)
    return _of_numbers(read(key, name), name)


def _of_arrow(key: Any, name: str) -> Key:
    arrow = sys.modules["pyarrow"]
    kinds = arrow.types
    if kinds.is_primitive(key.type) and not kinds.is_time(key.type):
        return _of_numbers(read(key, name), name)
    column = key if isinstance(key, arrow.ChunkedArray) else arrow.chunked_array([key])
    whole = column.dictionary_encode().unify_dictionaries().combine_chunks()
    # A dictionary may hold a null, or a value twice.
    ranks, values = _rank_objects(np.array(whole.dictionary.to_pylist(), object), name)
    if kinds.is_dictionary(key.type):  # Categories keep their own order.
        order = np.array([*dict.fromkeys(ranks[ranks >= 0].tolist())], np.int64)
        ranks, values = np.append(np.argsort(order), -1)[ranks], values[order]
    indices = np.array(whole.indices.cast(arrow.int32()).fill_null(-1))
    _core.renumber(indices, ranks)
    return _numbered(indices, values)


def _of_text(key: Array, name: str) -> Key:
    present = ~np.ma.getmaskarray(key)
    if key.dtype.kind == "O" or hasattr(key.dtype, "na_object"):
        return _of_objects(np.where(present, np.asarray(key, object), np.array(None)), name)
    values, ranks = np.unique(np.asarray(key)[present], return_inverse=True)
    codes = np.full(key.shape, -1, np.int64)
    codes[present] = ranks
    return _numbered(codes, values)


def _of_objects(key: Array, name: str) -> Key:
    return _numbered(*_rank_objects(key, name))


def _rank_objects(key: Array, name: str) -> tuple[Array, Array]:
    """Python compares them, so no integer is too large and no decimal is rounded."""
    items, nulls = key.ravel().tolist(), null_types()
    try:
        known = sorted(each for each in set(items) if type(each) not in nulls and each == each)
    except TypeError:
        kinds = ", ".join(sorted({type(each).__name__ for each in items}))
        raise TypeError(
            f"{name} holds objects of the types {kinds}, which have no order: convert it to one "
            "type, in rows of one length"
        ) from None
    ranks = {value: rank for rank, value in enumerate(known)}
    codes = np.fromiter((ranks.get(each, -1) for each in items), np.int64, len(items))
    values = np.fromiter(known, object, len(known))
    if not any(isinstance(each, tuple) for each in known):
        plain = np.array(known)
        values = plain if holds_times(plain) or plain.tolist() == known else values
    return codes.reshape(key.shape), values

"""Turns keys into codes: for each element, the rank of its keys among those that occur.

The engine ranks numbers and times. Anything else is first numbered by the library that holds it.
"""

import sys
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from axisfold import _core
from axisfold._arrays import NAT, Array, derives_from, holds_times, raw_ticks
from axisfold._inputs import read
from axisfold._inputs.objects import null_types
from axisfold._inputs.source import AxisLabels, Block, Source

_OF_PANDAS = ("pandas.Series", "pandas.Index", "pandas.api.extensions.ExtensionArray")


class Key(NamedTuple):
    """A key as numbers that the engine can rank."""

    numbers: Array  # They have the key's shape, and sort as its values do.
    present: Array | None
    values_of: Callable[[Array], Array]  # Turns some of those numbers back into values.
    labels: tuple[AxisLabels, ...] | None = None
    groups: int | None = None  # Their number, if `numbers` is a new array that holds the codes.


def encode(keys: Sequence[Key]) -> tuple[Array, tuple[Array, ...]]:
    """The codes, and for each key its value in each group."""
    if len(keys) == 1 and keys[0].groups is not None:
        return keys[0].numbers, (keys[0].values_of(np.arange(keys[0].groups)),)
    codes, found, _ = _ranked(keys)
    return codes, tuple(
        key.values_of(own.view(key.numbers.dtype)) for key, own in zip(keys, found, strict=True)
    )


def _ranked(keys: Sequence[Key]) -> tuple[Array, list[Array], Array]:
    """New codes in a narrow dtype, each key's bytes in each group, and a row of each group."""
    masks = [key.present for key in keys if key.present is not None]
    present = np.array(reduce(np.logical_and, masks), order="C") if masks else None
    room = np.empty(keys[0].numbers.size, np.int64)  # Pages that stay untouched cost no memory.
    width, found, elements = _core.encode([key.numbers for key in keys], present, room)
    return room.view(f"i{width}")[: room.size].reshape(keys[0].numbers.shape), found, elements


def read_key(key: Any, name: str) -> Key:
    kind = type(key)
    if derives_from(kind, "xarray.DataArray", "xarray.Variable"):
        found = read_key(getattr(key, "variable", key).to_base_variable().data, name)
        return found._replace(labels=read(key.copy(deep=False, data=found.numbers)).labels)
    # pint's and xarray's containers have this method even if they hold no Dask array.
    if hasattr(kind, "__dask_graph__") and key.__dask_graph__() is not None:
        return read_key(key.compute(), name)
    if derives_from(kind, *_OF_PANDAS):
        return _of_pandas(key, name)
    if derives_from(kind, "polars.Series"):
        return _of_polars(key, name)
    if derives_from(kind, "pyarrow.Array", "pyarrow.ChunkedArray"):
        return _of_arrow(key, name)
    if hasattr(key, "columns") or getattr(getattr(key, "dtype", None), "names", None):
        raise TypeError(f"{name} is a table: pass each of its columns as a key of its own")
    if isinstance(key, list | tuple) and not _holds_arrays(key):
        return _of_objects(np.array(key, object), name)
    return _of_source(read(key, name), name)


def _holds_arrays(items: Sequence[Any]) -> bool:
    """As objects, arrays would lose their masks and dtypes, and equal tensors would hash apart."""
    return any(hasattr(kind, "__dlpack__") for kind in set(map(type, items)))


def _of_source(source: Source, name: str) -> Key:
    if source.dtype.kind == "c":
        raise TypeError(f"{name} has dtype {source.dtype}, which has no order: pass its two parts")
    block = source.whole().for_skipping_nan()
    if block.dtype.kind in "OSUT":
        return _of_text(block, name)._replace(labels=source.labels)
    numbers, present = block.values, block.present
    if holds_times(block):
        numbers = raw_ticks(numbers)
        present = block.presence() & (numbers != NAT)
    return Key(numbers, present, lambda own: own.view(block.dtype), source.labels)


def _numbered(numbers: Array, values: Array) -> Key:
    """Each number is an index into `values`, which need not all occur, or negative if missing."""
    has_gaps = numbers.size > 0 and numbers.min() < 0
    return Key(numbers, numbers >= 0 if has_gaps else None, values.__getitem__)


def _of_pandas(key: Any, name: str) -> Key:
    # Dates with a zone are left to pandas, so that the keys keep the zone.
    if key.dtype.kind in ("biufcmM" if isinstance(key.dtype, np.dtype) else "biuf"):
        return _of_source(read(key, name), name)
    if key.dtype == "category":
        array = getattr(key, "array", key)
        found = _numbered(array.codes, np.asarray(array.categories))
    else:
        index = sys.modules["pandas"].Index(key, key.dtype, copy=False)
        codes, values = index.factorize(sort=True)
        found = _numbered(codes, np.asarray(values))
    is_labelled = derives_from(type(key), "pandas.Series")
    return found._replace(labels=(AxisLabels(None, key.index),) if is_labelled else None)


def _of_polars(key: Any, name: str) -> Key:
    polars = sys.modules["polars"]
    if key.dtype == polars.String:
        key = key.cast(polars.Enum(key.drop_nulls().unique().sort()))
    if key.dtype in (polars.Enum, polars.Categorical):
        found = _of_source(read(key.to_physical(), name), name)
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
    if key.dtype in (polars.Binary, polars.Decimal, polars.Int128):
        return _of_objects(np.array(key.to_list(), object), name)
    return _of_source(read(key, name), name)


def _of_arrow(key: Any, name: str) -> Key:
    arrow = sys.modules["pyarrow"]
    kinds = arrow.types
    if kinds.is_primitive(key.type) or kinds.is_run_end_encoded(key.type):
        return _of_source(read(key, name), name)
    column = key if isinstance(key, arrow.ChunkedArray) else arrow.chunked_array([key])
    column = column.dictionary_encode()
    # The chunks' dictionaries together may outgrow the indices of each, which are often int8.
    column = column.cast(arrow.dictionary(arrow.int32(), column.type.value_type))
    whole = column.unify_dictionaries().combine_chunks()
    # A dictionary may hold a null, or a value twice.
    ranks, values = _rank_objects(np.array(whole.dictionary.to_pylist(), object), name)
    if kinds.is_dictionary(key.type):  # Categories keep their own order.
        order = np.array([*dict.fromkeys(ranks[ranks >= 0].tolist())], np.int64)
        ranks, values = np.append(np.argsort(order), -1)[ranks], values[order]
    indices = np.array(whole.indices.fill_null(-1))
    _core.renumber(indices, ranks)
    return _numbered(indices, values)


def _of_text(key: Block, name: str) -> Key:
    present = key.presence()
    if key.dtype.kind == "O" or hasattr(key.dtype, "na_object"):
        return _of_objects(np.where(present, np.asarray(key.values, object), np.array(None)), name)
    values, ranks = np.unique(key.values[present], return_inverse=True)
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

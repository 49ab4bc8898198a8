"""Turns a key into codes: for each element, the rank of its value among those that occur.

The engine encodes numbers and times. Anything else is encoded by the library that holds it.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from axisfold import _core
from axisfold._arrays import NAT, Array, holds_times, raw_ticks
from axisfold._inputs import read
from axisfold._inputs.objects import null_types
from axisfold._inputs.source import AxisLabels, Block, Source

_NUMBERS_AND_TIMES = "biufcmM"


class Encoded(NamedTuple):
    codes: Array  # New, dense int64 in the key's shape, with -1 where the key is missing.
    values: Array  # One for each code.
    labels: tuple[AxisLabels, ...] | None = None


def encode(key: Any, name: str) -> Encoded:
    if _is_instance(key, "xarray", "DataArray", "Variable"):
        found = encode(getattr(key, "variable", key).to_base_variable().data, name)
        return found._replace(labels=read(key.copy(deep=False, data=found.codes)).labels)
    if hasattr(key, "__dask_graph__") and hasattr(key, "compute"):
        return encode(key.compute(), name)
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


def _of_numbers(source: Source, name: str) -> Encoded:
    if source.dtype.kind == "c":
        raise TypeError(f"{name} has dtype {source.dtype}, which has no order: pass its two parts")
    block = source.whole().for_skipping_nan()
    numbers, present = block.values, block.present
    if holds_times(block):
        numbers = raw_ticks(numbers)
        present = block.presence() & (numbers != NAT)
    codes, elements = _core.encode(
        numbers, None if present is None else np.array(present, order="C")
    )
    return Encoded(codes, np.asarray(block.values.flat[elements]), source.labels)


def _of_categories(codes: Array, categories: Array, name: str) -> Encoded:
    """Those that occur, in their own order. A missing one has a negative code."""
    found = _of_numbers(Block(codes, codes >= 0), name)
    return found._replace(values=categories[found.values])


def _of_pandas(key: Any, name: str) -> Encoded:
    if isinstance(key.dtype, np.dtype) and key.dtype.kind in _NUMBERS_AND_TIMES:
        return _of_numbers(read(key, name), name)
    if key.dtype == "category":
        array = getattr(key, "array", key)
        found = _of_categories(array.codes, np.asarray(array.categories), name)
    else:
        codes, values = sys.modules["pandas"].factorize(key, sort=True)
        found = Encoded(np.asarray(codes, np.int64), np.asarray(values))
    is_labelled = _is_instance(key, "pandas", "Series")
    return found._replace(labels=(AxisLabels(None, key.index),) if is_labelled else None)


def _of_polars(key: Any, name: str) -> Encoded:
    polars = sys.modules["polars"]
    if key.dtype in (polars.String, polars.Categorical):  # polars sorts both as text.
        text = key.cast(polars.String)
        key = text.cast(polars.Enum(text.drop_nulls().unique().sort()))
    if key.dtype == polars.Enum:
        codes = key.to_physical().cast(polars.Int64).fill_null(-1).to_numpy()
        return _of_categories(codes, key.dtype.categories.to_numpy(), name)
    if key.dtype in (polars.Binary, polars.Decimal, polars.Int128, polars.Time):
        return _of_objects(np.array(key.to_list(), object), name)
    return _of_numbers(read(key, name), name)


def _of_arrow(key: Any, name: str) -> Encoded:
    arrow = sys.modules["pyarrow"]
    kinds = arrow.types
    if kinds.is_primitive(key.type) and not kinds.is_time(key.type):
        return _of_numbers(read(key, name), name)
    column = key if isinstance(key, arrow.ChunkedArray) else arrow.chunked_array([key])
    whole = column.dictionary_encode().unify_dictionaries().combine_chunks()
    # A dictionary may hold a null, or a value twice.
    known = _of_objects(np.array(whole.dictionary.to_pylist(), object), name)
    ranks, values = known.codes, known.values
    if kinds.is_dictionary(key.type):  # Categories keep their own order.
        order = np.array([*dict.fromkeys(ranks[ranks >= 0].tolist())], np.int64)
        ranks, values = np.append(np.argsort(order), -1)[ranks], values[order]
    indices = whole.indices.cast(arrow.int64()).fill_null(-1).to_numpy()
    return _of_categories(np.append(ranks, -1)[indices], values, name)


def _of_text(key: Array, name: str) -> Encoded:
    present = ~np.ma.getmaskarray(key)
    if key.dtype.kind == "O" or hasattr(key.dtype, "na_object"):
        return _of_objects(np.where(present, np.asarray(key, object), np.array(None)), name)
    values, ranks = np.unique(np.asarray(key)[present], return_inverse=True)
    codes = np.full(key.shape, -1, np.int64)
    codes[present] = ranks
    return Encoded(codes, values)


def _of_objects(key: Array, name: str) -> Encoded:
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
    return Encoded(codes.reshape(key.shape), values)

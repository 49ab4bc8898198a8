"""The extent of groups."""

import copy
from functools import cached_property
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from axisfold import _core
from axisfold._arrays import Array, ArrayLike, as_count
from axisfold._extents.base import Extent
from axisfold._extents.keys import encode, read_key
from axisfold._inputs import read
from axisfold._inputs.labels import check_same_labels
from axisfold._inputs.source import Axes, AxisLabels, Block

Labels: TypeAlias = tuple[AxisLabels, ...] | None
# The codes, the number of groups, the codes' labels, and the keys unless the codes were given.
_State: TypeAlias = tuple[Array, int, Any, tuple[Array, ...] | None]


class Groups(Extent):
    """Pass it as `over` to get an output for each group of the elements that share their keys.

    The groups are the combinations of keys that occur, sorted. Their axis stands where the first
    reduced axis stood, `keys` labels it, and `len()` is its size. The keys are read once, so keep
    the object for further statistics.

    Args:
        *keys: Each holds numbers, times, text or categories, and has the sizes of the reduced axes,
            in the order in which `axis` lists them. An element with a missing key is in no group.
            Any labels that a key has are matched with those of `x`.

    Examples:
        >>> towns = af.Groups(["Oslo", "Lima", "Oslo"])
        >>> towns.keys[0].tolist(), af.sum([1, 3, 5], over=towns).tolist()
        (['Lima', 'Oslo'], [3, 6])
    """

    __module__ = "axisfold"  # Pickles name the class by its public path.
    _codes: Block
    _count: int
    _keys: tuple[Array, ...] | None

    def __init__(self, *keys: ArrayLike) -> None:
        if not keys:
            raise TypeError("Groups needs at least one key")
        names = ["the key"] if len(keys) == 1 else [f"key {i}" for i in range(len(keys))]
        found = {name: read_key(key, name) for key, name in zip(keys, names, strict=True)}
        shape = found[names[0]].numbers.shape
        for name, key in found.items():
            if key.numbers.shape != shape:
                raise ValueError(f"{name} has shape {key.numbers.shape}, but key 0 {shape}")
        labelled = [(name, key.labels) for name, key in found.items() if key.labels]
        for name, labels in labelled[1:]:
            check_same_labels(name, labels, *labelled[0])
        labels_of_all = kept_labels(labelled[0][1]) if labelled else None
        codes, values = encode([*found.values()])
        self.__setstate__((codes, len(values[0]), labels_of_all, values))

    @classmethod
    def from_codes(cls, codes: ArrayLike, count: SupportsIndex | None = None) -> "Groups":
        """Makes groups from their numbers, and keeps those that have no element.

        Args:
            codes: Each element's group, from 0, or negative or missing for one that is in none. It
                has the shape of a key, and is copied. Any labels that it has are matched with those
                of `x`.
            count: The number of groups, which by default is the largest code plus one.

        Examples:
            >>> af.sum([1, 3, 5], over=af.Groups.from_codes([2, -1, 2], count=4))
            array([0, 0, 6, 0])
        """
        source = read(codes, "codes")
        values = known_codes(source.whole(), "codes")
        count = _group_count(values, None if count is None else as_count(count, "count"))
        own = values.astype(np.int64)
        own[own < 0] = -1
        groups = cls.__new__(cls)
        groups.__setstate__((own, count, kept_labels(source.labels), None))
        return groups

    @property
    def codes(self) -> NDArray[np.int64]:
        """Each element's group, or -1, as a read-only array of int64."""
        return self._long_codes.view()

    @property
    def keys(self) -> tuple[Array, ...]:
        """An array for each key, with its value in each group. For codes, that is the code."""
        if self._keys is None:
            return (np.arange(self._count),)
        return tuple(each.view() for each in self._keys)

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<Groups: {self._count}, of codes with shape {self._codes.shape}>"

    def __getstate__(self) -> _State:
        labels = self._codes.labels and [tuple(each) for each in self._codes.labels]
        return self._codes.values, self._count, labels, self._keys

    def __setstate__(self, state: _State) -> None:
        codes, count, labels, keys = state
        for array in (codes, *(keys or ())):
            array.flags.writeable = False
        block = Block(codes)
        block.labels = labels and tuple(AxisLabels(*each) for each in labels)
        vars(self).update(_codes=block, _count=count, _keys=keys)

    def __dask_tokenize__(self) -> Any:
        from dask.base import normalize_token

        return "axisfold.Groups", normalize_token(self.__getstate__())

    def _extras(self, x: Any, name: str, axes: Axes) -> dict[str, Any]:
        return {"codes": self._codes, "groups": self._count}

    @cached_property
    def _long_codes(self) -> Array:
        """Made only on request. Codes from keys are narrower, since every statistic reads them."""
        codes = self._codes.values.astype(np.int64, copy=False)
        codes.flags.writeable = False
        return codes

    @cached_property
    def _survey(self) -> _core.KeptSurvey:
        return _core.KeptSurvey(self._codes.values)

    def _survey_for(self, codes: Array) -> dict[str, Any]:
        """If `codes` is a view of all of its own, the extra that spares the engine a survey."""
        own = self._codes.values
        is_own = codes.size == own.size and np.may_share_memory(codes, own)
        return {"survey": self._survey} if is_own else {}


def kept_labels(labels: Labels) -> Labels:
    """A copy for an extent to keep, since pandas lets the name of an index be changed."""
    return labels and tuple(AxisLabels(name, copy.copy(index)) for name, index in labels)


def _group_count(codes: Array, given: int | None) -> int:
    last = int(codes.max()) if codes.size else -1
    if given is not None and last >= given:
        raise ValueError(f"codes holds {last}, but must stay below count = {given}")
    try:
        return _core.count_groups(codes, None, codes.size) if given is None else given
    except ValueError:  # The engine's advice is for `group_nan*`.
        raise ValueError(
            f"codes holds {last} among only {codes.size} codes, so nearly all groups would be "
            "empty. Number the groups from 0, as np.unique(codes, return_inverse=True) does, or to "
            "keep them all, pass count"
        ) from None


def known_codes(codes: Block, name: str) -> Array:
    """A missing code becomes -1, which belongs to no group."""
    if codes.dtype.kind not in "iu":
        raise TypeError(
            f"{name} has dtype {codes.dtype}, but must be an integer. For other keys, use "
            f"over=Groups({name}), which nanmean and the rest take"
        )
    if codes.present is not None and codes.dtype.kind == "u":
        if (last := codes.integer_range()[1]) >= 2**63:
            raise ValueError(f"{name} holds {last}, but must stay below 2^63")
        codes = codes.astype(np.dtype(np.int64))
    return codes.filled(-1)

"""Statistics by groups, block by block. Dask and arrays on disk share these steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Array, Axis, as_axes
from axisfold._inputs import read
from axisfold._missing import for_groups, known_labels

# Nothing is rounded in these results, so they are their own states. This reduction merges them.
_MERGES_OF_EXACT = {
    "group_nancount": "sum",
    "group_nansum": "sum",  # Of integers.
    "group_nanmin": "nanmin",
    "group_nanmax": "nanmax",
}


@dataclass(frozen=True)
class Share:
    """What some blocks know of the groups from `first` to `end`. Their other groups are empty.

    With sorted labels, as in resampling, a block thus holds only its own few groups.
    """

    first: int
    end: int
    kept_shape: tuple[int, ...]
    known: Any  # A state with the groups first, or exact results with the groups last.

    def __sizeof__(self) -> int:
        """Dask's workers go by this when they spill and move data."""
        return int(self.known.nbytes)


@dataclass(frozen=True)
class GroupSteps:
    name: str
    axes: tuple[int, ...]
    groups: int
    correction: float
    dtype: np.dtype[Any]
    exact_merge: str | None

    @classmethod
    def of(
        cls, name: str, x: Any, labels: Any, axis: Axis, groups: int, correction: float
    ) -> "GroupSteps":
        """Raises what the call would for the dtypes and the shapes."""
        dtype = _core.check_groups(name, _stand_in(x), _stand_in(labels), axis, correction)
        is_exact = name != "group_nansum" or dtype.kind in "iu"
        merge = _MERGES_OF_EXACT.get(name) if is_exact else None
        return cls(name, as_axes(axis, x.ndim), groups, correction, dtype, merge)

    def share(self, block: Any, label_block: Any) -> Share:
        labels = known_labels(read(label_block, "labels").whole())
        x, labels = for_groups(self.name, read(block).whole(), labels, self.axes)
        end = _core.fewest_groups(labels, self.groups)
        first = int(labels.min(initial=end - 1, where=labels >= 0)) if end else 0
        if first:
            labels = np.maximum(labels, first - 1).astype(np.int64) - first
        make = _core.reduce_groups if self.exact_merge else _core.state_of_groups
        known = make(self.name, x, labels, self.axes, end - first, self.correction)
        kept_shape = tuple(size for a, size in enumerate(x.shape) if a not in self.axes)
        return Share(first, end, kept_shape, known)

    def combine(self, shares: list[Share]) -> Share:
        shares = [share for share in shares if share.end > share.first] or shares[:1]
        if len(shares) == 1:
            return shares[0]
        first, end = min(share.first for share in shares), max(share.end for share in shares)
        return Share(first, end, shares[0].kept_shape, self._merged(shares, first, end))

    def finish(self, share: Share) -> Array:
        results = self._empty_results(share.kept_shape, self.groups)
        own = results[..., share.first : share.end]
        if self.exact_merge:
            own[...] = share.known
        else:
            share.known.finish_into(0, np.moveaxis(own, -1, 0))
        return results

    def _merged(self, shares: list[Share], first: int, end: int) -> Any:
        if not self.exact_merge:
            return _core.merge_groups(
                [share.known for share in shares],
                [share.first - first for share in shares],
                end - first,
            )
        total = self._empty_results(shares[0].kept_shape, end - first)
        for share in shares:
            own = total[..., share.first - first : share.end - first]
            both = np.stack([own, share.known])
            _core.reduce(self.exact_merge, both, 0, False, own, None, 0.0, None)
        return total

    def _empty_results(self, kept_shape: tuple[int, ...], groups: int) -> Array:
        fill = 0 if self.name in ("group_nancount", "group_nansum") else np.nan
        return np.moveaxis(np.full((groups, *kept_shape), fill, self.dtype), 0, -1)


def _stand_in(array: Any) -> Array:
    """The same shape and dtype, in no memory."""
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)

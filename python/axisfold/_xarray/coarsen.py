"""Statistics of blocks that tile some dimensions."""

from typing import Any

from axisfold._xarray.labels import Labelled
from axisfold._xarray.methods import OverWindows
from axisfold._xarray.statistics import Statistic


class Coarsen(OverWindows[Labelled]):
    """What `.af.coarsen` returns. xarray cuts the blocks, and labels them."""

    def __init__(self, blocks: Any) -> None:
        self._blocks = blocks

    def all(self, keep_attrs: bool | None = None) -> Labelled:
        """Whether every value is true."""
        return self._reduce(Statistic("all"), keep_attrs)

    def any(self, keep_attrs: bool | None = None) -> Labelled:
        """Whether some value is true."""
        return self._reduce(Statistic("any"), keep_attrs)

    def _reduce(self, statistic: Statistic, keep_attrs: bool | None) -> Labelled:
        result: Labelled = self._blocks.reduce(statistic, keep_attrs=keep_attrs)
        return result

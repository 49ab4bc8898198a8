"""What all extents have in common."""

from abc import ABC, abstractmethod
from typing import Any, NoReturn

from axisfold._inputs.source import Axes


class Extent(ABC):
    """The base of `Groups`, `Window`, `Prefix` and `Decay`. Each is an immutable value."""

    @abstractmethod
    def _extras(self, x: Any, name: str, axes: Axes) -> dict[str, Any]:
        """What the engine is told, for a call along these axes of an `x` that is called `name`."""

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(f"cannot set {name}: a {kind} is immutable, so make another")

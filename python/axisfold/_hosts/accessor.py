"""The attribute `.af` of the hosts' classes."""

from typing import Any


class Uncached:
    """Makes an accessor for each use.

    The registration of xarray and of pandas 2 stores it in the object, at which it points. That
    cycle would keep every temporary object in memory until the garbage collector happens to run.
    """

    def __init__(self, accessor: type) -> None:
        self._accessor = accessor

    def __get__(self, obj: Any, owner: type) -> Any:
        return self._accessor if obj is None else self._accessor(obj)

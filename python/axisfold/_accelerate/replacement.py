"""The object that takes the place of a host's function, and passes for it."""

import copyreg
import functools
import pkgutil
from collections.abc import Callable
from types import MethodType
from typing import Any

from axisfold import _core

Attempt = Callable[[tuple[Any, ...], dict[str, Any] | None], Any]


class Replacement:
    """Calls `attempt(args, kwargs)`, and the original if that gives NotImplemented.

    It is equal to the original, because libraries look NumPy's functions up in tables.
    """

    # `__call__` holds a native function, so no frame of ours lies above the original, and its
    # warnings name the user's line.
    __slots__ = ("__call__", "__dict__", "_name", "_original", "_owner")

    def __init__(self, owner: Any, name: str, original: Any, attempt: Attempt) -> None:
        self._owner, self._name, self._original = owner, name, original
        self.__call__ = functools.partial(_core.attempt_or, attempt, original)
        functools.update_wrapper(self, original)
        # Arrays of other libraries call NumPy's `__wrapped__` to get past `__array_function__`.
        self.__wrapped__ = getattr(original, "__wrapped__", original)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        # The class gives the original: pickle refuses a function that is not found under its name.
        return self._original if instance is None else MethodType(self, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __eq__(self, other: object) -> bool:
        return self._original is original_of(other)

    def __hash__(self) -> int:
        return hash(self._original)

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce__(self) -> tuple[Any, ...]:
        """By the host's name for it, so that it loads where axisfold is not installed."""
        if isinstance(self._owner, type):
            return getattr, (self._owner, self._name)
        return pkgutil.resolve_name, (f"{self._owner.__name__}:{self._name}",)


class _WeaklyReferable(Replacement):
    __slots__ = ("__weakref__",)


def replacement_for(owner: Any, name: str, original: Any, attempt: Attempt) -> Replacement:
    """It has weak references only if the original does: numba's tables hold those where it can."""
    kind = _WeaklyReferable if type(original).__weakrefoffset__ else Replacement
    return kind(owner, name, original, attempt)


def original_of(function: Any) -> Any:
    return function._original if isinstance(function, Replacement) else function


def _reduce_displaced(function: Any) -> Any:
    try:
        in_its_place = pkgutil.resolve_name(f"{function.__module__}:{function.__qualname__}")
    except (AttributeError, ImportError, ValueError):
        in_its_place = None
    return (in_its_place if in_its_place == function else function).__reduce__()


def keep_picklable(kind: type) -> None:
    """Lets the originals of this type be pickled, though their names now lead elsewhere."""
    copyreg.dispatch_table.setdefault(kind, _reduce_displaced)


def restore_pickling(kind: type) -> None:
    if copyreg.dispatch_table.get(kind) is _reduce_displaced:
        del copyreg.dispatch_table[kind]

"""One route at work: puts its replacement in place, serves or hands back each call, and counts."""

import inspect
import os
import sys
import threading
from time import perf_counter
from types import FunctionType
from typing import Any

from axisfold._accelerate.replacement import (
    keep_picklable,
    original_of,
    replacement_for,
    restore_pickling,
)
from axisfold._accelerate.report import Tally, reason_for
from axisfold._accelerate.routes import HOSTS, Route

# Guards the runs, the patches and the tallies. Nothing is imported or computed under it.
lock = threading.RLock()
if sys.platform != "win32":
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )


# Python's errors by which a route may fail. A signal handler that sets a time limit can raise in
# the middle of a route too, and its TimeoutError, or error of its own, must reach the program.
_FAILURES: tuple[type, ...] = (RuntimeError, TypeError, ValueError, LookupError, AttributeError)
_FAILURES += (ArithmeticError, AssertionError, ImportError, MemoryError, NameError, Warning)


class _Thread(threading.local):
    serving = False


_thread = _Thread()


class Patch:
    __slots__ = ("_before", "_original", "_replacement", "label", "least", "route", "tallies")

    def __init__(self, host: str, route: Route) -> None:
        self.route = route
        prefix = f"{host}." if isinstance(route.owner, type) else ""
        self.label = f"{prefix}{route.owner.__name__}.{route.name}"
        self.least = route.least
        self.tallies: tuple[Tally, ...] = ()  # One for each run. With none, nothing is served.

    def apply(self) -> None:
        owner, name = self.route.owner, self.route.name
        self._before = vars(owner).get(name)  # None if it is inherited.
        self._original = original = original_of(inspect.getattr_static(owner, name))
        plain = isinstance(original, FunctionType)
        # Not `__module__`, which a wrapper copies.
        home = original.__globals__["__name__"] if plain else type(original).__module__
        if home.partition(".")[0] != self.label.partition(".")[0]:
            raise NotImplementedError("something else has replaced it")
        self._replacement = replacement_for(owner, name, original, self._attempt)
        if not plain:
            keep_picklable(type(original))
        setattr(owner, name, self._replacement)

    def undo(self) -> None:
        owner, name = self.route.owner, self.route.name
        self.tallies = ()
        restore_pickling(type(self._original))
        if vars(owner).get(name) is not self._replacement:
            return  # Someone else's later patch stays. If it calls ours, it gets the original.
        if self._before is None:
            delattr(owner, name)
        else:
            setattr(owner, name, self._before)

    def _attempt(self, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> Any:
        tallies = self.tallies
        if not tallies or _thread.serving:
            return NotImplemented
        try:
            if not args:
                raise NotImplementedError("the data is given by keyword")
            if self.route.size(args[0]) < self.least:
                for tally in tallies:
                    tally.too_small += 1
                return NotImplemented
            start = perf_counter()
            try:
                _thread.serving = True
                result = self.route.serve(*args, **(kwargs or {}))
            finally:
                _thread.serving = False
        except Exception as error:
            if not (isinstance(error, _FAILURES) or type(error).__module__.startswith(HOSTS)):
                raise
            reason = reason_for(error)
            with lock:
                for tally in tallies:
                    tally.refuse(reason)
            return NotImplemented
        seconds = perf_counter() - start
        with lock:
            for tally in tallies:
                tally.served += 1
                tally.seconds += seconds
        return result

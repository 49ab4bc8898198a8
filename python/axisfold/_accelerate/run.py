"""`accelerate`, and the runs that are switched on. They share one set of patches."""

import importlib
import operator
import sys

from axisfold._accelerate.imports import ImportWatcher
from axisfold._accelerate.patch import Patch, lock
from axisfold._accelerate.report import Tally, format_report, reason_for
from axisfold._accelerate.routes import HOSTS, Route
from axisfold._hosts.checks import release_of

_runs: list["Run"] = []  # The oldest first.
_patches: dict[str, list[Patch]] = {}  # For each host that has been seen.
_left_alone: dict[str, str] = {}


class Run:
    """What `accelerate` returns. As a context manager, it is undone at the end of the block.

    Attributes:
        tallies: The report's figures for each method, such as "numpy.nanmean": the calls that were
            `served`, their `seconds`, and the calls that were `handed_back`.
        left_alone: The reason for each library or method that was not replaced.
    """

    def __init__(self, min_size: int | None) -> None:
        self._min_size = min_size
        self.tallies: dict[str, Tally] = {}
        self.left_alone: dict[str, str] = {}

    def undo(self) -> None:
        """Ends this run. The last one to end puts the originals back."""
        with lock:
            if self not in _runs:
                return
            _runs.remove(self)
            if not _runs:
                sys.meta_path = [each for each in sys.meta_path if each is not _watcher]
                while _patches:
                    for patch in _patches.popitem()[1]:
                        patch.undo()
                _left_alone.clear()
            _connect()

    def report(self) -> str:
        """A table of each method's calls: how many were served, their time, and why not others."""
        with lock:
            return format_report(self.tallies, self.left_alone)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()


def accelerate(min_size: int | None = None) -> Run:
    """Runs the statistics of NumPy, pandas and xarray on axisfold, with no other change of code.

    It holds in all threads until it is undone, and also for a library that is imported later.
    Types, labels, warnings and errors stay the library's own: a call that axisfold cannot serve
    exactly goes to the original.

    Args:
        min_size: A call with fewer elements goes to the original too. By default it is the size at
            which each method starts to gain.

    Returns:
        The run. Its `undo()`, or the end of a `with` block, ends it, and its `report()` says what
        was served.

    Examples:
        >>> import numpy as np, axisfold as af
        >>> with af.accelerate() as run:
        ...     np.nanmedian(np.arange(100_001.0))
        np.float64(50000.0)
        >>> run.tallies["numpy.nanmedian"].served
        1
    """
    if min_size is not None and operator.index(min_size) < 0:
        raise ValueError(f"min_size must not be negative, but is {min_size}")
    run = Run(min_size)
    with lock:
        if not _runs:
            # A new list, since another thread's import may be going through the old one.
            sys.meta_path = [_watcher, *sys.meta_path]
        _runs.append(run)
        _connect()
    try:
        for host in HOSTS:
            if sys.modules.get(host) is not None:
                _take_over(host)
    except BaseException:
        run.undo()
        raise
    return run


def _routes_of(host: str) -> list[Route]:
    version = importlib.import_module(host).__version__  # Waits if another thread is importing it.
    module = importlib.import_module(f"{__package__}.{host}")
    oldest, newest = module.VERSIONS
    numbers = release_of(version)
    if numbers[: len(oldest)] < oldest or numbers[: len(newest)] > newest:
        known = " to ".join(".".join(map(str, each)) for each in (oldest, newest))
        raise NotImplementedError(f"its version is {version}, and axisfold knows {known}")
    return list(module.routes())


def _take_over(host: str) -> None:
    if not _runs or host in _patches:
        return
    left_alone = {}
    try:
        patches = [Patch(host, route) for route in _routes_of(host)]
    except Exception as error:  # The program's own import must not fail.
        patches, left_alone[host] = [], reason_for(error)
    with lock:
        if not _runs or host in _patches:
            return
        _patches[host] = []
        for patch in patches:
            try:
                patch.apply()
                _patches[host].append(patch)
            except Exception as error:
                left_alone[patch.label] = reason_for(error)
        _left_alone.update(left_alone)
        _connect()


def _connect() -> None:
    """Every run counts every call, and the newest one sets the threshold."""
    for run in _runs:
        run.left_alone.update(_left_alone)
    for patches in _patches.values():
        for patch in patches:
            min_size = _runs[-1]._min_size
            patch.least = patch.route.least if min_size is None else min_size
            patch.tallies = tuple(run.tallies.setdefault(patch.label, Tally()) for run in _runs)


_watcher = ImportWatcher(HOSTS, _take_over)

"""Switching on and off, the report, and what a replacement passes for."""

import copy
import copyreg
import functools
import inspect
import pickle
import signal
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import axisfold as af
from axisfold._accelerate import numpy as numpy_routes
from axisfold._accelerate.routes import Route

X = np.arange(100_001.0)
FRAME = pd.DataFrame({"a": X, "b": -X})


def served(run, name="numpy.nanmedian"):
    return run.tallies[name].served


def snapshot():
    """The identity of all that a run could change."""
    modules = [each for name, each in sys.modules.items() if name.startswith(("pandas", "xarray"))]
    classes = {x for each in modules for x in vars(each).values() if isinstance(x, type)}
    found = {
        (id(owner), name): id(value)
        for owner in (np, *modules, *classes)
        for name, value in vars(owner).items()
    }
    return found, list(sys.meta_path), dict(copyreg.dispatch_table)


def test_undo_puts_back_exactly_what_was_there():
    af.accelerate().undo()  # Whatever it imports is imported now.
    before = snapshot()
    with af.accelerate() as run:
        assert snapshot() != before
    run.undo()
    assert run.left_alone == {}
    assert snapshot() == before


def test_a_block_is_undone_by_an_error():
    original = np.nanmedian
    with pytest.raises(KeyError), af.accelerate():
        raise KeyError
    assert np.nanmedian is original


@pytest.mark.parametrize("first", [0, 1])
def test_runs_end_in_any_order(first):
    original = np.nanmedian
    runs = [af.accelerate(), af.accelerate()]
    np.nanmedian(X)
    runs[first].undo()
    np.nanmedian(X)
    runs[1 - first].undo()
    np.nanmedian(X)
    assert (served(runs[first]), served(runs[1 - first])) == (1, 2)
    assert np.nanmedian is original


def test_the_newest_run_sets_the_threshold():
    with af.accelerate() as outer:
        with af.accelerate(min_size=0):
            np.nanmedian(X[:5])
        with af.accelerate(min_size=10**6):
            np.nanmedian(X)
        np.nanmedian(X[:5])
    assert (served(outer), outer.tallies["numpy.nanmedian"].too_small) == (1, 2)


@pytest.mark.parametrize(("min_size", "error"), [(-1, ValueError), ("0", TypeError)])
def test_a_bad_threshold_changes_nothing(min_size, error):
    original = np.nanmedian
    with pytest.raises(error):
        af.accelerate(min_size)
    assert np.nanmedian is original


def test_a_later_patch_stays_and_reaches_the_original(monkeypatch):
    monkeypatch.setattr(np, "nanmedian", np.nanmedian)
    with af.accelerate() as run:
        ours = np.nanmedian
        np.nanmedian = theirs = lambda a: ours(a) + 1
    assert np.nanmedian is theirs
    assert np.nanmedian(X) == 50_001
    assert served(run) == 0


def test_an_earlier_patch_is_not_bypassed(monkeypatch):
    monkeypatch.setattr(np, "nanmedian", functools.wraps(np.nanmedian)(lambda a: -1))
    with af.accelerate() as run:
        assert np.nanmedian(X) == -1
    assert "numpy.nanmedian was left alone: something else has replaced it" in run.report()


@pytest.mark.parametrize("version", ["1.26.4", "2.99.0", "3.0.0.dev0"])
def test_an_unknown_version_is_left_alone(monkeypatch, version):
    af.accelerate().undo()
    monkeypatch.setattr(np, "__version__", version)
    original = np.nanmedian
    with af.accelerate() as run:
        assert np.nanmedian is original
    assert f"numpy was left alone: its version is {version}" in run.report()


def test_the_report_gives_calls_and_reasons():
    with af.accelerate() as run:
        np.nanmedian(X)
        np.var(X[:5])
        np.var(X, out=np.zeros(()))
        np.var(X, out=np.zeros(()))
    lines = [line.split() for line in run.report().splitlines()]
    assert lines[0][:6] == ["axisfold", "served", "1", "of", "4", "calls,"]
    assert (lines[2][:2], lines[2][3]) == (["numpy.nanmedian", "1"], "0")
    assert [" ".join(line) for line in lines[3:]] == [
        "numpy.var 0 0.000 3",
        "2: out is given",
        "1: too small to gain",
    ]
    assert run.tallies["numpy.nanmedian"].seconds > 0


def only_route(monkeypatch, serve):
    monkeypatch.setattr(numpy_routes, "routes", lambda: [Route(np, "median", serve, len, 0)])


def test_any_error_hands_back_and_reasons_are_bounded(monkeypatch):
    only_route(monkeypatch, lambda a: {}[a[0], "long" * 999])
    with af.accelerate() as run:
        assert [np.median([i]) for i in range(100)] == list(range(100))
    assert run.tallies["numpy.median"].handed_back == 100
    assert "KeyError" in run.report()
    assert len(run.report()) < 3000


def test_an_interrupt_is_not_swallowed(monkeypatch):
    def serve(a):
        if len(a) == 1:
            raise KeyboardInterrupt
        return np.median(a) + 1  # While a call is served, this is the original.

    only_route(monkeypatch, serve)
    with af.accelerate():
        with pytest.raises(KeyboardInterrupt):
            np.median([1])
        assert np.median([1, 3]) == 3


class TooLateError(Exception):
    pass


@pytest.mark.parametrize("error", [TimeoutError, TooLateError, Exception])
def test_a_time_limit_is_not_swallowed(monkeypatch, error):
    def expire(*_):
        raise error

    only_route(monkeypatch, lambda a: signal.raise_signal(signal.SIGINT))
    before = signal.signal(signal.SIGINT, expire)
    try:
        with af.accelerate(), pytest.raises(error):
            np.median([1])
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_hosts_own_error_hands_back(monkeypatch):
    only_route(monkeypatch, lambda a: pd.Series(["a"]).rolling(2).mean())
    with af.accelerate() as run:
        assert np.median([1]) == 1
    assert "DataError" in run.report()


def test_a_call_that_is_handed_back_has_no_frame_of_ours():
    with af.accelerate(min_size=0):
        with pytest.warns(RuntimeWarning, match="Mean of empty") as caught:
            np.nanmean(X[:0])
        with pytest.raises(TypeError) as raised:
            FRAME.assign(c="text").mean()
    assert [each.filename for each in caught] == [__file__]
    assert [each.path for each in raised.traceback if "axisfold/_" in str(each.path)] == []
    assert raised.value.__context__ is None


def test_a_replacement_passes_for_the_original():
    original = np.nanmedian
    with af.accelerate():
        ours = np.nanmedian
        assert ours is not original
        assert {original: 1}[ours] == {ours: 1}[original] == 1
        assert ours != np.median
        assert inspect.signature(ours) == inspect.signature(original)
        assert repr(ours) == repr(original)
        assert copy.deepcopy(ours) == original
        for name in ("__name__", "__qualname__", "__module__", "__doc__", "_implementation"):
            assert getattr(ours, name) == getattr(original, name)
        assert ours.__wrapped__ is original.__wrapped__
        assert weakref.WeakMethod(FRAME.mean)()().equals(FRAME.mean())
    with af.accelerate():
        assert np.nanmedian == ours


def test_a_method_shows_its_own_parameters():
    """pandas reads them to decide whether `agg("mean", axis=1)` is allowed."""
    wanted = inspect.getfullargspec(FRAME.mean), inspect.signature(FRAME.mean), FRAME.mean.__doc__
    with af.accelerate():
        method = FRAME.mean
        assert (inspect.getfullargspec(method), inspect.signature(method), method.__doc__) == wanted


def test_all_pickles_load_without_axisfold(run_python):
    def functions():
        return [np.nanmedian, np.sum, xr.corr, pd.DataFrame.mean, FRAME[:3].mean]

    earlier = functions()
    with af.accelerate():
        during = functions()
        pickles = [each.dumps(earlier + during) for each in (pickle, cloudpickle)]
    pickles += [each.dumps(during) for each in (pickle, cloudpickle)]
    printed = run_python(f"""
        import pickle, sys, numpy as np, pandas as pd, xarray as xr
        for each in map(pickle.loads, {pickles}):
            for *functions, bound in (each[:5], each[-5:]):
                assert functions == [np.nanmedian, np.sum, xr.corr, pd.DataFrame.mean]
                assert bound().tolist() == [1, -1]
        print("axisfold" in sys.modules)
    """)
    assert printed == "False"


def test_threads_are_served_while_runs_come_and_go():
    done = threading.Event()

    def switch():
        while not done.is_set():
            af.accelerate().undo()

    original = np.nanmedian
    with ThreadPoolExecutor(6) as pool:
        switchers = [pool.submit(switch) for _ in range(2)]
        try:
            with af.accelerate() as run:
                found = list(pool.map(lambda i: np.nanmedian(X + i), range(40)))
        finally:
            done.set()
        for each in switchers:
            each.result()
    assert found == [50_000 + i for i in range(40)]
    assert served(run) == 40
    assert np.nanmedian is original


def test_a_forked_child_is_served_and_can_undo(run_python):
    printed = run_python("""
        import os, threading, numpy as np, axisfold as af
        original, run, x = np.nanmedian, af.accelerate(), np.arange(10_001.0)
        def report():
            while True:
                run.report()  # Holds the lock for most of the time.
        threading.Thread(target=report, daemon=True).start()
        for _ in range(5):
            if os.fork() == 0:
                right = np.nanmedian(x) == 5000 and run.tallies["numpy.nanmedian"].served == 1
                run.undo()
                os._exit(not (right and np.nanmedian is original))
            print(os.wait()[1], end="")
    """)
    assert printed == "00000"


@pytest.mark.parametrize(
    "first",
    [
        "xarray",
        *(
            pytest.param(f"axisfold.{host}", marks=pytest.mark.slow)
            for host in ("pandas", "xarray")
        ),
    ],
)
def test_hosts_are_taken_over_as_they_are_imported(run_python, first):
    printed = run_python(f"""
        import importlib.util, sys, numpy as np
        original, finders = np.nanmedian, list(sys.meta_path)
        import axisfold as af
        assert np.nanmedian is original and sys.meta_path == finders
        run = af.accelerate(min_size=0)
        assert importlib.util.find_spec("pandas").loader.is_package("pandas")
        assert not {{"pandas", "xarray"}} & sys.modules.keys()
        import {first}
        import pandas as pd, xarray as xr
        assert type(pd.__loader__) is type(pd.__spec__.loader) is type(np.__loader__)
        pd.Series([1.0, 2]).std(), xr.DataArray([1.0, 2]).std()
        run.undo()
        assert not [each for each in sys.meta_path if "axisfold" in repr(each)]
        print(*(name for name, tally in run.tallies.items() if tally.served), run.left_alone)
        print(hasattr(pd.Series, "af"), hasattr(xr.DataArray, "af"))
    """)
    assert printed.splitlines() == [
        "pandas.Series.std xarray.DataArray.std {}",
        f"{first == 'axisfold.pandas'} {first == 'axisfold.xarray'}",
    ]

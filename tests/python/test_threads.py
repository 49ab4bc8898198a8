import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samples

import axisfold as af

CPUS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_the_same_bits_on_any_number_of_threads(rng, threads, dtype):
    flat = samples.values(rng, (1_200_000,), dtype)
    cases = [
        ((-1,), 0),
        ((-1, 3), 0),
        ((-1, 3), 1),
        ((600, -1), 0),
        ((3, -1), 1),
        ((-1, 5, 4), (0, 2)),
    ]
    for shape, axis in cases:
        x = flat.reshape(shape)
        for op in (af.sum, af.var, af.nanstd, af.norm, af.all):
            results = set()
            for count in (1, 2, 3, 7, 16):
                threads(count)
                # A float64 result shows differences that a narrower one would round away.
                wide = b"" if op is af.all else op(x, axis, dtype="f8").tobytes()
                results.add(op(x, axis).tobytes() + wide)
            assert len(results) == 1, (op, shape, axis)
        mask, weights = rng.random(x.shape) < 0.7, rng.random(x.shape)
        results = set()
        for count in (1, 2, 7):
            threads(count)
            found = [
                *af.describe(x, axis),
                af.argmax(x, axis),
                af.nansum(x, axis, dtype="f8", where=mask),
                *af.var_mean(x, axis, dtype="f8", weights=weights),
            ]
            results.add(b"".join(each.tobytes() for each in found))
        assert len(results) == 1, (shape, axis)


def test_many_threads_may_call_and_share_moments():
    x = np.tile(np.float32([700, 701]), 200_000)
    shared = af.Moments()

    def call(_):
        shared.update(x)
        return af.var(x)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(call, range(40))) == {0.25}
    assert (shared.count, shared.var()) == (40 * x.size, 0.25)


def test_a_large_call_lets_other_threads_run(threads):
    threads(1)
    # The last output is written last. To see the first without it, this thread must run meanwhile.
    x = np.lib.stride_tricks.sliding_window_view(np.ones(2**16 - 1, "f4"), 2**15)
    out = np.zeros(2**15, "f4")
    caller = threading.Thread(target=lambda: af.sum(x, 1, out=out))
    caller.start()
    seen_partway = False
    while caller.is_alive() and not seen_partway:
        seen_partway = len(set(out[[0, -1]].tolist())) == 2
        time.sleep(0)
    caller.join()
    assert seen_partway


@pytest.mark.parametrize(
    ("axis", "change"),
    [
        ("0", "moments.update(np.broadcast_to(1.0, (2, 300_000)))"),
        ("0", "moments.merge(other)"),
        ("1", "moments.update(np.broadcast_to(np.ones(4096), (300_000, 4096)))"),
    ],
    ids=["in place", "merge", "long"],
)
@pytest.mark.parametrize("forker", ["main", "other"])
@pytest.mark.linux("it forks")
def test_a_child_forked_while_moments_change_finds_them_whole(run_python, axis, change, forker):
    program = f"""
        import os, signal, threading, time, numpy as np, axisfold as af
        first = np.ones((1, 300_000) if {axis} == 0 else (300_000, 1))
        moments, other = (af.Moments({axis}, skip_nan=True).update(first) for _ in range(2))
        def change():
            while True:
                {change}
        def fork():
            statuses = set()
            for _ in range(5):
                time.sleep(0.03)
                if os.fork() == 0:
                    signal.alarm(30)
                    before = moments.count
                    after = moments.update(first).merge(other).count
                    os._exit(0 if (after == before[0] + 2).all() else 1)
                statuses.add(os.wait()[1])
            print(statuses, flush=True)
            os._exit(0)
        here, there = (fork, change) if "{forker}" == "main" else (change, fork)
        threading.Thread(target=there, daemon=True).start()
        here()
    """
    assert run_python(program) == "{0}"


@pytest.mark.linux("it forks")
def test_a_fork_does_not_wait_for_an_update_that_would_take_days(run_python):
    program = """
        import os, signal, threading, time, numpy as np, axisfold as af
        moments = af.Moments().update(np.ones(3))
        huge = np.broadcast_to(np.ones(300_000), (10**10, 300_000))
        threading.Thread(target=moments.update, args=[huge], daemon=True).start()
        time.sleep(0.1)
        signal.alarm(30)
        if os.fork() == 0:
            signal.alarm(30)
            os._exit(int(moments.update(np.ones(4)).count))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(program) == "7"


# Signal handlers first run after 0.1 s, and each of these takes a few times as long.
WRITERS = {
    "standardize in place": (
        "ramp(2**26).reshape(-1, 4)",
        "af.standardize(out, 1, out=out)",
    ),
    "a reduction": ("np.full(2**24, -1, 'f4')", "af.var(windows(2**24, 100), 1, out=out)"),
    "a window": (
        "np.full((2**25, 2), -1, '>f4')",
        "af.move_std(windows(2**25, 2), 2, min_count=1, axis=1, out=out)",
    ),
    "a quantile": ("np.full(2**22, -1, 'f4')", "af.median(windows(2**22, 65), 1, out=out)"),
}
INTERRUPTED = """
    import signal, numpy as np, axisfold as af
    af.set_num_threads(1)
    def ramp(size): return np.resize(np.arange(2, 1002, dtype="f4"), size)
    def windows(count, length):
        return np.lib.stride_tricks.sliding_window_view(ramp(count + length - 1), length)
    def interrupt(*_):
        if {condition}:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt
    out = {out}
    before = out.copy()
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        {call}
        signal.pause()
    except KeyboardInterrupt:
        print((out != before).mean())
"""


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.linux("it needs SIGALRM")
def test_ctrl_c_after_the_first_write_lets_a_large_output_be_finished(run_python, writer):
    out, call = WRITERS[writer]
    program = INTERRUPTED.format(out=out, call=call, condition="out.flat[0] != before.flat[0]")
    assert run_python(program) == "1.0"


@pytest.mark.parametrize("function", ["var", "median"])
@pytest.mark.linux("it needs SIGALRM")
def test_ctrl_c_stops_a_long_call_and_puts_a_small_output_back(run_python, function):
    call = f"af.{function}(windows(2**22, 2**16), 1, out=out)"
    program = INTERRUPTED.format(
        out="np.full(2**22, -1, 'f4')", call=call, condition="out[0] != -1"
    )
    assert run_python(program) == "0.0"


@pytest.mark.parametrize(
    "call", ["standardize(x, 1)", "move_std(x, 9)", "median(x, 1)", "var(x, 1)"]
)
@pytest.mark.linux("it needs SIGALRM and /proc")
def test_ctrl_c_stops_a_call_that_makes_its_own_result(run_python, call):
    # Stopped, it has touched only the start of its result of 2 GiB.
    program = f"""
        import signal, numpy as np, axisfold as af
        af.set_num_threads(1)
        rows = 2**29 // (1 if "{call}".startswith(("median", "var")) else 64)
        x = np.lib.stride_tricks.sliding_window_view(np.zeros(rows + 63, "f4"), 64)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        try: af.{call}
        except KeyboardInterrupt: print(peak() < 2**31)
    """
    assert run_python(program) == "True"


def test_ctrl_c_from_another_thread_stops_a_call_that_would_take_days(run_python):
    program = """
        import signal, threading, numpy as np, axisfold as af
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            af.var(np.broadcast_to(np.ones(3000), (10**12, 3000)))
        except KeyboardInterrupt: print("stopped")
    """
    assert run_python(program) == "stopped"


@pytest.mark.linux("it forks")
def test_a_child_that_imports_after_another_library_used_openmp_finishes(run_python):
    program = """
        import ctypes, os, signal, numpy as np
        body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(body, None, 2, 0)
        if os.fork() == 0:
            signal.alarm(60)
            import axisfold as af
            os._exit(0 if af.sum(np.ones(2**22)) == 2**22 else 1)
        print(os.wait()[1])
    """
    assert run_python(program, OMP_NUM_THREADS="2") == "0"


def test_the_default_count_follows_the_environment(run_python):
    show = "import axisfold as af; print(af.get_num_threads())"
    assert 1 <= int(run_python(show)) <= CPUS
    assert run_python(show, OMP_NUM_THREADS="5") == "5"
    assert run_python(show, OMP_NUM_THREADS="3,2") == "3"
    assert 1 <= int(run_python(show, OMP_NUM_THREADS="many")) <= CPUS


@pytest.mark.linux("it calls sched_setaffinity")
def test_the_default_count_follows_the_affinity(run_python):
    show = "import axisfold as af; print(af.get_num_threads())"
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert run_python(f"{pin}; {show}") == "1"
    assert run_python(f"import axisfold; {pin}; {show}") == "1"


@pytest.mark.parametrize(
    "modules", ["axisfold as af, threadpoolctl", "threadpoolctl, axisfold as af"]
)
@pytest.mark.parametrize("user_api", [None, "openmp"])
def test_threadpoolctl_limits_the_count_in_every_thread(run_python, modules, user_api):
    program = f"""
        import {modules}
        from concurrent.futures import ThreadPoolExecutor
        with threadpoolctl.threadpool_limits(1, {user_api!r}):
            print(af.get_num_threads(), ThreadPoolExecutor().submit(af.get_num_threads).result())
        with threadpoolctl.threadpool_limits(1, "blas"):
            print(af.get_num_threads())
        print(af.get_num_threads())
    """
    assert run_python(program, OMP_NUM_THREADS="3").split() == ["1", "1", "3", "3"]


@pytest.mark.linux("it calls sched_setaffinity")
def test_the_end_of_a_limit_does_not_pin_the_count(run_python):
    program = """
        import os, time, axisfold as af, threadpoolctl
        cpus, before = os.sched_getaffinity(0), af.get_num_threads()
        os.sched_setaffinity(0, [min(cpus)]), time.sleep(0.01)
        with threadpoolctl.threadpool_limits(1): pass
        os.sched_setaffinity(0, cpus), time.sleep(0.01)
        print(af.get_num_threads() == before)
    """
    assert run_python(program) == "True"


def test_threadpoolctl_is_not_needed(run_python):
    hide = "import sys; sys.modules['threadpoolctl'] = None"
    assert run_python(f"{hide}; import axisfold; print(axisfold.sum([2]))") == "2"


def test_an_unknown_target_is_refused(run_python):
    program = """
        import axisfold as af
        try: af.sum([1])
        except ValueError as error: print(error)
    """
    message = run_python(program, AXISFOLD_TARGET="mmx")
    assert "AXISFOLD_TARGET is 'mmx'" in message
    offered = message.split("instruction sets:")[1].split()
    assert {run_python(program, AXISFOLD_TARGET=target) for target in offered} == {""}


def test_importing_loads_no_optional_package(run_python):
    program = "import sys, axisfold; print({'torch', 'dask', 'ml_dtypes'} & set(sys.modules))"
    assert run_python(program) == "set()"

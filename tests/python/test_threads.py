import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samples

import axisfold as af

CPUS = len(os.sched_getaffinity(0))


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
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert 1 <= int(run_python(show)) <= CPUS
    assert run_python(show, OMP_NUM_THREADS="5") == "5"
    assert run_python(show, OMP_NUM_THREADS="3,2") == "3"
    assert 1 <= int(run_python(show, OMP_NUM_THREADS="many")) <= CPUS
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
    assert "AXISFOLD_TARGET is 'mmx'" in run_python(program, AXISFOLD_TARGET="mmx")


def test_importing_loads_no_optional_package(run_python):
    program = "import sys, axisfold; print({'torch', 'dask', 'ml_dtypes'} & set(sys.modules))"
    assert run_python(program) == "set()"

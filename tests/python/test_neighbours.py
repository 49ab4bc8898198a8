"""axisfold in a process that it shares: with forks, other pools, limits and signals."""

import platform
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from axisfold import _core

PRELUDE = """
import os, signal, threading, time, numpy as np, axisfold as af
from pathlib import Path
x = np.tile(np.float32([700, 701]), 2**21)
def tasks(): return set(os.listdir("/proc/self/task"))
def workers():
    time.sleep(0.2)  # A worker names itself once it runs.
    return [Path(f"/proc/self/task/{t}/comm").read_text() for t in tasks()].count("axisfold\\n")
def in_child(function):
    if os.fork() == 0:
        signal.alarm(60)
        os._exit(0 if function() else 1)
    return os.wait()[1] == 0
def in_thread(function):
    found = []
    thread = threading.Thread(target=lambda: found.append(function()))
    thread.start(), thread.join()
    return found[0]
"""


@pytest.fixture
def run(run_python):
    return lambda program, **environment: run_python(
        PRELUDE + textwrap.dedent(program), **environment
    ).split()


def test_the_module_brings_no_openmp(run):
    program = """
        af.var(x)
        names = [line.split("/")[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
        print([name for name in names if "omp" in name.replace("comp", "")])
    """
    assert run(program) == ["[]"]
    assert b"GOMP_" not in Path(_core.__file__).read_bytes()


def test_a_forked_child_gets_working_threads(run):
    program = """
        af.set_num_threads(4)
        print(af.var(x), workers(), in_child(lambda: af.var(x) == 0.25 and workers() == 3))
    """
    assert run(program) == ["0.25", "3", "True"]


def test_a_fork_in_the_middle_of_other_threads_calls(run):
    program = """
        af.set_num_threads(4)
        def keep_calling():
            while True: af.var(x)
        for _ in range(2): threading.Thread(target=keep_calling, daemon=True).start()
        print(all(in_child(lambda: af.var(x) == 0.25) for _ in range(30)))
    """
    assert run(program) == ["True"]


def test_a_forkserver_child_gets_working_threads(run_python, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        PRELUDE
        + textwrap.dedent("""
        def work():
            af.set_num_threads(3)
            print(af.var(x), af.get_num_threads(), workers())
        if __name__ == "__main__":
            import multiprocessing
            child = multiprocessing.get_context("forkserver").Process(target=work)
            child.start(), child.join()
    """)
    )
    assert (
        run_python(f"import os, sys; os.execv(sys.executable, [sys.executable, '{script}'])")
        == "0.25 3 2"
    )


def test_dasks_threads_share_one_budget(run):
    program = """
        import dask.array as da
        lazy = da.from_array(np.broadcast_to(x, (128, x.size)), (1, -1))
        print(af.var(lazy).compute(scheduler="threads", num_workers=32), workers())
    """
    variance, workers = run(program, OMP_NUM_THREADS="32")
    assert variance == "0.25"
    assert 1 <= int(workers) <= 31


def test_idle_workers_sleep(run):
    program = """
        af.var(x)
        assert workers() == 2
        states = [Path(f"/proc/self/task/{task}/stat").read_text() for task in tasks()]
        print(*(state.split()[2] for state in states if "(axisfold)" in state))
    """
    assert run(program, OMP_NUM_THREADS="3") == ["S", "S"]


def test_a_thread_that_cannot_start_only_means_fewer(run):
    program = """
        import re, resource
        af.var(x[:10])
        used = int(re.search(r"VmSize:\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**19, used + 2**19))
        print(af.var(x), af.var(x), workers())
    """
    assert run(program, OMP_NUM_THREADS="4") == ["0.25", "0.25", "0"]


@pytest.mark.parametrize("call", ["af.var(x)", "moments.update(x)"])
def test_daemon_threads_may_be_in_calls_at_exit(run, call):
    program = f"""
        moments = af.Moments()
        def keep_calling():
            while True: {call}
        class SlowToGo:
            def __del__(self, sleep=time.sleep): sleep(0.1)
        lingering = SlowToGo()
        for _ in range(3): threading.Thread(target=keep_calling, daemon=True).start()
        time.sleep(0.05)
        print("done")
    """
    assert run(program) == ["done"]


def test_nothing_is_printed_at_exit():
    leak = "ctypes.pythonapi.Py_IncRef(ctypes.py_object(axisfold.Moments()))"
    program = f"import axisfold, ctypes; {leak}"
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stderr == ""


def test_a_small_stack_is_enough(run):
    program = """
        import pickle
        def calls():
            for y in (x[:600], x, x.astype(">f8"), x.astype("f2"), x.astype("i8")):
                for shape, axis in [((-1,), 0), ((-1, 4), 0), ((-1, 4), 1), ((2, -1, 2), (0, 2))]:
                    z = y.reshape(shape)[::-1]
                    af.var_mean(z, axis), af.all(z, axis), af.min(z, axis), af.std(z, axis, mean=z)
                    pickle.loads(pickle.dumps(af.Moments(axis).update(z[:999]).update(z[:999]))).std()
            sums = np.ones((8, 2**14))
            af.sync_batch_norm_gather_stats(sums, sums, [1] * 8, np.zeros(2**14), np.ones(2**14))
            return af.var(x)
        threading.stack_size(32 * 1024 if os.uname().machine == "x86_64" else 128 * 1024)
        print(in_thread(calls))
    """
    assert run(program) == ["0.25"]


def test_no_call_changes_an_affinity(run):
    # A seccomp filter kills the process at its first sched_setaffinity. The steps load the number
    # of the system call and compare it, and prctl 38 and 22 are NO_NEW_PRIVS and SECCOMP. The
    # child makes that call on purpose, to show that the filter works.
    number = {"x86_64": 203, "aarch64": 122}[platform.machine()]
    program = f"""
        import ctypes, struct
        kill, allow = (6, 0, 0, 0x80000000), (6, 0, 0, 0x7FFF0000)
        steps = [(0x20, 0, 0, 0), (0x15, 0, 1, {number}), kill, allow]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        prctl = ctypes.CDLL(None).prctl
        assert prctl(38, 1, 0, 0, 0) == 0
        assert prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code))) == 0
        print({{float(af.var(x)) for _ in range(200)}})
        print(in_child(lambda: os.sched_setaffinity(0, [0]) or True))
    """
    assert run(program, OMP_NUM_THREADS="2") == ["{0.25}", "False"]


@pytest.mark.parametrize(
    "call", ["af.var(huge)", "af.max(huge, 0)", "af.sum(huge.T[:9], 1)", "moments.update(huge)"]
)
def test_ctrl_c_stops_a_call_that_would_take_days(run, call):
    program = f"""
        huge = np.broadcast_to(x[:300_000], (10**10, 300_000))
        moments = af.Moments(0).update(huge[:1])
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try: {call}
        except KeyboardInterrupt: print(af.var(x), moments.count[0])
    """
    assert run(program) == ["0.25", "1"]


def test_a_signal_handler_may_use_axisfold_and_let_the_call_go_on(run):
    program = """
        moments, seen = af.Moments().update(x), []
        def handler(*_):
            seen.append((float(af.var(x)), int(moments.count)))
            if len(seen) == 2: raise TimeoutError
            signal.setitimer(signal.ITIMER_REAL, 0.1)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try: moments.update(np.broadcast_to(x, (10**9, x.size)))
        except TimeoutError: print(seen == [(0.25, x.size)] * 2)
    """
    assert run(program) == ["True"]


def test_pytorch_works_in_a_child_forked_after_our_call(run):
    program = """
        import torch
        af.std(x)
        print(in_child(lambda: torch.ones(2**22).sum() == 2**22))
    """
    assert run(program, OMP_NUM_THREADS="2") == ["True"]


def test_torch_set_num_threads_holds_in_every_thread_and_face(run):
    program = """
        import torch
        torch.set_num_threads(1)
        before = tasks()
        print(in_thread(af.get_num_threads), in_thread(lambda: af.var(x)))
        import axisfold.torch as aft
        print(in_thread(lambda: (aft.var(torch.from_numpy(x)), len(tasks() - before))[1]))
    """
    assert run(program, OMP_NUM_THREADS="2") == ["1", "0.25", "1"]


def test_the_pytorch_face_runs_on_pytorchs_workers_and_ends_none(run):
    program = """
        import torch, axisfold.torch as aft
        torch.set_num_threads(16)
        af.set_num_threads(2)
        t, layer = torch.from_numpy(x), aft.SyncBatchNorm(8)
        before = tasks()
        aft.var(t)
        started = tasks() - before
        seen = set()
        for _ in range(10):
            t.sum(), aft.var(t), layer(t.view(-1, 8, 64)).sum().backward()
            seen |= tasks() - before
        print(len(started), len(seen - started), workers())
        print(in_child(lambda: aft.var(t, correction=0) == 0.25))
    """
    assert run(program) == ["15", "0", "0", "True"]


def test_the_pytorch_face_keeps_its_threads_when_they_are_bound_to_cores(run):
    program = """
        import torch, axisfold.torch as aft
        torch.set_num_threads(2)
        before = tasks()
        aft.var(torch.from_numpy(x))
        print(len(os.sched_getaffinity(0)), len(tasks() - before))
    """
    assert run(program, OMP_PROC_BIND="true", OMP_PLACES="threads") == ["1", "1"]

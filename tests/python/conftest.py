import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import axisfold as af

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if sys.platform != "linux" and (mark := item.get_closest_marker("linux")):
        pytest.skip(f"Only on Linux: {mark.args[0]}")


@pytest.fixture
def rng():
    return np.random.default_rng(2026)


@pytest.fixture
def threads():
    """`af.set_num_threads`, undone after the test."""
    before = af.get_num_threads()
    yield af.set_num_threads
    af.set_num_threads(before)


PEAK = """
def peak():
    with open("/proc/self/status") as status:
        return int(status.read().split("VmHWM:")[1].split()[0]) * 1024
"""


@pytest.fixture
def run_python():
    """Runs a program in a new interpreter, and returns what it printed.

    The program may call `peak()` for the most bytes that it has had in memory.
    """

    def run(program, **environment):
        base = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
        done = subprocess.run(
            [sys.executable, "-c", PEAK + textwrap.dedent(program)],
            env=base | environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run

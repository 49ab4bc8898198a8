import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def demo_errors(*arguments):
    done = run("demo.py", *arguments)
    assert done.returncode == 0, done.stderr
    errors = [float(error) for error in re.findall(r"axisfold .* error (\S+)", done.stdout)]
    assert len(errors) == 4
    return errors


def test_demo_on_its_own_readings():
    *reductions, gathered = demo_errors()
    assert max(reductions) < 2**-23
    assert gathered < 1e-4  # Float64 sums of squares at this offset carry no more.


def test_demo_on_a_photograph(tmp_path):
    np.save(tmp_path / "astronaut.npy", skimage.data.astronaut())
    assert max(demo_errors(tmp_path / "astronaut.npy")) < 1e-10


@pytest.mark.parametrize("x", [np.float64(3), np.eye(3, dtype=">f4").T, [True, False], [1, np.nan]])
def test_demo_on_awkward_arrays(tmp_path, x):
    np.save(tmp_path / "x.npy", x)
    assert max(demo_errors(tmp_path / "x.npy")) < 2**-23


def test_demo_names_what_it_cannot_read(tmp_path):
    np.save(tmp_path / "words.npy", ["a"])
    np.savez(tmp_path / "archive.npz", [1])
    (tmp_path / "empty.npy").touch()
    for name in ("words.npy", "archive.npz", "empty.npy", "missing.npy"):
        done = run("demo.py", tmp_path / name)
        assert done.returncode == 1
        assert name in done.stderr
        assert "Traceback" not in done.stderr


def test_sensor_windows():
    assert run("sensor_windows.py").stdout.splitlines() == [
        "days with gaps: [10]",
        "days out of range: [200]",
        "363 windows, with deviation 1.000",
        "deviation on day 10: 5",
    ]


def test_image_statistics():
    lines = run("image_statistics.py").stdout.splitlines()
    assert lines == ["mean: [127.5 127.5 127.5]", "std:  [73.9 73.9 73.9]"]

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
import xarray as xr

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def errors_of(library, printed):
    errors = [float(error) for error in re.findall(rf"{library} .* error +(\S+)", printed)]
    assert len(errors) == 4
    return errors


def demo_errors(*arguments):
    done = run("demo.py", *arguments)
    assert done.returncode == 0, done.stderr
    return errors_of("axisfold", done.stdout)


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


@pytest.mark.parametrize(
    "x",
    [
        np.full((1000, 3), 1e9 + 0.1),
        1_700_000_000 * 10**9 + np.arange(10_000).reshape(-1, 2) ** 2 % 1000,
        1e200 * np.linspace(1, 2, 1000).reshape(-1, 2),
        1e-200 * np.linspace(1, 2, 1000).reshape(-1, 2),
    ],
    ids=["constant", "timestamps", "huge", "tiny"],
)
def test_demo_blames_numpy_where_numpy_is_wrong(tmp_path, x):
    np.save(tmp_path / "x.npy", x)
    printed = run("demo.py", tmp_path / "x.npy").stdout
    assert max(errors_of("axisfold", printed)) < 1e-14
    assert max(errors_of("NumPy", printed)) >= 1


def test_demo_judges_a_sample_of_a_large_array(tmp_path):
    np.save(tmp_path / "x.npy", np.resize(np.uint8([1, 2, 3, 5, 8]), (3, 2**20, 2)))
    printed = run("demo.py", tmp_path / "x.npy").stdout
    assert f"on 1 of the 2 results, over the first {2**21} terms" in printed
    assert max(errors_of("axisfold", printed)) < 1e-14


@pytest.mark.parametrize("name", ["x.npz", "x.csv", "x.parquet", "x.nc", "classic.nc"])
def test_demo_gives_advice_that_works(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    table = np.array([[1.5, 2], [3, 4]])
    np.savez("x.npz", volts=table)
    np.savetxt("x.csv", table, delimiter=",")
    pd.DataFrame({"a": table[:, 0], "b": table[:, 1], "note": "text"}).to_parquet("x.parquet")
    dataset = xr.Dataset({"level": ("t", [1, 2]), "volts": (("t", "y"), table)})
    dataset.to_netcdf("x.nc"), dataset.to_netcdf("classic.nc", engine="scipy")
    done = run("demo.py", name)
    assert done.returncode == 1
    assert "make demo FILE=x.npy" in done.stderr
    exec(re.search(r"np\.save\(.*", done.stderr)[0], {"np": np, "pd": pd, "xr": xr})
    np.testing.assert_array_equal(np.load("x.npy"), table)


def test_demo_skips_nan(tmp_path):
    np.save(tmp_path / "x.npy", [[1, 5], [np.nan, 6], [4, np.nan], [1, 7]])
    printed = run("demo.py", tmp_path / "x.npy").stdout
    assert re.search(r"nanvar\n  axisfold .* 2 0\.6666667\n", printed)
    assert not re.search(r"\bnan\b", printed)
    assert max(errors_of("axisfold", printed)) < 1e-14


def test_demo_help():
    done = run("demo.py", "--help")
    assert done.returncode == 0
    assert "make demo [FILE=x.npy]" in done.stdout


def test_demo_names_what_it_cannot_read(tmp_path):
    np.save(tmp_path / "words.npy", ["a"])
    np.savez(tmp_path / "archive.npz", [1])
    (tmp_path / "empty.npy").touch()
    for name in ("words.npy", "archive.npz", "empty.npy", "missing.npy"):
        done = run("demo.py", tmp_path / name)
        assert done.returncode == 1
        assert name in done.stderr
        assert "Traceback" not in done.stderr


def test_image_statistics():
    lines = run("image_statistics.py").stdout.splitlines()
    assert lines == ["mean: [127.5 127.5 127.5]", "std:  [73.9 73.9 73.9]"]

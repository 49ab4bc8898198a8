"""`python -m axisfold` runs a program as `python` does."""

import subprocess
import sys

import pytest

SURROUNDINGS = """
import atexit, sys
print(__name__, __file__, __package__, __spec__ and __spec__.name, type(__loader__).__name__)
print(sys.argv, sys.path, sorted(globals()))
atexit.register(lambda: print(vars(sys.modules["__main__"]) is globals()))
"""
WORKERS = """
import multiprocessing, numpy as np
def middle(count):
    return float(np.median(np.arange(count)))
if __name__ == "__main__":
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(middle, [5, 50_001]))
"""
SCRIPT, MODULE = ["tool/__main__.py"], ["-m", "tool"]


@pytest.fixture
def python(tmp_path):
    (tmp_path / "tool").mkdir()

    def run(program, *arguments):
        (tmp_path / "tool" / "__main__.py").write_text(program)
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=120
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize(
    ("program", "arguments", "status"),
    [
        (SURROUNDINGS, [*SCRIPT, "--report", "-m", "a b"], 0),
        (SURROUNDINGS, [*MODULE, "-h"], 0),
        (SURROUNDINGS, ["tool"], 0),
        (WORKERS, SCRIPT, 0),
        ("import sys; sys.exit(3)", SCRIPT, 3),
        ("import sys; sys.exit('no data')", MODULE, 1),
        ("import numpy as np; np.var(np.ones(99_999), axis=2)", SCRIPT, 1),
        ("1 / 0", MODULE, 1),
        ("def broken(:", SCRIPT, 1),
        ("raise KeyboardInterrupt", SCRIPT, -2),
        ("", ["-m", "absent"], 1),
    ],
    ids=range(11),
)
def test_a_program_cannot_tell(python, program, arguments, status):
    wanted = python(program, *arguments)
    assert wanted[0] == status
    assert python(program, "-m", "axisfold", *arguments) == wanted


@pytest.mark.parametrize("ending", ["", "1 / 0"])
def test_the_report_comes_last_on_stderr(python, ending):
    program = f"from numpy import arange, median; print(median(arange(50_001))); {ending}"
    status, printed, errors = python(program, "-m", "axisfold", "--report", *SCRIPT)
    assert (status, printed) == (bool(ending), "25000.0\n")
    assert errors.splitlines()[-1].split()[:2] == ["numpy.median", "1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "usage"), (["-m"], "usage"), (["--fast", "x.py"], "usage"), (["x.py"], "can't open")],
)
def test_a_wrong_command_is_explained(python, arguments, message):
    status, _, errors = python("", "-m", "axisfold", *arguments)
    assert status == 2
    assert message in errors

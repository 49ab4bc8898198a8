"""Tests an installed wheel, on any system. It needs the group `wheel` of pyproject.toml.

Arguments go to pytest.
"""

import subprocess
import sys
from pathlib import Path

TESTS = [
    "kernels",
    "test_moments.py",
    "test_threads.py",
    "test_pandas_random.py",
    "accelerate/test_accelerated_numpy.py",
]

for arguments in (
    ["tests/packages/check_notices.py"],
    ["examples/python/demo.py"],
    ["-m", "pytest", "-q", *(f"tests/python/{name}" for name in TESTS), *sys.argv[1:]],
):
    subprocess.run([sys.executable, *arguments], cwd=Path(__file__).parents[2], check=True)

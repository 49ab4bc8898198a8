"""The examples of whole jobs, at their full size. The benchmark checks every value."""

import subprocess
import sys
from pathlib import Path

import pytest

JOBS = Path(__file__).parents[2] / "examples" / "jobs"
PRINTED = {}


@pytest.mark.parametrize("job", sorted(JOBS.glob("*.py")), ids=lambda job: job.stem)
def test_a_job_prints_what_its_data_was_made_to_have(job):
    done = subprocess.run([sys.executable, job], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == PRINTED[job.stem]

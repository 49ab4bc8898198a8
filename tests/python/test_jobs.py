"""The examples of whole jobs, at their full size. The benchmark checks every value."""

import subprocess
import sys
from pathlib import Path

import pytest

JOBS = Path(__file__).parents[2] / "examples" / "jobs"
PRINTED = {
    "climate": [
        "cells of sea: 10722",
        "the first day: 292.2 K, with deviation 9.2",
        "the warmest 90th percentile: 303.4 K",
    ],
    "images": [
        "channel means: [141.  89.  74.]",
        "deviation after standardizing: 1.000",
        "the slide at half size: (2048, 2048, 3)",
    ],
    "sensors": [
        "sensor days with a gap: 453",
        "others out of range: 46",
        "the usual deviation within an hour: 5.0 V",
    ],
    "table": [
        "missing: 1.0%",
        "quartiles of the first feature: [0.7 1.  1.4]",
        "deviation after standardizing: 1.000",
    ],
}


@pytest.mark.parametrize("job", sorted(JOBS.glob("*.py")), ids=lambda job: job.stem)
def test_a_job_prints_what_its_data_was_made_to_have(job):
    done = subprocess.run([sys.executable, job], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == PRINTED[job.stem]

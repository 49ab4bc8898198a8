"""The programs of examples/ on less data, and the judge of the hosts' own tests."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import axisfold as af

ROOT = Path(__file__).parents[3]
agreement = runpy.run_path(str(ROOT / "bench" / "agreement.py"))
check = agreement["check_agreement"]
SIZES = {
    "usual/climate": 2000,  # Within one year, the anomalies would average to nothing.
    "usual/meters": 20_000,
    "usual/factors": 60,
    "usual/imaging": 128,
    "scripts/xarray_script": 100,
    "scripts/pandas_script": 2000,
    "scripts/sklearn_script": 2000,
}


def test_every_program_is_run():
    found = {f"{p.parent.name}/{p.stem}" for p in ROOT.glob("examples/*/[a-z]*.py")}
    assert {name for name in found if name.startswith(("usual", "scripts"))} == SIZES.keys()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", SIZES)
def test_a_program_keeps_its_results(name):
    program = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    data = program["make_data"](SIZES[name])
    if isinstance(data, xr.Dataset | xr.DataArray):
        data = data.thin(lat=7, lon=15)
    # numbagg takes long to compile, and xarray has no forward fill of its own.
    with xr.set_options(use_numbagg=False, use_flox=False, use_bottleneck=True):
        reference = agreement["reference_results"](program["analyse"], data)
        with af.accelerate(min_size=0) as run:
            ours = dict(program["analyse"](data))
    check(ours, *reference)
    assert any(tally.served for tally in run.tallies.values())
    if name.startswith("usual"):
        rewritten = runpy.run_path(str(ROOT / "examples" / f"rewritten/{Path(name).name}.py"))
        check(dict(rewritten["analyse"](data)), *reference, is_unedited=False)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda x: x + 0.01,
        lambda x: x.where(x > 1),
        lambda x: x.astype(np.float32),
        lambda x: x.rename("other"),
        lambda x: x.values,
    ],
)
def test_results_that_disagree_are_noticed(wrong):
    x = xr.DataArray(np.arange(5.0))
    right = {"step": [x]}
    assert check(right, right, right) == {"step": 0}
    with pytest.raises(AssertionError):
        check({"step": [wrong(x)]}, right, right)


@pytest.mark.parametrize(
    ("outcomes", "served", "listed", "status"),
    [
        ({"a[1]": "passed"}, 1, "", 0),
        ({"a[1]": "failed"}, 1, "a[*", 0),
        ({"a[1]": "failed"}, 1, "a", 1),
        ({}, 1, "", 1),
        ({"a[1]": "passed"}, 0, "", 1),
    ],
)
def test_host_tests_fail_on_what_is_not_explained(outcomes, served, listed, status):
    pytest.importorskip("tomllib")
    compare = runpy.run_path(str(ROOT / "tools" / "host-tests" / "__main__.py"))["compare"]
    ours = {"outcomes": outcomes, "served": {"numpy.var": served}, "report": "", "messages": {}}
    differences = [{"tests": [listed], "cause": "rounding"}]
    assert compare("numpy", {"a[1]": "passed"}, ours, differences) == status

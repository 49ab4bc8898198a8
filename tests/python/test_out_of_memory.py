"""A call that runs out of memory says how much it asked for, and changes nothing."""

import re

import pytest

# The input is a broadcast, which takes no memory. The call then has 16 MiB to spare.
PROGRAM = """
    import pickle, re, resource, numpy as np, axisfold as af
    def ones(*shape): return np.broadcast_to(1.0, shape)
    {before}
    used = int(re.search(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**24, resource.RLIM_INFINITY))
    try: {call}
    except MemoryError as error: print(error)
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert {is_unchanged}
"""
FULL_MOMENTS = "m = af.Moments(0); m.update(ones(2, 2**22))"
CASES = {
    "a sieved quantile": ("out = np.full((), 7.0)", "af.median(ones(2**36), out=out)", "out == 7"),
    "gathered quantiles": (
        "out = np.full(99, 7.0)",
        "af.quantile(ones(2**24), np.linspace(0, 1, 99), out=out)",
        "(out == 7).all()",
    ),
    "a first update": ("m = af.Moments(0)", "m.update(ones(2, 2**24))", "np.all(m.count == 0)"),
    "a long update": (FULL_MOMENTS, "m.update(ones(1024, 2**22))", "(m.count == 2).all()"),
    "stored moments": (FULL_MOMENTS, "pickle.dumps(m)", "(m.count == 2).all()"),
}


@pytest.mark.parametrize(("before", "call", "is_unchanged"), CASES.values(), ids=CASES)
def test_the_error_gives_the_size(run_python, before, call, is_unchanged):
    program = PROGRAM.format(before=before, call=call, is_unchanged=is_unchanged)
    message = run_python(program, OMP_NUM_THREADS="1")
    found = re.fullmatch(r"out of memory: .* allocate (\d+) bytes \(([\d.]+) MiB\)", message)
    assert found, message
    assert int(found[1]) >= 2**22
    assert float(found[2]) == round(int(found[1]) / 2**20, 1)

"""The variances that skip NaN try a quicker fold where earlier tiles had none."""

import numpy as np
import pytest
import samples
from reference import SEVERAL_RESULTS, assert_contract

import axisfold as af


def after(earlier, x, axis):
    """`describe` and `nanvar`, each on a thread whose last tiles held `earlier`."""
    results = []
    for op in (af.describe, af.nanvar):
        for _ in range(3):
            op(np.full(50, earlier, "f4"))
        found = op(x, axis)
        results += found if op is af.describe else [found]
    return results


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("loop", samples.LOOPS)
@pytest.mark.parametrize("odd", [[], [np.nan], [np.inf], [np.inf, -np.inf]], ids=str)
def test_earlier_calls_change_no_bit(rng, threads, dtype, loop, odd):
    threads(1)
    x, axis = samples.in_loop(loop, 1031, lambda shape: samples.values(rng, shape, dtype, "offset"))
    x.flat[rng.choice(x.size, len(odd), replace=False)] = odd
    hopeful, wary = after(1.0, x, axis), after(np.nan, x, axis)
    for op, one, other in zip([*SEVERAL_RESULTS["describe"], "nanvar"], hopeful, wary, strict=True):
        assert one.tobytes() == other.tobytes(), op
        assert_contract(op, one, x, axis)


@pytest.mark.parametrize("shape", [(300, 5003), (40_000, 37)], ids=str)
def test_nan_in_other_rows_changes_no_bit(rng, shape):
    x = samples.values(rng, shape, "f4", "offset")
    spoiled = x.copy()
    spoiled[::2, -1] = np.nan
    for clean, beside_nan in zip(af.describe(x, 1), af.describe(spoiled, 1), strict=True):
        assert clean[1::2].tobytes() == beside_nan[1::2].tobytes()

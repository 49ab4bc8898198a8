"""The exact references for skewness and kurtosis mean what SciPy's functions mean."""

import math

import numpy as np
import pytest
import scipy.stats
from higher_moment_reference import assert_moment, exact_moment

SCIPY = {"skewness": scipy.stats.skew, "kurtosis": scipy.stats.kurtosis}


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("count", [2, 3, 4, 50])
@pytest.mark.parametrize("statistic", SCIPY)
def test_a_weight_counts_as_that_many_copies_do_in_scipy(rng, statistic, count, bias):
    x, function = rng.exponential(size=count), SCIPY[statistic]
    found = function(x, bias=bias)
    assert_moment(statistic, found, np.append(x, np.nan), bias=bias)
    with pytest.raises(AssertionError):
        assert_moment(statistic, found + 1e-9, x, bias=bias)
    weights = rng.integers(1, 4, count)
    assert_moment(statistic, function(x.repeat(weights), bias=bias), x, bias=bias, weights=weights)


@pytest.mark.parametrize("values", [[], [math.nan], [2.5], [0.0, -0.0], [1, 2, 4, math.inf]])
@pytest.mark.parametrize("statistic", SCIPY)
def test_a_constant_or_an_infinity_gives_nan(statistic, values):
    assert math.isnan(exact_moment(statistic, values)[0])

"""Random expressions give pandas' labels, dtypes and values, by `.af` and under `accelerate`.

A case has its own seed, which a failure names. AXISFOLD_TEST_CASES sets how many are run.
"""

import os
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from pandas_cases import FAMILIES, Case

import axisfold as af
import axisfold.pandas
from axisfold._pandas.host import VERSION

CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // 15


def outcome(case, subject):
    """The result or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = eval(case.expression, case.names | {"X": subject})
        except Exception as error:
            result = error
    # A warning of pandas' own overflow may go.
    return result, {
        (w.category, str(w.message)) for w in caught if "overflow" not in str(w.message)
    }


def assert_same(found, expected, case):
    is_narrow = "32" in str(case.df.dtypes.tolist())
    # The root of pandas' error in a moving variance is about 1e-7.
    close = {"rtol": 2e-3, "atol": 1e-4} if is_narrow else {"rtol": 1e-6, "atol": 1e-6}
    if isinstance(expected, pd.Series | pd.DataFrame):
        is_series = isinstance(expected, pd.Series)
        compare = pd.testing.assert_series_equal if is_series else pd.testing.assert_frame_equal
        if (
            ".ewm(" in case.expression
        ):  # Of one value, pandas' variance is NaN or 0 by its rounding.
            found, expected = found.mask(found == 0), expected.mask(expected == 0)
        if VERSION < (3, 1) and re.search(
            r"(rolling|expanding).*(skew|kurt|corr)", case.expression
        ):
            # Running sums leave these versions with NaN after a gap, and infinity for a constant.
            is_sound = expected.notna() & ~expected.isin([np.inf, -np.inf])
            found, expected = found.where(is_sound.to_numpy()), expected.where(is_sound.to_numpy())
        compare(found, expected, check_exact=False, check_index_type=True, **close)
        assert found.attrs == expected.attrs
    elif pd.api.types.is_number(expected) and not pd.isna(expected):
        assert type(found) is type(expected) or np.isinf(expected)
        np.testing.assert_allclose(found, expected, **close)
    else:
        assert (found is pd.NA) == (expected is pd.NA)
        assert pd.isna(found) if pd.isna(expected) is True else found == expected


def check(case):
    """Gives whether pandas, `.af` and `accelerate` each computed a result."""
    before = case.obj.copy()
    expected, warned = outcome(case, case.obj)
    with af.accelerate(min_size=0) as run:
        accelerated, warned_too = outcome(case, case.obj)
    assert warned_too == warned
    if isinstance(expected, Exception):
        assert repr(accelerated) == repr(expected)
        return False, False, False
    assert_same(accelerated, expected, case)
    found = outcome(case, case.obj.af)[0]
    if isinstance(found, NotImplementedError):
        assert "leave out .af" in str(found)
    elif isinstance(found, Exception):
        raise found
    elif not (case.has_infinities and any(each in case.expression for each in SUBTRACTING)):
        assert_same(found, expected, case)
    assert case.obj.equals(before)
    served = any(each.served for name, each in run.tallies.items() if name.startswith("pandas"))
    return True, not isinstance(found, Exception), served


# Beside an infinity pandas gives NaN for these, where `.af` gives the value.
SUBTRACTING = ("quantile", "describe", "cumsum", "interpolate")


@pytest.mark.parametrize("family", FAMILIES)
def test_any_expression_equals_pandas(family):
    done = []
    for seed in range(CASES):
        case = Case(seed, family)
        try:
            done.append(check(case))
        except Exception as error:
            raise AssertionError(f"seed {seed}: {case}") from error
    valid, by_accessor, by_accelerate = np.sum(done, axis=0)
    assert valid > 0.6 * CASES
    assert by_accessor > 0.7 * valid
    assert by_accelerate > 0.6 * valid

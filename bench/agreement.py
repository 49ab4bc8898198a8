"""Whether a program gave the same results under `accelerate()`, or when rewritten."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

TOLERANCE = 1e-4  # Of a value plus its result's typical magnitude.
# Rounding can tip a comparison, or decide a statistic of a constant window, but only rarely.
MOST_THAT_DIFFER = 0.001


def reference_results(analyse: Callable[[Any], Any], data: Any) -> tuple[Any, Any]:
    """The host's results, for their types and labels, and those that give the right values.

    xarray adds float32 in float32, which leaves an anomaly from 300 K wrong by 3e-4 K. So its
    values come from a run on the same data in float64.
    """
    results = dict(analyse(data))
    is_xarray = type(data).__module__.startswith("xarray")
    return results, dict(analyse(data.astype(np.float64))) if is_xarray else results


def _parts(ours: Any, theirs: Any, exact: Any) -> Iterator[tuple[Any, Any, Any]]:
    """The arrays of a step's result, which may be a list or a Dataset of them."""
    if hasattr(theirs, "data_vars"):
        ours, theirs, exact = (list(each.data_vars.values()) for each in (ours, theirs, exact))
    if isinstance(theirs, list):
        for parts in zip(ours, theirs, exact, strict=True):
            yield from _parts(*parts)
    else:
        yield ours, theirs, exact


def _values(ours: Any, theirs: Any, exact: Any, is_unedited: bool) -> tuple[Any, Any]:
    """Our values beside the exact ones. An unedited program must keep types, dtypes and labels."""
    # Imported late: the benchmark's other processes load this file too.
    import pandas as pd
    import xarray as xr

    if isinstance(ours, xr.DataArray):
        xr.testing.assert_identical(xr.zeros_like(ours), xr.zeros_like(theirs))
    elif isinstance(ours, pd.DataFrame | pd.Series) and is_unedited:
        for pair in zip(ours.axes, theirs.axes, strict=True):
            pd.testing.assert_index_equal(*pair, exact=True)
        assert np.all(ours.dtypes == theirs.dtypes)
    elif isinstance(ours, pd.DataFrame | pd.Series):  # It may leave out periods with no rows.
        assert ours.index.isin(theirs.index).all()
        ours = ours.reindex_like(theirs)
    if is_unedited:
        assert type(ours) is type(theirs)
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype
    assert np.shape(ours) == np.shape(theirs)
    return np.asarray(ours), np.asarray(exact)


def _count_differences(ours: Any, exact: Any) -> int:
    if exact.dtype.kind != "f":
        return int(np.count_nonzero(ours != exact))
    scale = np.median(np.abs(exact[np.isfinite(exact)]))
    close = np.isclose(ours, exact, TOLERANCE, TOLERANCE * scale, equal_nan=True)
    return int(np.count_nonzero(~close))


def check_agreement(ours: Any, theirs: Any, exact: Any, is_unedited: bool = True) -> dict[str, int]:
    """For each step, the number of values that are not close."""
    assert list(ours) == list(theirs)
    counts = {}
    for step in theirs:
        parts = _parts(ours[step], theirs[step], exact[step])
        pairs = [_values(*each, is_unedited) for each in parts]
        count = counts[step] = sum(_count_differences(*pair) for pair in pairs)
        size = sum(each.size for each, _ in pairs)
        assert count <= MOST_THAT_DIFFER * size, f"{count} of {size} values of {step!r} differ"
    return counts

"""Whether a program gave the same results with and without `accelerate()`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

# Of a value plus its result's typical magnitude. xarray adds float32 in float32, so its anomalies
# of 0.5 K from a mean of 300 K are themselves 2e-4 K off.
TOLERANCES = {"float32": 1e-3, "float64": 1e-4}
# Rounding can tip a comparison, or decide a statistic of a constant window, but only rarely.
MOST_THAT_DIFFER = 0.001


def _arrays(ours: Any, theirs: Any) -> Iterator[tuple[Any, Any]]:
    """The pairs of values. Types, dtypes and labels must be the same."""
    # Imported late: the benchmark's other processes load this file too.
    import pandas as pd
    import xarray as xr

    assert type(ours) is type(theirs)
    if isinstance(ours, xr.Dataset):
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(ours, list):
        for pair in zip(ours, theirs, strict=True):
            yield from _arrays(*pair)
        return
    if isinstance(ours, xr.DataArray):
        xr.testing.assert_identical(xr.zeros_like(ours), xr.zeros_like(theirs))
    elif isinstance(ours, pd.DataFrame | pd.Series):
        for pair in zip(ours.axes, theirs.axes, strict=True):
            pd.testing.assert_index_equal(*pair, exact=True)
        assert np.all(ours.dtypes == theirs.dtypes)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    yield ours, theirs


def _count_differences(ours: Any, theirs: Any) -> int:
    if ours.dtype.kind != "f":
        return int(np.count_nonzero(ours != theirs))
    scale = np.median(np.abs(theirs[np.isfinite(theirs)]))
    tolerance = TOLERANCES[ours.dtype.name]
    close = np.isclose(ours, theirs, tolerance, tolerance * scale, equal_nan=True)
    return int(np.count_nonzero(~close))


def check_agreement(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, int]:
    """For each step, the number of values that are not close."""
    counts = {}
    for step in theirs:
        pairs = list(_arrays(ours[step], theirs[step]))
        count = counts[step] = sum(_count_differences(*pair) for pair in pairs)
        size = sum(each.size for each, _ in pairs)
        assert count <= MOST_THAT_DIFFER * size, f"{count} of {size} values of {step!r} differ"
    return counts

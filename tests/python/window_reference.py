"""The moving statistics, one window at a time, in exact arithmetic."""

import math

import numpy as np
from reference import allowed_ulp, error_in_ulp, exact, extreme, is_float, slices

MOVING = ["sum", "mean", "var", "std", "min", "max", "count"]


def window_of(line, index, window, center):
    last = index + ((window - 1) // 2 if center else 0)
    return line[max(last - window + 1, 0) : last + 1]


def assert_window(op, result, values, dtype, min_count, correction, where):
    values = [value for value in values if not math.isnan(value)]
    if op == "count":
        assert result == len(values), where
    elif len(values) < min_count or (op in ("var", "std") and len(values) <= correction):
        assert math.isnan(result), where
    elif op in ("min", "max"):
        assert result in values, where
        assert repr(result) == extreme(op, [float(value) for value in values]), where
    else:
        wanted = exact(op, values, correction)
        if op in ("var", "std") and wanted == 0:
            assert result == 0, where
        assert error_in_ulp(result, wanted, dtype) <= allowed_ulp(op, values, wanted, dtype), where


def assert_moving(
    op, found, x, window, min_count=None, axis=-1, *, center=False, correction=0, at=None
):
    """Checks the dtype, the shape, and every output or those `at` some (line, index) pairs."""
    natural = np.dtype(x.dtype.type if is_float(x.dtype) else "f8")
    assert found.dtype == ("i8" if op == "count" else natural)
    assert found.shape == x.shape
    lines, results = slices(x, axis), slices(found, axis)
    for line, index in np.ndindex(len(lines), x.shape[axis]) if at is None else at:
        result, values = results[line][index], window_of(lines[line], index, window, center)
        where = (
            f"move_{op} of {x.dtype}{x.shape}, strides {x.strides}, axis {axis}, window {window}, "
            f"line {line}, output {index}: {result!r}, from {values[:8]}"
        )
        assert_window(op, result, values, natural, min_count or window, correction, where)

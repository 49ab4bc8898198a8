"""The numerical contract, checked in exact arithmetic. It shares nothing with the engine."""

import math
from fractions import Fraction
from itertools import compress, cycle

import ml_dtypes
import numpy as np

bfloat16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype("f2"), bfloat16, np.dtype("f4"), np.dtype("f8")]
INTEGERS = [np.dtype(code) for code in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")]
COMPLEX = [np.dtype("c8"), np.dtype("c16")]
REALS = INTEGERS + FLOATS

LOGIC = ["all", "any", "all_finite"]
SUMS = ["sum", "mean", "nanmean"]
SPREADS = ["var", "std", "nanvar", "nanstd"]
EXTREMES = ["min", "max"]
SINGLE_RESULT = [*LOGIC, *SUMS, *SPREADS, "norm", *EXTREMES]


def is_float(dtype):
    return dtype.kind == "f" or dtype.name == "bfloat16"


def result_dtype(op, dtype):
    if op.startswith(("all", "any")):
        return np.dtype(bool)
    if dtype.kind == "c":
        return np.dtype(f"f{dtype.itemsize // 2}")
    if is_float(dtype) or op in EXTREMES:
        return np.dtype(dtype.type)
    if op == "sum":
        return np.dtype("u8" if dtype.kind == "u" else "i8")
    return np.dtype("f8")


def slices(x, axis):
    """A list of Python numbers for each output, in row-major order."""
    x = np.asarray(x)
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis).astype(int)
    axes = sorted(a % x.ndim for a in axes)
    kept = [a for a in range(x.ndim) if a not in axes]
    shape = math.prod(x.shape[a] for a in kept), math.prod(x.shape[a] for a in axes)
    rows = x.transpose(kept + axes).reshape(shape)
    with np.errstate(invalid="ignore"):
        if x.dtype.kind == "c":
            return np.concatenate([rows.real, rows.imag], axis=1).astype("f8").tolist()
        if x.dtype.kind == "b":
            return (rows.view("u1") != 0).astype(int).tolist()
        return (rows.astype("f8") if is_float(x.dtype) else rows).tolist()


def as_integers(values):
    """Integers, and the power of two that they are to be divided by."""
    ratios = [value.as_integer_ratio() for value in values]
    scale = max((denominator for _, denominator in ratios), default=1)
    return [numerator * (scale // denominator) for numerator, denominator in ratios], scale


def root(value):
    """The square root, to 200 bits."""
    if isinstance(value, float):
        return math.sqrt(value)
    product = value.numerator * value.denominator
    return Fraction(math.isqrt(product << 400), value.denominator << 200)


def divided(total, divisor):
    if divisor > 0:
        return total / Fraction(divisor) if isinstance(total, Fraction) else total
    return math.inf if total > 0 else math.nan


def exact(op, values, correction=0, mean=None):
    """A Fraction, or a float if the answer is infinite or NaN."""
    if op.startswith("nan"):
        values = [value for value in values if not math.isnan(value)]
        if not values or (op != "nanmean" and len(values) <= correction):
            return math.nan
        op = op[3:]
    count = len(values)
    special = [value for value in values if not math.isfinite(value)]
    if op in ("sum", "mean"):
        if special:
            return sum(special)
        integers, scale = as_integers(values)
        total = Fraction(sum(integers), scale)
        return total if op == "sum" else divided(total, count)
    if op == "norm" or mean is not None:
        mean = [0] * count if mean is None else mean
        pairs = zip(values, mean, strict=True)
        gaps = [abs(a - b) for a, b in pairs if not (math.isfinite(a) and math.isfinite(b))]
        if gaps:
            squares = sum(gaps)
        else:
            integers, scale = as_integers(values + mean)
            pairs = zip(integers[:count], integers[count:], strict=True)
            squares = Fraction(sum((a - b) ** 2 for a, b in pairs), scale**2)
        if op == "norm":
            return root(squares)
    elif special:
        return math.nan
    else:
        integers, scale = as_integers(values)
        scaled = count * sum(value**2 for value in integers) - sum(integers) ** 2
        squares = Fraction(scaled, max(count, 1) * scale**2)
    variance = divided(squares, count - Fraction(correction))
    return variance if op == "var" else root(variance)


def ulp(value, dtype):
    info = ml_dtypes.finfo(dtype)
    value = abs(value)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    if value < Fraction(2) ** exponent:
        exponent -= 1
    return Fraction(2) ** (max(exponent if value else info.minexp, info.minexp) - info.nmant)


def error_in_ulp(found, wanted, dtype):
    if isinstance(wanted, float):
        return 0 if found == wanted or (math.isnan(found) and math.isnan(wanted)) else math.inf
    if math.isnan(found):
        return math.inf
    if math.isinf(found):
        # Infinity stands for every number past the largest finite one.
        sign = 1 if found > 0 else -1
        found = sign * max(Fraction(2) ** ml_dtypes.finfo(dtype).maxexp, sign * wanted)
    return abs(Fraction(found) - wanted) / ulp(wanted, dtype)


def allowed_ulp(op, values, wanted, dtype):
    if not op.endswith(("sum", "mean")):
        return 4 if dtype.itemsize == 8 else 1
    if isinstance(wanted, float):
        return 0
    magnitudes = exact(op, [abs(value) for value in values])
    return 1 + magnitudes / 2 ** (10 * dtype.itemsize) / ulp(wanted, dtype)


def logic(op, values, bounds):
    if op == "all_between":
        return all(bounds[0] <= value <= bounds[1] for value in values)
    if op == "all_finite":
        return all(map(math.isfinite, values))
    return (all if op == "all" else any)(value != 0 for value in values)


def extreme(op, values):
    """As text, which tells -0.0 from 0.0 and lets NaN equal itself."""
    if not values or any(map(math.isnan, values)):
        return "nan"
    return repr((min if op == "min" else max)(values, key=lambda v: (v, math.copysign(1, v))))


def selected(rows, where, x, axis):
    masks = slices(np.broadcast_to(where, x.shape), axis)
    # Complex elements are listed as their real parts, then their imaginary parts.
    return [list(compress(row, cycle(mask))) for row, mask in zip(rows, masks, strict=True)]


def assert_contract(
    op,
    found,
    x,
    axis=None,
    *,
    correction=0,
    mean=None,
    bounds=None,
    dtype=None,
    mask=None,
    initial=None,
):
    """Checks the dtype and every value of a result."""
    x, found = np.asarray(x), np.asarray(found)
    natural = result_dtype(op, x.dtype)
    assert found.dtype == (natural if dtype is None else dtype)
    rows = slices(x, axis)
    means = [None] * len(rows) if mean is None else slices(np.broadcast_to(mean, x.shape), axis)
    if mask is not None:
        rows = selected(rows, mask, x, axis)
        means = means if mean is None else selected(means, mask, x, axis)
    with np.errstate(invalid="ignore"):
        results = found.astype("f8") if is_float(found.dtype) else found
    for index, (result, values) in enumerate(zip(results.ravel().tolist(), rows, strict=True)):
        where = f"{op} of {x.dtype}{x.shape}, strides {x.strides}, axis {axis}, output {index}"
        if op in EXTREMES:
            if found.dtype == bool:
                result = int(found.view("u1").ravel()[index])
            assert repr(result) == extreme(op, values + ([] if initial is None else [initial])), (
                where
            )
        elif found.dtype == bool:
            assert result == logic(op, values, bounds), where
        elif not is_float(found.dtype):
            assert (result - sum(values)) % 2 ** (8 * found.dtype.itemsize) == 0, where
        else:
            wanted = exact(op, values, correction, means[index])
            if op in SPREADS and wanted == 0:
                assert result == 0, where
            # The bound is the looser of the input's and the result's.
            judges = [found.dtype, natural] if is_float(natural) else [found.dtype]
            assert any(
                error_in_ulp(result, wanted, judge) <= allowed_ulp(op, values, wanted, judge)
                for judge in judges
            ), f"{where}: {result!r}, from {values[:8]}"

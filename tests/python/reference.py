"""The numerical contract, checked in exact arithmetic. It shares nothing with the engine."""

import cmath
import math
import re
from fractions import Fraction
from itertools import compress

import ml_dtypes
import numpy as np

bfloat16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype("f2"), bfloat16, np.dtype("f4"), np.dtype("f8")]
INTEGERS = [np.dtype(code) for code in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")]
COMPLEX = [np.dtype("c8"), np.dtype("c16")]
REALS = INTEGERS + FLOATS

LOGIC = ["all", "any", "all_finite", "allnan", "anynan"]
SUMS = ["sum", "mean", "nansum", "nanmean"]
SPREADS = ["var", "std", "nanvar", "nanstd"]
EXTREMES = ["min", "max", "nanmin", "nanmax"]
INDICES = ["argmin", "argmax", "nanargmin", "nanargmax"]
SINGLE_RESULT = [*LOGIC, *SUMS, *SPREADS, "norm", "nancount", *EXTREMES, *INDICES]
# What each result of the others must equal.
SEVERAL_RESULTS = {
    "var_mean": ["var", "mean"],
    "std_mean": ["std", "mean"],
    "nanvar_mean": ["nanvar", "nanmean"],
    "nanstd_mean": ["nanstd", "nanmean"],
    "minmax": ["min", "max"],
    "nanminmax": ["nanmin", "nanmax"],
    "describe": ["nancount", "nanmean", "nanstd", "nanmin", "nanmax"],
}


def is_float(dtype):
    return dtype.kind == "f" or dtype.name == "bfloat16"


def result_dtype(op, dtype):
    if op.startswith(("all", "any")):
        return np.dtype(bool)
    if op == "nancount" or op in INDICES:
        return np.dtype("i8")
    if dtype.kind == "c":
        return np.dtype(dtype.type if op in SUMS else f"f{dtype.itemsize // 2}")
    if is_float(dtype) or op in EXTREMES:
        return np.dtype(dtype.type)
    if op in ("sum", "nansum"):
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
            return rows.astype("c16").tolist()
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


def exact(op, values, correction=0, mean=None, weights=None):
    """A Fraction, or a float if the answer is infinite or NaN. No weight is 0."""
    weights = [1] * len(values) if weights is None else weights
    skips_nan = op.startswith("nan")
    if skips_nan:
        op = op[3:]
        kept = [not cmath.isnan(value) for value in values]
        values, weights = list(compress(values, kept)), list(compress(weights, kept))
        mean = None if mean is None else list(compress(mean, kept))
    factors, unit = as_integers(weights)
    count = Fraction(sum(factors), unit)
    if skips_nan and op != "sum" and count <= max(correction, 0):
        return math.nan
    if op in ("sum", "mean"):
        if special := [value for value in values if not math.isfinite(value)]:
            return sum(special)
        integers, scale = as_integers(values)
        total = Fraction(sum(w * a for w, a in zip(factors, integers, strict=True)), scale * unit)
        return total if op == "sum" else divided(total, count)
    centers = [0] * len(values) if op == "norm" else mean
    is_complex = any(isinstance(value, complex) for value in values)
    totals = [
        squared_deviations(
            [getattr(value, part) for value in values],
            None if centers is None else [getattr(center, part) for center in centers],
            factors,
        )
        for part in ("real", "imag")[: 1 + is_complex]
    ]
    special = [total for total in totals if isinstance(total, float)]
    squares = sum(special) if special else sum(totals) / unit
    if op == "norm":
        return root(squares)
    variance = divided(squares, count - Fraction(correction))
    return variance if op == "var" else root(variance)


def squared_deviations(values, centers, factors):
    """Each times its factor, an integer. Without `centers`, they are from the weighted mean."""
    if centers is None:
        if not all(map(math.isfinite, values)):
            return math.nan
        integers, scale = as_integers(values)
        terms = list(zip(factors, integers, strict=True))
        scaled = sum(factors) * sum(w * a * a for w, a in terms) - sum(w * a for w, a in terms) ** 2
        return Fraction(scaled, max(sum(factors), 1) * scale**2)
    pairs = zip(values, centers, strict=True)
    if gaps := [abs(a - b) for a, b in pairs if not (math.isfinite(a) and math.isfinite(b))]:
        return float(sum(gaps))
    integers, scale = as_integers(values + centers)
    terms = zip(factors, integers[: len(values)], integers[len(values) :], strict=True)
    return Fraction(sum(w * (a - b) ** 2 for w, a, b in terms), scale**2)


def norm_of_order(values, order):
    # As in C's `cabs`, an infinite part makes the modulus infinite even beside a NaN.
    moduli = [math.inf if cmath.isinf(value) else exact("norm", [value]) for value in values]
    if special := [modulus for modulus in moduli if isinstance(modulus, float)]:
        return sum(special)
    return sum(moduli, Fraction(0)) if order == 1 else max(moduli, default=Fraction(0))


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


def allowed_ulp(op, values, wanted, dtype, weights=None):
    if not op.endswith(("sum", "mean")):
        return 4 if dtype.itemsize == 8 else 1
    if isinstance(wanted, float):
        return 0
    magnitudes = exact(op, [abs(value) for value in values], weights=weights)
    return 1 + magnitudes / 2 ** (10 * dtype.itemsize) / ulp(wanted, dtype)


def logic(op, values, lows=None, highs=None):
    if op == "all_between":
        return all(low <= a <= high for a, low, high in zip(values, lows, highs, strict=True))
    if op == "all_finite":
        return all(map(cmath.isfinite, values))
    test = cmath.isnan if op.endswith("nan") else bool
    return (all if op.startswith("all") else any)(map(test, values))


def extreme(op, values):
    """As text, which tells -0.0 from 0.0 and lets NaN equal itself."""
    if op.startswith("nan"):
        op, values = op[3:], [value for value in values if not math.isnan(value)]
    if not values or any(map(math.isnan, values)):
        return "nan"
    return repr((min if op == "min" else max)(values, key=lambda v: (v, math.copysign(1, v))))


def first_index(op, values, indices):
    """None if there is no answer."""
    pairs = list(zip(indices, values, strict=True))
    gaps = [index for index, value in pairs if math.isnan(value)]
    if gaps and not op.startswith("nan"):
        return gaps[0]
    numbers = [pair for pair in pairs if not math.isnan(pair[1])]
    return (min if op.endswith("min") else max)(numbers, key=lambda p: p[1], default=[None])[0]


def terms_of(x, axis, mask=None, weights=None, **others):
    """For each output, lists of its selected terms' values, indices, weights and other operands."""
    operands = {"values": x, "mask": mask, "weights": weights, **others}
    rows = {
        name: slices(np.broadcast_to(array, x.shape), axis)
        for name, array in operands.items()
        if array is not None
    }
    for row in zip(*rows.values(), strict=True):
        terms = dict(zip(rows, row, strict=True))
        terms["indices"] = range(len(terms["values"]))
        for name in {"mask", "weights"} & rows.keys():
            terms = {key: list(compress(items, terms[name])) for key, items in terms.items()}
        yield terms


def lacks_a_value(op, x, axis, mask=None, initial=None):
    """Whether the call must raise, because an index or an integer extreme has no term."""
    if op in INDICES:
        rows = terms_of(x, axis, mask)
        return any(first_index(op, row["values"], row["indices"]) is None for row in rows)
    if op in EXTREMES and initial is None and not is_float(x.dtype):
        return not all(row["values"] for row in terms_of(x, axis, mask))
    return False


def fits(total, dtype):
    return np.iinfo(dtype).min <= total <= np.iinfo(dtype).max


def overflows(op, x, axis, mask=None):
    """Whether the call must raise, because a sum of integers does not fit its default dtype."""
    if op not in ("sum", "nansum") or x.dtype.kind not in "iu":
        return False
    dtype = result_dtype("sum", x.dtype)
    return not all(fits(sum(row["values"]), dtype) for row in terms_of(x, axis, mask))


def unless_rounding(call, x):
    """The extremes that `call` finds as float64, or None if it rightly fears to round one."""
    try:
        return call()
    except ValueError as error:
        if "float64 would round" not in str(error):
            raise
        named = re.findall(r"holds the integer (-?\d+)", str(error))
    inexact = [each for each in np.ravel(x).tolist() if float(each) != each]
    assert inexact
    assert {*map(int, named)} <= {*inexact}
    return None


def assert_contract(
    op,
    found,
    x,
    axis=None,
    *,
    correction=0,
    mean=None,
    bounds=(None, None),
    dtype=None,
    mask=None,
    weights=None,
    initial=None,
    min_count=0,
    ord=2,
):
    """Checks the dtype and every value of a result. The other arrays broadcast to `x`."""
    x, found = np.asarray(x), np.asarray(found)
    is_promoted = (weights is not None or min_count > 0) and x.dtype.kind in "biu"
    natural = result_dtype(op, np.dtype("f8") if is_promoted else x.dtype)
    assert found.dtype == (natural if dtype is None else dtype)
    if found.dtype.kind == "c":
        numbers = ~np.isnan(x) if op.startswith("nan") else True
        mask = numbers if mask is None else mask & numbers
        options = {"mask": mask, "weights": weights, "min_count": min_count}
        for part in (np.real, np.imag):
            assert_contract(op, part(found), part(x), axis, dtype=found.real.dtype, **options)
        return
    lows, highs = (None if bound is None else np.array(bound, object) for bound in bounds)
    rows = terms_of(x, axis, mask, weights, mean=mean, lows=lows, highs=highs)
    with np.errstate(invalid="ignore"):
        results = found.astype("f8") if is_float(found.dtype) else found
    results = results.view("u1") if found.dtype == bool else results
    for index, (result, row) in enumerate(zip(results.ravel().tolist(), rows, strict=True)):
        where = f"{op} of {x.dtype}{x.shape}, strides {x.strides}, axis {axis}, output {index}"
        values = row["values"]
        count = sum(not cmath.isnan(value) for value in values)
        if op in EXTREMES:
            assert repr(result) == extreme(op, values + [initial] * (initial is not None)), where
        elif op in INDICES:
            assert result == first_index(op, values, row["indices"]), where
        elif op == "nancount":
            assert result == count, where
        elif found.dtype == bool:
            assert result == logic(op, values, row.get("lows"), row.get("highs")), where
        elif not is_float(found.dtype):
            assert result == sum(values), where
        else:
            factors = row.get("weights")
            if ord != 2:
                wanted = norm_of_order(values, ord)
            elif count < min_count:
                wanted = math.nan
            else:
                wanted = exact(op, values, correction, row.get("mean"), factors)
            if op in SPREADS and wanted == 0:
                assert result == 0, where
            slack = (1 + (weights is not None)) * (1 + (op in SPREADS and x.dtype.kind == "c"))
            # The bound is the looser of the input's and the result's.
            judges = [found.dtype, natural] if is_float(natural) else [found.dtype]
            assert any(
                error_in_ulp(result, wanted, judge)
                <= slack * allowed_ulp(op, values, wanted, judge, factors)
                for judge in judges
            ), f"{where}: {result!r}, from {values[:8]}"


def assert_standardized(found, x, axis=None, *, correction=0, eps=0, mask=None, dtype=None):
    """Within 1 ulp, or 8 in float64, of the exact value or of 1, whichever is larger."""
    x, found = np.asarray(x), np.asarray(found)
    natural = result_dtype("std", x.dtype)
    assert (found.shape, found.dtype) == (x.shape, natural if dtype is None else dtype)
    judge = max(found.dtype, natural, key=lambda each: ml_dtypes.finfo(each).eps)
    rows = zip(slices(found, axis), slices(x, axis), terms_of(x, axis, mask), strict=True)
    for results, values, row in rows:
        where = f"{x.dtype}{x.shape}, strides {x.strides}, axis {axis}, from {values[:8]}"
        variance = exact("nanvar", row["values"], correction)
        if isinstance(variance, float):
            assert all(map(math.isnan, results)), where
            continue
        mean, deviation = exact("nanmean", row["values"]), root(variance + Fraction(eps))
        for result, value in zip(results, values, strict=True):
            if not math.isfinite(value):
                assert repr(result) == repr(value * bool(deviation)), where
                continue
            wanted = (Fraction(value) - mean) / deviation if deviation else Fraction(0)
            error = error_in_ulp(result, wanted, found.dtype) * ulp(wanted, found.dtype)
            allowed = (8 if judge.itemsize == 8 else 1) * ulp(max(abs(wanted), Fraction(1)), judge)
            assert error <= max(allowed, ulp(wanted, found.dtype)), f"{where}: {result} for {value}"

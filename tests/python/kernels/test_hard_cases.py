"""Inputs on which established libraries have failed their users, and their whole kinds."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import samples
from reference import FLOATS, assert_contract, bfloat16

import axisfold as af

f16, f32, f64 = np.float16, np.float32, np.float64
inf, nan = math.inf, math.nan

# The operator, a function that makes the input, the options, and the right value.
REPORTED = {
    # A narrow running sum loses its addends.
    "long mean": ("mean", lambda: np.full((2**24, 2), 3, f32), {"axis": 0}, [3, 3]),
    "long columns": (
        "std",
        lambda: np.tile(f32([[700, 9], [701, 9]]), (400_000, 1)),
        {"axis": 0},
        [0.5, 0],
    ),
    "temperatures": ("std", lambda: np.tile(f32([287.5, 288.5]), 2_000_000), {}, 0.5),
    "long norm": ("norm", lambda: np.full(2**25, 0.3, f32), {}, 1737.7857),
    # The mean is large beside the spread.
    "constant": ("var", lambda: np.full(1001, 1e15 / 7), {}, 0),
    "last float32 bit": ("var", lambda: f32([2**24 - 1, 2**24 - 2, 2**24 - 2]), {}, 2 / 9),
    "last float64 bit": ("var", lambda: 2.0**52 + f64([0, 1, 1]), {}, 2 / 9),
    "batch variance": ("var", lambda: f32([5000.25, 5000.5, 5001]), {}, 7 / 72),
    # An intermediate leaves the range.
    "float16 sum of squares": ("var", lambda: np.tile(f16([-2, 2]), 20_000), {}, 4),
    "float16 variance": ("std", lambda: f16([-300, 300]), {}, 300),
    "float32 variance": ("std", lambda: f32([-3e25, 3e25]), {}, 3e25),
    "float64 variance": ("std", lambda: f64([-3e200, 3e200]), {}, 3e200),
    "large norm": ("norm", lambda: f64([5e180, 12e180]), {}, 1.3e181),
    "small norm": ("norm", lambda: f32([5e-25, 12e-25]), {}, 1.3e-24),
    "infinite norm": ("norm", lambda: f64([inf, 2, -inf]), {}, inf),
    "NaN beside infinity": ("norm", lambda: f64([inf, nan]), {}, nan),
    # Meaning at the edges.
    "sum of no axes": (
        "sum",
        lambda: np.arange(6.0).reshape(2, 3),
        {"axis": ()},
        [[0, 1, 2], [3, 4, 5]],
    ),
    "var of no axes": ("var", lambda: np.arange(6.0).reshape(2, 3), {"axis": ()}, np.zeros((2, 3))),
    "correction past the count": ("var", lambda: f64([1, 4]), {"correction": 3}, inf),
    "zero over zero": ("var", lambda: f64([4, 4]), {"correction": 2}, nan),
    "bool bytes above 1": ("all", lambda: np.tile(np.uint8([2, 4, 128]), 100).view(bool), {}, True),
    "any of uint8": ("any", lambda: np.uint8([7, 0]), {}, True),
    # Arrays as people have them.
    "reversed": ("var", lambda: np.arange(5.0)[::-1], {}, 2),
    "big-endian": ("sum", lambda: np.arange(5, dtype=">f4"), {}, 10),
    "packed record": ("var", lambda: np.zeros(5, "u1,f8")["f1"], {}, 0),
    "sines": ("sum", lambda: np.sin(np.arange(10**6)).astype(f32), {}, 0.23289195),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported_case(case):
    op, make, options, right = REPORTED[case]
    found = getattr(af, op)(make(), **options)
    right = np.asarray(right, found.dtype)
    assert found.shape == right.shape
    if found.dtype == bool or not np.isfinite(right).all() or not right.any():
        np.testing.assert_array_equal(found, right)
    else:
        np.testing.assert_array_max_ulp(found, right, 1)


def test_channels_last_statistics():
    x = np.tile(f32([700, 700, 701, 701]), 2**19).reshape(1, 1024, 1024, 2).transpose(0, 3, 1, 2)
    var, mean = af.var_mean(x, (0, 2, 3))
    assert var.tolist() == [0.25, 0.25]
    assert mean.tolist() == [700.5, 700.5]


def assert_in_every_loop(ops, column):
    """Each output of each loop gets the same terms, so one exact answer judges them all."""
    layouts = [
        (np.ascontiguousarray(np.moveaxis(np.tile(column, (outputs, 1)), 1, axis)), axis)
        for outputs, axis in ((1, 1), (5, 1), (130, 1), (3, 0), (67, 0))
        if outputs * len(column) <= 2**21
    ]
    for op in ops:
        found = np.concatenate([getattr(af, op)(x, axis) for x, axis in layouts])
        for result in np.unique(found.view(f"u{found.itemsize}")).view(found.dtype):
            assert_contract(op, result, column)


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("i2"), np.dtype("i8")], ids=str)
@pytest.mark.parametrize("kind", samples.KINDS)
def test_each_kind_of_hard_data_across_tiles(rng, dtype, kind):
    for terms in (3, 255, 2049, 16385):
        assert_in_every_loop(
            ["mean", "std", "nanvar", "norm"], samples.values(rng, (terms,), dtype, kind)
        )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("at", [0, -1])
def test_an_outlier_in_four_million(dtype, at):
    base, outlier, count = np.array(0.1, dtype).item(), 1e6, 2**22
    x = np.full(count, base, dtype)
    x[at] = outlier
    right = np.array((Fraction(outlier) - Fraction(base)) ** 2 * (count - 1) / count**2, dtype)
    np.testing.assert_array_max_ulp(af.var(x), right, 1 if dtype == "f4" else 3)


@pytest.mark.parametrize(
    ("offset", "dtype"), [(2.0**52, "f8"), (2**62, "i8"), (2**63 + 2**62, "u8")]
)
def test_a_step_in_the_last_bit_survives_hundreds_of_merges(offset, dtype):
    count, low = 3_000_017, 1_000_003
    x = np.full(count, offset, dtype) + (np.arange(count) >= low).astype(dtype)
    np.testing.assert_array_max_ulp(af.var(x), f64(low * (count - low) / count**2), 2)


@pytest.mark.parametrize("dtype", [np.dtype("f2"), bfloat16], ids=str)
@pytest.mark.parametrize("mean", [0, 1, 1.4, 2.6, 40])
def test_16_bit_data_with_one_sided_rounding_errors(dtype, mean):
    # Repeated values round the same way at every step, which is the worst case for float32 sums.
    for spread in (0.977, 1.013, 1.41):
        column = np.tile([mean - spread, mean + spread, mean + spread], 10_000).astype(dtype)
        assert_in_every_loop(["var", "norm"], column)


@pytest.mark.parametrize("dtype", [np.dtype("f2"), bfloat16], ids=str)
def test_16_bit_results_round_once_to_even(dtype):
    eps = float(ml_dtypes.finfo(dtype).eps)
    big, tiny = 1024.0, 2.0**-20
    assert af.sum(np.array([big, big * eps / 2], dtype)) == big
    assert af.sum(np.array([big + big * eps, big * eps / 2], dtype)) == big + 2 * big * eps
    # Rounding to float32 first would lose the last term, and leave a tie.
    assert af.sum(np.array([big, big * eps / 2, tiny], dtype)) == big + big * eps
    assert af.mean(np.array([1, 1 + eps] * 3, dtype)) == 1
    assert af.mean(np.array([1 + eps, 1 + 2 * eps] * 49, dtype)) == 1 + 2 * eps


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("special", [nan, inf, -inf])
def test_a_special_value_in_any_lane_touches_only_its_own_output(dtype, special):
    for terms in (3, 17, 67):
        x = np.ones((2 * terms, terms), dtype)
        x[2 * np.arange(terms), np.arange(terms)] = special
        for layout, axis in ((x, 1), (np.ascontiguousarray(x.T), 0)):
            for op in (
                "all",
                "all_finite",
                "sum",
                "var",
                "norm",
                "nanmean",
                "nanstd",
                "min",
                "max",
            ):
                assert_contract(op, getattr(af, op)(layout, axis), layout, axis)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("terms", [*range(2, 13), 31, 32])
def test_hard_data_in_some_of_many_short_rows(rng, dtype, terms):
    for kind in [*samples.KINDS, "zeros"]:
        x = samples.values(rng, (19, terms), dtype)
        for row in rng.integers(len(x), size=4):
            x[row] = 0 if kind == "zeros" else samples.values(rng, (terms,), dtype, kind)
        for op in ("var", "std", "norm", "mean"):
            assert_contract(op, getattr(af, op)(x, 1), x, 1)
        columns = x.T.copy()
        assert_contract("std", af.std(columns, 0, ddof=1), columns, 0, correction=1)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize("correction", [-(2.0**300), 0.1, 2.9999])
def test_unusual_corrections(rng, dtype, correction):
    for kind in samples.KINDS:
        x = samples.values(rng, (19, 3), dtype, kind)
        for op in ("var", "std"):
            found = getattr(af, op)(x, 1, correction=correction)
            assert_contract(op, found, x, 1, correction=correction)


@pytest.mark.parametrize("correction", [-(2.0**300), -(2.0**200), -(2.0**63), -(2.0**61)])
def test_a_huge_divisor_does_not_underflow_a_deviation(correction):
    for exponent in (-1022, -700, -400, -349, -300, 0, 449, 1022):
        x = np.ldexp([1, 1 + 2.0**-52], exponent)
        for op in ("var", "std"):
            assert_contract(op, getattr(af, op)(x, correction=correction), x, correction=correction)
        assert_contract("std", af.Moments().update(x).std(correction), x, correction=correction)
        assert_contract(
            "std", af.std(x, mean=x[0], correction=correction), x, mean=x[0], correction=correction
        )


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4", "f8"])
@pytest.mark.parametrize("kind", ["normal", "offset", "last bit", "outlier first", "cancelling"])
def test_asking_for_the_mean_too_changes_no_bit_of_the_spread(rng, dtype, kind):
    for shape in [(3000, 3), (300, 8), (300, 11), (300, 100), (3, 40_000)]:
        x = samples.values(rng, shape, dtype, kind)
        for axis in (0, 1):
            np.testing.assert_array_equal(af.var_mean(x, axis)[0], af.var(x, axis))
            np.testing.assert_array_equal(af.std_mean(x, axis, ddof=1)[0], af.std(x, axis, ddof=1))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_mean_whose_square_vanishes_still_differs_from_zero(dtype):
    x = np.zeros((2, 3), dtype)
    for mean in (np.float64([[5e-324], [0]]), np.float64([[0, -1e-200, 0], [0, 0, 0]])):
        np.testing.assert_array_equal(
            af.var(x, 1, mean=mean, correction=3), np.array([inf, nan], dtype)
        )
        assert_contract("std", af.std(x, 1, mean=mean), x, 1, mean=mean)


def test_a_fractional_correction_adds_no_rounding():
    for correction in np.linspace(0.01, 0.99, 99).tolist():
        assert af.var([-3.0, 0, 3], correction=correction) == float(18 / (3 - Fraction(correction)))


SCALES = [0, 1e-320, 1e-160, 1e-125, 1, 1e125, 1e160, 1e304]


@pytest.mark.parametrize("head", [*SCALES, inf, nan])
@pytest.mark.parametrize(("terms", "misleading"), [(1100, 20), (60, 1), (13, 1)])
def test_a_tile_whose_first_terms_mislead_about_its_scale(rng, head, terms, misleading):
    for rest in SCALES:
        column = rng.uniform(1, 2, terms) * np.where(np.arange(terms) < misleading, head, rest)
        assert_in_every_loop(["sum", "mean", "std", "norm"], column)


@pytest.mark.parametrize("last", [inf, -inf, nan])
def test_a_special_value_after_terms_that_overflow(last):
    for terms in (5, 1100):
        column = np.append(np.full(terms, 1.7e308), last)
        assert_in_every_loop(["sum", "mean", "std", "norm"], column)


@pytest.mark.parametrize("dtype", [f16, bfloat16, f64], ids=str)
@pytest.mark.parametrize("special", [nan, inf, -inf])
@pytest.mark.parametrize("terms", [5, 70])
def test_a_special_value_does_not_excuse_the_outputs_beside_it(rng, dtype, special, terms):
    for kind in samples.KINDS:
        x = samples.values(rng, (20, terms), dtype, kind)
        x[0, 0] = x[7, -1] = special
        for layout, axis in ((x, 1), (x.T.copy(), 0)):
            for op in ("sum", "mean", "var", "std", "norm"):
                assert_contract(op, getattr(af, op)(layout, axis), layout, axis)
            assert_contract("mean", af.var_mean(layout, axis)[1], layout, axis)


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
def test_no_terms_over_the_least_divisor_have_no_variance(dtype):
    x = np.ones((2, 3), dtype)
    assert af.var(x, 1, correction=-5e-324, where=False).tolist() == [0, 0]
    assert af.std(x[:, :0], 1, correction=-5e-324).tolist() == [0, 0]
    weights = np.float64([[0, 0, 0], [1e300, 1, 0]])
    for correction in (-5e-324, -1):
        assert af.var(x, 1, correction=correction, weights=weights).tolist() == [0, 0]


@pytest.mark.parametrize("dtype", ["c8", "c16", ">c16"])
@pytest.mark.parametrize("odd", [complex(inf, nan), complex(nan, -inf)])
@pytest.mark.parametrize("size", [2, 1000])
def test_an_infinite_part_makes_a_modulus_infinite_even_beside_nan(dtype, odd, size):
    x = np.ones((3, size), dtype)
    x[:2, 0], x[1, -1] = odd, complex(1, nan)
    for order in 1, inf:
        wanted = [inf, nan, size if order == 1 else 1]
        np.testing.assert_array_equal(np.linalg.norm(x, order, 1), wanted)
        np.testing.assert_array_equal(af.norm(x, 1, ord=order), wanted)
        np.testing.assert_array_equal(af.norm(x.T.copy(), 0, ord=order), wanted)
        assert af.norm(x[0], ord=order, where=np.arange(size) < 2) == inf
    # To NumPy and to BLAS, the Euclidean norm is one of the parts. And the number is still a NaN.
    assert np.isnan(af.norm(x[0]))
    assert af.nancount(x, 1).tolist() == (~np.isnan(x)).sum(1).tolist()
    assert af.allnan(x[0, :1])
    assert af.all(x[0])


def test_tiles_of_different_scales_merge():
    for scales in (
        [1e-300, 0, 1e-300],
        [0, 1e-300, 1],
        [1e300, 1e-300, 1],
        [1e-160, 1e-100, 1e150],
    ):
        column = np.concatenate([scale * np.linspace(-1, 2, 17000) for scale in scales])
        for op in ("sum", "std", "norm"):
            assert_contract(op, getattr(af, op)(column), column)


def test_integers_whose_sum_overflows_have_their_other_statistics():
    x = np.full(3, 2**63 - 1)
    with pytest.raises(OverflowError):
        af.sum(x)
    assert af.sum(x, dtype=f64) == 3.0 * 2**63
    assert af.mean(x) == 2.0**63
    assert af.var(np.array([0, 2**64 - 1], "u8")) == 2.0**126


@pytest.mark.parametrize("op", ["var", "std", "nanvar", "nanstd"])
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_a_constant_complex_part_over_a_divisor_of_zero(op, dtype):
    rows = [[1, 2], [1j, 2j], [1 + 1j, 2 + 2j], [1j, 1j], [1j, np.nan], [1j, np.inf]]
    x = np.array(rows, dtype)
    wanted = 6 * [np.nan] if op.startswith("nan") else 3 * [np.inf] + 3 * [np.nan]
    np.testing.assert_array_equal(getattr(af, op)(x, axis=1, ddof=2), wanted)


@pytest.mark.parametrize("largest", [2.0**-1070, 2.0**-1022, 2.0**-1019])
def test_subnormals_of_both_signs_are_scaled_exactly(rng, largest):
    column = np.append(rng.uniform(-1, 1, 300) * largest, [0.0, -0.0, largest, -largest])
    assert_in_every_loop(["std", "norm"], column)


@pytest.mark.parametrize("dtype", ["i2", "u2"])
@pytest.mark.parametrize("end", ["min", "max"])
def test_a_full_tile_of_16_bit_integers_at_their_limit(dtype, end):
    limit = getattr(np.iinfo(dtype), end)
    x = np.full(2**15, limit, dtype)
    assert af.var_mean(x) == (0, limit)
    x[77] ^= 1
    assert af.var(x) == af.var(np.tile(x, 3)) == (2**15 - 1) / 2**30

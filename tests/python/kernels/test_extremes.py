"""What is particular to the extremes. The other files here test them beside every operator."""

import ml_dtypes
import numpy as np
import pytest
import samples
from reference import FLOATS, INTEGERS, assert_contract

import axisfold as af


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("loop", samples.LOOPS)
def test_one_zero_of_the_other_sign_decides(rng, dtype, loop):
    for op, usual in (("min", 0.0), ("max", -0.0)):
        x, axis = samples.in_loop(
            loop, 300, lambda shape, usual=usual: np.full(shape, usual, dtype)
        )
        for at in rng.integers(x.size, size=4):
            x.flat[at] = -usual
            assert_contract(op, getattr(af, op)(x, axis), x, axis)
            assert_contract(op, getattr(af.describe(x, axis), op), x, axis)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("loop", samples.LOOPS)
def test_describe_signs_a_zero_by_the_numbers_alone(rng, dtype, loop):
    for op, values in (("min", [0.0, 1.7, -np.nan]), ("max", [-0.0, -1.7, np.nan])):
        x, axis = samples.in_loop(
            loop, 300, lambda shape, values=values: rng.choice(values, shape).astype(dtype)
        )
        assert_contract(f"nan{op}", getattr(af.describe(x, axis), op), x, axis)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("op", ["min", "max"])
def test_every_kind_of_nan_propagates_or_is_skipped(op, dtype):
    word = np.dtype(f"u{dtype.itemsize}")
    infinity, sign = int(np.array(np.inf, dtype).view(word)), 1 << 8 * dtype.itemsize - 1
    for bits in (infinity + 1, sign - 1, sign + infinity + 1, 2 * sign - 1):
        x = np.array([-np.inf, 0, np.inf], dtype)
        x.view(word)[1] = bits
        assert np.isnan(getattr(af, op)(x))
        assert getattr(af, f"arg{op}")(x) == 1
        assert getattr(af, f"nan{op}")(x) == x[0 if op == "min" else 2]
        assert getattr(af, f"nanarg{op}")(x) == (0 if op == "min" else 2)
        assert np.isnan(getattr(af, f"nan{op}")(x[1:2]))
        assert (af.nancount(x), af.anynan(x), af.allnan(x[1:2])) == (2, True, True)
    assert np.isnan(getattr(af, op)(np.ones(3, dtype), initial=np.nan))


@pytest.mark.parametrize("dtype", INTEGERS[1:], ids=str)
def test_integers_are_exact_at_both_ends(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([[low + 1, high - 1], [low, high]], dtype)
    assert af.min(x, 0).tolist() == [low, high - 1]
    assert af.max(x, 0).tolist() == [low + 1, high]
    assert (af.min(x[:0], initial=high), af.max(x[:0], initial=low)) == (high, low)
    assert af.max(x[0], initial=np.array(high, dtype)) == high
    for wrong in (low - 1 if low > -(2**63) else -(2**64), high + 1, 0.5, np.inf, np.nan):
        out = np.array(7, dtype)
        with pytest.raises(ValueError, match=f"initial is .*{dtype} cannot hold"):
            af.min(x, initial=wrong, out=out)
        assert out == 7


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_initial_is_rounded_to_a_float_dtype(dtype):
    x = np.array([[3, -1], [2, -2]], dtype)
    np.testing.assert_array_equal(af.min(x, 0, initial=0.1), np.array([0.1, -2], dtype))
    assert af.max(x, initial=np.inf) == np.inf
    assert af.min(x[:0], initial=float(ml_dtypes.finfo(dtype).smallest_subnormal)) > 0


def test_any_true_byte_gives_a_plain_true():
    x = np.uint8([[2, 255], [128, 0]]).view(bool)
    assert af.min(x, 1).view("u1").tolist() == [1, 0]
    assert af.max(x, 1).view("u1").tolist() == [1, 1]
    assert af.max(x[:0], initial=False) is np.False_


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="out has dtype float64, but must be int64"):
        af.min([1, 2], out=np.zeros(()))
    with pytest.raises(TypeError, match="complex128"):
        af.max([1j])
    with pytest.raises(TypeError, match="initial must be a real number, not 'a'"):
        af.max([1], initial="a")


def test_a_star_import_leaves_pythons_own():
    names = {}
    exec("from axisfold import *\nfound = min(3, 2), max(3, 2)", names)
    assert names["found"] == (2, 3)

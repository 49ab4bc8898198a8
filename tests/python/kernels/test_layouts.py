"""Every element is counted once, for the right output, whatever the shape and the strides."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest
import samples
from reference import (
    COMPLEX,
    EXTREMES,
    INDICES,
    REALS,
    SEVERAL_RESULTS,
    SINGLE_RESULT,
    assert_contract,
    is_float,
    result_dtype,
)

import axisfold as af


def assert_close(found, wanted, where):
    """`wanted` is within 1.5 float64 ulp of the exact value."""
    found = np.asarray(found)
    assert found.shape == np.shape(wanted), where
    if not is_float(found.dtype):
        assert (found == wanted).all(), where
        return
    assert (np.isnan(found) == np.isnan(wanted)).all(), where
    found, wanted = found[~np.isnan(found)], np.asarray(wanted)[~np.isnan(wanted)]
    info = ml_dtypes.finfo(found.dtype)
    error = np.abs(
        np.minimum(found.astype("f8"), float(info.max)) - np.minimum(wanted, float(info.max))
    )
    assert (error <= (4 if info.bits == 64 else 1) * float(info.eps) * wanted).all(), where


def check_rare_elements(x, axis, where):
    """Marks an element in about half of the outputs, which each of these must notice or skip."""
    y = samples.copy_in_same_layout(x)
    outputs = x.sum(axis, where=False).size
    rare = np.zeros(x.size, bool)
    rare[np.random.default_rng(x.size).integers(x.size, size=outputs // 2 + 1)] = True
    rare = rare.reshape(x.shape)
    for value, ops in ((0, ["all", "min"]), (127, ["max"])):
        np.copyto(y, y.dtype.type(value), where=rare)
        for op in ops:
            assert_close(
                getattr(af, op)(y, axis), getattr(y.astype("i8"), op)(axis), f"{op} of {where}"
            )
    if not is_float(x.dtype):
        return
    np.copyto(y, y.dtype.type(np.nan), where=rare)
    kept = ~np.isnan(y)
    whole = np.where(kept, x, 0).astype("i8")
    count, total, squares = kept.sum(axis), whole.sum(axis), (whole * whole).sum(axis)
    with np.errstate(invalid="ignore"):
        mean, var = total / count, (count * squares - total * total) / count**2
    wanted = {"all_finite": kept.all(axis), "nanmean": mean, "nanvar": var, "nanstd": np.sqrt(var)}
    wanted["min"] = np.where(kept.all(axis), whole.min(axis), np.nan)
    wanted |= {"nansum": total, "nancount": count, "anynan": ~kept.all(axis), "allnan": count == 0}
    for op, filler in (("min", 999), ("max", -1)):
        extremes = getattr(np.where(kept, whole, filler), op)(axis)
        wanted[f"nan{op}"] = np.where(count > 0, extremes, np.nan)
    for op, values in wanted.items():
        assert_close(getattr(af, op)(y, axis), values, f"{op} with NaN of {where}")
    for op, found in zip(SEVERAL_RESULTS["describe"], af.describe(y, axis), strict=True):
        assert_close(found, wanted[op], f"describe's {op} with NaN of {where}")


def check_every_operator(x, axis):
    """For small integers, whose sums and sums of squares NumPy's int64 holds exactly."""
    where = f"{x.dtype}{x.shape}, strides {x.strides}, axis {axis}"
    if x.dtype.kind == "c":
        squares = (x.real.astype("i8") ** 2 + x.imag.astype("i8") ** 2).sum(axis)
        assert_close(af.norm(x, axis), np.sqrt(squares), where)
        real, imag = x.real.astype("i8").sum(axis), x.imag.astype("i8").sum(axis)
        count = x.size // real.size
        assert_close(af.nansum(x, axis), real + 1j * imag, where)
        assert_close(af.var(x, axis), (count * squares - real**2 - imag**2) / count**2, where)
        return
    whole = x.astype("i8")
    total, squares = whole.sum(axis), (whole * whole).sum(axis)
    count = whole.size // max(total.size, 1)
    mean, var = total / count, (count * squares - total * total) / count**2
    wanted = {"sum": total, "mean": mean, "nanmean": mean, "norm": np.sqrt(squares)}
    wanted |= {"var": var, "nanvar": var, "std": np.sqrt(var), "nanstd": np.sqrt(var)}
    wanted |= {"all": whole.all(axis), "any": whole.any(axis), "min": whole.min(axis)}
    wanted |= {"all_finite": np.ones(total.shape, bool)}
    check_rare_elements(x, axis, where)
    for op, values in wanted.items():
        found = getattr(af, op)(x, axis)
        assert found.dtype == result_dtype(op, x.dtype)
        assert_close(found, values, f"{op} of {where}")
    for op, spread in (("var_mean", var), ("std_mean", np.sqrt(var))):
        for found, values in zip(getattr(af, op)(x, axis), (spread, mean), strict=True):
            assert_close(found, values, f"{op} of {where}")
    assert_close(af.all_between(x, 1, 125, axis), ((whole >= 1) & (whole <= 125)).all(axis), where)
    highs = np.arange(x.shape[-1], dtype="f4") % 3 + 124
    assert_close(af.all_between(x, 0, highs, axis), (whole <= highs).all(axis), where)
    assert_close(af.norm(x, axis, ord=np.inf), whole.max(axis), where)
    for centers in (whole.min(axis, keepdims=True), np.flip(whole)):
        about = ((whole - centers) ** 2).sum(axis) / count
        assert_close(af.var(x, axis, mean=centers.astype(x.dtype)), about, f"mean= of {where}")


def sample(rng, shape, dtype):
    x = samples.small_integers(rng, shape, dtype)
    return x + 1j * np.flip(x) if x.dtype.kind == "c" else x


@pytest.mark.parametrize("dtype", REALS + COMPLEX, ids=str)
def test_all_axis_subsets_of_all_transposes(rng, dtype):
    shapes = [(2, 3, width) for width in (3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65)]
    for shape in [*shapes, (65, 2, 3), (17, 16, 5), (3, 1, 17, 5)]:
        x = sample(rng, shape, dtype)
        for order in itertools.permutations(range(x.ndim)):
            for axes in samples.axis_subsets(x.ndim):
                check_every_operator(x.transpose(order), axes)


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "f4", "f8"])
def test_every_inner_size_kept_and_reduced(rng, dtype):
    for inner in range(1, 131):
        x = sample(rng, (131, inner), dtype)
        check_every_operator(x, 0)
        check_every_operator(x, 1)
        check_every_operator(sample(rng, (131, 2, inner // 4 + 1), dtype), 1)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "f2", "f4", "f8", "i8", "c8"])
@pytest.mark.parametrize("loop", samples.LOOPS)
def test_lengths_on_both_sides_of_tile_and_task_boundaries(rng, dtype, loop):
    # Most limits on a tile or a task are powers of two.
    longest = 13 if loop == "columns" else 17
    for terms in (2**power + step for power in range(8, longest + 1) for step in (-1, 0, 1)):
        check_every_operator(*samples.in_loop(loop, terms, lambda shape: sample(rng, shape, dtype)))


@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "f8"])
def test_random_layouts_of_many_tiles(rng, dtype):
    for _ in range(40):
        shape = list(rng.choice([2, 3, 5, 12, 19, 40, 70, 300], rng.integers(2, 7)))
        while math.prod(shape) > 300_000:
            shape[rng.integers(len(shape))] = 2
        shape[rng.integers(len(shape))] *= 300_000 // math.prod(shape)
        axes = tuple(a for a in range(len(shape)) if rng.random() < 0.5)
        x = sample(rng, shape, dtype)
        check_every_operator(samples.relaid(rng, x) if rng.random() < 0.5 else x, axes)


@pytest.mark.parametrize("dtype", ["?", "f2", "f4", "f8"])
@pytest.mark.parametrize("loop", samples.LOOPS)
def test_one_element_anywhere_decides_its_own_output(rng, dtype, loop):
    for terms in (130, 1000, 9000 if loop == "columns" else 300_000):
        ones, axis = samples.in_loop(loop, terms, lambda shape: np.ones(shape, dtype))
        zeros, _ = samples.in_loop(loop, terms, lambda shape: np.zeros(shape, dtype))
        shape, size = ones.shape, ones.size
        for at in [*range(0, 70, 3), *range(size - 70, size), *rng.integers(size, size=20)]:
            index = np.unravel_index(at, shape)
            reduced = range(len(shape)) if axis is None else np.atleast_1d(axis)
            ones[index], zeros[index] = 0, 1
            found_all, found_any = af.all(ones, axis), af.any(zeros, axis)
            ones[index], zeros[index] = 1, 0
            wanted = np.zeros(found_all.shape, bool)
            wanted[tuple(i for a, i in enumerate(index) if a not in reduced)] = True
            assert (found_all == ~wanted).all(), (shape, at)
            assert (found_any == wanted).all(), (shape, at)


@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "f8"])
def test_broadcast_input(rng, dtype):
    for base in [(1, 1, 1), (1, 70, 1), (40, 1, 5), (1, 1, 5)]:
        x = np.broadcast_to(sample(rng, base, dtype), (40, 70, 5))
        for axes in samples.axis_subsets(3):
            check_every_operator(x, axes)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", ">f8"])
@pytest.mark.parametrize("shape", [(3, 5), (700, 300), (70, 9001)], ids=str)
def test_a_strided_line_that_is_broadcast(rng, dtype, shape):
    base = sample(rng, (shape[0], 2 * shape[1]), dtype)
    for line in (base[:, :1], base[:1, ::2]):
        for axes in samples.axis_subsets(2):
            check_every_operator(np.broadcast_to(line, shape), axes)


@pytest.mark.parametrize("op", [*SINGLE_RESULT, *INDICES])
@pytest.mark.parametrize("base", [(1, 9, 1, 40, 1, 3), (1, 1, 1, 40, 1, 1), (4, 9, 5, 40, 1, 3)])
def test_outputs_that_a_broadcast_repeats(rng, op, base):
    x = np.broadcast_to(sample(rng, base, "f4"), (4, 9, 5, 40, 2, 3))
    dtype = getattr(af, op)(x, 3).dtype
    for out in (
        np.full((4, 9, 5, 2, 3), 111, dtype),
        np.full((3, 2, 5, 9, 8), 111, dtype.newbyteorder()).T[::-2],
    ):
        assert_contract(op, getattr(af, op)(x, 3, out=out).astype(dtype), x, 3)


@pytest.mark.parametrize("role", ["where", "weights", "mean"])
def test_outputs_differ_where_x_repeats_and_another_input_does_not(rng, role):
    x = np.broadcast_to(sample(rng, (1, 1, 50), "f4"), (6, 7, 50))
    other = rng.integers(2, size=(6, 1, 50)).astype(bool if role == "where" else "f4")
    found = af.var(x, 2, **{role: other})
    assert_contract("var", found, x, 2, **{"mask" if role == "where" else role: other})


def test_rank_64_and_long_alternations(rng):
    x = sample(rng, (2, 1, 1, 1) * 16, "f4")
    check_every_operator(x, tuple(range(0, 64, 8)))
    check_every_operator(x, None)
    for dtype in ("?", "f4", "f8"):
        for first in (0, 1):
            check_every_operator(sample(rng, (2, 3) * 7, dtype), tuple(range(first, 14, 2)))


@pytest.mark.parametrize("op", SINGLE_RESULT)
@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_empty_and_rank_0(op, dtype):
    for shape in [(), (0,), (0, 3), (3, 0), (2, 0, 70)]:
        x = np.ones(shape, dtype)
        for axes in samples.axis_subsets(len(shape)):
            if op in EXTREMES + INDICES and any(shape[axis] == 0 for axis in axes):
                with pytest.raises(ValueError, match=f"{op} of zero-size input"):
                    getattr(af, op)(x, axes)
                continue
            found = getattr(af, op)(x, axes)
            assert found.shape == x.sum(axes).shape
            assert_contract(op, found, x, axes)


@pytest.mark.parametrize("op", ["all", "sum", "var"])
@pytest.mark.parametrize("dtype", ["?", "f2", "f4", "f8"])
def test_out_in_any_layout_receives_the_result(rng, op, dtype):
    for shape in [(70, 3, 70), (300, 2, 3), (5, 5000, 3), (200, 70, 2), (4, 0, 3)]:
        x = samples.values(rng, shape, dtype)
        for axes, keepdims in itertools.product([(1,), (2,), (0, 1), ()], (False, True)):
            wanted = getattr(af, op)(x, axes, keepdims=keepdims)
            out = samples.relaid(rng, np.zeros_like(wanted))
            assert getattr(af, op)(x, axes, keepdims=keepdims, out=out) is out
            np.testing.assert_allclose(out, wanted, rtol=4 * 2.0**-52)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8"])
@pytest.mark.parametrize("mean_dtype", ["?", "i1", "f4", "f8"])
def test_a_mean_of_another_dtype_and_layout_across_many_tiles(rng, dtype, mean_dtype):
    for shape in [(700, 900), (40_000, 5), (30, 70, 200)]:
        x, centers = sample(rng, shape, dtype), sample(rng, shape, mean_dtype)
        squares = (x.astype("i8") - centers.astype("i8")) ** 2
        for mean in (centers, np.asfortranarray(centers), samples.relaid(rng, centers)):
            for axis in (0, -1, None):
                found = af.var(x, axis, mean=mean)
                assert_close(
                    found, squares.sum(axis) / (x.size // found.size), (shape, mean.strides, axis)
                )


@pytest.mark.parametrize("shape", [(4, 6, 6), (40, 3, 20)])
def test_small_calls_of_like_layouts_do_not_mix(rng, shape):
    """Each differs from the one before in one thing, and is then repeated on other data."""
    views = [
        lambda x: x,
        lambda x: x.astype(">f4"),
        lambda x: x.astype("i2"),
        lambda x: x.astype("u2"),
        lambda x: x[::-1],
        lambda x: x.reshape(shape[::-1]),
        lambda x: np.asfortranarray(x),
        lambda x: x.repeat(2, -1)[..., ::2],
    ]
    options = [{}, {"dtype": "f8"}, {"dtype": "f2"}, {"keepdims": True}, {"correction": 1}]
    for axis, pair in itertools.product([1, 2, (0, 2)], itertools.combinations(views, 2)):
        for option, view in itertools.product(options, pair * 2):
            for op in ("var", "std"):
                x = view(sample(rng, shape, "f4"))
                found = getattr(af, op)(x, axis, **option)
                wanted = getattr(np, op)(x.astype("f8"), axis, **option | {"dtype": "f8"})
                tolerance = max(np.finfo(found.dtype).eps, 1e-6)
                np.testing.assert_allclose(found, wanted, rtol=tolerance, strict=False)

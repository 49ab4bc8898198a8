"""The moving statistics as a user calls them: arguments, Dask and memory."""

import dask.array as da
import numpy as np
import pytest
from reference import REALS
from window_reference import MOVING, assert_moving

import axisfold as af

X = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize("dtype", REALS, ids=str)
@pytest.mark.parametrize("op", MOVING)
def test_every_dtype_and_an_empty_array(op, dtype):
    function = getattr(af, f"move_{op}")
    x = X.astype(dtype)
    assert_moving(op, function(x, 2), x, 2)
    for axis in (0, 1):
        assert_moving(op, function(x[:0], 2, axis=axis), x[:0], 2, axis=axis)


def test_a_centred_window_is_that_of_pandas():
    assert af.move_sum([1, 2, 4, 8, 16], 4, 1, center=True).tolist() == [3, 7, 15, 30, 28]
    assert af.move_sum([1, 2, 4, 8, 16], 3, 1, center=True).tolist() == [3, 7, 14, 28, 24]


def test_a_window_may_be_far_longer_than_the_axis():
    assert af.move_sum([1, 2, 4], 2**63 - 1, 1).tolist() == [1, 3, 7]
    assert af.move_sum([1, 2, 4], 2**63 - 1, 1, center=True).tolist() == [7, 7, 7]
    assert np.isnan(af.move_sum([1, 2, 4], 4)).all()


def test_a_broadcast_input_and_the_layout_of_the_result():
    for axis in (0, 1):
        x = np.broadcast_to(X[0], (40, 4))
        assert_moving("std", af.move_std(x, 3, 2, axis, ddof=1), x, 3, 2, axis, correction=1)
    assert af.move_mean(X.T, np.int8(2)).flags.f_contiguous


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"window": 0}, ValueError, "window is 0, but must be at least 1"),
        ({"window": -3}, ValueError, "window is -3"),
        ({"window": 2**70}, ValueError, f"window is {2**70}"),
        ({"window": 2.0}, TypeError, "window must be an integer, not 2.0"),
        ({"window": True}, TypeError, "window must be an integer, not True"),
        ({"min_count": 3}, ValueError, "min_count is 3, but must be from 1 to the window of 2"),
        ({"min_count": 0}, ValueError, "min_count is 0"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2 is out of bounds"),
        ({"axis": None}, TypeError, "axis is None, but a window moves along one axis"),
        ({"axis": (0, 1)}, TypeError, r"axis is \(0, 1\)"),
        ({"correction": np.inf}, ValueError, "correction is inf"),
        ({"correction": 1, "ddof": 2}, ValueError, "disagree"),
    ],
)
def test_bad_arguments_raise_at_once(options, error, message, lazy):
    out = None if lazy else np.full(X.shape, 7.0)
    with pytest.raises(error, match=message):
        af.move_var(da.from_array(X, 2) if lazy else X, **{"window": 2} | options, out=out)
    assert lazy or (out == 7).all()


@pytest.mark.parametrize(
    ("x", "out", "error", "message"),
    [
        (X, np.zeros((3, 4), "f4"), TypeError, "out has dtype float32, but must be float64"),
        (X, np.zeros((4, 3)), ValueError, r"out has shape \(4, 3\), but must have \(3, 4\)"),
        (X, X, ValueError, "out overlaps x"),
        (X, np.broadcast_to(0.0, (3, 4)), ValueError, "out is read-only"),
        (X, [0.0], TypeError, "out must be a NumPy array"),
        (X, np.ma.zeros((3, 4)), TypeError, "out is or holds a masked array"),
        (da.from_array(X), np.zeros((3, 4)), TypeError, "out cannot receive it"),
        (X + 1j, None, TypeError, "x has dtype complex128"),
        (np.float32(1), None, np.exceptions.AxisError, "dimension 0"),
    ],
)
def test_bad_arrays(x, out, error, message):
    with pytest.raises(error, match=message):
        af.move_sum(x, 2, out=out)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("window", [1, 2, 7, 30, 50, 51, 200])
def test_dask_chunks_may_be_shorter_than_the_window(rng, window, center):
    x = rng.standard_normal((50, 3)).astype("f4")
    x[rng.random(x.shape) < 0.2] = np.nan
    lazy = da.from_array(x, ((11, 1, 0, 20, 18), 2))
    for op, options in (("std", {"min_count": 1, "correction": 1}), ("count", {})):
        found = getattr(af, f"move_{op}")(lazy, window, axis=-2, center=center, **options)
        computed = found.compute(scheduler="sync")
        assert (found.dtype, found.shape) == (computed.dtype, computed.shape)
        assert_moving(op, computed, x, window, axis=0, center=center, **options)


def test_dask_is_lazy_and_keeps_its_chunks():
    def refuse(block):
        raise AssertionError("computed")

    x = da.zeros((100, 4), chunks=(25, 2)).map_blocks(refuse, meta=np.empty((0, 0)))
    results = [af.move_max(x, window, axis=axis) for window in (2, 3) for axis in (0, 1)]
    assert {result.chunks for result in results} == {x.chunks}
    assert len({result.name for result in results}) == len(results)


def test_dask_needs_to_know_its_chunks():
    x = da.arange(9.0, chunks=3)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        af.move_sum(x[x > 2], 2)
    by_time = af.Window(2, on=np.arange(6))
    for over in (af.Window(2, center=True), by_time, af.Prefix(), af.Decay(alpha=0.5)):
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            af.sum(x[x > 2], over=over)
    whole = x.rechunk(-1)
    assert af.move_sum(whole[whole > 4], 3, 1).compute().tolist() == [5, 11, 18, 21]


def test_scratch_is_within_the_stated_limit(run_python):
    program = """
        import numpy as np, axisfold as af
        x, out = np.ones((2, 7 * 2**20))
        af.move_std(x, 3, out=out)
        before = peak()
        for window in (1024, 10**6):
            for width in (1, 7, 64):
                af.move_std(x.reshape(-1, width), window, 1, 0, out=out.reshape(-1, width))
            print(peak() - before)
    """
    short, long = map(int, run_python(program, OMP_NUM_THREADS="2").split())
    assert short <= 2 * 2**20
    assert long <= 2 * 2**20 + 7 * 2**20 // 4


def test_calls_that_differ_in_one_argument_share_no_plan():
    """A plain array runs on a recent plan, and a call with `out` never does."""
    x = np.array([4, np.nan, 1, 9, 2, 7, 7, 3])
    for _, window, least, center in np.ndindex(2, 3, 3, 2):
        given = {"window": window + 2, "min_count": least or None, "center": center}
        for move in (af.move_mean, af.move_median):
            np.testing.assert_array_equal(move(x, **given), move(x, **given, out=np.empty(8)))
    for method in ("linear", "lower", "higher") * 2:
        for q in (0.3, 0.4):
            assert af.nanquantile(x, q, method=method) == np.nanquantile(x, q, method=method)

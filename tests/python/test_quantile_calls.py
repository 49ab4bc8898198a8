"""Medians and quantiles as a user calls them: arguments, Dask and memory."""

import dask
import dask.array as da
import numpy as np
import pytest

import axisfold as af

X = np.arange(24.0).reshape(2, 3, 4) ** 2


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
@pytest.mark.parametrize("q", [0.25, 1, np.float32(0.5), [0.75], (1, 0, 0.5, 0), np.zeros(0)])
def test_shapes_are_numpys(q, axis, keepdims):
    wanted = np.quantile(X, q, axis, keepdims=keepdims)
    found = af.quantile(X, q, axis, keepdims=keepdims)
    assert type(found) is type(wanted)
    np.testing.assert_array_equal(found, wanted, strict=True)
    out = np.zeros(wanted.shape)
    assert af.nanquantile(X, q, axis, keepdims=keepdims, out=out) is out
    np.testing.assert_array_equal(out, wanted)
    lazy = af.quantile(da.from_array(X, (1, 2, 3)), q, axis, keepdims=keepdims)
    assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_array_equal(lazy.compute(scheduler="sync"), wanted, strict=True)


def test_a_median_is_the_middle_quantile():
    x = np.where(X == 25, np.nan, X)
    np.testing.assert_array_equal(af.median(x, 1, keepdims=True), np.median(x, 1, keepdims=True))
    np.testing.assert_array_equal(af.nanmedian(x, (0, 1)), np.nanmedian(x, (0, 1)))
    assert af.median(3) == 3
    assert af.median(np.broadcast_to(X[0, 0], (70_000, 4))) == 2.5


def test_nothing_to_rank_gives_nan_or_an_error():
    nothing = np.zeros((0, 3), "i4")
    assert np.isnan(af.median(nothing, 0)).tolist() == [True] * 3
    assert np.isnan(af.median(da.from_array(nothing, 2), 0).compute()).tolist() == [True] * 3
    assert af.quantile(nothing, 0.5, 1, method="lower").shape == (0,)
    assert np.isnan(af.median(X, where=False))
    with pytest.raises(ValueError, match=r"has size 0, and a result of dtype int32 cannot be NaN"):
        af.quantile(nothing, 0.5, 0, method="lower")
    out = np.full(2, 7)
    with pytest.raises(ValueError, match="where selects nothing for some output"):
        af.quantile([[1, 2], [3, 4]], 0.5, 0, method="nearest", where=[True, False], out=out)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"q": 90}, ValueError, "q is 90, but must be from 0 to 1"),
        ({"q": [0.5, -0.1]}, ValueError, "q holds -0.1"),
        ({"q": np.nan}, ValueError, "q is nan"),
        ({"q": "0.5"}, TypeError, "q must be a real number or a sequence of them, not '0.5'"),
        ({"q": None}, TypeError, "not None"),
        ({"q": [[0.5]]}, ValueError, r"q has shape \(1, 1\)"),
        ({"method": "cubic"}, ValueError, "method is 'cubic', but must be 'linear'"),
        ({"method": None}, ValueError, "method is None"),
        ({"axis": 3}, np.exceptions.AxisError, "axis 3 is out of bounds"),
        ({"axis": (0, -3)}, ValueError, "axis -3 is repeated"),
        ({"where": X}, TypeError, "where has dtype float64, but must be bool"),
        ({"where": [True] * 3}, ValueError, r"where has shape \(3,\), which does not broadcast"),
        ({"where": X[None] > 0}, ValueError, r"where has shape \(1, 2, 3, 4\)"),
    ],
)
def test_bad_arguments_raise_at_once(options, error, message, lazy):
    out = None if lazy else np.array(7.0)
    with pytest.raises(error, match=message):
        af.quantile(da.from_array(X, 2) if lazy else X, **{"q": 0.5} | options, out=out)
    assert lazy or out == 7


@pytest.mark.parametrize(
    ("x", "out", "error", "message"),
    [
        (X, np.zeros((3, 4), "f4"), TypeError, "out has dtype float32, but must be float64"),
        (X, np.zeros((4, 3)), ValueError, r"out has shape \(4, 3\), but must have \(3, 4\)"),
        (X, X[0], ValueError, "out overlaps x"),
        (X, np.ma.zeros((3, 4)), TypeError, "out is or holds a masked array"),
        (da.from_array(X), np.zeros((3, 4)), TypeError, "out cannot receive it"),
        (X + 1j, None, TypeError, "x has dtype complex128"),
        (np.broadcast_to(np.uint8(1), 2**62), None, ValueError, r"past the limit of 2\^44"),
    ],
    ids=range(7),
)
def test_bad_arrays(x, out, error, message):
    with pytest.raises(error, match=message):
        af.median(x, 0, out=out)


@pytest.mark.parametrize("shape", [(2, 3, 4), (3, 1), (4,), ()])
@pytest.mark.parametrize("axis", [None, 0, (1, 2)])
def test_dask_takes_a_mask_in_other_chunks(rng, axis, shape):
    mask = np.asarray(rng.random(shape) < 0.7)
    wanted = af.quantile(X, [0.2, 0.7], axis, where=mask)
    x = da.from_array(X, (1, 2, 3))
    for where in (mask, da.from_array(mask, 1)):
        found = af.quantile(x, [0.2, 0.7], axis, where=where)
        np.testing.assert_array_equal(found.compute(scheduler="sync"), wanted, strict=True)


def test_dask_is_lazy_and_its_blocks_stay_small():
    def refuse(block):
        raise AssertionError("computed")

    x = da.zeros((1000, 1000), chunks=(10, 500)).map_blocks(refuse, meta=np.empty((0, 0)))
    assert af.median(x, 0).chunks == ((500, 500),)
    with dask.config.set({"array.chunk-size": "800 kB"}):
        assert max(af.median(x, 0).chunks[0]) <= 100
    assert af.median(x, 0).name != af.nanmedian(x, 0).name


def test_dask_needs_to_know_its_chunks():
    x = da.arange(9.0, chunks=3)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        af.median(x[x > 2])


def test_scratch_is_a_few_slices(run_python):
    program = """
        import numpy as np, axisfold as af
        x = np.random.default_rng(0).random(2**24, "f4")
        af.median(x[: 2**20].reshape(-1, 64), 1)
        before = peak()
        for length in (2**24, 2**17, 2**15, 2**10, 2**7):
            af.median(x.reshape(length, -1), 0), af.median(x.reshape(-1, length), 1)
        print(peak() - before)
    """
    assert int(run_python(program, OMP_NUM_THREADS="2")) <= 2**26 // 8

"""Other libraries' conventions: sparse arrays, unset arguments, flushed subnormals, lazy arrays."""

from pathlib import Path

import dask.array as da
import dask_array
import numpy as np
import pytest
import scipy.sparse
import torch
from missing_reference import check_everything, sample
from reference import bfloat16

import axisfold as af


@pytest.mark.parametrize("make", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_sparse_input_is_named(make):
    x = make([[3.0, 0], [0, 4]])
    with pytest.raises(TypeError, match=rf"x is sparse \({make.__name__}\).*pass x\.todense\(\)"):
        af.norm(x)
    with pytest.raises(TypeError, match="weights is sparse"):
        af.sum(np.ones((2, 2)), weights=x)
    assert af.norm(x.todense()) == 5


def test_numpys_no_value_is_the_default():
    x, unset = np.arange(6.0).reshape(2, 3), np._NoValue
    for held in (x, x.tolist(), da.from_array(x)):
        assert af.mean(held, 0, keepdims=unset).shape == (3,)
        assert af.median(held, 0, keepdims=unset, where=unset).shape == (3,)
        assert af.max(held, None, None, unset, unset, unset) == 5
        assert (
            af.var(held, ddof=0, keepdims=unset, where=unset, mean=unset, correction=unset)
            == x.var()
        )
    assert af.sum(x, 0, keepdims=1).shape == af.sum(x, 0, keepdims=np.True_).shape == (1, 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, bfloat16])
def test_subnormal_bounds_while_subnormals_are_flushed(dtype):
    x = np.array([1, 2, 5], f"u{np.dtype(dtype).itemsize}").view(dtype)
    negative = -x
    low, middle, high = x
    assert torch.set_flush_denormal(True)
    try:
        assert af.all_between(x, low, high)
        assert af.all_between(negative, negative[2], negative[0])
        assert not af.all_between(x, middle, high)
        assert not af.all_between(x, [0, 0, 0], middle)
        assert af.all_between(x, [0, 0, 0], high)
        assert af.max(x[:2], initial=high).tobytes() == high.tobytes()
        if dtype is not bfloat16:
            tensor = torch.from_numpy(x)
            assert af.all_between(tensor, tensor[0], tensor[2])
    finally:
        torch.set_flush_denormal(False)


def test_an_array_of_the_dask_array_package_stays_lazy():
    def fail(block):
        raise AssertionError("computed")

    x = dask_array.ones((6, 4), chunks=2).map_blocks(fail, meta=np.empty((0, 0)))
    for result in (
        af.nanvar(x, 0, weights=x),
        *af.minmax(x),
        af.standardize(x, 0),
        af.median(x, 0),
        af.move_mean(x, 3, axis=0),
        af.group_nanmean(x, [0, 1] * 3, 0),
    ):
        assert type(result) is dask_array.Array
    with pytest.raises(
        TypeError, match=r"dask_array, and where one of dask\.array.*where\.compute"
    ):
        af.sum(x, where=da.ones((6, 4), dtype=bool))


def test_every_function_of_the_dask_array_package(rng):
    x, _ = sample(rng, (7, 4), "f4")
    lazy = dask_array.from_array(x, (3, 2))
    check_everything(lazy, x, np.ones(x.shape, bool), 0, rng, can_miss=False)
    # Its optimizer moves slices and new chunks into the graph.
    for call in (
        lambda x: af.nanstd(x, 0),
        lambda x: af.nanargmax(x, 0),
        lambda x: af.nanargmax(x, 1),
        lambda x: af.describe(x, 1).std,
        lambda x: af.nanmean(x, 0, weights=np.arange(7)),
        lambda x: af.standardize(x, 0),
        lambda x: af.move_sum(x, 3, 1, axis=0),
        lambda x: af.nanquantile(x, [0.2, 0.5], 0),
        lambda x: af.group_nanvar(x, np.arange(7) % 3, 0),
    ):
        for index in (np.s_[1:], np.s_[..., 1], np.s_[..., [2, 0]]):
            np.testing.assert_allclose(call(lazy)[index].compute(), call(x)[index], 1e-6)
        np.testing.assert_allclose(call(lazy).rechunk(1).compute(), call(x), 1e-6)
        np.testing.assert_allclose(call((lazy + 0)[::-1].T.T).compute(), call(x[::-1]), 1e-6)


def test_every_function_with_dasks_query_planning(run_python):
    program = f"""
        import sys, dask, numpy as np
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        dask.config.set({{"array.query-planning": True, "scheduler": "synchronous"}})
        import dask.array as da, axisfold as af
        from missing_reference import check_everything, sample
        rng = np.random.default_rng(0)
        x, present = sample(rng, (7, 4), "f4")
        lazy = da.from_array(x, (3, 2))
        check_everything(lazy, x, np.ones(x.shape, bool), 0, rng, can_miss=False)
        masked = da.from_array(np.ma.array(np.int8([[1, 2], [3, 4]]), mask=[[0, 1]] * 2), 1)
        days = da.from_array(np.array([1, 3, 8], "M8[D]"), 2)
        weights = da.from_array(np.ones((3, 1)))
        assert af.sum(da.ones((1, 2, 3)), (2, 0), weights=weights).compute().tolist() == [3, 3]
        print(type(lazy).__module__, af.max(masked, 0)[::-1].compute())
        print(af.mean(days, weights=2).compute())
    """
    found = run_python(program, PYTHONWARNINGS="error::FutureWarning")
    assert found == "dask.array._array_expr._collection [-- 3]\n1970-01-05"

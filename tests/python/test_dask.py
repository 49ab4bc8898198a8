import pickle

import dask
import dask.array as da
import numpy as np
import pytest
import samples
import xarray as xr
from dask.distributed import Client, LocalCluster
from reference import SINGLE_RESULT, assert_contract, lacks_a_value, overflows

import axisfold as af
from axisfold import _core


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def cluster(**options):
    return LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **options
    )


@pytest.mark.parametrize("op", SINGLE_RESULT)
@pytest.mark.parametrize(
    ("dtype", "kind"), [("i8", "offset"), ("f4", "gaps"), ("f8", "near largest"), ("?", "sparse")]
)
def test_every_reduction_over_uneven_and_empty_chunks(rng, op, dtype, kind):
    x = samples.values(rng, (9, 5, 3), dtype, kind)
    lazy = da.from_array(x, ((2, 0, 1, 1, 1, 4), (4, 1), 3))
    for axis, keepdims in [(None, False), (0, False), ((0, -1), True), ((), False)]:
        result = getattr(af, op)(lazy, axis, keepdims=keepdims)
        if lacks_a_value(op, x, axis):
            with pytest.raises(ValueError, match="All-NaN slice"):
                result.compute()
            continue
        if overflows(op, x, axis):
            with pytest.raises(OverflowError):
                result.compute()
            continue
        found = result.compute()
        assert result.shape == found.shape == x.sum(axis, keepdims=keepdims, where=False).shape
        assert result.dtype == found.dtype
        assert_contract(op, found, x, axis)


def test_options(rng):
    x = samples.values(rng, (9, 4), "f4", "offset")
    lazy = da.from_array(x, (2, 3))
    for axis in (None, 0):
        std, mean = dask.compute(*af.std_mean(lazy, axis, ddof=1, dtype="f8"))
        assert_contract("std", std, x, axis, correction=1, dtype="f8")
        assert_contract("mean", mean, x, axis, dtype="f8")
    for mean in (x[:1], x[::-1], 0.5):
        assert_contract("var", af.var(lazy, 0, mean=mean).compute(), x, 0, mean=mean)
    found = af.var(lazy, 0, mean=af.mean(lazy, 0, keepdims=True)).compute()
    assert_contract("var", found, x, 0, mean=af.mean(x, 0, keepdims=True))
    bounds = x.min(), np.median(x)
    assert_contract("all_between", af.all_between(lazy, *bounds, 1).compute(), x, 1, bounds=bounds)
    assert_contract("norm", af.norm(lazy * 1j, 1).compute(), x * 1j, 1)
    assert_contract("mean", af.mean(lazy[lazy > x[0, 0]]).compute(), x[x > x[0, 0]])
    assert af.sum(lazy[0, 0]).compute() == x[0, 0]


@pytest.mark.parametrize("chunks", [(0, 3, 3), (3, 0, 3), (0,) * 5 + (6,), (1,) * 6])
@pytest.mark.parametrize("repeats", [1, 20])
def test_an_empty_chunk_costs_no_bit_of_the_mean(chunks, repeats):
    x = (2**62 + 500 + np.int64([0, 0, 1, 1, 1, 1])).repeat(repeats)
    assert af.var(da.from_array(x, (tuple(size * repeats for size in chunks),))).compute() == 2 / 9


def test_extremes_are_compared_and_not_added():
    lazy = da.from_array(np.int64([3, 5] * 40).reshape(2, 40), (1, 20))
    assert dask.compute(af.max(lazy), af.min(lazy), af.max(lazy, initial=6)) == (5, 3, 6)
    with pytest.raises(ValueError, match="zero-size"):
        af.min(lazy[:0], 0)
    with pytest.raises(ValueError, match="zero-size"):
        af.min(lazy[lazy > 9]).compute()
    assert af.min(lazy[lazy > 9], initial=4).compute() == 4


@pytest.mark.parametrize("steps", [1, 3, (1, 12, 0, 1, 13)])
@pytest.mark.parametrize("op", ["sum", "nanmean", "std_mean", "min", "all_finite"])
def test_wide_chunks_shallow_and_deep(rng, op, steps):
    x = samples.small_integers(rng, (27, 3, 45_000), "f4")
    x[rng.random(x.shape) < 0.01] = np.nan
    with dask.config.set(split_every=4):
        found = getattr(af, op)(da.from_array(x, (steps, -1, -1)), 0)
    np.testing.assert_allclose(
        np.array(dask.compute(found)[0], "f8"), np.array(getattr(af, op)(x, 0), "f8"), rtol=2**-23
    )


def test_wide_chunks_with_a_mean(rng):
    x = samples.small_integers(rng, (4, 3, 45_000), "f8")
    for mean in (x[:1], x[:, :1], x[:1, :, :1], x[::-1]):
        found = af.var(da.from_array(x, (1, -1, -1)), 0, mean=mean).compute()
        np.testing.assert_array_equal(found, af.var(x, 0, mean=mean))


def test_blocks_of_another_dtype_than_promised():
    blocks = [np.ones(50, "f4"), np.full(50, 3, "i1")]
    lazy = da.concatenate([da.from_delayed(dask.delayed(b), (50,), "f8") for b in blocks])
    assert dask.compute(af.var(lazy), af.all(lazy)) == (1, True)
    with pytest.raises(TypeError, match="the result has dtype float64, but must be"):
        af.min(lazy).compute()


def assert_same_on_dask(rng, op, x, *arguments, **options):
    """The call in memory is checked against the exact reference elsewhere."""

    def lazy(array):
        return da.from_array(array, [int(rng.integers(1, n + 1)) for n in array.shape])

    wanted = getattr(af, op)(x, *arguments, **options)
    mixed = {
        k: lazy(v) if isinstance(v, np.ndarray) and rng.integers(2) else v
        for k, v in options.items()
    }
    found = getattr(af, op)(lazy(x), *arguments, **mixed)
    assert isinstance(found, tuple) == isinstance(wanted, tuple)
    pairs = zip(found, wanted, strict=True) if isinstance(found, tuple) else [(found, wanted)]
    for ours, theirs in pairs:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), op
        tolerance = 8 * np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
        computed = ours.compute(scheduler="synchronous")
        np.testing.assert_allclose(computed, theirs, tolerance, tolerance, err_msg=op)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "c8"])
def test_every_operator_with_a_selection(rng, dtype):
    x = rng.integers(0, 6, (7, 6, 5)).astype(dtype)
    if x.dtype.kind != "i":
        x[2:, 1:4, 1:3] += np.nan if x.dtype.kind == "f" else complex(0, np.nan)
    if x.dtype.kind == "c":
        x.imag += x.real[::-1, 0:1]
    where = rng.random((7, 1, 5)) < 0.6
    where[0] = True
    for op, row in _core.operators().items():
        if op == "all_between" or (
            x.dtype.kind == "c"
            and (
                row.needs_terms
                or op.removeprefix("nan") in ("describe", "skew", "kurtosis", "prod")
            )
        ):
            continue
        assert_same_on_dask(rng, op, x, (0, 2))
        assert_same_on_dask(rng, op, x, 0, where=where, keepdims=True)
        if row.results[0] in ("sum", "mean", "variance", "deviation"):
            assert_same_on_dask(rng, op, x, 1, weights=rng.random(6), where=where)
    assert_same_on_dask(rng, "nansum", x, 0, min_count=3)
    assert_same_on_dask(rng, "nanvar", x, 0, mean=x[0] + 1)
    for order in (1, np.inf):
        assert_same_on_dask(rng, "norm", x, 1, ord=order)
    if x.dtype.kind != "c":
        assert_same_on_dask(rng, "all_between", x, np.arange(5) // 4, 4, 0)
        for axis in (0, (1, 2), None, ()):
            assert_same_on_dask(rng, "standardize", x, axis, eps=0.5, where=where)
            assert_same_on_dask(rng, "argmax", x, axis)


def test_an_output_lacks_a_value_only_if_all_its_blocks_do():
    lazy = da.from_array(np.float32([[np.nan, np.nan], [np.inf, np.nan]]), 1)
    assert af.nanargmin(lazy[:, 0]).compute() == 1
    with pytest.raises(ValueError, match="All-NaN slice"):
        af.nanargmin(lazy, 0).compute()
    whole = da.arange(4, chunks=2)
    assert af.min(whole, where=whole > 2).compute() == 3
    for op in (af.min, af.argmax, lambda *args, **kwargs: af.describe(*args, **kwargs).min):
        with pytest.raises(ValueError, match="where selects nothing"):
            op(whole, where=whole > 3).compute()
    with pytest.raises(ValueError, match="weights holds -1"):
        af.mean(whole, weights=whole - 1).compute()


def test_states_of_different_kinds_do_not_merge():
    def state(op, dtype):
        return pickle.loads(pickle.dumps(_core.State.of(op, np.ones(3, dtype), 0, None, 0, None)))

    for first, second in [
        (("min", "i4"), ("min", "u4")),
        (("min", "f4"), ("max", "f4")),
        (("sum", "i4"), ("sum", "f4")),
    ]:
        with pytest.raises(TypeError, match=f"{first[0]} of .* cannot take in that of {second[0]}"):
            _core.State.merged([state(*first), state(*second)])


@pytest.mark.parametrize(
    ("op", "steps", "workers"),
    [("sum", 24, 1), ("sum", 100, 2), *((op, 24, 2) for op in ("sum", "mean", "std", "max"))],
)
def test_shallow_chunks_take_no_more_memory_than_dasks_own(run_python, op, steps, workers):
    # Dask's scheduler, with workers that take turns. On real threads their race moves either peak
    # by a third from run to run.
    program = """
        import concurrent.futures, functools, dask.array as da, dask.local, axisfold as af
        def submit(task, *arguments):
            done = concurrent.futures.Future()
            done.set_result(task(*arguments))
            return done
        in_turn = functools.partial(dask.local.get_async, submit, {workers})
        x = da.random.default_rng(0).random(({steps}, 721, 1440), "f4", chunks=(1, -1, -1))
        {library}.{op}(da.ones((2, 2), chunks=1), 0).compute(scheduler=in_turn)
        before = peak()
        {library}.{op}(x, 0).compute(scheduler=in_turn)
        print(peak() - before)
    """
    ours, theirs = (
        int(run_python(program.format(library=name, op=op, steps=steps, workers=workers)))
        for name in ("af", "da")
    )
    assert ours <= theirs


@pytest.mark.parametrize("steps", [1, 2, 5, 19])
def test_wide_shallow_chunks_merge_in_pairs_to_the_same_values(steps):
    x = np.random.default_rng(steps).integers(-99, 99, (steps, 600_000)).astype("f4")
    lazy = da.from_array(x, (1, -1))
    for op in ("sum", "max", "argmin"):
        assert np.array_equal(getattr(af, op)(lazy, 0).compute(), getattr(x, op)(0)), op
    np.testing.assert_allclose(af.var(lazy, 0).compute(), x.var(0, "f8"), rtol=2.0**-23)


def test_results_work_in_further_dask_and_xarray_calls():
    lazy = da.from_array(np.float64([[1, 2], [3, 6], [5, 5]]), 2)
    assert da.stack(af.var_mean(lazy[:2], 0)).compute().tolist() == [[1, 4], [2, 4]]
    table = xr.DataArray(lazy, dims=["time", "sensor"], coords={"day": ("time", [0, 0, 1])})
    assert table.groupby("day").reduce(af.var).values.tolist() == [[1, 4], [0, 0]]
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        af.var(lazy[lazy > 1], mean=3)


def test_calls_that_differ_only_in_options_are_different_tasks():
    lazy = da.from_array(np.float64([1, 3]), 1)
    results = [af.var(lazy), af.var(lazy, ddof=1), af.var(lazy, mean=0), af.var(lazy, mean=1)]
    results += [af.all_between(lazy, 0, 2), af.all_between(lazy, 0, 3)]
    assert dask.compute(*results) == (1, 2, 5, 2, False, True)


def test_nothing_is_loaded_early_and_errors_come_at_once():
    def explode():
        raise AssertionError("loaded")

    lazy = da.from_delayed(dask.delayed(explode)(), (4, 3), "f4")
    assert af.var(lazy, 0).shape == af.var_mean(lazy, 0)[1].shape == (3,)
    with pytest.raises(np.exceptions.AxisError):
        af.var(lazy, 2)
    with pytest.raises(TypeError, match="out"):
        af.var(lazy, 0, out=np.zeros(3, "f4"))
    with pytest.raises(ValueError, match=r"mean has shape \(4,\)"):
        af.var(lazy, 0, mean=np.zeros(4))
    with pytest.raises(TypeError, match="where has dtype float32"):
        af.sum(lazy, where=lazy)
    assert af.standardize(lazy, 0).shape == (4, 3)
    assert af.argmax(lazy, 0, where=lazy > 0).shape == af.describe(lazy, 0).max.shape == (3,)
    assert af.var(da.ma.masked_less(da.arange(4), 2)).compute() == 0.25


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[pytest.mark.slow] if len(x) > 2000 else [])
        for case, x in samples.CANCELLATION_AND_RANGE.items()
    ],
)
def test_hard_cases_in_tiny_chunks(case, size):
    x = samples.CANCELLATION_AND_RANGE[case]
    lazy, ops = da.from_array(x, size), ("var", "std", "norm")
    for op, found in zip(ops, dask.compute(*(getattr(af, op)(lazy) for op in ops)), strict=True):
        assert_contract(op, found, x)


def test_a_year_of_sensor_readings_by_every_route(rng):
    x = (1e5 + 5 * rng.standard_normal((525_600, 2))).astype("f4")
    rows = (100_000, 0, 1, 7, 300_000, 0, 125_592)
    lazy = da.from_array(x, (rows, 1))
    moments = af.Moments(0)
    for chunk in np.split(x, np.cumsum(rows)):
        moments.update(chunk)
    routes = [af.var(x, 0), moments.var().astype("f4")]
    for data in (x, lazy):
        result = xr.DataArray(data, dims=["time", "sensor"]).reduce(af.var, dim="time")
        assert isinstance(result.data, type(data))
        routes.append(result.values)
    with cluster() as workers, Client(workers) as client:
        routes.append(client.compute(af.var(lazy, 0)).result())
    for found in np.unique(routes, axis=0):
        assert_contract("var", found, x, 0)


def test_extents_on_a_cluster(rng):
    x = np.ma.masked_less(rng.integers(0, 99, (60, 3)), 9)
    lazy = da.from_array(x, (7, 2))
    with cluster() as workers, Client(workers) as client:
        for over in (af.Groups.from_codes(np.arange(60) // 25), af.Window(9), af.Prefix()):
            found = dask.compute(*af.describe(lazy.persist(), 0, over=over), scheduler=client)
            for ours, theirs in zip(found, af.describe(x, 0, over=over), strict=True):
                np.testing.assert_array_equal(np.ma.getmask(ours), np.ma.getmask(theirs))
                np.testing.assert_allclose(ours, theirs, 1e-14)


@pytest.mark.slow
def test_twenty_gibibytes_on_workers_of_one():
    def block(block_id=None):
        return np.full((2**22, 4), 100_000 + block_id[0], "f4")

    blocks = 320
    lazy = da.map_blocks(
        block, chunks=((2**22,) * blocks, (4,)), dtype="f4", meta=np.empty((0, 0), "f4")
    )
    assert lazy.nbytes == 20 * 2**30
    with cluster(memory_limit="1GiB") as workers, Client(workers) as client:
        found = client.compute(af.var(lazy, 0)).result()
    assert found.tolist() == [(blocks**2 - 1) / 12] * 4


def test_a_constant_complex_part_over_a_divisor_of_zero():
    x = da.from_array(np.array([[1, 2], [1j, 1j], [1j, np.nan]]), chunks=1)
    np.testing.assert_array_equal(af.std(x, axis=1, ddof=2).compute(), [np.inf, np.nan, np.nan])


def test_what_lies_beside_a_state_does_not_change_its_merge():
    """The lanes past the last group hold whatever an earlier call left in the thread's scratch."""
    x, codes = np.tile([1.0, 2, 9, 4, 7], 60), np.repeat([0, 1, 2], 100)
    groups = af.Groups.from_codes(codes, 5)
    lazy = af.skew(da.from_array(x * 2.0**-1060, 100), over=groups)
    for size in (10, 100, 1000, 3000):
        af.var(np.full((size, 8), np.nan), 0, over=af.Window(3))
        found = lazy.compute(scheduler="synchronous")
        np.testing.assert_allclose(found, af.skew(x, over=groups), 1e-12)

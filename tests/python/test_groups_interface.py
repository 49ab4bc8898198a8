"""The arguments of the functions of groups, their errors, their memory, and Dask."""

import pickle
import sys

import dask
import dask.array as da
import numpy as np
import pytest
import samples
from group_reference import STATISTICS, assert_contract, call, check, make_labels, route

import axisfold as af

X = np.arange(6.0).reshape(2, 3)


def test_the_variance_of_large_readings():
    x = 1e9 + np.array([1, 10, 2, 20, 3, 30])
    assert af.group_nanvar(x, [0, 1] * 3, correction=1).tolist() == [1, 100]
    assert af.group_nanstd(x, [0, 1] * 3, ddof=1).tolist() == [1, 10]


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_empty_inputs_and_groups(statistic, dtype):
    none = np.zeros(0, int)
    check(statistic, np.ones(0, dtype), none)
    check(statistic, np.ones(0, dtype), none, num_labels=2)
    check(statistic, np.ones((0, 9), dtype), none, 0, num_labels=2)
    check(statistic, np.ones((9, 0), dtype), none, 1, num_labels=2)
    check(statistic, np.ones((0, 2), dtype), np.array([0, 3]), 1)
    check(statistic, np.ones(2, dtype), np.array([-1, -5]))
    check(statistic, np.ones((), dtype), np.array(1))


def test_the_result_follows_the_order_of_the_input():
    x, labels = np.ones((4, 5, 6)), np.arange(4)
    assert np.moveaxis(af.group_nansum(x, labels, 0), -1, 0).flags.c_contiguous
    assert af.group_nansum(x.T.copy(), labels, 2).flags.c_contiguous


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("labels", "options", "error", "text"),
    [
        ([0.0, 1, 2], {}, TypeError, "labels has dtype float64, but must be an integer"),
        ([True] * 3, {}, TypeError, "labels has dtype bool"),
        (["a", "b", "a"], {}, TypeError, r"labels has dtype <U1.*over=Groups\(labels\)"),
        ([0, 1], {}, ValueError, r"labels has shape \(2,\), but must have \(3,\)"),
        ([0, 1, 2], {"axis": None}, ValueError, r"shape \(3,\), but must have \(2, 3\)"),
        (np.zeros((2, 3), int), {"axis": (1, 0)}, ValueError, r"must have \(3, 2\)"),
        ([0, 1, 2], {"axis": 2}, np.exceptions.AxisError, "axis 2 is out of bounds"),
        ([0, 7, 2], {"num_labels": 7}, ValueError, "labels holds 7, .* num_labels = 7"),
        ([0, 1, 2], {"num_labels": -1}, ValueError, "num_labels is -1"),
        ([0, 1, 2], {"num_labels": 2**63}, ValueError, f"num_labels is {2**63}"),
        ([0, 1, 2], {"num_labels": 3.0}, TypeError, "num_labels must be an integer, not 3.0"),
        ([0, 1, 2], {"num_labels": 2**61}, MemoryError, f"{2**61}.* cannot be allocated"),
        ([0, 3 * 10**8, 2], {}, ValueError, "labels holds 300000000 among only 3 labels"),
        ([0, 2**62, 2], {}, ValueError, f"labels holds {2**62} among only 3 labels"),
        ([0, 2**63 - 1, 2], {}, ValueError, f"labels holds {2**63 - 1}"),
        (np.uint64([0, 2**64 - 1, 2]), {}, ValueError, f"labels holds {2**64 - 1}"),
        ([0, 1, 2], {"correction": np.nan}, ValueError, "correction is nan"),
        ([0, 1, 2], {"correction": 1, "ddof": 2}, ValueError, "disagree"),
    ],
)
def test_errors_name_their_cause(lazy, labels, options, error, text):
    with pytest.raises(error, match=text):
        af.group_nanvar(da.from_array(X) if lazy else X, labels, **{"axis": 1} | options)


def test_complex_input_is_refused():
    with pytest.raises(TypeError, match="x has dtype complex128"):
        af.group_nansum([1j], [0])


def test_sorted_labels_and_sparse_ones_keep_the_table_small(threads):
    threads(1)
    x = np.broadcast_to(np.float32(1), 4_000_000)
    assert route("var", x, np.arange(len(x)) // 4)["table bytes"] <= 2**19
    assert route("var", x[:3], np.array([0, 10**8, 5]), None, 10**8 + 1)["table bytes"] <= 2**19


def test_scratch_is_within_the_contract(run_python):
    program = """
        import mmap, numpy as np, axisfold as af
        memory = mmap.mmap(-1, 2**27, mmap.MAP_PRIVATE)
        x = np.frombuffer(memory, "f8")
        labels = np.empty((2**24 // 1024, 1024), "i2")
        labels[:] = np.arange(1024)
        af.var(np.ones(2**18))
        before = peak()
        af.group_nanvar(x, labels.ravel())
        af.group_nanvar(x.reshape(-1, 32), labels.ravel()[: 2**19], 0)
        af.group_nanvar(x.reshape(32, -1), labels.ravel()[: 2**19], 1)
        print(peak() - before)
    """
    assert (
        int(run_python(program, OMP_NUM_THREADS="2")) <= 2 * 2**20 + (2**27 + 2**25) // 50 + 2**18
    )


@pytest.mark.parametrize("shape", [(10**12,), (10**6, 10**6)], ids=["survey", "tables"])
def test_a_signal_stops_a_long_call(run_python, shape):
    program = f"""
        import signal, numpy as np, axisfold as af
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        x, labels = np.broadcast_to(1.0, {shape}), np.broadcast_to(0, {shape[0]})
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try: af.group_nanvar(x, labels, 0)
        except KeyboardInterrupt: print("stopped")
    """
    assert run_python(program) == "stopped"


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8", "u1"])
def test_dask_keeps_the_contract(rng, statistic, dtype):
    for order, kind, axis, chunks in [
        ("sorted", "offset", 0, ((0, 7, 3, 30), 2, 3)),
        ("scattered", "gaps", (2, 0), (9, 3, 2)),
        ("runs", "near largest", None, (15, 2, 3)),
    ]:
        x = samples.values(rng, (40, 3, 3), dtype, kind)
        shape = x.shape if axis is None else [x.shape[a] for a in np.atleast_1d(axis)]
        labels = make_labels(rng, np.prod(shape), 6, order).reshape(shape) - 1
        options = {"num_labels": 6} | ({"correction": 1} if statistic == "var" else {})
        if statistic == "sum" and dtype == "i8":
            x >>= 8  # A block's own sum must fit too.

        def on_dask(statistic, x, labels, axis, chunks=chunks, **options):
            lazy = call(statistic, da.from_array(x, chunks), labels, axis, **options)
            with dask.config.set(split_every=2, scheduler="synchronous"):
                found = lazy.compute()
            assert (lazy.shape, lazy.dtype) == (found.shape, found.dtype)
            return found

        check(statistic, x, labels, axis, on_dask, **options)


def refuse(block):
    raise AssertionError("a block was computed")


def test_dask_is_lazy_in_x_and_in_the_labels():
    x = da.ones((8, 3), chunks=2).map_blocks(refuse, meta=np.empty((0, 0)))
    labels = da.zeros(8, dtype=int, chunks=3).map_blocks(refuse, meta=np.empty(0, int))
    assert af.group_nanstd(x, labels, 0, num_labels=4).shape == (3, 4)
    with pytest.raises(ValueError, match="needs num_labels"):
        af.group_nanstd(x, labels, 0)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        af.group_nanstd(x[x > 0], labels, num_labels=4)


@pytest.mark.parametrize("x_is_lazy", [False, True])
def test_dask_labels(rng, x_is_lazy):
    x, labels = rng.standard_normal((20, 3)), rng.integers(2, 5, 20).astype("u1")
    source = da.from_array(x, 4) if x_is_lazy else x
    found = af.group_nanvar(source, da.from_array(labels, 7), 0, num_labels=5).compute()
    assert_contract("var", found, x, labels, 0)
    with pytest.raises(ValueError, match="labels holds 4"):
        af.group_nanvar(source, da.from_array(labels, 7), 0, num_labels=4).compute()


@pytest.mark.parametrize("statistic", ["mean", "max"])
def test_dask_with_no_axes_no_groups_and_no_rows(statistic):
    for x, labels, axis, groups in [
        (X, np.array(1), (), None),
        (X, np.array([-1, -1]), 0, None),
        (X, np.array([-1, -1]), 0, 2),
        (X[:0], np.zeros(0, int), 0, 2),
    ]:
        found = call(statistic, da.from_array(x, 1), labels, axis, num_labels=groups).compute()
        assert_contract(statistic, found, x, labels, axis, num_labels=groups)


def test_a_dask_block_holds_only_its_own_groups_and_can_travel():
    x = da.from_array(np.arange(2000.0).reshape(1000, 2), (500, 2))
    result = af.group_nanvar(x, np.arange(1000) // 250 + 500, 0, num_labels=1000)
    graph = dict(result.dask)
    keys = [key for key in graph if "-share-" in str(key)]
    shares = [pickle.loads(pickle.dumps(dask.get(graph, key))) for key in keys]
    assert [sys.getsizeof(share) < 1000 for share in shares] == [True, True]
    (found,) = dask.get(graph | dict(zip(keys, shares, strict=True)), result.__dask_keys__()[0])
    assert found[:, 500:504].tolist() == [[np.var(2 * np.arange(250))] * 4] * 2

"""What users pass gives the same result as a clean array, or an error that names the cause."""

import array
import decimal
import fractions

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.exceptions import AxisError
from numpy.lib.stride_tricks import as_strided
from reference import bfloat16

import axisfold as af

X = np.arange(6.0).reshape(2, 3)


class OnlyDLPack:
    def __init__(self, source, device=(1, 0)):
        self.source, self.device = source, device

    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


def test_other_containers(tmp_path):
    import jax.numpy as jnp

    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    for x in (X.tolist(), tuple(X), mapped, pd.DataFrame(X), OnlyDLPack(X), jnp.asarray(X), X.data):
        assert af.var(x, 0).tolist() == [2.25] * 3
    assert af.sum(array.array("h", [1, 2])) == af.sum(range(3)) == af.sum(3) == 3
    assert af.mean(jnp.ones(4, jnp.bfloat16)).dtype == bfloat16


def test_a_jax_array_sharded_over_cpu_devices(run_python):
    program = """
        import jax, numpy as np, axisfold as af
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        rows = NamedSharding(Mesh(np.array(jax.devices()), "row"), PartitionSpec("row"))
        x = jax.device_put(np.float32([[1, 2], [3, 6]]), rows)
        print(len(x.devices()), af.var(x, 0))
    """
    two_devices = "--xla_force_host_platform_device_count=2"
    assert run_python(program, JAX_PLATFORMS="cpu", XLA_FLAGS=two_devices) == "2 [1. 4.]"


def test_results_are_scalars_or_arrays_in_the_inputs_order():
    assert type(af.var(X)) is np.float64
    assert type(af.all(X)) is np.bool
    assert af.var(X, keepdims=True).shape == (1, 1)
    assert af.sum(np.ones((2, 3, 4), order="F"), 1).flags.f_contiguous
    assert af.sum(np.ones((2, 3, 4)), 1).flags.c_contiguous
    assert af.sum(X.astype(">f4"), 0).dtype == np.float32


@pytest.mark.parametrize(
    "axis", [1, -1, (1,), [1], np.int8(1), np.array(1), np.array([1]), range(1, 2)]
)
def test_ways_to_name_an_axis(axis):
    assert af.sum(X, axis).tolist() == [3, 12]


def test_variance_options():
    assert af.var(X, ddof=1) == af.var(X, correction=np.int64(1)) == 3.5
    assert af.var(X, ddof=0, correction=1) == np.var(X, ddof=0, correction=1) == 3.5
    assert af.std(np.float32([0, 1]), mean=1e200, dtype="f8") == 1e200
    assert af.var(X, mean=0) == 55 / 6
    assert af.std(X.tolist(), 1, mean=[[0], [4]]).tolist() == [(5 / 3) ** 0.5, (2 / 3) ** 0.5]
    assert af.var(X.astype("f2"), dtype="f8") == 35 / 12


def test_out_may_be_a_subclass_or_lie_between_the_inputs_elements(tmp_path):
    out = np.memmap(tmp_path / "out", "f8", "w+", shape=(2,))
    assert af.sum(X, 1, out=out) is out
    assert out.tolist() == [3, 12]
    table = X.copy()
    af.sum(table[:, :2], 1, out=table[:, 2])
    assert table.tolist() == [[0, 1, 1], [3, 4, 7]]


@pytest.mark.parametrize(
    ("x", "low", "high", "wanted"),
    [
        (np.float32([0.1]), 0, 0.1, True),
        (np.float32([0.1]), 0, np.float64(0.1), False),
        (np.float32([0.1]), 0, np.float32(0.1), True),
        (np.float64([0.1]), 0, decimal.Decimal("0.1"), False),
        (np.float64([-0.0]), 0, 0, True),
        (np.float16([np.inf]), 0, 1e300, False),
        (np.float64([np.inf]), 10**400, np.inf, True),
        (np.float64([1e308]), -(10**400), 10**400, True),
        (np.float64([2.0**53]), 2**53 + 1, 2**60, False),
        (np.float64([1]), np.nan, 2, False),
        (np.float64([]), 2, 1, True),
        (np.int64([2**62 + 1]), 0, 2.0**62, False),
        (np.int64([2**62 + 1]), fractions.Fraction(2**63 + 1, 2), np.array(2**62 + 1), True),
        (np.uint64([2**64 - 1]), -1, 2**64 - 2, False),
        (np.uint64([2**64 - 1]), 2**64, 2**65, False),
        (np.uint8([0, 255]), -0.5, 255.5, True),
        (np.uint8([2]).view(bool), True, np.True_, True),
    ],
)
def test_bounds_are_compared_exactly(x, low, high, wanted):
    assert af.all_between(x, low, high) == wanted


def test_a_bound_may_be_any_librarys_array_of_rank_0():
    stamps = np.int64([2**62 + 1, 2**62 + 3])
    for wrap in (xr.DataArray, da.from_array, lambda x: xr.DataArray(x).chunk()):
        assert af.all_between(stamps, wrap(stamps).min(), wrap(stamps).max())
        assert not af.all_between(stamps, wrap(stamps).max(), wrap(stamps).max() + 1024)
    with pytest.raises(TypeError, match="high is masked or null, but must have a value"):
        af.all_between(stamps, 0, np.ma.masked)


def read_only(shape):
    out = np.zeros(shape)
    out.flags.writeable = False
    return out


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"axis": 2}, AxisError, "axis 2 is out of bounds for array of dimension 2"),
        ({"axis": -3}, AxisError, "axis -3"),
        ({"axis": 10**30}, AxisError, "axis 1000000000000000000000000000000"),
        ({"axis": (1, -1)}, ValueError, "axis -1 is repeated"),
        ({"axis": 1.0}, TypeError, "not 1.0"),
        ({"axis": True}, TypeError, "not True"),
        ({"axis": 0}, ValueError, r"out has shape \(2,\), but must have \(3,\)"),
        ({"keepdims": True}, ValueError, r"\(2, 1\)"),
        ({"out": np.zeros(2, "f4")}, TypeError, "out has dtype float32, but must be float64"),
        ({"out": read_only(2)}, ValueError, "out is read-only"),
        ({"out": as_strided(np.zeros(2), (2,), (4,))}, ValueError, "out overlaps itself"),
        ({"out": X[0, :2]}, ValueError, "out overlaps x"),
        ({"out": [0.0, 0.0]}, TypeError, "out must be a NumPy array, not list"),
        ({"out": np.ma.zeros(2)}, TypeError, "masked"),
        ({"dtype": int, "out": None}, TypeError, "int64"),
        ({"dtype": "U3"}, TypeError, "U3"),
        ({"x": X.astype(object)}, TypeError, "x has dtype object"),
        ({"x": X.astype(str)}, TypeError, "x has dtype <U"),
        ({"x": X.astype("M8[s]")}, TypeError, "datetime64"),
        ({"x": X.astype("m8[s]")}, TypeError, "timedelta64"),
        ({"x": X.astype(np.longdouble)}, TypeError, "float128"),
        ({"x": X.astype(np.clongdouble)}, TypeError, "complex256"),
        (
            {"x": X.astype(complex), "mean": 1},
            TypeError,
            "mean has dtype int64, but must be complex",
        ),
        ({"x": None}, TypeError, "object"),
        ({"x": np.ma.masked_less(X, 1), "where": [1, 0, 1]}, TypeError, "where has dtype int64"),
        ({"x": list(np.ma.masked_less(X, 1)), "where": [True] * 2}, ValueError, "where has shape"),
        ({"x": OnlyDLPack(X, (2, 1))}, ValueError, "CUDA device 1"),
        ({"x": as_strided(X, (2, 4), (8, 2**62))}, ValueError, "overflow"),
        ({"mean": [1.0, 4.0]}, ValueError, r"mean has shape \(2,\), which does not broadcast"),
        ({"mean": 1j}, TypeError, "mean has dtype complex128, but must be real"),
        ({"where": [1, 0, 1]}, TypeError, "where has dtype int64, but must be bool"),
        ({"where": [True, False]}, ValueError, r"where has shape \(2,\), .* x's \(2, 3\)"),
        ({"where": np.ones((1, 2, 3), bool)}, ValueError, r"where has shape \(1, 2, 3\)"),
        ({"weights": [1, 2]}, ValueError, r"weights has shape \(2,\), .* single reduced axis"),
        ({"weights": ["a", "b", "c"]}, TypeError, "weights has dtype <U1"),
        ({"weights": [1j, 1, 1]}, TypeError, "weights has dtype complex128"),
        ({"weights": [1, -2, 3]}, ValueError, r"weights holds -2 at \(1,\)"),
        ({"weights": [[1, 2, 3], [4, 5, np.inf]]}, ValueError, r"weights holds inf at \(1, 2\)"),
        ({"weights": np.float16([0, np.nan, 1])}, ValueError, r"weights holds -?nan at \(1,\)"),
        ({"weights": -1e-320, "where": False}, ValueError, "weights holds -1e-320"),
        ({"mean": [[0], [2**53 + 1]]}, ValueError, r"beyond 2\^53"),
        ({"mean": np.ma.masked_all((3, 1))}, ValueError, r"mean has shape \(3, 1\)"),
        ({"correction": "1"}, TypeError, "correction must be a real number, not '1'"),
        ({"correction": np.inf}, ValueError, "correction is inf"),
        ({"correction": 1, "ddof": 2}, ValueError, "correction=1 and ddof=2"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(change, error, message):
    out = np.full(2, 7.0)
    with pytest.raises(error, match=message):
        af.var(**{"x": X, "axis": 1, "out": out} | change)
    assert out.tolist() == [7, 7]
    assert X.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_other_refusals():
    with pytest.raises(ValueError, match=r"low has shape \(2,\), which does not broadcast"):
        af.all_between(X, [0, 1], 5)
    with pytest.raises(TypeError, match="high must be a real number, not '5'"):
        af.all_between(X, [0, 1, 2], "5")
    with pytest.raises(ValueError, match="ord is 3, but must be 1, 2 or inf"):
        af.norm(X, ord=3)
    with pytest.raises(TypeError, match="ord must be a real number, not 'fro'"):
        af.norm(X, ord="fro")
    with pytest.raises(ValueError, match="min_count is -1"):
        af.nansum(X, min_count=-1)
    with pytest.raises(TypeError, match=r"min_count must be an integer, not 1\.5"):
        af.nansum(X, min_count=1.5)
    with pytest.raises(TypeError, match="must be complex64 or complex128, for complex x"):
        af.sum(X + 1j, dtype=float)
    with pytest.raises(TypeError, match="must be real for describe"):
        af.describe(X + 1j)
    with pytest.raises(TypeError, match="op must be a function's name"):
        af.explain(X, op=af.var)
    with pytest.raises(ValueError, match="correction is an integer of 1329 bits"):
        af.var(X, correction=10**400)
    with pytest.raises(ValueError, match=r"correction is -1e\+120, past the limit"):
        af.std(X, correction=-1e120)
    with pytest.raises(ValueError, match="op is 'mode'"):
        af.explain(X, op="mode")
    for count in (0, 1025, 2**40):
        with pytest.raises(ValueError, match=f"is {count}"):
            af.set_num_threads(count)
    with pytest.raises((MemoryError, ValueError)):
        af.var(np.broadcast_to(np.int8(0), (2**31, 2**31)), ())


def test_numpys_positional_order():
    for name, rest in [
        *(
            (name, ("f4", np.empty((2, 1), "f4"), True))
            for name in ("sum", "mean", "nansum", "nanmean")
        ),
        *(
            (name, ("f4", np.empty((2, 1), "f4"), 1, True))
            for name in ("var", "std", "nanvar", "nanstd")
        ),
        *(
            (name, (np.empty((2, 1)), True, 1, X > 0))
            for name in ("min", "max", "nanmin", "nanmax")
        ),
        *((name, (np.empty((2, 1), bool), True)) for name in ("all", "any")),
        *((name, (np.empty(2, "i8"),)) for name in ("argmin", "argmax", "nanargmin", "nanargmax")),
    ]:
        wanted = getattr(np, name)(X, 1, *rest).copy()
        out = next(each for each in rest if isinstance(each, np.ndarray))
        out[...] = 9
        assert getattr(af, name)(X, 1, *rest) is out
        np.testing.assert_array_equal(out, wanted, name)


def test_explain_shows_the_plan():
    lines = af.explain(np.zeros((10**6, 3), "f4"), 0).splitlines()
    assert lines[0] == "shape: reduce 1000000, keep 3"
    assert lines[1].startswith("loop: joined rows")
    assert [line.split(":")[0] for line in lines[2:]] == ["tile", "tasks", "target"]
    repeated = af.explain(np.broadcast_to(X, (5, *X.shape)), (1, 2))
    assert "results: each is written 5 times" in repeated

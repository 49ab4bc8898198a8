import itertools
import math
import tracemalloc

import numpy as np
import pytest
import torch
from reference import assert_contract, bfloat16
from torch.testing import assert_close
from torch_reference import theirs

import axisfold as af
import axisfold.torch as aft

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]
INTEGERS = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
SPREADS = ["var", "std", "var_mean", "std_mean"]
SHARED = ["all", "any", *SPREADS, "vector_norm"]
EVERY = [*SHARED, "nanvar", "nanstd", "nanmean", "all_finite"]

pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom")


def assert_as_torch(name, *args, **kwargs):
    found, wanted = getattr(aft, name)(*args, **kwargs), theirs(name)(*args, **kwargs)
    assert_close(found, wanted, equal_nan=True)


def to_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(bfloat16)
    return tensor.numpy()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["var", "std", "nanvar", "nanstd", "nanmean", "vector_norm"])
def test_results_meet_the_contract_on_any_layout(name, dtype):
    base = (torch.randn(4, 6, 5) + 100).to(dtype)
    if name.startswith("nan"):
        base[torch.rand(base.shape) < 0.3] = math.nan
    views = [base, base.permute(2, 0, 1), base[1:, ::2], base[:1].expand(3, 6, 5)]
    for x, dim in itertools.product(views, [None, 0, -1, (0, 2)]):
        found = getattr(aft, name)(x, dim=dim)
        assert found.is_contiguous()
        op = name.removeprefix("vector_")
        assert_contract(
            op, to_numpy(found), to_numpy(x), dim, correction=int(op not in ("norm", "nanmean"))
        )


@pytest.mark.parametrize("name", SHARED)
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
def test_dims_mean_what_they_do_in_pytorch(name, dtype):
    for shape in [(), (1,), (3, 4), (2, 1, 3), (0, 3), (3, 0)]:
        x = torch.randn(shape, dtype=dtype).mul(torch.rand(shape) < 0.7)
        dims = [None, (), [], 0, -1, [0]] + [(1, 0)] * (len(shape) > 1)
        for dim, keepdim in itertools.product(dims, [False, True]):
            assert_as_torch(name, x, dim=dim, keepdim=keepdim)


@pytest.mark.parametrize("name", SPREADS)
def test_every_spelling_of_the_correction(name):
    x = torch.randn(3, 4)
    for args in [(), (False,), (True,), (1, False), (1, True, True), (None, False), (np.int8(1),)]:
        assert_as_torch(name, x, *args)
    for correction in [None, 0, 1, 2.5, -1, 4, 9, np.int64(2), np.float32(0.5), torch.tensor(2)]:
        assert_as_torch(name, x, 1, correction=correction)
    assert_as_torch(name, x, unbiased=False)
    assert_as_torch(name, input=x, axis=0, keepdims=True)
    assert_as_torch(name, torch.empty(0, 2), 0, correction=-1)


@pytest.mark.parametrize("name", SHARED)
def test_every_name_for_the_tensor(name):
    for keyword in ("input", "x", "a"):
        assert_as_torch(name, **{keyword: torch.randn(3, 4)}, axis=1)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS + COMPLEX)
def test_all_finite(dtype):
    x = torch.ones(3, 40, dtype=dtype)
    if dtype.is_floating_point or dtype.is_complex:
        x[0, 37], x[2, 5] = math.nan, complex(0, math.inf) if dtype.is_complex else -math.inf
    for dim in [None, 0, 1, (0, 1), ()]:
        assert_close(aft.all_finite(x, dim, True), x.isfinite().all(dim, True))


@pytest.mark.parametrize("order", [1, math.inf])
@pytest.mark.parametrize("dtype", FLOATS + COMPLEX)
def test_other_orders_of_the_norm(order, dtype):
    x = torch.randn(5, 6, 7).to(dtype) * (1 + 2j if dtype.is_complex else 1)
    x[1, 2, 3] = math.nan
    for dim in [None, 0, (0, 2)]:
        assert_as_torch("vector_norm", x, order, dim)


def test_nanmean_converts_first():
    x = torch.tensor([[1, math.nan, 2], [math.nan] * 3]).half()
    assert_close(
        aft.nanmean(x, 1, dtype=torch.float64),
        torch.nanmean(x, 1, dtype=torch.float64),
        equal_nan=True,
    )


def test_the_order_may_be_any_kind_of_number():
    for order in (2.0, np.int64(2), np.float32(2), torch.tensor(2)):
        assert aft.vector_norm(torch.tensor([3.0, 4.0]), order) == 5


def test_too_few_degrees_of_freedom_warn():
    with pytest.warns(UserWarning, match="degrees of freedom is <= 0"):
        assert aft.var(torch.tensor([1.0, 4.0]), correction=3) == math.inf


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS + COMPLEX)
@pytest.mark.parametrize("name", ["all", "any"])
def test_logic_takes_every_dtype_and_keeps_uint8(name, dtype):
    x = torch.tensor([[7, 0], [0, 0], [2, 64]]).to(dtype)
    if dtype.is_complex:
        x[:, 0] *= 1j
    for dim in [None, 0, 1, ()]:
        assert_as_torch(name, x, dim)


@pytest.mark.parametrize(
    ("name", "values", "dtype", "wanted"),
    [
        ("var", [2**24 - 1, 2**24 - 2, 2**24 - 2], torch.float32, 1 / 3),
        ("var", [2**52, 2**52 + 1, 2**52 + 1], torch.float64, 1 / 3),
        ("std", [-3e200, 0, 3e200], torch.float64, 3e200),
        ("std", [-3e200j, 0, 3e200j], torch.complex128, 3e200),
        ("vector_norm", [5e180, 12e180], torch.float64, 13e180),
        ("vector_norm", [5e-25, 12e-25], torch.float32, 13e-25),
    ],
)
def test_inputs_that_pytorch_gets_wrong(name, values, dtype, wanted):
    found = getattr(aft, name)(torch.tensor(values, dtype=dtype))
    assert found.item() == pytest.approx(wanted, rel=2 * torch.finfo(dtype).eps, abs=0)


def test_dtype_widens_the_norm():
    assert aft.vector_norm(torch.full((10**6,), 100).half(), dtype=torch.float32) == 1e5
    assert_as_torch("vector_norm", torch.randn(5, dtype=torch.cfloat), dtype=torch.cdouble)


@pytest.mark.parametrize("name", SHARED)
def test_lazy_negation_and_conjugation_count(name):
    z = torch.randn(3, 4, dtype=torch.complex64) + (2 + 3j)
    assert z.conj().imag.is_neg()
    for x in [z.conj(), z.conj().imag, torch._neg_view(z.conj())]:
        assert_as_torch(name, x, dim=1)


@pytest.mark.parametrize("name", EVERY)
def test_the_input_is_not_copied(name):
    x = torch.randn(500, 400, dtype=torch.complex64, requires_grad=True).conj().imag.T
    tracemalloc.start()
    with torch.profiler.profile(profile_memory=True) as profile:
        tracemalloc.reset_peak()
        getattr(aft, name)(x, dim=0)
        _, numpy_peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0 < max(event.cpu_memory_usage for event in profile.events()) < x.nbytes / 10
    assert numpy_peak < x.nbytes / 10


def test_input_and_result_can_still_be_resized():
    x = torch.ones(2, 3)
    assert aft.var(x, 0).resize_(1000).numel() == x.resize_(1000).numel()


def test_inference_mode():
    with torch.inference_mode():
        assert_as_torch("std_mean", torch.randn(3, 4), 1)


def test_out_is_filled_resized_and_may_be_wider():
    x = torch.tensor([[-300.0, 1], [300, 1]]).half()
    out = torch.empty(0)
    assert aft.var(x, 0, out=out) is out
    assert out.tolist() == [180_000, 0]
    with pytest.warns(UserWarning, match="resized"):
        assert aft.std(x, 0, keepdim=True, out=out).shape == (1, 2)
    strided = torch.zeros(4, dtype=torch.uint8)
    aft.all(x, 0, out=strided[::2])
    assert strided.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("name", EVERY)
def test_other_layouts_are_refused_by_name(name):
    function = getattr(aft, name)
    with pytest.raises(NotImplementedError, match="sparse_coo"):
        function(torch.ones(3).to_sparse())
    with pytest.raises(TypeError, match="must be a Tensor, not ndarray"):
        function(np.ones(3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: aft.var(x, 2), IndexError, r"\[-2, 1\], but got 2"),
        (lambda x: aft.all(x, (0, -2)), RuntimeError, "dim 0 appears multiple times"),
        (lambda x: aft.all(x, True), TypeError, "dim must be an integer"),
        (lambda x: aft.std(x.long()), RuntimeError, "torch.int64"),
        (lambda x: aft.nanvar(x.cfloat()), RuntimeError, "torch.complex64"),
        (lambda x: aft.any(x.to(torch.float8_e5m2)), RuntimeError, "float8_e5m2"),
        (lambda x: aft.var(x, 0, True, correction=0), TypeError, "only one"),
        (lambda x: aft.var(x, 0, 2), TypeError, "unbiased must be a bool, not 2"),
        (lambda x: aft.var(x, correction=math.nan), ValueError, "not nan"),
        (lambda x: aft.vector_norm(x, 3), NotImplementedError, "ord is 3"),
        (lambda x: aft.vector_norm(x[:0], math.inf), RuntimeError, "empty dimension"),
        (lambda x: aft.var(x, out=torch.empty((), device="meta")), ValueError, "device meta"),
        (lambda x: aft.vector_norm(x, dtype=torch.half), RuntimeError, "narrowing"),
        (lambda x: aft.var(x, out=torch.empty(0).long()), RuntimeError, "out has dtype"),
        (lambda x: aft.var(x.requires_grad_(), out=torch.empty(())), RuntimeError, "autograd"),
        (lambda x: aft.var(x.view(6, *[1] * 64)), RuntimeError, "65 dimensions"),
    ],
)
def test_bad_arguments_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(torch.ones(2, 3))


def test_a_tensor_is_an_exact_bound_for_all_between():
    stamps = torch.tensor([2**62 + 1, 2**62 + 3])
    assert af.all_between(stamps, stamps.min(), stamps.max())
    assert af.all_between([1, 2], 0, torch.tensor(2, dtype=torch.bfloat16, requires_grad=True))


def test_the_engine_follows_pytorchs_thread_count(run_python):
    program = """
        import axisfold as af, torch
        torch.set_num_threads(1)
        print(af.get_num_threads())
    """
    assert run_python(program, OMP_NUM_THREADS="2") == "1"


def test_the_face_survives_the_loss_of_a_private_name(run_python):
    program = """
        import warnings, torch, torch._dynamo, torch._functorch.utils
        del torch._functorch.utils.enable_single_level_autograd_function
        with warnings.catch_warnings(record=True) as caught:
            import axisfold.torch as aft
        x = torch.tensor([1.0, 3.0], requires_grad=True)
        print("single_level" in str(caught[0].message), torch.autograd.grad(aft.var(x), x)[0].tolist())
        print(float(aft.vector_norm(torch.tensor([3e200, 4e200], dtype=torch.float64))) < 6e200)
    """
    assert run_python(program).splitlines() == ["True [-2.0, 2.0]", "True"]

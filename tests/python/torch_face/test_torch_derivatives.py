import math
from functools import partial

import pytest
import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch_reference import theirs

import axisfold.torch as aft

NAMES = ["var", "std", "var_mean", "std_mean", "vector_norm", "nanvar", "nanstd", "nanmean"]
CASES = [(name, torch.float64) for name in NAMES] + [(name, torch.cdouble) for name in NAMES[:5]]


def gradient(function, x):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(function(x).sum(), x)[0]


@pytest.mark.parametrize(("name", "dtype"), CASES)
@pytest.mark.parametrize("options", [{}, {"dim": 1}, {"dim": (0, 2), "keepdim": True}])
def test_gradcheck_and_gradgradcheck(name, dtype, options):
    x = torch.randn(2, 4, 2, dtype=dtype, requires_grad=True)
    holes = torch.zeros(x.shape)
    if name.startswith("nan"):
        holes[0, 1, 0] = holes[1, 3, 1] = math.nan
    if options.get("keepdim") and name not in ("vector_norm", "nanmean"):
        options = options | {"correction": 0.5}

    def function(x):
        return getattr(aft, name)(x + holes, **options)

    assert gradcheck(function, x, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(function, x, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "transform",
    [
        lambda f: lambda x: func.jvp(f, (x,), (x.cos(),)),
        func.jacrev,
        func.hessian,
        lambda f: func.jacfwd(func.jacfwd(f)),
        lambda f: func.jacrev(func.jacfwd(f)),
        lambda f: func.vmap(func.jacrev(f), in_dims=1),
    ],
    ids=["jvp", "jacrev", "hessian", "forward twice", "reverse over forward", "vmap"],
)
def test_torch_func_agrees_with_pytorch(name, transform):
    x = torch.randn(3, 4, dtype=torch.float64)
    wanted = transform(partial(theirs(name), dim=-1))(x)
    assert_close(transform(partial(getattr(aft, name), dim=-1))(x), wanted)
    assert_close(transform(partial(getattr(torch.ops.axisfold, name), dim=-1))(x), wanted)


@pytest.mark.parametrize("name", ["all", "any", "vector_norm"])
@pytest.mark.parametrize("shape", [(5,), (5, 3), (2, 5, 3)])
@pytest.mark.parametrize("dim", [None, (), 0])
def test_vmap_never_reduces_the_batch(name, shape, dim):
    x = torch.randn(shape).relu()
    wanted = torch.stack([theirs(name)(row, dim=dim) for row in x.unbind(-1)])
    assert_close(func.vmap(partial(getattr(aft, name), dim=dim), in_dims=-1)(x), wanted)


@pytest.mark.parametrize("name", ["nanvar", "nanstd"])
def test_skipped_nans_have_gradient_zero(name):
    nan = math.nan
    x = torch.tensor([[1, nan, 2, 6], [nan, nan, nan, nan], [nan, 5, nan, nan]])
    wanted = torch.zeros(3, 4)
    wanted[0, [0, 2, 3]] = gradient(theirs(name), torch.tensor([1.0, 2, 6]))
    function = partial(getattr(aft, name), dim=1)
    assert_close(gradient(function, x), wanted)
    assert not gradient(function, x)[x.isnan()].any()
    assert func.hessian(lambda x: function(x).nansum())(x).isfinite().all()


@pytest.mark.parametrize("name", ["var", "std", "nanvar", "nanstd", "vector_norm"])
def test_gradient_is_zero_at_a_zero_result(name):
    x = torch.full((2, 1001), 0 if name == "vector_norm" else 1e15 / 7, dtype=torch.float64)
    function = partial(getattr(aft, name), dim=1)
    assert not gradient(function, x).any()
    assert not func.jvp(function, (x,), (torch.randn_like(x),))[1].any()
    assert func.hessian(lambda x: function(x).sum())(x[:, :3]).isfinite().all()


@pytest.mark.parametrize("order", [1, math.inf])
@pytest.mark.parametrize("dtype", [torch.float64, torch.cdouble])
def test_derivatives_of_other_norms(order, dtype):
    x = torch.randn(3, 4, dtype=dtype, requires_grad=True)
    ours, pytorchs = (
        partial(f, ord=order, dim=1) for f in (aft.vector_norm, theirs("vector_norm"))
    )
    assert gradcheck(ours, x, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(ours, x)
    ties = torch.tensor([[2, -2, 0, 1], [0, 0, 0, 0]], dtype=dtype)
    assert_close(gradient(ours, ties), gradient(pytorchs, ties))
    assert_close(func.vmap(partial(aft.vector_norm, ord=order))(x), pytorchs(x))


def test_the_mean_of_nothing_but_nan_has_gradient_zero():
    x = torch.tensor([[1, math.nan, 2], [math.nan] * 3])
    assert gradient(partial(aft.nanmean, dim=1), x).tolist() == [[0.5, 0, 0.5], [0, 0, 0]]


def test_gradient_is_right_beside_a_large_mean():
    x = torch.tensor([2.0**24 - 1, 2**24 - 2, 2**24 - 2])
    assert_close(gradient(aft.var, x), torch.tensor([2 / 3, -1 / 3, -1 / 3]))


@pytest.mark.parametrize("scale", [2.0**-140, 2.0**100])
def test_gradient_of_a_root_ignores_the_scale(scale):
    assert_close(gradient(aft.vector_norm, torch.tensor([3, 4]) * scale), torch.tensor([0.6, 0.8]))
    assert_close(gradient(aft.std, torch.tensor([-1, 0, 1]) * scale), torch.tensor([-0.5, 0, 0.5]))


@pytest.mark.parametrize("name", ["var", "std", "nanvar", "nanstd", "vector_norm"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(
    "shares", [[1, -1, -1, -1, -1], [1, 1, 0.5, 1, 0.75], [1, -1] * 3], ids=["gap", "sum", "result"]
)
def test_gradients_near_the_largest_number(name, dtype, shares):
    top = 2.0 ** (math.frexp(torch.finfo(dtype).max)[1] - 1)
    small = torch.tensor(shares, dtype=torch.float64) * 1.9375
    unit = top if "var" in name else 1
    wanted = (gradient(theirs(name), small) * unit).to(dtype)
    x, function = (small * top).to(dtype), getattr(aft, name)
    assert_close(gradient(function, x), wanted)
    assert_close(func.jacfwd(function)(x), wanted)


@pytest.mark.parametrize("order", [1, 2, math.inf])
def test_the_gradient_of_a_norm_whose_moduli_overflow(order):
    small = torch.tensor([1.5 + 1.5j, 1.75 - 1.5j, 0.5j])
    wanted = gradient(partial(theirs("vector_norm"), ord=order), small)
    assert_close(gradient(partial(aft.vector_norm, ord=order), small * 2.0**127), wanted)


def test_the_gradient_of_a_root_that_is_rounded_to_one_bit():
    x = torch.tensor([1.0, -1]) * 2.0**-149
    for function in aft.vector_norm, aft.std:
        assert_close(gradient(function, x), torch.tensor([1.0, -1]) * 0.5**0.5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["var", "std", "nanstd", "vector_norm"])
def test_16_bit_gradients(name, dtype):
    x = (torch.randn(70_000) + 20).to(dtype)
    found = gradient(lambda x: getattr(aft, name)(x) * 1000, x)
    assert_close(found, (gradient(theirs(name), x.double()) * 1000).to(dtype), rtol=0.02, atol=1e-6)


def test_a_variance_may_be_changed_in_place():
    x = torch.randn(5)
    assert_close(gradient(lambda x: aft.var(x).add_(1), x), gradient(torch.var, x))

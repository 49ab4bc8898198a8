import math
from functools import partial

import pytest
import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import axisfold.torch as aft
from axisfold import _core
from axisfold.torch import _derivatives, _operators
from axisfold.torch._requests import SIGNATURES

NAMES = ["amin", "amax"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float16, torch.float64]
)
def test_results_are_pytorchs(name, dtype):
    x = (torch.rand(5, 70, 3) * 200).to(dtype).permute(2, 0, 1)
    for options in [{}, {"dim": 1}, {"dim": (0, -1), "keepdim": True}, {"dim": ()}]:
        assert_close(
            getattr(aft, name)(x, **options), getattr(torch, name)(x, **options), rtol=0, atol=0
        )
    assert getattr(aft, name[1:])(x) == getattr(torch, name[1:])(x)


def test_aminmax_takes_several_dimensions_and_has_a_gradient():
    x = torch.randn(3, 4, 5, dtype=torch.float64, requires_grad=True)
    found = aft.aminmax(x, dim=(0, 2), keepdim=True)
    assert_close((found.min, found.max), (x.amin((0, 2), True), x.amax((0, 2), True)))
    assert gradcheck(partial(aft.aminmax, dim=(0, 2)), x, check_forward_ad=True)
    out = torch.zeros(2, dtype=torch.float64)
    with pytest.raises(RuntimeError, match="out has dtype"):
        aft.aminmax(x.detach(), out=(out[0], torch.zeros(())))
    with pytest.raises(RuntimeError, match="share memory"):
        aft.aminmax(x.new_ones(3, 2), 0, out=(out, x.new_zeros(1).expand(2)))
    assert not out.any()
    aft.aminmax(x.detach(), range(x.dim()), out=tuple(out))
    assert out.tolist() == [x.min(), x.max()]


def test_a_lazily_negated_tensor_swaps_the_extremes():
    x = torch.tensor([1 + 2j, 3 + 5j]).conj().imag
    assert x.is_neg()
    assert (aft.min(x), aft.max(x)) == (-5, -2)


@pytest.mark.parametrize("name", NAMES)
def test_derivatives(name):
    x = torch.randn(3, 4, dtype=torch.float64, requires_grad=True)
    ours, theirs = (partial(getattr(module, name), dim=-1) for module in (aft, torch))
    assert gradcheck(ours, x, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(ours, x)
    assert_close(func.vmap(func.jacfwd(ours))(x), func.vmap(func.jacfwd(theirs))(x))
    report = torch.library.opcheck(getattr(torch.ops.axisfold, name).default, (x,), {"dim": [1]})
    assert set(report.values()) == {"SUCCESS"}


def test_ties_share_the_gradient_and_a_nan_takes_it():
    x = torch.tensor([[1, 1, 5], [2, math.nan, 0]], requires_grad=True)
    aft.amin(x, 1).backward(torch.tensor([1, 3.0]))
    assert x.grad.tolist() == [[0.5, 0.5, 0], [0, 3, 0]]


@pytest.mark.parametrize(("name", "sign"), [("nanmin", 1), ("nanmax", -1)])
@pytest.mark.parametrize("route", [_operators.call, _operators._on_any_device])
def test_a_skipped_nan_has_no_share_in_the_gradient(name, sign, route):
    nan, inf = math.nan, math.inf
    rows = [[1, nan, 1, 5], [nan] * 4, [inf, nan, inf, nan], [nan, -inf, 0, inf]]
    x = (sign * torch.tensor(rows)).requires_grad_()
    found = route(name, x, [1])
    assert_close(found, sign * torch.tensor([1, nan, inf, -inf]), equal_nan=True)
    found.backward(torch.tensor([1, nan, 4, 3]))
    assert x.grad.tolist() == [[0.5, 0, 0.5, 0], [0] * 4, [2, 0, 2, 0], [0, 3, 0, 0]]
    change = func.jvp(lambda x: route(name, x, [1]), (x,), (x.nan_to_num(nan, 2, 2),))[1]
    assert change.tolist() == [sign, 0, 2, 2]


@pytest.mark.parametrize("name", ["nanmin", "nanmax"])
def test_extremes_that_skip_nan(name):
    ours, theirs = getattr(aft, name), getattr(torch, f"a{name[3:]}")
    x, holes = torch.randn(3, 4, dtype=torch.float64, requires_grad=True), torch.eye(3, 4) == 1

    def function(x):
        return ours(x.masked_fill(holes, math.nan), 1)

    assert_close(function(x), theirs(x[~holes].view(3, 3), 1))
    assert gradcheck(function, x, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(function, x)
    integers = torch.randint(2**62, (3, 4))
    assert func.vmap(ours)(integers).tolist() == theirs(integers, 1).tolist()
    with pytest.raises(IndexError, match="dim 0 to have non-zero size"):
        ours(torch.ones(0, 2), 0)


def test_what_has_no_answer_is_refused():
    with pytest.raises(IndexError, match="dim 0 to have non-zero size"):
        aft.amin(torch.ones(0, 2), 0)
    assert aft.amin(torch.ones(0, 2), 1).shape == (0,)
    with pytest.raises(NotImplementedError, match="complex64"):
        aft.amax(torch.ones(2, dtype=torch.cfloat))
    with pytest.raises(NotImplementedError, match=r"dim=0.*amin"):
        aft.min(torch.ones(2), 0)


def test_an_operator_without_a_derivative_or_a_signature_is_an_error():
    with pytest.raises(KeyError, match="sum"):
        _derivatives.rules_for(_core.operators()["sum"])
    assert "all_between" not in SIGNATURES
    with pytest.raises(AttributeError):
        torch.ops.axisfold.all_between(torch.ones(2))

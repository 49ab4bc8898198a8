"""`skew`, `kurtosis`, `cov` and `corr`, on the engine and on PyTorch's operators."""

import itertools
import math
import tracemalloc
from functools import partial

import numpy as np
import pytest
import scipy.stats
import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch_reference import assert_near

import axisfold as af
import axisfold.torch as aft
from axisfold.torch import _functions, _operators

SHAPES, PAIRS = ["skew", "kurtosis"], ["cov", "corr"]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
NAN = math.nan


@pytest.fixture(params=["engine", "portable"])
def either_route(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(_functions, "call", _operators._on_any_device)


def textbook(name, x, y=None):
    """Along the last dimension, for tame values without NaN."""
    a = x - x.mean(-1, True)
    if name in SHAPES:
        order = 3 + SHAPES.index(name)
        return (a**order).mean(-1) / (a**2).mean(-1) ** (order / 2) - 3 * (order == 4)
    b = y - y.mean(-1, True)
    divisor = x.shape[-1] - 1 if name == "cov" else ((a**2).sum(-1) * (b**2).sum(-1)).sqrt()
    return (a * b).sum(-1) / divisor


def operands(name, x, y):
    return (x, y) if name in PAIRS else (x,)


def outcome(function, *inputs):
    """The result, and the gradient of each input."""
    inputs = [each.detach().requires_grad_() for each in inputs]
    result = function(*inputs)
    return result, *torch.autograd.grad(result.sum(), inputs)


def with_holes(*shape):
    return torch.randn(shape, dtype=torch.float64).masked_fill(torch.rand(shape) < 0.2, NAN)


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("bias", [True, False])
def test_shapes_are_scipys(name, bias):
    x = with_holes(4, 7, 8).permute(2, 0, 1)
    x[0, :3] = torch.randn(3, 7).masked_fill(torch.ones(3, 7).triu(2).bool(), NAN)  # 2 to 4 values.
    for dim, keepdim in [(None, False), (-1, False), ((0, 2), True)]:
        wanted = getattr(scipy.stats, name)(
            x.numpy(), dim, bias=bias, nan_policy="omit", keepdims=keepdim
        )
        assert_close(getattr(aft, name)(x, dim, keepdim, bias=bias), torch.tensor(wanted))


@pytest.mark.usefixtures("either_route")
def test_pairs_are_numpys_over_the_complete_pairs():
    x, y = with_holes(20, 3), with_holes(20)
    pairs = [torch.stack([column, y])[:, ~(column + y).isnan()].numpy() for column in x.T]
    for correction in 0, 1, 3:
        wanted = torch.tensor([np.cov(each, ddof=correction)[0, 1] for each in pairs])
        assert_close(aft.cov(x, y, 0, correction=correction), wanted)
    wanted = torch.tensor([[np.corrcoef(each)[0, 1] for each in pairs]])
    assert_close(aft.corr(y, x, axis=np.int64(0), keepdims=True), wanted)
    assert_close(aft.corr(x, y, 0, out=torch.empty(0, dtype=torch.float64)), wanted[0])


def test_operands_line_up_as_arrays_do():
    shapes = [(), (1,), (2,), (3,), (3, 3), (2, 3), (3, 2), (3, 1), (1, 3), (2, 3, 3), (3, 2, 1)]
    refusals = 0
    for one, other, dim in itertools.product(shapes, shapes, [None, 0, -1, (0, 1), (1, 0), (2, 0)]):
        x, y = torch.randn(one), torch.randn(other)
        try:
            wanted = torch.as_tensor(af.cov(x.numpy(), y.numpy(), dim, correction=0))
        except np.exceptions.AxisError:
            continue
        except ValueError:
            refusals += 1
            with pytest.raises((RuntimeError, IndexError), match=r"x has shape|out of range"):
                aft.cov(x, y, dim)
        else:
            assert_close(aft.cov(x, y, dim, correction=0), wanted)
    assert 0 < refusals < 400


@pytest.mark.usefixtures("either_route")
def test_two_dtypes_give_the_one_that_holds_both():
    x, y = torch.tensor([1.0, 2, 6]), torch.tensor([3.0, 1, 5])
    for one, other in itertools.product(FLOATS, FLOATS):
        covariance = torch.tensor(4, dtype=torch.promote_types(one, other))
        wanted = covariance, ((y - 3) / 2).to(one), ((x - 3) / 2).to(other)
        assert_close(outcome(aft.cov, x.to(one), y.to(other)), wanted)


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {"dim": (0, 2), "keepdim": True}) for name in SHAPES),
        *((name, {"dim": (1, 2), "keepdim": True}) for name in PAIRS),
        *((name, {"dim": 1, "bias": False}) for name in SHAPES),
        ("cov", {"correction": 0.5}),
    ],
)
def test_gradcheck_and_gradgradcheck(name, options):
    # Each of the two is broadcast along a dimension of the other.
    inputs = operands(name, *(torch.randn(shape).double() for shape in [(1, 5, 4), (2, 5, 1)]))
    inputs = [each.requires_grad_() for each in inputs]
    holes = torch.zeros(1, 5, 4)
    holes[0, 1, 0] = holes[0, 3, 2] = NAN

    def function(x, *y):
        return getattr(aft, name)(x + holes, *y, **options)

    assert gradcheck(function, inputs, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("name", SHAPES + PAIRS)
def test_torch_func_agrees_with_the_textbook(name):
    inputs = operands(name, *torch.randn(2, 3, 5, dtype=torch.float64))
    every, last = tuple(range(len(inputs))), len(inputs) - 1
    for transform in [
        lambda f: func.hessian(f, every),
        lambda f: func.jacfwd(func.jacfwd(f, last)),
        lambda f: func.jacrev(func.jacfwd(f), last),
        lambda f: func.vmap(func.jacrev(f, last), in_dims=1),
        lambda f: func.vmap(f, in_dims=operands(name, None, 0) if last else 0),
    ]:
        wanted = transform(partial(textbook, name))(*inputs)
        assert_close(transform(partial(getattr(aft, name), dim=-1))(*inputs), wanted)


def test_vmap_of_scalars_never_reduces_the_batch():
    x = torch.randn(4)
    assert func.vmap(partial(aft.cov, correction=0))(x, x).tolist() == [0] * 4


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("name", SHAPES + PAIRS)
def test_what_is_skipped_or_undefined_has_gradient_zero_and_spoils_nothing(name):
    x = torch.tensor([[1, NAN, 2, 6, 4, math.inf], [NAN] * 6, [NAN, 5, NAN, NAN, NAN, NAN]])
    y, kept = torch.tensor([3, 9, 1, 4, 8, NAN]), [0, 2, 3, 4]
    if name in SHAPES:
        x[0, 5] = NAN
    function = partial(getattr(aft, name), dim=1)
    # The square hands NaN back to the slices whose result is NaN.
    squares, *gradients = outcome(lambda *each: function(*each) ** 2, *operands(name, x, y))
    square, *wanted = outcome(
        lambda *each: textbook(name, *each) ** 2, *operands(name, x[0, kept], y[kept])
    )
    assert_close(squares, torch.tensor([square.item(), NAN, NAN]), equal_nan=True)
    for found, expected in zip(gradients, wanted, strict=True):
        assert_close(found.flatten()[kept], expected)
        assert found.count_nonzero() == expected.count_nonzero()
    hessian = func.hessian(lambda x: function(*operands(name, x, y)).nansum())(x)
    assert hessian.isfinite().all()


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("name", [*SHAPES, "corr"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_constant_gives_nan_and_gradient_zero(name, dtype):
    x = torch.tensor([[0.1], [1e15 / 7], [0], [torch.finfo(dtype).max]], dtype=dtype).repeat(1, 999)
    inputs = operands(name, x, torch.randn(999, dtype=dtype))
    for each in inputs, inputs[::-1]:
        result, *gradients = outcome(partial(getattr(aft, name), dim=1), *each)
        assert result.isnan().all()
        assert not any(gradient.any() for gradient in gradients)


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("name", SHAPES + PAIRS)
def test_no_values_give_nan(name):
    function = getattr(aft, name)
    for x, dim, size in (torch.ones(0, 2), 0, 2), (torch.ones(0, 2), 1, 0):
        result, *gradients = outcome(partial(function, dim=dim), *operands(name, x, x))
        assert_close(result, torch.full((size,), NAN), equal_nan=True)
        assert all(each.shape == x.shape for each in gradients)
    assert function(*operands(name, torch.tensor(1.0), torch.tensor(2.0))).isnan()


@pytest.mark.usefixtures("either_route")
def test_a_covariance_needs_a_pair_and_more_pairs_than_its_correction():
    x = torch.tensor([[1, 3, NAN], [NAN] * 3])
    for correction, wanted in (2, NAN), (1.5, 4), (-2, 0.5):
        found = aft.cov(x, x, 1, correction=correction)
        assert_close(found, torch.tensor([wanted, NAN]), equal_nan=True)


@pytest.mark.usefixtures("either_route")
def test_a_correlation_never_exceeds_one():
    x = torch.randn(200, 7, dtype=torch.float64)
    assert aft.corr(x, 3 * x, 1).max() == -aft.corr(x, -3 * x, 1).min() == 1


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("name", SHAPES + PAIRS)
@pytest.mark.parametrize(
    ("dtype", "offset", "unit"),
    [
        (torch.float16, 2000, 1),
        (torch.float16, 0, 2.0**13),
        (torch.bfloat16, 250, 1),
        (torch.float32, 1e5, 1),
        (torch.float32, 0, 1.5 * 2.0**125),
        (torch.float32, 0, 2.0**-125),
        (torch.float64, 2**53 - 6, 1),
        (torch.float64, 0, 1.5 * 2.0**1021),
        (torch.float64, 0, 2.0**-1021),
    ],
)
def test_offsets_and_the_ends_of_the_range(name, dtype, offset, unit):
    steps = operands(name, *torch.tensor([[5, -5, -4, -5, 1, -3, -5], [2, 5, -1, 3, -5, 4, 4.0]]))
    steps = [each.double() for each in steps]
    result, *gradients = outcome(
        getattr(aft, name), *((offset + unit * s).to(dtype) for s in steps)
    )
    value, *slopes = outcome(partial(textbook, name), *steps)
    # A covariance may overflow, and its gradient still does not.
    wanted = (value * unit * unit if name == "cov" else value).to(dtype)
    assert_close(result, wanted, rtol=max(torch.finfo(dtype).eps, 1e-13), atol=0)
    for found, slope in zip(gradients, slopes, strict=True):
        assert_near(found, (slope * unit if name == "cov" else slope / unit).to(dtype), dtype)


@pytest.mark.parametrize("name", [*SHAPES, "corr"])
def test_gradients_whose_terms_nearly_cancel(name):
    x = torch.randn(10_000)
    x[0] = 1e5
    inputs = operands(name, x, x + torch.randn(10_000))
    wanted = outcome(partial(textbook, name), *(each.double() for each in inputs))
    for found, expected in zip(outcome(getattr(aft, name), *inputs), wanted, strict=True):
        assert_near(found, expected, torch.float32)


def test_the_gradient_of_a_broadcast_operand_is_rounded_once():
    x, y = torch.tensor([[0, 2.0**-24]]).half().repeat(4096, 1), torch.tensor([0, 1.0]).half()
    assert outcome(partial(aft.cov, dim=1), x, y)[2].tolist() == [-(2.0**-13), 2.0**-13]


@pytest.mark.parametrize("name", SHAPES + PAIRS)
def test_lazy_negation_counts(name):
    x, y = torch.randn(2, 9, dtype=torch.cdouble)
    for inputs in (x.conj().imag, y.imag), (x.conj().imag, y.conj().imag):
        inputs = operands(name, *inputs)
        assert_close(getattr(aft, name)(*inputs), textbook(name, *inputs))


@pytest.mark.parametrize("name", SHAPES + PAIRS)
def test_no_operand_is_copied_or_expanded(name):
    x, y = torch.randn(400, 500, requires_grad=True).T, torch.randn(500).double()
    tracemalloc.start()
    with torch.profiler.profile(profile_memory=True) as profile:
        tracemalloc.reset_peak()
        getattr(aft, name)(*operands(name, x, y)[::-1], dim=0)
        _, numpy_peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0 < max(event.cpu_memory_usage for event in profile.events()) < x.nbytes / 10
    assert numpy_peak < x.nbytes / 10


def test_refusals_name_their_cause():
    x, freed = torch.ones(3, 3, 3), torch.ones(3, 3, 3)
    freed.untyped_storage().resize_(0)
    for call, error, message in [
        (lambda: aft.skew(x.long()), NotImplementedError, r"skew\(\) got dtype torch.int64"),
        (lambda: aft.cov(x, x.cfloat()), NotImplementedError, "got dtype torch.complex64"),
        (lambda: aft.corr(x, 1), TypeError, "y must be a Tensor"),
        (lambda: aft.corr(x, x.to("meta")), RuntimeError, "x on device cpu, but y on meta"),
        (lambda: aft.cov(x, x[0, :2], 0), RuntimeError, r"\[3, 3, 3\] and y \[2, 3\]: they do not"),
        (lambda: aft.cov(x, x[0], (0, 1)), RuntimeError, "give them the same rank"),
        (lambda: aft.cov(x[0, :, :1], x[0, 0]), RuntimeError, "share no reduced dim"),
        (lambda: aft.cov(x, x, 3), IndexError, "out of range"),
        (lambda: aft.cov(x, x, correction=NAN), ValueError, "correction must be a finite"),
        (lambda: aft.cov(x, freed), NotImplementedError, "y has no memory"),
        (lambda: torch.ops.axisfold.cov(x, x[0]), RuntimeError, "tensors of one rank"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert_close(aft.cov(x, x[0, :, :, None], (0, 1)), torch.zeros(3))

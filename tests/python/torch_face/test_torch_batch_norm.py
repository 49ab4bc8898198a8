"""SyncBatchNorm in a single process."""

import copy
import itertools
import math
import pickle

import numpy as np
import pytest
import torch
from torch import nn
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch_reference import assert_near

import axisfold.torch as aft


def make_pair(rank, dtype=torch.float32, **options):
    """Our layer, and PyTorch's in float64 with the same parameters."""
    ours = aft.SyncBatchNorm(3, dtype=dtype, **options)
    for parameter in ours.parameters():
        nn.init.normal_(parameter)
    kind = {2: nn.BatchNorm1d, 3: nn.BatchNorm1d, 4: nn.BatchNorm2d, 5: nn.BatchNorm3d}[rank]
    reference = kind(3, dtype=torch.float64, **options)
    reference.load_state_dict(ours.state_dict())
    return ours, reference


def step(layer, x, dy):
    x = x.detach().requires_grad_()
    y = layer(x)
    return [y, *torch.autograd.grad(y, [x, *layer.parameters()], dy), *layer.buffers()]


def assert_same_step(ours, reference, x):
    dy = (torch.randn(x.shape) + 1).to(x.dtype)
    # PyTorch's own gradient is wrong for some channels-last strides on an axis of size 1.
    found, wanted = step(ours, x, dy), step(reference, x.double().contiguous(), dy.double())
    assert found[0].dtype == found[1].dtype == x.dtype
    for one, other in zip(found, wanted, strict=True):
        assert_near(one, other, x.dtype)
    return found


@pytest.mark.parametrize("shape", [(9, 3), (4, 3, 5), (4, 3, 5, 6), (2, 3, 4, 5, 6)])
@pytest.mark.parametrize(
    "options",
    [{}, {"momentum": None}, {"affine": False}, {"track_running_stats": False}, {"eps": 0.5}],
    ids=str,
)
def test_training_then_eval(shape, options):
    ours, reference = make_pair(len(shape), **options)
    for _ in range(3):
        assert_same_step(ours, reference, torch.randn(shape) * 2 + 1)
    assert_same_step(ours.eval(), reference.eval(), torch.randn(shape))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("offset", [0, 100])
def test_dtypes_and_layouts(dtype, layout, offset):
    x = (torch.randn(4, 3, 5, 6) + offset).to(dtype, memory_format=layout)
    for state in {dtype, torch.promote_types(dtype, torch.float32)}:
        y, dx, *_ = assert_same_step(*make_pair(4, state), x)
        assert y.stride() == dx.stride() == x.stride()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 0.01 + 1000,
        lambda x: x * 1e18,
        lambda x: x[::2, :, :, 1:].mT,
        lambda x: x[:1].expand(4, -1, -1, -1),
        lambda x: torch.complex(x, x + 1).conj().imag,
    ],
    ids=["large mean", "huge", "strided", "expanded", "lazily negated"],
)
def test_awkward_input(change):
    assert_same_step(*make_pair(4), change(torch.randn(4, 3, 5, 6)))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(("x_size", "dy_size"), [(3e38, 1e10), (3e38, 3e38), (100, 3e38)])
def test_values_and_gradients_near_the_largest_float(dtype, layout, x_size, dy_size):
    # Mostly of one sign, so that the others lie further from the mean than a float can.
    signs = torch.where(torch.rand(2, 9, 3, 50, 60) < 0.8, 1, -1)
    x, dy = (
        (signs[i] * size).to(dtype, memory_format=layout)
        for i, size in enumerate([x_size, dy_size])
    )
    ours, reference = make_pair(4)
    found, wanted = step(ours, x, dy), step(reference, x.double(), dy.double())
    assert_near(found[0], wanted[0], dtype)
    assert_near(found[1], wanted[1], dtype)


@pytest.mark.parametrize(("offset", "unit"), [(0, 2.0**700), (0, 2.0**1022), (2.0**52, 1)])
def test_float64_beyond_a_variance_or_a_mean_in_float64(offset, unit):
    x, dy = torch.randint(-3, 4, (2, 9, 3), dtype=torch.float64)
    ours, reference = make_pair(2, torch.float64, eps=1e-30)
    y, dx, *others = step(ours, offset + unit * x, dy * unit**0.5)
    wanted = step(reference, x, dy)
    assert_close([y, dx * unit**0.5, *(each / unit**0.5 for each in others[:2])], wanted[:4])
    assert_close(ours.running_mean, offset * 0.1 + unit * reference.running_mean)
    assert ours.num_batches_tracked == 1


@pytest.mark.parametrize("shape", [(5, 3, 1, 1), (1, 3, 4, 1), (3, 3, 1, 7), (2, 3, 2, 2)])
def test_every_order_of_the_axes_in_memory(shape):
    for order in itertools.permutations(range(4)):
        assert_same_step(*make_pair(4), torch.empty_permuted(shape, order).normal_())


@pytest.mark.parametrize("number", [np.float32, torch.tensor])
def test_eps_and_momentum_may_be_any_kind_of_number(number):
    pair = make_pair(2, torch.float64, eps=number(0.1), momentum=number(0.1))
    assert_same_step(*pair, torch.randn(9, 3, dtype=torch.float64))


def test_a_constant_channel_gives_the_bias():
    layer, _ = make_pair(2)
    assert_close(layer(torch.full((8, 3), 1234.567)), layer.bias.expand(8, 3), rtol=0, atol=0)


def test_nan_stays_in_its_channel():
    x = torch.randn(6, 3) + 1000
    x[0, 1] = math.nan
    ours, reference = make_pair(2)
    assert_close(ours(x), reference(x.double()).float(), equal_nan=True)


def test_variance_that_float32_sums_cannot_carry():
    layer = aft.SyncBatchNorm(1, momentum=1)
    layer(torch.tensor([[5000.25], [5000.5], [5001]]))
    assert layer.running_var.item() == pytest.approx(7 / 72 * 3 / 2, rel=1e-7)


def test_a_long_channels_last_batch():
    x = torch.tensor([700.0, 700, 701, 701]).repeat(2**19).view(1, 1024, 1024, 2)
    layer = aft.SyncBatchNorm(2, momentum=1)
    layer(x.permute(0, 3, 1, 2))
    assert layer.running_mean.tolist() == [700.5] * 2
    assert layer.running_var.tolist() == pytest.approx([0.25 * 2**20 / (2**20 - 1)] * 2, rel=1e-7)


def test_first_and_second_derivatives():
    layer = aft.SyncBatchNorm(2, dtype=torch.float64)

    def function(x, weight, bias):
        return torch.func.functional_call(layer, {"weight": weight, "bias": bias}, x)

    inputs = [torch.randn(shape).double().requires_grad_() for shape in [(3, 2, 2), 2, 2]]
    assert gradcheck(function, inputs)
    assert gradgradcheck(function, inputs)
    y = function(*inputs).sin().sum()
    assert_close(*(torch.autograd.grad(y, inputs, create_graph=graph) for graph in (True, False)))


def test_in_place_activation_autocast_and_a_summed_loss():
    theirs = nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3), nn.ReLU(inplace=True))
    ours, x = aft.convert_sync_batchnorm(copy.deepcopy(theirs)), torch.randn(16, 4)
    for model in ours, theirs:
        with torch.autocast("cpu"):
            model(x).sum().backward()
    assert_close(ours[1].weight.grad, theirs[1].weight.grad, rtol=0.02, atol=0.02)


def test_an_empty_batch_changes_nothing():
    layer = aft.SyncBatchNorm(3)
    before = copy.deepcopy(layer.state_dict())
    y, dx, dweight, dbias, *_ = step(layer, torch.empty(0, 3, 4), torch.empty(0, 3, 4))
    assert y.shape == dx.shape == (0, 3, 4)
    assert dweight.tolist() == dbias.tolist() == [0] * 3
    assert_close(layer.state_dict(), before)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (torch.ones(1, 2), ValueError, "more than 1 value per channel"),
        (torch.ones(2), ValueError, r"shape \(2,\)"),
        (torch.ones(4, 3), ValueError, r"shape \(4, 3\).*num_features = 2"),
        (torch.ones(4, 2, device="meta"), ValueError, "on device meta"),
        (torch.ones(4, 2).long(), RuntimeError, "torch.int64"),
        (torch.ones(4, 2).double(), RuntimeError, "torch.float64, but weight has torch.float32"),
    ],
)
def test_bad_input_leaves_the_state_alone(x, error, message):
    layer = aft.SyncBatchNorm(2)
    with pytest.raises(error, match=message):
        layer(x)
    assert_close(layer.state_dict(), nn.BatchNorm1d(2).state_dict())


def test_state_goes_to_batchnorm2d_and_back_and_through_pickle():
    ours, theirs, back = aft.SyncBatchNorm(3), nn.BatchNorm2d(3), aft.SyncBatchNorm(3)
    ours(torch.randn(4, 3, 2, 2))
    theirs.load_state_dict(ours.state_dict())
    back.load_state_dict(theirs.state_dict())
    assert_close(pickle.loads(pickle.dumps(back)).state_dict(), ours.state_dict(), rtol=0, atol=0)


def test_a_layer_without_a_bias_can_be_reset():
    layer = aft.SyncBatchNorm(2, bias=False)
    nn.init.normal_(layer.weight)
    layer(torch.randn(4, 2))
    layer.reset_parameters()
    assert (layer.weight.tolist(), layer.running_var.tolist(), layer.bias) == ([1, 1], [1, 1], None)


@pytest.mark.parametrize("training", [True, False])
def test_batched_gradients(training):
    x, dys = torch.randn(6, 3), torch.randn(4, 6, 3)

    def gradients(layer, x):
        inputs = [x.requires_grad_(), *layer.train(training).parameters()]
        return torch.autograd.grad(layer(x), inputs, dys.to(x.dtype), is_grads_batched=True)

    ours, reference = make_pair(2)
    assert_close(
        gradients(ours, x),
        gradients(reference, x.detach().double()),
        check_dtype=False,
        rtol=1e-5,
        atol=1e-5,
    )


def test_torch_func_runs_on_pytorchs_operators():
    ours, reference = make_pair(2, torch.float64, track_running_stats=False)
    x = torch.randn(5, 3, dtype=torch.float64)
    assert_close(torch.func.jacrev(ours)(x), torch.func.jacrev(reference)(x))

"""Each refusal that says what to do, and then that."""

import copy
import math

import pytest
import torch
from timm.layers import BatchNormAct2d, convert_sync_batchnorm
from torch import fx, nn
from torch.testing import assert_close

import axisfold.torch as aft

X = torch.tensor([[4.0, 2], [3, 7]])


@pytest.mark.parametrize("name", ["min", "max"])
def test_an_extreme_along_a_dimension(name):
    with pytest.raises(NotImplementedError, match=rf"use a{name}\(\).*indices torch\.{name}\(\)"):
        getattr(aft, name)(X, 0)
    values, indices = getattr(torch, name)(X, 0)
    assert_close(getattr(aft, f"a{name}")(X, 0), values)
    assert indices.tolist() == {"min": [1, 0], "max": [0, 1]}[name]


def test_a_correction_in_the_place_of_unbiased():
    with pytest.raises(TypeError, match="is it a correction="):
        aft.var(X, 0, 0)
    with pytest.raises(TypeError, match="give only one"):
        aft.var(X, 0, False, correction=0)
    assert aft.var(X, 0, correction=0).tolist() == aft.var(X, 0, False).tolist() == [0.25, 6.25]


def test_clipping_by_a_nonfinite_norm():
    parameter = nn.Parameter(torch.zeros(2))
    parameter.grad = torch.tensor([1, math.inf])
    with pytest.raises(RuntimeError, match="set `error_if_nonfinite=False`"):
        aft.clip_grad_norm_(parameter, 1, error_if_nonfinite=True)
    assert aft.clip_grad_norm_(parameter, 1, error_if_nonfinite=False) == math.inf
    assert parameter.grad[0] == 0


@pytest.mark.filterwarnings("ignore:.*MaskedTensor")
def test_a_masked_tensor_is_refused_wherever_it_is_given():
    masked = torch.masked.masked_tensor(X, X < 7)
    parameter = nn.Parameter(torch.zeros(2, 2))
    parameter.grad = masked
    calls = [
        lambda: aft.var(masked),
        lambda: aft.all(masked),
        lambda: aft.amax(X, (), out=masked),
        lambda: aft.Moments().update(masked),
        lambda: aft.Moments().update(X, weights=masked),
        lambda: aft.grad_health(masked),
        lambda: aft.clip_grad_norm_(parameter, 1),
        lambda: aft.SyncBatchNorm(2)(masked),
        lambda: aft.SyncBatchNorm(2).eval()(masked),
    ]
    for call in calls:
        with pytest.raises(NotImplementedError, match=r"give \.to_tensor\(torch\.nan\)"):
            call()
    assert aft.nanvar(masked.to_tensor(torch.nan)) == 1
    with aft.override():
        assert masked.var().item() == 1


def test_a_lazy_layer_is_converted_after_one_run():
    model = nn.Sequential(nn.LazyBatchNorm1d())
    with pytest.raises(ValueError, match="run the model once first"):
        aft.convert_sync_batchnorm(model)
    wanted = model(X)
    assert_close(aft.convert_sync_batchnorm(model)(X), wanted)
    assert type(model[0]) is aft.SyncBatchNorm


def test_a_forward_is_replaced_after_the_conversion():
    def add_relu(model):
        forward = model[0].forward
        model[0].forward = lambda x: forward(x).relu()
        return model

    plain = add_relu(nn.Sequential(nn.BatchNorm1d(2)))
    with pytest.raises(NotImplementedError, match="convert the model first"):
        aft.convert_sync_batchnorm(plain)
    assert_close(
        add_relu(aft.convert_sync_batchnorm(nn.Sequential(nn.BatchNorm1d(2))))(X), plain(X)
    )


def test_the_plain_model_is_converted_in_place_of_a_synchronized_one():
    plain = nn.Sequential(BatchNormAct2d(2))
    with pytest.raises(NotImplementedError, match="convert the model that has plain batch norms"):
        aft.convert_sync_batchnorm(convert_sync_batchnorm(copy.deepcopy(plain)))
    x = X.view(2, 2, 1, 1)
    wanted = plain(x)
    assert_close(aft.convert_sync_batchnorm(plain)(x), wanted)


def test_fx_traces_the_layer_inside_another_module():
    layer = aft.SyncBatchNorm(2)
    with pytest.raises(NotImplementedError, match="only inside another module"):
        fx.symbolic_trace(layer)
    assert_close(fx.symbolic_trace(nn.Sequential(layer))(X), layer(X))

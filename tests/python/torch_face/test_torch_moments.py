import copy
import math
import pickle

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import axisfold.torch as aft


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.uint8])
def test_batches_add_up_to_the_whole(dtype):
    x = (torch.rand(9, 3, 4) * 200).to(dtype).requires_grad_(dtype.is_floating_point)
    moments, other = (
        aft.Moments((0, 2)).update(x[:2]),
        aft.Moments((0, 2)).update(x[2:].transpose(0, 2)),
    )
    moments = pickle.loads(pickle.dumps(moments.merge(other)))
    whole = x.detach().double()
    assert moments.count.tolist() == [36] * 3
    assert_close(moments.mean(), whole.mean((0, 2)))
    assert_close((moments.var(), moments.std(0)), (whole.var((0, 2)), whole.std((0, 2), False)))


def test_an_empty_dim_means_every_dimension_as_in_pytorch():
    x = torch.arange(6.0).reshape(2, 3)
    assert aft.Moments(()).update(x).var().item() == torch.var(x, ()).item() == 3.5


def test_masks_weights_gaps_and_lazy_negation():
    x = torch.complex(torch.zeros(4), torch.tensor([2, math.nan, 6, 99])).conj().imag
    moments = aft.Moments(skip_nan=True).update(
        x, where=x != -99, weights=torch.tensor([1, 5, 3, 7])
    )
    found = moments.count, moments.weight, moments.mean(), moments.var(0)
    assert [each.item() for each in found] == [2, 4, -5, 3]


def test_a_refusal_changes_nothing():
    moments = aft.Moments().update(torch.ones(2))
    with pytest.raises(ValueError, match="batch is a meta or fake tensor"):
        moments.update(torch.ones(2, device="meta"))
    with pytest.raises(TypeError, match="weights must be a Tensor"):
        moments.update(torch.ones(2), weights=[1, 2])
    assert moments.count == 2


@pytest.mark.skipif(not hasattr(torch.Tensor, "names"), reason="PyTorch has dropped named tensors")
@pytest.mark.filterwarnings("ignore:Named tensors")
def test_named_dimensions_are_never_paired_by_position():
    x = torch.tensor([[10.0, 10], [30, 30]], names=("lat", "lon"))
    weights = torch.tensor([3.0, 1], names=("lat",))
    for operand in {"weights": weights}, {"where": weights > 2}:
        with pytest.raises(ValueError, match=r"has the dimensions \('lat',\).*align_as"):
            aft.Moments().update(x, **operand)
    assert aft.Moments().update(x, weights=weights.align_as(x)).mean() == 15

    moments = pickle.loads(pickle.dumps(aft.Moments(0).update(x)))
    with pytest.raises(ValueError, match=r"batch has the dimensions.*align_to"):
        moments.update(x.t())
    with pytest.raises(ValueError, match="other has the dimensions"):
        moments.merge(aft.Moments(0).update(x.t()))
    assert moments.update(x.t().align_to("lat", "lon")).mean().tolist() == [20, 20]


def test_a_shallow_copy_keeps_the_batches_that_it_had():
    moments = aft.Moments().update(torch.tensor([1.0, 3.0]))
    snapshot = copy.copy(moments)
    moments.update(torch.tensor([8.0]))
    assert (snapshot.mean().item(), moments.mean().item()) == (2, 4)


def test_the_arguments_mean_what_they_mean_to_var():
    moments = aft.Moments(np.int64(0)).update(torch.tensor([[1.0], [3.0], [5.0]]))
    assert (moments.var(None).tolist(), moments.std(None).tolist()) == ([4], [2])

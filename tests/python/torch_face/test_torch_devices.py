"""One script for every device: meta, fake tensors, and DTensor on two ranks."""

import copy
import itertools
import math
from functools import partial

import pytest
import torch
from gloo_ranks import Ranks
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.testing import assert_close

import axisfold.torch as aft
from axisfold.torch import _batch_norm, _operators
from axisfold.torch._requests import SIGNATURES

NAMES = [name for name in SIGNATURES if not name.startswith("_")]
FUNCTIONS = {name: getattr(aft, name) for name in NAMES} | {
    f"norm {order}": partial(aft.vector_norm, ord=order) for order in (1, math.inf)
}
OPTIONS = [{}, {"dim": 0}, {"dim": (0, 2), "keepdim": True}, {"dim": -1}, {"dim": ()}]

pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom")


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple) else (results,)


def sample(name):
    x = torch.randn(5, 3, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    if name in ("all", "any"):
        return x.relu()
    if "nan" in name or name == "all_finite":
        x[x > 1], x[:, 0, 0], x[1:, 1, 1] = math.nan, math.nan, math.nan
    return x


def with_gradient(function, x, whole=lambda x: x):
    results = [whole(each) for each in as_tuple(function(x.requires_grad_()))]
    losses = [each.nan_to_num().sum() for each in results if each.requires_grad]
    return results, [whole(each) for each in torch.autograd.grad(sum(losses), x)] if losses else []


@pytest.mark.parametrize("name", NAMES)
def test_pytorchs_operators_give_the_engines_values_and_gradients(name):
    for options, x in [*itertools.product(OPTIONS, [sample(name)]), ({}, torch.tensor(2.0))]:
        found = with_gradient(partial(_operators._on_any_device, name, **options), x.clone())
        wanted = with_gradient(partial(getattr(aft, name), **options), x.clone())
        assert_close(found, wanted, equal_nan=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_meta_and_fake_tensors_get_the_right_shapes(name):
    def outline(x):
        results = [r for options in OPTIONS for r in as_tuple(FUNCTIONS[name](x, **options))]
        assert {each.device for each in results} == {x.device}
        return [(each.shape, each.dtype) for each in results]

    wanted = outline(torch.ones(5, 3, 4, dtype=torch.float16))
    assert outline(torch.empty(5, 3, 4, dtype=torch.float16, device="meta")) == wanted
    with FakeTensorMode():
        for device in ("cpu", "cuda:0"):
            assert outline(torch.empty(5, 3, 4, dtype=torch.float16, device=device)) == wanted


def dry_run(device):
    model = nn.Sequential(nn.Linear(4, 3, device=device), nn.BatchNorm1d(3, device=device))
    model, x = aft.convert_sync_batchnorm(model), torch.empty(8, 4, device=device)
    assert model(x).shape == model.eval()(x).shape == (8, 3)
    for parameter in model.parameters():
        parameter.grad = torch.empty_like(parameter)
    norm = aft.clip_grad_norm_(model.parameters(), 1, error_if_nonfinite=True)
    assert (norm.shape, norm.dtype, norm.device) == ((), torch.float32, x.device)
    health = aft.grad_health(model)
    assert math.isnan(health.total_norm)
    assert (health.nonfinite, len(health.norms)) == ([], 4)


def test_a_training_step_runs_without_values():
    dry_run("meta")
    with FakeTensorMode():
        dry_run("cpu")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Ranks(2, tmp_path_factory.mktemp("pair")) as ranks:
        yield ranks


def spread(x, placement):
    return distribute_tensor(x, init_device_mesh("cpu", (2,)), [placement], src_data_rank=None)


def reduce_sharded(_rank, name):
    for options in OPTIONS[:4]:
        function, x = partial(FUNCTIONS[name], **options), sample(name)
        found = with_gradient(function, spread(x, Shard(0)), DTensor.full_tensor)
        assert_close(found, with_gradient(function, x), equal_nan=True)
    return True


@pytest.mark.parametrize("name", FUNCTIONS)
def test_reductions_of_a_dtensor(pair, name):
    assert pair.run(reduce_sharded, name) == [True, True]


def clip_under_fsdp(rank, model, x, order):
    fully_shard(model, mesh=init_device_mesh("cpu", (2,)))
    model(x.chunk(2)[rank]).square().mean().backward()
    health, norm = aft.grad_health(model), aft.clip_grad_norm_(model.parameters(), 0.01, order)
    clipped = [each.grad.full_tensor() for each in model.parameters()]
    if rank == 1:
        model[0].bias.grad.to_local()[0] = math.inf
    with pytest.raises(RuntimeError, match=r"gradient 0\.bias"):
        aft.clip_grad_norm_(model, 1, error_if_nonfinite=True)
    return (health.total_norm, health.norms, norm, clipped), aft.grad_health(model).nonfinite


@pytest.mark.parametrize("order", [2, 1, math.inf, -math.inf, 0])
def test_fsdp_gradients_give_the_global_norm(pair, order):
    # The last layer has one row, so the second rank's shard of it is empty.
    model = nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.BatchNorm1d(5), nn.Linear(5, 1)).double()
    x = torch.randn(8, 4, dtype=torch.float64)
    ranks = pair.run(clip_under_fsdp, aft.convert_sync_batchnorm(copy.deepcopy(model)), x, order)
    model(x).square().mean().backward()
    norms = {name: each.grad.norm().item() for name, each in model.named_parameters()}
    norm = nn.utils.clip_grad_norm_(model.parameters(), 0.01, order)
    wanted = math.hypot(*norms.values()), norms, norm, [each.grad for each in model.parameters()]
    for found, nonfinite in ranks:
        assert_close(found, wanted)
        assert nonfinite == ["0.bias"]


def norms_of_every_placement(rank):
    x, mesh = torch.tensor([[9.0, 9], [3, 0], [0, 4]]), init_device_mesh("cpu", (2,))
    gradients = {
        "slice": spread(x, Replicate())[1:],
        "slice of shards": spread(x, Shard(1))[1:],
        "partial": DTensor.from_local(x[1:] * [3, -2][rank], mesh, [Partial()]),
        "plain": x[1:],
    }
    return aft.grad_health(gradients), aft.grad_health(gradients).norms


def test_slices_replicas_and_partial_sums_of_dtensors(pair):
    for health, norms in pair.run(norms_of_every_placement):
        assert health == (10, True, [])
        assert set(norms.values()) == {5}


def batch_norm_step(layer, x, dy, whole=lambda x: x):
    y = whole(layer(x.requires_grad_()))
    y.backward(dy)
    gradients = [whole(x.grad), *(each.grad for each in layer.parameters())]
    return y, gradients, list(layer.buffers()), whole(layer.eval()(x))


def batch_norm_of_a_dtensor(_rank, x, dy):
    layer = aft.SyncBatchNorm(3).double()
    return batch_norm_step(layer, spread(x, Shard(0)), dy, DTensor.full_tensor)


def batch_norm_as_on_another_device(rank, x, dy, split):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_batch_norm, "is_traced", lambda: True)
        return batch_norm_step(
            aft.SyncBatchNorm(3).double(), *(t.split(split)[rank] for t in (x, dy))
        )


def test_batch_norm_of_a_dtensor(pair):
    x, dy = torch.randn(2, 7, 3, 4, dtype=torch.float64)
    wanted = batch_norm_step(nn.BatchNorm1d(3).double(), x.clone(), dy)
    for found in pair.run(batch_norm_of_a_dtensor, x, dy):
        assert_close(found, wanted)


@pytest.mark.parametrize("split", [(5, 2), (7, 0)], ids=str)
def test_batch_norm_across_ranks_in_pytorchs_operators(pair, split):
    x, dy = torch.randn(2, 7, 3, 4, dtype=torch.float64)
    y, (dx, *dparameters), buffers, _ = batch_norm_step(nn.BatchNorm1d(3).double(), x.clone(), dy)
    ys, gradients, found_buffers, _ = zip(
        *pair.run(batch_norm_as_on_another_device, x, dy, split), strict=True
    )
    dxs, *shares = zip(*gradients, strict=True)
    assert_close((torch.cat(ys), torch.cat(dxs)), (y, dx))
    assert_close([sum(each) for each in shares], dparameters)
    assert_close(found_buffers, (buffers, buffers))

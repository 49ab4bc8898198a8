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
from axisfold.torch import _batch_norm, _functions, _operators
from axisfold.torch._requests import SIGNATURES


def of_one_tensor(function, name):
    """A statistic of pairs gets a partner that is broadcast, and has NaN in other places."""
    if SIGNATURES[name].inputs == 1:
        return function
    return lambda x, **options: function(x, (x[:, 2:] if x.dim() else x).cos(), **options)


NAMES = [name for name in SIGNATURES if not name.startswith("_")]
FUNCTIONS = {name: of_one_tensor(getattr(aft, name), name) for name in NAMES} | {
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
    if "nan" in name or name in ("all_finite", "skew", "kurtosis", "cov", "corr"):
        x[x > 1], x[:, 0, 0], x[1:, 1, 1] = math.nan, math.nan, math.nan
    return x


def with_gradient(function, x, whole=lambda x: x):
    results = [whole(each) for each in as_tuple(function(x.requires_grad_()))]
    losses = [each.nan_to_num().sum() for each in results if each.requires_grad]
    return results, [whole(each) for each in torch.autograd.grad(sum(losses), x)] if losses else []


@pytest.mark.parametrize("name", NAMES)
def test_pytorchs_operators_give_the_engines_values_and_gradients(name):
    portable = of_one_tensor(partial(_operators._on_any_device, name), name)
    for options, x in [*itertools.product(OPTIONS, [sample(name)]), ({}, torch.tensor(2.0))]:
        found = with_gradient(partial(portable, **options), x.clone())
        wanted = with_gradient(partial(FUNCTIONS[name], **options), x.clone())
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


def correlate_with_a_series(_rank, x, y):
    with pytest.raises(TypeError, match="must both be one, or neither"):
        aft.corr(x, spread(y, Replicate()), 0)
    return aft.corr(spread(x, Shard(1)), spread(y, Shard(0)), 0).full_tensor()


def test_a_pair_of_dtensors_that_are_sharded_differently(pair):
    x, y = torch.randn(5, 3), torch.randn(5)
    for found in pair.run(correlate_with_a_series, x, y):
        assert_close(found, torch.corrcoef(torch.vstack([y, x.T]))[0, 1:])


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


# Each is offset + unit * steps, exactly.
HARD = {
    "float16 squares": (torch.float16, 0, 300),
    "float16 sums": (torch.float16, 60_000, 32),
    "bfloat16 mean": (torch.bfloat16, 250, 1),
    "float32 mean": (torch.float32, 2**24 - 3, 1),
    "float32 top": (torch.float32, 0, 1.75 * 2.0**127),
    "float32 bottom": (torch.float32, 0, 2.0**-120),
    "float64 mean": (torch.float64, 2**53 - 3, 1),
    "float64 top": (torch.float64, 0, 1.5 * 2.0**1023),
    "float64 large": (torch.float64, 0, 2.0**700),
    "float64 bottom": (torch.float64, 0, 2.0**-700),
}
STEPS = torch.tensor([[1, 1, 0], [-1, 1, 0], [1, 1, 0], [-1, 0, 0], [-1, 1, 0]]).double()


def hard(case):
    dtype, offset, unit = HARD[case]
    return (offset + unit * STEPS).to(dtype)


def assert_within_ulps(found, wanted, ulps=4):
    """Of each wanted value, or for a gradient, of the largest."""
    for one, other in zip(found, wanted, strict=True):
        eps = ulps * torch.finfo(other.dtype).eps
        floor = eps * other.abs().max().item() if other.dim() > 1 else 0
        assert_close(one, other, rtol=eps, atol=floor, equal_nan=True)


def reduce_hard_shards(_rank, case):
    for name in [
        "var",
        "std",
        "var_mean",
        "std_mean",
        "nanvar",
        "nanstd",
        "nanmean",
        "vector_norm",
    ]:
        if "var" in name and case == "float64 top":
            continue  # A gap itself overflows, in PyTorch's `var` too.

        def outcome(x, whole=lambda x: x, name=name):
            results = [whole(each) for each in as_tuple(FUNCTIONS[name](x.requires_grad_(), dim=0))]
            return *results, whole(torch.autograd.grad(results[0].sum(), x)[0])

        wanted = outcome(hard(case))
        assert_within_ulps(outcome(spread(hard(case), Shard(0)), DTensor.full_tensor), wanted)
        if name.startswith("nan"):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(_functions, "call", _operators._on_any_device)
                assert_within_ulps(outcome(hard(case)), wanted)
    return True


@pytest.mark.parametrize("case", HARD)
def test_hard_values_give_the_engines_results_off_the_engine(pair, case):
    assert pair.run(reduce_hard_shards, case) == [True, True]


def deviation_of_halves(_rank):
    return aft.std(spread(torch.tensor([300.0, -300] * 2).half(), Shard(0))).full_tensor().item()


def test_the_deviation_of_halves_whose_variance_overflows(pair):
    assert pair.run(deviation_of_halves) == [346.5, 346.5]


def test_the_mean_beside_a_variance_does_not_overflow_off_the_engine():
    x = torch.full((4,), 3e38)
    assert _operators._on_any_device("var_mean", x) == (0, x[0])


def extremes_with_a_nan(_rank):
    x = spread(torch.tensor([[math.nan, 1, 2], [1, math.nan, 3]]), Shard(0))
    results = *aft.aminmax(x, 0), aft.vector_norm(x, math.inf, 0)
    return [each.full_tensor().nan_to_num(-1).tolist() for each in results]


def test_a_nan_in_any_shard_reaches_the_extreme(pair):
    assert pair.run(extremes_with_a_nan) == [[[-1, -1, 2], [-1, -1, 3], [-1, -1, 3]]] * 2


def clip_shards(_rank, dtype, size, max_norm, order):
    a, b = (nn.Parameter(spread(torch.zeros(8, dtype=dtype), Shard(0))) for _ in range(2))
    a.grad = spread(torch.full((8,), size, dtype=dtype), Shard(0))
    b.grad = a.grad.detach()
    health = aft.grad_health([a, b])
    norm = aft.clip_grad_norm_([a, b], max_norm, order, error_if_nonfinite=True)
    return health, norm.item(), b.grad.full_tensor()


@pytest.mark.parametrize(
    ("dtype", "size", "max_norm", "order"),
    [
        (torch.float64, 3e200, 1, 2),
        (torch.float64, 1e308, 1, 2),
        (torch.float64, 1e308, 1, 1),
        (torch.float64, 1e308, math.inf, 2),
        (torch.float64, 1e-200, 1, 2),
        (torch.float32, 1e35, 1, 10),
        (torch.float32, 1e37, 1e-9, 2),
        (torch.float16, 60_000, 1e-3, 2),
    ],
)
def test_extreme_gradients_of_dtensors_are_clipped(pair, dtype, size, max_norm, order):
    clipped = torch.full((8,), min(size, max_norm / 16 ** (1 / order)), dtype=dtype)
    for health, norm, gradient in pair.run(clip_shards, dtype, size, max_norm, order):
        assert health == (pytest.approx(4 * size, rel=1e-7, abs=0), True, [])
        assert norm == pytest.approx(size * 16 ** (1 / order), rel=1e-6, abs=0)
        assert_within_ulps([gradient], [clipped])


def normalize_hard_shards(rank, case, is_dtensor):
    x, dy = hard(case), STEPS.flip(0).T.reshape(5, 3)
    layer = aft.SyncBatchNorm(3, dtype=torch.promote_types(x.dtype, torch.float32))
    if is_dtensor:
        y, (dx, *_), *_ = batch_norm_step(
            layer, spread(x, Shard(0)), dy.to(x.dtype), DTensor.full_tensor
        )
        return y.chunk(2)[rank], dx.chunk(2)[rank]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_batch_norm, "is_traced", lambda: True)
        y, (dx, *_), *_ = batch_norm_step(layer, x.chunk(2)[rank], dy.to(x.dtype).chunk(2)[rank])
    return y, dx


@pytest.mark.parametrize("case", HARD)
@pytest.mark.parametrize("is_dtensor", [True, False])
def test_batch_norm_of_hard_values_off_the_engine(pair, case, is_dtensor):
    dtype, _, unit = HARD[case]
    # A unit beyond this changes nothing but the scale of the gradient, as eps no longer counts.
    tame = min(unit, 2.0**100)
    x = (STEPS * tame).requires_grad_()
    y = nn.BatchNorm1d(3).double()(x)
    (dx,) = torch.autograd.grad(y, x, STEPS.flip(0).T.reshape(5, 3))
    ys, dxs = map(torch.cat, zip(*pair.run(normalize_hard_shards, case, is_dtensor), strict=True))
    assert_within_ulps([ys], [y.to(dtype)])
    # The last channel is constant, so its gradient does not shrink with the unit.
    assert_within_ulps([dxs[:, :2]], [(dx[:, :2] * (tame / unit)).to(dtype)], ulps=16)


def evaluate_halves(_rank):
    layer = aft.SyncBatchNorm(1, dtype=torch.float16).eval()
    layer.running_mean.fill_(-40_000)
    layer.running_var.fill_(10_000)
    return layer(spread(torch.full((2, 1), 40_000).half(), Shard(0))).full_tensor().tolist()


def test_a_dtensor_of_halves_in_eval_mode(pair):
    assert pair.run(evaluate_halves) == [[[800], [800]]] * 2


def small_and_lopsided_batches(rank):
    layer = aft.SyncBatchNorm(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_batch_norm, "is_traced", lambda: True)
        layer(torch.ones(0, 1))
        for x in torch.ones(rank, 1), spread(torch.ones(1, 1), Replicate()):
            with pytest.raises(ValueError, match="more than 1 value per channel"):
                layer(x)
        assert_close(layer.state_dict(), nn.BatchNorm1d(1).state_dict())
        x = torch.tensor([[[1.0], [2]], [[4], [8]]])[rank].requires_grad_(rank == 0)
        layer(x).pow(3).sum().backward()
    return x.grad


def test_off_the_engine_ranks_may_be_empty_or_need_no_gradient(pair):
    x = torch.tensor([[1.0], [2], [4], [8]], requires_grad=True)
    nn.BatchNorm1d(1)(x).pow(3).sum().backward()
    assert_close(pair.run(small_and_lopsided_batches), [x.grad[:2], None])

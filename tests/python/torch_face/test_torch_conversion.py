"""A converted model has the function that it had."""

import copy
import pickle
from pathlib import Path

import pytest
import timm
import torch
import torch.nn.functional as F
from gloo_ranks import Ranks
from torch import fx, nn
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close

import axisfold.torch as aft


class Activated(nn.BatchNorm2d):
    def __init__(self, features):
        super().__init__(features)
        self.register_buffer("gain", torch.full((features, 1, 1), 2.0))
        self.act = nn.PReLU()

    def forward(self, x):
        return self.act(super().forward(x)) * self.gain


class Functional(nn.BatchNorm2d):
    def forward(self, x):
        state = self.running_mean, self.running_var, self.weight, self.bias
        return F.batch_norm(x, *state, training=self.training).relu()


class Frozen(nn.BatchNorm2d):
    def forward(self, x):
        return x * self.weight.view(-1, 1, 1) + self.bias.view(-1, 1, 1)


class Conditional(nn.BatchNorm2d):
    def forward(self, x, gain):
        return super().forward(x) * gain


class ByHand(nn.BatchNorm2d):
    def forward(self, x):
        return (x - x.mean((0, 2, 3), keepdim=True)) * self.weight.view(-1, 1, 1)


class ConditionalByHand(ByHand):
    def forward(self, x, gain):
        return super().forward(x) * gain


class Masked(nn.BatchNorm2d):
    def forward(self, x, mask):
        return super().forward(x) - (x * mask).mean((0, 2, 3), keepdim=True)


class Ghost(nn.BatchNorm2d):
    def forward(self, x):
        halves = x.view(-1, 2 * self.num_features, *x.shape[2:])
        weight, bias = self.weight.repeat(2), self.bias.repeat(2)
        return F.batch_norm(halves, None, None, weight, bias, training=True).view_as(x)


class Slim(nn.BatchNorm2d):
    """It has channels to spare at conversion, and uses the first few."""

    def __init__(self, features):
        super().__init__(2 * features, affine=False)

    def forward(self, x):
        used = x.shape[1]
        if used == self.num_features:
            return super().forward(x)
        return F.batch_norm(x, self.running_mean[:used], self.running_var[:used], training=True)


class BatchInstance(nn.BatchNorm2d):
    def forward(self, x):
        folded = x.reshape(1, -1, *x.shape[2:])
        return super().forward(x) + F.batch_norm(folded, None, None, training=True).view_as(x)


class Stateful(nn.BatchNorm2d):
    def __init__(self, features):
        super().__init__(features)
        self.shift, self.steps, self.seen = torch.zeros(()), {"count": 0}, []

    def _normalize(self, x):
        return x * self.steps["count"] + self.shift.add_(1)

    def forward(self, x):
        self.steps["count"] += 1
        self.seen.append(len(x))
        return self._normalize(super().forward(x))


class FromPyTorchs(nn.SyncBatchNorm):
    pass


def small_model(kind):
    return nn.Sequential(nn.Conv2d(2, 3, 1), kind(3), nn.Conv2d(3, 2, 1))


def network(name):
    model = timm.create_model(name, num_classes=4)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):  # Some start at 0, which would hide their branch.
            nn.init.uniform_(layer.weight, 0.5, 1.5)
    return model


def train_one_step(model, x):
    """The output, the gradients of its mean, and the buffers."""
    y = model(x)
    y.sin().mean().backward()
    return y.detach(), [p.grad for p in model.parameters()], list(model.buffers())


def train_on_rank(rank, model, x):
    return train_one_step(nn.parallel.DistributedDataParallel(model), x.chunk(2)[rank])


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Ranks(2, tmp_path_factory.mktemp("pair")) as ranks:
        yield ranks


def assert_trains_as_one_process(pair, model, x):
    """In float64, because a deep network magnifies float32's roundings."""
    model, x = model.double(), x.double()
    ranks = pair.run(train_on_rank, aft.convert_sync_batchnorm(copy.deepcopy(model)), x)
    y, *rest = train_one_step(model, x)
    assert_close(torch.cat([found[0] for found in ranks]), y)
    for _, *found in ranks:
        assert_close(found, rest)


@pytest.mark.parametrize("name", ["efficientnet_b0", "regnetx_002"])
def test_timm_networks_keep_their_logits_and_train_on_two_ranks(pair, name):
    model, x = network(name), torch.randn(4, 3, 48, 48)
    converted = aft.convert_sync_batchnorm(copy.deepcopy(model))
    for training in (True, False):
        assert_close(converted.train(training)(x), model.train(training)(x), rtol=1e-3, atol=1e-3)
    assert_trains_as_one_process(pair, model.train(), x)


@pytest.mark.parametrize(
    "kind", [Activated, Functional, Frozen, Ghost, Slim, BatchInstance, Stateful]
)
def test_subclasses_keep_their_forward_and_are_synchronized(pair, kind):
    assert_trains_as_one_process(pair, small_model(kind), torch.randn(8, 2, 3, 3))


def test_an_instance_norm_stays_within_a_ranks_only_sample(pair):
    assert_trains_as_one_process(pair, small_model(BatchInstance), torch.randn(2, 2, 3, 3))


def test_conversion_leaves_no_trace_in_a_layers_own_attributes():
    layer = aft.convert_sync_batchnorm(Stateful(3))
    assert (layer.shift, layer.steps, layer.seen) == (0, {"count": 0}, [])


def test_a_model_without_values_can_be_converted():
    with FakeTensorMode():
        model = aft.convert_sync_batchnorm(small_model(Activated))
        assert model(torch.empty(4, 2, 3, 3)).shape == (4, 2, 3, 3)


def test_a_layer_that_got_another_class_since_is_not_reverted():
    layer = aft.convert_sync_batchnorm(Activated(3))
    nn.utils.parametrize.register_parametrization(layer, "weight", nn.Identity())
    with pytest.raises(NotImplementedError, match="has no plain form"):
        aft.revert_sync_batchnorm(layer)


def test_a_subclass_may_take_more_arguments():
    layer, x = Conditional(3), torch.randn(4, 3, 2, 2)
    converted = aft.convert_sync_batchnorm(copy.deepcopy(layer))
    assert isinstance(converted, aft.SyncBatchNorm)
    assert isinstance(converted, Conditional)
    assert_close(converted(x, gain=3), layer(x, 3))
    assert_close(converted.state_dict(), layer.state_dict())


@pytest.mark.parametrize("kind", [nn.BatchNorm2d, Activated])
def test_hooks_and_their_handles_and_extra_buffers_stay(kind):
    model, x, seen = small_model(kind), torch.randn(4, 2, 3, 3), []
    model[1].register_buffer("notes", torch.ones(2), persistent=False)
    model[1].register_load_state_dict_pre_hook(lambda layer, *_: seen.append(layer))
    handle = model[1].register_forward_hook(lambda layer, args, y: y + 1)
    wanted, keys = model(x), list(model.state_dict())
    aft.convert_sync_batchnorm(model)
    assert_close(model(x), wanted)
    assert_close(fx.symbolic_trace(model)(x), wanted)
    assert list(model.state_dict()) == keys
    assert model[1].notes.tolist() == [1, 1]
    model.load_state_dict(model.state_dict())
    assert seen == [model[1]]
    handle.remove()
    assert not torch.allclose(model(x), wanted)


def with_replaced_forward(features):
    layer = nn.BatchNorm2d(features)
    layer.forward = torch.relu
    return layer


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (ByHand, "1 is a ByHand whose forward takes statistics"),
        (FromPyTorchs, "1 is a FromPyTorchs, which derives from nn.SyncBatchNorm"),
        (with_replaced_forward, "1 is a BatchNorm2d whose forward was replaced"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name_and_nothing_changes(kind, message):
    model = nn.Sequential(nn.BatchNorm2d(3), kind(3))
    before = torch.get_rng_state()
    with pytest.raises(NotImplementedError, match=message):
        aft.convert_sync_batchnorm(model)
    assert type(model[0]) is nn.BatchNorm2d
    assert torch.equal(torch.get_rng_state(), before)


def test_a_forward_that_cannot_be_tried_is_refused_when_it_trains():
    layer = aft.convert_sync_batchnorm(ConditionalByHand(3))
    with pytest.raises(NotImplementedError, match="ConditionalByHand does not call batch_norm"):
        layer(torch.randn(1, 3, 2, 2), 2)
    layer = aft.convert_sync_batchnorm(Masked(3))
    with pytest.raises(NotImplementedError, match="a Masked whose forward takes statistics"):
        layer(torch.randn(4, 3, 2, 2), mask=torch.ones(4, 1, 2, 2))
    assert layer.num_batches_tracked == 0


@pytest.mark.parametrize("kind", [nn.BatchNorm2d, Activated])
def test_fx_keeps_the_layer_whole_so_that_its_mode_can_change(kind):
    model, x = small_model(kind), torch.randn(4, 2, 3, 3)
    traced = fx.symbolic_trace(aft.convert_sync_batchnorm(copy.deepcopy(model)).eval())
    for training in (False, True, False):
        assert_close(traced.train(training)(x), model.train(training)(x))


@pytest.mark.parametrize("name", ["resnet10t", "regnetx_002"])
def test_timm_can_freeze_it(name):
    model = aft.convert_sync_batchnorm(network(name))
    timm.utils.freeze(model)
    before = copy.deepcopy(model.state_dict())
    model.train()(torch.randn(2, 3, 32, 32))
    assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_the_way_back_restores_each_class_also_after_a_pickle():
    layers = [Activated(3), nn.BatchNorm2d(3), nn.Flatten(2), nn.BatchNorm1d(3)]
    model, x = nn.Sequential(*layers, aft.SyncBatchNorm(3)), torch.randn(4, 3, 2, 2)
    kinds, wanted = [*map(type, layers), aft.BatchNorm], model(x)
    twice = aft.convert_sync_batchnorm(aft.convert_sync_batchnorm(model))
    back = aft.revert_sync_batchnorm(pickle.loads(pickle.dumps(twice)))
    assert [type(layer) for layer in back] == kinds
    assert_close(back(x), wanted)
    assert b"axisfold" not in pickle.dumps(back[:4])


def test_what_the_first_release_pickled_still_opens():
    # A converted BatchNorm2d and timm's BatchNormAct2d, with a momentum of 1, and a Moments.
    # Both have seen the batch [1, 3].
    stored = Path(__file__).parents[1] / "stored" / "torch-0.1.pickle"
    model, moments = pickle.loads(stored.read_bytes())
    assert moments.update(torch.tensor([[5.0]])).var().tolist() == [4]
    assert [model[0].running_mean.item(), model[0].running_var.item()] == [2, 2]
    x = torch.tensor([4.0, 8.0]).reshape(2, 1, 1, 1)
    assert_close(model(x).flatten(), torch.tensor([0.0, 1.0]))
    kinds = [type(layer) for layer in aft.revert_sync_batchnorm(model)]
    assert kinds == [nn.BatchNorm2d, timm.layers.BatchNormAct2d]


def test_a_lone_layer_stays_as_it_is():
    plain = nn.BatchNorm1d(2)
    plain.last_output = plain(torch.randn(4, 2))
    converted = aft.convert_sync_batchnorm(plain)
    assert (type(plain), type(converted)) == (nn.BatchNorm1d, aft.SyncBatchNorm)
    assert converted.weight is plain.weight


def test_conversion_keeps_parameters_modes_and_sharing():
    shared, frozen = nn.BatchNorm2d(3, eps=0.01, momentum=None), nn.SyncBatchNorm(3).eval()
    model = nn.Sequential(shared, nn.Sequential(frozen, nn.InstanceNorm2d(3)), shared)
    state = model.state_dict(keep_vars=True)
    assert aft.convert_sync_batchnorm(model) is model
    assert model[0] is model[2]
    assert [type(layer) for layer in model[1]] == [aft.SyncBatchNorm, nn.InstanceNorm2d]
    assert (model[0].eps, model[0].momentum, model[0].training) == (0.01, None, True)
    assert not model[1][0].training
    converted = model.state_dict(keep_vars=True)
    assert list(converted) == list(state)
    assert all(converted[name] is tensor for name, tensor in state.items())
    assert isinstance(aft.convert_sync_batchnorm(nn.BatchNorm1d(2)), aft.SyncBatchNorm)


def test_conversion_refuses_a_lazy_layer_and_changes_nothing():
    model = nn.Sequential(nn.BatchNorm1d(2), nn.LazyBatchNorm1d())
    with pytest.raises(ValueError, match="1 is a lazy layer"):
        aft.convert_sync_batchnorm(model)
    assert type(model[0]) is nn.BatchNorm1d

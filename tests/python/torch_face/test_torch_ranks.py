"""SyncBatchNorm across processes, against one float64 BatchNorm on the whole batch."""

import copy
import datetime
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from gloo_ranks import Ranks
from torch import nn
from torch.testing import assert_close
from torch_reference import assert_near

import axisfold.torch as aft


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    folder = tmp_path_factory.mktemp
    with Ranks(2, folder("two")) as two, Ranks(3, folder("three")) as three:
        yield {2: two, 3: three}


def run_steps(model, batches):
    """For each (x, dy): the output, and the gradients of x and of the parameters."""
    steps = []
    for x, dy in batches:
        model.zero_grad()
        y = model(x.requires_grad_())
        y.backward(dy)
        steps.append((y.detach(), x.grad, [each.grad.clone() for each in model.parameters()]))
    return steps, [buffer.clone() for buffer in model.buffers()]


def train_under_ddp(rank, layer, batches, split):
    model = aft.convert_sync_batchnorm(layer)
    if model.affine:  # DDP takes no model without parameters.
        # Its broadcast of rank 0's buffers would hide any difference between ranks.
        model = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
    return run_steps(model, [[each.split(split)[rank] for each in batch] for batch in batches])


def assert_as_one_batch(worlds, split, tail=(4, 5), change=lambda x: x, **options):
    kinds = [nn.BatchNorm1d, nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d]
    layer, shape = kinds[len(tail)](3, **options), (sum(split), 3, *tail)
    for parameter in layer.parameters():
        nn.init.normal_(parameter)
    # Rows differ in mean, so that no rank's own statistics pass for the batch's.
    slope = torch.arange(shape[0]).view(-1, 1, *[1] * len(tail))
    inputs = [change(torch.randn(shape) + slope) for _ in range(2)]
    batches = [(x, torch.randn_like(x) + 1) for x in inputs]
    dtype = inputs[0].dtype

    ranks = worlds[len(split)].run(train_under_ddp, layer, batches, split)
    whole = [(x.double(), dy.double()) for x, dy in batches]
    steps, buffers = run_steps(copy.deepcopy(layer).double(), whole)

    for index, (y, dx, grads) in enumerate(steps):
        ys, dxs, rank_grads = zip(*(rank_steps[index] for rank_steps, _ in ranks), strict=True)
        assert_near(torch.cat(ys), y, dtype)
        assert_near(torch.cat(dxs), dx, dtype)
        for averaged in rank_grads:
            for found, wanted in zip(averaged, grads, strict=True):
                assert_near(found * len(split), wanted, found.dtype)
    for _, rank_buffers in ranks:
        assert_close(rank_buffers, buffers, check_dtype=False, rtol=3e-7, atol=0)
        assert_close(rank_buffers, ranks[0][1], rtol=0, atol=0)


@pytest.mark.parametrize(
    "split", [(4, 4), (7, 1), (8, 0), (0, 8), (3, 3, 2), (1, 1, 6), (5, 0, 3), (0, 0, 8)], ids=str
)
@pytest.mark.parametrize("tail", [(), (5,), (4, 5), (2, 3, 4)], ids=str)
def test_any_split_matches_the_whole_batch(worlds, split, tail):
    assert_as_one_batch(worlds, split, tail)


@pytest.mark.parametrize("split", [(7, 1), (5, 0, 3), (1, 1, 1)], ids=str)
@pytest.mark.parametrize(
    "case",
    [
        pytest.param({"change": lambda x: x * 0.01 + 1000}, id="mean 1000"),
        pytest.param({"change": lambda x: x.to(memory_format=torch.channels_last)}, id="NHWC"),
        pytest.param({"change": torch.Tensor.half}, id="float16"),
        pytest.param({"change": torch.Tensor.bfloat16}, id="bfloat16"),
        pytest.param({"change": torch.Tensor.double, "dtype": torch.float64}, id="float64"),
        pytest.param({"momentum": None}, id="cumulative"),
        pytest.param({"affine": False}, id="no affine"),
        pytest.param({"track_running_stats": False}, id="no running statistics"),
    ],
)
def test_inputs_and_options(worlds, split, case):
    assert_as_one_batch(worlds, split, **case)


def one_channel(rank, rows, dtype=torch.float32, group=None):
    layer = aft.SyncBatchNorm(1, eps=1e-12, momentum=1, process_group=group, dtype=dtype)
    y = layer(torch.tensor(rows[rank], dtype=dtype).view(-1, 1))
    y.sum().backward()
    return y.flatten().tolist(), [buffer.item() for buffer in layer.buffers()]


@pytest.mark.parametrize(
    ("rows", "mean", "variance", "unbiased"),
    [
        ([[1, 3], [10, 10, 10, 10, 12, 14]], 8.75, 17.1875, 137.5 / 7),
        ([[], [1, 3]], 2, 1, 2),
        ([[1], [3]], 2, 1, 2),
        ([[5000.25], [5000.5], [5001]], 15001.75 / 3, 7 / 72, 7 / 48),
    ],
    ids=["uneven", "an empty rank", "one sample a rank", "large mean"],
)
def test_known_statistics(worlds, rows, mean, variance, unbiased):
    answers = worlds[len(rows)].run(one_channel, rows)
    for row, (y, buffers) in zip(rows, answers, strict=True):
        assert y == pytest.approx([(x - mean) / variance**0.5 for x in row], rel=1e-6)
        assert buffers == torch.tensor([mean, unbiased, 1]).tolist()


@pytest.mark.parametrize("rows", [[[0, 1], [1]], [[], [0, 1], [1]], [[1], [0], [1]]], ids=str)
def test_ranks_whose_means_differ_below_the_last_bit(worlds, rows):
    rows = [[2.0**52 + x for x in row] for row in rows]
    answers = worlds[len(rows)].run(one_channel, rows, torch.float64)
    for row, (y, (_, unbiased, _)) in zip(rows, answers, strict=True):
        assert unbiased == pytest.approx(1 / 3, rel=1e-15)
        assert y == pytest.approx([(x - 2**52 - 2 / 3) / (2 / 9) ** 0.5 for x in row])


def test_all_ranks_empty_leave_the_running_statistics(worlds):
    assert worlds[2].run(one_channel, [[], []]) == [([], [0, 1, 0])] * 2


def test_counts_beyond_float16(worlds):
    answers = worlds[2].run(one_channel, [[1] * 70_000, [3] * 70_000], torch.float16)
    assert [buffers for _, buffers in answers] == [[2, 1, 1]] * 2


def one_sample_in_all(rank):
    layer = aft.SyncBatchNorm(2)
    with pytest.raises(ValueError, match="more than 1 value per channel"):
        layer(torch.ones(rank, 2))
    return layer.running_var.tolist()


def test_one_sample_in_all_raises_on_every_rank(worlds):
    assert worlds[2].run(one_sample_in_all) == [[1, 1]] * 2


def in_subgroups(rank):
    pair, single = dist.new_group([0, 2]), dist.new_group([1])
    with pytest.raises(ValueError, match=f"rank {rank} is not a member"):
        one_channel(0, [[1, 2]], group=pair if rank == 1 else single)
    return one_channel(rank, [[1], [10, 30], [3]], group=single if rank == 1 else pair)[1]


def test_subgroups_keep_to_themselves(worlds):
    assert worlds[3].run(in_subgroups) == [[2, 2, 1], [20, 200, 1], [2, 2, 1]]


def count_collectives(rank):
    def count(action):
        with torch.profiler.profile() as profile:
            action()
        return sum(event.name.startswith("c10d::") for event in profile.events())

    # Only rank 0's input needs a gradient, and yet it needs rank 1's sums.
    x, outputs = torch.randn(4, 3, requires_grad=rank == 0), []
    layer, untracked = aft.SyncBatchNorm(3), aft.SyncBatchNorm(3, track_running_stats=False)
    return [
        count(lambda: outputs.append(layer(x))),
        count(lambda: outputs[0].sum().backward()),
        count(lambda: layer.eval()(x).sum().backward()),
        count(lambda: untracked.eval()(x).sum().backward()),
    ]


def test_one_collective_each_way_and_none_in_eval(worlds):
    assert worlds[2].run(count_collectives) == [[1, 1, 0, 0]] * 2


def penalty_gradient(rank, layer, x, split):
    x = x.split(split)[rank].requires_grad_()
    (slope,) = torch.autograd.grad(layer(x).sin().sum(), x, create_graph=True)
    return torch.autograd.grad(slope.square().sum(), x)[0]


@pytest.mark.parametrize("split", [(5, 3), (6, 0, 2)], ids=str)
def test_double_backward(worlds, split):
    x = torch.randn(8, 3, 2, dtype=torch.float64)
    found = worlds[len(split)].run(penalty_gradient, aft.SyncBatchNorm(3).double(), x, split)
    assert_close(torch.cat(found), penalty_gradient(0, nn.BatchNorm1d(3).double(), x, 8))


def lose_the_last_rank(rank, fate):
    dist.barrier()  # The short timeout must not count how long each rank took to start.
    group = dist.new_group(timeout=datetime.timedelta(seconds=3))
    layer = aft.SyncBatchNorm(3, process_group=group)
    y = layer(torch.randn(4, 3))
    before = copy.deepcopy(layer.state_dict())
    dist.barrier()
    if rank == dist.get_world_size() - 1:
        if fate != "stalls":
            os.kill(os.getpid(), signal.SIGKILL)
        return None
    with pytest.raises(RuntimeError) as raised:
        y.sum().backward() if fate == "dies in backward" else layer(torch.randn(4, 3))
    assert_close(layer.state_dict(), before, rtol=0, atol=0)
    return str(raised.value)


@pytest.mark.parametrize(("size", "fate"), [(3, "dies"), (2, "dies in backward"), (2, "stalls")])
def test_losing_a_rank_raises_and_keeps_the_running_statistics(tmp_path, size, fate):
    with Ranks(size, tmp_path) as ranks:
        *errors, lost = ranks.run(lose_the_last_rank, fate)
    assert lost is None
    assert all(errors)
    if fate == "stalls":
        assert "3000ms" in errors[0]


def test_the_digits_example_follows_a_single_process(tmp_path):
    root = Path(__file__).parents[3]
    launch = "--nproc-per-node 2 examples/torch/train_digits.py"
    # torchrun reads its options from PET_ variables too. With these, all meet through files.
    offline = {
        "PET_RDZV_BACKEND": "c10d",
        "PET_RDZV_CONF": "store_type=file",
        "PET_RDZV_ENDPOINT": str(tmp_path / "agent"),
        "PET_LOCAL_ADDR": "127.0.0.1",
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            *launch.split(),
            f"file://{tmp_path}/ranks",
        ],
        cwd=root,
        env=os.environ | offline,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    lines = (line.split() for line in done.stdout[done.stdout.index("step") :].splitlines())
    _, first, *_, last, gap = lines
    assert float(last[1]) < float(first[1]) / 3
    assert float(gap[-1]) < 1e-3

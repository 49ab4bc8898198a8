"""`override()` and `axisfold.torch` on tensors of a stand-in NPU, whose kernels run on the model.

Each check is a function that two processes run, as the ranks of a gloo group.
"""

import contextlib
import importlib
import math
import os
import re
import sys
import tempfile
from pathlib import Path

import npu_device
import pytest
import torch
import torch.distributed as dist
from torch.testing import assert_close
from torch_face.gloo_ranks import Ranks

import axisfold.torch as aft

ROOT = Path(__file__).parents[2]
BUILT = ROOT / "build/dev/src/card/libaxisfold_card.so"
FLOATS = [torch.float32, torch.float16, torch.bfloat16]


def install(rank):
    os.environ.setdefault("AXISFOLD_CARD_LIBRARY", str(BUILT))
    os.environ.update(AXISFOLD_SOC="Ascend910B3", AXISFOLD_TRACE="1")
    npu_device.install()
    with launches() as kernels:
        aft.var(torch.ones(3).npu())
    assert not kernels, "the package is not imported yet"
    sys.path.append(str(ROOT / "src/card/pytorch"))
    importlib.import_module("axisfold_npu")


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    with Ranks(2, tmp_path_factory.mktemp("npu")) as group:
        group.run(install)
        yield group


@contextlib.contextmanager
def launches():
    """A list that has the names of the launched kernels once the context ends."""
    kernels, stderr = [], os.dup(2)
    npu_device.vendor_calls.clear()
    npu_device.vendor_dtypes.clear()
    with tempfile.TemporaryFile() as trace:
        os.dup2(trace.fileno(), 2)
        try:
            yield kernels
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        trace.seek(0)
        kernels += re.findall(r"kernel=(\w+)", trace.read().decode())


def override():
    return sys.modules["axisfold_npu"].override()


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_as_on_cpu(call, x, kernel, exact_call=None):
    """`kernel` is the first to be launched, or None if there must be no launch."""
    on_npu = x.npu()
    with launches() as kernels:
        found = as_tuple(call(on_npu))
    assert kernels[:1] == ([kernel] if kernel else [])
    for got, wanted in zip(found, as_tuple((exact_call or call)(x)), strict=True):
        assert got.device.type == "npu"
        assert_close(got.cpu(), wanted, equal_nan=True)


def served_calls(functions):
    norm = functions.vector_norm if functions is aft else torch.linalg.vector_norm
    for dim in None, 1, (0, -1):
        for keepdim in False, True:
            options = {"dim": dim, "keepdim": keepdim}
            for name in "var", "std", "var_mean", "std_mean":
                spread = getattr(functions, name)
                yield "reduce_var", lambda x, f=spread, o=options: f(x, correction=2, **o)
            kernel = "snrm2_aiv" if dim is None else "reduce_std_v2_update"
            yield kernel, lambda x, o=options: norm(x, **o)
            yield "reduce_all", lambda x, o=options: functions.all(x, **o)
            yield "reduce_any", lambda x, o=options: functions.any(x > 1, **o)
    yield "reduce_var", lambda x: functions.var(x, 0, False)
    yield "reduce_var", lambda x: functions.std(x.transpose(0, 2)[::2], -1)
    yield "reduce_all", lambda x: functions.all(x.abs().to(torch.uint8), 1)
    yield "reduce_any", lambda x: functions.any(x[0, 0, 0])
    yield "snrm2_aiv", lambda x: norm(x, dtype=torch.float32)
    yield "snrm2_aiv", lambda x: norm(torch.complex(x.float(), x.float()))


def unserved_calls(functions):
    norm = functions.vector_norm if functions is aft else torch.linalg.vector_norm
    yield lambda x: functions.var(x, correction=0.5)
    yield lambda x: functions.var(x.double(), 1)
    yield lambda x: functions.var_mean(torch.complex(x, x), 1)
    yield lambda x: functions.var(x[:0], 1)
    yield lambda x: functions.var(x.view(1, 1, 1, 1, 1, 1, *x.shape))
    yield lambda x: functions.all(x.long(), 1)
    yield lambda x: functions.any(x, ())
    yield lambda x: norm(x, 1)
    yield lambda x: norm(torch.complex(x, x), dim=1)


def sample(dtype=torch.float32):
    torch.manual_seed(0)
    return (torch.randn(4, 6, 9) * (torch.rand(4, 6, 9) > 0.05)).to(dtype)


def check_override(rank):
    for dtype in FLOATS[rank::2]:
        for kernel, call in served_calls(torch):
            with override():
                assert_as_on_cpu(call, sample(dtype), kernel)
    x = sample()
    with override():
        for call in unserved_calls(torch):
            assert_as_on_cpu(call, x, None)
        with override():
            assert_as_on_cpu(lambda x: x.norm(), x, "snrm2_aiv")
        assert_as_on_cpu(torch.Tensor.std, x, "reduce_var")
        assert "aten::std.correction" not in npu_device.vendor_calls
        assert_close(torch.tensor([3e30, 4e30]).npu().norm().cpu(), torch.tensor(5e30))
        with pytest.raises(IndexError, match="Dimension out of range"):
            x.npu().var(3)
        with pytest.raises(RuntimeError, match="appears multiple times"):
            x.npu().all((1, -2))
        with pytest.warns(UserWarning, match="degrees of freedom"):
            assert x.npu().var(0, correction=4).isinf().all()
    assert_as_on_cpu(torch.var, x, None)
    assert "aten::var.correction" in npu_device.vendor_calls


def gradient_of(function):
    def gradient(x):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(sum(each.square().sum() for each in as_tuple(function(x))), x)

    return gradient


def check_gradients(rank):
    functions, scope = (torch, override()) if rank else (aft, contextlib.nullcontext())
    with scope:
        for kernel, call in served_calls(functions):
            if kernel not in ("reduce_all", "reduce_any"):
                assert_as_on_cpu(gradient_of(call), sample(), kernel)
                assert torch.float64 not in npu_device.vendor_dtypes


def check_functions(rank):
    for dtype in FLOATS[rank::2]:
        for kernel, call in served_calls(aft):
            assert_as_on_cpu(call, sample(dtype), kernel)
    x = sample()
    for call in unserved_calls(aft):
        assert_as_on_cpu(call, x, None)
    assert_as_on_cpu(lambda x: aft.all_finite(1 / x, 2), x, "reduce_all")
    assert_as_on_cpu(torch.vmap(aft.std), x, "reduce_var")
    assert_as_on_cpu(lambda x: aft.nanvar(x / x * x, 2), x, None)
    with pytest.raises(IndexError, match="Dimension out of range"):
        aft.var(x.npu(), 3)


def check_a_chip_without_kernels(rank):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AXISFOLD_SOC", "ascend310p")
        assert_as_on_cpu(aft.var, sample(), None)
        with override(), pytest.raises(RuntimeError, match="ascend310p has no kernel"):
            sample().npu().var()


def check_gradient_health(rank):
    gradients = {
        "plain": sample(),
        "half": torch.full((1000,), 60_000.0).half(),
        "tiny": sample(torch.bfloat16) * 1e-30,
        "past float32": torch.full((400,), 1e38),
    }
    with launches() as kernels:
        health = aft.grad_health({name: each.npu() for name, each in gradients.items()})
    assert kernels == ["reduce_std_v2_update"] * 4
    assert torch.float64 not in npu_device.vendor_dtypes
    exact = aft.grad_health(gradients)
    assert health.finite
    assert health.total_norm == pytest.approx(exact.total_norm, rel=1e-6)
    assert health.norms == pytest.approx(exact.norms, rel=1e-6, abs=0)

    weight = torch.zeros(400).npu().requires_grad_()
    weight.grad = gradients["past float32"].npu()
    aft.clip_grad_norm_(weight, 2.0)
    assert_close(weight.grad.cpu(), torch.full((400,), 0.1))

    gradients |= {"inf": torch.tensor([1, math.inf]), "nan": torch.tensor([math.nan, 1])}
    health = aft.grad_health({name: each.npu() for name, each in gradients.items()})
    assert (health.nonfinite, health.norms["inf"]) == (["inf", "nan"], math.inf)


def step(layer, x, dy, create_graph=False):
    x = x.detach().requires_grad_()
    y = layer(x)
    grads = torch.autograd.grad(y, (x, layer.weight, layer.bias), dy, create_graph=create_graph)
    if create_graph:
        grads = torch.autograd.grad(grads[0].square().sum(), (x, layer.weight))
    return [each.detach().cpu() for each in (y, *grads, layer.running_mean, layer.running_var)]


def layers(group):
    ours, exact = aft.SyncBatchNorm(5, process_group=group), torch.nn.BatchNorm2d(5).double()
    for layer in ours, exact:
        layer.weight.data.copy_(torch.arange(1, 6))
        layer.bias.data.copy_(torch.arange(5))
    return ours.npu(), exact


def check_batch_norm(rank, sizes, dtype):
    torch.manual_seed(0)
    # Channels: ordinary, a large mean, constant, a variance past float32, and tiny.
    means, spreads = torch.tensor([[1, 1e4, 1e7 / 7, 0, 0], [2, 1, 0, 1e30, 1e-20]])
    if dtype != torch.float32:
        means, spreads = torch.ones(2, 5)
    x = (torch.randn(sum(sizes), 3, 7, 5) * spreads + means).movedim(3, 1).to(dtype)
    dy = torch.randn_like(x)
    alone, _ = dist.new_subgroups(1)
    mine = slice(None) if len(sizes) == 1 else slice(sizes[0] * rank, sizes[0] + sizes[1] * rank)
    ours, exact = layers(alone if len(sizes) == 1 else None)
    with launches() as kernels:
        y, dx, dweight, dbias, mean, var = step(ours, x[mine].npu(), dy[mine].npu())
    assert kernels == (["reduce_var"] if len(x[mine]) else [])
    assert torch.float64 not in npu_device.vendor_dtypes
    if len(sizes) > 1:
        dist.all_reduce(dweight)
        dist.all_reduce(dbias)
    wanted = step(exact, x.double(), dy.double())
    assert_close(y, wanted[0][mine].to(dtype))
    sizes_of_dx = wanted[1].abs().amax((0, 2, 3), keepdim=True)
    assert_close((dx / sizes_of_dx).to(dtype), (wanted[1][mine] / sizes_of_dx).to(dtype))
    assert_close([dweight, dbias], [each.float() for each in wanted[2:4]], rtol=1e-5, atol=1e-4)
    assert_close([mean, var], [each.float() for each in wanted[4:]], rtol=1e-5, atol=1e-7)


def check_unusual_batch_norm(rank):
    torch.manual_seed(0)
    x, dy = torch.randn(2, 6, 5, 2, 3)
    mine = slice(3 * rank, 3 * rank + 3)
    ours, exact = layers(None)
    found = step(ours, x[mine].npu(), dy[mine].npu(), create_graph=True)[1]
    wanted = step(exact, x.double(), dy.double(), create_graph=True)[1][mine]
    assert_close(found, wanted.float(), rtol=1e-4, atol=1e-4)
    with pytest.raises(ValueError, match="more than 1 value per channel"):
        ours(torch.ones(rank, 5).npu())
    before = ours.running_mean.cpu()
    assert ours(torch.ones(0, 5).npu()).shape == (0, 5)
    assert_close(ours.running_mean.cpu(), before)
    plain = aft.SyncBatchNorm(5, affine=False, track_running_stats=False).npu()
    assert_close(
        plain(x[mine].npu()).cpu(),
        torch.nn.functional.batch_norm(x, None, None, training=True)[mine],
    )
    alone = aft.SyncBatchNorm(5, track_running_stats=False).eval()

    def gradient(x):
        parameters = {"weight": torch.ones_like(x[0, :, 0, 0]), "bias": x[0, :, 0, 0]}
        return torch.func.grad(
            lambda given: torch.func.functional_call(alone, given, x).pow(3).sum()
        )(parameters)["bias"]

    assert_close(gradient(x.npu()).cpu(), gradient(x))


@pytest.mark.parametrize(
    "check",
    [
        check_override,
        check_functions,
        check_gradients,
        check_a_chip_without_kernels,
        check_gradient_health,
        check_unusual_batch_norm,
    ],
    ids=lambda check: check.__name__,
)
def test_on_the_npu(ranks, check):
    ranks.run(check)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("sizes", [(6,), (4, 4), (1, 6), (0, 5)], ids=str)
def test_batch_norm_on_the_npu(ranks, sizes, dtype):
    ranks.run(check_batch_norm, sizes, dtype)

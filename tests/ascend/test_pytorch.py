"""The torch_npu extension, over the card library on the model.

The model's device memory is the host's. So these tests register the same kernels for CPU tensors,
and stand in for the three things that the extension asks of torch_npu.
"""

import contextlib
import ctypes
import importlib
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

ROOT = Path(__file__).parents[2]
BUILT = ROOT / "build/dev/src/card/libaxisfold_card.so"
SPREADS = ["var", "std", "var_mean", "std_mean"]
ops = torch.ops.axisfold_npu


@pytest.fixture(scope="session")
def extension():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "src/card/pytorch")
        importlib.import_module("axisfold_npu")
    with pytest.raises(NotImplementedError, match="CPU"):
        ops.var(torch.ones(2))
    sys.modules["axisfold_npu._operators"].register("CPU")


@pytest.fixture(autouse=True)
def torch_npu(extension, monkeypatch):
    stream = SimpleNamespace(npu_stream=0)
    npu = SimpleNamespace(device=contextlib.nullcontext, current_stream=lambda device: stream)
    module = SimpleNamespace(npu=npu, stream=stream, get_npu_format=lambda tensor: 2)
    monkeypatch.setitem(sys.modules, "torch_npu", module)
    monkeypatch.setenv("AXISFOLD_CARD_LIBRARY", os.environ.get("AXISFOLD_CARD_LIBRARY", str(BUILT)))
    monkeypatch.setenv("AXISFOLD_SOC", "Ascend910B3")
    torch.manual_seed(0)
    return module


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_same_values_and_gradients(ours, exact, *inputs):
    """`exact` gets the inputs in double precision."""
    narrow = [each.detach().requires_grad_() for each in inputs]
    wide = [each.to(torch.result_type(each, torch.ones(1).double())) for each in narrow]
    got, wanted = as_tuple(ours(*narrow)), as_tuple(exact(*wide))
    torch.testing.assert_close(got, tuple(each.to(got[0].dtype) for each in wanted))
    weights = [torch.randn_like(each) for each in got]
    torch.testing.assert_close(
        torch.autograd.grad(got, narrow, weights),
        torch.autograd.grad(wanted, narrow, [each.double() for each in weights]),
    )


def test_every_operator_is_registered_for_the_npu():
    names = [*SPREADS, "reduce_all", "reduce_std_v2_update", "norm", "sync_batch_norm_gather_stats"]
    for name in [f"axisfold_npu::{name}" for name in names] + ["npu::reduce_all"]:
        assert torch._C._dispatch_has_kernel_for_dispatch_key(name, "PrivateUse1"), name


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.float32], ids=str)
def test_reduce_all(dtype):
    x = (torch.rand(9, 5, 8) > 0.05).to(dtype)[1:, :, ::2].transpose(0, 1)
    for dim, keepdim in [(None, False), (1, True), ((0, -1), False)]:
        result = torch.ops.npu.reduce_all(x, dim, keepdim)
        assert result.dtype == (torch.int8 if dtype == torch.int8 else torch.bool)
        assert torch.equal(result.bool(), torch.all(x, dim, keepdim))


@pytest.mark.parametrize("name", SPREADS)
@pytest.mark.parametrize(
    ("dim", "correction", "keepdim"), [(None, 1, False), (-1, 0, True), ((0, 2), 2, False)]
)
def test_spreads(name, dim, correction, keepdim):
    assert_same_values_and_gradients(
        lambda x: getattr(ops, name)(x, dim, correction, keepdim),
        lambda x: getattr(torch, name)(x, dim, correction=correction, keepdim=keepdim),
        torch.randn(7, 6, 21)[1:].transpose(0, 1),
    )


@pytest.mark.parametrize("name", ["var_mean", "std_mean"])
@pytest.mark.parametrize(("used", "terms"), [(0, 4), (1, 4), (1, 1)])
def test_an_unused_result_has_no_part_in_the_gradient(name, used, terms):
    exact = getattr(torch, name.split("_")[used])  # The spread of one term is NaN.
    assert_same_values_and_gradients(
        lambda x: getattr(ops, name)(x, 1)[used], lambda x: exact(x, 1), torch.randn(3, terms)
    )


@pytest.mark.parametrize("if_std", [False, True])
def test_a_given_mean_is_broadcast(if_std):
    assert_same_values_and_gradients(
        lambda x, mean: ops.reduce_std_v2_update(x, mean, 1, if_std),
        lambda x, mean: ((x - mean).square().sum(1) / 20) ** (0.5 if if_std else 1),
        torch.randn(6, 21),
        torch.randn(6, 1),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=str)
def test_norm(dtype):
    for x in (torch.randn(40, 30, dtype=dtype)[:, ::3] * 1e25, torch.zeros(3, dtype=dtype)):
        assert_same_values_and_gradients(ops.norm, torch.linalg.vector_norm, x)
    assert ops.norm(torch.zeros(0, dtype=dtype)) == 0


def gather_arguments(x):
    counts = torch.full((len(x),), x.shape[1], dtype=torch.int32)
    return x.sum(1), x.square().sum(1), counts, torch.zeros(x.shape[2]), torch.ones(x.shape[2])


def test_gather_stats_updates_as_batch_norm_does():
    x = torch.randn(4, 8, 19)
    arguments = gather_arguments(x)
    mean, invstd = ops.sync_batch_norm_gather_stats(*arguments, momentum=0.25)
    layer = torch.nn.BatchNorm1d(19, momentum=0.25)
    torch.testing.assert_close((x.flatten(0, 1) - mean) * invstd, layer(x.flatten(0, 1)))
    torch.testing.assert_close(arguments[3:], (layer.running_mean, layer.running_var))


def test_schemas_and_traced_shapes_agree_with_the_kernels():
    x = torch.randn(4, 8, 3)
    for operator, arguments in [
        (ops.reduce_all, (x, [1])),
        (ops.std_mean, (x, [0, -1], 0, True)),
        (ops.reduce_std_v2_update, (x, x[0].clone(), [0])),
        (ops.norm, (x,)),
        (ops.sync_batch_norm_gather_stats, gather_arguments(x)),
    ]:
        torch.library.opcheck(operator, arguments, test_utils=("test_schema", "test_faketensor"))


def test_refusals_name_their_cause(torch_npu, monkeypatch):
    x = torch.ones(2, 3)
    for call, words in [
        (lambda: ops.var(x, 2), "dim holds 2"),
        (lambda: ops.var(x.double()), "ACL_DOUBLE"),
        (lambda: ops.var(x.cfloat()), "no operator takes torch.complex64"),
        (lambda: ops.norm(x.half()), "x is torch.float16"),
        (lambda: ops.reduce_all(x.long()), "no kernel for ReduceAll of int64"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            call()
    # The stand-in runtime has never made this stream, which shows that each call is given it.
    torch_npu.stream.npu_stream = 16
    for operator in (ops.var, ops.norm):
        with pytest.raises(RuntimeError, match="stream = 0x10 is not a live"):
            operator(x)
    monkeypatch.setattr(torch_npu, "get_npu_format", lambda tensor: 29)
    with pytest.raises(RuntimeError, match="private format 29"):
        ops.var(x)


@pytest.fixture
def runtime():
    return sys.modules["axisfold_npu._card"]._library()


@pytest.mark.parametrize("operator", ["var", "norm"])
def test_no_fill_of_new_memory_comes_behind_the_kernels(operator, torch_npu, runtime, monkeypatch):
    """With deterministic algorithms, torch_npu fills what it allocates. The fill waits in its task
    queue, which is only sure to be submitted when the raw stream is asked for."""
    x = torch.randn(2, 60_000)
    allocated, task_queue = [], []
    new_empty = torch.Tensor.new_empty

    def allocate(*args, **kwargs):
        allocated.append(new_empty(*args, **kwargs))
        task_queue.append(allocated[-1])
        return allocated[-1]

    def current_stream(device):
        while task_queue:
            memory = task_queue.pop(0)
            size = ctypes.c_size_t(memory.nbytes)
            address = ctypes.c_void_p(memory.data_ptr())
            assert runtime.aclrtMemsetAsync(address, size, 255, size, None) == 0
        return torch_npu.stream

    monkeypatch.setenv("AXISFOLD_STREAMS", "late")
    monkeypatch.setattr(torch.Tensor, "new_empty", allocate)
    monkeypatch.setattr(torch_npu.npu, "current_stream", current_stream)
    result = getattr(ops, operator)(x)
    current_stream(x.device)
    assert runtime.aclrtSynchronizeStream(None) == 0
    torch.testing.assert_close(result, getattr(x.double(), operator)().float())
    (workspace,) = [memory for memory in allocated if memory.dtype == torch.uint8]
    assert (workspace != 255).any(), "the fill was queued after the kernels"


@pytest.mark.parametrize("operator", ["var", "norm"])
def test_a_streams_limit_on_cores_is_honoured(operator, torch_npu, runtime, monkeypatch, capfd):
    def most_blocks():
        getattr(ops, operator)(torch.ones(400_000))
        return max(map(int, re.findall(r"blocks=(\d+)", capfd.readouterr().err)))

    monkeypatch.setenv("AXISFOLD_TRACE", "1")
    limited = ctypes.c_void_p()
    assert runtime.aclrtCreateStream(ctypes.byref(limited)) == 0
    assert runtime.aclrtSetStreamResLimit(limited, 1, 6) == 0  # As set_stream_limit does.
    torch_npu.stream.npu_stream = limited.value
    assert most_blocks() == 6
    torch_npu.stream.npu_stream = 0
    assert most_blocks() > 6
    assert runtime.aclrtDestroyStream(limited) == 0


def test_a_refused_launch_raises(monkeypatch):
    monkeypatch.setenv("AXISFOLD_LAUNCH_UB", "0")
    for operator in (ops.var, ops.norm, ops.reduce_all):
        with pytest.raises(RuntimeError, match="the runtime refused a launch"):
            operator(torch.ones(3))

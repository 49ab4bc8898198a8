import gc
import math
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

import axisfold.torch as aft
from axisfold.torch import _named, _override


def is_overridden():
    """PyTorch's own norm overflows on these."""
    return torch.linalg.vector_norm(torch.tensor([5e180, 12e180], dtype=torch.float64)) < math.inf


@pytest.fixture
def engine_calls(monkeypatch):
    """The names of the calls that reached our kernels, and were not handed back to PyTorch's."""
    calls, native_kernel, get_kernel = [], _override.native_kernel, torch.library.get_kernel

    def ours(name, otherwise):
        kernel = native_kernel(name, otherwise)
        return lambda *args, **kwargs: calls.append(name) or kernel(*args, **kwargs)

    def theirs(*key):
        call = get_kernel(*key).call_boxed
        return SimpleNamespace(call_boxed=lambda *a, **k: calls.pop() and call(*a, **k))

    monkeypatch.setattr(_override, "native_kernel", ours)
    monkeypatch.setattr(torch.library, "get_kernel", theirs)
    return calls


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("all", torch.all),
        ("all", lambda x: x.byte().all(1)),
        ("all", lambda x: torch.all(x, (0, 1), True)),
        ("any", lambda x: x.any()),
        ("any", lambda x: torch.any(x, 0, keepdim=True)),
        ("any", lambda x: torch.any(x, ())),
        ("var", lambda x: torch.var(x, False)),
        ("var", lambda x: x.T.var(0, correction=2)),
        ("std", lambda x: x.bfloat16().std(1, True, True)),
        ("var_mean", lambda x: torch.var_mean(torch.complex(x, x).conj(), 1)),
        ("std_mean", lambda x: torch.std_mean(x, ())),
        ("vector_norm", lambda x: torch.linalg.vector_norm(x, 2.0, 1, dtype=torch.float64)),
        ("vector_norm", lambda x: x.norm()),
        ("vector_norm", lambda x: x.norm(1, 0)),
        (
            "vector_norm",
            lambda x: torch.linalg.vector_norm(x.half(), math.inf, dtype=torch.float32),
        ),
        ("std", lambda x: x[:0].std(1)),
    ],
)
def test_covered_calls_reach_the_engine(engine_calls, name, call):
    x = torch.randn(3, 4).relu()
    with aft.override():
        found = call(x)
    wanted = call(x)
    assert engine_calls == [name]
    assert_close(found, wanted, check_stride=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.linalg.vector_norm(x, 3),
        lambda x: torch.linalg.vector_norm(x, -math.inf, dim=1, keepdim=True, dtype=torch.float64),
        lambda x: torch.var(x, 0, out=torch.empty(4)),
        lambda x: torch.var(x.to("meta"), 0).shape,
        lambda x: torch.var(x.view(12, *[1] * 64)),
    ],
)
def test_other_calls_stay_with_pytorch(engine_calls, call):
    x = torch.randn(3, 4)
    with aft.override():
        found = call(x)
    assert engine_calls == []
    assert_close(found, call(x), rtol=0, atol=0)


@pytest.mark.parametrize("order", [2, math.inf, 3])
def test_the_norms_of_pytorchs_clipping(engine_calls, order):
    gradients = [torch.randn(3, 4).T, torch.randn(5), torch.randn(2, dtype=torch.float64)]
    with aft.override():
        found = torch.nn.utils.get_total_norm(gradients, order, foreach=True)
    assert_close(found, torch.nn.utils.get_total_norm(gradients, order, foreach=True))
    assert engine_calls == ([] if order == 3 else ["vector_norm"] * 4)


def test_usual_calls_run_no_python():
    x, frames = torch.randn(3, 4), []
    with aft.override():
        sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame.f_code))
        try:
            x.all(1), x.any(), x.var(0), torch.std_mean(x, (0, 1), correction=0, keepdim=True)
            torch.linalg.vector_norm(x, 1, -1, dtype=torch.float64)
        finally:
            sys.setprofile(None)
    # Where PyTorch has named tensors, its functions have a thin wrapper.
    assert [code for code in frames if code.co_filename != _named.__file__] == []


@pytest.mark.skipif(not hasattr(torch.Tensor, "names"), reason="PyTorch has dropped named tensors")
@pytest.mark.filterwarnings("ignore:Named tensors")
def test_named_tensors_keep_their_names():
    x = torch.randn(3, 4, names=("rows", "columns"))

    def results():
        return (
            x.var("columns"),
            x.std(0, False, True),
            *torch.var_mean(x, dim=["rows"]),
            x.var(False),
            x.all(),
        )

    original = torch.var, torch.Tensor.var
    with aft.override():
        found = results()
        assert x.all(1, True).names == torch.any(x, "rows", True).names == x.names
        assert (torch.var, torch.Tensor.var) == original
        plain = x.rename(None)
        compiled = torch.compile(
            lambda x: torch.var(x, 0) + x.std(0), backend="eager", fullgraph=True
        )
        assert_close(compiled(plain), plain.var(0) + plain.std(0))
    assert torch.var is original[0]
    assert torch.Tensor.var is original[1]
    for ours, theirs in zip(found, results(), strict=True):
        assert ours.names == theirs.names
        assert_close(ours.rename(None), theirs.rename(None))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.long().var(),
        lambda x: x.all(5),
        lambda x: x.var((0, -1)),
        lambda x: x[:0].norm(math.inf),
        lambda x: torch.linalg.vector_norm(x, dtype=torch.half),
    ],
)
def test_errors_are_pytorchs(call):
    with pytest.raises((RuntimeError, IndexError)) as outside:
        call(torch.ones(3))
    with aft.override(), pytest.raises(outside.type) as inside:
        call(torch.ones(3))
    assert str(inside.value) == str(outside.value)


def test_autograd_works_across_the_exit():
    x = torch.randn(3, 4, requires_grad=True)
    with aft.override():
        loss = x.std(1).sum()
    assert_close(torch.autograd.grad(loss, x), torch.autograd.grad(x.std(1).sum(), x))


def test_it_nests_survives_collection_and_is_silent():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with aft.override():
            with aft.override():
                gc.collect()
                assert is_overridden()
            assert is_overridden()
    assert not is_overridden()


def test_an_exception_restores_every_kernel():
    def kernels():
        return [torch._C._dispatch_dump(f"aten::{name}") for name in _override._OVERLOADS]

    before = kernels()
    with pytest.raises(KeyError), aft.override():
        raise KeyError
    assert kernels() == before


def test_it_reaches_other_threads():
    with ThreadPoolExecutor(1) as pool, aft.override():
        assert pool.submit(is_overridden).result()


def test_a_child_forked_while_another_thread_opens_it_can_open_it(run_python):
    program = """
        import os, signal, threading, time, torch, axisfold.torch as aft
        from axisfold.torch import _override
        install, is_opening = _override._install, threading.Event()
        _override._install = lambda: is_opening.set() or time.sleep(0.2) or install()
        threading.Thread(target=aft.override().__enter__).start()
        is_opening.wait()
        if os.fork() == 0:
            signal.alarm(20)
            with aft.override():
                norm = torch.tensor([3e200, 4e200], dtype=torch.float64).norm()
            os._exit(0 if norm.isfinite() else 1)
        print(os.wait()[1])
    """
    assert run_python(program) == "0"

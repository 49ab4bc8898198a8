import gc
import math
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.testing import assert_close

import axisfold.torch as aft
from axisfold.torch import _override


def is_overridden():
    """PyTorch's own norm overflows on these."""
    return torch.linalg.vector_norm(torch.tensor([5e180, 12e180], dtype=torch.float64)) < math.inf


@pytest.fixture
def engine_calls(monkeypatch):
    calls, compute = [], _override.compute
    monkeypatch.setattr(_override, "compute", lambda r, x: calls.append(r.name) or compute(r, x))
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
        lambda x: torch.linalg.vector_norm(x, 1),
        lambda x: torch.linalg.vector_norm(x, math.inf, dim=1, keepdim=True, dtype=torch.float64),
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


@pytest.mark.parametrize("call", [lambda x: x.long().var(), lambda x: x.all(5)])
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

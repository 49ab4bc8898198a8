import math

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import axisfold.torch as aft

NAMES = ["all", "any", "var", "std", "var_mean", "std_mean", "vector_norm", "nanvar", "nanstd"]
NAMES += ["all_finite", "nanmean", "aminmax", "nanmin", "skew", "cov", "corr"]
BACKENDS = ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)]


@pytest.fixture(autouse=True)
def forget_compiled_code():
    yield
    torch.compiler.reset()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (torch.float32, {"dim": [1]}),
        pytest.param(torch.bfloat16, {}, marks=pytest.mark.slow),
        pytest.param(torch.float64, {"dim": [0, -1], "keepdim": True}, marks=pytest.mark.slow),
    ],
)
def test_opcheck(name, dtype, options):
    x = torch.randn(3, 4, 5, dtype=dtype).permute(2, 0, 1).requires_grad_()
    inputs = (x, torch.randn(5, 3, 1, requires_grad=True)) if name in ("cov", "corr") else (x,)
    report = torch.library.opcheck(getattr(torch.ops.axisfold, name).default, inputs, options)
    assert set(report.values()) == {"SUCCESS"}


def every_reduction(x):
    holes = torch.where(x > 1, math.nan, x)
    return (
        aft.all(x > -1, 1),
        aft.any(x > 1, axis=(0, 1)),
        aft.var(x, 1, False) * 2,
        aft.std(x.mT, 0, correction=0.5) + 1,
        *aft.var_mean(x, (0, 2), keepdim=True),
        *aft.std_mean(x),
        aft.vector_norm(x, dim=1, dtype=torch.float64).sin(),
        aft.amin(x, 1) - aft.max(x),
        *aft.aminmax(x, (0, 2)),
        aft.all_finite(holes, 1),
        aft.nanmean(holes, (0, 1)) + aft.vector_norm(x, 1) * aft.vector_norm(x, math.inf),
        aft.nanvar(holes, (0, 1)),
        aft.nanstd(holes, (1, 2)),
        aft.nanmin(holes, (0, 1)) * aft.nanmax(holes),
        aft.skew(holes, (1, 2)) + aft.kurtosis(holes, bias=False),
        aft.cov(x[:, 0, 0], x.cos(), 0, correction=0) + aft.corr(holes, x[0].cos(), (1, 2))[0],
    )


def with_gradient(function, x):
    results = function(x)
    return results, torch.autograd.grad(sum(r.sum() for r in results if r.requires_grad), x)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dynamic", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_fullgraph(backend, dynamic):
    compiled = torch.compile(every_reduction, fullgraph=True, backend=backend, dynamic=dynamic)
    for shape in [(3, 4, 5), (6, 7, 8)][: 1 + dynamic]:
        x = torch.randn(shape).permute(2, 0, 1).requires_grad_()
        assert_close(with_gradient(compiled, x), with_gradient(every_reduction, x))


def test_a_tracer_records_reductions_and_refuses_what_it_cannot_see():
    x, other, layer = torch.randn(4, 3), torch.randn(4, 3) + 50, aft.SyncBatchNorm(3)
    for function in (lambda x: aft.grad_health(x), lambda x: aft.clip_grad_norm_(x, 1)):
        with pytest.raises(NotImplementedError, match="cannot be traced"):
            make_fx(function)(x)
    for function in (layer, aft.SyncBatchNorm(3).eval(), lambda x: aft.var(x, 0)):
        assert_close(make_fx(function)(x)(other), function(other), rtol=0, atol=1e-4)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_compiled_dual_numbers(backend):
    def tangent(std, x):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(std(forward_ad.make_dual(x, x.cos()))).tangent

    x = torch.randn(7)
    assert_close(torch.compile(tangent, backend=backend)(aft.std, x), tangent(torch.std, x))


def test_compiled_jvp():
    def tangent(std, x):
        return torch.func.jvp(std, (x,), (x.cos(),))[1]

    x = torch.randn(7)
    compiled = torch.compile(tangent, fullgraph=True, backend="aot_eager")
    assert_close(compiled(aft.std, x), tangent(torch.std, x))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_compiled_training_step_runs_batch_norm_and_clipping_eagerly(backend):
    def step(model, x):
        model(x).sin().sum().backward()
        return aft.clip_grad_norm_(model.parameters(), 0.1), aft.grad_health(model).total_norm

    x, ours, theirs = torch.randn(6, 3), aft.SyncBatchNorm(3), torch.nn.BatchNorm1d(3)
    found = torch.compile(step, backend=backend)(ours, x)
    assert_close(found, step(theirs, x), rtol=1e-5, atol=1e-6)
    assert_close(ours.state_dict(), theirs.state_dict())

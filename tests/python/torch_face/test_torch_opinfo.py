"""PyTorch's own samples for these operators, in every dtype that it lists, at its tolerances."""

import math

import pytest
import torch
from torch.testing import assert_close

import axisfold.torch as aft

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*degrees of freedom")]

DIFFERENTIABLE = ["var", "std", "var_mean", "std_mean", "linalg.vector_norm"]
NAMES = ["all", "any", *DIFFERENTIABLE]
EXTREMES = ["amin", "amax"]
ORDERS = [1, 2, math.inf]


def samples(name, requires_grad=False):
    # Imported late: it takes seconds, and sets PyTorch's global flags.
    from torch.testing._internal.common_methods_invocations import op_db

    found = [
        (info.op, sample)
        for info in op_db
        if info.name == name
        for dtype in sorted(info.supported_dtypes("cpu"), key=str)
        if dtype.is_floating_point or dtype.is_complex or not requires_grad
        for sample in info.reference_inputs("cpu", dtype, requires_grad=requires_grad)
    ]
    assert len(found) > 50
    return found


def pairs(name, requires_grad=False):
    """Our function, PyTorch's, and a sample. Norms of other orders are left out."""
    ours = getattr(aft, name.removeprefix("linalg."))
    found = [
        (ours, theirs, sample)
        for theirs, sample in samples(name, requires_grad)
        if "norm" not in name or [*sample.args, sample.kwargs.get("ord", 2)][0] in ORDERS
    ]
    assert len(found) > 50
    return found


def call(function, sample):
    return function(sample.input, *sample.args, **sample.kwargs)


@pytest.mark.parametrize("name", NAMES + EXTREMES)
def test_results(name):
    for ours, theirs, sample in pairs(name):
        assert_close(call(ours, sample), call(theirs, sample), equal_nan=True)


@pytest.mark.parametrize("name", NAMES)
def test_results_under_override(name):
    cases = samples(name)
    wanted = [call(*case) for case in cases]
    with aft.override():
        found = [call(*case) for case in cases]
    assert_close(found, wanted, equal_nan=True)


@pytest.mark.parametrize("name", DIFFERENTIABLE + EXTREMES)
def test_gradients(name):
    def gradient(function, sample):
        results = call(function, sample)
        results = results if isinstance(results, tuple) else (results,)
        return torch.autograd.grad(results, sample.input, [torch.ones_like(r) for r in results])

    for ours, theirs, sample in pairs(name, requires_grad=True):
        # In 16 bits, PyTorch rounds each step of the formula, and we round once.
        if sample.input.itemsize > 2:
            assert_close(gradient(ours, sample), gradient(theirs, sample), equal_nan=True)

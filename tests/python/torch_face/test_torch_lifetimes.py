"""A tensor's memory lives for as long as it is read, and no longer."""

import gc
import signal
import weakref

import numpy as np
import pytest
import torch

import axisfold.torch as aft
from axisfold.torch._tensors import stored_values


def lone_tensor(*shape):
    """A tensor that alone keeps its memory alive, and a function that tells whether that lives."""
    memory = np.arange(np.prod(shape), dtype="f4").reshape(shape)
    reference = weakref.ref(memory)
    return torch.from_numpy(memory), lambda: reference() is not None


def overridden_var(x):
    with aft.override():
        return x.var(1)


READERS = {
    "a usual call": lambda x: aft.var(x, 1),
    "an unusual call": lambda x: aft.nanvar(x, 1, correction=2**40),
    "override": overridden_var,
    "grad_health": aft.grad_health,
    "Moments": lambda x: aft.Moments().update(x),
}


@pytest.mark.parametrize("reader", READERS)
def test_memory_outlives_a_tensor_that_is_given_other_memory_while_it_is_read(reader):
    x, is_alive = lone_tensor(2**21)
    x.data = x.unfold(0, 2**20, 1)  # Minutes of work.
    seen = []

    def replace_and_stop(*_):
        x.data = torch.empty(0)
        seen.append(is_alive())
        raise TimeoutError

    READERS[reader](torch.ones(2, 2))  # The first call imports, which the timer must not meet.
    before = signal.signal(signal.SIGVTALRM, replace_and_stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    try:
        with pytest.raises((TimeoutError, RuntimeError)):
            READERS[reader](x)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert seen == [True]
    gc.collect()
    assert not is_alive()


def test_an_array_holds_the_storage_and_not_the_tensor():
    x, is_alive = lone_tensor(3)
    values = stored_values(x)
    x.set_()
    assert is_alive()
    assert values.tolist() == [0, 1, 2]
    del values
    assert not is_alive()


def clip(x):
    parameter = torch.nn.Parameter(torch.empty_like(x))
    parameter.grad = x
    return aft.clip_grad_norm_(parameter, 1)


def train(x):
    layer = aft.SyncBatchNorm(x.shape[1])
    y = layer(x)
    y.sum().backward()
    return layer, y


USERS = READERS | {
    "weights": lambda x: aft.Moments().update(torch.ones(x.shape), weights=x),
    "clipping": clip,
    "SyncBatchNorm": train,
}


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("rows", [4, 40_000])
def test_nothing_is_kept_afterwards(user, rows):
    USERS[user](torch.ones(2, 2))
    x, is_alive = lone_tensor(rows, 3)
    gc.disable()  # A cycle must not keep it until the next collection either.
    try:
        result = USERS[user](x)
        del x
        assert not is_alive(), result
    finally:
        gc.enable()

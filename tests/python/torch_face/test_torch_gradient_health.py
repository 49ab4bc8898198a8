import math
import pickle
import tracemalloc

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import axisfold.torch as aft
from axisfold.torch import _gradients


def parameters_with(*gradients):
    parameters = [nn.Parameter(torch.zeros_like(gradient)) for gradient in gradients]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient.clone()
    return parameters


@pytest.fixture
def model():
    model = nn.Sequential(nn.Linear(4, 3), nn.Linear(3, 2))
    model[0].bias.requires_grad_(False)
    model(torch.randn(5, 4)).square().sum().backward()
    return model


def test_every_way_to_name_the_gradients(model):
    grads = {name: parameter.grad for name, parameter in model.named_parameters()}
    wanted = math.hypot(*(v for g in grads.values() if g is not None for v in g.flatten().tolist()))
    for source in [model, model.parameters(), model.named_parameters(), grads, [*grads.values()]]:
        assert aft.grad_health(source) == (pytest.approx(wanted, rel=1e-7), True, [])
    assert aft.grad_health(torch.tensor([3.0, 4.0])).total_norm == 5
    assert aft.grad_health([]) == aft.grad_health(nn.Linear(2, 2)) == (0, True, [])


def test_nan_and_inf_are_named(model):
    model[1].bias.grad[0] = -math.inf
    assert aft.grad_health(model) == (math.inf, False, ["1.bias"])
    model[0].weight.grad[2, 1] = math.nan
    health = aft.grad_health(model)
    assert math.isnan(health.total_norm)
    assert health.nonfinite == ["0.weight", "1.bias"]
    assert aft.grad_health(model.parameters()).nonfinite == ["0", "3"]


@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex128]
)
def test_the_largest_numbers_are_finite_and_survive_clipping(dtype):
    largest = torch.finfo(dtype).max
    parameters = parameters_with(*torch.full((2, 50), largest, dtype=dtype))
    assert aft.grad_health(parameters) == (pytest.approx(10 * largest), True, [])
    norm = aft.clip_grad_norm_(parameters, 1e-2, error_if_nonfinite=True)
    assert norm.item() == pytest.approx(10 * largest)
    assert_close(parameters[0].grad, torch.full((50,), 1e-3, dtype=dtype), atol=0, rtol=1e-2)


def test_a_million_halves_of_100():
    (parameter,) = parameters_with(torch.full((10**6,), 100, dtype=torch.float16))
    assert_close(aft.clip_grad_norm_(parameter, 1.0), torch.tensor(1e5))
    assert_close(parameter.grad, torch.full_like(parameter, 1e-3), atol=0, rtol=1e-3)


def test_health_makes_no_temporaries():
    gradients = [torch.randn(500, 400).T, torch.randn(200_000).bfloat16()]
    with torch.profiler.profile(profile_memory=True) as profile:
        tracemalloc.start()
        aft.grad_health(gradients)
        _, numpy_peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert numpy_peak < 20_000
    assert all(event.cpu_memory_usage == 0 for event in profile.events())


@pytest.mark.parametrize("order", [2, 1, 3.5, 0, -1, math.inf, "inf", -math.inf])
@pytest.mark.parametrize("max_norm", [0, 0.01, 1e6, math.inf])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64])
def test_clipping_agrees_with_pytorch(order, max_norm, dtype):
    gradients = torch.randn(3, 4, dtype=dtype).T, torch.randn(7, dtype=dtype)
    ours, theirs = parameters_with(*gradients), parameters_with(*gradients)
    found = aft.clip_grad_norm_(iter([*ours, nn.Parameter(torch.ones(1))]), max_norm, order)
    assert_close(found, nn.utils.clip_grad_norm_(theirs, max_norm, order))
    assert_close([each.grad for each in ours], [each.grad for each in theirs])


def test_high_orders_do_not_overflow():
    parameters = parameters_with(torch.full((1024,), 1e35))
    assert_close(aft.clip_grad_norm_(parameters, 2, norm_type=10), torch.tensor(2e35))
    assert_close(parameters[0].grad, torch.ones(1024))


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_nonfinite_norm_raises_on_request_and_otherwise_acts_as_in_pytorch(bad):
    gradient = torch.tensor([1, bad])
    ours, theirs = parameters_with(gradient, gradient)
    with pytest.raises(RuntimeError, match="non-finite"):
        aft.clip_grad_norm_(ours, 1, error_if_nonfinite=True)
    assert_close(ours.grad, gradient, equal_nan=True)
    assert_close(aft.clip_grad_norm_(ours, 1), nn.utils.clip_grad_norm_(theirs, 1), equal_nan=True)
    assert_close(ours.grad, theirs.grad, equal_nan=True)


def test_sparse_gradients_add_their_repeated_rows():
    table = nn.Embedding(5, 4, sparse=True)
    table(torch.tensor([1, 1, 1])).sum().backward()
    assert aft.grad_health(table).total_norm == 6
    assert aft.clip_grad_norm_(table.parameters(), 2) == 6
    assert_close(table.weight.grad.to_dense()[1], torch.ones(4))


def test_a_pair_of_gradients_is_not_taken_for_a_name_and_a_gradient():
    bad, good = torch.tensor(math.nan), torch.tensor(1.0)
    with pytest.raises(TypeError, match="entry 0 is a tuple of tensors"):
        aft.grad_health([(bad, good)])
    assert aft.grad_health((bad, good)).nonfinite == ["0"]
    assert aft.grad_health({nn.Parameter(good): good}).total_norm == 1
    assert aft.grad_health([(nn.Parameter(good), good)]).total_norm == 1


def test_an_order_whose_norm_no_float_holds_acts_as_in_pytorch():
    ours, theirs = parameters_with(*torch.ones(2, 9, dtype=torch.float16))
    assert aft.clip_grad_norm_(ours, 1, 1e-3) == math.inf
    nn.utils.clip_grad_norm_(theirs, 1, 1e-3)
    assert_close(ours.grad, theirs.grad)


def test_an_exhausted_generator_warns():
    with pytest.warns(UserWarning, match="empty generator"):
        assert aft.clip_grad_norm_((each for each in []), 1) == 0


def test_a_refusal_names_the_gradient_and_changes_none():
    parameters = parameters_with(torch.ones(4), torch.ones(4, device="meta"))
    with pytest.raises(ValueError, match="gradient 1 is on device meta"):
        aft.clip_grad_norm_(parameters, 1)
    assert parameters[0].grad.tolist() == [1] * 4
    with pytest.raises(TypeError, match="gradient loss must be a Tensor, not float"):
        aft.grad_health({"loss": 0.5})


def test_each_gradients_own_norm_is_beside_the_tuple(model):
    health = aft.grad_health(model)
    wanted = {n: float(p.grad.norm()) for n, p in model.named_parameters() if p.grad is not None}
    assert health.norms == pytest.approx(wanted)
    assert len(health) == 3
    assert pickle.loads(pickle.dumps(health)).norms == health.norms


def test_two_parameters_that_autograd_gives_one_buffer():
    a, b = torch.zeros(2, requires_grad=True), torch.zeros(2, requires_grad=True)
    ((a[None] + b[None]) * torch.tensor([3.0, 4])).sum().backward()
    assert a.grad.data_ptr() == b.grad.data_ptr()
    assert aft.grad_health([a, b]).total_norm == pytest.approx(50**0.5)
    assert aft.clip_grad_norm_([a, b], 1).item() == pytest.approx(50**0.5)
    assert_close([a.grad, b.grad], [torch.tensor([3.0, 4]) / 50**0.5] * 2)


def test_one_tensor_as_the_gradient_of_two_parameters_counts_twice():
    a, b = torch.zeros(2, requires_grad=True), torch.zeros(2, requires_grad=True)
    gradients = torch.autograd.grad(((a + b) * torch.tensor([3.0, 4])).sum(), [a, b])
    assert aft.grad_health(gradients).total_norm == pytest.approx(50**0.5)


def test_a_parameter_that_is_listed_twice_counts_once():
    (parameter,) = parameters_with(torch.tensor([30.0, 40.0]))
    health = aft.grad_health([parameter, parameter])
    assert (health.total_norm, health.norms) == (50, {"0": 50, "1": 50})
    assert aft.clip_grad_norm_([parameter, parameter], 5) == 50
    assert_close(parameter.grad, torch.tensor([3.0, 4.0]))


SHARING = {
    "the same tensor": lambda g: [g, g],
    "transposed": lambda g: [g, g.view(3, 4).T, g.detach()],
    "overlapping": lambda g: [g[:8], g[4:]],
    "nested": lambda g: [g[2:4], g, g[7:9]],
    "a chain": lambda g: [g[:3], g[2:6], g[5:9], g[9:]],
    "interleaved": lambda g: [g[::2], g[1::2], g[::3]],
    "a row and a column": lambda g: [g.view(3, 4)[0], g.view(3, 4)[:, 0]],
    "equal spans": lambda g: [g[0:7:2], g[0:7:3]],
    "expanded": lambda g: [g[:2].expand(3, 2), g[2:]],
    "unfolded": lambda g: [g.unfold(0, 3, 1)],
    "complex": lambda g: [g, torch.view_as_complex(g.view(6, 2)).conj()],
    "sparse": lambda g: [
        g[:4],
        *[torch.sparse_coo_tensor([[0, 2, 2]], g[1:4], (3,), check_invariants=True)] * 2,
    ],
}


@pytest.mark.parametrize("sharing", SHARING)
@pytest.mark.parametrize("on_engine", [True, False])
def test_shared_memory_counts_for_each_parameter_and_is_scaled_once(
    sharing, on_engine, monkeypatch
):
    monkeypatch.setattr(_gradients, "is_plain_cpu", lambda _: on_engine)
    gradients = SHARING[sharing](torch.arange(1.0, 13))
    before = [each.to_dense().clone() for each in gradients]
    parameters = [nn.Parameter(torch.zeros_like(each)) for each in before]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    norm = math.hypot(*(abs(v) for each in before for v in each.flatten().tolist()))
    assert aft.grad_health(parameters).total_norm == pytest.approx(norm)
    assert aft.clip_grad_norm_(parameters, 1).item() == pytest.approx(norm)
    assert_close([each.to_dense() for each in gradients], [each / norm for each in before])


def test_parts_of_one_buffer_that_do_not_overlap_are_scaled_without_a_copy():
    parameters, flat = parameters_with(*torch.zeros(2, 100, 100)), torch.ones(2, 100, 100)
    parameters[0].grad, parameters[1].grad = flat[0], flat[1].T
    with torch.profiler.profile(profile_memory=True) as profile:
        aft.clip_grad_norm_(parameters, 1)
    assert max(event.cpu_memory_usage for event in profile.events()) < 100
    assert_close(flat, torch.full_like(flat, 20_000**-0.5))


def test_a_tensor_that_retains_its_grad_stands_for_that():
    hidden = torch.zeros(2, requires_grad=True) * 1
    hidden.retain_grad()
    assert aft.grad_health([hidden]).norms == {}
    hidden.sqrt().sum().backward()
    assert aft.grad_health([hidden]) == (math.inf, False, ["0"])
    assert aft.grad_health({"hidden": hidden}).nonfinite == ["hidden"]


def test_a_gradient_with_a_graph_stands_for_itself():
    x = torch.tensor([1.5, 2], requires_grad=True)
    assert aft.grad_health(torch.autograd.grad(x @ x, x, create_graph=True)).total_norm == 5


def test_ctrl_c_clips_all_gradients_or_none(run_python):
    program = """
        import signal, torch, axisfold.torch as aft
        parameters = [torch.zeros(1, requires_grad=True) for _ in range(20_000)]
        flat = torch.ones(len(parameters), 1)
        for parameter, gradient in zip(parameters, flat):
            parameter.grad = gradient
        def interrupt(*_):
            if flat.min() < 1:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
        try:
            aft.clip_grad_norm_(parameters, 1)
            signal.pause()
        except KeyboardInterrupt:
            print(len(flat.unique()))
    """
    assert run_python(program) == "1"


@pytest.mark.parametrize("order", [-2, 3])
@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_other_orders_keep_to_the_range(order, size):
    parameters = parameters_with(*torch.full((2, 4), size, dtype=torch.float64))
    norm = aft.clip_grad_norm_(parameters, math.inf, order).item()
    assert norm == pytest.approx(size * 8 ** (1 / order), rel=1e-14, abs=0)


def test_different_gradients_at_one_address_are_not_tied():
    square = torch.tensor([[0.0, 3], [4, 0]])
    assert aft.grad_health([square[0], square[:, 0]]).total_norm == 5


@pytest.mark.parametrize("max_norm", [-1, math.nan])
def test_a_limit_below_zero_is_refused(max_norm):
    (parameter,) = parameters_with(torch.ones(2))
    with pytest.raises(ValueError, match=f"max_norm is {max_norm}"):
        aft.clip_grad_norm_(parameter, max_norm)
    assert parameter.grad.tolist() == [1, 1]


def test_the_error_names_the_nonfinite_gradient(model):
    model[1].bias.grad[0] = math.nan
    for source, name in (
        (model, "1.bias"),
        (model.named_parameters(), "1.bias"),
        (model.parameters(), 3),
    ):
        with pytest.raises(RuntimeError, match=rf"is in gradient {name} of shape \(2,\)\. "):
            aft.clip_grad_norm_(source, 1, error_if_nonfinite=True)


def test_a_gradient_whose_storage_was_freed_is_refused():
    whole = torch.ones(10)
    part = whole[4:]
    whole.untyped_storage().resize_(0)
    with pytest.raises(NotImplementedError, match="gradient 0 has no memory"):
        aft.grad_health([part])
    with pytest.raises(NotImplementedError, match="no memory"):
        aft.var(part)

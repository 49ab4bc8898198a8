"""What the engine tells of a quantile before it reads an element."""

import numpy as np
import pytest

from axisfold import _core


@pytest.mark.parametrize(
    ("shape", "q", "route"),
    [
        ((1000, 9), 0.5, "lanes"),
        ((1, 9), 0.5, "gathered"),
        ((1000, 5000), [0.1, 0.9], "gathered"),
        ((3, 10**6), [0.1, 0.9], "sieve"),
        ((3, 10**6), [0.5] * 17, "gathered"),
    ],
)
def test_explain_names_the_route(shape, q, route):
    x = np.broadcast_to(np.float32(1), shape)
    lines = _core.explain_quantile(x, q, 1, False, None, "linear", True, None).splitlines()
    assert lines[:3] == [
        f"slices: {shape[0]} of {shape[1]} terms",
        f"levels: {np.size(q)}",
        f"route: {route}",
    ]


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", ">f4", "f8"])
@pytest.mark.parametrize("method", ["linear", "lower"])
def test_the_outline_has_the_dtype_of_the_result(dtype, method):
    x = np.ones((2, 3), dtype)
    result = _core.quantile(x, 0.5, 0, False, None, method, False, None)
    assert _core.outline_quantile(x, 0.5, 0, None, method, None) == result.dtype


@pytest.mark.parametrize(
    ("q", "where", "cause"),
    [(1.5, None, "q is 1.5"), (0.5, np.ones(4, bool), "where has shape")],
)
def test_the_outline_refuses_what_the_call_would(q, where, cause):
    with pytest.raises(ValueError, match=cause):
        _core.outline_quantile(np.ones((2, 3)), q, 0, where, "linear", None)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
@pytest.mark.parametrize("out", [None, np.zeros(())])
def test_a_quantile_is_no_reduction_without_its_levels(name, out):
    assert name not in _core.operators()
    with pytest.raises(ValueError, match=f"{name} needs q"):
        _core.run(name, np.ones(3), None, False, out, None, 0, None)

"""What the engine tells of an order statistic before it reads an element."""

import numpy as np
import pytest

import axisfold as af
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
    lines = _core.explain("nanquantile", x, 1, False, None, 0, {"order": (q, "linear")})
    assert lines.splitlines()[:3] == [
        f"slices: {shape[0]} of {shape[1]} terms",
        f"levels: {np.size(q)}",
        f"route: {route}",
    ]


@pytest.mark.parametrize(
    ("op", "over", "route"),
    [
        ("move_median", af.Window(5), "slide"),
        ("rank", af.Window(5), "slide"),
        ("percentile", af.Window(5000), "sweep"),
        ("rank", af.Prefix(), "sweep"),
        ("median", af.Window(5, by=np.arange(10**5).clip(max=500)), "slide and sweep"),
        ("histogram", None, "counted"),
        ("clipped_stats", af.Groups(np.arange(10**5) % 3), "gathered"),
    ],
)
def test_explain_names_the_route_of_an_extent(op, over, route):
    assert f"\nroute: {route}\n" in af.explain(np.zeros(10**5), op=op, over=over)


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", ">f4", "f8"])
@pytest.mark.parametrize("method", ["linear", "lower"])
def test_the_outline_has_the_dtype_of_the_result(dtype, method):
    x = np.ones((2, 3), dtype)
    outline = _core.outline("quantile", x, 0, False, None, 0, {"order": (0.5, method)})
    assert outline.dtypes == (af.quantile(x, 0.5, 0, method=method).dtype,)


@pytest.mark.parametrize(
    ("extras", "cause"),
    [
        ({"order": (1.5, "linear")}, "q is 1.5"),
        ({"order": (0.5, "linear"), "where": np.ones(4, bool)}, "where has shape"),
    ],
)
def test_the_outline_refuses_what_the_call_would(extras, cause):
    with pytest.raises(ValueError, match=cause):
        _core.outline("quantile", np.ones((2, 3)), 0, False, None, 0, extras)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
@pytest.mark.parametrize("out", [None, np.zeros(())])
def test_a_quantile_is_no_reduction_without_its_levels(name, out):
    assert name not in _core.operators()
    with pytest.raises(ValueError, match=f"{name} needs q"):
        _core.run(name, np.ones(3), None, False, out, None, 0, None)

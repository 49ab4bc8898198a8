"""The extents as values, and the calls that they do not fit."""

import copy
import inspect
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from dask.base import tokenize

import axisfold as af
from axisfold import _core

X = np.arange(6.0).reshape(3, 2)
MAKERS = [
    lambda: af.Window(2),
    lambda: af.Window(2, min_count=1),
    lambda: af.Window(3, min_count=1, center=True),
    lambda: af.Window(2, closed="both"),
    lambda: af.Window(2, on=[0, 1, 2]),
    lambda: af.Window(2, on=[0, 1, 5]),
    lambda: af.Window(np.timedelta64(2, "D"), on=np.arange(3).astype("M8[D]"), by=list("aba")),
    lambda: af.Decay(span=2),
    lambda: af.Decay(halflife=2, on=[0.0, 1, 5]),
    lambda: af.Prefix(by=[0, 1, 0]),
    lambda: af.Prefix(by=[0, 1, 1]),
    lambda: af.Groups(["b", "a", "b"]),
    lambda: af.Prefix(),
    lambda: af.Prefix(min_count=2),
    lambda: af.Prefix(reverse=True),
    lambda: af.Groups.from_codes([0, 1, 0]),
    lambda: af.Groups.from_codes([0, 1, 1]),
    lambda: af.Groups.from_codes([0, 1, 1], 3),
    lambda: af.Groups.from_codes(pd.Series([0, 1, 1], [2, 1, 0])),
]


@pytest.mark.parametrize("name", _core.operators())
def test_every_statistic_takes_over_as_a_keyword(name):
    over = inspect.signature(getattr(af, name)).parameters["over"]
    assert (over.kind, over.default) == (over.KEYWORD_ONLY, None)


@pytest.mark.parametrize("make", MAKERS)
def test_an_extent_is_immutable_and_pickles_under_its_public_name(make):
    extent = make()
    for name in ("min_count", "codes", "other"):
        with pytest.raises(AttributeError):
            setattr(extent, name, 1)
    stored = pickle.dumps(extent)
    assert b"axisfold._" not in stored
    wanted = af.nansum(pd.DataFrame(X), 0, over=extent)
    for other in (pickle.loads(stored), copy.deepcopy(extent)):
        assert type(other) is type(extent)
        np.testing.assert_array_equal(af.nansum(pd.DataFrame(X), 0, over=other), wanted)


def test_dask_tells_extents_apart_by_their_values():
    def names():
        results = [af.mean(da.from_array(X, 1), 0, over=make()) for make in MAKERS[:-1]]
        return [result.name for result in results] + [tokenize(make()) for make in MAKERS]

    assert names() == names()
    assert len({*names()}) == len(names())


def test_groups_own_their_codes():
    codes = np.int8([2, -7, 0])
    groups = af.Groups.from_codes(codes)
    codes[:] = 1
    for each in (groups, pickle.loads(pickle.dumps(groups))):
        assert (each.codes.tolist(), len(each)) == ([2, -1, 0], 3)
        assert [key.tolist() for key in each.keys] == [[0, 1, 2]]
        with pytest.raises(ValueError, match="read-only"):
            each.codes[0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            each.codes.flags.writeable = True
    assert af.sum([1, 2, 4], over=groups).tolist() == [4, 0, 1]


@pytest.mark.parametrize(
    "codes",
    [
        [1, None, 0],
        np.ma.array(np.uint64([1, 2**64 - 1, 0]), mask=[0, 1, 0]),
        pa.array([1, None, 0], pa.uint8()),
        pd.Series([1, None, 0], dtype="Int16"),
        pd.Categorical(["b", None, "a"]).codes,
        da.from_array(np.array([1, -1, 0]), 2),
    ],
)
def test_a_missing_code_is_in_no_group(codes):
    assert af.Groups.from_codes(codes).codes.tolist() == [1, -1, 0]


def test_no_group_at_all():
    groups = af.Groups.from_codes([-1, -1, -1])
    for x in (X, da.from_array(X, 1)):
        assert np.asarray(af.mean(x, 0, over=groups)).shape == (0, 2)


def test_the_labels_of_the_codes_are_matched_with_those_of_x():
    groups = af.Groups.from_codes(pd.Series([1, 1, 0, 0], list("dcba")))
    sales = pd.Series([1, 2, 30, 40], list("abcd"))
    for each in (groups, pickle.loads(pickle.dumps(groups))):
        assert af.sum(sales, over=each).tolist() == [3, 70]
        assert af.sum(sales.to_numpy(), over=each).tolist() == [70, 3]
        with pytest.raises(ValueError, match="codes lacks the label 'e'"):
            af.sum(sales.rename({"a": "e"}), over=each)
    regions = af.Groups.from_codes(xr.DataArray([[0, 0], [1, 1]], dims=["lon", "lat"]))
    heat = xr.DataArray([[1, 2], [10, 20]], dims=["lat", "lon"])
    assert af.sum(heat, over=regions).tolist() == [11, 22]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: af.Groups.from_codes([0.5]), TypeError, "codes has dtype float64"),
        (lambda: af.Groups.from_codes([True]), TypeError, "codes has dtype bool"),
        (lambda: af.Groups.from_codes([3], 3), ValueError, "codes holds 3"),
        (lambda: af.Groups.from_codes([0], -1), ValueError, "count is -1"),
        (lambda: af.Groups.from_codes([0], 1.0), TypeError, "count must be an integer"),
        (
            lambda: af.Groups.from_codes([0, 3 * 10**8]),
            ValueError,
            "300000000 among only 2.*pass count",
        ),
        (lambda: af.Groups.from_codes(np.uint64([2**63])), ValueError, f"holds {2**63}"),
        (lambda: af.Window(0), ValueError, "size is 0, but must be at least 1"),
        (lambda: af.Window(2.0), TypeError, "size must be an integer, not 2.0"),
        (lambda: af.Window(2**63), ValueError, f"size is {2**63}"),
        (lambda: af.Window(2, min_count=3), ValueError, "min_count is 3, .* the size of 2"),
        (lambda: af.Window(2, min_count=-1), ValueError, "min_count is -1"),
        (lambda: af.Prefix(min_count=None), TypeError, "min_count must be an integer"),
    ],
)
def test_an_extent_is_checked_when_it_is_made(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize("hold", [np.asarray, np.ma.array, da.from_array])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"over": 2}, TypeError, "over must be an extent, not int"),
        ({"over": np.arange(3)}, TypeError, r"not ndarray: pass Groups\(key\)"),
        ({"axis": None}, ValueError, "a window moves along one axis"),
        ({"axis": (0, 1), "over": af.Prefix()}, ValueError, "a prefix moves along one axis"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2"),
        (
            {"over": af.Groups.from_codes([0, 1])},
            ValueError,
            r"has shape \(2,\), but must have \(3,\)",
        ),
        ({"mean": 1.0}, ValueError, "mean"),
        ({"weights": [1, 2, 3, 4]}, ValueError, r"weights has shape \(4,\)"),
    ],
)
def test_an_extent_that_does_not_fit_is_named_and_writes_nothing(hold, options, error, message):
    out = None if hold is da.from_array else np.full(X.shape, 7.0)
    with pytest.raises(error, match=message):
        af.var(hold(X), **{"axis": 0, "over": af.Window(2)} | options, out=out)
    assert out is None or (out == 7).all()


@pytest.mark.parametrize("x", [X, X.astype("m8[s]")])
def test_a_window_takes_no_other_min_count(x):
    with pytest.raises(ValueError, match="min_count"):
        af.nansum(x, 0, over=af.Window(2), min_count=1)


def test_a_table_is_run_down_its_rows():
    wanted = np.cumsum(X, 0).tolist()
    for table in (pd.DataFrame(X), pa.table({"a": X[:, 0], "b": X[:, 1].astype(int)})):
        assert af.sum(table, over=af.Prefix()).tolist() == wanted
        assert af.sum(table, 1, over=af.Prefix()).tolist() == np.cumsum(X, 1).tolist()


@pytest.mark.parametrize("hold", [np.asarray, pa.array, lambda x: da.from_array(x, 2)])
def test_short_integers_are_masked_or_filled(hold):
    def computed(result):
        return result.compute() if hasattr(result, "compute") else result

    x = hold(np.array([2**60 + 1, 2, 4]))
    for function, wanted in [
        (af.sum, [2**60 + 3, 6]),
        (af.max, [2**60 + 1, 4]),
        (af.argmin, [1, 1]),
    ]:
        assert computed(function(x, over=af.Window(2))).tolist() == [None, *wanted]
        filled = computed(function(x, over=af.Window(2), fill=-1))
        assert (type(filled), filled.tolist()) == (np.ndarray, [-1, *wanted])
    assert type(computed(af.sum(x, over=af.Groups.from_codes([0, 0, 2])))) is np.ndarray
    with pytest.raises(ValueError, match="over="):
        computed(af.move_max(x, 2))
    with pytest.raises(ValueError, match="fill is -1, which the result's dtype uint64 cannot hold"):
        af.sum(hold(np.uint8([1, 2])), over=af.Window(2), fill=-1)


def test_out_takes_short_integers_only_with_fill():
    out = np.full(3, 7)
    with pytest.raises(ValueError, match="out cannot be masked: pass fill"):
        af.sum([1, 2, 4], over=af.Window(2), out=out)
    assert out.tolist() == [7, 7, 7]
    assert af.sum([1, 2, 4], over=af.Window(2), out=out, fill=-1) is out
    assert out.tolist() == [-1, 3, 6]


FUNCTIONS = [
    name
    for name in dir(af)
    if inspect.isfunction(each := getattr(af, name))
    and "axis" in inspect.signature(each).parameters
    and each is not af.explain
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_explain_covers_every_function(name):
    def refuse(block):
        raise AssertionError("computed")

    groups, window = af.Groups.from_codes([0, 1, 0]), af.Window(2)
    extents = {"move": [window], "group": [groups]}.get(name.partition("_")[0], [None])
    if name in _core.operators():
        extents += [groups, window, af.Prefix()]
    lazy = da.from_array(X, (3, 1)).map_blocks(refuse, meta=np.empty((0, 0)))
    for over in extents:
        plan = af.explain(X[:, :1].copy(), 0, op=name, over=over, where=X[:, :1] > 0)
        assert ": " in plan.splitlines()[0]
        found = af.explain(lazy, 0, op=name, over=over, where=lazy > 0)
        assert found == f"{plan}\nblocks: 2, of which this is the first"


def test_explain_refuses_what_the_function_would():
    assert af.explain(X, 0, weights=[1, 2, 3]).startswith("shape: ")
    with pytest.raises(ValueError, match="max takes no weights"):
        af.explain(X, 0, op="max", weights=[1, 2, 3])
    with pytest.raises(ValueError, match="mad cannot run over a prefix"):
        af.explain(X, 0, op="mad", over=af.Prefix())
    with pytest.raises(TypeError, match="op is 'move_mean', so over must be a Window"):
        af.explain(X, 0, op="move_mean")

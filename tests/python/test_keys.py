"""`Groups(*keys)`: the same groups from every kind of key."""

import collections
import datetime
import pickle
from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pytest
import torch
import xarray as xr

import axisfold as af

TEXT = ["pear", None, "fig", "pear", "äpple", "fig"]
CODES = [1, -1, 0, 1, 2, 0]
DAYS = np.array(
    ["2026-03-01", "NaT", "1900-01-01", "2026-03-01", "2262-01-01", "1900-01-01"], "M8[D]"
)


def like_text(low, middle, high, missing=None):
    return [middle, missing, low, middle, high, low]


def masked(values):
    return np.ma.array(values, mask=np.equal(CODES, -1))


KEYS = {
    "list of text": TEXT,
    "list with NumPy's masked constant": list(masked(like_text(1, 2, 3, 2))),
    "deque of text": collections.deque(like_text("a", "b", "c", np.ma.masked)),
    "quantity": pint.Quantity(np.array(like_text(1.0, 2.0, 3.0, np.nan)), "m"),
    "objects": np.array(like_text("a", "b", "c", np.nan), object),
    "fixed text": masked(like_text("a", "b", "c", "")),
    "bytes": masked(like_text(b"a", b"b", b"c", b"")),
    "StringDType": np.array(TEXT, np.dtypes.StringDType(na_object=None)),
    "huge integers": like_text(-1, 2**64, 2**64 + 1),
    "uint64": masked(np.uint64(like_text(0, 2**64 - 2, 2**64 - 1, 5))),
    "int64": masked(np.array(like_text(-(2**63), 2**63 - 2, 2**63 - 1, 5), ">i8")),
    "floats": np.array([0.0, np.nan, -np.inf, -0.0, 5e-324, -np.inf]),
    "float16": np.float16(like_text(-2, 1, 3, np.nan)),
    "dates": DAYS,
    "Python's dates": DAYS.tolist(),
    "decimals": like_text(*(Decimal(f"1.{'0' * 25}{i}") for i in range(3))),
    "Dask": da.from_array(np.array(like_text(1.0, 2.0, 3.0, np.nan)), 2),
    "pandas text": pd.Series(TEXT),
    "pandas objects": pd.Series(TEXT, dtype=object),
    "pandas Int64": pd.Series(like_text(1, 2**62, 2**62 + 1), dtype="Int64"),
    "pandas array of floats": pd.Series(like_text(1.0, 2.0, 3.0)).array,
    "pandas array of objects": pd.Series(TEXT, dtype=object).array,
    "pandas Float64 with NaN": pd.arrays.FloatingArray(
        np.array(like_text(1.0, 2.0, 3.0, np.nan)), np.zeros(6, bool)
    ),
    "pandas Arrow floats": pd.arrays.ArrowExtensionArray(pa.array([0.0, np.nan, -1, -0.0, 1, -1])),
    "pandas floats": pd.Index(like_text(1.0, 2.0, 3.0, np.nan)),
    "pandas categories": pd.Categorical(like_text("z", "y", "a"), ["z", "unused", "y", "a"]),
    "pandas zoned dates": pd.Series(DAYS.astype("M8[s]")).dt.tz_localize("UTC"),
    "pandas periods": pd.DatetimeIndex(DAYS).to_period("M"),
    "polars text": pl.Series(TEXT),
    "polars categories": pl.Series(TEXT, dtype=pl.Categorical),
    "polars enum": pl.Series(like_text("z", "y", "a"), dtype=pl.Enum(["z", "unused", "y", "a"])),
    "polars dates": pl.Series(DAYS),
    "polars integers": pl.Series(like_text(1, 2**62, 2**62 + 1)),
    "polars times": pl.Series(like_text(1, 2, 3)).cast(pl.Time),
    "Arrow text": pa.chunked_array([TEXT[:2], TEXT[2:]]),
    "Arrow dictionary": pa.DictionaryArray.from_arrays(
        like_text(0, 2, 3), ["z", "unused", "y", "a"]
    ),
    "Arrow integers": pa.array(like_text(1, 2**62, 2**62 + 1)),
    "Arrow times": pa.array(like_text(*(datetime.time(hour) for hour in range(3)))),
    "Arrow nanoseconds": pa.array(like_text(1, 2, 3), pa.time64("ns")),
    "Arrow runs": pa.RunEndEncodedArray.from_arrays(range(1, 7), like_text(1, 2, 3)),
    "xarray text": xr.DataArray(np.array(TEXT, object), dims="day"),
    "xarray dates": xr.DataArray(DAYS.astype("M8[s]"), dims="day"),
}


@pytest.mark.parametrize("kind", KEYS)
def test_every_kind_of_key_gives_the_same_groups(kind):
    groups = pickle.loads(pickle.dumps(af.Groups(KEYS[kind])))
    assert (groups.codes.tolist(), len(groups)) == (CODES, 3)
    assert af.sum([1, 2, 4, 8, 16, 32], over=groups).tolist() == [36, 9, 16]
    assert [key.shape for key in groups.keys] == [(3,)]


def test_the_keys_keep_their_values():
    for kind in ("list of text", "pandas text", "polars text", "Arrow text", "xarray text"):
        assert af.Groups(KEYS[kind]).keys[0].tolist() == ["fig", "pear", "äpple"]
    for kind in ("pandas categories", "polars enum", "Arrow dictionary"):
        assert af.Groups(KEYS[kind]).keys[0].tolist() == ["z", "y", "a"]
    assert af.Groups(KEYS["huge integers"]).keys[0].tolist() == [-1, 2**64, 2**64 + 1]
    assert af.Groups(KEYS["uint64"]).keys[0].tolist() == [0, 2**64 - 2, 2**64 - 1]
    np.testing.assert_array_equal(af.Groups(DAYS).keys[0], DAYS[[2, 0, 4]], strict=True)


def test_the_arrays_in_a_list_keep_their_meaning():
    rows = [np.ma.array([5, 7], mask=[False, True]), np.ma.array([5, 7])]
    assert af.Groups(rows).codes.tolist() == [[0, -1], [0, 1]]
    dates = np.array(["2026-03-01", "2026-03-02"], "M8[ns]")
    np.testing.assert_array_equal(af.Groups([dates, dates]).keys[0], dates, strict=True)
    assert af.Groups(list(torch.tensor([2, 1, 2]))).codes.tolist() == [1, 0, 1]


def test_chunks_may_have_more_categories_together_than_their_indices_can_number():
    names = [[f"{file}{i}" for i in range(100)] for file in "ab"]
    chunks = [pa.DictionaryArray.from_arrays(np.arange(100, dtype="i1"), each) for each in names]
    groups = af.Groups(pa.chunked_array(chunks))
    assert groups.codes.tolist() == [*range(200)]
    assert groups.keys[0].tolist() == names[0] + names[1]


def test_a_dataset_is_no_key():
    with pytest.raises(TypeError, match="the key is a Dataset"):
        af.Groups(xr.Dataset({"town": ("day", [1, 2])}))


@pytest.mark.parametrize("count", [2**15, 2**15 + 1])
def test_the_last_narrow_code_serves_every_route(rng, count):
    key, x = np.tile(rng.permutation(count), 2), rng.normal(size=2 * count)
    groups, series = af.Groups(key), pd.Series(x).groupby(key)
    for data in x, da.from_array(x, 20_000):
        np.testing.assert_allclose(af.sum(data, over=groups), series.sum())
        np.testing.assert_allclose(af.median(data, over=groups), series.median())
        np.testing.assert_allclose(af.demean(data, over=groups), x - series.transform("mean"))
        np.testing.assert_allclose(af.sum(data, over=af.Prefix(by=groups)), series.cumsum())


@pytest.mark.parametrize("distinct", [3, 3000, 10**6])
@pytest.mark.parametrize("spread", [1, 2**40 + 1])
def test_several_keys_give_the_groups_of_pandas(rng, distinct, spread):
    size = 200_000
    frame = pd.DataFrame(
        {
            "id": rng.integers(-distinct, distinct, size) * spread,
            "shop": rng.choice(np.array(["a", "bb", "c", None]), size),
            "price": np.round(rng.normal(size=size), 1),
            "x": rng.integers(100, size=size),
        }
    )
    wanted = frame.groupby(["id", "shop", "price"])["x"].sum()
    groups = af.Groups(frame["id"], frame["shop"], frame["price"])
    np.testing.assert_array_equal(af.sum(frame["x"], over=groups), wanted)
    for level, key in enumerate(groups.keys):
        np.testing.assert_array_equal(key, wanted.index.get_level_values(level))


def assert_groups_of(keys, present=True):
    """Python sorts the distinct rows."""
    rows = list(zip(*(np.asarray(key).tolist() for key in keys), strict=True))
    is_known = np.broadcast_to(present, len(rows)).tolist()
    wanted = sorted({row for row, known in zip(rows, is_known, strict=True) if known})
    numbers = {row: number for number, row in enumerate(wanted)}
    groups = af.Groups(*keys)
    assert list(zip(*(key.tolist() for key in groups.keys), strict=True)) == wanted
    assert [key.dtype for key in groups.keys] == [key.dtype for key in keys]
    codes = [numbers[row] if known else -1 for row, known in zip(rows, is_known, strict=True)]
    np.testing.assert_array_equal(groups.codes, codes, strict=True)


@pytest.mark.parametrize("seed", range(60))
def test_keys_of_any_dtype_range_and_layout_combine(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([1, 255, 257, 3000, 70_000], p=[0.1, 0.2, 0.2, 0.4, 0.1])

    def key():
        dtype = np.dtype(rng.choice([*"?bBhHiIlLefd", ">i2", ">u8", ">f4"]))
        if dtype.kind in "bf":
            pool = rng.integers(-3, 300, 50).astype(dtype)
        else:
            least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
            span = min(int(rng.choice([0, 3, 200, 40_000, 2**62])) * 4, greatest - least)
            start = [least, greatest - span][rng.integers(2)]
            pool = rng.integers(start, start + span, 5000, dtype.newbyteorder("="), endpoint=True)
        return rng.choice(pool, 2 * size).astype(dtype)[:: rng.choice([1, 2, -1])][:size]

    keys, present = [key() for _ in range(rng.integers(1, 6))], rng.random(size) < 0.9
    assert_groups_of(keys)
    assert_groups_of([np.ma.array(keys[0], mask=~present), *keys[1:]], present)


def test_millions_of_keys_that_seldom_repeat(rng):
    key = rng.integers(-(2**63), 2**63, 1_100_000)
    key[1::1000] = key[:-1:1000]
    present = rng.random(key.size) < 0.99
    values, codes = np.unique(key[present], return_inverse=True)
    groups = af.Groups(np.ma.array(key, mask=~present))
    np.testing.assert_array_equal(groups.keys[0], values)
    np.testing.assert_array_equal(groups.codes[present], codes)
    assert (groups.codes[~present] == -1).all()


@pytest.mark.parametrize("count", [2**15, 2**15 + 1])
def test_codes_at_the_edge_of_their_width_serve_every_driver(rng, count):
    key = rng.permutation(np.tile(np.arange(count), 2))
    x, groups = key + np.repeat([0.0, 1], count), af.Groups(key)
    wide = af.Groups.from_codes(key)
    for function in (af.mean, af.median, af.demean, af.rank):
        np.testing.assert_array_equal(function(x, over=groups), function(x, over=wide))
    lazy = af.demean(da.from_array(x, count), over=groups)
    np.testing.assert_array_equal(lazy, af.demean(x, over=wide))


def test_a_categorical_beside_another_key_is_sorted_as_text():
    pl.Series(["unused", "pear"], dtype=pl.Categorical)  # All of them share their numbers.
    fruit = pl.Series(TEXT, dtype=pl.Categorical)
    groups = af.Groups(fruit, [2, 1, 1, 1, 1, 1])
    assert groups.codes.tolist() == [2, -1, 0, 1, 3, 0]
    assert groups.keys[0].tolist() == ["fig", "pear", "pear", "äpple"]


@pytest.mark.parametrize("limit", [5, 2**19, 2**19 + 1, 2**31 - 1])
def test_pairs_of_integers_stay_exact_at_any_size(rng, limit):
    """Up to 2^19 they are added in plain doubles. The first pair lies far from all others."""
    size = 30_000
    x, y = (limit - rng.integers(3, size=size, dtype=np.int32) for _ in range(2))
    x[0] = y[0] = -limit
    a, b = x.astype(object), y.astype(object)
    wanted = (size * (a * b).sum() - a.sum() * b.sum()) / (size * (size - 1))
    keys = rng.permutation(np.repeat([0, 1], size))
    keys[[0, np.argmin(keys)]] = keys[[np.argmin(keys), 0]]
    spread = np.zeros((2, 2 * size), np.int32)
    spread[:, keys == 0] = x, y
    assert af.cov(*spread, over=af.Groups(keys))[0] == pytest.approx(wanted, rel=2**-51, abs=0)


def test_one_groups_serves_any_layout_of_x(rng):
    """Its survey of the codes holds only for the order in which that read them."""
    key = np.repeat(np.arange(90), 700).reshape(90, 700)
    groups, x = af.Groups(key), rng.integers(100, size=key.shape)
    for each in (x, np.asfortranarray(x), x[::-1].copy()[::-1], x):
        np.testing.assert_array_equal(af.sum(each, over=groups), x.sum(1))
    np.testing.assert_array_equal(af.sum(x.T.copy(), (1, 0), over=groups), x.sum(1))


def test_a_key_is_matched_by_its_labels():
    sales, shop = pd.Series([1, 2, 40], list("abc")), pd.Series(["x", "y", "y"], list("cba"))
    assert af.sum(sales, over=af.Groups(shop)).tolist() == [40, 3]
    land = xr.DataArray([["n", "n"], ["s", "s"]], dims=["lon", "lat"])
    heat = xr.DataArray([[1, 2], [10, 20]], dims=["lat", "lon"])
    assert af.sum(heat, over=af.Groups(land)).tolist() == [11, 22]
    with pytest.raises(ValueError, match="key 1 has the label 'a' where key 0 has 'c'"):
        af.Groups(shop, sales)


@pytest.mark.parametrize(
    "key", [[], np.zeros(0), pd.Series([], dtype=str), pl.Series([], dtype=pl.String)]
)
def test_an_empty_key_has_no_groups(key):
    assert af.sum(np.zeros((0, 2)), 0, over=af.Groups(key)).shape == (0, 2)


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ((), TypeError, "at least one key"),
        ((pd.DataFrame({"a": ["x"]}),), TypeError, "each of its columns as a key"),
        (([1, "a"],), TypeError, "the key holds objects of the types int, str"),
        (([[1], [2, 3]],), TypeError, "in rows of one length"),
        ((np.array([1j]),), TypeError, "complex128, which has no order"),
        (([1, 2], [1, 2, 3]), ValueError, r"key 1 has shape \(3,\), but key 0 \(2,\)"),
    ],
)
def test_a_bad_key_is_named(keys, error, message):
    with pytest.raises(error, match=message):
        af.Groups(*keys)

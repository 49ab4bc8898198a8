"""Order statistics beside NumPy, pandas, SciPy and astropy, at sizes that reach every route."""

import numpy as np
import pandas as pd
import pytest
from astropy.stats import sigma_clip
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from quantile_reference import METHODS
from scipy import ndimage, stats

import axisfold as af

KINDS = ["normal", "offset", "tied", "walk", "sorted", "constant", "two bands", "outlier"]
RANKS = ["average", "min", "max", "dense", "ordinal"]


def drawn(seed, shape, kind="normal", dtype="f8", gaps=0.0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(shape)
    size = x.size
    x = {
        "normal": lambda: 50 * x,
        "offset": lambda: 1e3 + x / 10,
        "tied": lambda: np.round(2 * x),
        "walk": lambda: x.cumsum(0),
        "sorted": lambda: np.arange(size).reshape(shape) / 7,
        "constant": lambda: 0 * x + 3,
        # The median of a window jumps from band to band, over the places of other windows.
        "two bands": lambda: (np.arange(size, 0, -1) * (-1.0) ** np.arange(size)).reshape(shape),
        # The leading bits then tell no two of the others apart.
        "outlier": lambda: np.where(rng.random(shape) < 1e-3, -1e30, 1e3 + x / 1e3),
    }[kind]().astype(dtype)
    if gaps:
        x[rng.random(shape) < gaps] = np.nan
    return x


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["f8", "i4", "u1"])
def test_quantiles_are_numpys(method, dtype):
    levels = [0, 0.05, 0.1, 0.125, 0.25, 1 / 3, 0.5, 0.7, 0.9, 1]
    for terms in [*range(1, 22), 40, 100, 700]:
        x = np.abs(drawn(terms, (20, terms))).astype(dtype)
        found, wanted = (
            af.quantile(x, levels, 1, method=method),
            np.quantile(x, levels, 1, method=method),
        )
        assert found.dtype == wanted.dtype
        assert_allclose(found, wanted, 1e-14)
    assert_array_equal(
        af.percentile(x, [10, 50], 1, method=method), af.quantile(x, [0.1, 0.5], 1, method=method)
    )


@pytest.mark.parametrize("shape", [(7, 300), (400, 40), (150_000, 2)])
@pytest.mark.parametrize("kind", ["normal", "tied"])
def test_weighted_quantiles_are_numpys(shape, kind):
    x, rng = drawn(1, shape, kind, gaps=0.02), np.random.default_rng(2)
    options = {"method": "inverted_cdf", "axis": 0}
    for weights in (rng.random(shape), rng.integers(1, 4, shape[0]), rng.integers(9, size=shape)):
        levels = [0, 0.1, 0.5, 0.75, 1]
        whole = np.broadcast_to(weights.reshape(len(x), -1), shape)
        wanted = np.nanquantile(x, levels, weights=whole, **options)
        assert_array_equal(af.nanquantile(x, levels, weights=weights, **options), wanted)


@pytest.mark.parametrize("weight", [0.1, 1e308, 5e-324])
def test_equal_weights_change_no_quantile(weight):
    x, levels = drawn(3, 1000), np.arange(11) / 10
    found = af.quantile(x, levels, method="inverted_cdf", weights=np.full(1000, weight))
    assert_array_equal(found, np.sort(x)[np.maximum(np.arange(11) * 100 - 1, 0)])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(30, 50), (150, 20), (900, 19), (70_001, 2)])
def test_ranks_are_pandas(kind, dtype, shape):
    x = drawn(4, shape, kind, dtype, gaps=0.01)
    for i, method in enumerate(RANKS):
        wanted = pd.DataFrame(x).rank(method=method.replace("ordinal", "first"), pct=i % 2 == 1)
        assert_array_equal(af.rank(x, 0, method=method, pct=i % 2 == 1), wanted)


@pytest.mark.parametrize("groups", [2, 300, 40_000])
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("shape", [(80_000,), (900, 40)])
def test_groups_are_pandas(groups, is_sorted, shape):
    x = drawn(5, shape, "tied" if is_sorted else "normal", gaps=0.05)
    key = np.random.default_rng(6).integers(groups, size=shape[0]).astype(float)
    key[::50] = np.nan
    key = np.sort(key) if is_sorted else key
    grouped, over = pd.DataFrame(x).groupby(key), af.Groups(key)
    for q, found in zip([0.5, 0.1], af.nanquantile(x, [0.5, 0.1], 0, over=over), strict=True):
        assert_allclose(found.reshape(len(over), -1), grouped.quantile(q), 1e-12, 1e-13)
    for method in ["average", "dense", "ordinal"]:
        wanted = grouped.rank(method=method.replace("ordinal", "first"))
        assert_array_equal(af.rank(x, 0, method=method, over=over).reshape(wanted.shape), wanted)
    distances = (pd.DataFrame(x) - grouped.transform("median")).abs().groupby(key).median()
    assert_allclose(af.mad(x, 0, over=over).reshape(distances.shape), distances, 1e-12, 1e-13)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("window", [4, 61, 700, 9001])
@pytest.mark.parametrize(("shape", "dtype"), [((40_000, 1), "f8"), ((1500, 19), "f4")])
def test_moving_quantiles_and_ranks_are_pandas(kind, window, shape, dtype):
    x = drawn(7, shape, kind, dtype, gaps=0.01)
    rolling, over = pd.DataFrame(x).rolling(window, min_periods=3), af.Window(window, min_count=3)
    found = af.nanquantile(x, [0.9, 0.5], 0, method="lower", over=over)
    assert_array_equal(found, [rolling.quantile(q, "lower") for q in (0.9, 0.5)])
    assert_array_equal(af.move_median(x, window, 3, 0), rolling.median().astype(dtype))
    assert_array_equal(af.rank(x, 0, over=over, pct=True), rolling.rank(pct=True))


@pytest.mark.parametrize("groups", [1, 3, 500])
@pytest.mark.parametrize("size", [25, 400, "30s", "2h", None])
def test_windows_by_time_and_key_and_prefixes_are_pandas(groups, size):
    rng = np.random.default_rng(8)
    times = np.cumsum(rng.choice([0, 1, 2, 60], 20_000, p=[0.1, 0.5, 0.39, 0.01])).astype("M8[s]")
    x, key = drawn(9, 20_000, "tied", gaps=0.02), rng.integers(groups, size=20_000)
    grouped = pd.Series(x, times).groupby(key)
    if size is None:
        moving, over = grouped.expanding(), af.Prefix(by=key)
    elif isinstance(size, str):
        moving, over = grouped.rolling(size), af.Window(pd.Timedelta(size), on=times, by=key)
    else:
        moving, over = grouped.rolling(size, min_periods=1), af.Window(size, min_count=1, by=key)
    order = np.argsort(key, kind="stable")
    assert_array_equal(af.nanmedian(x, over=over)[order], moving.median())
    assert_array_equal(af.rank(x, method="max", over=over)[order], moving.rank("max"))


@pytest.mark.parametrize("sizes", [(3, 3), (5, 7), (1, 9), (15, 13)])
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8", "i8"])
def test_two_axes_are_scipys_filter(sizes, dtype):
    x = np.abs(drawn(10, (2, 90, 700))).astype(dtype)
    over = af.Window(sizes, center=True)
    inside = (slice(None), *(slice(n // 2, -(n // 2) or None) for n in sizes))
    wanted = ndimage.median_filter(x, (1, *sizes))
    assert_array_equal(af.median(x, (1, 2), over=over)[inside], wanted[inside])
    less = (sliding_window_view(x, sizes, (1, 2)) < x[inside][..., None, None]).sum((3, 4))
    assert_array_equal(af.rank(x, (1, 2), method="min", over=over)[inside], less + 1)


@pytest.mark.filterwarnings("ignore:Input data contains invalid values")
@pytest.mark.parametrize("shape", [(11, 3000), (500, 40), (140_000, 2)])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
@pytest.mark.parametrize("spread", ["std", "mad_std"])
@pytest.mark.parametrize(("sigma", "rounds"), [((3, 3), 5), ((1.7, 2.6), 2), ((2.1, 2.1), None)])
def test_clipping_is_astropys(shape, dtype, spread, sigma, rounds):
    rng = np.random.default_rng(11)
    x = (1000 + 30 * rng.standard_t(2, shape).clip(-900, 900)).astype(dtype)
    if dtype != "i2":
        x[rng.random(shape) < 0.01] = np.nan
        x[1, 1] = np.inf
    limits = {"sigma_lower": sigma[0], "sigma_upper": sigma[1], "maxiters": rounds}
    kept, low, high = sigma_clip(
        x.astype("f8"), axis=0, stdfunc=spread, return_bounds=True, **limits
    )
    kept = kept.filled(np.nan)
    found = af.clipped_stats(x, 0, sigma=sigma, max_iters=rounds, spread=spread)
    assert_array_equal(found.count, (kept == kept).sum(0))
    wanted = [np.nanmean(kept, 0), np.nanmedian(kept, 0), np.nanstd(kept, 0), low, high]
    assert_allclose(found[1:], wanted, 1e-7 if dtype == "f4" else 1e-11)
    mad = stats.median_abs_deviation(x[:, :40].astype("f8"), nan_policy="omit")
    assert_allclose(af.mad(x[:, :40], 0), mad, 1e-7 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", ">i2", "f2"])
def test_short_dtypes_are_counted_and_give_the_same(dtype):
    x = drawn(12, (300_000, 2), gaps=0.01 * (dtype == "f2"))
    x = (x > 0 if dtype == "?" else x if dtype == "f2" else x.astype(int)).astype(dtype)
    where, over = drawn(13, x.shape) < 40, af.Groups(np.arange(len(x)) % 7 < 3)
    assert "route: counted" in af.explain(x, 0, op="median", over=over)
    for options in ({}, {"where": where}, {"where": where, "over": over}):
        for function, given in [
            (af.nanquantile, [np.linspace(0, 1, 17)]),
            (af.median, []),
            (af.mad, []),
        ]:
            found, wide = (function(each, *given, 0, **options) for each in (x, x.astype("f8")))
            assert_array_equal(found, wide.astype(found.dtype))


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u1"])
@pytest.mark.parametrize(
    ("bins", "span"),
    [(10, None), (256, (0, 256)), (7, (0.1, 33.3)), ([-np.inf, 0, 0, 1, 2.5, 40, np.inf], None)],
)
def test_histograms_are_numpys(dtype, bins, span):
    x = np.abs(drawn(14, (3, 70_000))).round(1).astype(dtype)
    weights = np.random.default_rng(15).random(x.shape)
    counts, edges = af.histogram(x, bins, span)
    wanted, wanted_edges = np.histogram(x, bins, span)
    assert_array_equal(counts, wanted, strict=True)
    assert_array_equal(edges, wanted_edges, strict=True)
    for axis, some in ((1, x), (0, x[:, :50])):
        rows = np.moveaxis(some, axis, -1)
        assert_array_equal(
            af.histogram(some, edges, axis=axis)[0], [np.histogram(row, edges)[0] for row in rows]
        )
    assert_allclose(
        af.histogram(x, edges, weights=weights)[0],
        np.histogram(x, edges, weights=weights)[0],
        1e-9,
        1e-9,
    )


def test_no_result_depends_on_the_threads():
    x, weights = drawn(16, 300_000, "outlier", gaps=0.01), np.random.default_rng(17).random(300_000)
    groups, before = af.Groups(np.arange(300_000) % 1009), af.get_num_threads()

    def results(threads):
        af.set_num_threads(threads)
        return [
            *(af.rank(x, method=method) for method in RANKS),
            af.rank(x, over=groups),
            *af.clipped_stats(x),
            af.nanquantile(x, 0.3, method="inverted_cdf", weights=weights),
            af.histogram(x, 9, (999, 1001), weights=weights)[0],
            af.nanmedian(x, over=groups),
            af.move_median(x, 801, 1),
        ]

    try:
        for one, several in zip(results(1), results(5), strict=True):
            assert_array_equal(one, several)
    finally:
        af.set_num_threads(before)

"""Order statistics as users call them: bad arguments, hard values, Dask, times and units."""

import pickle

import astropy.units as u
import dask
import dask.array as da
import dask_array
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import axisfold as af

X = np.array([[1.0, 5, 2, 9], [4, np.nan, 4, 0]])
BIG = 2**60
WEIGHED = {"q": 0.5, "method": "inverted_cdf"}


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("histogram", {"bins": 0}, ValueError, "bins is 0"),
        ("histogram", {"bins": 2.5}, TypeError, "bins must be an integer"),
        ("histogram", {"bins": "auto"}, TypeError, "bins is 'auto'"),
        ("histogram", {"bins": [1]}, ValueError, "bins needs at least two edges"),
        ("histogram", {"bins": []}, ValueError, "bins needs at least two edges"),
        ("histogram", {"bins": [0, 2, 1]}, ValueError, "bins falls to 1 at position 2"),
        ("histogram", {"bins": [0, np.nan]}, ValueError, "bins holds NaN"),
        ("histogram", {"bins": [[0, 1]]}, ValueError, r"bins has shape \(1, 2\)"),
        ("histogram", {"bins": [0, 1j]}, TypeError, "bins has dtype complex"),
        ("histogram", {"range": (2, 1)}, ValueError, r"range is \(2, 1\)"),
        ("histogram", {"range": (0, np.inf)}, ValueError, r"range is \(0, inf\)"),
        ("histogram", {"range": (-1e308, 1e308)}, ValueError, "range is .* too wide"),
        ("histogram", {"range": 3}, ValueError, "range is 3, but must be a pair"),
        ("histogram", {"weights": [1, 2, 3]}, ValueError, r"weights has shape \(3,\)"),
        ("histogram", {"over": af.Window(2)}, ValueError, "histogram cannot run over a window"),
        ("percentile", {"q": [50, 101]}, ValueError, "q is 101.0, but a percentile"),
        ("quantile", {"q": 0.5, "weights": 1}, ValueError, 'pass method="inverted_cdf"'),
        ("quantile", WEIGHED | {"weights": 1, "over": af.Prefix()}, ValueError, "with weights"),
        ("median", {"over": af.Decay(span=2)}, ValueError, "over a decay"),
        ("rank", {"method": "first"}, ValueError, "method is 'first', .* or 'ordinal'"),
        ("rank", {"method": "dense", "over": af.Window(2)}, ValueError, "only extent is groups"),
        ("mad", {"over": af.Prefix()}, ValueError, "mad cannot run over a prefix"),
        ("clipped_stats", {"sigma": -1}, ValueError, "sigma is -1"),
        ("clipped_stats", {"sigma": (3, np.nan)}, ValueError, "sigma is nan"),
        ("clipped_stats", {"sigma": (1, 2, 3)}, ValueError, "sigma is .* a pair"),
        ("clipped_stats", {"sigma": "3"}, TypeError, "sigma must be a real number"),
        ("clipped_stats", {"max_iters": 0}, ValueError, "max_iters is 0"),
        ("clipped_stats", {"spread": "mad"}, ValueError, "spread is 'mad'"),
    ],
)
def test_bad_arguments_are_named_at_once(name, options, error, message, lazy):
    with pytest.raises(error, match=message):
        getattr(af, name)(da.from_array(X, 2) if lazy else X, axis=1, **options)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_bad_weight_is_named_and_writes_nothing(weight):
    out, weights = np.full(2, 7.0), [1, 1, weight, 1]
    with pytest.raises(ValueError, match=r"weights holds .* at \(2,\)"):
        af.nanquantile(X, axis=1, weights=weights, out=out, **WEIGHED)
    with pytest.raises(ValueError, match="weights holds"):
        af.histogram(X, axis=1, weights=weights)
    assert (out == 7).all()


@pytest.mark.parametrize("name", ["rank", "mad", "clipped_stats", "histogram"])
def test_complex_numbers_and_huge_slices_are_refused(name):
    with pytest.raises(TypeError, match=f"real for {name}"):
        getattr(af, name)([1j, 2])
    with pytest.raises(ValueError, match="past the limit of 2"):
        af.explain(np.broadcast_to(1.0, 2**45), op=name)


def test_an_integer_quantile_without_weight_needs_a_fill():
    with pytest.raises(ValueError, match=r"no weight .* pass floats, or fill"):
        af.quantile([1, 2], weights=[0, 0], **WEIGHED)
    assert af.quantile([1, 2], weights=[0, 0], fill=-1, **WEIGHED) == -1
    assert np.isnan(af.quantile([1.0, 2], weights=[0, 0], **WEIGHED))


def test_large_integers_are_not_rounded():
    x = np.array([BIG + 3, BIG + 1, 2**63 - 1, BIG + 2, BIG + 1])
    assert af.rank(x).tolist() == [4, 1.5, 5, 3, 1.5]
    assert af.rank(x, over=af.Window(2, min_count=1)).tolist() == [1, 1, 2, 1, 1]
    assert af.mad(x) == 1
    assert af.clipped_stats(x, spread="mad_std").std == np.std([3, 1, 2, 1])
    assert af.histogram(x, [BIG, BIG + 2, BIG + 3])[0].tolist() == [2, 2]
    assert af.histogram(x, 2, (0, 2**70))[0].tolist() == [5, 0]
    assert af.histogram(np.array([-BIG - 1, BIG + 1]), 2)[0].tolist() == [1, 1]
    kept = af.quantile(x, 1, method="lower", where=x != BIG + 2, over=af.Window(2), fill=0)
    assert kept.tolist() == [0, BIG + 3, 2**63 - 1, 0, 0]


@pytest.mark.parametrize("size", [3, 900])
def test_the_two_zeros_tie(size):
    x = np.resize([0.0, -0.0], 1000)
    assert (af.rank(x, method="min") == 1).all()
    assert (af.rank(x, method="min", over=af.Window(size, min_count=1)) == 1).all()


def test_the_ends_of_the_range_do_not_overflow():
    x = np.array([-1.7e308, -1.6e308, 1.6e308, 1.7e308])
    assert af.mad(x) == pytest.approx(1.65e308)
    assert af.clipped_stats(x).std == pytest.approx(af.std(x), rel=1e-15)
    assert af.clipped_stats([0, 1e-320]).std == 5e-321
    assert af.clipped_stats([5, 5, 5], sigma=np.inf)[:4] == (3, 5, 5, 0)


def test_a_histogram_of_no_number_and_of_an_infinity():
    for x in ([], [np.nan]):
        counts, edges = af.histogram(x, 2)
        assert (counts.tolist(), edges.tolist()) == ([0, 0], [0, 0.5, 1])
    with pytest.raises(ValueError, match="need a finite range: pass it"):
        af.histogram([1, np.inf])
    assert af.histogram([1, np.inf], 1, (0, 2))[0] == 1
    assert af.histogram([1, np.inf], [0, np.inf])[0] == 2


@pytest.mark.parametrize("library", [da, dask_array])
def test_a_lazy_histogram_finds_its_range_later(rng, library):
    x, groups = rng.standard_normal((90, 8)).astype("f4"), af.Groups(np.arange(90) % 4)
    for options in ({}, {"axis": 0, "over": groups}, {"axis": 1, "where": x > -1}):
        lazy = af.histogram(library.from_array(x, (20, 3)), 5, **options)
        for found, wanted in zip(lazy, af.histogram(x, 5, **options), strict=True):
            assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
            assert_array_equal(pickle.loads(pickle.dumps(found)).compute(), wanted)


@pytest.mark.parametrize("name", ["nanmedian", "rank", "mad", "histogram"])
def test_the_graph_grows_with_the_chunks_and_not_with_the_groups(name):
    x = da.zeros((20_000, 6), chunks=(5000, 6))

    def tasks(over):
        found = getattr(af, name)(x, axis=0, over=over)
        return len(
            dask.base.collections_to_expr(
                [found[0] if name == "histogram" else found]
            ).__dask_graph__()
        )

    assert tasks(af.Groups(np.arange(20_000) % 2)) == tasks(af.Groups(np.arange(20_000) // 2)) < 60


def test_a_block_of_a_histogram_counts_only_its_own_groups(rng):
    x, codes = rng.random(30_000), np.where(np.arange(30_000) % 7, np.arange(30_000) // 3, -1)
    over = af.Groups.from_codes(codes)
    lazy = af.histogram(da.from_array(x, 500), 4, (0, 1), over=over)[0]
    shares = dask.get(dict(lazy.dask), [key for key in lazy.dask if "-share-" in key[0]])
    assert len(shares) == 60
    assert sum(each.__sizeof__() for each in shares) < 1.1 * lazy.nbytes
    assert_array_equal(lazy, af.histogram(x, 4, (0, 1), over=over)[0])


def test_equal_times_are_not_sorted_over_and_over():
    over = af.Window(1.0, on=np.zeros(10**5), closed="left")
    patches = af.explain(np.zeros(10**5), op="median", over=over).split("patches: ")[1]
    assert int(patches.split()[0]) < 8


@pytest.mark.parametrize("library", [da, dask_array])
def test_an_axis_of_one_element_may_have_empty_chunks(library):
    x, key = library.from_array(np.arange(4.0)[:, None], ((4,), (1, 0))), [0, 1, 0, 1]
    for function in (af.nanmedian, af.nanmean):
        assert function(x, 0, over=af.Groups(key)).compute().tolist() == [[1], [2]]
        assert function(x, 0, over=af.Window(2, by=key)).compute()[2:].tolist() == [[1], [2]]
    assert af.histogram(x, 2)[0].compute().tolist() == [2, 2]


def test_categories_that_are_ordered_against_their_values_are_refused():
    grades = pd.Series(pd.Categorical([3, 1, 2], [3, 2, 1], ordered=True))
    for function in (af.rank, af.max):
        with pytest.raises(ValueError, match=r"cat\.codes"):
            function(grades)
    assert af.rank(grades.cat.codes).tolist() == grades.rank().tolist()
    assert af.rank(grades.astype(float)).tolist() == [3, 1, 2]


def test_a_moving_median_keeps_the_chunks():
    x = da.random.default_rng(0).random((20_000, 6), chunks=(5000, 6))
    found = af.move_median(x, 1441, axis=0)
    assert found.chunks == x.chunks
    assert len(found.dask) < 30
    assert_array_equal(found, af.move_median(x.compute(), 1441, axis=0))


def test_a_stream_is_counted_batch_by_batch():
    batches = [pa.record_batch({"a": [1.0, None, 3], "b": [BIG + 1, 0, 1]})] * 3
    reader = pa.RecordBatchReader.from_batches(batches[0].schema, iter(batches))
    counts, _ = af.histogram(reader, [0, 2, BIG + 1, BIG + 2], axis=0)
    assert counts.tolist() == [[3, 3, 0], [6, 0, 3]]


def test_times():
    ticks = np.array([BIG, BIG + 8, -(2**63), BIG + 2, BIG + 5])
    dates, over = ticks.view("M8[ns]"), af.Window(3, min_count=1)
    assert (af.nanmedian(dates, over=over).view("i8") - BIG).tolist() == [0, 4, 4, 5, 4]
    assert np.isnat(af.median(dates, over=over)).tolist() == [False] * 2 + [True] * 3
    both = af.quantile(da.from_array(dates, 2), [0, 1], over=af.Groups([0, 0, 1, 1, 2])).compute()
    assert_array_equal(both, dates[[[0, 2, 4], [1, 2, 4]]])
    assert af.nanquantile(dates, 0.5, method="hazen") == af.nanmedian(dates)
    assert_array_equal(af.rank(dates), [1, 4, np.nan, 2, 3])
    assert af.mad(dates[[0, 1, 3]]) == np.timedelta64(2, "ns")
    counts, edges = af.histogram(dates, dates[[0, 4, 1]])
    assert (counts.tolist(), edges.dtype) == ([2, 2], dates.dtype)
    with pytest.raises(ValueError, match="bins falls to 2006-"):
        af.histogram(dates, dates[[1, 0]])
    with pytest.raises(TypeError, match="bins must be the edges"):
        af.histogram(dates)
    with pytest.raises(TypeError, match="must hold numbers"):
        af.clipped_stats(dates)


def test_units():
    x = X[0] * u.m
    assert af.mad(x) == 2 * u.m
    assert type(af.rank(x)) is np.ndarray
    assert [getattr(each, "unit", None) for each in af.clipped_stats(x)] == [None, *[u.m] * 5]
    counts, edges = af.histogram(x, 2, (0 * u.m, 10 * u.m), weights=np.ones(4) * u.s)
    assert (counts == [2, 2] * u.s).all()
    assert (edges == [0, 5, 10] * u.m).all()
    with pytest.raises(ValueError, match="bins is in 'cm'"):
        af.histogram(x, [0, 10] * u.cm)


def test_labelled_weights_are_matched():
    x, weights = pd.Series([1.0, 2, 3], list("abc")), pd.Series([9, 1, 1], list("cba"))
    assert af.quantile(x, weights=weights, **WEIGHED) == 3
    assert af.histogram(x, 2, weights=weights)[0].tolist() == [1, 10]


def test_clipped_stats_pickle_by_their_public_name():
    found = af.clipped_stats([1, 2])
    assert b"_functions" not in pickle.dumps(found)
    assert pickle.loads(pickle.dumps(found)) == found


def test_quantiles_of_bytes_take_no_copy(run_python):
    program = """
        import numpy as np, axisfold as af
        x = np.tile(np.arange(200, dtype="u1"), 10**6)
        before = peak()
        found = af.quantile(x, np.linspace(0, 1, 17), method="lower")
        assert found[[0, 4, 8, 16]].tolist() == [0, 49, 99, 199] and af.mad(x) == 50
        print(peak() - before)
    """
    assert int(run_python(program)) < 8 << 20

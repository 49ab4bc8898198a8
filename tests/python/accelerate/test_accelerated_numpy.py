"""NumPy's functions under `accelerate`, against NumPy's own."""

import os
import warnings

import numpy as np
import pytest

import axisfold as af

CASES = int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // 20 + 100
MOMENTS = ["nansum", "nanmean", "var", "std", "nanvar", "nanstd"]
EXTREMES = ["nanmin", "nanmax", "nanargmin", "nanargmax"]
QUANTILES = ["quantile", "percentile", "nanquantile", "nanpercentile"]
METHODS = [
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased"),
    *("lower", "higher", "midpoint", "nearest"),
]
DTYPES = ["f8", "f8", "f8", "f4", "f4", "f4", "f2", "i8", "i2", "u1", "?", ">f8", "c16"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_array(rng):
    shape = rng.integers(1, 6, rng.integers(1, 5))
    dtype = np.dtype(pick(rng, DTYPES))
    if rng.random() < 0.1 and dtype != "f2":
        shape[rng.integers(len(shape))] = 640
    a = rng.uniform(0 if dtype.kind == "u" else -9, 9, shape).round(pick(rng, [0, 3])).astype(dtype)
    if dtype.kind == "f":
        a[rng.random(shape) < pick(rng, [0, 0, 0.1, 0.7, 1])] = np.nan
        for infinity in (np.inf, -np.inf):
            a[rng.random(shape) < pick(rng, [0] * 8 + [0.3])] = infinity
    if rng.random() < 0.5:
        a = a.transpose(rng.permutation(a.ndim))
        a = a[tuple(slice(None, None, pick(rng, [1, 1, -1, 2])) for _ in shape)]
    a.flags.writeable = False
    return a


def random_call(rng, name):
    a = random_array(rng)
    some = tuple(rng.permutation(a.ndim)[: rng.integers(a.ndim + 1)].tolist())
    one = int(rng.integers(-a.ndim, a.ndim))
    choices = {"axis": [None, one, one, one, some, some, a.ndim], "keepdims": [True, False]}
    arguments = [a]
    if name in MOMENTS:
        choices["where"] = [True, True, rng.random(a.shape[-1]) < 0.8, rng.random(a.shape) < 0.8]
        choices["dtype"] = [None, None, "f8", "f4"]
    if name.endswith(("var", "std")):
        choices["ddof"] = [0, 0, 1, 1, 2, 1.5, -1]
        choices["correction"] = [np._NoValue] * 6 + [0, 1]
    if name in QUANTILES:
        top = 100 if "percent" in name else 1
        q = rng.integers(0, 21, 3) * top / 20
        arguments.append(pick(rng, [q, q.tolist(), q[:1], q[0], float(q[0]), top, [0, top], 101]))
        choices["method"] = METHODS
    if name == "nancumsum":
        del choices["keepdims"]
    if name == "histogram":
        edges = np.sort(rng.integers(-9, 10, 5))
        choices = {
            "bins": [1, 7, 18, 300, edges, (edges / 3).tolist(), [-np.inf, 0, np.inf], "auto", 0],
            "range": [(-3, 6), (-9.0, 9.0), np.array([0.1, 0.7]), (2, 2), (30, 40), (1, 0)],
            "density": [True, False],
            "weights": [None, rng.random(a.shape), rng.normal(size=a.shape), np.ones(a.shape, int)],
        }
    options = {key: pick(rng, each) for key, each in choices.items() if rng.random() < 0.7}
    return arguments, options


def outcome(name, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = getattr(np, name)(*arguments, **options)
        except Exception as error:
            result = error
    return result, [(each.category, str(each.message)) for each in caught]


def assert_same(ours, theirs, precision):
    assert type(ours) is type(theirs)
    if isinstance(ours, Exception):
        assert str(ours) == str(theirs)
    elif isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, precision=1e-12)
    else:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        long = np.array(ours.shape) > 1
        assert np.array_equal(np.array(ours.strides)[long], np.array(theirs.strides)[long])
        np.testing.assert_allclose(ours, theirs, precision, 10 * precision)


@pytest.mark.parametrize(
    "name", [*MOMENTS, *EXTREMES, "nancumsum", "median", "nanmedian", *QUANTILES, "histogram"]
)
def test_any_call_gives_what_numpy_gives(name):
    rngs = [np.random.default_rng([case, *name.encode()]) for case in range(CASES)]
    calls = [random_call(rng, name) for rng in rngs]
    wanted = [outcome(name, *arguments, **options) for arguments, options in calls]
    with af.accelerate(min_size=0) as run:
        found = [outcome(name, *arguments, **options) for arguments, options in calls]
    assert run.tallies[f"numpy.{name}"].served > CASES / 10
    for case, ((a, *q), options) in enumerate(calls):
        (ours, our_warnings), (theirs, their_warnings) = found[case], wanted[case]
        # NumPy adds in the data's dtype, and the errors of a running sum pile up.
        roundings = a.size if name == "nancumsum" else a.size**0.5 if name in MOMENTS else 0
        eps = float(np.finfo(a.dtype if a.dtype.kind in "fc" else float).eps)
        try:
            assert our_warnings == their_warnings
            assert_same(ours, theirs, eps * (4 + roundings))
        except AssertionError as error:
            call = f"case {case}: {a.dtype} {a.shape} {a.strides} {q} {options}"
            raise AssertionError(call) from error


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_median_of_a_masked_table(rng):
    original = np.ma.median
    with af.accelerate(min_size=0) as run:
        tally = run.tallies["numpy.ma.median"]
        for _ in range(2 * CASES):
            a = random_array(rng)
            a = a.reshape(len(a), -1)
            masks = [np.ma.nomask, a != a, rng.random(a.shape) < 0.3]
            a, axis = np.ma.array(a, mask=pick(rng, masks), fill_value=1), pick(rng, [0, 1, -1])
            before = tally.served
            ours, theirs = np.ma.median(a, axis), original(a, axis)
            if tally.served > before:
                assert (type(ours), ours.fill_value) == (type(theirs), theirs.fill_value)
                assert repr(ours.mask) == repr(theirs.mask)
                assert_same(ours.data, theirs.data, np.finfo(a.dtype).eps)
    assert tally.served > CASES / 10


def test_a_field_with_land_is_served_and_warns_of_the_users_line():
    field = np.ones((50, 40, 30), np.float32)
    field[:, :3] = np.nan
    with af.accelerate() as run, pytest.warns(RuntimeWarning, match="Mean of empty") as caught:
        mean = np.nanmean(field, axis=0)
    assert [each.filename for each in caught] == [__file__]
    assert np.isnan(mean).sum() == 90
    assert run.tallies["numpy.nanmean"].served == 1


def test_a_warning_that_is_an_error_is_raised_by_numpy():
    with af.accelerate(min_size=0) as run, warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(RuntimeWarning, match="All-NaN") as raised:
            np.nanmedian(np.full(5, np.nan))
    assert "numpy" in str(raised.traceback[-1].path)
    assert raised.value.__context__ is None
    assert run.tallies["numpy.nanmedian"].served == 0


def test_errstate_is_obeyed():
    with af.accelerate(min_size=0), np.errstate(all="raise"):
        with pytest.raises(FloatingPointError, match="underflow"):
            np.var(np.array([1e-200, 3e-200]))
        with pytest.raises(FloatingPointError, match="invalid"):
            np.std(np.array([1, np.inf]))


def test_conventions_stay():
    out = np.zeros(2)
    with af.accelerate(min_size=0):
        assert np.nansum(np.array([2**63 - 1, 1])) == -(2**63)
        assert np.nanargmax(np.array([np.nan, -np.inf])) == 0
        assert np.nanmean(np.eye(2), 0, None, out) is out
        assert np.nanmax(np.ones(3), initial=5) == 5
        assert np.var(np.ones(3), mean=np.array([3.0])) == 4
        assert np.quantile(np.arange(3.0), 0.5, method="inverted_cdf", weights=[9, 1, 1]) == 0
        assert np.median(a=np.arange(3.0)) == 1
    assert out.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("arguments", "options"),
    [((0,), {"axis": 0}), ((), {"axes": 0}), ((), {"ddof": 1}), ((0, None, None, False, True), {})],
)
def test_arguments_that_numpy_refuses(arguments, options):
    theirs, _ = outcome("nanmean", np.eye(3), *arguments, **options)
    with af.accelerate(min_size=0):
        ours, _ = outcome("nanmean", np.eye(3), *arguments, **options)
    assert isinstance(theirs, TypeError)
    assert_same(ours, theirs, 0)


def test_subclasses_keep_their_own_ways():
    masked = np.ma.array([1.0, 2, 90], mask=[0, 0, 1])
    with af.accelerate(min_size=0) as run:
        assert np.var(masked) == 0.25
        assert type(np.nanmean(np.eye(2).view(np.recarray), 0)) is np.recarray
    assert run.tallies["numpy.var"].refused == {"not a plain array": 1}


def test_a_served_value_has_no_rounding_error_of_numpys():
    x = np.full((200_000, 2), 0.1, np.float32)
    assert np.nanmean(x, axis=0)[0] != np.float32(0.1)
    with af.accelerate():
        assert np.nanmean(x, axis=0)[0] == np.float32(0.1)


@pytest.mark.parametrize("name", ["nansum", "nancumsum", "var"])
def test_an_overflow_that_stays_still_warns(name):
    with af.accelerate(min_size=0), pytest.warns(RuntimeWarning, match="overflow"):
        assert getattr(np, name)(np.array([6e4, 0, 6e4], np.float16)).max() == np.inf


def test_a_histogram_owns_its_counts_and_leaves_an_iterator_whole():
    x = np.array([0.5, 1.5, 1.7])
    with af.accelerate(min_size=0):
        counts = np.histogram(x, 2)[0]
        assert np.histogram(x, 2, map(float, "02"), weights=-np.ones(3))[0].tolist() == [-1, -2]
    counts.resize(3, refcheck=False)
    assert counts.tolist() == [1, 2, 0]

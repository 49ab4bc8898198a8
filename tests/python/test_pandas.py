"""What the random expressions seldom reach: hard inputs, refusals, and who does the work."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import axisfold as af
import axisfold.pandas
from axisfold._pandas.host import VERSION


@pytest.fixture
def df(rng):
    values = np.where(rng.random((200, 2)) < 0.1, np.nan, rng.normal(size=(200, 2)))
    times = pd.date_range("2026-03-28", periods=200, freq="17min", tz="Europe/Oslo")
    frame = pd.DataFrame(values, times, ["a", "b"])
    return frame.assign(n=rng.integers(0, 100, 200), k=rng.integers(0, 5, 200))


def assert_same(found, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, atol=1e-7)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected, atol=1e-7)
    else:
        assert type(found) is type(expected)
        assert found == pytest.approx(expected)


def served(run):
    return sum(each.served for name, each in run.tallies.items() if name.startswith("pandas"))


def check_served(expression, obj, **names):
    """Both ways give pandas' result, and neither declines."""
    expected = eval(expression, {"X": obj, "np": np} | names)
    assert_same(eval(expression, {"X": obj.af, "np": np} | names), expected)
    with af.accelerate(min_size=0) as run:
        assert_same(eval(expression, {"X": obj, "np": np} | names), expected)
    assert served(run), run.report()


MOVING = ["sum", "mean", "var", "std", "sem", "min", "max", "count", "median", "skew", "rank"]
SHARED = [*MOVING, "idxmin", "idxmax", "any", "all", "describe", "quantile", "cumsum", "cummax"]
PLAIN, GROUPED = [*SHARED, "prod", "kurt", "cummin"], [*SHARED, "first", "last", "ffill"]


@pytest.mark.parametrize(
    "expression",
    [
        *(f"X[['a', 'b']].{name}()" for name in [*PLAIN, "cumprod", "ffill", "bfill"]),
        *(f"X.{name}(axis=1)" for name in PLAIN if name != "describe"),
        *(f"X['a'].{name}()" for name in [*PLAIN, "interpolate"] if "idx" not in name),
        *(f"X.groupby('k').{name}()" for name in GROUPED),
        *(f"X.rolling(30, min_periods=9).{name}()" for name in MOVING),
        *(f"X.groupby('k').a.rolling('2D').{name}()" for name in MOVING),
        *(f"X.groupby('k').ewm(span=4).{name}()" for name in ("sum", "mean", "var", "std")),
        "X.interpolate('time', limit=1)",
        "X.corr('spearman')",
        "X.cov()",
        "X.corrwith(df.shift(), axis=1)",
        "X.expanding().quantile(0.3)",
        "X.rolling(9).corr(df['n'])",
        "X.rolling(9, min_periods=2).apply(np.argmax, raw=True)",
        "X.ewm(halflife='1h', times=df.index).mean()",
        "X.resample('D').agg({'a': ['mean', 'max'], 'n': 'sum'})",
        "X.groupby('k').agg(low=('a', 'min'), rows=('b', 'size'))",
        "X.groupby('k').transform('median')",
        "X.ewm(span=3, adjust=False).mean()",
        "X.ewm(span=3, adjust=False).std()",
        "X.groupby('k').ewm(alpha=0.5, adjust=False).mean()",
        "X.quantile(df.a.iloc[:2].notna() * [0.1, 0.9])",
    ],
)
def test_ordinary_calls_are_served(df, expression):
    check_served(expression, df, df=df)


@pytest.mark.parametrize(
    "window", ["rolling(7)", "rolling('9h', min_periods=3)", "expanding(3)", "ewm(span=5)"]
)
@pytest.mark.parametrize("keys", ["'k'", "['j', 'k']", "'k', sort=False"])
@pytest.mark.parametrize("name", ["corr", "cov"])
def test_columns_are_paired_within_groups(rng, window, keys, name):
    frame = pd.DataFrame(
        rng.normal(size=(200, 2)), pd.date_range("2026", periods=200, freq="20min"), ["b", "a"]
    )
    frame["k"], frame["j"] = rng.choice([3, 1, 2, np.nan], 200), rng.choice(["x", "y"], 200)
    check_served(f"X.groupby({keys})[['b', 'a']].{window}.{name}()", frame)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64"])
@pytest.mark.parametrize("call", ["sum()", "cumsum()", "groupby(k).sum()", "groupby(k).cumsum()"])
def test_sums_of_integers_wrap(dtype, call):
    numbers = pd.Series([2**63 - 1, 2**63 - 5, 7, 2**62 + 1, 2**63 - 2], dtype=dtype)
    names = {"k": np.array([0, 0, 1, 0, 0])}
    found, expected = (eval(f"X.{call}", names | {"X": each}) for each in (numbers.af, numbers))
    assert np.asarray(found).tolist() == np.asarray(expected).tolist()


def test_large_integers_stay_exact():
    stamps = pd.Series([2**60 + 1, None, 2**60 + 3, 2**60 + 2], dtype="Int64")
    assert stamps.af.groupby([0, 0, 1, 1]).max().tolist() == [2**60 + 1, 2**60 + 3]
    assert stamps.af.ffill()[1] == 2**60 + 1
    assert stamps.dropna().af.rank().tolist() == [1, 3, 2]


@pytest.mark.parametrize("name", ["skew", "kurt"])
@pytest.mark.parametrize("start", ["X", "X.rolling(5)", "X.expanding()"])
def test_the_shape_of_a_constant_is_that_of_this_version(name, start):
    flat = pd.DataFrame({"a": [2.5] * 8})
    assert_same(*(eval(f"{start}.{name}()", {"X": each}) for each in (flat.af, flat)))


def test_an_offset_costs_no_accuracy(rng):
    noise = pd.Series(rng.integers(-9, 9, 500) / 8)
    assert_same((noise + 2.0**40).af.rolling(7).std(), noise.rolling(7).std())


@pytest.mark.parametrize("closed", ["right", "left", "both", "neither"])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("span", ["6s", "7s"])
def test_a_window_by_time_has_the_edges_of_pandas(rng, closed, center, order, span):
    times = pd.DatetimeIndex(np.cumsum(rng.integers(0, 3, 60)).view("M8[s]"))
    series = pd.Series(rng.random(60), times[::order])
    check_served(f"X.rolling({span!r}, center={center}, closed={closed!r}).sum()", series)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64"])
@pytest.mark.parametrize("call", ["mean()", "rolling(3).sum()", "transform('std')"])
def test_keys_that_the_engine_numbers_give_the_same_groups(rng, dtype, call):
    keys = rng.integers(0, 30, (2, 25_000)) * 3 - (0 if dtype == "uint16" else 40)
    frame = pd.DataFrame({"k": keys[0], "j": keys[1] % 2}, dtype=dtype)
    frame["a"] = rng.random(len(frame))
    check_served(f"X.groupby('k').a.{call}", frame)
    check_served(f"X.groupby(['j', 'k']).a.{call}", frame)
    grouped = frame.groupby("k")
    with af.accelerate(min_size=0):
        grouped.mean()
    assert_same(grouped.a.nunique(), frame.groupby("k").a.nunique())


def test_times_may_fall_in_some_groups(df):
    mixed = pd.concat([df[df.k < 2], df[df.k >= 2][::-1]])
    check_served("X.groupby('k').a.rolling('5h').mean()", mixed)


def test_a_moving_covariance_of_too_few_pairs_is_that_of_this_version(df):
    expected = df.a.rolling(4, min_periods=1).cov(df.b, ddof=3)
    with af.accelerate(min_size=0):
        assert_same(df.a.rolling(4, min_periods=1).cov(df.b, ddof=3), expected)


@pytest.mark.parametrize("name", ["sum", "cumsum"])
def test_an_overflow_that_stays_still_warns(name):
    frame = pd.DataFrame({"a": [1e308, 1e308]})
    with af.accelerate(min_size=0), pytest.warns(RuntimeWarning, match="overflow"):
        assert getattr(frame, name)().max(axis=None) == np.inf


def test_a_kept_groupby_sees_changed_values(df):
    grouped = df.groupby("k")
    with af.accelerate(min_size=0):
        grouped[["a"]].rolling(3).mean().index.names = ["changed", "too"]
        df.iloc[:50, 0] = 7.0
        found = grouped[["a"]].rolling(3).mean(), grouped[["a"]].sum()
    assert_same(found[0], grouped[["a"]].rolling(3).mean())
    assert_same(found[1], grouped[["a"]].sum())


def test_a_read_only_input_gives_results_that_can_be_changed(rng):
    values = rng.random((30, 2))
    values.flags.writeable = False
    frame = pd.DataFrame(values, copy=False)
    for result in (frame.af.ffill(), frame.af.interpolate(), frame.af.rolling(1).max()):
        result.iloc[0, 0] = -1
        result.index.name = "changed"
    assert frame.iloc[0, 0] >= 0
    assert frame.index.name is None


@pytest.mark.parametrize("call", ["sum()", "rolling(2).mean()", "groupby('k').max()", "rank()"])
def test_an_empty_frame_gives_the_labels_of_pandas(df, call):
    assert_same(*(eval(f"X.{call}", {"X": each}) for each in (df.iloc[:0].af, df.iloc[:0])))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("sum(colour='red')", "the argument colour"),
        ("ffill(inplace=True)", "the argument inplace"),
        ("rolling(3).mean(engine='numba')", "the argument engine"),
        ("rolling(3, win_type='triang').mean()", "Window"),
        ("rolling(3).apply(len)", "not one of NumPy's"),
        ("groupby('k').agg(['mean', len])", "not a name"),
        ("groupby('k').transform('nunique')", "nunique"),
        ("groupby('k').resample('D').mean()", "pd.Grouper"),
        ("corr(method='kendall')", "method"),
        ("mean(skipna='no')", "skipna"),
        ("head()", "head"),
    ],
)
def test_the_accessor_names_what_it_cannot_serve(df, call, cause):
    with pytest.raises((NotImplementedError, AttributeError), match=f"{cause}.*leave out .af"):
        eval(f"df.af.{call}")


def test_a_subclass_keeps_its_own_results(df):
    class Prices(pd.DataFrame):
        _constructor = property(lambda self: Prices)

    with af.accelerate(min_size=0):
        assert type(Prices(df).rolling(3).mean()) is Prices
        assert type(Prices(df).groupby("k").mean()) is Prices


@pytest.mark.skipif(VERSION < (3, 0), reason="chained assignment works in pandas 2")
@pytest.mark.parametrize("name", ["ffill", "bfill", "interpolate"])
def test_a_fill_in_place_still_warns_of_chained_assignment(df, name):
    with af.accelerate(min_size=0), pytest.warns(pd.errors.ChainedAssignmentError):
        exec(f"df['a'].{name}(inplace=True)")


def test_the_loss_of_a_private_name_only_hands_back(df, monkeypatch):
    expected = df.rolling(3).mean()
    monkeypatch.setattr("axisfold._pandas.windows.BaseWindow", object)
    with af.accelerate(min_size=0) as run:
        assert_same(df.rolling(3).mean(), expected)
    assert run.tallies["pandas.Rolling.mean"].handed_back == 1


def test_only_calls_that_gain_are_served(rng):
    large = pd.Series(rng.random(1_000_000))
    with af.accelerate() as run:
        large.iloc[:100].std(), large.std(), large.prod()
    assert run.tallies["pandas.Series.std"].served == 1
    assert run.tallies["pandas.Series.std"].too_small == 1
    assert run.tallies["pandas.Series.prod"].refused == {"pandas is as quick": 1}


def test_nothing_keeps_a_frame_alive(df):
    frame = df.copy()
    alive = weakref.ref(frame)
    frame.af.groupby("k").rolling(3).mean()
    del frame
    gc.collect()
    assert alive() is None


def test_accelerate_does_not_add_the_accessor(run_python):
    program = """
        import pandas as pd, axisfold as af
        with af.accelerate(min_size=0) as run:
            pd.Series([1.0, 2.0]).mean()
        print(run.tallies["pandas.Series.mean"].served, hasattr(pd.Series, "af"))
    """
    assert run_python(program) == "1 False"

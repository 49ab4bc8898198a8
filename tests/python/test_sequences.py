"""Windows by time and by key, decays and fills: their meanings beside pandas', and their errors."""

import datetime
import pickle

import astropy.units as u
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import axisfold as af

HOUR = np.timedelta64(1, "h")
CLOSED = ["right", "left", "both", "neither"]


def meters(rng, size):
    """Interleaved series at uneven times, with ties, gaps and some missing keys."""
    minutes = np.cumsum(rng.choice([0, 15, 15, 30, 600], size))
    return pd.DataFrame(
        {
            "time": np.datetime64("2026-01-01", "ns") + minutes.astype("m8[m]"),
            "meter": rng.choice(np.array(["a", "b", "c", "d", None]), size),
            "kw": np.where(rng.random(size) < 0.3, np.nan, rng.normal(size=size)),
        }
    )


def of_each_meter(frame, step):
    parts = [step(part).set_axis(part.index) for _, part in frame.groupby("meter")]
    return pd.concat(parts).reindex(frame.index)


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("closed", CLOSED)
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("hours", [1, 24, 20_000])
def test_a_window_by_time_is_that_of_pandas(rng, closed, center, hours):
    frame, options = meters(rng, 40_000), {"closed": closed, "center": center}
    kw, times = frame["kw"].to_numpy(), frame["time"]
    whole = af.Window(hours * HOUR, on=times, **options)
    keyed = af.Window(datetime.timedelta(hours=hours), on=times, by=frame["meter"], **options)
    for name in ("mean", "max"):

        def rolled(part, name=name):
            return part.set_index("time")["kw"].rolling(f"{hours}h", **options).agg(name)

        function = getattr(af, f"nan{name}")
        assert_close(function(kw, over=whole), rolled(frame))
        assert_close(function(kw, over=keyed), of_each_meter(frame, rolled))


@pytest.mark.parametrize("closed", CLOSED)
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("size", [2, 5, 3000])
def test_a_window_by_key_is_that_of_pandas(rng, closed, center, size):
    frame, options = meters(rng, 40_000), {"closed": closed, "center": center}
    found = af.nanvar(
        frame["kw"], ddof=1, over=af.Window(size, min_count=2, by=frame["meter"], **options)
    )
    assert_close(
        found, of_each_meter(frame, lambda part: part["kw"].rolling(size, 2, **options).var())
    )


@pytest.mark.parametrize("adjust", [True, False])
@pytest.mark.parametrize("rate", [{"alpha": 0.3}, {"span": 2000}, {"halflife": 7.5}])
def test_a_decay_is_that_of_pandas(rng, adjust, rate):
    frame = meters(rng, 300_000)
    for name, extra in [("mean", {}), ("std", {"ddof": 1}), ("sum", {})][: 2 + adjust]:

        def decayed(part, name=name):
            return getattr(part["kw"].ewm(**rate, adjust=adjust, min_periods=3), name)()

        function, options = getattr(af, f"nan{name}"), rate | {"adjust": adjust, "min_count": 3}
        assert_close(function(frame["kw"], over=af.Decay(**options), **extra), decayed(frame))
        found = function(frame["kw"], over=af.Decay(**options, by=frame["meter"]), **extra)
        assert_close(found, of_each_meter(frame, decayed))


@pytest.mark.parametrize("adjust", [True, False])
def test_a_decay_by_time_is_that_of_pandas(rng, adjust):
    frame = meters(rng, 100_000)

    def decayed(part):
        return part["kw"].ewm(halflife="3h", times=part["time"], adjust=adjust).mean()

    options = {"halflife": 3 * HOUR, "on": frame["time"], "adjust": adjust}
    assert_close(af.nanmean(frame["kw"], over=af.Decay(**options)), decayed(frame))
    found = af.nanmean(frame["kw"], over=af.Decay(**options, by=frame["meter"]))
    assert_close(found, of_each_meter(frame, decayed))


def test_a_small_step_keeps_the_digits_of_its_weight():
    decay = af.Decay(halflife=1e12, on=[0, 1, 2], adjust=False)
    found = af.nanmean([0.0, np.nan, 1.0], over=decay)[-1]
    assert found == pytest.approx(-np.expm1(-2e-12 * np.log(2)), rel=1e-14, abs=0)


def test_a_term_without_weight_leaves_no_trace():
    decay = af.Decay(halflife=1, on=[0, 1, 1, 2], adjust=False)
    assert af.mean([1, 3, 1e300, 4], over=decay).tolist() == [1, 2, 2, 3]


def test_a_long_gap_leaves_nothing_of_a_huge_term():
    assert af.sum([1e308, 0], over=af.Decay(halflife=1, on=[0, 5000]))[-1] == 0


def test_a_decay_that_forgets_at_once():
    x = [3.0, np.nan, 5.0, 1.0]
    assert af.nanmean(x, over=af.Decay(alpha=1)).tolist() == [3, 3, 5, 1]
    assert af.nanvar(x, over=af.Decay(span=1)).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("name", ["ffill", "bfill"])
@pytest.mark.parametrize("limit", [None, 1, 3, 2000])
def test_a_fill_is_that_of_pandas(rng, name, limit):
    frame, function = meters(rng, 50_000), getattr(af, name)
    frame.loc[10_000:20_000, "kw"] = np.nan
    wanted = getattr(frame["kw"], name)(limit=limit)
    for x in (frame["kw"], frame["kw"].to_numpy(), da.from_array(frame["kw"].to_numpy(), 7000)):
        np.testing.assert_array_equal(function(x, limit=limit), wanted)
    wanted = getattr(frame.groupby("meter")["kw"], name)(limit=limit)
    np.testing.assert_array_equal(function(frame["kw"], limit=limit, by=frame["meter"]), wanted)


@pytest.mark.parametrize("limit", [None, 1, 3])
@pytest.mark.parametrize("method", ["linear", "time"])
def test_interpolation_is_that_of_pandas(rng, method, limit):
    frame = meters(rng, 400).drop_duplicates("time")

    def filled(part):
        return part.set_index("time").kw.interpolate(method, limit=limit, limit_area="inside")

    on = frame.time if method == "time" else None
    found = af.interpolate(frame.kw, limit=limit, on=on, by=frame.meter)
    assert_close(found, of_each_meter(frame, filled))


def test_products_and_anomalies_are_those_of_pandas(rng):
    frame = meters(rng, 400)
    kw, grouped, groups = frame.kw, frame.groupby("meter").kw, af.Groups(frame.meter)
    np.testing.assert_allclose(af.nanprod(kw, over=groups), grouped.prod(), 1e-12)
    running = af.nanprod(kw, over=af.Prefix(by=groups))
    np.testing.assert_allclose(running[kw.notna()], grouped.cumprod()[kw.notna()], 1e-12)
    assert_close(af.demean(kw, over=groups), kw - grouped.transform("mean"))
    rolling, decaying = kw.rolling(20, 5), kw.ewm(span=9, min_periods=2)
    for over, peer in [(af.Window(20, min_count=5), rolling), (af.Decay(span=9), decaying)]:
        assert_close(af.standardize(kw, ddof=1, over=over), (kw - peer.mean()) / peer.std())


def test_a_window_over_two_axes_is_that_of_xarray(rng):
    cube = xr.DataArray(rng.normal(size=(40, 3, 50)), dims=["y", "t", "x"]).where(lambda a: a < 1)
    for center in (False, True):
        rolling = cube.rolling(x=4, y=7, min_periods=3, center=center)
        window = af.Window((4, 7), min_count=3, center=center)
        for name in ("mean", "std", "max"):
            found = getattr(af, f"nan{name}")(cube, (2, 0), over=window)
            assert_close(found, getattr(rolling, name)())


def test_anomalies_keep_their_unit_and_products_need_none():
    dates = np.array([0, "NaT", 4], "M8[D]")
    assert af.demean(dates).tolist() == [datetime.timedelta(-2), None, datetime.timedelta(2)]
    assert af.standardize(dates, dtype="f4").dtype == "f4"
    assert af.demean([1.0, 3] * u.m).unit == af.interpolate([1.0, 3] * u.m).unit == u.m
    with pytest.raises(ValueError, match="for prod, x is in 'm', but must be a pure number"):
        af.prod([1.0, 3] * u.m)
    for function in (af.prod, af.interpolate):
        with pytest.raises(TypeError, match="must hold numbers here"):
            function(dates)


def test_interpolation_rounds_no_integer():
    large = np.ma.array([1, 2**60 + 1, 3], mask=[0, 1, 0])
    assert af.interpolate(large).tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="float64 would round: convert x to float64"):
        af.interpolate(large.data)
    assert af.interpolate(large.data.astype("f8"))[1] == 2.0**60


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: af.Window((2, 0)), "size is 0"),
        (lambda: af.Window((1,) * 5), "from 1 to 4 axes"),
        (lambda: af.Window((2, 2), by=[0, 1]), "only one size"),
        (lambda: af.Window((2, 2), min_count=5), "from 0 to the size of 4"),
        (lambda: af.sum(np.ones((2, 2)), 0, over=af.Window((2, 2))), "one axis for each size"),
        (lambda: af.interpolate([1.0, 2], limit=0), "limit is 0"),
        (lambda: af.interpolate(np.ones((2, 2))), "a fill runs along one axis"),
        (lambda: af.interpolate([1.0, 2], on=[1, 0]), "falls from 1 at position 0"),
    ],
)
def test_bad_sizes_and_limits_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_wide_prefix_has_the_bits_of_any_thread_count(rng):
    x = rng.normal(1e6, 1, (2200, 2600)).astype("f4")
    assert "one sweep" in af.explain(x, 0, over=af.Prefix())
    before, found = af.get_num_threads(), []
    for threads in (1, 3, before):
        af.set_num_threads(threads)
        found.append(af.var(x, 0, over=af.Prefix()))
    np.testing.assert_array_equal(found[0], found[1])
    np.testing.assert_allclose(found[0][-1], x.var(0, dtype="f8"), 2e-7)


def test_a_fill_keeps_integers_and_dates_exact():
    ids = pd.Series([None, 2**62 + 1, None], dtype="Int64")
    assert af.ffill(ids).tolist() == [None, 2**62 + 1, 2**62 + 1]
    assert af.bfill(ids, fill=-1).tolist() == [2**62 + 1, 2**62 + 1, -1]
    dates = np.array(["NaT", "2026-01-01T00:00:00.000000001", "NaT"], "M8[ns]")
    np.testing.assert_array_equal(af.ffill(dates), dates[[0, 1, 1]], strict=True)
    assert af.last(dates) == af.first(dates) == dates[1]


def test_threads_do_not_change_a_bit(rng):
    frame, before = meters(rng, 400_000), af.get_num_threads()
    extents = [
        af.Decay(span=5000),
        af.Decay(halflife=HOUR, on=frame["time"], by=frame["meter"]),
        af.Window(100 * HOUR, on=frame["time"]),
        af.Prefix(by=frame["meter"]),
    ]
    try:
        found = []
        for threads in (1, 3):
            af.set_num_threads(threads)
            found.append([af.nanvar(frame["kw"], over=each).tobytes() for each in extents])
    finally:
        af.set_num_threads(before)
    assert found[0] == found[1]


def test_a_span_need_not_be_in_the_unit_of_the_coordinate():
    days, ones = np.arange(4).astype("M8[D]"), np.ones(4)
    for span, wanted in [(24 * HOUR, 1), (25 * HOUR, 2), (pd.Timedelta(days=2, nanoseconds=1), 3)]:
        assert af.sum(ones, over=af.Window(span, on=days))[-1] == wanted
    assert (
        af.sum(
            ones, over=af.Window(np.timedelta64(1, "Y"), on=np.arange(0, 24, 6).astype("M8[M]"))
        )[-1]
        == 2
    )
    assert af.sum(ones, over=af.Window(2.5 * u.m, on=np.arange(4) * u.m))[-1] == 3
    with pytest.raises(ValueError, match="size is in 'cm', but on is in 'm'"):
        af.Window(250 * u.cm, on=np.arange(4) * u.m)


def test_on_and_by_are_matched_by_their_labels():
    x = pd.Series([1.0, 2, 4], list("abc"))
    by = pd.Series(["p", "q", "q"], list("cba"))
    for extent in (af.Prefix(by=by), pickle.loads(pickle.dumps(af.Prefix(by=by)))):
        assert af.sum(x, over=extent).tolist() == [1, 3, 4]
    with pytest.raises(ValueError, match="on lacks the label 'c'"):
        af.sum(x, over=af.Window(2, on=pd.Series([0, 1, 2], list("abd"))))
    square = xr.DataArray(np.ones((2, 2)), {"time": [0, 5]}, ["time", "place"])
    window = pickle.loads(pickle.dumps(af.Window(9, on=square["time"])))
    assert af.sum(square, 0, over=window).tolist() == [[1, 1], [2, 2]]
    with pytest.raises(ValueError, match=r"on lies along the axes \(0,\), but axis is \(1,\)"):
        af.sum(square, 1, over=window)


def test_a_lazy_result_travels_with_its_sequence(rng):
    frame = meters(rng, 500)
    window = af.Window(5 * HOUR, on=frame["time"], by=frame["meter"])
    x = rng.normal(size=(500, 4))
    lazy = pickle.loads(pickle.dumps(af.mean(da.from_array(x, (100, 2)), 0, over=window)))
    assert_close(lazy.compute(), af.mean(x, 0, over=window))


def test_an_extent_owns_its_coordinate():
    times = np.array([0, 1, 5])
    window = af.Window(2, on=times, by=[1, 0, 1])
    times[:] = 0
    assert window.on.tolist() == [0, 1, 5]
    assert af.sum([1.0, 2, 4], over=window).tolist() == [1, 2, 4]


DAYS = np.arange(3).astype("M8[D]")


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: af.Window(1, on=[0, 5, 4]), ValueError, "from 5 at position 1 to 4 at position 2"),
        (lambda: af.Window(1, on=[5, 0, 4], by=[0, 1, 0]), ValueError, "5 at position 0 to 4 at"),
        (lambda: af.Window(HOUR, on=DAYS[[0, 2, 1]]), ValueError, "from 1970-01-03 at position 1"),
        (lambda: af.Window(1, on=[0, np.nan, 4]), ValueError, "nan at position 1"),
        (lambda: af.Window(1, on=[0, 1, None]), ValueError, "missing at position 2"),
        (lambda: af.Window(HOUR, on=np.array([0, "NaT"], "M8[s]")), ValueError, "position 1"),
        (lambda: af.Window(1, on=[[0, 1, 2]]), ValueError, r"on has shape \(1, 3\)"),
        (lambda: af.Window(1, on=[0, 1]), ValueError, "on has 2 elements, but x has 3"),
        (lambda: af.Window(1, on=[0, 1], by=[0]), ValueError, "on has 2 elements, but by has 1"),
        (lambda: af.Prefix(by=[0, 1]), ValueError, "by has 2 elements, but x has 3"),
        (lambda: af.Window(24, on=DAYS), TypeError, "size is 24, but on has dtype datetime64"),
        (lambda: af.Window(HOUR, on=[0, 1, 2]), TypeError, "so it must be a number"),
        (lambda: af.Window(HOUR), TypeError, "pass on"),
        (lambda: af.Window(-HOUR, on=DAYS), ValueError, "must be above 0"),
        (lambda: af.Window(0.0, on=[0, 1, 2]), ValueError, "span is 0"),
        (lambda: af.Window(np.timedelta64(1, "M"), on=DAYS), TypeError, "no fixed length"),
        (lambda: af.Window(2, closed="open"), ValueError, "closed is 'open'"),
        (lambda: af.Decay(), ValueError, "exactly one of"),
        (lambda: af.Decay(alpha=0.5, span=3), ValueError, "exactly one of"),
        (lambda: af.Decay(alpha=1.5), ValueError, "alpha is 1.5"),
        (lambda: af.Decay(span=0.5), ValueError, "span is 0.5"),
        (lambda: af.Decay(halflife=np.nan), ValueError, "halflife is nan"),
        (lambda: af.Decay(alpha=0.5, on=[0, 1, 2]), ValueError, "a decay needs halflife"),
        (lambda: af.Decay(alpha=0.5, adjust=False), ValueError, "sum has no meaning"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(make, error, message):
    out = np.zeros(3)
    with pytest.raises(error, match=message):
        af.sum(np.ones(3), over=make(), out=out)
    assert not out.any()


def test_what_a_decay_does_not_serve_is_refused():
    decay = af.Decay(span=3)
    with pytest.raises((TypeError, ValueError), match="max takes no decay"):
        af.max([1.0], over=decay)
    with pytest.raises(ValueError, match="no weights beside a decay"):
        af.mean([1.0], weights=[1], over=decay)
    with pytest.raises(TypeError, match="a decay takes only numbers"):
        af.mean(DAYS, over=decay)

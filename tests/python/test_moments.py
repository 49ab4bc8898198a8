import copy
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
import samples
from reference import FLOATS, assert_contract

import axisfold as af

STORED = Path(__file__).parent / "stored"


def merged_in_random_groups(rng, x, **options):
    cuts = np.sort(rng.integers(0, len(x) + 1, rng.integers(12)))
    states = [af.Moments(0, **options).update(chunk) for chunk in np.split(x, cuts)]
    states.append(af.Moments(0, **options))
    while len(states) > 1:
        other = states.pop(rng.integers(len(states)))
        states[rng.integers(len(states))].merge(pickle.loads(pickle.dumps(other)))
    return states[0]


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("u1"), np.dtype("i8")], ids=str)
@pytest.mark.parametrize("skip_nan", [False, True])
def test_any_grouping_keeps_the_contract(rng, dtype, skip_nan):
    prefix = "nan" if skip_nan else ""
    for kind in samples.KINDS * 3:
        x = samples.values(rng, (int(rng.integers(1, 200)), 5), dtype, kind)
        moments = merged_in_random_groups(rng, x, skip_nan=skip_nan)
        np.testing.assert_array_equal(moments.count, (x == x).sum(0) if skip_nan else [len(x)] * 5)
        assert_contract(prefix + "mean", moments.mean(), x, 0, dtype="f8")
        assert_contract(prefix + "var", moments.var(1), x, 0, correction=1, dtype="f8")
        assert_contract(prefix + "std", moments.std(), x, 0, dtype="f8")


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("case", samples.CANCELLATION_AND_RANGE)
def test_hard_cases_in_tiny_chunks(case, size):
    x = samples.CANCELLATION_AND_RANGE[case]
    moments = af.Moments()
    for start in range(0, len(x), size):
        moments.update(x[start : start + size])
    assert_contract("var", moments.var(), x, dtype="f8")
    assert_contract("std", moments.std(), x, dtype="f8")


def test_chunks_may_differ_in_dtype_and_scale():
    moments = (
        af.Moments().update(np.zeros(2, "f4")).update([-3e-200, 3e-200]).update(np.int8([0] * 5))
    )
    assert moments.std() == pytest.approx(math.sqrt(2) * 1e-200, rel=1e-15, abs=0)


@pytest.mark.parametrize("empty_first", [True, False])
def test_an_empty_chunk_costs_no_bit_of_the_mean(empty_first):
    x = 2**62 + 500 + np.int64([[0], [0], [1], [1], [1], [1]])
    chunks = [x[:0], x[:3], x[3:]] if empty_first else [x[:3], x[:0], x[3:]]
    updated, merged = af.Moments(0), af.Moments(0)
    for chunk in chunks:
        updated.update(chunk)
        merged.merge(af.Moments(0).update(chunk))
    assert updated.var() == merged.var() == 2 / 9


@pytest.mark.parametrize("skip_nan", [False, True])
def test_large_frames_one_at_a_time_in_any_layout(rng, threads, skip_nan):
    frames = samples.small_integers(rng, (5, 301, 257), "f4")
    frames[rng.random(frames.shape) < 0.1] = np.nan
    stored = set()
    for count in (1, 3):
        threads(count)
        moments, layouts = af.Moments((), skip_nan=skip_nan), np.random.default_rng(0)
        for frame in frames:
            moments.update(samples.relaid(layouts, frame))
        stored.add(moments.merge(copy.copy(moments)).std().tobytes())
    wanted = (af.nanstd if skip_nan else af.std)(frames.astype("f8"), 0)
    np.testing.assert_allclose(moments.std(), wanted, rtol=1e-15)
    np.testing.assert_array_equal(moments.count, 2 * (frames == frames).sum(0) if skip_nan else 10)
    assert len(stored) == 1


def test_before_any_data():
    moments = af.Moments(0)
    assert moments.update([]).count == 0
    assert np.isnan([moments.mean(), moments.var(), moments.std()]).all()
    assert moments.update(np.empty((0, 2))).count.tolist() == [0, 0]
    assert moments.update([]).count.dtype == np.int64
    assert moments.update([[1, 2], [3, 2]]).var(ddof=1).tolist() == [2, 0]


def test_merging_with_itself_and_copying():
    moments = af.Moments().update([1, 3])
    duplicate = copy.copy(moments)
    assert (moments.merge(moments).count, moments.var(), duplicate.count) == (4, 1, 2)


def test_a_refused_call_leaves_the_state():
    moments = af.Moments(0).update(np.eye(3))
    before = pickle.dumps(moments)
    full = af.Moments(0).update(np.ones((1, 3)))
    for _ in range(53):
        full.merge(full)
    for call, error, message in [
        (lambda: moments.update(np.ones((2, 4))), ValueError, r"\(4,\).*\(3,\)"),
        (lambda: moments.update(np.ones((2, 3), complex)), TypeError, "complex128"),
        (lambda: moments.update(1.0), np.exceptions.AxisError, "axis 0"),
        (lambda: moments.update(np.ma.masked_all((2, 4))), ValueError, r"\(4,\).*\(3,\)"),
        (lambda: moments.merge(af.Moments().update([1])), ValueError, r"\(\).*\(3,\)"),
        (lambda: moments.merge(af.Moments(0, skip_nan=True)), ValueError, "skip NaN"),
        (lambda: moments.merge([1, 2, 3]), TypeError, "list"),
        (lambda: moments.merge(full), ValueError, r"2\^53"),
    ]:
        with pytest.raises(error, match=message):
            call()
        assert pickle.dumps(moments) == before


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_version_opens_whole(version):
    # Moments(axis=0, skip_nan=True) of the columns
    # 2^52 + [0, 1, 1], [3e200, -3e200, nan] and [nan, nan, nan].
    moments = pickle.loads((STORED / f"moments-v{version}.pickle").read_bytes())
    assert moments.count.tolist() == [3, 2, 0]
    np.testing.assert_array_equal(moments.mean(), [2.0**52 + 1, 0, np.nan])
    np.testing.assert_allclose(moments.std(), [math.sqrt(2 / 9), 3e200, np.nan], rtol=1e-15)
    moments.update([[2.0**52, np.nan, 5]])
    np.testing.assert_allclose(moments.std(), [0.5, 3e200, 0], rtol=1e-15)


def test_the_format_with_weights_opens_whole():
    # Moments(axis=0, skip_nan=True) of the same columns, with the weights 2^700 * [2, 1, 1].
    stored = (STORED / "moments-v3.pickle").read_bytes()
    moments = pickle.loads(stored)
    assert moments.__getstate__() in stored
    assert moments.count.tolist() == [3, 2, 0]
    assert (moments.weight / 2.0**700).tolist() == [4, 3, 0]
    np.testing.assert_allclose(moments.mean(), [2.0**52 + 0.5, 1e200, np.nan], rtol=1e-15)
    np.testing.assert_allclose(moments.std(), [0.5, math.sqrt(8) * 1e200, np.nan], rtol=1e-15)


def test_the_current_format_is_still_what_is_written():
    stored = (STORED / "moments-v2.pickle").read_bytes()
    assert pickle.loads((STORED / "moments-v1.pickle").read_bytes()).__getstate__() in stored


def test_a_flipped_bit_is_noticed():
    stored = bytearray(pickle.dumps(af.Moments(0).update(np.eye(3))))
    stored[-100] ^= 4
    with pytest.raises(ValueError, match="damaged: the checksum"):
        pickle.loads(stored)


def test_a_later_format_is_refused_by_number():
    stored = (STORED / "moments-v1.pickle").read_bytes().replace(b"AFMOMENT\x01", b"AFMOMENT\x09")
    with pytest.raises(ValueError, match="format version 9"):
        pickle.loads(stored)


@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("kind", ["offset", "last bit", "gaps", "near largest"])
def test_masks_and_weights_in_any_mix(rng, skip_nan, dtype, kind):
    x = samples.values(rng, (3000, 5), dtype, kind)
    weights, mask = np.ones(x.shape), np.ones(x.shape, bool)
    streams = [af.Moments(0, skip_nan=skip_nan) for _ in range(3)]
    edges = [0, 0, 1, 3, 40, 41, 1500, 1503, 2990, 3000]
    for rows in map(slice, edges, edges[1:]):
        selection = {}
        if rng.integers(2):
            selection["weights"] = rng.random(len(x[rows])) * 2.0 ** rng.integers(-90, 90)
            weights[rows] = selection["weights"][:, None]
        if rng.integers(2):
            selection["where"] = mask[rows] = rng.random(x[rows].shape) < 0.5
        streams[rng.integers(3)].update(x[rows], **selection)
    total = pickle.loads(pickle.dumps(streams[0])).merge(streams[1]).merge(streams[2])
    total = pickle.loads(pickle.dumps(total))
    prefix = "nan" * skip_nan
    for op in ("mean", "var", "std"):
        found = getattr(total, op)()
        assert_contract(prefix + op, found, x, 0, mask=mask, weights=weights, dtype="f8")
    kept = mask & ~(np.isnan(x) & skip_nan)
    np.testing.assert_array_equal(total.count, kept.sum(0))
    np.testing.assert_allclose(total.weight, weights.sum(0, where=kept), rtol=1e-12)


def test_bad_weights_leave_the_state_as_it_was():
    moments = af.Moments().update([1, 3])
    before = pickle.dumps(moments)
    with pytest.raises(ValueError, match="weights holds -1"):
        moments.update([1, 2], weights=[1, -1])
    with pytest.raises(TypeError, match="the chunk has dtype complex128"):
        moments.update([1j])
    assert pickle.dumps(moments) == before
    assert moments.weight == 2

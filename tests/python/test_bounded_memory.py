"""Memory, reading and graphs grow no faster than the job, on disk, on Dask and in streams."""

import importlib.util

import dask.array as da
import numpy as np
import pyarrow as pa
import pytest
import zarr

import axisfold as af

MIB = 2**20
# With a fixed threshold, glibc returns each large block when it is freed.
ALLOCATOR = {"OMP_NUM_THREADS": "2", "MALLOC_MMAP_THRESHOLD_": str(2**17)}


class Counted:
    """An array on disk, which notes how many elements each slice of it has."""

    def __init__(self, shape, chunks):
        self.shape, self.chunks, self.reads = shape, chunks, []

    def __getitem__(self, box):
        steps = np.arange(self.shape[0], dtype="f4")[box[0], None]
        part = np.broadcast_to(steps, (len(steps), len(range(self.shape[1])[box[1]])))
        self.reads.append(part.size)
        return part

    def times_read(self):
        return sum(self.reads[1:]) / np.prod(self.shape)  # The first is for the dtype.


@pytest.mark.parametrize("labels", ["days // 2", "days % 360"])
def test_groups_of_a_file_take_twice_the_result_and_200_mebibytes(run_python, tmp_path, labels):
    program = f"""
        import h5py, numpy as np, axisfold as af
        days, slope = np.arange(720), np.random.default_rng(0).integers(1, 999, (180, 360))
        x = h5py.File("{tmp_path}/x.h5", "w").create_dataset(
            "x", (720, 180, 360), "f4", chunks=(1, 180, 360)
        )
        for day in days:
            x[day] = slope * day
        before = peak()
        found = af.group_nanstd(x, {labels}, 0)
        print(peak() - before, found.nbytes)
        assert (found == slope[..., None] * days[{labels} == 0].std()).all()
    """
    used, result = map(int, run_python(program, **ALLOCATOR).split())
    (tmp_path / "x.h5").unlink()
    assert used <= 2 * result + 200 * MIB


@pytest.mark.parametrize("days", [180, 720])
def test_groups_read_each_map_once_unless_they_are_scattered(rng, days):
    rows = np.arange(days)
    for labels, most in [(rows // 2, 1), (rows % (days // 2), 1), (rng.permutation(rows) // 2, 4)]:
        x = Counted((days, 64_800), (1, 64_800))
        found = af.group_nanstd(x, labels, 0)
        assert 1 <= x.times_read() <= most
        assert found[-1].tolist() == [rows[labels == g].std() for g in range(days // 2)]


@pytest.mark.parametrize("center", [False, True])
def test_a_window_reads_a_long_axis_once_and_in_parts(center):
    x = Counted((2**22, 4), (2**16, 4))
    found = af.move_max(x, 1001, axis=0, center=center)
    assert x.times_read() == 1
    assert max(x.reads) * 4 <= 8 * MIB
    first = 500 if center else 1000
    assert (np.arange(1000, 2**22) == found[first:][: 2**22 - 1000].T).all()


def test_a_result_that_cannot_fit_is_refused_before_anything_is_read(monkeypatch):
    x = zarr.zeros((2**26, 2**20), chunks=(2**8, 2**8), dtype="f4")
    boxes, original = [], zarr.Array.__getitem__
    monkeypatch.setattr(zarr.Array, "__getitem__", lambda *a: boxes.append(a[1]) or original(*a))
    with pytest.raises(MemoryError, match=r"\(67108864, 1048576\) and takes 262,144.0 GiB.*Dask"):
        af.move_mean(x, 3, axis=0)
    assert boxes == [(slice(0, 1), slice(0, 1))]  # One element shows the dtype.
    assert af.move_mean(da.from_array(x, (2**22, 2**18)), 3, axis=0).shape == x.shape


def climatology_on_dask(run_python, accessor):
    """The memory that it takes, and a mean of its values."""
    program = """
        import dask.array as da, pandas as pd, xarray as xr, axisfold.xarray
        def climatology(days, shape):
            x = da.random.default_rng(0).random((days, *shape), "f4", chunks=(10, -1, -1))
            time = pd.date_range("2001", periods=days)
            x = xr.DataArray(x, {{"time": time}}, ["time", "lat", "lon"])
            return x{accessor}.groupby("time.dayofyear").std().compute(scheduler="sync")
        climatology(400, (2, 2))
        before = peak()
        found = climatology(1460, (180, 360))
        print(peak() - before, float(found[::50].mean()))
    """
    return [*map(float, run_python(program.format(accessor=accessor), **ALLOCATOR).split())]


def test_a_climatology_on_dask_takes_little_more_than_its_result(run_python):
    used, _ = climatology_on_dask(run_python, ".af")
    assert used <= 2 * 366 * 180 * 360 * 4 + 100 * MIB  # Dask copies the result's chunks together.


@pytest.mark.slow
def test_a_climatology_on_dask_takes_at_most_twice_floxs_memory(run_python):
    assert importlib.util.find_spec("flox")  # xarray then uses it.
    ours, theirs = (climatology_on_dask(run_python, accessor) for accessor in (".af", ""))
    assert ours[0] <= 2 * theirs[0]
    assert ours[1] == pytest.approx(theirs[1], rel=1e-5)


@pytest.mark.parametrize("order", ["sorted", "cyclic", "scattered"])
@pytest.mark.parametrize("days", [1460, 14_600])
def test_the_graph_of_groups_grows_with_the_chunks(rng, order, days):
    rows = np.arange(days)
    labels = {"sorted": rows // 2, "cyclic": rows % 365, "scattered": rng.permutation(rows) // 2}
    x = da.zeros((days, 180, 360), dtype="f4", chunks=(10, -1, -1))
    result = af.nanstd(x, 0, over=af.Groups.from_codes(labels[order]))
    assert len(result.dask) <= 10 * x.npartitions
    assert order == "scattered" or max(result.chunks[0]) <= 32


def test_the_graph_of_a_long_window_grows_with_the_chunks():
    x = da.zeros(10**5, chunks=100)
    for size in (3, 1000, 50_000):
        assert len(af.max(x, over=af.Window(size, center=True)).dask) <= 6 * x.npartitions


@pytest.mark.parametrize("name", ["nanstd", "describe", "argmax", "all_finite"])
def test_a_reduction_of_a_stream_holds_a_few_batches(name):
    before, held = pa.total_allocated_bytes(), []

    def batches():
        for i in range(100):
            held.append(pa.total_allocated_bytes() - before)
            yield pa.record_batch({"a": pa.repeat(i, 2**17), "b": pa.repeat(0.5, 2**17)})

    schema = pa.schema({"a": pa.int64(), "b": pa.float64()})
    found = getattr(af, name)(pa.RecordBatchReader.from_batches(schema, batches()), 0)
    wanted = {"nanstd": np.arange(100).std(), "describe": 49.5, "argmax": 99 * 2**17}
    assert (found.mean if name == "describe" else found)[0] == pytest.approx(wanted.get(name, True))
    assert len(held) == 100
    assert max(held) <= 40 * MIB  # Of 200.


def test_the_mask_of_a_masked_array_is_not_copied(run_python):
    program = """
        import numpy as np, axisfold as af
        x = np.ma.array(np.ones((2**13, 2**12), "f4"), mask=np.ones((2**13, 2**12), bool))
        x.mask[::2] = False
        groups, weights = af.Groups.from_codes(np.arange(2**13) % 3), np.ones(2**13)
        out = np.ones(x.shape, "f4")
        af.var(x.data), af.move_sum(x.data[:256], 3, out=out[:256])
        before = peak()
        print(af.mean(x), af.nancount(x), af.argmax(x), af.anynan(x))
        af.describe(x, 0), af.var(x, 0, weights=weights), af.std(x, 0, over=groups)
        af.move_mean(x, 3, 1, 0, out=out)
        print(peak() - before)
    """
    *results, used = run_python(program, **ALLOCATOR).split()
    assert results == ["1.0", str(2**24), "0", "True"]
    assert int(used) <= 8 * MIB  # The mask has 32.


@pytest.mark.parametrize("is_keyed", [False, True])
@pytest.mark.parametrize("kind", ["prefix", "suffix", "decay", "window"])
def test_a_sequence_goes_block_by_block(rng, kind, is_keyed):
    length = 2**21
    by = rng.integers(50, size=length) if is_keyed else None
    on = np.cumsum(rng.integers(3, size=length))
    over = {
        "prefix": lambda: af.Prefix(by=by),
        "suffix": lambda: af.Prefix(by=by, reverse=True),
        "decay": lambda: af.Decay(halflife=900, on=on, by=by),
        "window": lambda: af.Window(5000, on=on, by=by),
    }[kind]()
    x = Counted((length, 4), (2**16, 4))
    values = np.arange(length, dtype="f4")
    wanted = af.std(values, over=over)
    np.testing.assert_allclose(af.std(x, 0, over=over)[:, 3], wanted, 1e-6)
    assert x.times_read() == 1
    assert max(x.reads) * 4 <= 8 * MIB

    lazy = af.std(da.from_array(values, 2**16), over=over)
    assert lazy.chunks == ((2**16,) * 32,)
    assert len(dict(lazy.__dask_graph__())) <= 10 * 32
    np.testing.assert_allclose(lazy.compute(), wanted, 1e-6)


def test_the_graph_of_anomalies_does_not_grow_with_the_groups(rng):
    values = rng.normal(size=(20_000, 3))
    sizes = set()
    for count in (5, 5000):
        groups = af.Groups(rng.integers(count, size=len(values)))
        lazy = af.demean(da.from_array(values, (2000, 3)), 0, over=groups)
        sizes.add(len(dict(lazy.__dask_graph__())))
        np.testing.assert_allclose(lazy.compute(), af.demean(values, 0, over=groups), 0, 1e-14)
    assert len(sizes) == 1


def test_a_block_of_anomalies_takes_only_the_cohorts_of_its_groups(rng, monkeypatch):
    monkeypatch.setattr("axisfold._run.cuts._COHORT_BYTES", 1000)
    values, codes = rng.normal(size=(720, 3)), np.arange(720) % 100 - 1
    groups = af.Groups.from_codes(codes)
    lazy = af.standardize(da.from_array(values, (12, 3)), 0, over=groups)
    assert af.mean(da.from_array(values, (12, 3)), 0, over=groups).numblocks[0] > 1
    np.testing.assert_allclose(lazy.compute(), af.standardize(values, 0, over=groups), 1e-12)


def test_blocks_are_joined_until_their_rows_outweigh_the_groups_that_they_carry(rng):
    values = rng.normal(size=(100_000, 2))
    for rows_per_group, blocks in [(5, 1), (1000, 8), (50_000, 100)]:
        over = af.Prefix(by=np.arange(len(values)) // rows_per_group)
        lazy = af.sum(da.from_array(values, (1000, 2)), 0, over=over)
        assert lazy.numblocks[0] == blocks
        np.testing.assert_allclose(lazy.compute(), af.sum(values, 0, over=over), 0, 1e-12)

"""Arrays on disk give the results of their values, and are never loaded whole to be reduced."""

import h5py
import netCDF4
import numpy as np
import pytest
import zarr
from missing_reference import check_everything, check_reductions, sample
from reference import assert_contract

import axisfold as af


@pytest.fixture
def hdf5(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        yield file


@pytest.fixture
def netcdf(tmp_path):
    """Makes a variable."""
    with netCDF4.Dataset(tmp_path / "x.nc", "w") as file:

        def variable(shape, dtype, **options):
            name = f"v{len(file.variables)}"
            dims = [file.createDimension(f"{name}_{a}", size) for a, size in enumerate(shape)]
            return file.createVariable(name, dtype, dims, **options)

        yield variable


def test_a_fill_value_is_missing(netcdf):
    x = netcdf([4], "f8", fill_value=-999)
    x[:3] = [2, 4, 6]
    assert af.nanmean(x) == af.mean(x) == 4
    x.set_auto_mask(False)
    assert af.mean(x) == -246.75


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize(
    ("dtype", "chunks", "axis"),
    [("f4", (2, 3, 2), 0), ("f8", None, (0, 2)), ("i2", (1, 4, 3), None), ("i2", None, 2)],
)
def test_every_function_of_a_netcdf_variable(rng, netcdf, dtype, chunks, axis):
    x, present = sample(rng, (9, 4, 3), dtype)
    present[:4] = True  # netCDF4 gives such blocks no mask.
    stored = netcdf(x.shape, dtype, fill_value=-999, chunksizes=chunks)
    stored[...] = np.ma.array(x, mask=~present)
    check_everything(stored, x, present, axis, rng)


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize(
    ("dtype", "chunks", "axis"), [(">f8", (2, 3), 1), (">i8", None, 0), ("?", (7, 2), None)]
)
def test_every_function_of_an_hdf5_dataset(rng, hdf5, dtype, chunks, axis):
    x, _ = sample(rng, (21, 8), dtype)
    stored = hdf5.create_dataset("x", data=x, chunks=chunks)
    check_everything(stored, x, np.ones(x.shape, bool), axis, rng, can_miss=False)


@pytest.mark.usefixtures("small_boxes")
def test_a_zarr_array_with_operands_on_disk(rng, hdf5):
    x, present = sample(rng, (6, 5), "f8")
    stored = zarr.array(x, chunks=(4, 3))
    check_reductions(stored, x, np.ones(x.shape, bool), 0)
    weights = rng.random(6)
    found = af.nanvar(stored, 0, where=zarr.array(present), weights=zarr.array(weights))
    assert_contract("nanvar", found, x, 0, mask=present, weights=weights[:, None])
    numbers = hdf5.create_dataset("x", data=np.nan_to_num(x) * (1 + 2j))
    for axis in (None, 0, ()):
        assert_contract("var", af.var(numbers, axis), numbers[...], axis)
        assert_contract("sum", af.sum(numbers, axis), numbers[...], axis)


@pytest.mark.usefixtures("small_boxes")
def test_packed_integers_are_unpacked(netcdf):
    x = netcdf([100], "i2", fill_value=-999)
    x.scale_factor, x.add_offset = np.float32(0.5), np.float32(10)
    x[1:98] = 10 + np.arange(97) / 2
    assert af.mean(x) == 34
    assert af.mean(x).dtype == np.float32


def test_empty_arrays_and_rank_0(hdf5, netcdf):
    assert af.sum(hdf5.create_dataset("a", (0, 2), "i1"), 0).tolist() == [0, 0]
    assert af.sum(hdf5.create_dataset("b", data=3)) == af.sum(zarr.array(np.array(3))) == 3
    assert af.nancount(netcdf([], "f4")) == af.nancount(netcdf([None], "f4")) == 0
    with pytest.raises(ValueError, match="x is an empty HDF5 dataset"):
        af.sum(hdf5.create_dataset("c", dtype="f4"))
    with pytest.raises(TypeError, match=r"x has dtype \|S1"):
        af.sum(hdf5.create_dataset("d", data=np.array([b"a"])))


@pytest.mark.usefixtures("small_boxes")
@pytest.mark.parametrize("axis", [None, 0, 1, (1, 2)])
def test_each_chunk_is_read_once(hdf5, monkeypatch, axis):
    stored = hdf5.create_dataset("x", data=np.ones((9, 8, 5), "f4"), chunks=(2, 3, 2))
    reads, original = [], h5py.Dataset.__getitem__
    monkeypatch.setattr(
        h5py.Dataset, "__getitem__", lambda x, box: reads.append(box) or original(x, box)
    )
    assert (af.mean(stored, axis) == 1).all()
    visits = np.zeros(stored.shape)
    for box in reads[1:]:  # The first is of one element, for its dtype.
        visits[box] += 1
        assert visits[box].size * 4 <= 128
        assert not any(part.start % size for part, size in zip(box, stored.chunks, strict=True))
    assert (visits == 1).all()
    assert af.explain(stored, axis).endswith(
        f"blocks: {len(reads) - 3}, of which this is the first"
    )


@pytest.mark.usefixtures("small_boxes")
def test_a_late_error_changes_nothing(hdf5):
    stored = hdf5.create_dataset("x", data=np.ones((40, 2)))
    weights = np.where(np.arange(40) == 39, -1, 1)
    out, moments = np.full(2, 7.0), af.Moments(0).update([[1, 2]])
    with pytest.raises(ValueError, match=r"weights holds -1 .*in the block x\[32:40, 0:2\]"):
        af.mean(stored, 0, out=out, weights=weights)
    with pytest.raises(ValueError, match="weights holds -1"):
        moments.update(stored, weights=weights)
    with pytest.raises(ValueError, match=r"out has shape \(2,\), but must have \(40,\)"):
        af.mean(stored, 1, out=out)
    with pytest.raises(np.exceptions.AxisError, match="axis 2"):
        af.mean(stored, 2)
    assert (out.tolist(), moments.count.tolist()) == ([7, 7], [1, 1])
    assert af.mean(stored, 0, out=out) is out
    assert out.tolist() == [1, 1]


WRITERS = {
    "zarr": """
        import zarr
        x = zarr.create_array(path, shape=shape, chunks=(1, *shape[1:]), dtype="f4")
    """,
    "netCDF4": """
        import netCDF4
        file = netCDF4.Dataset(path, "w")
        dims = [file.createDimension(*each) for each in zip("tyx", shape)]
        x = file.createVariable("x", "f4", dims, fill_value=-999)
    """,
    "h5py": """
        import h5py
        file = h5py.File(path, "w")
        x = file.create_dataset("x", shape, "f4", chunks=(4, 256, 256))
    """,
}
OPENERS = {
    "zarr": "zarr.open_array(path)",
    "netCDF4": "netCDF4.Dataset(path)['x']",
    "h5py": "h5py.File(path)['x']",
}


def peak_mebibytes(run_python, path, library, shape):
    """Of a process that reduces a float32 file: after its imports, and in the end.

    Each pixel has a random line of its own, so that neither the file nor the states shrink.
    """
    start = f"""
        import numpy as np
        path, shape = {str(path)!r}, {shape}
        def lines():
            return 1 + np.random.default_rng(0).random((2, *shape[1:]), "f4")
    """
    fill = """
        first, slope = lines()
        for t in range(0, shape[0], 8):
            x[t : t + 8] = first + slope * np.arange(t, t + 8, dtype="f4")[:, None, None]
        if "file" in globals():
            file.close()
    """
    run_python(start + WRITERS[library] + fill)
    program = f"""
        import {library}, axisfold as af
        x, n = {OPENERS[library]}, shape[0]
        before = peak()
        mean, variances, maxima = af.mean(x), af.nanvar(x, 0), af.max(x, (1, 2))
        print(before / 2**20, peak() / 2**20)
        first, slope = lines()
        np.testing.assert_allclose(mean, (first + slope * (n - 1) / 2).mean(dtype="f8"), 1e-6)
        np.testing.assert_allclose(variances, slope**2 * (n * n - 1) / 12, 1e-6)
        assert maxima[-1] == (first + slope * (n - 1)).max()
    """
    return map(float, run_python(start + program).split())


@pytest.mark.parametrize("library", ["zarr", "netCDF4"])
def test_a_file_is_not_loaded_whole(run_python, tmp_path, library):
    before, after = peak_mebibytes(run_python, tmp_path / "x", library, (128, 512, 512))
    assert after - before < 96


@pytest.mark.slow
@pytest.mark.parametrize("library", WRITERS)
def test_two_gibibytes_in_under_200_mebibytes(run_python, tmp_path, library):
    before, after = peak_mebibytes(run_python, tmp_path / "x", library, (512, 1024, 1024))
    print(f"{library}: {before:.0f} MiB after the imports, and {after:.0f} MiB at the peak")
    assert after < 200

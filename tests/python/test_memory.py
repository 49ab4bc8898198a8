"""Sizes past 32 bits, and the memory that a call takes. Untouched zero pages keep both cheap."""

import mmap

import numpy as np
import pytest

import axisfold as af

# With a fixed threshold, glibc returns each large block when it is freed. Otherwise it may keep one
# call's scratch, which the peak then adds to the next call's.
PEAK_OF_ONE_CALL = {"OMP_NUM_THREADS": "2", "MALLOC_MMAP_THRESHOLD_": str(2**17)}


def zeros(count, dtype):
    memory = mmap.mmap(-1, count * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE | 0x4000)  # NORESERVE
    memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, dtype)


def test_more_than_two_billion_elements():
    count = 2**31 + 8
    x = zeros(count, "f4")
    x[-1] = 7
    assert af.norm(x) == 7
    assert af.var(x) == np.float32(49 * (count - 1) / count**2)
    assert af.sum(x.reshape(-1, 2), 0).tolist() == [0, 7]
    assert af.any(x.view("u1")[-(2**32) - 9 :])


def test_offsets_beyond_four_gibibytes():
    x = zeros(3 * 2**31 + 300, "u1")
    view = np.lib.stride_tricks.as_strided(x, (4, 100), (2**31 + 1, 1))
    view[...] = np.arange(4)[:, None]
    for layout in (view, view[::-1], view[:, :3], view[:, ::2]):
        np.testing.assert_array_equal(af.var(layout, 0), 1.25)
        np.testing.assert_array_equal(af.sum(layout, 1), layout.sum(1))
    af.all(np.eye(4, 1, -3), 1, out=view[:, 0].view(bool))
    assert view[:, 0].tolist() == [0, 0, 0, 1]


def test_a_known_answer_stops_the_reading(run_python):
    # Everything past the first 4 MiB of a 256 MiB input is unreadable.
    program = """
        import ctypes, mmap, numpy as np, axisfold as af
        x = np.frombuffer(mmap.mmap(-1, 2**28), "f4")
        rest = ctypes.c_void_p(x.ctypes.data + 2**22), ctypes.c_size_t(2**28 - 2**22)
        assert ctypes.CDLL(None).mprotect(*rest, 0) == 0
        print(af.all(x), af.all(x.view(bool)), af.all_between(x, 1, 2))
        print(af.all(x.reshape(-1, 4), 0).any())
        x[0] = np.nan
        print(af.any(x), af.all_finite(x))
    """
    assert run_python(program, OMP_NUM_THREADS="1").split() == ["False"] * 4 + ["True", "False"]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_scratch_on_a_gibibyte_is_within_the_contract(run_python, dtype):
    program = f"""
        import mmap, numpy as np, axisfold as af
        memory = mmap.mmap(-1, 2**31, mmap.MAP_PRIVATE)
        memory.madvise(mmap.MADV_HUGEPAGE)
        whole = np.frombuffer(memory, "{dtype}").reshape(2**14, -1)
        af.var(np.ones(2**20))
        before = peak()
        for x in (whole[: 2**13], whole[:, ::2]):
            for axis in (0, 1):
                af.var(x, axis), af.norm(x, axis), af.all_finite(x, axis)
        print(peak() - before)
    """
    assert int(run_python(program, **PEAK_OF_ONE_CALL)) <= 2 * 2**20 + 2**30 // 50


def test_masks_weights_and_summaries_of_a_gibibyte_need_no_temporary(run_python):
    program = """
        import mmap, numpy as np, axisfold as af
        memory = mmap.mmap(-1, 2**30, mmap.MAP_PRIVATE)
        memory.madvise(mmap.MADV_HUGEPAGE)
        x = np.frombuffer(memory, "f4").reshape(2**14, -1)
        x[...] = 1
        mask, line = np.ones(x.shape, bool), np.ones(2**14)
        af.var(x)
        before = peak()
        for axis in (0, 1):
            af.describe(x, axis), af.nanargmax(x, axis), af.nansum(x, axis, where=mask)
            af.var(x, axis, weights=x, where=mask), af.mean(x, axis, weights=line)
            af.all_between(x, line, line, axis), af.var(x.view("c8"), axis)
        for shape, axis in ((x.shape, 0), ((-1, 4), 1)):
            af.standardize(x.reshape(shape), axis, out=x.reshape(shape))
        print(peak() - before)
    """
    assert int(run_python(program, **PEAK_OF_ONE_CALL)) <= 2 * 2**20 + 2**30 // 50


def test_a_mapped_file_of_four_gibibytes_needs_little_heap(run_python, tmp_path):
    # RLIMIT_DATA counts the heap and private mappings, but not a shared, read-only file.
    program = f"""
        import re, resource, numpy as np, axisfold as af
        with open("{tmp_path}/big", "wb") as file:
            file.seek(2**32 - 4)
            file.write(np.float32(2**15).tobytes())
        x = np.memmap("{tmp_path}/big", "f4", "r").reshape(-1, 2**10)
        af.var(np.ones(2**20))
        used = int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (used + 2**26, used + 2**26))
        print(af.var(x), af.Moments(0).update(x).mean()[-1])
    """
    assert run_python(program).split() == ["1.0", "0.03125"]
    (tmp_path / "big").unlink()


def test_a_failed_allocation_raises_and_writes_nothing(run_python):
    program = """
        import re, resource, numpy as np, axisfold as af
        x, out = np.broadcast_to(np.ones(2**16), (2**16, 2**16)), np.full(2**16, 7.0)
        used = int(re.search(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**21, used + 2**21))
        try: af.var(x, 0, out=out)
        except MemoryError: print(out.min(), out.max())
    """
    assert run_python(program, OMP_NUM_THREADS="64") == "7.0 7.0"

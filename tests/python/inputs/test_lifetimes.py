"""Whatever is read stays alive while it is read, and nothing is kept afterwards."""

import gc
import io
import mmap
import os
import weakref
from pathlib import Path

import containers
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
import torch
import xarray as xr

import axisfold as af
import axisfold.xarray
from axisfold._inputs import read

# glibc then overwrites every block that is freed, and Python and Arrow take theirs from it.
POISONING = {
    "MALLOC_PERTURB_": "165",
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
    "PYTHONMALLOC": "malloc",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


@pytest.fixture
def _no_collector():
    gc.disable()
    yield
    gc.enable()


def test_every_container_gives_the_same_results_on_a_poisoning_allocator(run_python):
    here = Path(__file__).parent
    program = f"""
        import runpy, sys
        sys.path[:0] = [{str(here.parent)!r}]
        sys.argv[1:] = ["{int(os.environ.get("AXISFOLD_TEST_CASES", "3000")) // 150}"]
        runpy.run_path({str(here / "containers.py")!r}, run_name="__main__")
    """
    assert run_python(program, **POISONING) == "held"


def test_streams_of_a_million_rows():
    rows = 10**6
    text = "a,b\n" + "1,10\n2,20\n3,30\n4,40\n" * (rows // 4)
    assert af.mean(pyarrow.csv.open_csv(io.BytesIO(text.encode())), 0).tolist() == [2.5, 25]
    query = f"select i % 4 + 1 as a, (i % 4 + 1) * 10.0::double as b from range({rows * 3}) t(i)"
    assert af.mean(duckdb.sql(query), 0).tolist() == [2.5, 25]


def test_a_producer_whose_threads_need_the_interpreter_does_not_deadlock(run_python):
    program = """
        import faulthandler, io, time, pyarrow.csv, axisfold as af
        faulthandler.dump_traceback_later(120, exit=True)
        class SlowFile(io.BytesIO):
            def read(self, size):
                time.sleep(0.002)
                return super().read(size)
        def reader(text):
            return pyarrow.csv.open_csv(SlowFile(text), pyarrow.csv.ReadOptions(block_size=64))
        print(af.sum(reader(b"a\\n" + b"1\\n" * 3000)))
        try: af.sum(reader(b"a\\n" + b"1\\n" * 300 + b"one\\n"))
        except Exception as error: print("invalid value 'one'" in str(error))
    """
    assert run_python(program).split() == ["3000", "True"]


class Exporter:
    """Its memory is overwritten when nothing holds its array any more."""

    def __init__(self):
        self.memory = np.arange(1000.0)
        self.array = np.frombuffer(memoryview(self.memory))
        weakref.finalize(self.array, self.memory.fill, -1)


class ByDLPack(Exporter):
    def __dlpack__(self, **options):
        return self.__dict__.pop("array").__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


class ByInterface:
    def __init__(self):
        self.array = Exporter().array
        self.__array_interface__ = self.array.__array_interface__


def mapped_file(path):
    np.arange(1000.0).tofile(path)
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).cast("d")


@pytest.mark.parametrize(
    "make",
    [
        lambda _: ByDLPack(),
        lambda _: ByInterface(),
        lambda _: memoryview(Exporter().array),
        lambda _: torch.from_numpy(Exporter().array),
        lambda _: pd.Series(Exporter().array, copy=False),
        lambda _: pa.table({"a": containers.poisoned(pa.array(np.arange(1000.0)))}),
        mapped_file,
    ],
    ids=["DLPack", "interface", "buffer", "tensor", "pandas", "Arrow", "mapped file"],
)
def test_what_is_borrowed_holds_its_owner(make, tmp_path):
    source = read(make(tmp_path / "x"))
    gc.collect()
    assert af.sum(source) == 499_500


@pytest.mark.usefixtures("_no_collector")
@pytest.mark.parametrize(
    "call",
    [
        lambda x: af.describe(x, 0),
        lambda x: af.all_finite(x),
        lambda x: af.median(x, 0),
        lambda x: af.move_mean(x, 2),
        lambda x: af.group_nanmax(x, [0, 1] * 6, 0),
        lambda x: af.Moments(0).update(x),
    ],
)
def test_a_streams_batches_are_released_with_the_call(call):
    stream = containers.stream(np.ma.masked_less(np.arange(24).reshape(12, 2), 3))
    before = len(containers.Poisoned.graveyard)
    result = call(stream)
    # Three batches of two columns, and the bitmaps of the first.
    assert len(containers.Poisoned.graveyard) - before == 8
    assert result is not None


@pytest.mark.usefixtures("_no_collector")
@pytest.mark.parametrize("as_dataset", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.af.mean(),
        lambda x: x.af.describe("t"),
        lambda x: x.af.quantile(0.5),
        lambda x: x.af.idxmax("t"),
        lambda x: x.af.standardize("t"),
        lambda x: x.af.rolling(t=2).mean(),
        lambda x: x.af.coarsen(t=2).max(),
        lambda x: x.af.groupby("k").std(),
        lambda x: x.af.weighted(x.k).mean(),
    ],
)
def test_the_accessor_keeps_nothing_alive(call, as_dataset):
    values = np.arange(4.0)
    alive = weakref.ref(values)
    x = xr.DataArray(values, {"t": range(4), "k": ("t", [1, 1, 2, 2])}, "t", "a")
    result = call(x.to_dataset() if as_dataset else x)
    del x, values
    assert alive() is None
    assert result is not None


def test_temporaries_behind_the_accessor_do_not_pile_up(run_python):
    program = """
        import numpy as np, xarray as xr, axisfold.xarray
        base = xr.DataArray(np.ones(2_000_000))
        base.af.mean()
        before = peak()
        for i in range(120):
            (base + i).af.mean()
        print((peak() - before) >> 20)
    """
    assert int(run_python(program)) < 87

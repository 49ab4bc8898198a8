import dask
import pytest

from axisfold._inputs import columns, disk, pandas, tables
from axisfold._run import cuts, shares


@pytest.fixture
def small_boxes(monkeypatch):
    """Arrays of a few dozen elements are then cut as large ones are."""
    monkeypatch.setattr("axisfold._inputs.arrow.MIN_ROWS", 3)
    monkeypatch.setattr("axisfold._inputs.arrow._TINY_ROWS", 3)
    monkeypatch.setattr("axisfold._inputs.arrow._FEW_CHUNKS", 3)
    monkeypatch.setattr("axisfold._inputs.streams.RUN_BYTES", 128)
    monkeypatch.setattr(disk, "BLOCK_BYTES", 128)
    monkeypatch.setattr(disk, "_BOX_OUTPUTS", 6)
    monkeypatch.setattr(tables, "BLOCK_BYTES", 128)
    monkeypatch.setattr(columns, "_MASK_ROWS", 11)
    monkeypatch.setattr(columns, "MIN_ROWS", 3)
    monkeypatch.setattr(tables, "MIN_ROWS", 3)
    monkeypatch.setattr(pandas, "_SHORT_FRAME_ROWS", 0)
    monkeypatch.setattr(shares, "_SLICE_OUTPUTS", 4)
    monkeypatch.setattr(cuts, "_COHORT_BYTES", 1)


@pytest.fixture(autouse=True)
def _dask_on_one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield

import sys

import dask
import pytest

from axisfold import _states
from axisfold._inputs import columns, disk, pandas


@pytest.fixture
def small_boxes(monkeypatch):
    """Arrays of a few dozen elements are then cut as large ones are."""
    monkeypatch.setattr(disk, "BLOCK_BYTES", 128)
    monkeypatch.setattr(disk, "_BOX_OUTPUTS", 6)
    monkeypatch.setattr(columns, "BLOCK_BYTES", 128)
    monkeypatch.setattr(columns, "_MASK_ROWS", 11)
    monkeypatch.setattr(columns, "_MIN_ROWS", 3)
    monkeypatch.setattr(pandas, "_SHORT_FRAME_ROWS", 0)
    monkeypatch.setattr(_states, "_SLAB_OUTPUTS", 4)


@pytest.fixture
def without_nanoarrow(monkeypatch):
    monkeypatch.setitem(sys.modules, "nanoarrow", None)


@pytest.fixture(autouse=True)
def _dask_on_one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield

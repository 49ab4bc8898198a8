"""What a mask hides has no effect on any function, whichever library holds it."""

from collections import deque

import dask.array as da
import numpy as np
import pytest
import torch
from astropy.nddata import NDData
from astropy.table import MaskedColumn
from astropy.utils.masked import Masked
from missing_reference import (
    check_everything,
    check_groups,
    check_reductions,
    check_windows,
    sample,
    with_garbage,
)
from reference import assert_contract, bfloat16

import axisfold as af


class MaskedOnConversion:
    def __init__(self, values, mask):
        self.array = np.ma.array(values, mask=mask)

    def __array__(self, dtype=None, copy=None):
        return self.array


HOLDERS = {
    "astropy": lambda x, mask: Masked(x, mask=mask),
    "astropy column": lambda x, mask: MaskedColumn(x, mask=mask),
    "astropy image": lambda x, mask: NDData(x, mask=mask),
    "torch": lambda x, mask: torch.masked.masked_tensor(torch.tensor(x), torch.tensor(~mask)),
    "rows in a list": lambda x, mask: list(np.ma.array(x, mask=mask)),
    "rows in a deque": lambda x, mask: deque(np.ma.array(x, mask=mask)),
    "elements in lists": lambda x, mask: [list(row) for row in np.ma.array(x, mask=mask)],
    "on conversion": MaskedOnConversion,
}


def test_the_deviation_of_rows_with_masked_outliers():
    x = np.ma.array([[1, 5, np.inf], [2, 900, 8]], mask=[[0, 0, 1], [0, 1, 0]])
    found = af.std(x, axis=1)
    assert type(found) is np.ndarray
    assert found.tolist() == [2, 3]


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtype", ["f4", ">f8", "i2", "i8", "u8", "?"])
def test_every_function_of_a_masked_array(rng, dtype, axis):
    x, present = sample(rng, (7, 5), dtype)
    check_everything(np.ma.array(with_garbage(x, present), mask=~present), x, present, axis, rng)


@pytest.mark.filterwarnings("ignore:The PyTorch API of MaskedTensors")
@pytest.mark.parametrize("holder", HOLDERS)
def test_other_holders_of_a_mask(rng, holder):
    x, present = sample(rng, (4, 5), "i8")
    check_reductions(HOLDERS[holder](with_garbage(x, present), ~present), x, present, 0)


@pytest.mark.parametrize(
    ("dtype", "axis"), [("i2", 0), pytest.param("f4", None, marks=pytest.mark.slow)]
)
def test_masked_blocks_of_a_dask_array(rng, dtype, axis):
    x, present = sample(rng, (7, 4), dtype)
    present[:3] = True
    masked = np.ma.array(with_garbage(x, present), mask=~present)
    lazy = da.concatenate([da.from_array(x[:3]), da.from_array(masked[3:], (2, 3))])
    check_everything(lazy, x, present, axis, rng)


def test_complex_bfloat16_and_rank_0():
    assert af.mean(np.ma.array([1j, np.nan, 3j], mask=[0, 1, 0])) == 2j
    narrow = np.ma.array(np.array([1, 9, 3], bfloat16), mask=[0, 1, 0], fill_value=bfloat16.type(0))
    assert af.move_sum(narrow, 3, 1).tolist() == [1, 1, 4]
    assert np.isnan(af.standardize(narrow)).tolist() == [False, True, False]
    assert np.isnan(af.mean(np.ma.masked))
    assert np.isnan(af.standardize(np.ma.array(3.0, mask=True)))
    assert af.sum(np.ma.array(3, mask=False)) == 3


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: da.from_array(x, 2)])
def test_an_element_with_a_missing_operand_is_left_out(wrap):
    x, mask = wrap(np.array([1.0, 100, 3])), [0, 1, 0]
    assert af.mean(x, where=np.ma.array([True] * 3, mask=mask)) == 2
    assert af.mean(x, weights=np.ma.array([1, -5, 3], mask=mask)) == 2.5
    assert af.var(x, mean=np.ma.array([0, 2**62, 0], mask=mask)) == 5
    assert af.all_between(x, 0, np.ma.array([5, 5, 5], mask=mask))
    assert af.median(x, where=np.ma.array([True] * 3, mask=mask)) == 2
    for dtype in ("i1", "u8"):
        labels = np.ma.array([0, 99, 1], dtype, mask=mask)
        assert np.asarray(af.group_nansum(x, labels)).tolist() == [1, 3]


def test_a_dask_array_that_is_loaded_keeps_its_mask():
    lazy = da.ma.masked_greater(da.from_array(np.array([1, 100, 3]), 2), 5)
    assert af.Moments().update(lazy).mean() == 2
    assert af.sum([1, 1, 1], weights=lazy) == 4


def test_numpys_own_masked_mean_serves_as_the_mean(rng):
    x, present = sample(rng, (5, 3), "i2")
    present[:, 1] = False
    masked = np.ma.array(x, mask=~present)
    mean = masked.mean(0, keepdims=True)
    assert_contract("var", af.var(masked, 0, mean=mean), x, 0, mask=present, mean=mean.filled(0))


def test_large_integers_in_windows_and_groups(rng):
    x = rng.integers(-(2**62), 2**62, (2, 9))
    x[:, 1::2] = 1 - x[:, :-1:2]  # Neighbours cancel.
    present = np.tile(np.arange(9) != 4, (2, 1))
    masked = np.ma.array(x, mask=~present)
    assert af.move_sum(masked, 2)[:, 1::2][:, [0, 1, 3]].tolist() == [[1] * 3] * 2
    assert af.move_mean(masked, 2)[0, 1] == 0.5
    check_groups(masked, x, present, 1, rng)
    check_windows(masked, x, present, 1)
    check_windows(masked.astype(np.float64), x.astype(np.float64), present, 1)


def test_nothing_left_is_named_and_writes_nothing():
    x, out = np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 1]]), np.full(2, 7)
    with pytest.raises(ValueError, match=r"output at \(1,\) has no value.*pass fill"):
        af.max(x, 0, out=out)
    assert out.tolist() == [7, 7]
    assert af.max(x, 0, initial=0, out=out) is out
    assert out.tolist() == [3, 0]


def test_arguments_that_cannot_be_missing():
    gap = np.ma.array([0.5, 1], mask=[0, 1])
    with pytest.raises(TypeError, match=r"q is masked or null at \(1,\)"):
        af.quantile([1, 2], gap)
    with pytest.raises(TypeError, match="out is or holds a masked array"):
        af.sum(np.ones((2, 2)), 0, out=Masked(np.zeros(2)))
    running = np.zeros(1), np.ones(1)
    with pytest.raises(TypeError, match=r"sample_count is masked or null at \(1,\)"):
        af.sync_batch_norm_gather_stats([[1.0], [2]], [[1.0], [4]], gap, *running)
    assert running == (0, 1)


def test_a_list_that_holds_itself():
    x = [1.0]
    x += [x, x]
    with pytest.raises(ValueError, match="nested more than 64 levels"):
        af.sum(x)
    x.append(np.ma.masked)
    with pytest.raises(ValueError, match="nested more than 64 levels"):
        af.sum(x)

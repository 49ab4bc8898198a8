"""The engine's elementwise pass behind SyncBatchNorm."""

import itertools

import numpy as np
import pytest
from reference import FLOATS

from axisfold import _core


def affine(x, dy, table):
    out = np.empty_like(x)
    _core.batch_norm_affine(x, dy, np.asarray(table, "f8" if x.itemsize == 8 else "f4"), out)
    return out


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_every_length_of_line(rng, dtype):
    lengths = [1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 40]
    for shape in [*itertools.product([0, 3], lengths, lengths), (501, 67, 1), (7, 11, 999)]:
        # Small integers, so that nothing rounds before the store.
        x, dy = rng.integers(-99, 99, (2, *shape)).astype("f8")
        table = rng.integers(-9, 9, (4, shape[1]))
        pivot, slope, shift, scale = table[..., None]
        y = (x - pivot) * slope + shift
        x_in, dy_in = x.astype(dtype), dy.astype(dtype)
        assert np.array_equal(affine(x_in, None, table), y.astype(dtype))
        assert np.array_equal(affine(x_in, dy_in, table), ((y + dy) * scale).astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
@pytest.mark.parametrize("slope", [1, 1.5, -3, 0.5 + 2**-23])
def test_every_16_bit_value_rounds_to_nearest_even(dtype, slope):
    x = np.arange(2**16, dtype="u2").view(dtype).reshape(1, 1, -1)
    with np.errstate(all="ignore"):
        wanted = (x.astype("f4") * slope).astype(dtype).astype("f4")
        found = affine(x, None, [[0], [slope], [0], [0]]).astype("f4")
    np.testing.assert_array_equal(found, wanted)


def test_bad_arguments_leave_the_output_alone():
    x, table, out = np.ones((2, 3, 4)), np.ones((4, 3)), np.zeros((2, 3, 4))
    for arguments, message in [
        ((x[0], None, table), "3 axes"),
        ((x[::-1], None, table), "not row-major"),
        ((x, x[:1], table), "shape"),
        ((x, x.astype("f4"), table), "float32"),
        ((x, None, table[:3]), "coefficients"),
        ((x, out, table), "overlap"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            _core.batch_norm_affine(*arguments, out)
    assert not out.any()

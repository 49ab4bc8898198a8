"""What the tests of the PyTorch face compare with."""

import torch
from torch.testing import assert_close


def theirs(name):
    """PyTorch's counterpart of a reduction, for input without NaN."""
    name = name.removeprefix("nan")
    return torch.linalg.vector_norm if name == "vector_norm" else getattr(torch, name)


def assert_near(found, wanted, dtype):
    """Within a few roundings in `dtype` of the largest wanted value."""
    eps = torch.finfo(dtype).eps * {2: 1, 4: 8, 8: 1000}[dtype.itemsize]
    assert_close(found.double(), wanted.double(), rtol=0, atol=eps * wanted.abs().max().item())

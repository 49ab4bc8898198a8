"""How each library runs a workload. Each returns the call to time, or None if it has no such call.

Libraries are imported where they are used, so that a process holds only its own.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from workloads import Workload

Array = NDArray[Any]
Call = Callable[[], Any]


def _axis(work: Workload) -> Any:
    if len(work.axes) == len(work.shape):
        return None
    return work.axes[0] if len(work.axes) == 1 else work.axes


def _gather_stats_arguments(x: Array) -> tuple[Array, Array, Array, Array, Array]:
    counts = np.full(len(x), 32, np.int32)
    return x, x * x + 32, counts, np.zeros(x.shape[1], x.dtype), np.ones(x.shape[1], x.dtype)


def _gather_stats_formula(
    sums: Array, squares: Array, counts: Array, running_mean: Array, running_var: Array
) -> tuple[Array, Array]:
    count = float(counts.sum())
    mean = sums.sum(0) / count
    variance = np.maximum(squares.sum(0) / count - mean * mean, 0)
    running_mean[:] = 0.9 * running_mean + 0.1 * mean
    running_var[:] = 0.9 * running_var + (0.1 * count / (count - 1)) * variance
    return mean, 1 / np.sqrt(variance + 1e-5)


def _check(work: Workload, x: Array, found: Any) -> None:
    """Against NumPy in float64, to the result's own precision."""
    import ml_dtypes

    if work.op.startswith("all"):
        wanted = (np.isfinite(x) if work.op == "all_finite" else x).all(work.axes)
        np.testing.assert_array_equal(found, wanted)
        return
    if work.op == "gather_stats":
        wanted = _gather_stats_formula(*(a.astype("f8") for a in _gather_stats_arguments(x)))[1]
        found = found[1]
    elif work.op == "norm":
        wanted = np.sqrt(
            (np.abs(x.astype("c16" if x.dtype.kind == "c" else "f8")) ** 2).sum(work.axes)
        )
    else:
        wanted = getattr(np, work.op)(x.astype("f8"), work.axes)
    tolerance = max(float(ml_dtypes.finfo(found.dtype).eps), 1e-9)
    np.testing.assert_allclose(np.asarray(found, "f8"), wanted, rtol=tolerance)


def axisfold(work: Workload, x: Array, check: bool = True) -> Call | None:
    import axisfold as af

    function = getattr(af, work.op.replace("gather_stats", "sync_batch_norm_gather_stats"))
    arguments = _gather_stats_arguments(x) if work.op == "gather_stats" else (x, _axis(work))
    if check and work.nbytes <= 1 << 29:
        _check(work, x, function(*arguments))
    return lambda: function(*arguments)


def floor(work: Workload, x: Array) -> Call | None:
    from floor import reader

    return reader(x, work.output_bytes)


def numpy(work: Workload, x: Array) -> Call | None:
    axis = _axis(work)
    if work.op == "gather_stats":
        arguments = _gather_stats_arguments(x)
        return lambda: _gather_stats_formula(*arguments)
    if work.op == "norm":
        return lambda: np.linalg.norm(x, axis=axis)
    method = getattr(x, work.op)
    return lambda: method(axis)


def torch(work: Workload, x: Array) -> Call | None:
    import torch as library

    if work.dtype == "uint8":
        return None
    if work.dtype == "bfloat16":
        tensor = library.from_numpy(x.view(np.int16)).view(library.bfloat16)
    else:
        tensor = library.from_numpy(x)
    dim = _axis(work)
    if work.op == "all":
        return tensor.all if dim is None else lambda: tensor.all(dim)
    if work.op == "var":
        return lambda: library.var(tensor, dim, correction=0)
    return lambda: library.linalg.vector_norm(tensor, dim=dim)


def jax(work: Workload, x: Array) -> Call | None:
    import jax as library

    if work.view != "contiguous":
        return None
    library.config.update("jax_enable_x64", work.dtype == "float64")
    space: Any = library.numpy.linalg if work.op == "norm" else library.numpy
    function, axis = getattr(space, work.op), _axis(work)
    compiled = library.jit(lambda array: function(array, axis=axis))
    on_device = library.device_put(x).block_until_ready()
    return lambda: compiled(on_device).block_until_ready()


def bottleneck(work: Workload, x: Array) -> Call | None:
    import bottleneck as library

    axis = _axis(work)
    if work.dtype not in ("float32", "float64") or isinstance(axis, tuple):
        return None
    if work.op == "norm":
        return lambda: np.sqrt(library.ss(x, axis))
    return lambda: library.nanvar(x, axis)


def numbagg(work: Workload, x: Array) -> Call | None:
    import numbagg as library

    if not work.op.endswith("var") or work.dtype == "bfloat16":
        return None
    axis = _axis(work)
    return lambda: library.nanvar(x, axis=axis, ddof=0)


def blas(work: Workload, x: Array) -> Call | None:
    from scipy.linalg import blas as library

    name = {"float32": "snrm2", "float64": "dnrm2", "complex64": "scnrm2"}.get(work.dtype)
    if work.op != "norm" or x.ndim != 1 or name is None:
        return None
    function, step = getattr(library, name), x.strides[0] // x.itemsize
    storage = np.lib.stride_tricks.as_strided(x, ((x.size - 1) * step + 1,), (x.itemsize,))
    return lambda: function(storage, n=x.size, incx=step)


PEERS: dict[str, Callable[[Workload, Array], Call | None]] = {
    "NumPy": numpy,
    "PyTorch": torch,
    "JAX": jax,
    "Bottleneck": bottleneck,
    "numbagg": numbagg,
    "BLAS": blas,
}

"""Inputs on which a reduction could fall off its usual speed, and calls that are very short."""

import ctypes
import math
import re
import statistics
import timeit
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from contenders import Array, Call
from peer_rows import Race
from report import micros
from tables import table
from timing import Contender, time_round
from tqdm import tqdm
from workloads import BUILD, Workload

ROUNDS = 9
ELEMENTS = 2**21
REPEATS = 200
NRM2_LENGTHS = [1, 3, 10, 16, 30, 100, 257, 600, 1000, 1281, 10_000, 100_000, 10_000_000]


def _times(*calls: Call) -> list[float]:
    rounds = [[time_round(call, 0.004) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _hard_doubles() -> Iterator[tuple[str, Array]]:
    uniform = np.random.default_rng(0).random(ELEMENTS)
    yield "ordinary values", uniform
    yield "subnormals", uniform * 1e-310
    yield "exp(-700 u)", np.exp(-700 * uniform)
    yield "1% infinities", np.where(uniform < 0.01, np.inf, uniform)
    yield "values near 1e300", (1 + uniform) * 1e300


def _beside_numpy() -> Iterator[tuple[str, Call, Call]]:
    import axisfold as af

    for kind, x in _hard_doubles():
        for op, theirs in (("sum", np.sum), ("var", np.var), ("norm", np.linalg.norm)):
            yield f"`{op}` of 2^21 float64: {kind}", partial(getattr(af, op), x), partial(theirs, x)

    rng = np.random.default_rng(0)
    x = rng.random((2000, 2000), np.float32)
    column = np.broadcast_to(x[:, :1], x.shape)
    for axis in (None, 0, 1):
        name = f"`sum` of a strided column, broadcast to [2000, 2000], over {axis}"
        yield name, partial(af.sum, column, axis), partial(np.sum, column, axis)
    mean = rng.random(x.shape, np.float32).T
    for axis in (0, 1):
        name = f"`var` of [2000, 2000] about a transposed `mean`, over {axis}"
        yield name, partial(af.var, x, axis, mean=mean), partial(np.var, x, axis, mean=mean)
    for shape, axis in (((4, 1000, 1000), 0), ((1000, 1000, 4), 2)):
        cube, out = x.reshape(shape), np.empty((1000, 1000), np.float32).T
        name = f"`sum` of {list(shape)} over {axis}, into a transposed `out`"
        yield name, partial(af.sum, cube, axis, out=out), partial(np.sum, cube, axis, out=out)

    few = x[0, :100]
    yield (
        "`all_between` of 100",
        partial(af.all_between, few, 0, 1),
        lambda: ((few >= 0) & (few <= 1)).all(),
    )
    flags, sevens = np.ones((2**24 // 11, 11), bool), x.ravel()[: 7 * 2**19].reshape(-1, 7)
    images = rng.integers(256, size=(100, 224, 224, 3), dtype=np.uint8)
    yield "`all` of bool [N, 11] over 1", partial(af.all, flags, 1), partial(np.all, flags, 1)
    yield "`var` of float32 [N, 7] over 1", partial(af.var, sevens, 1), partial(np.var, sevens, 1)
    by_channel = images, (0, 1, 2)
    yield (
        "`var` of uint8 images by channel",
        partial(af.var, *by_channel),
        partial(np.var, *by_channel),
    )


def _special_inputs() -> Iterator[tuple[str, Call, Call]]:
    import axisfold as af

    def both(op: str, what: str, x: Any, axis: int | None = None) -> tuple[str, Call, Call]:
        name = f"`{op}` of {what}" + ("" if axis is None else f", over {axis}")
        return name, partial(getattr(af, op), x, axis), partial(getattr(np, op), x, axis)

    rng = np.random.default_rng(0)
    shares = np.exp(-110 * rng.random((2000, 1000))).astype("f4")  # As after a softmax.
    for axis in (None, 1):
        yield both("argmax", "float32 [2000, 1000], 15% subnormal", shares, axis)
    yield both("std", "float64 [2000, 1000], subnormal", rng.random(shares.shape) * 1e-310, 1)
    for shape, first in (((10**8,), 5), ((10**8,), 10**6), ((10**8,), -1), ((100, 10**6), 5)):
        flags = np.full(shape, False)
        flags[..., first] = True
        yield both("argmax", f"bool {list(shape)}, true at {first}", flags, len(shape) - 1)
    for sizes in ([20_000, 3], [60_000], [30, 40, 50]):
        yield both("mean", f"lists of floats {sizes}", rng.random(sizes).tolist())
    yield both("mean", "lists of integers [20000, 3]", rng.integers(99, size=(20_000, 3)).tolist())


def _beside_bottleneck() -> Iterator[tuple[str, Call, Call]]:
    import bottleneck as bn

    import axisfold as af

    for op in ("move_mean", "move_std", "move_max", "move_median", "nanargmax", "median"):
        for size in (10, 100, 1000):
            x = np.random.default_rng(0).random(size)
            given = (x, 5) if op.startswith("move") else (x,)
            name = f"`{op}` of {size} float64" + (", window 5" if len(given) > 1 else "")
            yield name, partial(getattr(af, op), *given), partial(getattr(bn, op), *given)


def _beside_opencv() -> Iterator[tuple[str, Call, Call]]:
    import cv2

    import axisfold as af

    def as_doubles(image: Array, kernel: Array) -> Array:
        return np.asarray(cv2.dilate(image, kernel), np.float64)

    rng = np.random.default_rng(0)
    for shape in ((2048, 2048), (1080, 1920, 3)):
        image = rng.integers(256, size=shape, dtype=np.uint8)
        for sizes in ((3, 3), (15, 15), (1, 31), (31, 1)):
            window, kernel = af.Window(sizes, min_count=1, center=True), np.ones(sizes, np.uint8)
            name = f"`max` of uint8 {list(shape)}, window {sizes}"
            ours = partial(af.max, image, (0, 1), over=window)
            yield name, ours, partial(cv2.dilate, image, kernel)
        yield (
            f"`move_max` of uint8 {list(shape)}, window 15, as float64",
            partial(af.move_max, image, 15, 1, 1, center=True),
            partial(as_doubles, image, np.ones((1, 15), np.uint8)),
        )
        deep = rng.integers(2**16, size=shape, dtype=np.uint16)
        name = f"`std_mean` of uint16 {list(shape)}"
        yield name, partial(af.std_mean, deep, (0, 1)), partial(cv2.meanStdDev, deep)


@cache
def _cases() -> dict[str, tuple[Call, Call, str]]:
    """Our call, the reference's, and its name."""
    references = {
        "NumPy": chain(_beside_numpy(), _special_inputs()),
        "Bottleneck": _beside_bottleneck(),
        "OpenCV": _beside_opencv(),
    }
    return {
        name: (ours, theirs, reference)
        for reference, cases in references.items()
        for name, ours, theirs in cases
    }


def _prepare(side: int, work: Workload, _x: Array) -> Call:
    np.seterr(all="ignore")
    return _cases()[work.op][:2][side]


def _xarray_cases() -> Iterator[tuple[str, Any, Callable[[Any], Any]]]:
    """A name, an array, and an expression that starts from the array or from its `.af`."""
    import xarray as xr

    rng = np.random.default_rng(0)

    def field(count: int, step: str, *others: int) -> Any:
        values = rng.standard_normal((count, *others))
        values[rng.random(values.shape) < 0.01] = np.nan
        dims = ("time", "x")[: values.ndim]
        return xr.DataArray(values, {"time": xr.date_range("2000", periods=count, freq=step)}, dims)

    minutes, hours, days = field(100_000, "min"), field(87_600, "h", 20), field(3652, "D", 400)
    chunked = days.chunk(time=913)
    yield (
        "`rolling(time=1441).median()`",
        minutes,
        lambda x: x.rolling(time=1441, min_periods=1).median(),
    )
    by_two = ["time.month", "time.hour"]
    yield "`groupby([month, hour]).mean()`", hours, lambda x: x.groupby(by_two).mean()
    yield '`resample(time="h").median()`', minutes, lambda x: x.resample(time="h").median()
    yield "`rolling(time=31).median()`", chunked, lambda x: x.rolling(time=31).median()
    by_day = "time.dayofyear"
    yield "`groupby(dayofyear).quantile(0.9)`", chunked, lambda x: x.groupby(by_day).quantile(0.9)
    by_cell = days.chunk(x=100)
    yield "`groupby(dayofyear).quantile(0.9)`", by_cell, lambda x: x.groupby(by_day).quantile(0.9)


def _beside_xarray(match: str) -> str:
    """xarray's time is its best with none of flox, numbagg and Bottleneck, and with all three."""
    import xarray as xr

    import axisfold.xarray  # noqa: F401

    def least_time(expression: Callable[[Any], Any], start: Any, helped: bool) -> float:
        with xr.set_options(use_flox=helped, use_numbagg=helped, use_bottleneck=helped):  # type: ignore[no-untyped-call]
            try:
                return min(timeit.repeat(lambda: expression(start).compute(), number=1, repeat=3))
            except ValueError:  # flox refuses a quantile of groups that span chunks.
                if not helped:
                    raise
                return math.inf

    rows = []
    for name, array, expression in _xarray_cases():
        if re.search(match, f"xarray {name}"):
            ours = least_time(expression, array.af, False)
            theirs = min(least_time(expression, array, helped) for helped in (False, True))
            shape, tasks = str(list(array.shape)), ""
            if array.chunks:
                shape += f" in chunks of {list(array.data.chunksize)}"
                tasks = str(len(expression(array.af).data.dask))
            times = [f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{theirs / ours:.1f}x"]
            rows.append([name, shape, *times, tasks])
    header = ["Call (times in ms)", "Of float64", "`.af`", "xarray", "Speed-up", "Our Dask tasks"]
    return table(header, rows) if rows else ""


def _native_calls() -> str:
    import scipy.linalg  # noqa: F401  It loads its OpenBLAS.
    from threadpoolctl import threadpool_info

    repeats = ctypes.CDLL(str(BUILD / "bench" / "libaxisfold_small_calls.so"))
    ours = ctypes.CDLL(str(BUILD / "src" / "blas" / "libaxisfold_blas.so"))
    [path] = (each["filepath"] for each in threadpool_info() if "scipy.libs" in each["filepath"])
    theirs = ctypes.CDLL(path)

    def nanoseconds(x: Array, *calls: tuple[str, Any]) -> list[float]:
        times, data = max(1, min(REPEATS, 10**6 // x.size)), ctypes.c_void_p(x.ctypes.data)
        loops = (partial(repeats[f"repeat_{name}"], times, x.size, data, f) for name, f in calls)
        return [seconds / times * 1e9 for seconds in _times(*loops)]

    rows = []
    for n in NRM2_LENGTHS:
        rows.append([f"{n:,}"])
        for name, dtype in (("snrm2", "f4"), ("dnrm2", "f8")):
            x = np.random.default_rng(0).random(n).astype(dtype)
            functions = ours[f"cblas_{name}"], theirs[f"scipy_cblas_{name}"]
            own, other = nanoseconds(x, *((name, function) for function in functions))
            rows[-1] += [f"{own:,.0f}", f"{own / other:.2f}x"]
    own, other = nanoseconds(np.arange(100, dtype="f4"), ("var", None), ("eigen_var", None))
    header = ["Length", "`snrm2` (ns)", "Over OpenBLAS's", "`dnrm2` (ns)", "Over OpenBLAS's"]
    sentence = f"From C++, `var` of 100 floats takes {own:.0f} ns, and Eigen's formula {other:.0f}."
    return f"{table(header, rows)}\n\n{sentence}"


def run(match: str = "") -> str:
    rows = []
    field = {"axisfold": Contender(partial(_prepare, 0)), "peer": Contender(partial(_prepare, 1))}
    with Race(field) as race:
        for name in tqdm([n for n in _cases() if re.search(match, n)], "cliffs", leave=False):
            row = race.row([], Workload(name, "bool", (1,), ()))
            theirs = [_cases()[name][2], micros(row.theirs)]
            rows.append([name, micros(row.ours), *theirs, f"{row.speedup:.1f}x"])
    parts = [table(["Call (times in µs)", "axisfold", "Reference", "Its time", "Speed-up"], rows)]
    parts += [_beside_xarray(match), _native_calls() if re.search(match, "nrm2") else ""]
    return "\n\n".join(filter(None, parts))

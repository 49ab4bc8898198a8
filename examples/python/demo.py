"""Runs four operators beside NumPy, and judges both by exact arithmetic."""

import argparse
import math
import sys
import time
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import axisfold as af

Array = NDArray[Any]
Function = Callable[[Any], Any]

# Exact arithmetic runs in Python's integers, so it gets a sample: at most this many elements,
# from at most this many results.
SAMPLE_ELEMENTS = 2**21
SAMPLE_RESULTS = 64

EPS = 1e-5
MOMENTUM = 0.1
NAN = Decimal("NaN")


def grid_readings() -> Array:
    """A year of minutes from 12 voltage sensors on a 110 kV line."""
    minutes = np.arange(525_600)[:, None]
    daily_cycle = 4 * np.sin(2 * np.pi * (minutes / 1440 + np.arange(12) / 12))
    noise = np.random.default_rng(0).normal(0, 4, daily_cycle.shape)
    return np.asarray(110_000 + daily_cycle + noise, np.float32)


def load(path: str) -> Array:
    try:
        with open(path, "rb") as file:
            start = file.read(256)
        if not start.startswith(np.lib.format.MAGIC_PREFIX):
            advice = how_to_convert(path, start)
            sys.exit(f"{path} is not a .npy file, which the demo needs. {advice}")
        x: Array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read {path} as a .npy array of numbers: {error}")
    if x.dtype.kind not in "biuf" or x.dtype.itemsize > 8 or x.size == 0:
        sys.exit(f"{path} holds {x.dtype} of shape {x.shape}; the demo needs some real numbers")
    return np.asarray(x)


def how_to_convert(path: str, start: bytes) -> str:
    """`start` is the file's first bytes."""
    if zipfile.is_zipfile(path) and (names := list(np.load(path))):
        advice = f"It is an archive of {', '.join(names)}. Save one of those"
        array = f"np.load({path!r})[{names[0]!r}]"
    elif start.startswith(b"PAR1"):
        advice = "It is a Parquet file. Save its numbers, with pandas as pd"
        array = f"pd.read_parquet({path!r}).select_dtypes('number').to_numpy(float)"
    elif start.startswith((b"CDF", b"\x89HDF")):
        advice = "It is netCDF or HDF5. Save a variable, such as the largest, with xarray as xr"
        array = f"max(xr.open_dataset({path!r}).values(), key=np.size)"
    elif b"\0" in start:
        advice, array = "Load it with the library that wrote it, and save the array", "array"
    else:
        advice = "If it is a CSV, save its numbers (with skiprows=1 if it has a header)"
        array = f"np.loadtxt({path!r}, delimiter=',', skiprows=0)"
    return f"{advice}:\n  np.save('x.npy', {array})\nand run: make demo FILE=x.npy"


@dataclass
class ExactSums:
    """Of the values that are not NaN. They leave out the infinities, which `others` holds."""

    count: int
    total: Fraction
    squares: Fraction
    others: Array

    @classmethod
    def of(cls, values: Array) -> "ExactSums":
        values = values[~np.isnan(values)]
        is_finite = np.isfinite(values)
        integers = values[is_finite]
        exponents = np.zeros(integers.shape, int)
        if values.dtype.kind == "f":
            # A float is a 53-bit integer times a power of two.
            mantissas, exponents = np.frexp(integers.astype(np.float64))
            integers, exponents = np.ldexp(mantissas, 53).astype(np.int64), exponents - 53
        total = squares = Fraction()
        for exponent in np.unique(exponents).tolist():
            terms = integers[exponents == exponent].tolist()
            total += sum(terms) * Fraction(2) ** exponent
            squares += sum(term * term for term in terms) * Fraction(4) ** exponent
        return cls(values.size, total, squares, values[~is_finite])

    def variance(self) -> Decimal:
        if self.others.size or not self.count:
            return NAN
        return as_decimal(self.squares / self.count - (self.total / self.count) ** 2)

    def norm(self) -> Decimal:
        return Decimal("Infinity") if self.others.size else as_decimal(self.squares).sqrt()


def as_decimal(value: Fraction) -> Decimal:
    """It has 28 digits, and a range far beyond float64's."""
    return Decimal(value.numerator) / value.denominator


def relative_error(found: Any, exact: Decimal) -> float:
    if exact.is_nan() or math.isnan(found):
        return 0 if exact.is_nan() and math.isnan(found) else math.inf
    if found.dtype.kind == "f":
        # Outside the dtype's normal range, no answer is better than the nearest that it holds.
        nearest = found.dtype.type(float(exact))
        if found == nearest and not np.finfo(found.dtype).tiny <= abs(nearest) < math.inf:
            return 0
    if exact == 0 or exact.is_infinite():
        return 0 if float(found) == exact else math.inf
    return float(abs(Decimal(float(found)) / exact - 1))


def timed(call: Callable[[], Any]) -> tuple[Array, float]:
    """The result, and the best of three times in milliseconds."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return np.asarray(result), 1000 * min(times)


def compare(
    name: str, ours: Function, theirs: Function, whole: Any, sample: Any, exact: dict[int, Decimal]
) -> None:
    """Times each library on `whole`, and judges its results for `sample` by the `exact` ones."""
    print(f"\n{name}")
    for library, function in (("axisfold", ours), ("NumPy", theirs)):
        result, milliseconds = timed(partial(function, whole))
        judged = function(sample)
        error = max(relative_error(judged[index], value) for index, value in exact.items())
        shown = " ".join(
            f"{value:.7g}" if result.dtype.kind == "f" else str(value) for value in result.flat[:3]
        )
        more = " ..." if result.size > 3 else ""
        print(f"  {library:9}{milliseconds:10.3f} ms   error {error:7.1e}   {shown}{more}")


def first_terms(x: Array, most: int) -> Array:
    """A view of `x` with at most so many terms for each result."""
    cuts = []
    for size in reversed(x.shape[:-1]):
        cuts.append(slice(most))
        most = max(1, most // size)
    return x[tuple(reversed(cuts))]


def compare_reductions(x: Array, sample: Array, judged: list[int]) -> None:
    axes = tuple(range(x.ndim - 1))
    sums = {index: ExactSums.of(sample[..., index]) for index in judged}
    compare(
        "all: no reading is zero",
        partial(af.all, axis=axes),
        partial(np.all, axis=axes),
        x,
        sample,
        {index: Decimal(0 not in sample[..., index]) for index in judged},
    )
    has_nan = af.anynan(x)
    compare(
        "nanvar" if has_nan else "var",
        partial(af.nanvar if has_nan else af.var, axis=axes),
        partial(np.nanvar if has_nan else np.var, axis=axes),
        x,
        sample,
        {index: each.variance() for index, each in sums.items()},
    )
    compare(
        "norm of the values that are not NaN" if has_nan else "norm",
        lambda x: af.norm(x, axes, where=x == x if has_nan else True),
        lambda x: np.linalg.vector_norm(np.where(x == x, x, 0) if has_nan else x, axis=axes),
        x,
        sample,
        {index: each.norm() for index, each in sums.items()},
    )


def compare_gathering(table: Array) -> None:
    """Eight devices each report the sums of their rows. Those are the input that is judged."""
    name = "sync_batch_norm_gather_stats: the inverse deviation, from 8 devices' float64 sums"
    if af.anynan(table):
        name += "\n(with each channel's mean in place of its NaN, since batch norm takes no gaps)"
        table = np.where(np.isnan(table), np.nan_to_num(af.nanmean(table, 0)), table)
    deviation, mean = af.std_mean(table, 0, dtype=np.float64)
    # Past these limits, a float64 sum of squares keeps few bits of the variance, or overflows.
    is_lost = (abs(mean) > 2**18 * np.hypot(deviation, EPS**0.5)) | (deviation > 1e140)
    if is_lost.any():
        name += "\n(of the standardized values: these would lose their variance in such sums)"
        table = af.standardize(table, 0)
    shares = np.array_split(table.astype(np.float64), 8)
    sums = np.array([share.sum(0) for share in shares])
    squares = np.array([(share**2).sum(0) for share in shares])
    counts = np.array([len(share) for share in shares])
    count, channels = table.shape
    running_mean, running_var = np.zeros(channels), np.ones(channels)

    def gathered(reports: tuple[Array, Array]) -> Array:
        _, invstd = af.sync_batch_norm_gather_stats(
            *reports, counts, running_mean, running_var, momentum=MOMENTUM, eps=EPS
        )
        return invstd

    def formula(reports: tuple[Array, Array]) -> Array:
        mean = reports[0].sum(0) / count
        variance = np.maximum(reports[1].sum(0) / count - mean**2, 0)
        running_mean[:] += MOMENTUM * (mean - running_mean)
        running_var[:] += MOMENTUM * (variance * count / max(count - 1, 1) - running_var)
        return np.asarray(1 / np.sqrt(variance + EPS))

    def exactly(index: int) -> Decimal:
        first, second = ExactSums.of(sums[:, index]), ExactSums.of(squares[:, index])
        variance = ExactSums(count, first.total, second.total, second.others).variance()
        return NAN if variance.is_nan() else 1 / (variance.max(0) + Decimal(EPS)).sqrt()

    reports = sums, squares
    compare(name, gathered, formula, reports, reports, {at: exactly(at) for at in range(channels)})


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="make demo", usage="make demo [FILE=x.npy]", description=__doc__
    )
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="a .npy file of real numbers, as np.save writes it. All axes but the last are "
        "reduced. Without it, the demo generates a year of sensor readings",
    )
    path = parser.parse_args().file
    x = grid_readings() if path is None else load(path)
    x = x.reshape(-1, 1) if x.ndim < 2 else x

    sample = first_terms(x, SAMPLE_ELEMENTS)
    results = x.shape[-1]
    terms = sample.size // results
    how_many = min(results, SAMPLE_RESULTS, SAMPLE_ELEMENTS // terms)
    judged = [each * results // how_many for each in range(how_many)]
    print(f"{x.dtype} array of shape {x.shape}, with a result for each index of the last axis.")
    print(
        f"Errors are relative, against exact arithmetic on {how_many} of the {results} results, "
        f"over {'all' if sample.size == x.size else 'the first'} {terms} terms of each."
    )
    print(f"Threads: {af.get_num_threads()}.")
    compare_reductions(x, sample, judged)
    compare_gathering(sample[..., judged].reshape(terms, how_many))


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's, for a slice of NaN alone.
    with np.errstate(all="ignore"):
        main()

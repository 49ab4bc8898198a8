"""What a second operand costs: `var` about a mean for each element, over reading both tensors."""

from dataclasses import replace
from functools import partial

import numpy as np
from contenders import Array, Call
from tables import table
from timing import Arena, Contender
from tqdm import tqdm
from workloads import Workload

# The dtype and the view of the mean, beside row-major float32.
MEANS = [
    ("float32", "contiguous"),
    ("bool", "contiguous"),
    ("uint8", "contiguous"),
    ("float16", "contiguous"),
    ("float64", "contiguous"),
    ("float32", "reversed"),
    ("float32", "every-second"),
    ("float32", "transposed"),
]
SHAPES = {
    "Rows": ((4000, 4200), (1,)),
    "Columns": ((4000, 4200), (0,)),
    "Short rows": ((1_400_000, 12), (1,)),
    "A few columns": ((1_400_000, 12), (0,)),
}


def _var_about(dtype: str, view: str, work: Workload, x: Array) -> Call:
    import axisfold as af

    mean = replace(work, dtype=dtype, view=view).make()
    wanted = np.square(x - mean.astype("f8")).mean(work.axes)
    np.testing.assert_allclose(af.var(x, work.axes, mean=mean), wanted, rtol=2**-23)
    return lambda: af.var(x, work.axes, mean=mean)


def _read_both(dtype: str, view: str, work: Workload, x: Array) -> Call:
    from floor import reader

    first, second = (
        reader(x, work.output_bytes),
        reader(replace(work, dtype=dtype, view=view).make()),
    )
    return lambda: (first(), second())


def run() -> str:
    works = [Workload("var", "float32", *shape) for shape in SHAPES.values()]
    rows = []
    for dtype, view in tqdm(MEANS, "operands", leave=False):
        field = {
            "axisfold": Contender(partial(_var_about, dtype, view)),
            "floor": Contender(partial(_read_both, dtype, view)),
        }
        with Arena(field) as arena:
            times = [arena.time(work, field) for work in works]
        rows.append([f"{dtype}, {view}", *(f"{t['axisfold'] / t['floor']:.2f}x" for t in times)])
    return table(["The mean", *SHAPES], rows)

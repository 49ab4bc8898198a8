"""Measures errors against exact arithmetic, and rewrites the tables in docs/benchmarks.md."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hard_cases
import jax
import numpy as np
import reference
import torch
from numpy.typing import NDArray
from tables import replace_block, table

import axisfold as af

Array = NDArray[Any]


def cases() -> list[tuple[str, str, Array]]:
    """Each is reduced over axis 0."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((500_000, 2))
    outlier = 0.1 + 1e-3 * noise[:, 0]
    outlier[0] = 1e6
    return [
        ("var", "normal, [500000, 2]", noise.astype("f4")),
        ("var", "mean 1e5, deviation 5, [500000, 2]", (1e5 + 5 * noise).astype("f4")),
        ("var", "an outlier first, [500000]", outlier.astype("f4")),
        ("var", "2^24 - {1, 2, 2}", (2**24 - np.array([1, 2, 2])).astype("f4")),
        ("var", "normal, [500000, 2]", noise),
        ("var", "mean 1e12, deviation 1, [500000, 2]", 1e12 + noise),
        ("var", "2^52 + {0, 1, 1}", 2.0**52 + np.array([0, 1, 1])),
        ("var", "mean 100, deviation 2, [500000, 2]", (100 + 2 * noise).astype("f2")),
        ("std", "±3e25", np.array([-3e25, 3e25], "f4")),
        ("std", "±3e200", np.array([-3e200, 3e200])),
        ("norm", "0.3 throughout, [1000000]", np.full(10**6, 0.3, "f4")),
        ("norm", "5e-25 and 12e-25", np.array([5e-25, 12e-25], "f4")),
        ("norm", "normal, [500000, 2]", noise),
        ("mean", "mean 1e5, deviation 5, [500000, 2]", (1e5 + 5 * noise).astype("f4")),
        ("sum", "sin(0), sin(1), ..., [1000000]", np.sin(np.arange(10**6)).astype("f4")),
    ]


def numpy_like(space: Any) -> Callable[[str, Array], Any]:
    return lambda op, x: getattr(space.linalg if op == "norm" else space, op)(x, axis=0)


def with_torch(op: str, x: Array) -> Any:
    function = torch.linalg.vector_norm if op == "norm" else getattr(torch, op)
    return function(torch.from_numpy(x), dim=0, **{"correction": 0} if op in ("var", "std") else {})


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    warnings.simplefilter("ignore", RuntimeWarning)
    libraries: dict[str, Callable[[str, Array], Any]] = {
        "axisfold": lambda op, x: getattr(af, op)(x, 0),
        f"NumPy {np.__version__}": numpy_like(np),
        f"PyTorch {torch.__version__.split('+')[0]}": with_torch,
        f"JAX {jax.__version__}": numpy_like(jax.numpy),
    }
    rows = []
    for op, description, x in cases():
        wanted = [reference.exact(op, values) for values in reference.slices(x, 0)]
        cells = [f"`{op}`", str(x.dtype), description]
        for run in libraries.values():
            found = np.asarray(run(op, x), "f8").ravel().tolist()
            errors = (
                reference.error_in_ulp(a, b, x.dtype) for a, b in zip(found, wanted, strict=True)
            )
            error = float(max(errors)) if all(map(math.isfinite, found)) else math.inf
            cells.append(
                "not finite"
                if error == math.inf
                else f"{error:.2f}"
                if error < 10
                else f"{error:.3g}"
            )
        rows.append(cells)
    tables = {
        "errors": table(["Call", "dtype", "Input", *libraries], rows),
        "hard": hard_cases.run(),
    }
    for name, text in tables.items():
        print(text, end="\n\n")
        replace_block(Path(__file__).parents[1] / "docs" / "benchmarks.md", name, text)


if __name__ == "__main__":
    main()

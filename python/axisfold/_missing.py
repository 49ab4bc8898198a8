"""Missing values for windows and groups, which take no selection but skip NaN.

Floats get NaN in their place, and so do integers that float64 holds exactly. Larger integers are
shifted, split into halves or left out by their labels, so that none is rounded.
"""

from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Array
from axisfold._inputs.source import EXACT_LIMIT, Axes, Block

_FLOAT64 = np.dtype(np.float64)


def blanked(result: Any, x: Block) -> Any:
    """A result in the shape of `x`, with NaN where `x` is missing."""
    if x.present is None:
        return result
    if not isinstance(result, np.ndarray):
        return result if x.present else type(result)(np.nan)
    np.copyto(result, result.dtype.type(np.nan), where=~x.present)
    return result


def _is_integer(x: Block) -> bool:
    return x.dtype.kind in "biu"


def _with_nan(x: Block) -> Array:
    if x.dtype.kind in "mMOSU":  # The engine names the dtype that it refuses.
        return x.values
    return (x.astype(_FLOAT64) if _is_integer(x) else x).filled(np.nan)


def _refuse_rounding(name: str, low: int, high: int) -> None:
    raise ValueError(
        f"x has missing values, and integers from {low} to {high}, which {name} would have to "
        "round: convert x to float64 first"
    )


def move_with_missing(
    name: str, options: tuple[Any, ...], x: Block, out: Array | None = None
) -> Array:
    """`options` are the window, `min_count`, the axis, `center` and the correction."""

    def move(name: str, values: Array, out: Array | None = None) -> Array:
        return _core.move(name, values, *options, out)  # type: ignore[call-arg]

    if x.present is None:
        return move(name, x.values, out)
    # Rounding keeps the order, and changes no count.
    if name in ("move_min", "move_max", "move_count") or x.fits_float64():
        return move(name, _with_nan(x), out)
    if x.present.all():
        return move(name, x.values, out)
    if name in ("move_var", "move_std"):
        low, high = x.extent()
        if high - low > EXACT_LIMIT:
            _refuse_rounding(name, low, high)
        return move(name, _with_nan(Block(x.values - x.dtype.type(low), x.present)), out)
    # float64 holds each half of a 64-bit integer, and the sum of a window of halves.
    halves = (x.values >> 32 << 32, x.values & 0xFFFFFFFF)
    upper, lower = (move("move_sum", _with_nan(Block(half, x.present))) for half in halves)
    result = upper + lower
    if name == "move_mean":
        window, _, *rest = options
        result /= _core.move("move_count", _with_nan(x), window, None, *rest, None)  # type: ignore[call-arg]
    return result if out is None else _core.reduce("max", result, (), False, out, None, 0.0, None)


def known_labels(labels: Block) -> Array:
    """A missing label becomes -1, which belongs to no group."""
    if labels.present is None or labels.dtype.kind not in "iu":
        return labels.values
    if labels.dtype.kind == "u":
        if (largest := labels.extent()[1]) >= 2**63:
            raise ValueError(f"labels holds {largest}, but a label must be below 2^63")
        labels = labels.astype(np.dtype(np.int64))
    return labels.filled(-1)


def needs_own_labels(name: str, x: Block) -> bool:
    """Whether nothing can stand for the missing values, so that labels must leave them out."""
    is_spread_or_mean = name in ("group_nanmean", "group_nanvar", "group_nanstd")
    return x.present is not None and is_spread_or_mean and not x.fits_float64()


def for_groups(name: str, x: Block, labels: Array, axes: Axes) -> tuple[Array, Array]:
    """Values and labels that give the result of `x` without its missing values."""
    if x.present is None:
        return x.values, labels
    if name == "group_nansum" and _is_integer(x):
        return x.filled(0), labels
    if not needs_own_labels(name, x):
        return _with_nan(x), labels
    kept = [a for a in range(x.ndim) if a not in axes]
    present = x.present.transpose(*kept, *axes).reshape(-1, *labels.shape)
    if (present != present[0]).any():  # One label serves every index of the kept axes.
        _refuse_rounding(name, *x.extent())
    return x.values, known_labels(Block(labels, present[0]))

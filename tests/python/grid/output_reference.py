"""Holds one output to the exact reference of the plain call on the elements that it covers."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from decay_reference import Fading, assert_decayed
from higher_moment_reference import CORRECTED_ABOVE, assert_moment
from order_reference import assert_ordered, exact_rank, is_ordered, ordered_dtype
from pair_reference import PAIRED, assert_paired
from product_reference import assert_product, exact_product
from reference import (
    EXTREMES,
    INDICES,
    LOGIC,
    assert_contract,
    fits,
    is_float,
    result_dtype,
    slices,
)
from score_reference import SCORES, assert_score

# What reference.py calls each statistic, in its form that does not skip NaN.
_BY_STATISTIC = {
    "count": "nancount",
    "sum": "sum",
    "product": "prod",
    "mean": "mean",
    "variance": "var",
    "deviation": "std",
    "norm": "norm",
    "least": "min",
    "greatest": "max",
    "first": "first",
    "last": "last",
}
ENDS = ["first", "last"]
# For these, only the operator says what is tested or looked for.
_TRUTHS = [*LOGIC, "all_between"]
_BY_OPERATOR = {"every": _TRUTHS, "some": _TRUTHS, "index": INDICES}
# What these give where an element is missing.
_BESIDE_A_GAP = {"anynan": True, "all_finite": False, "all_between": False}


def reference_name(row, statistic):
    """Raises for a statistic that has no exact reference yet."""
    if statistic in (*CORRECTED_ABOVE, *SCORES, *PAIRED):
        return statistic
    if row.name in _BY_OPERATOR.get(statistic, ()):
        return row.name
    assert statistic in _BY_STATISTIC, f"the {statistic} of {row.name} has no exact reference"
    name = _BY_STATISTIC[statistic]
    return f"nan{name}" if row.skips_nan and statistic not in ("count", *ENDS) else name


def wanted_dtype(name, x_dtype, options, has_weights):
    if "dtype" in options:
        return options["dtype"]
    if is_ordered(name):
        return ordered_dtype(name, x_dtype, options, has_weights)
    if name in ENDS:
        return x_dtype
    name = name.replace("prod", "sum")
    is_promoted = name.endswith("sum") and (has_weights or options.get("min_count", 0) > 0)
    return result_dtype(name, np.dtype("f8") if is_promoted and not is_float(x_dtype) else x_dtype)


def may_lack_a_value(name, dtype):
    """Whether it is an integer result that can be masked or filled."""
    return not is_float(dtype) and not _always_has_a_value(name)


def _always_has_a_value(name):
    return name in (*_TRUTHS, "nancount", "pairs") or name.startswith(("clipped", "frequency"))


@dataclass
class Output:
    """Its elements and operands, each with one axis."""

    indices: np.ndarray  # Of the elements, as `argmin` counts them.
    min_count: int  # That of the extent.
    x: np.ndarray
    present: np.ndarray
    where: np.ndarray
    weights: np.ndarray | None = None
    mean: np.ndarray | None = None
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    decay: Fading | None = None
    partner: np.ndarray | None = None
    is_swapped: bool = False
    own: float | None = None  # The element at which the output stands. NaN if that is missing.
    own_index: int | None = None  # None if `where` leaves that element out.

    def __post_init__(self):
        self.selected = self.present & self.where
        with np.errstate(invalid="ignore"):
            if self.weights is not None:
                self.selected &= self.weights != 0
            self.numbers = self.selected & (self.x == self.x)
            if self.partner is not None:
                self.numbers &= self.partner == self.partner

    def is_short(self, name, options):
        """Whether it has no value: NaN as a float, and masked or filled as an integer."""
        if _always_has_a_value(name):
            return False
        if self.numbers.sum() < self.min_count:
            return True
        if name.startswith("quantile") and (self.selected != self.numbers).any():
            return True
        if name in ENDS or is_ordered(name):
            return not self.numbers.any()
        needs_a_term = name in INDICES or (name in EXTREMES and "initial" not in options)
        return needs_a_term and not (self.numbers if "nan" in name else self.selected).any()

    def overflows(self, name, dtype):
        if not name.endswith(("sum", "prod")) or is_float(dtype) or self.is_short(name, {}):
            return False
        total = sum if name.endswith("sum") else exact_product
        return not fits(total(slices(self.x[self.selected], None)[0]), dtype)

    def check(self, name, found, is_masked, options):
        """`found` is an array of one element, and `options` are the call's numbers."""
        if self.is_short(name, options):
            if is_float(found.dtype):
                assert math.isnan(found[0]), f"{found[0]}, from too few terms"
            else:
                is_filled = "fill" in options and found[0] == options["fill"]
                assert is_masked or is_filled, f"{found[0]}, from too few terms"
            return
        assert not is_masked, "it is masked, but has terms enough"
        if name in _BESIDE_A_GAP and (self.where & ~self.present).any():
            assert found[0] == _BESIDE_A_GAP[name], "it overlooks a missing element"
            return
        if name in ENDS:
            wanted = self.x[self.numbers][[0 if name == "first" else -1]]
            assert repr(slices(found, None)) == repr(slices(wanted, None))
            return
        if is_ordered(name):
            self._check_ordered(name, found, options)
            return
        if name in PAIRED:
            x, y = (self.partner, self.x) if self.is_swapped else (self.x, self.partner)
            correction = options.get("correction", 1)
            assert_paired(name, found, x, y, self.numbers, self.weights, self.decay, correction)
            return
        if name in SCORES:
            assert_score(name, found, self.own, self.x, self.numbers, self.decay, options)
            return
        if name.endswith("prod"):
            terms = self.x[self.numbers if "nan" in name else self.selected]
            assert_product(found, terms, options.get("min_count", 0))
            return
        if self.decay is not None:
            terms = self.numbers if "nan" in name else self.selected
            assert_decayed(name, found, self.x, terms, self.decay, options.get("correction", 0))
            return
        if name in INDICES:
            assert found[0] in self.indices, f"the index {found[0]} lies outside the extent"
            found = np.searchsorted(self.indices, found)
        known = {"dtype": found.dtype, "mask": self.selected, "weights": self.weights}
        if name in CORRECTED_ABOVE:
            bias = options.get("bias", True)
            if bias or not 0 < abs(self._share_above(CORRECTED_ABOVE[name], True)) < 2**-15:
                assert_moment(name, found, self.x, bias=bias, **known)
            return
        known |= {key: options[key] for key in options.keys() & {"initial", "min_count", "ord"}}
        if name.endswith(("var", "std")):
            known["correction"] = options.get("correction", 0)
            left = self._share_above(known["correction"], "nan" in name)
            if 2**-17 < left < 2**-15:  # The weights' rounding decides whether anything is left.
                return
            if 0 < left <= 2**-17:  # That counts as nothing.
                known["correction"] = self._total_weight("nan" in name)
        if self.low is not None:
            known["bounds"] = [slices(bound, None)[0] for bound in (self.low, self.high)]
        assert_contract(name, found, self.x, mean=self.mean, **known)

    def _check_ordered(self, name, found, options):
        (result,), terms = slices(found, None)[0], slices(self.x[self.numbers], None)[0]
        if name != "rank":
            weights = None if self.weights is None else slices(self.weights[self.numbers], None)[0]
            assert_ordered(name, result, found.dtype, terms, weights, options)
        elif self.own_index is None or self.own != self.own:
            assert math.isnan(result)
        else:
            earlier = int((self.indices[self.numbers] < self.own_index).sum())
            terms += [self.own] * (self.own_index not in self.indices)
            assert result == exact_rank(terms, self.own, earlier, options["method"], options["pct"])

    def _total_weight(self, skips_nan):
        weights = self.weights[self.numbers if skips_nan else self.selected]
        return sum(map(Fraction, slices(weights, None)[0]))

    def _share_above(self, count, skips_nan):
        """The share of the weights' sum that exceeds `count`. A plain count is never in doubt."""
        total = self._total_weight(skips_nan) if self.weights is not None and count else 0
        return 1 - Fraction(count) / total if total else 1

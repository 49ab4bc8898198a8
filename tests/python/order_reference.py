"""Ranks, robust statistics and histograms of a list of numbers, in exact arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
from quantile_reference import PICKING, assert_quantile
from reference import error_in_ulp, is_float, root, ulp

MAD_TO_STD = Fraction(1.482602218505602)


def result_names(row, options):
    """A name for each result, and for each level or bin of one."""
    if "q" in options:
        return [f"{row.name} {level}" for level in np.atleast_1d(options["q"]).tolist()]
    if "bins" in options:
        return [f"frequency {i}" for i in range(len(options["bins"]) - 1)]
    return [f"clipped {each}" for each in row.results] if len(row.results) > 1 else [row.name]


def is_ordered(name):
    return " " in name or name in ("rank", "mad")


def ordered_dtype(name, x_dtype, options, has_weights):
    if name == "clipped count" or (name.startswith("frequency") and not has_weights):
        return np.dtype("i8")
    if name == "rank" or name.startswith("frequency"):
        return np.dtype("f8")
    picks = "quantile" in name and options["method"] in PICKING
    return x_dtype if picks or is_float(x_dtype) else np.dtype("f8")


def exact_rank(terms, own, earlier, method, pct):
    """`terms` holds the element `own`, after so many `earlier` ones."""
    less = sum(each < own for each in terms)
    equal = terms.count(own)
    rank = {
        "min": less + 1,
        "max": less + equal,
        "average": Fraction(2 * less + equal + 1, 2),
        "dense": len({each for each in terms if each <= own}),
        "ordinal": less + terms[:earlier].count(own) + 1,
    }[method]
    return float(Fraction(rank, len({*terms} if method == "dense" else terms)) if pct else rank)


def weighted_quantile(terms, weights, q):
    pairs = sorted(zip(terms, map(Fraction, weights), strict=True))
    sums = list(itertools.accumulate(weight for _, weight in pairs))
    return next(x for (x, _), s in zip(pairs, sums, strict=True) if float(s / sums[-1]) >= q)


def exact_median(terms):
    ordered = sorted(terms)
    low, high = ordered[(len(terms) - 1) // 2], ordered[len(terms) // 2]
    are_finite = abs(low) != math.inf != abs(high)
    return (Fraction(low) + Fraction(high)) / 2 if are_finite else math.inf


def exact_mad(terms):
    if not terms or (center := exact_median(terms)) == math.inf:
        return math.nan
    return exact_median([math.inf if math.isinf(x) else abs(Fraction(x) - center) for x in terms])


def mean_and_std(terms):
    mean = sum(terms) / len(terms)
    return mean, root(sum((each - mean) ** 2 for each in terms) / len(terms))


def exact_clipping(terms, sigma, max_iters, spread):
    """The results, and the error that the limits may have. None if a term is that near to one."""
    kept = finite = [Fraction(each) for each in terms if not math.isinf(each)]
    found, doubt = dict.fromkeys(["mean", "median", "deviation", "low", "high"], math.nan), 0
    sigmas = [*map(Fraction, sigma if isinstance(sigma, tuple) else (sigma, sigma))]
    origin = exact_median(finite) if finite and isinstance(terms[0], int) else 0
    for _ in itertools.islice(itertools.count(), max_iters if finite else 0):
        center = exact_median(kept)
        width = mean_and_std(kept)[1] if spread == "std" else MAD_TO_STD * exact_mad(kept)
        low, high = center - sigmas[0] * width, center + sigmas[1] * width
        size = abs(center) if max(map(abs, finite)) < 2**31 else abs(center - origin)
        doubt = max(sigmas) * width / 2**44 + size / 2**50 + Fraction(1, 2**1070)
        if width and any(abs(each - limit) <= doubt for each in finite for limit in (low, high)):
            return None
        found |= {"low": low, "high": high}
        before, kept = len(kept), [each for each in kept if low <= each <= high]
        if len(kept) in (0, before):
            break
    if kept := [each for each in finite if found["low"] <= each <= found["high"]]:
        found["mean"], found["deviation"] = mean_and_std(kept)
        found["median"] = exact_median(kept)
    return found | {"count": len(kept)}, doubt


def assert_near(result, wanted, dtype, ulps, slack=0):
    if isinstance(wanted, float):
        assert repr(result) == repr(wanted)
    else:
        error = error_in_ulp(result, wanted, dtype)
        assert error <= ulps + slack / ulp(wanted, dtype), f"{result} is not {float(wanted)}"


def assert_ordered(name, result, dtype, terms, weights, options):
    """For all but ranks. `terms` are not NaN, and `weights` is None or has one for each."""
    kind, _, which = name.partition(" ")
    if kind == "mad":
        assert_near(result, exact_mad(terms), dtype, 3 if dtype.itemsize == 8 else 1)
    elif kind == "frequency":
        edges, at = options["bins"].tolist(), int(which)
        is_last = at + 2 == len(edges)
        inside = [edges[at] <= x < edges[at + 1] or (is_last and x == edges[-1]) for x in terms]
        total = sum(map(Fraction, itertools.compress(weights or [1] * len(terms), inside)))
        assert result == total if weights is None else error_in_ulp(result, total, dtype) <= 1
    elif kind == "clipped":
        given = options["sigma"], options["max_iters"], options["spread"]
        if (clipped := exact_clipping(terms, *given)) is None:
            return
        found, doubt = clipped
        if which == "count":
            assert result == found["count"]
            return
        slack = doubt if which in ("low", "high") else 0
        if found["count"] and which in ("mean", "deviation"):
            slack = found["deviation"] / 2**46
        if terms and isinstance(terms[0], int):  # They count from one of the middle.
            finite = [each for each in terms if found["low"] <= each <= found["high"]]
            slack += (
                Fraction(max(map(abs, finite), default=0) + abs(exact_median(terms)))
                / 2**51
                * (which != "deviation")
            )
        assert_near(result, found[which], dtype, 2, slack)
    elif weights is None:
        assert_quantile(result, sorted(terms), float(which), options["method"], dtype, name)
    else:
        assert result == weighted_quantile(terms, weights, float(which))

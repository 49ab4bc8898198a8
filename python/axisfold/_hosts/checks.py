"""How a call is declined, and the facts about a host or an array on which that often depends.

A refusal is a NotImplementedError. `.af` shows it to the user, and `accelerate` hands the call back
to the host, with the message as the reason in its report.
"""

import math
import re
from typing import Any

import axisfold as af

# NumPy's methods of quantiles that never interpolate, and so keep the dtype.
PICKING_METHODS = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def need(condition: object, reason: str) -> None:
    if not condition:
        raise NotImplementedError(reason)


def refuse_if(condition: object, reason: str) -> None:
    if condition:
        raise NotImplementedError(reason)


def has_infinity(values: Any) -> bool:
    return values.dtype.kind == "f" and any(map(math.isinf, af.nanminmax(values)))


def refuse_infinities(values: Any) -> None:
    refuse_if(has_infinity(values), "it holds an infinity")


def release_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))

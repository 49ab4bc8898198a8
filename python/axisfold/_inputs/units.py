"""Physical units. axisfold converts none, which would round: those of one call must agree."""

from typing import Any

from axisfold._arrays import Array

# The power of x's unit that a statistic has. Any other is a pure number.
_POWERS = dict.fromkeys(["sum", "mean", "norm", "deviation", "least", "greatest"], 1) | {
    "variance": 2
}


def unit_of(array: Array) -> Any:
    """That of a subclass of ndarray, or None. astropy calls it `unit`, and others `units`."""
    for attribute in ("unit", "units"):
        unit = getattr(array, attribute, None)
        if hasattr(unit, "__pow__") and array.dtype.names is None:
            return unit
    return None


def _text(unit: Any) -> str:
    return f"'{unit}'"


def common_unit(units: dict[str, Any]) -> Any:
    """The unit that the named arrays share. One that has None is taken to be in it."""
    first, common = "", None
    for name, unit in units.items():
        if common is None:
            first, common = name, unit
        elif unit is not None and unit != common:
            raise ValueError(
                f"{name} is in {_text(unit)}, but {first} is in {_text(common)}: "
                f"pass {name}.to({_text(common)})"
            )
    return common


def check_pure_number(name: str, unit: Any) -> None:
    if unit is not None and unit != unit**0:
        raise ValueError(f"{name} is in {_text(unit)}, but must be a pure number")


def check_out_unit(out: Array, statistic: str, unit: Any, weights_unit: Any = None) -> None:
    found = unit_of(out)
    power = _POWERS.get(statistic, 0)
    if power == 0:
        return check_pure_number("out", found)
    if found is None or unit is None:
        return None
    wanted = unit if power == 1 else unit**power
    if statistic == "sum" and weights_unit is not None:
        wanted = wanted * weights_unit
    if found != wanted:
        raise ValueError(
            f"out is in {_text(found)}, but the result is in {_text(wanted)}: "
            "pass an out in that unit"
        )
    return None

"""Physical units. A quantity gives a quantity, and the units of one call must agree.

A source's unit is None for bare numbers, a `Note`, or else that of a quantity of astropy, pint or
the like. axisfold converts no unit into another, since that would round.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axisfold import _core
from axisfold._arrays import Array, derives_from
from axisfold._inputs.source import Block, Source

_STATISTICS = _core.statistics()
# The statistics that depend on where a unit's zero lies, such as a sum.
_FROM_ZERO = {
    name for row in _core.operators().values() if row.needs_origin for name in row.results
}


@dataclass(frozen=True)
class Note:
    """A unit that is noted beside bare numbers, as on astropy's columns, or a time zone.

    It must agree with another unit. But a bare number is taken to be in it, and results are bare.
    """

    unit: Any


_IN_UTC, _WITHOUT_ZONE = Note("a time zone"), Note("no time zone")


def zone_note(has_zone: bool) -> Note:
    """Dates with a zone are read in UTC, so all zones agree."""
    return _IN_UTC if has_zone else _WITHOUT_ZONE


def noted(unit: Any) -> Note | None:
    return None if unit is None else Note(unit)


def unit_of(array: Any) -> Any:
    """astropy calls it `unit`, and others `units`. Only a quantity's arithmetic heeds it."""
    for attribute in ("unit", "units"):
        unit = getattr(array, attribute, None)
        if hasattr(unit, "__pow__") and getattr(array.dtype, "names", None) is None:
            return Note(unit) if derives_from(type(array), "astropy.table.Column") else unit
    return None


def is_quantity(unit: Any) -> bool:
    return unit is not None and not isinstance(unit, Note)


def _bare(unit: Any) -> Any:
    return unit.unit if isinstance(unit, Note) else unit


def _is_pure(unit: Any) -> bool:
    return not is_quantity(unit) or bool(unit == unit**0)


def _library(unit: Any) -> str:
    return type(unit).__module__.partition(".")[0]


def _are_equal(unit: Any, other: Any) -> bool:
    """pint compares no units of two registries, and a pickle comes back in another."""
    return str(unit) == str(other) if _library(unit) == "pint" else bool(unit == other)


def check_same_unit(name: str, unit: Any, other_name: str, other: Any) -> None:
    if unit is None or other is None:
        if _is_pure(unit) and _is_pure(other):
            return
        bare, owner = (name, other_name) if unit is None else (other_name, name)
        found = other if unit is None else unit
        raise ValueError(
            f"{bare} has no unit, but {owner} is in '{found}': give both a unit, or neither"
        )
    if _are_equal(_bare(unit), _bare(other)):
        return
    if differ_by_column(unit) or differ_by_column(other):
        raise ValueError(
            f"{name} is in {_bare(unit)}, but {other_name} is in {_bare(other)}, column by column: "
            "pass the columns apart"
        )
    if isinstance(_bare(unit), str):
        raise TypeError(
            f"{name} has {unit.unit}, but {other_name} has {_bare(other)}: give both one, as "
            "tz_localize does"
        )
    wanted = f"'{_bare(other)}'"
    raise ValueError(
        f"{name} is in '{_bare(unit)}', but {other_name} is in {wanted}: pass {name}.to({wanted})"
    )


def in_unit(unit: Any, owner: str, operand: Source, name: str) -> Source:
    """An operand that is compared with numbers in `unit`, as such numbers.

    Beside a quantity, a bare number means what its library takes it to mean: a pure number, so
    that 1 is 100 percent. Zero, the infinities and NaN are the same in any unit without an offset.
    """
    found = operand.unit
    if (unit is None) != (found is None) and not (_is_pure(unit) and _is_pure(found)):
        block, pure = operand.whole(), (found if unit is None else unit) ** 0
        values = block.filled(0)
        try:
            given = with_unit(values, pure if found is None else found)
            converted = _magnitude(given.to(pure if unit is None else unit))
        except Exception:  # Each library has an error of its own for this.
            converted = None
        if converted is not None and found is None and name in ("low", "high"):
            converted = _widest_bound(converted, values, unit, outwards=-1 if name == "low" else 1)
        if converted is not None:
            return Block(converted, block.present, unit)
        fits_any_unit = block.dtype.kind in "biufc" and not values[np.isfinite(values)].any()
        if found is None and fits_any_unit and not _has_offset(unit):
            return Block(values, block.present, unit)
    check_same_unit(name, found, owner, unit)
    return operand


def _widest_bound(bound: Array, given: Array, unit: Any, outwards: int) -> Array:
    """Converting 0.07 gives 7.000000000000001 percent, yet 7 percent convert to 0.07 and pass."""
    for _ in range(2):
        wider = np.asarray(np.nextafter(bound, outwards * np.inf))
        still_passes = outwards * _magnitude(with_unit(wider, unit).to(unit**0)) <= outwards * given
        bound = np.where(still_passes & (given != 0) & np.isfinite(given), wider, bound)
    return bound


def unit_of_columns(units: Sequence[tuple[Any, Any]], name: str) -> Any:
    """The unit of a table. Each of `units` comes with its column's label."""
    found = [(label, unit) for label, unit in units if is_quantity(unit) or _is_zone(unit)]
    for label, unit in units if found else ():
        if unit != found[0][1] and not (unit is None and _is_zone(found[0][1])):
            raise ValueError(
                f"the columns {found[0][0]!r} and {label!r} of {name} differ in their unit or "
                "time zone, and a result has only one: pass them apart"
            )
    if found:
        return found[0][1]
    notes = [unit for _, unit in units if unit is not None]
    if all(note == notes[0] for note in notes):
        return notes[0] if notes else None
    return Note(tuple("" if unit is None else str(unit.unit) for _, unit in units))


def differ_by_column(unit: Any) -> bool:
    return isinstance(unit, Note) and isinstance(unit.unit, tuple)


def _is_zone(unit: Any) -> bool:
    return isinstance(unit, Note) and isinstance(unit.unit, str)


def check_pure_number(name: str, unit: Any) -> None:
    if not _is_pure(unit):
        raise ValueError(f"{name} is in '{unit}', but must be a pure number")


def result_unit(statistic: str, unit: Any, weights_unit: Any = None) -> Any:
    """Raises if the statistic has no meaning in the unit of x."""
    kind, degree = _STATISTICS[statistic].kind, _STATISTICS[statistic].degree
    if kind == "total" and weights_unit is not None:
        return _product(result_unit(statistic, unit), weights_unit)
    is_spread = kind == "real" and statistic not in _FROM_ZERO
    if degree == 0 or not is_quantity(unit):
        return unit if degree == 1 and not is_spread else None
    if statistic in _FROM_ZERO and _has_offset(unit):
        raise TypeError(
            f"x is in '{unit}', whose zero is arbitrary, so its {statistic} means nothing: "
            "convert x to an absolute unit first"
        )
    base = _unit_of_difference(unit) if is_spread else unit
    if _is_pure(base) and not _is_pure(unit):  # A difference of pint's decibels is a ratio.
        raise TypeError(
            f"x is in '{unit}', whose differences have no unit: convert x to an absolute unit"
        )
    return base if degree == 1 else base**degree


def unit_of_pairs(statistic: str, x: Any, y: Any) -> Any:
    """The unit of a statistic of two variables, which are in the units `x` and `y`."""
    if statistic in ("correlation", "pairs"):
        return None
    if statistic == "intercept":
        return y
    x, y = (result_unit("deviation", each) for each in (x, y))
    return _product(x if x is None or statistic == "covariance" else x**-1, y, "x and y")


def _product(unit: Any, other: Any, names: str = "x and weights") -> Any:
    if unit is None or not (is_quantity(unit) or is_quantity(other)):
        return other if is_quantity(other) else None
    if other is None:
        return unit
    if _library(_bare(unit)) != _library(_bare(other)):
        raise TypeError(f"{names} have units of two libraries: give both those of one")
    return _bare(unit) * _bare(other)


def _unit_of_difference(unit: Any) -> Any:
    """It differs from `unit` for pint's degrees Celsius, and for astropy's magnitudes."""
    one = with_unit(np.ones(()), unit)
    return unit_of(one - one)


def _has_offset(unit: Any) -> bool:
    return bool(_unit_of_difference(unit) != unit)


def with_unit(values: Any, unit: Any) -> Any:
    """The values as a quantity of the unit's own library. None or a `Note` leaves them bare."""
    if not is_quantity(unit):
        return values
    library, kind = _library(unit), type(1 * unit)
    if library != "astropy":
        return kind(values, unit) if library == "pint" else values * unit
    # Without the dtype, astropy would make floats of integers.
    numbers = np.asarray(values)
    quantity = kind(numbers, unit, dtype=numbers.dtype, copy=False)
    if not hasattr(values, "mask"):
        return quantity
    from astropy.utils.masked import Masked

    return Masked(quantity, values.mask)


def _magnitude(quantity: Any) -> Array:
    return np.asarray(getattr(quantity, "magnitude", quantity))


def as_writable(out: Any, name: str, unit: Any) -> Array:
    """A plain array over the memory of `out`, which is to receive numbers in `unit`."""
    array = getattr(out, "magnitude", out)
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(out).__name__}")
    if hasattr(array, "mask"):
        raise TypeError(f"{name} is or holds a masked array, whose mask would not fit the result")
    found = None if type(out) is np.ndarray else unit_of(out)
    agree = _bare(found) == _bare(unit) if found is not None and unit is not None else None
    if not (_is_pure(found) and _is_pure(unit) if agree is None else agree):
        has = "has no unit" if found is None else f"is in '{_bare(found)}'"
        needs = "has no unit" if unit is None else f"is in '{_bare(unit)}'"
        raise ValueError(f"{name} {has}, but the result {needs}: give {name} the same")
    return array.view(np.ndarray)

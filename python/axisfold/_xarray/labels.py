"""Dimensions, variables and attributes, as the accessor's parts all need them."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from types import EllipsisType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeVar

import xarray as xr

from axisfold._hosts.checks import release_of

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)
Dims: TypeAlias = str | Collection[Hashable] | EllipsisType | None

# The attributes by which readers of netCDF mask, unpack or interpret a variable's values.
RANGE_ATTRS = frozenset(
    {"valid_range", "valid_min", "valid_max", "actual_range", "missing_value", "_FillValue"}
    | {"scale_factor", "add_offset", "_Unsigned", "flag_values", "flag_masks", "flag_meanings"}
)
# With those that say what quantity it is.
QUANTITY_ATTRS = RANGE_ATTRS | {"units", "unit", "units_metadata", "standard_name", "calendar"}


# xarray's year and month, for the few rules that it has changed.
RELEASE = release_of(xr.__version__)[:2]


class NoFallback:
    """Says so when a method of xarray's has no counterpart here."""

    if not TYPE_CHECKING:  # Or a checker would take every name for a method.

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(
                f"axisfold's {type(self).__name__} has no {name!r}: "
                "if xarray has it, leave out .af to call xarray's own"
            )


def listed(
    dim: Dims | Hashable | Iterable[Hashable], present: Iterable[Hashable]
) -> list[Hashable]:
    """The dimensions that `dim` names. None and `...` name all that are present."""
    present = list(present)
    if dim is None or dim is ...:
        return present
    dims = list(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else [dim]
    if missing := [each for each in dims if each not in present]:
        raise ValueError(f"dimensions {missing} are not among those of the data, {present}")
    return list(dict.fromkeys(dims))


def either(
    mapping: Mapping[Any, Any] | None, keywords: Mapping[str, Any], method: str
) -> Mapping[Any, Any]:
    if mapping and keywords:
        raise ValueError(f"{method} got {mapping} and {keywords}: give a mapping or keywords")
    return mapping or keywords


def keeps_attrs(keep_attrs: bool | None) -> bool:
    return option("keep_attrs") is not False if keep_attrs is None else keep_attrs


def without_attrs(obj: Labelled, names: Collection[str]) -> Labelled:
    """Takes these attributes off the data variables of a new object. Coordinates keep theirs."""
    for array in [obj] if isinstance(obj, xr.DataArray) else obj.data_vars.values():
        array.variable.attrs = {key: each for key, each in array.attrs.items() if key not in names}
    return obj


def stripped(array: xr.DataArray) -> xr.DataArray:
    """As xarray's elementwise functions leave a new array when they keep no attributes."""
    return array.drop_attrs(deep=RELEASE >= (2026, 1))


def option(name: str) -> Any:
    return xr.get_options()[name]  # type: ignore[no-untyped-call]


def broadcast(variable: xr.Variable, dims: Iterable[Hashable] | Mapping[Any, int]) -> xr.Variable:
    """A view with these dimensions, in their order. A new one has size 1, unless it is given."""
    result: xr.Variable = variable.set_dims(dims)  # type: ignore[no-untyped-call]
    return result


def with_variables(
    obj: Labelled,
    transform: Callable[[xr.Variable], xr.Variable],
    keep_attrs: bool | None,
    outdated: Collection[str] = (),
) -> Labelled:
    """The same names and coordinates, around each data variable's `transform`.

    A variable that is changed loses the `outdated` attributes.
    """
    keep = keeps_attrs(keep_attrs)

    def transformed(array: xr.DataArray) -> xr.DataArray:
        variable = transform(array.variable)
        lost = () if variable is array.variable else outdated
        # In xarray's `rolling`, an array gets coordinates of its own, and a Dataset shares them.
        result = array.copy(deep=isinstance(obj, xr.DataArray), data=variable.data)
        result.attrs = {key: each for key, each in array.attrs.items() if keep and key not in lost}
        result.encoding = variable.encoding
        return result

    if isinstance(obj, xr.DataArray):
        return transformed(obj)
    variables = {name: transformed(array) for name, array in obj.data_vars.items()}
    return xr.Dataset(variables, obj.coords, obj.attrs if keep else None)


def as_dataset(obj: Labelled, transform: Callable[[xr.Dataset], xr.Dataset]) -> Labelled:
    """Applies `transform` to a Dataset, or to a DataArray as the one variable of one."""
    if isinstance(obj, xr.Dataset):
        return transform(obj)
    placeholder = "<the array>"  # Its own name may be None, or that of a coordinate.
    return transform(obj.to_dataset(name=placeholder))[placeholder].rename(obj.name)


def variables_of(obj: xr.DataArray | xr.Dataset) -> dict[Hashable, xr.Variable]:
    """Those that are not coordinates."""
    if isinstance(obj, xr.DataArray):
        return {obj.name: obj.variable}
    return {name: obj.variables[name] for name in obj.data_vars}

"""xarray's methods that `accelerate` replaces, and the sizes from which that pays."""

from collections.abc import Callable, Iterator
from typing import Any

import xarray as xr
from xarray.computation import rolling, rolling_exp, weighted
from xarray.core import groupby, resample

from axisfold._accelerate.routes import Route
from axisfold._hosts.checks import need
from axisfold._xarray.served import arrays
from axisfold._xarray.served.checks import AS_QUICK
from axisfold._xarray.served.groups import Groupings

VERSIONS = ((2025, 11), (2026, 9))

# The fewest elements that are served, measured beside xarray with flox, numbagg and Bottleneck.
# With None, xarray is as quick at any size, which the report then says.
_Table = dict[str, int | None]
_OF_ARRAYS: _Table = {
    "idxmin idxmax interpolate_na": 0,
    "polyfit": 1_000,
    "median quantile rank": 10_000,
    "count sum argmin argmax": 100_000,
    "min max mean var std": 300_000,
    "all any cumsum": 1_000_000,
    "prod cumprod ffill bfill": None,
}
_OF_GROUPS: _Table = {
    "count all any min max sum prod mean var std median quantile first last cumprod": 0,
    "cumsum": 500_000,
}
_OF_WINDOWS: _Table = {
    "count prod argmin argmax": 0,
    "min max median": 20_000,
    "sum mean var std": 300_000,
}
_OF_BLOCKS: _Table = {"count min max sum prod mean var std median": 100_000, "all any": 500_000}
_OF_WEIGHTS: _Table = {"sum mean var std sum_of_squares": 0, "sum_of_weights": None}
_OF_DECAYS: _Table = {"var std": 1_000_000, "mean sum cov corr": None}

# As in `np.mean(array)`, which passes `axis=None` and `out=None`.
_CALLED_BY_NUMPY = {"all", "any", "min", "max", "sum", "prod", "mean", "var", "std"}


def _size(obj: Any) -> int:
    """Of a Dataset, the mean of its variables, since each one is a call."""
    if isinstance(obj, xr.DataArray):
        return obj.variable.size
    variables = obj.variables
    sizes = [variables[name].size for name in obj.data_vars]
    return sum(sizes) // (len(sizes) or 1)


def _size_within(host: Any) -> int:
    return _size(host.obj)


def _size_of_grouped(host: Any) -> int:
    return _size(host.groupers[0].obj)


def _serving(kind: Callable[[Any], Any], name: str, refused: set[str]) -> Callable[..., Any]:
    """`refused` are the keywords that `.af` takes, and xarray does not, or takes otherwise."""

    def serve(host: Any, /, *args: Any, **kwargs: Any) -> Any:
        for keyword in refused.intersection(kwargs):
            need(keyword == "fill_value" and kwargs[keyword] is not None, f"{keyword} is given")
        for each in (*args, *kwargs.values()):  # If it is handed back, xarray needs them whole.
            need(not hasattr(type(each), "__next__"), "an argument is an iterator")
        if "out" in kwargs and name in _CALLED_BY_NUMPY and type(host) is xr.DataArray:
            kwargs = {k: v for k, v in kwargs.items() if v is not None or k not in ("axis", "out")}
        return getattr(kind(host), name)(*args, **kwargs)

    return serve


def _leave(*_args: Any, **_kwargs: Any) -> Any:
    raise NotImplementedError(AS_QUICK)


def routes() -> Iterator[Route]:
    groupings = (groupby.DataArrayGroupBy, groupby.DatasetGroupBy)
    groupings += (resample.DataArrayResample, resample.DatasetResample)  # type: ignore[assignment]
    windows = (rolling.DataArrayRolling, rolling.DatasetRolling)
    blocks = (rolling.DataArrayCoarsen, rolling.DatasetCoarsen)
    weights = (weighted.DataArrayWeighted, weighted.DatasetWeighted)
    families: list[tuple[Any, Any, Any, _Table, set[str]]] = [
        ([xr.DataArray], arrays.Arrays, _size, _OF_ARRAYS, {"fill_value", "numeric_only"}),
        ([xr.Dataset], arrays.Arrays, _size, _OF_ARRAYS, {"fill_value"}),
        (groupings, Groupings, _size_of_grouped, _OF_GROUPS, {"numeric_only"}),
        (windows, arrays.Windows, _size_within, _OF_WINDOWS, {"skipna", "min_count"}),
        (blocks, arrays.Blocks, _size_within, _OF_BLOCKS, {"skipna", "min_count", "ddof"}),
        (weights, arrays.Weights, _size_within, _OF_WEIGHTS, set()),
        ([rolling_exp.RollingExp], arrays.Decays, _size_within, _OF_DECAYS, set()),
    ]
    for owners, kind, size, table, refused in families:
        for names, least in table.items():
            for name in names.split():
                serve = _leave if least is None else _serving(kind, name, refused)
                for owner in owners:
                    yield Route(owner, name, serve, size, least or 0)
    # These gain at any size. Nor would the first array's size tell: it may be a short series.
    yield Route(xr, "cov", arrays.cov, _size, 0)
    yield Route(xr, "corr", arrays.corr, _size, 0)

"""The object that `.af` gives."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike
from xarray.groupers import BinGrouper, Resampler, TimeResampler

import axisfold as af
from axisfold._xarray import fills, pairs
from axisfold._xarray.coarsen import Coarsen
from axisfold._xarray.decay import RollingExp
from axisfold._xarray.further import Further
from axisfold._xarray.groupby import GroupBy
from axisfold._xarray.labels import (
    Dims,
    Labelled,
    either,
    listed,
)
from axisfold._xarray.methods import OverDims
from axisfold._xarray.partition import Key, Rule, key_for, labels_for, rules_of
from axisfold._xarray.reduce import (
    accumulate,
    label_of_extreme,
    positions,
    reduce,
)
from axisfold._xarray.rolling import Rolling
from axisfold._xarray.statistics import Statistic
from axisfold._xarray.weighted import Weighted


class Accessor(OverDims[Labelled], Further[Labelled]):
    """xarray's statistics with axisfold's arithmetic. The methods take xarray's arguments."""

    def __init__(self, obj: Labelled) -> None:
        self._obj: Labelled = obj

    def _reduce(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        return reduce(self._obj, statistic, dim, keep_attrs)

    def _accumulate(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        return accumulate(self._obj, statistic, dim, keep_attrs)

    def argmin(
        self, dim: Dims = None, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> Any:
        """The index of the first least value. A sequence of dimensions gives a dict of them."""
        return self._index(Statistic("argmin", skipna), dim, keep_attrs)

    def argmax(
        self, dim: Dims = None, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> Any:
        """The index of the first greatest value. A sequence of dimensions gives a dict of them."""
        return self._index(Statistic("argmax", skipna), dim, keep_attrs)

    def _index(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Any:
        if dim is not ... and (isinstance(dim, str) or not isinstance(dim, Sequence)):
            return self._reduce(statistic, dim, keep_attrs)
        if isinstance(self._obj, xr.Dataset):
            raise ValueError(f"dim is {dim!r}, but a Dataset's {statistic.name} takes one name")
        return positions(self._obj, statistic, listed(dim, self._obj.dims), keep_attrs)

    def idxmin(
        self,
        dim: Hashable | None = None,
        *,
        skipna: bool | None = None,
        fill_value: Any = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The coordinate of the first least value. If all are NaN, `fill_value` or else missing."""
        return self._label(Statistic("argmin", skipna), dim, fill_value, keep_attrs)

    def idxmax(
        self,
        dim: Hashable | None = None,
        *,
        skipna: bool | None = None,
        fill_value: Any = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The coordinate of the first greatest value. See `idxmin`."""
        return self._label(Statistic("argmax", skipna), dim, fill_value, keep_attrs)

    def _label(self, statistic: Statistic, *arguments: Any) -> Labelled:
        if isinstance(self._obj, xr.Dataset):
            return self._obj.map(label_of_extreme, args=(statistic, *arguments))
        return label_of_extreme(self._obj, statistic, *arguments)

    # One value for each element, and the statistics of two variables.

    def rank(self, dim: Hashable, *, pct: bool = False, keep_attrs: bool | None = None) -> Labelled:
        """Ranks from 1, or with `pct` as shares. Ties get their mean, and NaN stays NaN."""
        return fills.rank(self._obj, dim, pct, keep_attrs)

    def ffill(self, dim: Hashable, limit: int | None = None) -> Labelled:
        """Each gap takes the last value before it, for at most `limit` elements."""
        return fills.carry(self._obj, af.ffill, dim, limit)

    def bfill(self, dim: Hashable, limit: int | None = None) -> Labelled:
        """Each gap takes the next value after it, for at most `limit` elements."""
        return fills.carry(self._obj, af.bfill, dim, limit)

    def interpolate_na(
        self,
        dim: Hashable,
        method: str = "linear",
        limit: int | None = None,
        use_coordinate: bool | Hashable = True,
        max_gap: Any = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """Each gap takes the straight line between the values on either side."""
        if method != "linear":
            raise ValueError(f"method is {method!r}, but .af has only 'linear': leave out .af")
        return fills.interpolate(self._obj, dim, limit, use_coordinate, max_gap, keep_attrs)

    def cov(
        self,
        other: xr.DataArray,
        dim: Dims = None,
        ddof: float = 1,
        weights: xr.DataArray | None = None,
    ) -> xr.DataArray:
        """As `xr.cov` of this array and the other."""
        return pairs.cov(self._obj, other, dim, ddof, weights)

    def corr(
        self, other: xr.DataArray, dim: Dims = None, weights: xr.DataArray | None = None
    ) -> xr.DataArray:
        """As `xr.corr` of this array and the other."""
        return pairs.corr(self._obj, other, dim, weights)

    def polyfit(
        self, dim: Hashable, deg: int, skipna: bool | None = None, *, w: Any = None
    ) -> xr.Dataset:
        """The slope and the intercept of the least-squares line on the coordinate `dim`."""
        if deg != 1:
            raise ValueError(f"deg is {deg!r}, but .af fits only degree 1: leave out .af")
        return pairs.fit_line(self._obj, dim, skipna, w)

    # The objects that choose weights, windows or groups for a statistic.

    def weighted(self, weights: xr.DataArray) -> Weighted[Labelled]:
        """Weights for the statistic that follows. Only sums and means take negative ones."""
        self._obj.weighted(weights)  # It raises xarray's errors.
        return Weighted(self._obj, weights)

    def rolling(
        self,
        dim: Mapping[Any, int] | None = None,
        min_periods: int | None = None,
        center: bool | Mapping[Any, bool] = False,
        **windows: int,
    ) -> Rolling[Labelled]:
        """Moving windows for the statistic that follows."""
        self._obj.rolling(dim, min_periods, center, **windows)  # It raises xarray's errors.
        return Rolling(self._obj, either(dim, windows, "rolling"), min_periods, center)

    def cumulative(self, dim: str | Iterable[Hashable], min_periods: int = 1) -> Rolling[Labelled]:
        """Windows that hold everything up to each element, for the statistic that follows."""
        windows = {each: self._obj.sizes[each] for each in listed(dim, self._obj.dims)}
        return self.rolling(windows, min_periods)

    def rolling_exp(
        self, window: Mapping[Any, float] | None = None, window_type: str = "span", **windows: float
    ) -> RollingExp[Labelled]:
        """Weights that fade with age, for the statistic that follows."""
        return RollingExp(self._obj, either(window, windows, "rolling_exp"), window_type)

    def coarsen(
        self,
        dim: Mapping[Any, int] | None = None,
        boundary: Any = "exact",
        side: Any = "left",
        coord_func: Any = "mean",
        **windows: int,
    ) -> Coarsen[Labelled]:
        """Blocks for the statistic that follows."""
        return Coarsen(self._obj.coarsen(dim, boundary, side, coord_func, **windows))

    def groupby(
        self, group: Any = None, *, restore_coord_dims: bool = False, **groupers: Any
    ) -> GroupBy[Labelled]:
        """Groups of equal labels, or those of xarray's groupers, for the statistic that follows."""
        by_xarray = partial(self._obj.groupby, group, **groupers)
        return self._groups(rules_of(group, groupers), by_xarray, restore_coord_dims)

    def groupby_bins(
        self,
        group: Any,
        bins: Any,
        right: bool = True,
        labels: ArrayLike | None = None,
        precision: int = 3,
        include_lowest: bool = False,
        *,
        restore_coord_dims: bool = False,
        duplicates: Any = "raise",
    ) -> GroupBy[Labelled]:
        """Groups of labels in one interval, for the statistic that follows."""
        arguments = (bins, right, labels, precision, include_lowest)
        by_xarray = partial(self._obj.groupby_bins, group, *arguments, duplicates=duplicates)
        rules: list[Rule] = [(group, BinGrouper(*arguments, duplicates))]
        return self._groups(rules, by_xarray, restore_coord_dims)

    def resample(
        self,
        indexer: Mapping[Any, Any] | None = None,
        *,
        skipna: bool | None = None,
        closed: Any = None,
        label: Any = None,
        offset: Any = None,
        origin: Any = "start_day",
        restore_coord_dims: bool | None = None,
        **frequencies: Any,
    ) -> GroupBy[Labelled]:
        """Periods of time for the statistic that follows. As in xarray, `skipna` has no effect."""
        indexer = either(indexer, frequencies, "resample")
        if len(indexer) != 1:
            raise ValueError(f"resample takes one dimension, not {list(indexer)}")
        ((dim, rule),) = indexer.items()
        edges = {"closed": closed, "label": label, "offset": offset, "origin": origin}
        resampler = rule if isinstance(rule, Resampler) else TimeResampler(rule, **edges)
        by_xarray = partial(self._obj.resample, indexer, skipna=skipna, **edges)
        return self._groups([(dim, resampler)], by_xarray, bool(restore_coord_dims), True)

    def _groups(
        self, rules: list[Rule], by_xarray: Any, restore_coord_dims: bool, is_period: bool = False
    ) -> GroupBy[Labelled]:
        obj: Labelled = self._obj
        labelled = [(labels_for(obj, group), grouper) for group, grouper in rules]

        def keys() -> list[Key]:
            return [key_for(obj, labels, grouper, is_period) for labels, grouper in labelled]

        return GroupBy(obj, keys, by_xarray, restore_coord_dims)

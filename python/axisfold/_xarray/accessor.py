"""The object that `.af` gives."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from types import EllipsisType
from typing import Any, TypeAlias, overload

import xarray as xr
from numpy.typing import ArrayLike
from xarray.groupers import BinGrouper, Resampler, TimeResampler

import axisfold as af
from axisfold._xarray import fills, pairs
from axisfold._xarray.coarsen import Coarsen
from axisfold._xarray.decay import RollingExp
from axisfold._xarray.further import Further
from axisfold._xarray.groupby import GroupBy
from axisfold._xarray.labels import Dims, Labelled, either, listed
from axisfold._xarray.methods import OverDims
from axisfold._xarray.partition import Key, Rule, key_for, labels_for, rules_of
from axisfold._xarray.reduce import accumulate, label_of_extreme, positions, reduce
from axisfold._xarray.rolling import Rolling
from axisfold._xarray.statistics import Statistic
from axisfold._xarray.weighted import Weighted

_Several: TypeAlias = Sequence[Hashable] | EllipsisType


class Accessor(OverDims[Labelled], Further[Labelled]):
    """What `.af` gives: xarray's statistics, with axisfold's arithmetic.

    A method takes the arguments of xarray's method of the same name. It returns a `DataArray` for a
    `DataArray` and a `Dataset` for a `Dataset`, with xarray's coordinates, and is lazy on Dask.
    Most methods share these arguments:

    - `dim` names the dimensions to reduce: one, several, or by default all.
    - `skipna` says whether NaN is left out, which by default it is for floats.
    - `keep_attrs` says whether the result has the attributes. By default, xarray's option decides.
    - `dtype` is the result's dtype, and `ddof` is what a variance's divisor takes from the count.

    Examples:
        >>> heat = xr.DataArray([[1.0, 2.0], [3.0, np.nan]], dims=["time", "lat"])
        >>> heat.af.mean("time").values
        array([2., 2.])
    """

    def __init__(self, obj: Labelled) -> None:
        self._obj: Labelled = obj

    def _reduce(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        return reduce(self._obj, statistic, dim, keep_attrs)

    def _accumulate(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled:
        return accumulate(self._obj, statistic, dim, keep_attrs)

    @overload
    def argmin(  # type: ignore[overload-overlap]  # A string is a sequence too.
        self, dim: str | None = None, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> Labelled: ...
    @overload
    def argmin(
        self, dim: _Several, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> dict[Hashable, xr.DataArray]: ...
    def argmin(
        self, dim: Dims = None, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> Any:
        """The index of the first least value along `dim`.

        Returns:
            The indices, or for a sequence of dimensions, a dict with those along each.
        """
        return self._index(Statistic("argmin", skipna), dim, keep_attrs)

    @overload
    def argmax(  # type: ignore[overload-overlap]  # A string is a sequence too.
        self, dim: str | None = None, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> Labelled: ...
    @overload
    def argmax(
        self, dim: _Several, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> dict[Hashable, xr.DataArray]: ...
    def argmax(
        self, dim: Dims = None, *, keep_attrs: bool | None = None, skipna: bool | None = None
    ) -> Any:
        """The index of the first greatest value along `dim`.

        Returns:
            The indices, or for a sequence of dimensions, a dict with those along each.
        """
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
        """The coordinate along `dim` of the first least value, such as the coldest day.

        Args:
            fill_value: The result where all values are NaN. By default it is missing.
        """
        return self._label(Statistic("argmin", skipna), dim, fill_value, keep_attrs)

    def idxmax(
        self,
        dim: Hashable | None = None,
        *,
        skipna: bool | None = None,
        fill_value: Any = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The coordinate along `dim` of the first greatest value, such as the hottest day.

        Args:
            fill_value: The result where all values are NaN. By default it is missing.
        """
        return self._label(Statistic("argmax", skipna), dim, fill_value, keep_attrs)

    def _label(self, statistic: Statistic, *arguments: Any) -> Labelled:
        if isinstance(self._obj, xr.Dataset):
            return self._obj.map(label_of_extreme, args=(statistic, *arguments))
        return label_of_extreme(self._obj, statistic, *arguments)

    # One value for each element, and the statistics of two variables.

    def rank(self, dim: Hashable, *, pct: bool = False, keep_attrs: bool | None = None) -> Labelled:
        """Each value's place in the sorted order along `dim`, counted from 1.

        Ties get their mean, and NaN stays NaN.

        Args:
            pct: Divides the ranks by the count.
        """
        return fills.rank(self._obj, dim, pct, keep_attrs)

    def ffill(self, dim: Hashable, limit: int | None = None) -> Labelled:
        """Fills each gap with the last value before it along `dim`.

        Args:
            limit: The most elements for which a value is carried.
        """
        return fills.carry(self._obj, af.ffill, dim, limit)

    def bfill(self, dim: Hashable, limit: int | None = None) -> Labelled:
        """Fills each gap with the next value after it along `dim`.

        Args:
            limit: The most elements for which a value is carried.
        """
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
        """Fills each gap along `dim` with the straight line between the values on either side.

        Args:
            method: Only "linear".
            limit: Only so many elements at the start of each gap are filled.
            use_coordinate: True measures along the coordinate `dim`, a name along that coordinate,
                and False along the index.
            max_gap: A gap that spans more of the coordinate stays as it is.
        """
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
        """The covariance of this array and `other`, as [`cov`][axisfold.xarray.cov] gives it."""
        return pairs.cov(self._obj, other, dim, ddof, weights)

    def corr(
        self, other: xr.DataArray, dim: Dims = None, weights: xr.DataArray | None = None
    ) -> xr.DataArray:
        """The correlation of this array and `other`, as [`corr`][axisfold.xarray.corr] gives it."""
        return pairs.corr(self._obj, other, dim, weights)

    def polyfit(
        self, dim: Hashable, deg: int, skipna: bool | None = None, *, w: Any = None
    ) -> xr.Dataset:
        """Fits the least-squares line on the coordinate `dim`, such as a trend for each cell.

        Args:
            deg: Only 1.
            w: Weights that multiply the residuals, or the name of a coordinate that holds them.

        Returns:
            A `Dataset` whose `polyfit_coefficients` hold the slope and the intercept.
        """
        if deg != 1:
            raise ValueError(f"deg is {deg!r}, but .af fits only degree 1: leave out .af")
        return pairs.fit_line(self._obj, dim, skipna, w)

    # The objects that choose weights, windows or groups for a statistic.

    def weighted(self, weights: xr.DataArray) -> Weighted[Labelled]:
        """Gives each value a weight in the statistic that follows.

        Args:
            weights: They are aligned with the data, and have no gap. Only sums and means take
                negative ones.

        Examples:
            >>> heat = xr.DataArray([10.0, 30.0], dims="lat")
            >>> heat.af.weighted(xr.DataArray([3, 1], dims="lat")).mean().item()
            15.0
        """
        self._obj.weighted(weights)  # It raises xarray's errors.
        return Weighted(self._obj, weights)

    def rolling(
        self,
        dim: Mapping[Any, int] | None = None,
        min_periods: int | None = None,
        center: bool | Mapping[Any, bool] = False,
        **windows: int,
    ) -> Rolling[Labelled]:
        """Moves a window along some dimensions, for the statistic that follows.

        Args:
            dim: The window's size along each of up to four dimensions.
            min_periods: An output with fewer values is NaN. By default it is the window's size.
            center: Puts the output in the middle of its window, and not at its end.
            **windows: `dim` as keywords, such as `time=7`.

        Examples:
            >>> xr.DataArray([1.0, 3.0, 8.0], dims="time").af.rolling(time=2).mean().values
            array([nan, 2. , 5.5])
        """
        self._obj.rolling(dim, min_periods, center, **windows)  # It raises xarray's errors.
        return Rolling(self._obj, either(dim, windows, "rolling"), min_periods, center)

    def cumulative(self, dim: str | Iterable[Hashable], min_periods: int = 1) -> Rolling[Labelled]:
        """Covers everything up to each element along `dim`, for the statistic that follows.

        Args:
            min_periods: An output with fewer values is NaN.
        """
        windows = {each: self._obj.sizes[each] for each in listed(dim, self._obj.dims)}
        return self.rolling(windows, min_periods)

    def rolling_exp(
        self, window: Mapping[Any, float] | None = None, window_type: str = "span", **windows: float
    ) -> RollingExp[Labelled]:
        """Lets weights fade with age along one dimension, for the statistic that follows.

        Args:
            window: The dimension, and how fast the weights fade.
            window_type: What that number is: "span", "com", "halflife" or "alpha".
            **windows: `window` as a keyword, such as `time=10`.
        """
        return RollingExp(self._obj, either(window, windows, "rolling_exp"), window_type)

    def coarsen(
        self,
        dim: Mapping[Any, int] | None = None,
        boundary: Any = "exact",
        side: Any = "left",
        coord_func: Any = "mean",
        **windows: int,
    ) -> Coarsen[Labelled]:
        """Cuts some dimensions into blocks of equal size, for the statistic that follows.

        Args:
            dim: A block's size along each dimension.
            boundary: What becomes of a remainder: "exact" refuses it, "trim" drops it, and "pad"
                fills it up with NaN.
            side: The side, "left" or "right", from which the blocks are counted.
            coord_func: The statistic that gives each block its coordinate.
            **windows: `dim` as keywords, such as `lat=4`.
        """
        return Coarsen(self._obj.coarsen(dim, boundary, side, coord_func, **windows))

    def groupby(
        self, group: Any = None, *, restore_coord_dims: bool = False, **groupers: Any
    ) -> GroupBy[Labelled]:
        """Groups the elements by their labels, for the statistic or the arithmetic that follows.

        Args:
            group: An array of labels, the name of one such as "time.month", or several names.
            restore_coord_dims: Also puts the dimensions of the coordinates in the result's order.
            **groupers: One of xarray's groupers for each coordinate, in place of `group`.

        Examples:
            >>> rain = xr.DataArray([1.0, 10.0, 3.0, 30.0], coords={"month": [1, 7, 1, 7]})
            >>> months = rain.af.groupby("month")
            >>> months.mean().values, (months - months.mean()).values
            (array([ 2., 20.]), array([ -1., -10.,   1.,  10.]))
        """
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
        """Groups the elements whose labels lie in one interval, for the statistic that follows.

        The other arguments are those of `pandas.cut`.

        Args:
            group: An array of labels, or the name of one.
            bins: The intervals' edges, or their number.
        """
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
        """Groups the elements by periods of time, for the statistic that follows.

        `closed`, `label`, `offset` and `origin` place the periods, as in pandas.

        Args:
            indexer: The dimension, and a frequency or one of xarray's resamplers.
            skipna: It has no effect, as in xarray.
            **frequencies: `indexer` as a keyword, such as `time="MS"`.
        """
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

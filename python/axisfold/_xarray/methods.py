"""The methods that several parts of the accessor share, with xarray's signatures."""

from abc import ABC, abstractmethod
from typing import Generic

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from axisfold._xarray.labels import Dims, Labelled, NoFallback
from axisfold._xarray.statistics import Statistic


class OverDims(NoFallback, ABC, Generic[Labelled]):
    """Reductions over dimensions that each call names."""

    @abstractmethod
    def _reduce(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled: ...

    @abstractmethod
    def _accumulate(self, statistic: Statistic, dim: Dims, keep_attrs: bool | None) -> Labelled: ...

    def count(self, dim: Dims = None, *, keep_attrs: bool | None = None) -> Labelled:
        """How many values are not missing."""
        return self._reduce(Statistic("count"), dim, keep_attrs)

    def all(self, dim: Dims = None, *, keep_attrs: bool | None = None) -> Labelled:
        """Whether every value is true."""
        return self._reduce(Statistic("all"), dim, keep_attrs)

    def any(self, dim: Dims = None, *, keep_attrs: bool | None = None) -> Labelled:
        """Whether some value is true."""
        return self._reduce(Statistic("any"), dim, keep_attrs)

    def min(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        """The least value."""
        return self._reduce(Statistic("min", skipna), dim, keep_attrs)

    def max(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        """The greatest value."""
        return self._reduce(Statistic("max", skipna), dim, keep_attrs)

    def sum(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The sum, which is NaN where fewer than `min_count` values are left."""
        return self._reduce(
            Statistic("sum", skipna, min_count=min_count, dtype=dtype), dim, keep_attrs
        )

    def prod(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The product, which is NaN where fewer than `min_count` values are left."""
        return self._reduce(
            Statistic("prod", skipna, min_count=min_count, dtype=dtype), dim, keep_attrs
        )

    def mean(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The mean."""
        return self._reduce(Statistic("mean", skipna, dtype=dtype), dim, keep_attrs)

    def var(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        ddof: float = 0,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The variance: the sum of the squared deviations, over the count minus `ddof`."""
        return self._reduce(Statistic("var", skipna, ddof=ddof, dtype=dtype), dim, keep_attrs)

    def std(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        ddof: float = 0,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The standard deviation: the square root of `var`."""
        return self._reduce(Statistic("std", skipna, ddof=ddof, dtype=dtype), dim, keep_attrs)

    def median(
        self, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        """The exact median."""
        return self._reduce(Statistic("median", skipna), dim, keep_attrs)

    def quantile(
        self,
        q: ArrayLike,
        dim: Dims = None,
        *,
        method: str = "linear",
        numeric_only: bool = False,
        keep_attrs: bool | None = None,
        skipna: bool | None = None,
    ) -> Labelled:
        """The exact quantiles: the values below which the shares `q` of the data lie.

        Args:
            q: A number from 0 to 1, or a sequence of them, which adds the dimension "quantile".
            method: How to choose between two values: any of NumPy's thirteen ways.
            numeric_only: Leaves out a Dataset's variables that are not numbers.
        """
        levels = np.asarray(q, np.float64).tolist()
        statistic = Statistic(
            "quantile", skipna, q=levels, method=method, numeric_only=numeric_only
        )
        return self._reduce(statistic, dim, keep_attrs)

    def cumsum(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The sum of each value and all before it."""
        return self._accumulate(Statistic("sum", skipna, dtype=dtype), dim, keep_attrs)

    def cumprod(
        self,
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        dtype: DTypeLike | None = None,
        keep_attrs: bool | None = None,
    ) -> Labelled:
        """The product of each value and all before it."""
        return self._accumulate(Statistic("prod", skipna, dtype=dtype), dim, keep_attrs)


class OverWindows(NoFallback, ABC, Generic[Labelled]):
    """Reductions over windows that were chosen before."""

    @abstractmethod
    def _reduce(self, statistic: Statistic, keep_attrs: bool | None) -> Labelled: ...

    def count(self, keep_attrs: bool | None = None) -> Labelled:
        """How many values are not missing."""
        return self._reduce(Statistic("count"), keep_attrs)

    def min(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Labelled:
        """The least value."""
        return self._reduce(Statistic("min", skipna), keep_attrs)

    def max(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Labelled:
        """The greatest value."""
        return self._reduce(Statistic("max", skipna), keep_attrs)

    def sum(
        self,
        keep_attrs: bool | None = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
    ) -> Labelled:
        """The sum, which is NaN where fewer than `min_count` values are left."""
        return self._reduce(Statistic("sum", skipna, min_count=min_count), keep_attrs)

    def prod(
        self,
        keep_attrs: bool | None = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
    ) -> Labelled:
        """The product, which is NaN where fewer than `min_count` values are left."""
        return self._reduce(Statistic("prod", skipna, min_count=min_count), keep_attrs)

    def mean(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Labelled:
        """The mean."""
        return self._reduce(Statistic("mean", skipna), keep_attrs)

    def var(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, ddof: float = 0
    ) -> Labelled:
        """The variance: the sum of the squared deviations, over the count minus `ddof`."""
        return self._reduce(Statistic("var", skipna, ddof=ddof), keep_attrs)

    def std(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, ddof: float = 0
    ) -> Labelled:
        """The standard deviation: the square root of `var`."""
        return self._reduce(Statistic("std", skipna, ddof=ddof), keep_attrs)

    def median(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Labelled:
        """The exact median."""
        return self._reduce(Statistic("median", skipna), keep_attrs)

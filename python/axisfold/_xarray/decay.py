"""Statistics in which a value's weight fades with its age."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, Generic

import numpy as np
import xarray as xr

import axisfold as af
from axisfold._xarray.labels import Labelled, NoFallback, keeps_attrs, listed
from axisfold._xarray.numbers import alike, as_numbers, holds_nan

# For each kind of window: which sizes it allows, and the share of the weight that a step takes.
_WINDOW_TYPES: dict[str, tuple[Callable[[float], bool], Callable[[float], float]]] = {
    "span": (lambda span: span >= 1, lambda span: 2 / (span + 1)),
    "com": (lambda com: com >= 0, lambda com: 1 / (com + 1)),
    "halflife": (lambda steps: steps > 0, lambda steps: -math.expm1(math.log(0.5) / steps)),
    "alpha": (lambda alpha: 0 < alpha <= 1, float),
}


class RollingExp(NoFallback, Generic[Labelled]):
    """What `.af.rolling_exp` returns. Spreads are corrected for bias, as in xarray."""

    def __init__(self, obj: Labelled, window: Mapping[Hashable, float], window_type: str) -> None:
        if len(window) != 1:
            raise ValueError(f"rolling_exp takes one dimension, not {list(window)}")
        if window_type not in _WINDOW_TYPES:
            raise ValueError(f"window_type is {window_type!r}, not one of {list(_WINDOW_TYPES)}")
        ((self._dim, size),) = window.items()
        allows, alpha_for = _WINDOW_TYPES[window_type]
        if not allows(size):
            raise ValueError(f"{window_type} is {size}, which gives no alpha above 0 and up to 1")
        listed([self._dim], obj.dims)
        self._obj: Labelled = obj
        self._decay = af.Decay(alpha=alpha_for(size))

    def mean(self, keep_attrs: bool | None = None) -> Labelled:
        """The weighted mean of the values so far."""
        return self._apply(af.nanmean, keeps_attrs(keep_attrs))

    def sum(self, keep_attrs: bool | None = None) -> Labelled:
        """Their weighted sum, in which the newest weighs 1."""
        return self._apply(af.nansum, keeps_attrs(keep_attrs))

    def var(self) -> Labelled:
        """Their weighted variance."""
        return self._apply(partial(af.nanvar, ddof=1), True)

    def std(self) -> Labelled:
        """The square root of `var`."""
        return self._apply(partial(af.nanstd, ddof=1), True)

    def cov(self, other: Labelled) -> Labelled:
        """The weighted covariance of the pairs so far."""
        return self._apply(af.cov, True, other)

    def corr(self, other: Labelled) -> Labelled:
        """Their weighted correlation."""
        return self._apply(af.corr, True, other)

    def _apply(self, function: Callable[..., Any], keep_attrs: bool, *others: Any) -> Labelled:
        def along_the_last(*arrays: Any) -> Any:
            arrays = tuple(as_numbers(each, "rolling_exp") for each in arrays)
            common = np.result_type(*(each.dtype for each in arrays))
            dtype = np.result_type(common, np.float32 if holds_nan(common) else np.float64)
            return function(*alike(arrays), -1, dtype=dtype, over=self._decay)

        result: Labelled = xr.apply_ufunc(
            along_the_last,
            self._obj,
            *others,
            input_core_dims=[[self._dim]] * (1 + len(others)),
            output_core_dims=[[self._dim]],
            keep_attrs=keep_attrs,
            on_missing_core_dim="copy",
            dask="allowed",
        )
        return result.transpose(*self._obj.dims, ...)

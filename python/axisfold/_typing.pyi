"""The static types of the public functions' results.

A result's type depends on the kind of `x`, and on whether the call keeps an axis. Overloads could
say so, but each function would repeat its arguments a dozen times. So a decorator such as
`@gives.mean` makes a function a union of callables. A checker holds a call to each, and joins their
results, to which `Never` adds nothing:

- the function's own signature, which checks the arguments and gives `Never`;
- overloads that many functions share, which take any arguments and choose the result.

Two rules keep results from becoming `Any`. Other libraries' arrays are known by their members,
since the class of a library that is not installed would match everything. And every overload takes
`x` as a type variable, since mypy gives up between overloads whose parameters differ if the
argument's type has an `Any` in it, as the shape of every `NDArray` does. The first match then wins.
"""

# mypy: disable-error-code="overload-overlap"

from collections.abc import Callable, Sequence, Sized
from typing import Any, Generic, Literal, ParamSpec, Protocol, TypeAlias, TypedDict, overload
from typing import NamedTuple as NamedTuple

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Never, TypeVar, Unpack

from axisfold._arrays import Array
from axisfold._functions.order import ClippedStats
from axisfold._functions.pairs import Regression
from axisfold._functions.summaries import Description

Count = TypeVar("Count", covariant=True, default=Any)
Value = TypeVar("Value", covariant=True, default=Any)
Spread = TypeVar("Spread", covariant=True, default=Value)
Extreme = TypeVar("Extreme", covariant=True, default=Value)

# The kinds of x. To mypy, a class with `__getattr__` has every member that it does not declare. So
# each protocol also asks for a member that such classes declare otherwise, or for a class method.

class _LikeNumPy(Protocol):
    def sum(self, axis: int, /) -> object: ...  # Not xarray's or pandas'.
    def __eq__(self, other: Any, /) -> Sized: ...  # type: ignore[override]  # Not netCDF4's.

class _Dask(_LikeNumPy, Protocol):
    def __dask_keys__(self) -> object: ...
    def __neg__(self) -> _Dask: ...  # Not pint's.

class _Astropy(_LikeNumPy, Protocol):
    def __quantity_subclass__(self, unit: Any, /) -> object: ...

class _Pint(Protocol):
    @classmethod
    def from_list(cls, quantities: Any, /) -> object: ...
    def to_base_units(self) -> object: ...

_Element = TypeVar("_Element", bound=np.generic, covariant=True)

class _Holds(Protocol[_Element]):
    def __array__(self) -> np.ndarray[Any, np.dtype[_Element]]: ...

_X = TypeVar("_X")
_Y = TypeVar("_Y")
_Lazy = TypeVar("_Lazy", bound=_Dask)
_Quantity = TypeVar("_Quantity", bound=_Pint | _Astropy)
_Wrapped = TypeVar("_Wrapped", bound=_Dask | _Pint | _Astropy)
_Unknown = TypeVar("_Unknown", bound=_Holds[Never] | Sequence[Never])  # Only `Any` fits.
_Bools = TypeVar("_Bools", bound=_Holds[np.bool] | Sequence[bool])
_Integers = TypeVar("_Integers", bound=_Holds[np.integer] | Sequence[int])
_Doubles = TypeVar("_Doubles", bound=_Holds[np.float64] | Sequence[float])
_Floats = TypeVar("_Floats", bound=_Holds[np.floating])
_Complex = TypeVar("_Complex", bound=_Holds[np.complexfloating])
_Durations = TypeVar("_Durations", bound=_Holds[np.timedelta64])
_Dates = TypeVar("_Dates", bound=_Holds[np.datetime64])

class _SameDtype(TypedDict, total=False):
    """The keywords of a call that keeps no axis, and leaves the result's dtype to that of x."""

    keepdims: Literal[False]
    out: None
    over: None
    bias: object
    correction: object
    ddof: object
    fill: object
    initial: object
    max_iters: object
    mean: object
    ord: object
    sigma: object
    spread: object
    where: object

class _Whole(_SameDtype, total=False):
    """The keywords of any call that keeps no axis."""

    dtype: object
    method: object
    min_count: object
    weights: object

# The results. `_Kept` is that of a call that may keep an axis. The others are those of one that
# keeps none: `_Scalar` in general, and the rest for one dtype of x each.

_Kept = TypeVar("_Kept")
_Scalar = TypeVar("_Scalar")
_OfIntegers = TypeVar("_OfIntegers", default=_Scalar)
_OfBools = TypeVar("_OfBools", default=_OfIntegers)
_OfDoubles = TypeVar("_OfDoubles", default=np.float64)
_OfFloats = TypeVar("_OfFloats", default=np.floating)
_OfDurations = TypeVar("_OfDurations", default=np.timedelta64)
_OfDates = TypeVar("_OfDates", default=np.datetime64)
_OfComplex = TypeVar("_OfComplex", default=np.complexfloating)

_Two: TypeAlias = tuple[_X, _X]
_Counts: TypeAlias = NDArray[np.int64]
_Level: TypeAlias = float | np.floating | np.integer

class Function:
    __name__: str
    __qualname__: str

class Unitless(Function, Generic[_Kept, _Scalar]):
    """Gives bare numbers even for a quantity."""

    @overload
    def __call__(self, x: _Lazy, *args: object, **options: object) -> _Lazy: ...
    @overload
    def __call__(self, x: _X, axis: None = None, **options: Unpack[_Whole]) -> _Scalar: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> _Kept: ...

class Alike(Function, Generic[_Kept]):
    """Gives a Dask array or a quantity for one of those, and `_Kept` for any other x."""

    @overload
    def __call__(self, x: _Wrapped, *args: object, **options: object) -> _Wrapped: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> _Kept: ...

class TwoAlike(Function):
    @overload
    def __call__(self, x: _Wrapped, *args: object, **options: object) -> _Two[_Wrapped]: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> Never: ...

class DescribedAlike(Function):
    @overload
    def __call__(
        self, x: _Wrapped, *args: object, **options: object
    ) -> Description[Any, _Wrapped]: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> Never: ...

class ClippedAlike(Function):
    @overload
    def __call__(
        self, x: _Wrapped, *args: object, **options: object
    ) -> ClippedStats[Any, _Wrapped]: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> Never: ...

class ByDtype(
    Function,
    Generic[
        _Kept,
        _Scalar,
        _OfIntegers,
        _OfBools,
        _OfDoubles,
        _OfFloats,
        _OfDurations,
        _OfDates,
        _OfComplex,
    ],
):
    """Leaves Dask arrays and quantities to one of the four classes above."""

    @overload
    def __call__(self) -> Any: ...  # `functools.partial` gives the first overload's result.
    @overload
    def __call__(self, x: _Wrapped, *args: object, **options: object) -> Never: ...
    @overload
    def __call__(self, x: _Unknown, axis: None = None, **options: Unpack[_Whole]) -> _Scalar: ...
    @overload
    def __call__(self, x: _Bools, axis: None = None, **options: Unpack[_SameDtype]) -> _OfBools: ...
    @overload
    def __call__(
        self, x: _Integers, axis: None = None, **options: Unpack[_SameDtype]
    ) -> _OfIntegers: ...
    @overload
    def __call__(
        self, x: _Doubles, axis: None = None, **options: Unpack[_SameDtype]
    ) -> _OfDoubles: ...
    @overload
    def __call__(
        self, x: _Floats, axis: None = None, **options: Unpack[_SameDtype]
    ) -> _OfFloats: ...
    @overload
    def __call__(
        self, x: _Durations, axis: None = None, **options: Unpack[_Whole]
    ) -> _OfDurations: ...
    @overload
    def __call__(self, x: _Dates, axis: None = None, **options: Unpack[_Whole]) -> _OfDates: ...
    @overload
    def __call__(self, x: _Complex, axis: None = None, **options: Unpack[_Whole]) -> _OfComplex: ...
    @overload
    def __call__(self, x: _X, axis: None = None, **options: Unpack[_Whole]) -> _Scalar: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> _Kept: ...

class Between(Function):
    @overload
    def __call__(self, x: _Lazy, *args: object, **options: object) -> _Lazy: ...
    @overload
    def __call__(
        self, x: _X, low: object, high: object, axis: None = None, **options: Unpack[_Whole]
    ) -> np.bool: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> NDArray[np.bool]: ...

class Quantiles(Function):
    @overload
    def __call__(self, x: _Wrapped, *args: object, **options: object) -> _Wrapped: ...
    @overload
    def __call__(
        self, x: _Unknown, q: _Level, axis: None = None, **options: Unpack[_SameDtype]
    ) -> np.floating: ...
    @overload
    def __call__(
        self, x: _Unknown, q: _Level, axis: None = None, **options: Unpack[_Whole]
    ) -> np.number: ...
    @overload
    def __call__(
        self, x: _Doubles, q: _Level, axis: None = None, **options: Unpack[_SameDtype]
    ) -> np.float64: ...
    @overload
    def __call__(
        self, x: _Durations, q: _Level, axis: None = None, **options: Unpack[_Whole]
    ) -> np.timedelta64: ...
    @overload
    def __call__(
        self, x: _Dates, q: _Level, axis: None = None, **options: Unpack[_Whole]
    ) -> np.datetime64: ...
    @overload
    def __call__(
        self, x: _X, q: _Level, axis: None = None, **options: Unpack[_SameDtype]
    ) -> np.floating: ...
    @overload
    def __call__(
        self, x: _X, q: _Level, axis: None = None, **options: Unpack[_Whole]
    ) -> np.number: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> Array: ...

class Histogram(Function):
    """The edges of a Dask array's bins are lazy only if they depend on its values."""

    @overload
    def __call__(self, x: _Lazy, *args: object, **options: object) -> tuple[_Lazy, Any]: ...
    @overload
    def __call__(
        self, x: _Quantity, *args: object, **options: object
    ) -> tuple[Array, _Quantity]: ...
    @overload
    def __call__(self, x: _X, *args: object, **options: object) -> _Two[Array]: ...

class Covariance(Function):
    @overload
    def __call__(self, x: _Wrapped, y: _Y, *args: object, **options: object) -> _Wrapped: ...
    @overload
    def __call__(self, x: _X, y: _Wrapped, *args: object, **options: object) -> _Wrapped: ...
    @overload
    def __call__(
        self, x: _X, y: _Y, axis: None = None, **options: Unpack[_Whole]
    ) -> np.floating: ...
    @overload
    def __call__(self, x: _X, y: _Y, *args: object, **options: object) -> Array: ...

class Correlation(Function):
    @overload
    def __call__(self, x: _Lazy, y: _Y, *args: object, **options: object) -> _Lazy: ...
    @overload
    def __call__(self, x: _X, y: _Lazy, *args: object, **options: object) -> _Lazy: ...
    @overload
    def __call__(
        self, x: _X, y: _Y, axis: None = None, **options: Unpack[_Whole]
    ) -> np.floating: ...
    @overload
    def __call__(self, x: _X, y: _Y, *args: object, **options: object) -> Array: ...

class Line(Function):
    """Beside a Dask array or a quantity, the fields differ in kind, and are left open."""

    @overload
    def __call__(self, x: _Wrapped, y: _Y, *args: object, **options: object) -> Regression: ...
    @overload
    def __call__(self, x: _X, y: _Wrapped, *args: object, **options: object) -> Regression: ...
    @overload
    def __call__(
        self, x: _X, y: _Y, axis: None = None, **options: Unpack[_Whole]
    ) -> Regression[np.int64, np.floating]: ...
    @overload
    def __call__(
        self, x: _X, y: _Y, *args: object, **options: object
    ) -> Regression[_Counts, Array]: ...

_P = ParamSpec("_P")

# Jedi does not follow this alias, and so its editors go on showing the function's own signature.
_Checked: TypeAlias = Callable[_P, Never] | _X

class _Decorator(Generic[_X]):
    def __call__(self, function: Callable[_P, object], /) -> _Checked[_P, _X]: ...

# `object` stands where the function refuses the dtype.
_Spreads: TypeAlias = ByDtype[
    Array,
    np.floating,
    np.float64,
    np.float64,
    np.float64,
    np.floating,
    np.timedelta64,
    np.timedelta64,
    np.floating,
]
_Extremes: TypeAlias = ByDtype[
    _Two[Array],
    _Two[np.number],
    _Two[np.integer],
    _Two[np.bool],
    _Two[np.float64],
    _Two[np.floating],
    _Two[np.timedelta64],
    _Two[np.datetime64],
    object,
]
_SpreadsAndMeans: TypeAlias = ByDtype[
    _Two[Array],
    _Two[np.floating],
    _Two[np.float64],
    _Two[np.float64],
    _Two[np.float64],
    _Two[np.floating],
    _Two[np.timedelta64],
    tuple[np.timedelta64, np.datetime64],
    tuple[np.floating, np.complexfloating],
]
_Descriptions: TypeAlias = ByDtype[
    Description[_Counts, Array],
    Description[np.int64, np.floating, np.floating, np.number],
    Description[np.int64, np.float64, np.float64, np.integer],
    Description[np.int64, np.float64, np.float64, np.bool],
    Description[np.int64, np.float64],
    Description[np.int64, np.floating],
    Description[np.int64, np.timedelta64],
    Description[np.int64, np.datetime64, np.timedelta64],
    object,
]
_Clipped: TypeAlias = ClippedStats[np.int64, np.floating]
_Clippings: TypeAlias = ByDtype[
    ClippedStats[_Counts, Array], _Clipped, _Clipped, _Clipped, _Clipped, _Clipped
]

class gives:
    truth: _Decorator[Unitless[NDArray[np.bool], np.bool]]
    integer: _Decorator[Unitless[_Counts, np.int64]]
    score: _Decorator[Unitless[Array, np.floating]]
    counts: _Decorator[Unitless[_Counts, _Counts]]
    scores: _Decorator[Unitless[Array, Array]]
    array: _Decorator[Alike[Array]]
    total: _Decorator[Alike[Never] | ByDtype[Array, np.number, np.integer]]
    element: _Decorator[Alike[Never] | ByDtype[Array, np.number, np.integer, np.bool]]
    mean: _Decorator[Alike[Never] | ByDtype[Array, np.floating, np.float64]]
    spread: _Decorator[Alike[Never] | _Spreads]
    extremes: _Decorator[TwoAlike | _Extremes]
    spread_and_mean: _Decorator[TwoAlike | _SpreadsAndMeans]
    description: _Decorator[DescribedAlike | _Descriptions]
    clipped: _Decorator[ClippedAlike | _Clippings]
    between: _Decorator[Between]
    quantiles: _Decorator[Quantiles]
    histogram: _Decorator[Histogram]
    covariance: _Decorator[Covariance]
    correlation: _Decorator[Correlation]
    regression: _Decorator[Line]

"""The reductions, with the signatures of their namesakes in `torch`, where it has them."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

import torch
from torch import Tensor

from axisfold.torch._operators import call
from axisfold.torch._requests import Dims, lined_up
from axisfold.torch._tensors import check_tensor, is_distributed

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class MinMax(NamedTuple):
    min: Tensor
    max: Tensor


def _with_numpy_keywords(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """PyTorch's functions also answer to NumPy's names for their arguments."""
    tensor = function.__code__.co_varnames[0]
    aliases = {"axis": "dim", "keepdims": "keepdim"} | dict.fromkeys(("input", "x", "a"), tensor)

    @functools.wraps(function)
    def renamed(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        for alias, name in aliases.items() if kwargs else ():
            if alias in kwargs and name not in kwargs:
                kwargs[name] = kwargs.pop(alias)
        return function(*args, **kwargs)

    return renamed


@_with_numpy_keywords
def all(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """Whether every element along `dim` is non-zero: bool, or uint8 for uint8 input.

    `dim=None` reduces everything and `dim=()` nothing. It stops once the answer is known.

    Examples:
        >>> aft.all(torch.tensor([[1, 2], [0, 3]]), dim=1)
        tensor([ True, False])
    """
    check_tensor(input, "input")
    return _deliver(call("all", input, _listed(dim), keepdim), out, (torch.bool, torch.uint8))


@_with_numpy_keywords
def any(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """Whether some element along `dim` is non-zero. The arguments are those of `all`.

    Examples:
        >>> aft.any(torch.tensor([[0, 0], [0, 3]]), dim=1)
        tensor([False,  True])
    """
    check_tensor(input, "input")
    return _deliver(call("any", input, _listed(dim), keepdim), out, (torch.bool, torch.uint8))


@_with_numpy_keywords
def all_finite(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """`input.isfinite().all(dim)`, with no temporary. It stops once the answer is known.

    Examples:
        >>> aft.all_finite(torch.tensor([[1, 2], [torch.nan, 3]]), dim=1)
        tensor([ True, False])
    """
    check_tensor(input, "input")
    return _deliver(call("all_finite", input, _listed(dim), keepdim), out, (torch.bool,))


@_with_numpy_keywords
def nanmean(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean along `dim`, leaving NaN out. As in PyTorch, `dtype` converts the input first.

    The gradient is 0 at each NaN, also in a slice that holds nothing else.

    Examples:
        >>> aft.nanmean(torch.tensor([1.0, torch.nan, 3.0]))
        tensor(2.)
    """
    check_tensor(input, "input")
    result = call("nanmean", input if dtype is None else input.to(dtype), _listed(dim), keepdim)
    return _deliver(result, out, (result.dtype,))


@_with_numpy_keywords
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The variance along `dim`: the squared deviations, over max(0, count - correction).

    `correction` is 1 unless given; `unbiased=False` is another way to say 0. Both `dim=None` and
    `dim=()` reduce everything.

    Examples:
        >>> aft.var(torch.tensor([1.0, 2.0, 3.0]))
        tensor(1.)
    """
    return _spread_into("var", input, dim, unbiased, keepdim, correction, out)


@_with_numpy_keywords
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The standard deviation along `dim`, with gradient 0 where it is 0. See `var`.

    Examples:
        >>> aft.std(torch.tensor([1.0, 3.0, 5.0]))
        tensor(2.)
    """
    return _spread_into("std", input, dim, unbiased, keepdim, correction, out)


@_with_numpy_keywords
def nanvar(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As `var`, leaving NaN out. A slice with at most `correction` other values gives NaN.

    The gradient is 0 at each NaN, and throughout such a slice.

    Examples:
        >>> aft.nanvar(torch.tensor([1.0, torch.nan, 3.0]))
        tensor(2.)
    """
    return _spread_into("nanvar", input, dim, unbiased, keepdim, correction, out)


@_with_numpy_keywords
def nanstd(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The square root of `nanvar`, also where that would overflow.

    Examples:
        >>> aft.nanstd(torch.tensor([1.0, torch.nan, 5.0]), correction=0)
        tensor(2.)
    """
    return _spread_into("nanstd", input, dim, unbiased, keepdim, correction, out)


@_with_numpy_keywords
def var_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """The variance and the mean, from one pass. The arguments are those of `var`.

    Examples:
        >>> aft.var_mean(torch.tensor([1.0, 3.0]))
        (tensor(2.), tensor(2.))
    """
    spread, mean = _spread("var_mean", input, dim, unbiased, keepdim, correction)
    return spread, mean


@_with_numpy_keywords
def std_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """The standard deviation and the mean, from one pass. The arguments are those of `var`.

    Examples:
        >>> aft.std_mean(torch.tensor([1.0, 3.0, 5.0]))
        (tensor(2.), tensor(3.))
    """
    spread, mean = _spread("std_mean", input, dim, unbiased, keepdim, correction)
    return spread, mean


@_with_numpy_keywords
def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The norm along `dim`, of order 1, 2 or infinity, with gradient 0 where it is 0.

    No intermediate value overflows or underflows. `dtype` widens the result, and copies nothing.

    Examples:
        >>> aft.vector_norm(torch.tensor([3e30, 4e30]))
        tensor(5.0000e+30)
    """
    check_tensor(x, "x")
    result = call("vector_norm", x, _number(ord), _listed(dim), keepdim, dtype=dtype)
    return _deliver(result, out, (result.dtype,))


@_with_numpy_keywords
def amin(
    input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """The least element along `dim`. NaN propagates, and elements that tie share the gradient.

    Both `dim=None` and `dim=()` reduce everything.

    Examples:
        >>> aft.amin(torch.tensor([[4, 2], [3, 5]]), dim=0)
        tensor([3, 2])
    """
    return _extreme("amin", input, dim, keepdim, out)


@_with_numpy_keywords
def amax(
    input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """The greatest element along `dim`. See `amin`.

    Examples:
        >>> aft.amax(torch.tensor([[4, 2], [3, 5]]), dim=1)
        tensor([4, 5])
    """
    return _extreme("amax", input, dim, keepdim, out)


@_with_numpy_keywords
def nanmin(
    input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """As `amin`, leaving NaN out. A slice of nothing but NaN gives NaN, with gradient 0.

    Examples:
        >>> aft.nanmin(torch.tensor([4.0, torch.nan, 2.0]))
        tensor(2.)
    """
    return _extreme("nanmin", input, dim, keepdim, out)


@_with_numpy_keywords
def nanmax(
    input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """As `amax`, leaving NaN out. See `nanmin`.

    Examples:
        >>> aft.nanmax(torch.tensor([4.0, torch.nan, 2.0]))
        tensor(4.)
    """
    return _extreme("nanmax", input, dim, keepdim, out)


@_with_numpy_keywords
def aminmax(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> MinMax:
    """`amin` and `amax` from one pass. Unlike PyTorch's, it takes several dimensions.

    Examples:
        >>> aft.aminmax(torch.arange(8).view(2, 2, 2), dim=(0, 2))
        MinMax(min=tensor([0, 2]), max=tensor([5, 7]))
    """
    check_tensor(input, "input")
    least, greatest = call("aminmax", input, () if dim is None else _listed(dim), keepdim)
    if out is None:
        return MinMax(least, greatest)
    for each in out[0], out[1]:  # Before either is written.
        _check_out(each, least, (input.dtype,))
    # No signal handler runs between the two copies, so Ctrl-C leaves both or neither.
    outs = [_resized(each, least) for each in out]
    return MinMax(*map(Tensor.copy_, outs, (least, greatest)))


@_with_numpy_keywords
def min(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The least element of all. `torch.min` with a `dim` also returns indices: use `amin`.

    Examples:
        >>> aft.min(torch.tensor([[4, 2], [3, 5]]))
        tensor(2)
    """
    _refuse_dim("min", dim)
    return amin(input, keepdim=keepdim)


@_with_numpy_keywords
def max(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The greatest element of all. `torch.max` with a `dim` also returns indices: use `amax`.

    Examples:
        >>> aft.max(torch.tensor([[4, 2], [3, 5]]))
        tensor(5)
    """
    _refuse_dim("max", dim)
    return amax(input, keepdim=keepdim)


@_with_numpy_keywords
def skew(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    bias: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """The third standardized moment along `dim`, leaving NaN out.

    A constant gives NaN, with gradient 0. `bias=False` corrects for the size of the sample, as in
    SciPy, where there are more than 2 values.

    Examples:
        >>> aft.skew(torch.tensor([0.0, 0.0, torch.nan, 0.0, 0.0, 5.0]))
        tensor(1.5000)
    """
    check_tensor(input, "input")
    return _deliver(call("skew", input, _listed(dim), keepdim, bias=bias), out, (input.dtype,))


@_with_numpy_keywords
def kurtosis(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    bias: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """The fourth standardized moment, less the 3 of a normal distribution. See `skew`.

    The correction of `bias=False` takes more than 3 values.

    Examples:
        >>> aft.kurtosis(torch.tensor([1e30, torch.nan, -1e30]))
        tensor(-2.)
    """
    check_tensor(input, "input")
    return _deliver(call("kurtosis", input, _listed(dim), keepdim, bias=bias), out, (input.dtype,))


@_with_numpy_keywords
def cov(
    x: Tensor,
    y: Tensor,
    dim: Dims = None,
    *,
    correction: float | None = 1,
    keepdim: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The covariance of `x` and `y` along `dim`, over the pairs in which neither is NaN.

    They broadcast, or one has the shape of the reduced dimensions and lies along those. A slice
    with at most `correction` pairs gives NaN. The gradient is 0 there, and at each skipped pair.

    Examples:
        >>> aft.cov(torch.tensor([[1.0, 5.0], [3.0, 1.0]]), torch.tensor([0.0, 1.0]), dim=0)
        tensor([ 1., -2.])
    """
    return _of_pair("cov", x, y, dim, out, correction=_number(correction), keepdim=keepdim)


@_with_numpy_keywords
def corr(
    x: Tensor, y: Tensor, dim: Dims = None, *, keepdim: bool = False, out: Tensor | None = None
) -> Tensor:
    """Pearson's correlation along `dim`. Where either is constant it is NaN, with gradient 0.

    The pairs are those of `cov`.

    Examples:
        >>> aft.corr(torch.tensor([1.0, 2.0, 3.0]), torch.tensor([9.0, torch.nan, 4.0]))
        tensor(-1.)
    """
    return _of_pair("corr", x, y, dim, out, keepdim=keepdim)


def _of_pair(
    name: str, x: Tensor, y: Tensor, dim: Dims, out: Tensor | None, **options: Any
) -> Tensor:
    check_tensor(x, "x")
    check_tensor(y, "y")
    if is_distributed(x) != is_distributed(y):
        raise TypeError(f"{name}() got one DTensor, but x and y must both be one, or neither")
    dim = _listed(dim)
    result = call(name, *lined_up(x, y, dim), dim, **options)
    return _deliver(result, out, (result.dtype,))


def _extreme(name: str, input: Tensor, dim: Dims, keepdim: bool, out: Tensor | None) -> Tensor:
    check_tensor(input, "input")
    result = call(name, input, () if dim is None else _listed(dim), keepdim)
    return _deliver(result, out, (input.dtype,))


def _refuse_dim(name: str, dim: Any) -> None:
    if dim is not None:
        raise NotImplementedError(
            f"{name}() reduces the whole tensor, but got dim={dim!r}: for the values along a "
            f"dimension use a{name}(), and for their indices torch.{name}()"
        )


def _listed(dim: Dims) -> Any:
    """The operators take NumPy's integers only in a list."""
    if isinstance(dim, bool):
        raise TypeError(f"dim must be an integer or a tuple of integers, not {dim}")
    if isinstance(dim, range):
        return list(dim)
    return dim if dim is None or isinstance(dim, tuple | list) else [dim]


def _number(value: Any) -> Any:
    """The operators take only Python's numbers, and not NumPy's or a tensor of rank 0."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _spread(
    name: str,
    input: Tensor,
    dim: Dims,
    unbiased: bool | None,
    keepdim: bool,
    correction: float | None,
) -> Any:
    check_tensor(input, "input")
    if isinstance(dim, bool) and unbiased is None:  # As in torch.var(x, False).
        dim, unbiased = None, dim
    if unbiased is not None:
        if not isinstance(unbiased, bool):
            raise TypeError(f"unbiased must be a bool, not {unbiased!r}: is it a correction=?")
        if correction is not None:
            raise TypeError(f"got unbiased={unbiased} and correction={correction}: give only one")
        correction = int(unbiased)
    if correction is None and keepdim is False:  # The dispatcher takes 3 us to match keywords.
        return call(name, input, _listed(dim))
    return call(name, input, _listed(dim), correction=_number(correction), keepdim=keepdim)


def _spread_into(
    name: str,
    input: Tensor,
    dim: Dims,
    unbiased: bool | None,
    keepdim: bool,
    correction: float | None,
    out: Tensor | None,
) -> Tensor:
    if isinstance(out, Tensor) and isinstance(input, Tensor) and input.is_floating_point():
        # As in PyTorch, a wider `out` widens the input, and so holds what its dtype could not.
        input = input.to(torch.promote_types(input.dtype, out.dtype))
    result = _spread(name, input, dim, unbiased, keepdim, correction)
    return _deliver(result, out, (torch.float16, torch.bfloat16, torch.float32, torch.float64))


def _check_out(out: Tensor, result: Tensor, dtypes: tuple[torch.dtype, ...]) -> None:
    check_tensor(out, "out")
    if out.device != result.device:
        raise ValueError(f"out is on device {out.device}, but the input is on {result.device}")
    if out.dtype not in dtypes:
        allowed = " or ".join(map(str, dtypes))
        raise RuntimeError(f"out has dtype {out.dtype}, but must have {allowed}")
    steps = [stride for size, stride in zip(out.shape, out.stride(), strict=True) if size > 1]
    if 0 in steps and out.shape == result.shape and out.numel():
        raise RuntimeError(f"out has strides {out.stride()}, so its elements share memory")
    if result.requires_grad or (out.requires_grad and torch.is_grad_enabled()):
        raise RuntimeError("out= does not support autograd, but an argument requires grad")


def _deliver(result: Any, out: Tensor | None, dtypes: tuple[torch.dtype, ...]) -> Tensor:
    if out is None:
        return cast(Tensor, result)
    _check_out(out, result, dtypes)
    return _resized(out, result).copy_(result)


def _resized(out: Tensor, result: Tensor) -> Tensor:
    if out.shape != result.shape:
        if out.numel():
            message = f"out had shape {list(out.shape)}, and was resized to {list(result.shape)}"
            warnings.warn(message, stacklevel=1)
        out.resize_(result.shape)
    return out

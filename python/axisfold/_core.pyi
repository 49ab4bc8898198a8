from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, overload

from numpy.typing import DTypeLike

from axisfold._arrays import Array, Axis

__version__: str

def reduce(
    name: str,
    x: Any,
    axis: Axis,
    keepdims: bool,
    out: Array | None,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any] | None,
) -> Any: ...
def run(
    name: str,
    x: Array,
    axis: Axis,
    keepdims: bool,
    out: Array | None,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any] | None,
) -> Any: ...
def outline(
    name: str,
    x: Array,
    axis: Axis,
    keepdims: bool,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any] | None,
) -> Outline: ...
def explain(
    name: str,
    x: Array,
    axis: Axis,
    keepdims: bool,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any] | None,
) -> str: ...
def halo(x: Array, axis: Axis, extras: dict[str, Any]) -> tuple[tuple[int, int], ...]: ...
def rescale(
    x: Array, coefficients: list[Array], dtype: DTypeLike, codes: Array | None, axis: int
) -> Array: ...
def gather_stats(
    total_sum: Array,
    total_square_sum: Array,
    sample_count: Array,
    running_mean: Array,
    running_var: Array,
    momentum: float,
    eps: float,
) -> tuple[Array, Array]: ...
def batch_norm_affine(  # Only the tests call it.
    x: Array, gradient: Array | None, coefficients: Array, out: Array
) -> None: ...
def count_groups(codes: Array, count: int | None, elements: int = 0) -> int: ...
def encode(
    keys: list[Array], present: Array | None, room: Array
) -> tuple[int, list[Array], Array]: ...
def renumber(codes: Array, numbers: Array, /) -> None: ...

class KeptSurvey:
    def __init__(self, codes: Array, /) -> None: ...

class KeptSequence:
    def __init__(self, on: Array | None, codes: Array | None, groups: int, sorts: bool) -> None: ...
    def __len__(self) -> int: ...
    def coordinate(self) -> Array: ...

def states_of_columns(
    name: str,
    columns: list[Any],
    rows: int,
    dtype: DTypeLike,
    correction: float,
    extras: dict[str, Any],
) -> list[State]: ...
def joined_stream(capsule: object, small_rows: int, joined_bytes: int, /) -> object: ...
def borrowed(owner: object, address: int, dtype: str, start: int, stop: int, /) -> Array: ...
def operand_axes(
    role: str, shape: Sequence[int], x_shape: Sequence[int], axes: Sequence[int], /
) -> list[int]: ...
def kinds_of_leaves(items: Iterable[Any], name: str, /) -> set[type]: ...
def shorthand(
    name: str,
    x: Any,
    axis: Any,
    correction: float,
    q: Any,
    window: Any,
    min_count: Any,
    center: Any,
) -> Any: ...
def pair_up(x: Sequence[int], y: Sequence[int], axis: Axis) -> tuple[int, ...]: ...
def operators(with_private: bool = False) -> dict[str, Operator]: ...
def statistics() -> dict[str, Statistic]: ...
def attempt_or(
    attempt: Callable[[tuple[Any, ...], dict[str, Any] | None], Any],
    original: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any: ...  # The original is called if the attempt gives NotImplemented.
def runnable_targets() -> list[str]: ...
def set_num_threads(count: int, /) -> None: ...
def get_num_threads() -> int: ...
def default_thread_count() -> int: ...
def set_default_thread_count(count: int, /) -> None: ...

# These take PyTorch's tensors and dtypes.
def import_tensors() -> None: ...
def on_torch_threads(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any: ...
def can_read_tensor(tensor: object, /) -> bool: ...
def tensor_kernel(
    name: str, dtypes: Iterable[Any], otherwise: Callable[..., Any], /
) -> Callable[..., Any]: ...
def reduce_tensor(
    name: str,
    x: Any,
    axes: Sequence[int],
    keepdim: bool,
    correction: float,
    ord: float,
    dtype: Any,
) -> Any: ...
def tensor_norms(tensors: list[Any], ord: float, /) -> list[float]: ...
def is_usual_batch(x: object, per_channel: tuple[Any, ...], channels: int, /) -> bool: ...
def channel_moments(x: Any, /) -> tuple[Any, Any]: ...
def update_running(
    running_mean: Any, running_variance: Any, mean: Any, variance: Any, count: float, share: float
) -> None: ...

class Normalization:
    def __init__(self, mean: Any, variance: Any, eps: float, weight: Any) -> None: ...
    def forward(self, x: Any, bias: Any, y: Any) -> None: ...
    def parameter_gradients(self, x: Any, dy: Any, /) -> tuple[Any, Any]: ...
    def input_gradient(
        self, x: Any, dy: Any, dweight: Any, dbias: Any, count: int, dx: Any, /
    ) -> None: ...

class Moments:
    @overload
    def __init__(self, axis: Axis, skip_nan: bool) -> None: ...
    @overload
    def __init__(self, stored: bytes, /) -> None: ...
    def update(
        self, chunk: Array, where: Array | None = None, weights: Array | None = None
    ) -> None: ...
    def merge(self, other: Moments, /) -> None: ...
    def count(self) -> Any: ...
    def weight(self) -> Any: ...
    def mean(self) -> Any: ...
    def spread(self, correction: float, root: bool, /) -> Any: ...
    def options(self) -> tuple[list[int] | None, bool]: ...  # The axes, and skip_nan.
    def to_bytes(self) -> bytes: ...

class Operator:
    """A row of the engine's operator table."""

    name: str
    results: tuple[str, ...]  # The statistic that each result is, such as "deviation".
    skips_nan: bool
    needs_terms: bool
    takes_correction: bool
    takes: set[str]  # Such as "weights", "bounds" or "initial".
    missing_fails: bool  # Whether it is a check that a missing element fails.
    missing_is_nan: bool  # Whether NaN and a missing element are the same to it.
    reads_positions: bool  # Whether it must know where in x a block lies.
    needs_origin: bool  # Whether it means nothing for dates.
    needs_pure_numbers: bool  # Whether its unit would depend on the number of terms.
    is_per_element: bool  # Whether it has an output for each element, whatever the extent.
    orders: bool  # Whether it orders or bins its terms, and takes the extra "order".
    nan_form: str | None  # The operator that differs only in skipping NaN.

class Statistic:
    """What one result of an operator is."""

    kind: str  # "truth", "real", "number", "total", "element", "count", "index" or "precise".
    degree: int  # The power of x's unit that it has.

class Outline:
    """What a call will give, and how it may be cut."""

    shape: tuple[int, ...]
    dtypes: tuple[Any, ...]
    may_be_short: tuple[bool, ...]  # Whether each result is an integer that can lack a value.
    cut: Literal["states", "halo", "carry", "slices", "sums"]
    passes: tuple[str, ...]  # The operators whose states must be kept.
    state_bytes: int  # For one output, of all passes.

class State:
    nbytes: int
    results: tuple[str, ...]
    @staticmethod
    def of(
        name: str,
        x: Array,
        axis: Axis,
        dtype: DTypeLike | None,
        correction: float,
        extras: dict[str, Any] | None,
    ) -> State: ...
    @staticmethod
    def merged(states: Sequence[State], /) -> State: ...
    @staticmethod
    def gathered(
        states: Sequence[State], places: Sequence[Sequence[int]], groups: int, /
    ) -> State: ...
    def finish_into(self, result: int, out: Array, has_value: Array | None = None) -> None: ...

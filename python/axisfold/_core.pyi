from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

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
def standardize(
    x: Array,
    axis: Axis,
    out: Array | None,
    dtype: DTypeLike | None,
    correction: float,
    extras: dict[str, Any] | None,
) -> Any: ...
def rescale(x: Array, coefficients: list[Array], dtype: DTypeLike | None) -> Array: ...
def move(
    name: str,
    x: Array,
    window: int,
    min_count: int | None,
    axis: Axis,
    center: bool,
    correction: float,
    out: Array | None,
) -> Array: ...
def quantile(
    x: Array,
    q: float | list[float],
    axis: Axis,
    keepdims: bool,
    where: Array | None,
    method: str,
    skips_nan: bool,
    out: Array | None,
) -> Any: ...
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
def reduce_groups(
    name: str, x: Array, labels: Array, axis: Axis, num_labels: int | None, correction: float
) -> Any: ...
def explain_groups(  # Only the tests call it.
    name: str, x: Array, labels: Array, axis: Axis, num_labels: int | None, correction: float
) -> str: ...
def state_of_groups(
    name: str, x: Array, labels: Array, axis: Axis, num_labels: int | None, correction: float
) -> State: ...
def merge_groups(states: Sequence[State], firsts: Sequence[int], groups: int, /) -> State: ...
def fewest_groups(labels: Array, num_labels: int | None) -> int: ...
def check_groups(name: str, x: Array, labels: Array, axis: Axis, correction: float) -> Any: ...
def states_of_columns(
    name: str,
    columns: list[Any],
    rows: int,
    dtype: DTypeLike,
    correction: float,
    extras: dict[str, Any],
) -> list[State]: ...
def operators() -> dict[str, Operator]: ...
def explain(x: Array, axis: Axis, op: str) -> str: ...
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
def update_running(running: Any, value: Any, factor: float, share: float, /) -> None: ...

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

class State:
    nbytes: int
    full_bytes_per_output: int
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
    def finish_into(self, result: int, out: Array, /) -> None: ...

"""What a host, which is NumPy, pandas or xarray, lets `accelerate` replace.

The module that has the host's name is imported only after the host. It has `routes()`, and
`VERSIONS`: the oldest and the newest release that it knows, such as `((2, 2), (3, 1))`. Only as
many numbers are compared as are given, so `(3,)` stands for every 3.x.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

HOSTS = ("numpy", "pandas", "xarray")


@dataclass(frozen=True)
class Route:
    """One function or method of a host, and the way to serve it.

    A refusal or a failure of `serve` hands the call back to the original, and its message is the
    reason in the report. So `serve` changes nothing and gives no warning before it can fail. While
    it runs, replaced functions go straight to their originals.
    """

    owner: Any  # The host's class or module.
    name: str  # Its public attribute that is replaced.
    serve: Callable[..., Any]  # Takes the host's arguments, self first, and gives its result.
    size: Callable[..., int]  # The elements of the first argument. It must take well under 1 us.
    least: int  # Below this size the host is as quick, and gets the call.

"""What is left of `_typing.pyi` at run time: its decorators change nothing."""

import sys
from typing import Any, TypeVar

if sys.version_info >= (3, 11):
    from typing import NamedTuple as NamedTuple
else:  # Python 3.10's own cannot be generic.
    from typing_extensions import NamedTuple as NamedTuple

Count = TypeVar("Count", covariant=True)
Value = TypeVar("Value", covariant=True)
Spread = TypeVar("Spread", covariant=True)
Extreme = TypeVar("Extreme", covariant=True)


class _Gives:
    def __getattr__(self, kind: str) -> Any:
        if kind.startswith("_"):
            raise AttributeError(kind)
        return lambda function: function


gives = _Gives()

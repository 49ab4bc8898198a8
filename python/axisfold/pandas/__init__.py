"""Importing this module gives pandas' `Series` and `DataFrame` the accessor `.af`.

Put `.af` before a statistic, and axisfold does the arithmetic.
[`Accessor`][axisfold.pandas.Accessor] lists the methods.

They take their signatures from the installed pandas at run time, so a type checker does not know
them. For checked code, call pandas itself under [`accelerate`][axisfold.accelerate].

Examples:
    >>> import pandas as pd, axisfold.pandas
    >>> readings = pd.DataFrame({"sensor": [0, 1, 0, 1], "value": [1e9 + 1, 10, 1e9 + 2, 20]})
    >>> readings.af.groupby("sensor")["value"].var().tolist()
    [0.5, 50.0]
"""

from typing import Any

import pandas as pd

from axisfold.pandas._accessor import Accessor


class _Uncached:
    """Makes an accessor for each use.

    pandas 2 would store it in the object, at which it points. That cycle would keep every
    temporary frame in memory until the garbage collector happens to run.
    """

    def __get__(self, obj: Any, owner: type) -> Any:
        return Accessor if obj is None else Accessor(obj)


pd.Series.af = pd.DataFrame.af = _Uncached()

__all__ = ["Accessor"]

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

import pandas as pd

from axisfold._hosts.accessor import Uncached as _Uncached
from axisfold.pandas._accessor import Accessor

pd.Series.af = pd.DataFrame.af = _Uncached(Accessor)

__all__ = ["Accessor"]

"""What becomes of an integer result, which has no NaN, where an output has too few terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from axisfold._arrays import Array


@dataclass(frozen=True)
class Short:
    """Such an output gets `fill`. Without one, the result is a masked array."""

    fill: int | None = None

    def value_for(self, dtype: np.dtype[Any]) -> int:
        """What lies under a mask is no valid index, in case the mask is ever dropped."""
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if self.fill is not None and not least <= self.fill <= most:
            raise ValueError(f"fill is {self.fill}, which the result's dtype {dtype} cannot hold")
        return most if self.fill is None else self.fill

    def complete(self, result: Array, has_value: Array) -> Array:
        """Changes `result`."""
        is_short = ~has_value
        np.copyto(result, result.dtype.type(self.value_for(result.dtype)), where=is_short)
        return np.ma.array(result, mask=is_short) if self.fill is None else result

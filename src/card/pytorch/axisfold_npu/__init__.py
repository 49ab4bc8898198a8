"""axisfold's Ascend C kernels as PyTorch operators on torch_npu's device.

Importing this package registers `torch.ops.axisfold_npu.*` and `torch.ops.npu.reduce_all`, and lets
`axisfold.torch` use the kernels for NPU tensors. `override()` sends PyTorch's own reductions to
them. They call libaxisfold_card, and have run only on the checking model, never on a card.
"""

from . import _gradients, _operators
from ._override import override
from ._reductions import has_kernels, reduce, root_mean_square

__all__ = ["has_kernels", "override", "reduce", "root_mean_square"]

_operators.register("PrivateUse1")
_gradients.register()

"""axisfold's Ascend C kernels as PyTorch operators on torch_npu's device.

Importing this package registers `torch.ops.axisfold_npu.*` and `torch.ops.npu.reduce_all`. They run
through libaxisfold_card, and on no other device.
"""

from . import _gradients, _operators

_operators.register("PrivateUse1")
_gradients.register()

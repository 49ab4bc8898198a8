"""axisfold's Ascend C kernels as PyTorch operators on torch_npu's device.

Importing this package registers `torch.ops.axisfold_npu.*` and `torch.ops.npu.reduce_all`. They
take NPU tensors alone, and call libaxisfold_card. They have run only on the checking model, never
on a card or with torch_npu itself.
"""

from . import _gradients, _operators

_operators.register("PrivateUse1")
_gradients.register()

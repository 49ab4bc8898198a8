// ReduceAll as the graph engine launches it. Key 1 is the kernel whose cores meet.

#include "ascend/package/op_kernel/architecture.hpp"
// The kernels come second, because they need the AXISFOLD_ARCH that the header above defines.
#include "ascend/kernels/reduce_all.hpp"

extern "C" __global__ __aicore__ void reduce_all(GM_ADDR self, GM_ADDR out, GM_ADDR /*workspace*/,
                                                 GM_ADDR tiling) {
  using namespace axisfold::ascend::AXISFOLD_ARCH;
  REGISTER_TILING_DEFAULT(axisfold::ascend::ReduceAllTiling);
  GET_TILING_DATA_WITH_STRUCT(axisfold::ascend::ReduceAllTiling, data, tiling);
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  TPipe pipe;
  if (TILING_KEY_IS(0)) {
    Logic<Fold::min>(pipe, data, self, out).reduce_alone();
  } else if (TILING_KEY_IS(1)) {
    KERNEL_TASK_TYPE(1, KERNEL_TYPE_MIX_AIV_1_0);
    Logic<Fold::min>(pipe, data, self, out).reduce_together();
  }
}

// ReduceStdV2Update as the graph engine launches it: five keys, for each DTYPE_X. The toolkit reads
// the keys from this source, so they are numbers; tiling_data.hpp names their bits.

#include "ascend/package/op_kernel/architecture.hpp"
// The kernels come second, because they need the AXISFOLD_ARCH that the header above defines.
#include "ascend/kernels/moments.hpp"

extern "C" __global__ __aicore__ void reduce_std_v2_update(GM_ADDR x, GM_ADDR mean,
                                                           GM_ADDR output_var, GM_ADDR workspace,
                                                           GM_ADDR tiling) {
  using namespace axisfold::ascend::AXISFOLD_ARCH;
  REGISTER_TILING_DEFAULT(axisfold::ascend::MomentsTiling);
  GET_TILING_DATA_WITH_STRUCT(axisfold::ascend::MomentsTiling, data, tiling);
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  constexpr axisfold::ascend::Element kInput = kElementOf<DTYPE_X>;
  GM_ADDR partials = GetUserWorkspace(workspace);
  TPipe pipe;
  if (TILING_KEY_IS(0)) {
    Moments<kInput, false, false>(pipe, data, x, mean, output_var, partials).run();
  } else if (TILING_KEY_IS(1)) {
    KERNEL_TASK_TYPE(1, KERNEL_TYPE_MIX_AIV_1_0);
    Moments<kInput, true, false>(pipe, data, x, mean, output_var, partials).run();
  } else if (TILING_KEY_IS(2)) {
    fill_outputs<kInput>(pipe, data, output_var);
  } else if (TILING_KEY_IS(4)) {
    Moments<kInput, false, true>(pipe, data, x, mean, output_var, partials).run();
  } else if (TILING_KEY_IS(5)) {
    KERNEL_TASK_TYPE(5, KERNEL_TYPE_MIX_AIV_1_0);
    Moments<kInput, true, true>(pipe, data, x, mean, output_var, partials).run();
  }
}

// The kernels of the Atlas inference products (310P).

#define AXISFOLD_ARCH arch20

#include "ascend/kernels/gather_stats_scalar.hpp"

namespace axisfold::ascend::arch20 {

static __global__ __aicore__ void gather_stats_entry(GM_ADDR sum, GM_ADDR square_sum,
                                                     GM_ADDR counts, GM_ADDR mean, GM_ADDR variance,
                                                     GM_ADDR batch_mean, GM_ADDR batch_invstd,
                                                     GatherStatsTiling tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AICORE);
  gather_stats(tiling, {sum, square_sum, counts, {mean, variance, batch_mean, batch_invstd}});
}

inline void launch_gather_stats(const GatherStatsTiling& tiling, const GatherStatsPointers& at,
                                void* stream) {
  AXISFOLD_LAUNCH("sync_batch_norm_gather_stats", gather_stats_entry, tiling.launch, stream, at.sum,
                  at.square_sum, at.count, at.output[0], at.output[1], at.output[2], at.output[3],
                  tiling);
}

}  // namespace axisfold::ascend::arch20

const axisfold::ascend::Launchers& axisfold::ascend::arch20::launchers() {
  static const Launchers table{launch_gather_stats};
  return table;
}

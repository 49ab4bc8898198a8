#pragma once

// SyncBatchNormGatherStats as a kernel that the host launches itself, on any architecture.

#ifdef AXISFOLD_SCALAR_CORES
#include "ascend/kernels/gather_stats_scalar.hpp"
#define AXISFOLD_CORE_KIND __aicore__
#else
#include "ascend/kernels/gather_stats.hpp"
#define AXISFOLD_CORE_KIND __vector__
#endif

namespace axisfold::ascend::AXISFOLD_ARCH {

static __global__ AXISFOLD_CORE_KIND void gather_stats_entry(GM_ADDR sum, GM_ADDR square_sum,
                                                             GM_ADDR counts, GM_ADDR mean,
                                                             GM_ADDR variance, GM_ADDR batch_mean,
                                                             GM_ADDR batch_invstd,
                                                             GatherStatsTiling tiling) {
#ifdef AXISFOLD_SCALAR_CORES
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AICORE);
#endif
  gather_stats(tiling, {sum, square_sum, counts, {mean, variance, batch_mean, batch_invstd}});
}

inline void launch_gather_stats(const GatherStatsTiling& tiling, const GatherStatsPointers& at,
                                void* stream) {
  AXISFOLD_LAUNCH("sync_batch_norm_gather_stats", gather_stats_entry, tiling.launch, stream, at.sum,
                  at.square_sum, at.count, at.output[0], at.output[1], at.output[2], at.output[3],
                  tiling);
}

#undef AXISFOLD_CORE_KIND

}  // namespace axisfold::ascend::AXISFOLD_ARCH

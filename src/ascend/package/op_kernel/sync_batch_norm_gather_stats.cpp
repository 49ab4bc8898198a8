// SyncBatchNormGatherStats as the graph engine launches it. Its last two outputs are the running
// statistics again, so the kernel has no use for them.

#include "ascend/package/op_kernel/architecture.hpp"

#if __NPU_ARCH__ == 2002
#include "ascend/kernels/gather_stats_scalar.hpp"
#else
#include "ascend/kernels/gather_stats.hpp"
#endif

extern "C" __global__ __aicore__ void sync_batch_norm_gather_stats(
    GM_ADDR total_sum, GM_ADDR total_square_sum, GM_ADDR sample_count, GM_ADDR mean,
    GM_ADDR variance, GM_ADDR batch_mean, GM_ADDR batch_invstd, GM_ADDR /*mean_out*/,
    GM_ADDR /*variance_out*/, GM_ADDR /*workspace*/, GM_ADDR tiling) {
  using namespace axisfold::ascend::AXISFOLD_ARCH;
  REGISTER_TILING_DEFAULT(axisfold::ascend::GatherStatsTiling);
  GET_TILING_DATA_WITH_STRUCT(axisfold::ascend::GatherStatsTiling, data, tiling);
  const GatherStatsMemory memory{
      total_sum, total_square_sum, sample_count, {mean, variance, batch_mean, batch_invstd}};
#if __NPU_ARCH__ == 2002
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AICORE);
  if (TILING_KEY_IS(20001)) gather_stats_at_any_address(data, memory);
#else
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  // NOLINTNEXTLINE(bugprone-branch-clone): the toolkit wants a branch for each key
  if (TILING_KEY_IS(10001)) {
    gather_stats(data, memory);
  } else if (TILING_KEY_IS(20001)) {
    gather_stats(data, memory);
  }
#endif
}

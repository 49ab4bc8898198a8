// Merges the statistics of one channel from two devices, which saw {1, 3} and {3, 5, 5, 7}.
// Together these have mean 4 and variance 22/6, or 22/5 unbiased.

#include "aclnnop/aclnn_sync_batch_norm_gather_stats.h"
#include "support.h"

enum { SUM, SQUARE_SUM, COUNT, MEAN, VARIANCE, BATCH_MEAN, BATCH_INVSTD, TENSORS };

int main(void) {
  aclrtStream stream = start();

  const int64_t devices = 2;
  const int64_t channels = 1;
  const int64_t shape[] = {devices, channels};
  const float sums[] = {4, 20};
  const float square_sums[] = {10, 108};
  const int32_t counts[] = {2, 4};
  const float one = 1;

  void* data[TENSORS] = {to_device(sums, sizeof sums), to_device(square_sums, sizeof square_sums),
                         to_device(counts, sizeof counts)};
  aclTensor* t[TENSORS] = {row_major(data[SUM], ACL_FLOAT, shape, 2),
                           row_major(data[SQUARE_SUM], ACL_FLOAT, shape, 2),
                           row_major(data[COUNT], ACL_INT32, &devices, 1)};
  for (int i = MEAN; i < TENSORS; ++i) {
    data[i] = to_device(&one, sizeof one);
    t[i] = row_major(data[i], ACL_FLOAT, &channels, 1);
  }

  uint64_t size = 0;
  aclOpExecutor* executor = NULL;
  CHECK(aclnnSyncBatchNormGatherStatsGetWorkspaceSize(
      t[SUM], t[SQUARE_SUM], t[COUNT], t[MEAN], t[VARIANCE], /*momentum=*/0.1F, /*eps=*/1e-5F,
      t[BATCH_MEAN], t[BATCH_INVSTD], &size, &executor));
  void* workspace = NULL;
  if (size > 0) CHECK(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclnnSyncBatchNormGatherStats(workspace, size, executor, stream));
  CHECK(aclrtSynchronizeStream(stream));

  expect("batch mean", data[BATCH_MEAN], 0, 4);
  expect("batch invstd", data[BATCH_INVSTD], 0, 0.522232F);
  expect("running mean", data[MEAN], 0, 0.9F + 0.1F * 4);
  expect("running variance", data[VARIANCE], 0, 0.9F + 0.1F * 22 / 5);

  if (size > 0) CHECK(aclrtFree(workspace));
  for (int i = 0; i < TENSORS; ++i) {
    CHECK(aclDestroyTensor(t[i]));
    CHECK(aclrtFree(data[i]));
  }
  finish(stream);
  return EXIT_SUCCESS;
}

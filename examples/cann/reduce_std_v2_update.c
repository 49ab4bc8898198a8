// The standard deviation of each row, about a mean that is already known.

#include "aclnnop/aclnn_reduce_std_v2_update.h"
#include "support.h"

int main(void) {
  aclrtStream stream = start();

  const float rows[2][3] = {{1, 3, 5}, {10, 20, 30}};
  const float row_means[2] = {3, 20};
  const float zeros[2] = {0, 0};
  const int64_t shape[] = {2, 3};
  const int64_t axis = 1;
  void* x_data = to_device(rows, sizeof rows);
  void* mean_data = to_device(row_means, sizeof row_means);
  void* out_data = to_device(zeros, sizeof zeros);
  aclTensor* x = row_major(x_data, ACL_FLOAT, shape, 2);
  aclTensor* out = row_major(out_data, ACL_FLOAT, shape, 1);
  aclIntArray* dim = aclCreateIntArray(&axis, 1);

  // The mean must have the shape of x. A stride of 0 expands it without a copy.
  const int64_t strides[] = {1, 0};
  aclTensor* mean =
      aclCreateTensor(shape, 2, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, shape, 1, mean_data);

  uint64_t size = 0;
  aclOpExecutor* executor = NULL;
  CHECK(aclnnReduceStdV2UpdateGetWorkspaceSize(x, mean, dim, /*ifStd=*/true, /*unbiased=*/true,
                                               /*keepdim=*/false, /*correction=*/1, out, &size,
                                               &executor));
  void* workspace = NULL;
  if (size > 0) CHECK(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclnnReduceStdV2Update(workspace, size, executor, stream));
  CHECK(aclrtSynchronizeStream(stream));

  expect("std", out_data, 0, 2);
  expect("std", out_data, 1, 10);

  CHECK(aclDestroyIntArray(dim));
  CHECK(aclDestroyTensor(x));
  CHECK(aclDestroyTensor(mean));
  CHECK(aclDestroyTensor(out));
  if (size > 0) CHECK(aclrtFree(workspace));
  CHECK(aclrtFree(x_data));
  CHECK(aclrtFree(mean_data));
  CHECK(aclrtFree(out_data));
  finish(stream);
  return EXIT_SUCCESS;
}

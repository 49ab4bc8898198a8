// Which rows of a mask are true throughout?

#include "aclnn_reduce_all.h"
#include "support.h"

int main() {
  aclrtStream stream = start();

  const bool mask[2][2] = {{true, true}, {true, false}};
  bool result[2] = {false, true};
  const int64_t shape[] = {2, 2};
  const int64_t outShape[] = {2, 1};
  const int64_t axis = 1;
  void* selfData = to_device(mask, sizeof mask);
  void* outData = to_device(result, sizeof result);
  aclTensor* selfTensor = row_major(selfData, ACL_BOOL, shape, 2);
  aclTensor* outTensor = row_major(outData, ACL_BOOL, outShape, 2);
  aclIntArray* dimArray = aclCreateIntArray(&axis, 1);
  const bool keepdim = true;

  uint64_t workspaceSize = 0;
  aclOpExecutor* executor = nullptr;
  CHECK(aclnnReduceAllGetWorkspaceSize(selfTensor, dimArray, keepdim, outTensor, &workspaceSize,
                                       &executor));
  void* workspace = nullptr;
  CHECK(aclrtMalloc(&workspace, workspaceSize, ACL_MEM_MALLOC_NORMAL_ONLY));
  CHECK(aclnnReduceAll(workspace, workspaceSize, executor, stream));
  CHECK(aclrtSynchronizeStream(stream));

  CHECK(aclrtMemcpy(result, sizeof result, outData, sizeof result, ACL_MEMCPY_DEVICE_TO_HOST));
  printf("all = [%d, %d], expected [1, 0]\n", result[0], result[1]);

  CHECK(aclDestroyIntArray(dimArray));
  CHECK(aclDestroyTensor(selfTensor));
  CHECK(aclDestroyTensor(outTensor));
  CHECK(aclrtFree(workspace));
  CHECK(aclrtFree(selfData));
  CHECK(aclrtFree(outData));
  finish(stream);
  return result[0] && !result[1] ? EXIT_SUCCESS : EXIT_FAILURE;
}

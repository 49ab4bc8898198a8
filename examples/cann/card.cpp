// The variance of each row, through libaxisfold_card. All but the two stages is the runtime's.

#include <axisfold/card.h>

#include "support.h"

int main() {
  aclrtStream stream = start();
  const float rows[2][3] = {{1, 2, 3}, {2, 4, 6}};
  const int64_t shape[] = {2, 3};
  void* input = to_device(rows, sizeof rows);
  void* output = to_device(rows, 2 * sizeof(float));
  aclTensor* x = row_major(input, ACL_FLOAT, shape, 2);
  aclTensor* y = row_major(output, ACL_FLOAT, shape, 1);

  const int64_t last = -1;
  const axisfoldCardAxes dim = {&last, 1};
  uint64_t size = 0;
  axisfoldCardExecutor* executor = nullptr;
  if (axisfoldCardVarGetWorkspaceSize(x, &dim, true, false, y, &size, &executor) != 0) {
    fprintf(stderr, "%s\n", axisfoldCardGetRecentErrMsg());
    return EXIT_FAILURE;
  }
  void* workspace = nullptr;
  if (size > 0) CHECK(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(axisfoldCardVar(workspace, size, executor, stream));
  CHECK(aclrtSynchronizeStream(stream));

  expect("variance", output, 0, 1);
  expect("variance", output, 1, 4);
  CHECK(aclDestroyTensor(x));
  CHECK(aclDestroyTensor(y));
  if (size > 0) CHECK(aclrtFree(workspace));
  CHECK(aclrtFree(input));
  CHECK(aclrtFree(output));
  finish(stream);
  return EXIT_SUCCESS;
}

// The length of a vector whose squares overflow float32, read as real and as complex.

#include "cann_ops_blas.h"
#include "support.h"

int main(void) {
  aclrtStream stream = start();

  const float values[] = {1e30F, 2e30F, -2e30F, 4e30F};
  const float zeros[] = {0, 0};
  void* x = to_device(values, sizeof values);
  float* norms = (float*)to_device(zeros, sizeof zeros);

  aclblasHandle_t handle = NULL;
  CHECK(aclblasCreate(&handle));
  CHECK(aclblasSetStream(handle, stream));
  CHECK(aclblasSnrm2(handle, 3, (const float*)x, 1, &norms[0]));
  CHECK(aclblasScnrm2(handle, 2, (const aclblasComplex*)x, 1, &norms[1]));
  CHECK(aclrtSynchronizeStream(stream));

  expect("norm", norms, 0, 3e30F);
  expect("norm", norms, 1, 5e30F);

  CHECK(aclblasDestroy(handle));
  CHECK(aclrtFree(x));
  CHECK(aclrtFree(norms));
  finish(stream);
  return EXIT_SUCCESS;
}

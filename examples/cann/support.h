#pragma once

// What every CANN program needs around its operator calls.

#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

// NOLINTBEGIN(modernize-use-nullptr): this header is C as well

/// Ends the program unless `call` succeeds.
#define CHECK(call) check_status((int)(call), #call)

static inline void check_status(int status, const char* call) {
  if (status == 0) return;
  const char* message = aclGetRecentErrMsg();
  fprintf(stderr, "%s returned %d: %s\n", call, status, message ? message : "no message");
  exit(EXIT_FAILURE);
}

static inline aclrtStream start(void) {
  aclrtStream stream;
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtCreateStream(&stream));
  return stream;
}

static inline void finish(aclrtStream stream) {
  CHECK(aclrtDestroyStream(stream));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
}

/// A copy of `host` in device memory.
static inline void* to_device(const void* host, size_t bytes) {
  void* device;
  CHECK(aclrtMalloc(&device, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMemcpy(device, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  return device;
}

static inline aclTensor* row_major(void* device, aclDataType dtype, const int64_t* shape,
                                   uint64_t rank) {
  return aclCreateTensor(shape, rank, dtype, NULL, 0, ACL_FORMAT_ND, shape, rank, device);
}

/// Prints element `index` of the floats at `device`, and ends the program if it is wrong.
static inline void expect(const char* name, const void* device, int index, float expected) {
  float actual;
  CHECK(aclrtMemcpy(&actual, sizeof actual, (const float*)device + index, sizeof actual,
                    ACL_MEMCPY_DEVICE_TO_HOST));
  printf("%s[%d] = %g, expected %g\n", name, index, actual, expected);
  if (!(actual / expected > 0.9999F && actual / expected < 1.0001F)) exit(EXIT_FAILURE);
}

// NOLINTEND(modernize-use-nullptr)

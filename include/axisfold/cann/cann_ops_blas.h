#pragma once

#include "acl/acl.h"
#include "cann_ops_blas_common.h"

#ifdef __cplusplus
extern "C" {
#endif

/// `*handle` must be null on entry.
ACL_FUNC_VISIBILITY aclblasStatus_t aclblasCreate(aclblasHandle_t* handle);
ACL_FUNC_VISIBILITY aclblasStatus_t aclblasDestroy(aclblasHandle_t handle);
/// Also forgets a workspace that `aclblasSetWorkspace` gave.
ACL_FUNC_VISIBILITY aclblasStatus_t aclblasSetStream(aclblasHandle_t handle, aclrtStream stream);
ACL_FUNC_VISIBILITY aclblasStatus_t aclblasGetStream(aclblasHandle_t handle, aclrtStream* stream);
ACL_FUNC_VISIBILITY aclblasStatus_t aclblasSetWorkspace(aclblasHandle_t handle, void* workspace,
                                                        size_t workspaceSize);
/// The version of the interface: 10000 is 1.0.0. The handle is not used.
ACL_FUNC_VISIBILITY aclblasStatus_t aclblasGetVersion(aclblasHandle_t handle, int* version);

/// The Euclidean norm of x[0], x[incx], ... It is 0 if `n` or `incx` is not positive.
ACL_FUNC_VISIBILITY aclblasStatus_t aclblasSnrm2(aclblasHandle_t handle, int n, const float* x,
                                                 int incx, float* result);
/// The same for complex elements, but an `incx` of 0 is an error and a negative one loses its sign.
ACL_FUNC_VISIBILITY aclblasStatus_t aclblasScnrm2(aclblasHandle_t handle, int n,
                                                  const aclblasComplex* x, int incx, float* result);
/// axisfold's own symbol behind the overloads below, so that they never narrow a count.
ACL_FUNC_VISIBILITY aclblasStatus_t axisfoldScnrm2Int64(aclblasHandle_t handle, int64_t n,
                                                        const aclblasComplex* x, int64_t incx,
                                                        float* result);

#ifdef __cplusplus
}
#endif

#ifdef __cplusplus
// The two earlier prototypes of aclblasScnrm2, which take 64-bit counts.
extern "C++" {

// A template, because a plain overload makes a call that mixes int and int64_t ambiguous.
template <class Count, class Increment>
inline aclblasStatus_t aclblasScnrm2(aclblasHandle_t handle, Count n, const aclblasComplex* x,
                                     Increment incx, float* result) {
  return axisfoldScnrm2Int64(handle, static_cast<int64_t>(n), x, static_cast<int64_t>(incx),
                             result);
}

inline aclblasStatus_t aclblasScnrm2(aclblasHandle_t handle, int64_t n, uint8_t* x, int64_t incx,
                                     uint8_t* result) {
  return axisfoldScnrm2Int64(handle, n, reinterpret_cast<const aclblasComplex*>(x), incx,
                             reinterpret_cast<float*>(result));
}
}
#endif

// The C functions of aclblas.

#include "cann/blas.hpp"
#include "cann_ops_blas.h"

using namespace axisfold::cann;
using axisfold::DType;

namespace {

template <class Body>
aclblasStatus_t guard_blas(const char* function, const Body& body) noexcept {
  return static_cast<aclblasStatus_t>(guard(function, blas::kCodes, body));
}

}  // namespace

aclblasStatus_t aclblasCreate(aclblasHandle_t* handle) {
  return guard_blas(__func__, [&] { blas::create(handle); });
}

aclblasStatus_t aclblasDestroy(aclblasHandle_t handle) {
  return guard_blas(__func__, [&] { blas::destroy(handle); });
}

aclblasStatus_t aclblasSetStream(aclblasHandle_t handle, aclrtStream stream) {
  return guard_blas(__func__, [&] { blas::set_stream(handle, stream); });
}

aclblasStatus_t aclblasGetStream(aclblasHandle_t handle, aclrtStream* stream) {
  return guard_blas(__func__, [&] { blas::get_stream(handle, stream); });
}

aclblasStatus_t aclblasSetWorkspace(aclblasHandle_t handle, void* workspace, size_t workspaceSize) {
  return guard_blas(__func__, [&] { blas::set_workspace(handle, workspace, workspaceSize); });
}

aclblasStatus_t aclblasGetVersion(aclblasHandle_t /*handle*/, int* version) {
  return guard_blas(__func__, [&] {
    require(version, "version");
    *version = 10000;
  });
}

aclblasStatus_t aclblasSnrm2(aclblasHandle_t handle, int n, const float* x, int incx,
                             float* result) {
  return guard_blas(__func__, [&] { blas::nrm2(handle, DType::float32, n, x, incx, result); });
}

aclblasStatus_t aclblasScnrm2(aclblasHandle_t handle, int n, const aclblasComplex* x, int incx,
                              float* result) {
  return axisfoldScnrm2Int64(handle, n, x, incx, result);
}

aclblasStatus_t axisfoldScnrm2Int64(aclblasHandle_t handle, int64_t n, const aclblasComplex* x,
                                    int64_t incx, float* result) {
  return guard_blas("aclblasScnrm2",
                    [&] { blas::nrm2(handle, DType::complex64, n, x, incx, result); });
}

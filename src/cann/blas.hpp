#pragma once

// The aclblas handle and the two norms, for either library's C functions. Failures are thrown.

#include <cstddef>
#include <cstdint>

#include "acl/acl.h"
#include "axisfold/cann/cann_ops_blas_common.h"
#include "axisfold/dtype.hpp"
#include "cann/failure.hpp"

namespace axisfold::cann::blas {

inline constexpr StatusCodes kCodes{.null_pointer = ACLBLAS_STATUS_INVALID_VALUE,
                                    .invalid = ACLBLAS_STATUS_INVALID_VALUE,
                                    .no_kernel = ACLBLAS_STATUS_NOT_SUPPORTED,
                                    .no_memory = ACLBLAS_STATUS_ALLOC_FAILED,
                                    .internal = ACLBLAS_STATUS_INTERNAL_ERROR};

void* open();
void destroy(const void* handle);
void set_stream(const void* handle, aclrtStream stream);
void get_stream(const void* handle, aclrtStream* stream);
void set_workspace(const void* handle, void* workspace, std::size_t size);
/// `dtype` is float32 or complex64.
void nrm2(const void* handle, DType dtype, std::int64_t n, const void* x, std::int64_t incx,
          float* result);

template <class Handle>
void create(Handle** handle) {
  if (handle == nullptr) fail(ACLBLAS_STATUS_HANDLE_IS_NULLPTR, {"handle is null"});
  if (*handle != nullptr) refuse({"*handle = ", *handle, ", but must be null on entry"});
  *handle = static_cast<Handle*>(open());
}

}  // namespace axisfold::cann::blas

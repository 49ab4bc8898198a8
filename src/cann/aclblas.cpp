// The aclblas handle and the two norms.

#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "cann/backend/backend.hpp"
#include "cann/handles.hpp"
#include "cann/runtime/runtime.hpp"
#include "cann_ops_blas.h"
#include "core/checks.hpp"

namespace axisfold::cann {
namespace {

constexpr StatusCodes kBlasCodes{.null_pointer = ACLBLAS_STATUS_INVALID_VALUE,
                                 .invalid = ACLBLAS_STATUS_INVALID_VALUE,
                                 .no_kernel = ACLBLAS_STATUS_NOT_SUPPORTED,
                                 .no_memory = ACLBLAS_STATUS_ALLOC_FAILED,
                                 .internal = ACLBLAS_STATUS_INTERNAL_ERROR};

struct BlasHandle : Object {
  static constexpr const char* kTypeName = "aclblasHandle_t";

  aclrtStream stream = nullptr;
  std::span<std::byte> workspace;  // The client's. Without one, each call allocates what it needs.
};

template <class Body>
aclblasStatus_t guard_blas(const char* function, const Body& body) noexcept {
  return static_cast<aclblasStatus_t>(guard(function, kBlasCodes, body));
}

std::shared_ptr<BlasHandle> resolve_handle(aclblasHandle_t handle,
                                           int if_null = ACLBLAS_STATUS_HANDLE_IS_NULLPTR) {
  if (handle == nullptr) fail(if_null, {"handle is null"});
  return resolve<BlasHandle>(handle, "handle", ACLBLAS_STATUS_NOT_INITIALIZED);
}

void run(const BlasHandle& handle, const Call& call) {
  const Backend& backend = select_backend();
  const std::uint64_t needed = backend.workspace_size(call);
  if (handle.workspace.empty()) {
    std::vector<std::byte> workspace(needed);
    return backend.run(call, workspace);
  }
  if (handle.workspace.size() < needed) {
    fail(Fault::no_memory,
         {"workspaceSize = ", handle.workspace.size(), ", but the call needs ", needed, " bytes"});
  }
  const std::span scratch = handle.workspace.first(needed);
  core::check_apart("workspace", MutableView(scratch.data(), DType::uint8, {std::ssize(scratch)}),
                    "x", call.inputs[0].view());
  backend.run(call, scratch);
}

void nrm2(aclblasHandle_t given, DType dtype, std::int64_t n, const void* x, std::int64_t incx,
          float* result) {
  const auto handle = resolve_handle(given, ACLBLAS_STATUS_NOT_INITIALIZED);
  require(result, "result");
  check_allocation(result, sizeof(float), "result");
  check_stream(handle->stream, ACLBLAS_STATUS_INVALID_VALUE);

  // The norm passes through a local, because in BLAS `result` may be an element of x.
  float norm = 0;
  if (n > 0 && (incx > 0 || dtype == DType::complex64)) {
    if (incx == 0 || incx == std::numeric_limits<std::int32_t>::min()) {
      refuse({"incx = ", incx, " is not allowed"});
    }
    require(x, "x");
    const __int128 stride = n == 1 ? 1 : (incx < 0 ? -__int128{incx} : incx);
    const __int128 reach = (n - 1) * stride + 1;
    if (reach > std::numeric_limits<std::int64_t>::max() / size_of(dtype)) {
      refuse({"n = ", n, " with incx = ", incx, " overflows"});
    }
    check_allocation(x, static_cast<std::uint64_t>(reach) * size_of(dtype), "x");
    const Tensor input{const_cast<void*>(x), dtype, {n}, {static_cast<std::int64_t>(stride)}};
    const Tensor output{&norm, DType::float32, {1}, {0}};
    run(*handle, {.op = Operator::nrm2, .inputs = {input}, .outputs = {output}, .reduced = 1});
  }
  std::memcpy(result, &norm, sizeof(norm));
}

}  // namespace
}  // namespace axisfold::cann

using namespace axisfold::cann;
using axisfold::DType;

aclblasStatus_t aclblasCreate(aclblasHandle_t* handle) {
  return guard_blas(__func__, [&] {
    if (handle == nullptr) fail(ACLBLAS_STATUS_HANDLE_IS_NULLPTR, {"handle is null"});
    if (*handle != nullptr) refuse({"*handle = ", *handle, ", but must be null on entry"});
    *handle = static_cast<aclblasHandle_t>(open_handle(std::make_shared<BlasHandle>()));
  });
}

aclblasStatus_t aclblasDestroy(aclblasHandle_t handle) {
  return guard_blas(__func__, [&] {
    resolve_handle(handle);
    close_handle(handle);
  });
}

aclblasStatus_t aclblasSetStream(aclblasHandle_t handle, aclrtStream stream) {
  return guard_blas(__func__, [&] {
    const auto state = resolve_handle(handle);
    check_stream(stream, ACLBLAS_STATUS_INVALID_VALUE);
    state->stream = stream;
    state->workspace = {};
  });
}

aclblasStatus_t aclblasGetStream(aclblasHandle_t handle, aclrtStream* stream) {
  return guard_blas(__func__, [&] {
    const auto state = resolve_handle(handle);
    require(static_cast<void*>(stream), "stream");
    *stream = state->stream;
  });
}

aclblasStatus_t aclblasSetWorkspace(aclblasHandle_t handle, void* workspace, size_t workspaceSize) {
  return guard_blas(__func__, [&] {
    const auto state = resolve_handle(handle);
    require(workspace, "workspace");
    if (workspaceSize == 0) refuse({"workspaceSize = 0, but must be positive"});
    check_allocation(workspace, workspaceSize, "workspace");
    state->workspace = {static_cast<std::byte*>(workspace), workspaceSize};
  });
}

aclblasStatus_t aclblasGetVersion(aclblasHandle_t /*handle*/, int* version) {
  return guard_blas(__func__, [&] {
    require(version, "version");
    *version = 10000;
  });
}

aclblasStatus_t aclblasSnrm2(aclblasHandle_t handle, int n, const float* x, int incx,
                             float* result) {
  return guard_blas(__func__, [&] { nrm2(handle, DType::float32, n, x, incx, result); });
}

aclblasStatus_t aclblasScnrm2(aclblasHandle_t handle, int n, const aclblasComplex* x, int incx,
                              float* result) {
  return axisfoldScnrm2Int64(handle, n, x, incx, result);
}

aclblasStatus_t axisfoldScnrm2Int64(aclblasHandle_t handle, int64_t n, const aclblasComplex* x,
                                    int64_t incx, float* result) {
  return guard_blas("aclblasScnrm2", [&] { nrm2(handle, DType::complex64, n, x, incx, result); });
}

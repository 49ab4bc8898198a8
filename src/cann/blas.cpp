#include "cann/blas.hpp"

#include <limits>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "cann/handles.hpp"
#include "cann/surroundings.hpp"
#include "core/checks.hpp"

namespace axisfold::cann::blas {
namespace {

void require_success(aclError status, const char* call, int as = ACLBLAS_STATUS_EXECUTION_FAILED) {
  if (status != ACL_SUCCESS) fail(as, {call, " returned ", status});
}

/// Device memory that a handle allocates when a call first needs it. The destructor does not
/// free it, since it may run after the runtime has gone.
class OwnMemory {
 public:
  std::span<std::byte> take(std::size_t bytes) {
    if (bytes > block_.size()) {
      release();
      void* address = nullptr;
      require_success(aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc",
                      ACLBLAS_STATUS_ALLOC_FAILED);
      block_ = {static_cast<std::byte*>(address), bytes};
    }
    return block_.first(bytes);
  }

  /// Waits for the whole device, because the stream that last used the block may be destroyed.
  void release() {
    if (block_.empty()) return;
    void* address = std::exchange(block_, {}).data();
    require_success(aclrtSynchronizeDevice(), "aclrtSynchronizeDevice");
    require_success(aclrtFree(address), "aclrtFree");
  }

 private:
  std::span<std::byte> block_;
};

struct Handle : Object {
  static constexpr const char* kTypeName = "aclblasHandle_t";

  aclrtStream stream = nullptr;
  std::span<std::byte> workspace;  // The client's, if it gave one.
  std::mutex own_mutex;            // Held while a call queues work on the two below.
  OwnMemory own_workspace;
  OwnMemory own_result;

  void release() {
    own_workspace.release();
    own_result.release();
  }
};

std::shared_ptr<Handle> resolve_handle(const void* handle,
                                       int if_null = ACLBLAS_STATUS_HANDLE_IS_NULLPTR) {
  if (handle == nullptr) fail(if_null, {"handle is null"});
  return resolve<Handle>(handle, "handle", ACLBLAS_STATUS_NOT_INITIALIZED);
}

std::span<std::byte> clients_workspace(const Handle& handle, std::uint64_t needed,
                                       const Call& call) {
  if (handle.workspace.size() < needed) {
    fail(Fault::no_memory,
         {"workspaceSize = ", handle.workspace.size(), ", but the call needs ", needed, " bytes"});
  }
  const MutableView scratch(handle.workspace.data(), DType::uint8,
                            {static_cast<std::int64_t>(needed)});
  core::check_apart("workspace", scratch, "x", call.inputs[0].view());
  core::check_apart("workspace", scratch, "result", call.outputs[0].view());
  return handle.workspace.first(needed);
}

void run(Handle& handle, const Tensor& x, std::int64_t bytes, float* result) {
  Call call{.op = Operator::nrm2,
            .inputs = {x},
            .outputs = {{result, DType::float32, {1}, {0}}},
            .reduced = 1};
  core::Arena arena(core::Arena::Lifetime::call);
  const core::Prepared& plan = prepare_call(call, arena);
  const auto needed = static_cast<std::uint64_t>(plan.workspace_bytes());
  // In BLAS `result` may be an element of x. No back end writes over its input, so the norm then
  // goes to the handle's own memory first. `distance` wraps for a `result` that starts before x.
  const auto distance =
      reinterpret_cast<std::uintptr_t>(result) - reinterpret_cast<std::uintptr_t>(x.data);
  const bool within_x = distance + sizeof(float) - 1 < bytes + sizeof(float) - 1;
  std::unique_lock lock(handle.own_mutex, std::defer_lock);
  if (within_x || (needed > 0 && handle.workspace.empty())) lock.lock();
  const std::span workspace = handle.workspace.empty() ? handle.own_workspace.take(needed)
                                                       : clients_workspace(handle, needed, call);
  if (within_x) call.outputs[0].data = handle.own_result.take(sizeof(float)).data();
  plan.run(call.addresses(), {arena, workspace, handle.stream});
  if (!within_x) return;
  require_success(aclrtMemcpyAsync(result, sizeof(float), call.outputs[0].data, sizeof(float),
                                   ACL_MEMCPY_DEVICE_TO_DEVICE, handle.stream),
                  "aclrtMemcpyAsync");
}

}  // namespace

void* open() { return open_handle(std::make_shared<Handle>()); }

void destroy(const void* handle) {
  const auto state = resolve_handle(handle);
  close_handle(handle);
  state->release();
}

void set_stream(const void* handle, aclrtStream stream) {
  const auto state = resolve_handle(handle);
  check_stream(stream, ACLBLAS_STATUS_INVALID_VALUE);
  // Work on the old stream may still use the handle's memory.
  if (stream != state->stream) state->release();
  state->stream = stream;
  state->workspace = {};
}

void get_stream(const void* handle, aclrtStream* stream) {
  const auto state = resolve_handle(handle);
  require(static_cast<void*>(stream), "stream");
  *stream = state->stream;
}

void set_workspace(const void* handle, void* workspace, std::size_t size) {
  const auto state = resolve_handle(handle);
  require(workspace, "workspace");
  if (size == 0) refuse({"workspaceSize = 0, but must be positive"});
  check_allocation(workspace, size, "workspace");
  state->workspace = {static_cast<std::byte*>(workspace), size};
}

void nrm2(const void* handle, DType dtype, std::int64_t n, const void* x, std::int64_t incx,
          float* result) {
  const auto state = resolve_handle(handle, ACLBLAS_STATUS_NOT_INITIALIZED);
  require(result, "result");
  check_allocation(result, sizeof(float), "result");
  check_stream(state->stream, ACLBLAS_STATUS_INVALID_VALUE);
  if (n <= 0 || (incx <= 0 && dtype == DType::float32)) {
    return require_success(aclrtMemsetAsync(result, sizeof(float), 0, sizeof(float), state->stream),
                           "aclrtMemsetAsync");
  }
  if (incx == 0 || incx == std::numeric_limits<std::int32_t>::min()) {
    refuse({"incx = ", incx, " is not allowed"});
  }
  require(x, "x");
  const __int128 stride = n == 1 ? 1 : (incx < 0 ? -__int128{incx} : incx);
  const __int128 reach = (n - 1) * stride + 1;
  if (reach > std::numeric_limits<std::int64_t>::max() / size_of(dtype)) {
    refuse({"n = ", n, " with incx = ", incx, " overflows"});
  }
  const std::int64_t bytes = static_cast<std::int64_t>(reach) * size_of(dtype);
  check_allocation(x, bytes, "x");
  run(*state, {const_cast<void*>(x), dtype, {n}, {static_cast<std::int64_t>(stride)}}, bytes,
      result);
}

}  // namespace axisfold::cann::blas

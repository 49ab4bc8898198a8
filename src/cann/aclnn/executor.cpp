#include "cann/aclnn/executor.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "cann/handles.hpp"
#include "cann/surroundings.hpp"
#include "core/checks.hpp"

namespace axisfold::cann {
namespace {

struct Executor : Object {
  static constexpr const char* kTypeName = "aclOpExecutor; one that is not repeatable runs once";

  Executor(const char* name, Request&& checked)
      : name(name),
        request(std::move(checked)),
        plan(prepare_call(request.call, arena)),
        workspace_size(std::max<std::uint64_t>(plan.workspace_bytes(), request.least_workspace)) {}

  const char* name;
  Request request;
  core::Arena arena{core::Arena::Lifetime::any};
  const core::Prepared& plan;
  std::uint64_t workspace_size;
  bool repeatable = false;
  std::mutex mutex;
};

/// Sole use of a live executor.
class LockedExecutor {
 public:
  explicit LockedExecutor(const void* handle)
      : executor_(resolve<Executor>(handle, "executor")), lock_(executor_->mutex) {
    resolve<Executor>(handle, "executor");  // Another thread may have used it up meanwhile.
  }

  Executor* operator->() const { return executor_.get(); }

 private:
  std::shared_ptr<Executor> executor_;
  std::lock_guard<std::mutex> lock_;
};

Tensor& tensor_at(Call& call, std::size_t place) {
  return place < call.inputs.size() ? call.inputs[place] : call.outputs[place - call.inputs.size()];
}

// Addresses can be rebound until the run, so only then are they worked out and checked.
void bind_addresses(Request& request) {
  for (std::size_t place = 0; place < request.operands.size(); ++place) {
    const Operand& operand = request.operands[place];
    if (operand.reach == 0) continue;
    if (operand.storage == nullptr) fail(Fault::null_pointer, {operand.name, " has null data"});
    Tensor& tensor = tensor_at(request.call, place);
    const std::int64_t element = size_of(tensor.dtype);
    check_allocation(operand.storage, operand.reach * element, operand.name);
    tensor.data = static_cast<std::byte*>(operand.storage) + operand.layout.offset * element;
  }
}

// A back end sees only addresses, and checks none of them.
void refuse_overlap(Request& request, std::span<std::byte> workspace) {
  const MutableView scratch(workspace.data(), DType::uint8, {std::ssize(workspace)});
  for (std::size_t place = 0; place < request.operands.size(); ++place) {
    const char* name = request.operands[place].name;
    const MutableView view = tensor_at(request.call, place).view();
    core::check_apart("workspace", scratch, name, view);
    if (request.operands[place].role == Role::input) continue;
    core::check_output(name, view, view.shape());
    for (std::size_t earlier = 0; earlier < place; ++earlier) {
      core::check_apart(name, view, request.operands[earlier].name,
                        tensor_at(request.call, earlier).view());
    }
  }
}

// The calls that manage an executor have a code of their own for a null pointer.
constexpr StatusCodes kExecutorCodes = [] {
  StatusCodes codes = kAclnnCodes;
  codes.null_pointer = ACLNN_ERR_INNER_NULLPTR;
  return codes;
}();

}  // namespace

void* open_executor(const char* name, Request request, std::uint64_t* workspace_size) {
  const auto made = std::make_shared<Executor>(name, std::move(request));
  void* handle = open_handle(made);
  *workspace_size = made->workspace_size;
  return handle;
}

aclnnStatus execute(const char* name, void* workspace, std::uint64_t workspace_size,
                    const void* handle, aclrtStream stream) noexcept {
  return guard(name, kAclnnCodes, [&] {
    if (workspace == nullptr && workspace_size > 0) {
      fail(Fault::null_pointer, {"workspace is null, but workspaceSize = ", workspace_size});
    }
    const LockedExecutor executor(handle);
    if (std::strcmp(name, executor->name) != 0) {
      refuse({"executor = ", handle, " was made for ", executor->name});
    }
    check_stream(stream, ACLNN_ERR_PARAM_INVALID);
    const std::uint64_t needed = executor->workspace_size;
    if (workspace_size < needed) {
      refuse({"workspaceSize = ", workspace_size, ", but the call needs ", needed, " bytes"});
    }
    check_allocation(workspace, needed, "workspace");
    const std::span lent(static_cast<std::byte*>(workspace), needed);
    bind_addresses(executor->request);
    refuse_overlap(executor->request, lent);
    core::Arena scratch(core::Arena::Lifetime::call);
    executor->plan.run(executor->request.call.addresses(), {scratch, lent, stream});
    if (!executor->repeatable) close_handle(handle);
  });
}

aclnnStatus make_repeatable(const char* function, const void* handle) noexcept {
  return guard(function, kExecutorCodes, [&] { LockedExecutor(handle)->repeatable = true; });
}

aclnnStatus destroy_executor(const char* function, const void* handle) noexcept {
  return guard(function, kExecutorCodes, [&] {
    const LockedExecutor live(handle);
    close_handle(handle);
  });
}

aclnnStatus rebind(const char* function, Among among, const void* handle, std::size_t index,
                   aclTensor* tensor_handle, void* address) noexcept {
  return guard(function, kExecutorCodes, [&] {
    require(tensor_handle, "tensor");
    const LockedExecutor executor(handle);
    const auto tensor = read_tensor(tensor_handle, "tensor");
    std::size_t count = 0;
    for (Operand& operand : executor->request.operands) {
      const Among group = operand.role == Role::output ? Among::outputs : Among::inputs;
      if ((among != Among::all && among != group) || count++ != index) continue;
      if (tensor.layout != operand.layout) {
        refuse({"index = ", index, " is ", operand.name, " of ", executor->name,
                ", whose dtype or layout differs from that of tensor"});
      }
      set_storage(tensor_handle, address);
      operand.storage = address;
      return;
    }
    refuse({"index = ", index, ", but ", executor->name, " has only ", count, " such tensors"});
  });
}

}  // namespace axisfold::cann

#pragma once

// The two stages of an aclnn call. `name` is that of the second, such as "aclnnVar".

#include <cstddef>
#include <cstdint>

#include "cann/aclnn/request.hpp"

namespace axisfold::cann {

/// Asks the back end for the size of the workspace, and returns an executor's handle.
void* open_executor(const char* name, Request request, std::uint64_t* workspace_size);

/// Stage 1. `check` applies the operator's rules and returns its `Request`.
template <class Handle, class Check>
aclnnStatus prepare(const char* name, std::uint64_t* workspace_size, Handle** executor,
                    const Check& check) noexcept {
  return guard(name, kAclnnCodes, [&] {
    require(workspace_size, "workspaceSize");
    require(static_cast<void*>(executor), "executor");
    *executor = static_cast<Handle*>(open_executor(name, check(), workspace_size));
  });
}

/// Stage 2. Success ends an executor that is not repeatable; a refusal leaves it as it was.
aclnnStatus execute(const char* name, void* workspace, std::uint64_t workspace_size,
                    const void* handle, aclrtStream stream) noexcept;

// The calls that manage an executor. `function` is the C function's name.

aclnnStatus make_repeatable(const char* function, const void* handle) noexcept;
aclnnStatus destroy_executor(const char* function, const void* handle) noexcept;

/// The tensors that an index counts.
enum class Among { all, inputs, outputs };

aclnnStatus rebind(const char* function, Among among, const void* handle, std::size_t index,
                   aclTensor* tensor_handle, void* address) noexcept;

}  // namespace axisfold::cann

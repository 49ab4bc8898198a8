#pragma once

// The two stages of an aclnn call. `name` is that of the second, such as "aclnnVar".

#include <cstdint>

#include "cann/aclnn/request.hpp"

namespace axisfold::cann {

/// Asks the back end for the size of the workspace, and hands the client that and an executor.
void open_executor(const char* name, Request request, std::uint64_t* workspace_size,
                   aclOpExecutor** executor);

/// Stage 1. `check` applies the operator's rules and returns its `Request`.
template <class Check>
aclnnStatus prepare(const char* name, std::uint64_t* workspace_size, aclOpExecutor** executor,
                    const Check& check) noexcept {
  return guard(name, kAclnnCodes, [&] {
    require(workspace_size, "workspaceSize");
    require(static_cast<void*>(executor), "executor");
    open_executor(name, check(), workspace_size, executor);
  });
}

/// Stage 2. Success ends an executor that is not repeatable; a refusal leaves it as it was.
aclnnStatus execute(const char* name, void* workspace, std::uint64_t workspace_size,
                    aclOpExecutor* executor, aclrtStream stream) noexcept;

}  // namespace axisfold::cann

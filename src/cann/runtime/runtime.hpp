#pragma once

// What the operators may ask of the stand-in runtime.

#include <cstdint>

#include "acl/acl.h"
#include "cann/failure.hpp"

namespace axisfold::cann {

inline constexpr StatusCodes kRuntimeCodes{.null_pointer = ACL_ERROR_INVALID_PARAM,
                                           .invalid = ACL_ERROR_RT_PARAM_INVALID,
                                           .no_kernel = ACL_ERROR_FEATURE_UNSUPPORTED,
                                           .no_memory = ACL_ERROR_RT_MEMORY_ALLOCATION,
                                           .internal = ACL_ERROR_INTERNAL_ERROR};

/// Fails with `status` unless `stream` is null or live.
void check_stream(aclrtStream stream, int status);

/// Refuses `bytes` bytes at `address` if they run past the end of the runtime's allocation in which
/// they start. Other memory has no known end, and passes.
void check_allocation(const void* address, std::uint64_t bytes, const char* name);

}  // namespace axisfold::cann

#pragma once

// What the parts of the stand-in runtime share.

#include <functional>
#include <string_view>

#include "acl/acl.h"
#include "cann/failure.hpp"
#include "cann/surroundings.hpp"

namespace axisfold::cann {

inline constexpr StatusCodes kRuntimeCodes{.null_pointer = ACL_ERROR_INVALID_PARAM,
                                           .invalid = ACL_ERROR_RT_PARAM_INVALID,
                                           .no_kernel = ACL_ERROR_FEATURE_UNSUPPORTED,
                                           .no_memory = ACL_ERROR_RT_MEMORY_ALLOCATION,
                                           .internal = ACL_ERROR_INTERNAL_ERROR};

/// Keeps a failure for `aclrtGetLastError`, and returns `status`.
aclError remember(aclError status);

/// Runs the body of one of the runtime's C functions.
template <class Body>
aclError runtime_call(const char* function, const Body& body) noexcept {
  return remember(guard(function, kRuntimeCodes, body));
}

/// An environment variable, or nothing if it is not set.
std::string_view setting(const char* name);

/// Whether AXISFOLD_STREAMS asks that work wait until the client synchronises.
bool streams_are_late();
/// Runs `work` after the stream's earlier work: at once, unless streams are late.
void submit(aclrtStream stream, std::function<void()> work);
/// Runs what is waiting on every stream.
void finish_all_streams();

/// Those of the chip that AXISFOLD_SOC names. Fails for any other `type`.
int vector_cores(aclrtDevResLimitType type);
/// How many of a chip's cores the calling thread may use.
int cores_of_thread(int on_chip);

}  // namespace axisfold::cann

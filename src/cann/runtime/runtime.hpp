#pragma once

// What the parts of the stand-in runtime share.

#include "acl/acl.h"
#include "cann/failure.hpp"
#include "cann/surroundings.hpp"

namespace axisfold::cann {

inline constexpr StatusCodes kRuntimeCodes{.null_pointer = ACL_ERROR_INVALID_PARAM,
                                           .invalid = ACL_ERROR_RT_PARAM_INVALID,
                                           .no_kernel = ACL_ERROR_FEATURE_UNSUPPORTED,
                                           .no_memory = ACL_ERROR_RT_MEMORY_ALLOCATION,
                                           .internal = ACL_ERROR_INTERNAL_ERROR};

}  // namespace axisfold::cann

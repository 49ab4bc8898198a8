#pragma once

// What the aclnn and aclblas layer asks of the library that it is part of. libaxisfold_cann answers
// from its stand-in runtime, and libaxisfold_card from the vendor's.

#include <cstdint>
#include <vector>

#include "cann/aclnn/arguments.hpp"
#include "cann/call.hpp"
#include "core/backend.hpp"

namespace axisfold::cann {

/// Plans a call on the back end that is now in use. The call's addresses need not be known yet.
const core::Prepared& prepare_call(const Call& call, core::Arena& arena);
/// What follows the message for a call that no kernel serves.
const char* advice_without_kernel();

// `name` is the argument's, and no handle is null.
ClientTensor read_tensor(const aclTensor* handle, const char* name);
void set_storage(aclTensor* handle, void* address);
std::vector<std::int64_t> read_dim(DimHandle handle);

/// Fails with `status` if `stream` is known to be neither null nor live.
void check_stream(aclrtStream stream, int status);

/// Refuses `bytes` bytes at `address` if they are known to run past the end of their allocation.
void check_allocation(const void* address, std::uint64_t bytes, const char* name);

}  // namespace axisfold::cann

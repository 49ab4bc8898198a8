#pragma once

#include "core/problem.hpp"

namespace axisfold::api {

/// Runs a checked, plain sum or product of integers through its state, and throws if a result does
/// not fit the output. Unless that is new, nothing is then written.
void total_or_refuse(const core::Request& request, bool is_new);

}  // namespace axisfold::api

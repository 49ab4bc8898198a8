#pragma once

// Check, plan and run, for the public functions and for the faces that build their own requests.

#include <string>
#include <vector>

#include "core/backend.hpp"

namespace axisfold::api {

/// The back end that runs the C++ and Python functions.
const core::Backend& host_backend();

/// Checks, plans and runs.
void reduce(const core::Request& request);
/// The same, where the outputs were made to fit the request and so need no checks.
void reduce_into_new(const core::Request& request);
/// `reduce` of real numbers, where an integer sum that does not fit wraps around.
void reduce_wrapping(const core::Request& request);
/// For a step within a call that has been checked as a whole. No value is checked, and complex
/// input must have gone through `as_real` if it needs to.
void plan_and_run(const core::Request& request);
void plan_and_run(const core::Problem& problem);

/// The instruction sets of this build that this CPU runs, best first.
std::vector<std::string> runnable_targets();

/// How the request would run.
std::string explain(const core::Request& request);

}  // namespace axisfold::api

#pragma once

#include "core/windows.hpp"

namespace axisfold::api {

/// Checks the output, and runs.
void move(const core::WindowProblem& problem, const MutableView& output);

}  // namespace axisfold::api

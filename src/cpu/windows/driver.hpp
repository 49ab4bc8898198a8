#pragma once

#include "core/windows.hpp"

namespace axisfold::cpu::windows {

/// The output has been checked, and is not empty.
void run(const core::WindowProblem& problem, const MutableView& output);

}  // namespace axisfold::cpu::windows

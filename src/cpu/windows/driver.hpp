#pragma once

// Windows, prefixes and decays on the CPU. docs/internals/windows.md describes the way of a call.

#include "core/backend.hpp"

namespace axisfold::cpu::windows {

/// For a problem with one result. A run polls the context. If the output's address is null, it only
/// finds out whether the results would fit.
const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena);

}  // namespace axisfold::cpu::windows

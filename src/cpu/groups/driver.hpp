#pragma once

// Statistics by groups on the CPU. docs/internals/groups.md describes the way of a call.

#include <memory>

#include "core/backend.hpp"

namespace axisfold::cpu::groups {

/// Reads the problem's codes, on all threads. Throws for one that no result can have a group for.
/// Returns null if the request's own survey fits.
std::shared_ptr<const core::Survey> survey(const core::Problem& problem);

/// For a problem with one result, and with that survey, which must outlive the plan. A run polls
/// the context. If the output's address is null, it only finds out whether the results would fit.
const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena);

}  // namespace axisfold::cpu::groups

#pragma once

// Statistics by groups on the CPU. docs/groups.md describes the way of a call.

#include <string>

#include "cpu/groups/job.hpp"
#include "cpu/groups/survey.hpp"

namespace axisfold::cpu::groups {

/// The destination has a group for every label. The context is polled.
void run(const core::Grouping& grouping, const Survey& survey, const Destination& destination);

/// How that would run, for people.
std::string describe(const core::Grouping& grouping, const Survey& survey,
                     const Destination& destination);

}  // namespace axisfold::cpu::groups

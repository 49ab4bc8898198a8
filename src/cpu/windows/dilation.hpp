#pragma once

#include "cpu/extents/accumulation.hpp"
#include "cpu/extents/operands.hpp"

namespace axisfold::cpu::windows {

/// A plan for the extremes of integers over windows of one size, or null for any other problem.
/// There are some outputs, and both arguments live as long as `arena`.
const core::Prepared* try_dilation(const Operands& operands, const Accumulation& accumulation,
                                   core::Arena& arena);

}  // namespace axisfold::cpu::windows

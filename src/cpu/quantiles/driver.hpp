#pragma once

#include "core/quantiles.hpp"

namespace axisfold::cpu::quantiles {

/// The output has been checked, and is not empty.
void run(const core::QuantileProblem& problem, const MutableView& output);

}  // namespace axisfold::cpu::quantiles

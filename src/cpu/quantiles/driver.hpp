#pragma once

#include "core/quantiles.hpp"
#include "cpu/quantiles/tuning.hpp"

namespace axisfold::cpu::quantiles {

/// The output has been checked, and is not empty.
void run(const core::QuantileProblem& problem, const MutableView& output,
         const Tuning& tuning = {});

}  // namespace axisfold::cpu::quantiles

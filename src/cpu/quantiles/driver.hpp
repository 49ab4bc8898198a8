#pragma once

#include "core/backend.hpp"
#include "cpu/quantiles/tuning.hpp"

namespace axisfold::cpu::quantiles {

/// For a problem that has levels. `tuning` outlives the plan.
const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena,
                              const Tuning& tuning = kQuantileTuning);

}  // namespace axisfold::cpu::quantiles

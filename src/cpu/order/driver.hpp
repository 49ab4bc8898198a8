#pragma once

#include "core/backend.hpp"
#include "cpu/order/tuning.hpp"

namespace axisfold::cpu::order {

/// For a row that orders its terms. `tuning` outlives the plan.
const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena,
                              const Tuning& tuning = kOrderTuning);

}  // namespace axisfold::cpu::order

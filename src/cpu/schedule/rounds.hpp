#pragma once

// The order in which a long reduction reads its tiles. It goes in rounds, between which it can be
// stopped, and which keep to the order of memory, so that a mapped file is read once.

#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu {

/// The most terms that a tile should have. Neighbouring tiles share their pages, which must stay in
/// memory from the first of them to the last. A line holds `line_terms` of an output's terms.
int64_t terms_in_a_round(const core::Fused& fused, int64_t line_terms, const Tuning& tuning);

/// For a schedule that has its tile and its tasks. `affordable_tiles` may hold states at once.
void choose_rounds(Schedule& schedule, int64_t work_bytes, int64_t affordable_tiles,
                   const Tuning& tuning);

}  // namespace axisfold::cpu

#pragma once

#include "axisfold/batch_norm.hpp"

namespace axisfold::cpu {

/// `sync_batch_norm_gather_stats` on checked arguments. `count` is the sum of the sample counts.
void gather_stats(const GatherStatsInput& input, double count, const GatherStatsOutput& output,
                  const GatherStatsOptions& options);

}  // namespace axisfold::cpu

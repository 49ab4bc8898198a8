#pragma once

#include "axisfold/export.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

/// What N devices measured for C channels.
struct GatherStatsInput {
  View total_sum;         ///< [N, C], of any float dtype.
  View total_square_sum;  ///< [N, C], of the same dtype.
  View sample_count;  ///< [N], of any integer or float dtype. None is negative, and not all are 0.
};

/// Each is [C], with the dtype of the sums.
struct GatherStatsOutput {
  MutableView batch_mean;
  MutableView batch_invstd;
  MutableView running_mean;  ///< Updated in place.
  MutableView running_var;   ///< Updated in place, with the unbiased variance.
};

struct GatherStatsOptions {
  double momentum = 0.1;  ///< From 0 to 1: the weight of this batch in the running statistics.
  double eps = 1e-5;      ///< Above 0: added to the variance under the root.
};

/// Merges per-device sums into the batch's mean and inverse deviation, and updates the running
/// statistics. Up to a total count of 1, the running variance takes the biased value. A variance
/// that rounding made negative becomes 0.
AXISFOLD_API void sync_batch_norm_gather_stats(const GatherStatsInput& input,
                                               const GatherStatsOutput& output,
                                               const GatherStatsOptions& options = {});

namespace detail {

/// For the CANN library, whose operator is defined by the total count alone: a total of 0 gives
/// mean 0 and variance 0, which enter the running statistics.
void gather_stats_as_cann(const GatherStatsInput& input, const GatherStatsOutput& output,
                          const GatherStatsOptions& options);

}  // namespace detail

}  // namespace axisfold

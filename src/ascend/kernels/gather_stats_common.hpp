#pragma once

// What the vector and the scalar kernel of SyncBatchNormGatherStats share.

#include "ascend/kernels/device.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

struct GatherStatsMemory {
  GM_ADDR sum;
  GM_ADDR square_sum;
  GM_ADDR count;
  GM_ADDR output[4];  ///< From `kRunningMean` to `kBatchInvstd`.
};

/// The scalars that follow from the total count, with its guards.
struct Weights {
  __aicore__ Weights(float count, float momentum)
      : is_sound(count >= 0.0F && count <= 0x1.fffffep127F),
        divisor(count != 0.0F ? count : 1.0F),
        presence(is_sound ? (count != 0.0F ? 1.0F : 0.0F) : __builtin_nanf("")),
        old(1.0F - momentum),
        new_mean(momentum),
        new_variance(count > 1.0F ? momentum * (count / (count - 1.0F)) : momentum) {}

  /// Whether the count is finite and not negative. A kernel cannot refuse its call, so otherwise it
  /// writes NaN to the batch's outputs, and leaves the running statistics alone.
  bool is_sound;
  /// An average is sum / divisor * presence, which is 0 where nothing was counted.
  float divisor;
  float presence;  ///< 1, or 0 for a count of 0, or NaN for one that is not sound.
  /// A running statistic becomes running * old + batch * (new_mean or new_variance).
  float old;
  float new_mean;
  float new_variance;  ///< It makes the variance unbiased, unless there is at most one sample.
};

__aicore__ inline Span own_channels(const GatherStatsTiling& tiling) {
  return {tiling.first_channel[GetBlockIdx()], tiling.first_channel[GetBlockIdx() + 1]};
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH

#pragma once

// SyncBatchNormGatherStats for arch20, which has no DataCopyPad. Results leave through the scalar
// cache in whole lines, so the tiling gives no line to two cores.

#include "ascend/kernels/gather_stats_common.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// A tensor in global memory, read and written as floats.
class Scalars {
 public:
  __aicore__ Scalars(GM_ADDR address, Element element) : element_(element) {
    floats_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(address));
    halves_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(address));
    integers_.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(address));
  }

  __aicore__ float get(int64_t index) const {
    if (element_ == Element::float16) return static_cast<float>(halves_.GetValue(index));
    if (element_ == Element::int32) return static_cast<float>(integers_.GetValue(index));
    return floats_.GetValue(index);
  }

  __aicore__ void set(int64_t index, float value) {
    if (element_ == Element::float16) {
      halves_.SetValue(index, static_cast<half>(value));
    } else {
      floats_.SetValue(index, value);
    }
  }

  /// Writes back this core's whole cache, for every tensor.
  __aicore__ void clean_cache() const {
    DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(floats_);
  }

 private:
  Element element_;
  GlobalTensor<float> floats_;
  GlobalTensor<half> halves_;
  GlobalTensor<int32_t> integers_;
};

/// Channels are summed a cache line at a time, so that each line is fetched once.
constexpr int32_t kChannelsAtOnce = kCacheLineBytes / 2;

__aicore__ inline void sum_rows(const Scalars& matrix, const int64_t (&strides)[2], int64_t rows,
                                const Span& channels, CompensatedSum (&sums)[kChannelsAtOnce]) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t channel = channels.begin; channel < channels.end; ++channel) {
      sums[channel - channels.begin].add(matrix.get(row * strides[0] + channel * strides[1]));
    }
  }
}

__aicore__ inline void write_channel(const GatherStatsTiling& tiling, const Weights& weights,
                                     int64_t channel, float sum, float square_sum,
                                     Scalars (&outputs)[4]) {
  const float mean = sum / weights.divisor * weights.presence;
  const float spread = square_sum / weights.divisor * weights.presence - mean * mean;
  const float variance = spread < 0.0F ? 0.0F : spread;
  // Named, because under the vendor's CPU headers sqrt returns a double, which the braces below
  // would refuse to narrow.
  const float deviation = sqrt(variance + tiling.eps);
  const float results[4] = {mean * weights.new_mean, variance * weights.new_variance, mean,
                            1.0F / deviation};
  for (int32_t i = 0; i < 4; ++i) {
    const int64_t at = channel * tiling.strides.output[i];
    const bool is_running = i == kRunningMean || i == kRunningVariance;
    if (is_running && !weights.is_sound) continue;
    outputs[i].set(at, is_running ? outputs[i].get(at) * weights.old + results[i] : results[i]);
  }
}

__aicore__ inline void gather_channels(const GatherStatsTiling& tiling, const Span& own,
                                       const GatherStatsMemory& memory) {
  const Scalars sums(memory.sum, tiling.values);
  const Scalars square_sums(memory.square_sum, tiling.values);
  const Scalars each_count(memory.count, tiling.counts);
  Scalars outputs[4] = {{memory.output[kRunningMean], tiling.values},
                        {memory.output[kRunningVariance], tiling.values},
                        {memory.output[kBatchMean], tiling.batch},
                        {memory.output[kBatchInvstd], tiling.batch}};
  CompensatedSum count;
  for (int64_t row = 0; row < tiling.rows; ++row) {
    count.add(each_count.get(row * tiling.strides.count));
  }
  const Weights weights(count.value(), tiling.momentum);
  for (int64_t at = own.begin; at < own.end; at += kChannelsAtOnce) {
    const Span channels{at, lesser(at + kChannelsAtOnce, own.end)};
    CompensatedSum totals[kChannelsAtOnce];
    CompensatedSum square_totals[kChannelsAtOnce];
    sum_rows(sums, tiling.strides.sum, tiling.rows, channels, totals);
    sum_rows(square_sums, tiling.strides.square_sum, tiling.rows, channels, square_totals);
    for (int64_t channel = at; channel < channels.end; ++channel) {
      write_channel(tiling, weights, channel, totals[channel - at].value(),
                    square_totals[channel - at].value(), outputs);
    }
  }
  outputs[0].clean_cache();
}

__aicore__ inline void gather_stats(const GatherStatsTiling& tiling,
                                    const GatherStatsMemory& memory) {
  gather_channels(tiling, own_channels(tiling), memory);
}

/// For a tiling that was made before the addresses were known, and took each output to start a
/// cache line. If one does not, cores could share a line, so the first does all the work.
__aicore__ inline void gather_stats_at_any_address(const GatherStatsTiling& tiling,
                                                   const GatherStatsMemory& memory) {
  uint64_t addresses = 0;
  for (GM_ADDR output : memory.output) addresses |= reinterpret_cast<uint64_t>(output);
  if (addresses % kCacheLineBytes == 0) {
    gather_stats(tiling, memory);
  } else if (GetBlockIdx() == 0) {
    gather_channels(tiling, {0, tiling.first_channel[tiling.launch.blocks]}, memory);
  }
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH

#pragma once

// SyncBatchNormGatherStats on the vector unit. Each core has its own channels.

#include "ascend/kernels/fold.hpp"
#include "ascend/kernels/gather_stats_common.hpp"
#include "ascend/kernels/transfer.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

class GatherStats {
 public:
  __aicore__ explicit GatherStats(const GatherStatsTiling& tiling)
      : tiling_(tiling), size_(size_of(tiling.values)) {
    const int32_t elements = tiling.tile_rows * tiling.tile_channels;
    const int32_t lane_bytes = tiling.tile_channels * kFloatBytes;
    inlet_.init(pipe_, elements * size_ + kCountBytes);
    outlet_.init(pipe_, lane_bytes);
    folder_.init(pipe_, tiling.tile_channels);
    pipe_.InitBuffer(wide_,
                     (size_ == kFloatBytes ? lane_bytes : elements * kFloatBytes) + kCountBytes);
    pipe_.InitBuffer(mean_, lane_bytes);
    pipe_.InitBuffer(variance_, lane_bytes);
  }

  __aicore__ void run(const Memory& sum, const Memory& square_sum, const Memory& counts,
                      const Memory (&outputs)[4]) {
    const Weights weights(total_count(counts), tiling_.momentum);
    const Span own = own_channels(tiling_);
    const Floats mean = mean_.Get<float>();
    const Floats variance = variance_.Get<float>();
    for (int64_t at = own.begin; at < own.end; at += tiling_.tile_channels) {
      const Patch channels = one_row(at, lesser(tiling_.tile_channels, own.end - at));
      average_rows(mean, sum, tiling_.strides.sum[0], channels, weights);
      average_rows(variance, square_sum, tiling_.strides.square_sum[0], channels, weights);
      subtract_squared_mean(channels.width);
      outlet_.write(mean, channels, tiling_.batch, outputs[kBatchMean]);
      outlet_.write(inverse_deviation(channels.width), channels, tiling_.batch,
                    outputs[kBatchInvstd]);
      update(outputs[kRunningMean], channels, weights.old, mean, weights.new_mean);
      update(outputs[kRunningVariance], channels, weights.old, variance, weights.new_variance);
    }
  }

 private:
  __aicore__ float total_count(const Memory& counts) {
    const int32_t size = size_of(tiling_.counts);
    const int64_t step = kCountBytes / kFloatBytes;
    CompensatedSum total;
    for (int64_t at = 0; at < tiling_.rows; at += step) {
      const int64_t count = lesser(step, tiling_.rows - at);
      const auto padded = static_cast<int32_t>(round_up(count, kFloatsPerBlock));
      inlet_.fetch(counts[at * size], run_of(count * size));
      const Bytes raw = inlet_.take();
      total.add(
          sum_of(widen(tiling_.counts, raw, wide_.Get<float>(), padded), padded, folder_.room()));
      inlet_.release(raw);
    }
    return total.value();
  }

  /// With key 10001 the loop runs once.
  __aicore__ void average_rows(const Floats& average, const Memory& matrix, int64_t row_stride,
                               const Patch& channels, const Weights& weights) {
    const int32_t width = channels.width;
    const auto pitch = static_cast<int32_t>(round_up(width, kBlockBytes / size_));
    Duplicate(average, 0.0F, width);
    vector_fence();
    for (int64_t row = 0; row < tiling_.rows; row += tiling_.tile_rows) {
      const auto rows = static_cast<int32_t>(lesser(tiling_.tile_rows, tiling_.rows - row));
      inlet_.fetch(matrix[(row * row_stride + channels.first) * size_],
                   Rows{rows, width * size_, row_stride * size_, pitch * size_});
      const Bytes raw = inlet_.take();
      const Floats values = widen(tiling_.values, raw, wide_.Get<float>(), rows * pitch);
      if (tiling_.row_adds) {
        folder_.fold_tile(average, values, rows, 1, width, pitch, false);
      } else {
        folder_.fold_matrix<Pattern::Reduce::RA>(average, values, rows, pitch, width);
      }
      inlet_.release(raw);
    }
    Duplicate(folder_.room(), weights.divisor, width);
    vector_fence();
    Div(average, average, folder_.room(), width);
    vector_fence();
    Muls(average, average, weights.presence, width);
    vector_fence();
  }

  __aicore__ void subtract_squared_mean(int32_t count) {
    const Floats variance = variance_.Get<float>();
    Mul(folder_.room(), mean_.Get<float>(), mean_.Get<float>(), count);
    vector_fence();
    Sub(variance, variance, folder_.room(), count);
    vector_fence();
    Maxs(variance, variance, 0.0F, count);
    vector_fence();
  }

  __aicore__ Floats inverse_deviation(int32_t count) {
    const Floats result = folder_.room();
    const Floats ones = wide_.Get<float>();
    Adds(result, variance_.Get<float>(), tiling_.eps, count);
    Duplicate(ones, 1.0F, count);
    vector_fence();
    Sqrt(result, result, count);
    vector_fence();
    Div(result, ones, result, count);
    vector_fence();
    return result;
  }

  /// running = running * old + batch * fresh. It destroys `batch`.
  __aicore__ void update(const Memory& running, const Patch& channels, float old,
                         const Floats& batch, float fresh) {
    const int32_t count = channels.width;
    inlet_.fetch(running[channels.first * size_], run_of(count * size_));
    const Bytes raw = inlet_.take();
    const Floats past = widen(tiling_.values, raw, wide_.Get<float>(), count);
    Muls(past, past, old, count);
    Muls(batch, batch, fresh, count);
    vector_fence();
    combine<Fold::sum>(batch, past, count);
    inlet_.release(raw);
    outlet_.write(batch, channels, tiling_.values, running);
  }

  const GatherStatsTiling& tiling_;
  int32_t size_;
  TPipe pipe_;
  Inlet inlet_;
  Outlet outlet_;
  Folder<Fold::sum, float> folder_;
  Scratch wide_;
  Scratch mean_;
  Scratch variance_;
};

static __global__ __vector__ void gather_stats(GM_ADDR sum, GM_ADDR square_sum, GM_ADDR counts,
                                               GM_ADDR mean, GM_ADDR variance, GM_ADDR batch_mean,
                                               GM_ADDR batch_invstd, GatherStatsTiling tiling) {
  GatherStats(tiling).run(
      memory_at(sum), memory_at(square_sum), memory_at(counts),
      {memory_at(mean), memory_at(variance), memory_at(batch_mean), memory_at(batch_invstd)});
}

inline void launch_gather_stats(const GatherStatsTiling& tiling, const GatherStatsPointers& at,
                                void* stream) {
  AXISFOLD_LAUNCH("sync_batch_norm_gather_stats", gather_stats, tiling.launch, stream, at.sum,
                  at.square_sum, at.count, at.output[0], at.output[1], at.output[2], at.output[3],
                  tiling);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH

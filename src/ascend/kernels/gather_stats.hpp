#pragma once

// SyncBatchNormGatherStats on the vector unit. Each core has its own channels.

#include "ascend/kernels/fold.hpp"
#include "ascend/kernels/gather_stats_common.hpp"
#include "ascend/kernels/transfer.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// Brings in all that one core reads, in the order in which it is used, and always one copy ahead:
/// the counts, and then for each tile of channels its sums, square sums and running statistics.
class GatherStatsFeed {
 public:
  static constexpr int64_t kCountsAtOnce = kCountBytes / kFloatBytes;

  __aicore__ GatherStatsFeed(TPipe& pipe, const GatherStatsTiling& tiling,
                             const GatherStatsMemory& at)
      : tiling_(tiling),
        size_(size_of(tiling.values)),
        own_(own_channels(tiling)),
        counts_(memory_at(at.count)),
        matrices_{memory_at(at.sum), memory_at(at.square_sum)},
        running_{memory_at(at.output[kRunningMean]), memory_at(at.output[kRunningVariance])},
        row_blocks_(ceil_div(tiling.rows, tiling.tile_rows)) {
    inlet_.init(pipe, tiling.tile_rows * tiling.tile_channels * size_ + kCountBytes);
  }

  __aicore__ void start() { fetch_next(); }
  /// Starts the next copy, which needs a free buffer: release what was last taken first.
  __aicore__ Bytes take() {
    fetch_next();
    return inlet_.take();
  }
  __aicore__ void release(const Bytes& raw) { inlet_.release(raw); }

 private:
  __aicore__ void fetch_next() {
    if (counted_ < tiling_.rows) {
      const int64_t count = lesser(kCountsAtOnce, tiling_.rows - counted_);
      const int32_t size = size_of(tiling_.counts);
      inlet_.fetch(counts_[counted_ * size], run_of(count * size));
      counted_ += count;
    } else if (own_.begin < own_.end) {
      fetch_for_channels(
          static_cast<int32_t>(lesser(tiling_.tile_channels, own_.end - own_.begin)));
    }
  }

  __aicore__ void fetch_for_channels(int32_t width) {
    const int64_t matrix = step_ / row_blocks_;
    if (matrix < 2) {
      const int64_t row = step_ % row_blocks_ * tiling_.tile_rows;
      const int64_t stride = matrix == 0 ? tiling_.strides.sum[0] : tiling_.strides.square_sum[0];
      Rows rows = run_of(width * size_);
      rows.count = static_cast<int32_t>(lesser(tiling_.tile_rows, tiling_.rows - row));
      rows.step = stride * size_;
      inlet_.fetch(matrices_[matrix][(row * stride + own_.begin) * size_], rows);
    } else {
      inlet_.fetch(running_[step_ - 2 * row_blocks_][own_.begin * size_], run_of(width * size_));
    }
    step_ = (step_ + 1) % (2 * row_blocks_ + 2);
    if (step_ == 0) own_.begin += width;
  }

  const GatherStatsTiling& tiling_;
  int32_t size_;
  Span own_;  // The channels still to fetch.
  Memory counts_;
  Memory matrices_[2];
  Memory running_[2];
  int64_t row_blocks_;
  int64_t counted_ = 0;
  int64_t step_ = 0;  // Within this tile of channels.
  Inlet inlet_;
};

class GatherStats {
 public:
  __aicore__ GatherStats(TPipe& pipe, const GatherStatsTiling& tiling, const GatherStatsMemory& at)
      : tiling_(tiling), at_(at), size_(size_of(tiling.values)), feed_(pipe, tiling, at) {
    const int32_t elements = tiling.tile_rows * tiling.tile_channels;
    const int32_t lane_bytes = tiling.tile_channels * kFloatBytes;
    outlet_.init(pipe, lane_bytes);
    folder_.init(pipe, tiling.tile_channels);
    pipe.InitBuffer(wide_,
                    (size_ == kFloatBytes ? lane_bytes : elements * kFloatBytes) + kCountBytes);
    pipe.InitBuffer(mean_, lane_bytes);
    pipe.InitBuffer(variance_, lane_bytes);
  }

  __aicore__ void run() {
    feed_.start();
    const Weights weights(total_count(), tiling_.momentum);
    const Span own = own_channels(tiling_);
    const Floats mean = mean_.Get<float>();
    const Floats variance = variance_.Get<float>();
    for (int64_t at = own.begin; at < own.end; at += tiling_.tile_channels) {
      const Patch channels = one_row(at, lesser(tiling_.tile_channels, own.end - at));
      average_rows(mean, channels.width, weights);
      average_rows(variance, channels.width, weights);
      subtract_squared_mean(channels.width);
      outlet_.write(mean, channels, tiling_.batch, output(kBatchMean));
      outlet_.write(inverse_deviation(channels.width, weights), channels, tiling_.batch,
                    output(kBatchInvstd));
      update(kRunningMean, channels, weights, mean, weights.new_mean);
      update(kRunningVariance, channels, weights, variance, weights.new_variance);
    }
  }

 private:
  __aicore__ Memory output(int32_t which) const { return memory_at(at_.output[which]); }

  __aicore__ float total_count() {
    CompensatedSum total;
    for (int64_t at = 0; at < tiling_.rows; at += GatherStatsFeed::kCountsAtOnce) {
      const int64_t count = lesser(GatherStatsFeed::kCountsAtOnce, tiling_.rows - at);
      const auto padded = static_cast<int32_t>(round_up(count, kFloatsPerBlock));
      const Bytes raw = feed_.take();
      total.add(
          sum_of(widen(tiling_.counts, raw, wide_.Get<float>(), padded), padded, folder_.room()));
      feed_.release(raw);
    }
    return total.value();
  }

  /// Averages the rows of the feed's next matrix. With `kKeyRowsResident` the loop runs once.
  __aicore__ void average_rows(const Floats& average, int32_t width, const Weights& weights) {
    const auto pitch = static_cast<int32_t>(round_up(width, kBlockBytes / size_));
    Duplicate(average, 0.0F, width);
    vector_fence();
    for (int64_t row = 0; row < tiling_.rows; row += tiling_.tile_rows) {
      const auto rows = static_cast<int32_t>(lesser(tiling_.tile_rows, tiling_.rows - row));
      const Bytes raw = feed_.take();
      const Floats values = widen(tiling_.values, raw, wide_.Get<float>(), rows * pitch);
      if (tiling_.row_adds) {
        fold_rows_into<Fold::sum>(average, values, rows, width, pitch);
      } else {
        folder_.fold_matrix<Pattern::Reduce::RA>(average, values, rows, pitch, width);
      }
      feed_.release(raw);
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

  __aicore__ Floats inverse_deviation(int32_t count, const Weights& weights) {
    const Floats result = folder_.room();
    const Floats ones = wide_.Get<float>();
    Adds(result, variance_.Get<float>(), tiling_.eps, count);
    // After a bad count the numerator is NaN, whatever `Maxs` made of the NaN in the variance.
    Duplicate(ones, weights.is_sound ? 1.0F : weights.presence, count);
    vector_fence();
    Sqrt(result, result, count);
    vector_fence();
    Div(result, ones, result, count);
    vector_fence();
    return result;
  }

  /// running = running * old + batch * fresh. It destroys `batch`.
  __aicore__ void update(int32_t running, const Patch& channels, const Weights& weights,
                         const Floats& batch, float fresh) {
    const int32_t count = channels.width;
    const Bytes raw = feed_.take();
    const Floats past = widen(tiling_.values, raw, wide_.Get<float>(), count);
    Muls(past, past, weights.old, count);
    Muls(batch, batch, fresh, count);
    vector_fence();
    combine<Fold::sum>(batch, past, count);
    feed_.release(raw);
    if (weights.is_sound) outlet_.write(batch, channels, tiling_.values, output(running));
  }

  const GatherStatsTiling& tiling_;
  const GatherStatsMemory& at_;
  int32_t size_;
  GatherStatsFeed feed_;
  Outlet outlet_;
  Folder<Fold::sum, float> folder_;
  Scratch wide_;
  Scratch mean_;
  Scratch variance_;
};

__aicore__ inline void gather_stats(const GatherStatsTiling& tiling, const GatherStatsMemory& at) {
  TPipe pipe;
  GatherStats(pipe, tiling, at).run();
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH

#include "cpu/gather_stats.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/buffer.hpp"
#include "cpu/job.hpp"
#include "cpu/threads.hpp"
#include "cpu/transfer.hpp"

namespace axisfold::cpu {
namespace {

constexpr int64_t kBlock = 512;  ///< Channels whose four statistics are in L1 at once.
using Block = std::array<double, kBlock>;

/// Channels `first` to `first + count` of an output, as doubles.
void move_block(Transfer::Direction direction, const MutableView& view, int64_t first,
                int64_t count, double* values) {
  Block spare;
  Transfer transfer;
  transfer.reset(active_target(), direction, view.dtype(), view.byte_order(), DType::float64);
  transfer.add_axis(count, view.byte_strides()[0], 1);
  transfer.prepare(count);
  std::byte* tensor = static_cast<std::byte*>(view.data()) + first * view.byte_strides()[0];
  auto* buffer = reinterpret_cast<std::byte*>(values);
  if (direction == Transfer::Direction::gather) {
    transfer.gather(buffer, tensor, reinterpret_cast<std::byte*>(spare.data()));
  } else {
    transfer.scatter(tensor, buffer, reinterpret_cast<std::byte*>(spare.data()));
  }
}

/// Turns the sums of some channels into their means and inverse deviations, in place, and stores.
void finish_block(double* sums, double* squares, int64_t first, int64_t channels, double count,
                  const GatherStatsOutput& output, const GatherStatsOptions& options) {
  Block running_mean;
  Block running_var;
  move_block(Transfer::Direction::gather, output.running_mean, first, channels,
             running_mean.data());
  move_block(Transfer::Direction::gather, output.running_var, first, channels, running_var.data());
  // A true division, so that exact sums of a constant leave no variance. Over no samples it gives
  // 0.
  const double divisor = count == 0 ? HUGE_VAL : count;
  const double unbiased = count <= 1 ? 1 : count / (count - 1);
  const double momentum = options.momentum;
  const double eps = options.eps;
  for (int64_t c = 0; c < channels; ++c) {
    const double mean = sums[c] / divisor;
    const double difference = squares[c] / divisor - mean * mean;
    const double variance = difference < 0 ? 0 : difference;  // NaN passes.
    running_mean[c] = (1 - momentum) * running_mean[c] + momentum * mean;
    running_var[c] = (1 - momentum) * running_var[c] + momentum * (variance * unbiased);
    sums[c] = mean;
    squares[c] = 1 / std::sqrt(variance + eps);
  }
  constexpr auto kScatter = Transfer::Direction::scatter;
  move_block(kScatter, output.batch_mean, first, channels, sums);
  move_block(kScatter, output.batch_invstd, first, channels, squares);
  move_block(kScatter, output.running_mean, first, channels, running_mean.data());
  move_block(kScatter, output.running_var, first, channels, running_var.data());
}

/// The sums over the devices of some channels of one input.
class ColumnSums {
 public:
  ColumnSums(const View& input, int64_t first, int64_t channels, double* sums)
      : columns_(View::from_bytes(
            static_cast<const std::byte*>(input.data()) + first * input.byte_strides()[1],
            input.dtype(), {input.shape()[0], channels}, input.byte_strides(), input.byte_order())),
        sums_(sums, {channels}),
        job_{.op = &active_target().total(input.dtype()),
             .reduced = 1,
             .input = &columns_,
             .outputs = {&sums_}},
        plan_(make_plan(job_)) {}

  [[nodiscard]] int64_t memory_needed(int threads) const {
    return cpu::memory_needed(job_, plan_, threads);
  }
  void run(int threads, std::byte* memory) const { cpu::run(job_, plan_, threads, memory); }

 private:
  View columns_;
  MutableView sums_;
  Job job_;
  plan::Plan plan_;
};

}  // namespace

void gather_stats(const GatherStatsInput& input, double count, const GatherStatsOutput& output,
                  const GatherStatsOptions& options) {
  const int64_t channels = input.total_sum.shape()[1];
  if (channels == 0) return;
  // Channels go in batches, which bounds the memory. All of it is claimed before the first store,
  // so that a failure leaves the running statistics as they were.
  const int64_t batch = plan::ceil_div(channels, plan::ceil_div(channels, kGatherStatsBatch));
  const int threads = input.total_sum.size() * 8 >= 2 * kTuning.min_task_work ? thread_count() : 1;
  int64_t needed = 0;
  for (const View* view : {&input.total_sum, &input.total_square_sum}) {
    needed = std::max(needed, ColumnSums(*view, 0, batch, nullptr).memory_needed(threads));
    if (channels % batch == 0) continue;
    needed =
        std::max(needed, ColumnSums(*view, 0, channels % batch, nullptr).memory_needed(threads));
  }
  Buffer memory(needed + 2 * batch * sizeof(double));
  auto* sums = reinterpret_cast<double*>(memory.data() + needed);
  double* squares = sums + batch;

  for (int64_t first = 0; first < channels; first += batch) {
    const int64_t width = std::min(batch, channels - first);
    ColumnSums(input.total_sum, first, width, sums).run(threads, memory.data());
    ColumnSums(input.total_square_sum, first, width, squares).run(threads, memory.data());
    parallel_for(plan::ceil_div(width, kBlock), threads, [&](int64_t block, int /*worker*/) {
      const int64_t at = block * kBlock;
      finish_block(sums + at, squares + at, first + at, std::min(kBlock, width - at), count, output,
                   options);
    });
  }
}

}  // namespace axisfold::cpu

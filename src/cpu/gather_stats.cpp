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

/// For a slice that one thread sums alone, in runs as long as the slice is wide.
constexpr plan::Tuning one_task_tuning() {
  plan::Tuning tuning = kTuning;
  tuning.min_task_work = tuning.max_tile_work;
  tuning.min_tasks = tuning.max_tasks = 1;
  tuning.long_plane_bytes = tuning.min_run_bytes = kMaxGatherChannels * sizeof(double);
  return tuning;
}

/// The sums over the devices of some channels of one input.
class ColumnSums {
 public:
  ColumnSums(const View& input, int64_t first, int64_t channels, double* sums,
             const plan::Tuning& tuning)
      : columns_(View::from_bytes(
            static_cast<const std::byte*>(input.data()) + first * input.byte_strides()[1],
            input.dtype(), {input.shape()[0], channels}, input.byte_strides(), input.byte_order())),
        sums_(sums, {channels}),
        job_{.op = &active_target().total(input.dtype()),
             .reduced = 1,
             .input = &columns_,
             .outputs = {&sums_}},
        plan_(make_plan(job_, tuning)) {}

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
  const bool is_large = input.total_sum.size() * 8 >= kTuning.min_task_work;
  const int threads = is_large ? thread_count() : 1;
  // With enough channels, a task takes a slice of them from the sums to the stores. With few, the
  // threads share each sum.
  const bool sliced = channels >= 2 * kBlock;
  const int64_t even_width = plan::ceil_div(channels, kTuning.min_tasks * kBlock) * kBlock;
  const int64_t width = sliced ? std::min(even_width, kMaxGatherChannels) : channels;
  const int64_t slices = plan::ceil_div(channels, width);
  const int threads_per_sum = sliced ? 1 : threads;
  static constexpr plan::Tuning kOneTask = one_task_tuning();
  const plan::Tuning& tuning = sliced ? kOneTask : kTuning;

  // All memory is claimed before the first store, so that a failure leaves the running statistics
  // as they were.
  const std::array inputs{&input.total_sum, &input.total_square_sum};
  int64_t scratch = 0;
  for (const View* view : inputs) {
    for (const int64_t size : {width, channels % width}) {
      if (size == 0) continue;
      scratch = std::max(
          scratch, ColumnSums(*view, 0, size, nullptr, tuning).memory_needed(threads_per_sum));
    }
  }
  const int64_t plane = Planes::pitch_for(width * sizeof(double));
  Buffer memory(std::min<int64_t>(slices, threads) * (scratch + 2 * plane));

  parallel_for(slices, threads, [&](int64_t slice, int worker) {
    std::byte* own = memory.data() + worker * (scratch + 2 * plane);
    const Planes sums{own + scratch, plane};
    const int64_t first = slice * width;
    const int64_t size = std::min(width, channels - first);
    for (int i = 0; i < 2; ++i) {
      ColumnSums(*inputs[i], first, size, sums.at<double>(i), tuning).run(threads_per_sum, own);
    }
    for (int64_t at = 0; at < size; at += kBlock) {
      finish_block(sums.at<double>(0) + at, sums.at<double>(1) + at, first + at,
                   std::min(kBlock, size - at), count, output, options);
    }
  });
}

}  // namespace axisfold::cpu

#include "cpu/gather_stats.hpp"

#include <algorithm>
#include <array>

#include "cpu/plan.hpp"
#include "cpu/threads/threads.hpp"
#include "cpu/walk/transfer.hpp"

namespace axisfold::cpu {
namespace {

constexpr int64_t kBlock = Tuning::gather_block;

struct Blocks {
  std::array<double, kBlock> running_mean;
  std::array<double, kBlock> running_var;
  std::array<std::byte, kBlock * sizeof(double)> spare;
};

/// Moves `count` channels of an output, from `first` on, to or from the doubles at `values`.
void move_block(Transfer::Direction direction, const MutableView& view, int64_t first,
                int64_t count, double* values, std::byte* spare) {
  CopyAxis axis{};
  Transfer transfer(active_target(), direction, view.dtype(), view.byte_order(), DType::float64,
                    &axis);
  transfer.add_axis(count, view.byte_strides()[0], 1);
  transfer.prepare(count);
  std::byte* tensor = static_cast<std::byte*>(view.data()) + first * view.byte_strides()[0];
  auto* buffer = reinterpret_cast<std::byte*>(values);
  if (direction == Transfer::Direction::gather) {
    transfer.gather(buffer, tensor, spare);
  } else {
    transfer.scatter(tensor, buffer, spare);
  }
}

/// Turns the sums of some channels into their means and inverse deviations, in place, and stores.
void finish_block(double* sums, double* squares, int64_t first, int64_t channels, double count,
                  const GatherStatsOutput& output, const GatherStatsOptions& options,
                  Blocks& blocks) {
  double* const running_mean = blocks.running_mean.data();
  double* const running_var = blocks.running_var.data();
  const auto move = [&](Transfer::Direction direction, const MutableView& view, double* values) {
    move_block(direction, view, first, channels, values, blocks.spare.data());
  };
  move(Transfer::Direction::gather, output.running_mean, running_mean);
  move(Transfer::Direction::gather, output.running_var, running_var);
  active_target().finish_gathered(
      {channels, count, options.momentum, options.eps, sums, squares, running_mean, running_var});
  constexpr auto kScatter = Transfer::Direction::scatter;
  move(kScatter, output.batch_mean, sums);
  move(kScatter, output.batch_invstd, squares);
  move(kScatter, output.running_mean, running_mean);
  move(kScatter, output.running_var, running_var);
}

/// The tuning for a slice of channels that one thread sums alone: a single task, whose tiles span
/// the whole slice.
constexpr Tuning one_task_tuning() {
  Tuning tuning;
  tuning.min_task_work = tuning.max_tile_work;
  tuning.min_tasks = tuning.max_tasks = 1;
  tuning.long_plane_bytes = tuning.min_run_bytes = Tuning::max_gather_channels * sizeof(double);
  tuning.min_cached_run_bytes = tuning.min_unmerged_run_bytes = tuning.min_run_bytes;
  return tuning;
}

/// Sums `channels` adjacent channels of `input` over the devices, into doubles.
const Plan& plan_column_sums(const View& input, int64_t channels, const Tuning& tuning,
                             core::Arena& arena) {
  const View columns = View::from_bytes(input.data(), input.dtype(), {input.shape()[0], channels},
                                        input.byte_strides(), input.byte_order());
  const MutableView sums(nullptr, DType::float64, {channels});
  const core::Problem problem({core::Op::sum, {{&columns}, {&sums}}, 1});
  return arena.make<Plan>(problem, arena, tuning);
}

}  // namespace

void gather_stats(const GatherStatsInput& input, double count, const GatherStatsOutput& output,
                  const GatherStatsOptions& options) {
  const int64_t channels = input.total_sum.shape()[1];
  if (channels == 0) return;
  const bool is_large = input.total_sum.size() * int64_t{sizeof(double)} >= kTuning.min_task_work;
  const int threads = is_large ? thread_count() : 1;
  // With enough channels, a task takes a slice of them from the sums to the stores. With few, the
  // threads share each sum.
  const bool sliced = channels >= 2 * kBlock;
  const int64_t even_width = ceil_div(channels, kTuning.min_tasks * kBlock) * kBlock;
  const int64_t width = sliced ? std::min(even_width, Tuning::max_gather_channels) : channels;
  const int64_t slices = ceil_div(channels, width);
  const int threads_per_sum = sliced ? 1 : threads;
  static constexpr Tuning kOneTask = one_task_tuning();

  // All memory is claimed before the first store, so that a failure leaves the running statistics
  // as they were.
  core::Arena arena(core::Arena::Lifetime::call);
  const std::array inputs{&input.total_sum, &input.total_square_sum};
  const std::array<int64_t, 2> widths{width, channels % width};  // A whole slice, and the last.
  std::array<std::array<const Plan*, 2>, 2> plans{};
  int64_t scratch = 0;
  // The inputs have one shape and dtype, so the same plans serve both if they also lie alike.
  const bool are_alike = inputs[0]->byte_strides() == inputs[1]->byte_strides() &&
                         inputs[0]->byte_order() == inputs[1]->byte_order();
  for (int i = 0; i < (are_alike ? 1 : 2); ++i) {
    for (int kind = 0; kind < 2 && widths[kind] > 0; ++kind) {
      plans[i][kind] =
          &plan_column_sums(*inputs[i], widths[kind], sliced ? kOneTask : kTuning, arena);
      scratch = std::max(scratch, plans[i][kind]->memory_needed(threads_per_sum));
    }
  }
  if (are_alike) plans[1] = plans[0];
  const int64_t plane = Planes::pitch_for(width * sizeof(double));
  const int64_t thread_bytes = scratch + 2 * plane + sizeof(Blocks);
  std::byte* const memory = arena.take_bytes(std::min<int64_t>(slices, threads) * thread_bytes);

  parallel_for(slices, threads, [&](int64_t slice, int thread) {
    std::byte* own = memory + thread * thread_bytes;
    const Planes sums{own + scratch, plane};
    const int64_t first = slice * width;
    const int64_t size = std::min(width, channels - first);
    for (int i = 0; i < 2; ++i) {
      std::byte* start = core::addresses_of({{inputs[i]}})[0];
      plans[i][size == width ? 0 : 1]->run_in(
          own, threads_per_sum, {start + first * inputs[i]->byte_strides()[1], sums.at(i)});
    }
    Blocks& blocks = *new (sums.at(2)) Blocks;
    for (int64_t at = 0; at < size; at += kBlock) {
      finish_block(sums.at<double>(0) + at, sums.at<double>(1) + at, first + at,
                   std::min(kBlock, size - at), count, output, options, blocks);
    }
  });
}

}  // namespace axisfold::cpu

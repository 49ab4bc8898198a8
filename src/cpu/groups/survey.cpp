#include "cpu/groups/survey.hpp"

#include <atomic>
#include <limits>
#include <string>

#include "core/arena.hpp"
#include "core/checks.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/groups/tuning.hpp"
#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::cpu::groups {
namespace {

[[noreturn]] void fail_huge_label(std::uint64_t label) {
  core::fail("labels holds " + std::to_string(label) + ", and no result can have so many groups");
}

/// The size and the stride of each axis along which the rows meet the codes, from the innermost.
/// Axes that continue each other count as one.
std::vector<int64_t> walk_of(const Operands& operands) {
  std::vector<int64_t> walk;
  for (int i = operands.reduced.rank - 1; i >= 0; --i) {
    const core::Axis& axis = operands.reduced.storage[i];
    if (!walk.empty() && axis.stride[kCodes] == walk.back() * walk.end()[-2]) {
      walk.end()[-2] *= axis.size;
    } else {
      walk.insert(walk.end(), {axis.size, axis.stride[kCodes]});
    }
  }
  return walk;
}

}  // namespace

bool Survey::fits(const core::Problem& problem) const {
  return walk_ == walk_of(Operands(problem));
}

Survey::Survey(const core::Problem& problem)
    : rows_(problem.terms()),
      zone_rows_(GroupLoopShape::block_rows *
                 (rows_ / (GroupTuning::max_zones * GroupLoopShape::block_rows) + 1)),
      zones_(ceil_div(rows_, zone_rows_)) {
  const Operands operands(problem);
  const core::Addresses addresses = core::addresses_of(problem.tensors());
  walk_ = walk_of(operands);
  summarize_zones({operands, addresses});
  const DefaultFloatEnvironment environment;
  for (int64_t i = 0; i < zones(); ++i) {
    const LabelSummary& labels = zone(i);
    if (labels.most_negative < 0 && operands.tensors[kCodes].dtype == DType::uint64) {
      fail_huge_label(labels.most_negative);
    }
    largest_code = std::max(largest_code, labels.greatest);
    runs_ += labels.changes + 1;
    if (labels.greatest < 0) continue;
    mean_spread_ += static_cast<double>(labels.greatest - labels.least) *
                    static_cast<double>(rows_in(i)) / static_cast<double>(rows_);
  }
  if (largest_code == std::numeric_limits<int64_t>::max()) fail_huge_label(largest_code);
}

void Survey::summarize_zones(const Rows& rows) {
  constexpr int64_t kBufferBytes = GroupLoopShape::block_rows * sizeof(int64_t);
  const int64_t max_tasks =
      std::clamp<int64_t>(rows_ / GroupTuning::min_task_elements, 1, kTuning.max_tasks);
  const int threads = max_tasks > 1 ? std::min<int>(thread_count(), max_tasks) : 1;
  core::Arena arena(core::Arena::Lifetime::call);
  std::byte* const scratch = arena.take_bytes(threads * 2 * kBufferBytes);
  const int64_t round =
      threads * std::max(GroupTuning::round_elements / zone_rows_, Tuning::min_steps_per_round);
  // From the last zone to the first, whose labels the tasks then find in cache.
  for (int64_t end = zones(); end > 0; end -= round) {
    if (end < zones()) poll_context();
    const int64_t count = std::min(round, end);
    const int64_t tasks = std::min(count, max_tasks);
    std::atomic<int64_t> left = tasks;
    parallel_for(tasks, threads, [&](int64_t /*task*/, int thread) {
      std::byte* const own = scratch + thread * 2 * kBufferBytes;
      const int64_t share = --left;
      for (int64_t i = count * share / tasks; i < count * (share + 1) / tasks; ++i) {
        zones_[end - count + i] = summarize(rows, end - count + i, {own, own + kBufferBytes});
      }
    });
  }
}

LabelSummary Survey::summarize(const Rows& rows, int64_t zone, Staging staging) const {
  const GroupKernels& kernels = *active_target().groups;
  LabelSummary whole{std::numeric_limits<std::uint64_t>::max(), -1, 0, 0};
  const int64_t end = first_row(zone + 1);
  for (int64_t row = first_row(zone); row < end; row += GroupLoopShape::block_rows) {
    const int64_t count = std::min(GroupLoopShape::block_rows, end - row);
    const LabelSummary block = kernels.summarize(rows.narrow_labels(row, count, staging), count);
    whole = {std::min(whole.least, block.least), std::max(whole.greatest, block.greatest),
             std::min(whole.most_negative, block.most_negative), whole.changes + block.changes};
  }
  return whole;
}

}  // namespace axisfold::cpu::groups

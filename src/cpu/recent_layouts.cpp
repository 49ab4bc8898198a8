#include "cpu/recent_layouts.hpp"

#include <cstdint>
#include <new>

#include "cpu/float_environment.hpp"

namespace axisfold::cpu {
namespace {

static_assert(std::is_trivially_destructible_v<plan::Plan>);

std::size_t entry_index(const Job& job) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  std::uint64_t hash = (reinterpret_cast<std::uintptr_t>(job.op) ^ job.reduced) * kGoldenRatio;
  hash = (hash + job.input->size()) * kGoldenRatio;
  return (hash >> 32) * kRecentLayouts >> 32;
}

}  // namespace

template <class AnyView>
void RecentLayouts::Form::copy(const AnyView& view) {
  dtype = view.dtype();
  byte_order = view.byte_order();
  strides = view.byte_strides();
}

template <class AnyView>
bool RecentLayouts::Form::matches(const AnyView& view) const {
  return dtype == view.dtype() && byte_order == view.byte_order() && strides == view.byte_strides();
}

bool RecentLayouts::Entry::serves(const Job& next) const {
  return worker != nullptr && job.op == next.op && job.reduced == next.reduced &&
         shape == next.input->shape() && input.matches(*next.input) &&
         output.matches(*next.outputs[0]);
}

void RecentLayouts::Entry::start(const Job& next, const plan::Plan& next_plan) {
  job = next;
  shape = next.input->shape();
  input.copy(*next.input);
  output.copy(*next.outputs[0]);
  output_tiles = next_plan.output_tiles;
  worker = new (memory) Worker(job, next_plan, memory + kWorkerBytes);
}

void RecentLayouts::run(const Job& job) {
  const bool has_more_tensors = job.second_input != nullptr || job.parameter != nullptr ||
                                job.outputs[1] != nullptr || job.state_pitch != 0;
  if (has_more_tensors) return cpu::run(job, make_plan(job));
  Entry& entry = entries_[entry_index(job)];
  if (entry.serves(job)) {
    entry.job = job;
  } else {
    entry.worker = nullptr;
    const plan::Plan& plan = *new (entry.plan_storage) plan::Plan(make_plan(job));
    const bool fits = plan.tasks == 1 && memory_needed(job, plan, 1) <= kStackScratchBytes;
    if (!fits) return cpu::run(job, plan);
    entry.start(job, plan);
  }
  const DefaultFloatEnvironment environment;
  for (int64_t tile = 0; tile < entry.output_tiles; ++tile) entry.worker->reduce_whole(tile);
}

}  // namespace axisfold::cpu

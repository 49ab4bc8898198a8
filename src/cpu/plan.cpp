#include "cpu/plan.hpp"

#include <limits>

#include "cpu/driver.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/groups/driver.hpp"
#include "cpu/line_plan.hpp"
#include "cpu/order/driver.hpp"
#include "cpu/threads/threads.hpp"
#include "cpu/walk/transfer.hpp"
#include "cpu/windows/driver.hpp"

namespace axisfold::cpu {
namespace {

/// Whether a later tile has only greater indices, if the kernel looks for one.
bool has_tiles_in_order(const Walk& walk) {
  if (walk.bindings.position_input < 0) return true;
  const int slot = walk.bindings.inputs[walk.bindings.position_input].slot;
  int64_t outer_stride = std::numeric_limits<int64_t>::max();
  bool is_inside_tile = false;
  for (int i = 0; const core::Axis& axis : walk.schedule.fused.axes()) {
    const int64_t extent = walk.schedule.tile[i++];
    if (!axis.reduced) continue;
    if (axis.stride[slot] <= 0 || axis.stride[slot] > outer_stride) return false;
    if (is_inside_tile && extent < axis.size) return false;
    is_inside_tile |= extent > 1;
    outer_stride = axis.stride[slot];
  }
  return true;
}

}  // namespace

Plan::Plan(const core::Problem& problem, core::Arena& arena, const Tuning& tuning)
    : walk_(problem, tuning) {
  const Kernel& kernel = walk_.kernel;
  const Schedule& schedule = walk_.schedule;
  Bindings& bindings = walk_.bindings;
  if (problem.signature().destination == core::Destination::outputs) {
    bindings.result_count = walk_.statistics.size();
  }
  for (int i = 0; i < bindings.result_count; ++i) {
    const MutableView& output = *problem.tensors().outputs[i];
    const Statistic statistic = walk_.statistics[i];
    const DType lanes = walk_.has_lone_tiles
                            ? (from_tile_[i] = kernel.finisher(statistic, output.dtype())).dtype
                            : (from_state_[i] = kernel.algebra->finisher(statistic)).dtype;
    bindings.results[i] = Binding::of(problem.first_output_slot() + i, output, lanes);
  }
  if (schedule.tasks == 0) return;
  walk_.lay_out_tiles(tuning, arena);
  tries_short_columns_ = kernel.short_columns != nullptr && walk_.has_lone_tiles &&
                         bindings.result_count == 1 && schedule.band_axis < 0 &&
                         from_tile_[0].dtype == kernel.inputs[0].source &&
                         (schedule.loop == Loop::columns || schedule.loop == Loop::transposed);
  settles_ = kernel.algebra->settled != nullptr && has_tiles_in_order(walk_);
  probes_first_tile_ =
      settles_ && schedule.output_tiles == 1 && schedule.term_tiles >= tuning.min_tiles_to_probe;
}

int Plan::threads() const { return walk_.schedule.tasks > 1 ? thread_count() : 1; }

int64_t Plan::memory_needed(int threads) const { return Driver::memory_needed(walk_, threads); }

void Plan::run(const core::Addresses& addresses, const core::Resources& resources) const {
  if (walk_.schedule.fused.outputs == 0) return;
  if (resources.states != nullptr) return run_into_states(addresses, resources);
  core::Arena& scratch = resources.scratch;
  if (walk_.schedule.fused.terms == 0) return fill_with_empty_results(addresses, scratch);
  const int count = threads();
  Driver({.plan = *this, .addresses = addresses, .may_stop = true},
         scratch.take_bytes(memory_needed(count)), count)
      .run();
}

void Plan::run_in(std::byte* memory, int threads, const core::Addresses& addresses) const {
  Driver({*this, addresses}, memory, threads).run();
}

void Plan::run_into_states(const core::Addresses& addresses,
                           const core::Resources& resources) const {
  const StoredStates states{*resources.states, walk_.kernel.algebra};
  if (walk_.schedule.fused.terms == 0) {
    if (!resources.merges) clear_states(states);
    return;
  }
  const int count = threads();
  Driver({*this, addresses, &states, resources.merges, !resources.merges},
         resources.scratch.take_bytes(memory_needed(count)), count)
      .run();
}

// Every output has the same result, so one is finished and then scattered with strides of 0.
void Plan::fill_with_empty_results(const core::Addresses& addresses, core::Arena& scratch) const {
  const DefaultFloatEnvironment environment;
  const Algebra& algebra = *walk_.kernel.algebra;
  const core::Fused& fused = walk_.schedule.fused;
  const Planes planes{scratch.take_bytes((algebra.fields + 2) * kMaxVectorBytes), kMaxVectorBytes};
  auto* axes = scratch.take<CopyAxis>(fused.rank);
  const States state = states_in(planes, algebra.fields);
  std::byte* result = planes.at(algebra.fields);
  algebra.clear(state, 1);
  for (int i = 0; i < walk_.bindings.result_count; ++i) {
    const Binding& output = walk_.bindings.results[i];
    from_state_[i].run(state, 1, walk_.choice.arguments, result);
    Transfer fill(walk_.target, Transfer::Direction::scatter, output.dtype, output.byte_order,
                  output.lanes, axes);
    for (const core::Axis& axis : fused.axes()) {
      if (!axis.reduced) fill.add_axis(axis.size, axis.stride[output.slot], 0);
    }
    fill.prepare(1);
    fill.scatter(addresses[output.slot] + fused.offset[output.slot], result,
                 planes.at(algebra.fields + 1));
  }
}

std::string Plan::describe() const {
  return cpu::describe(walk_.schedule) + "target: " + std::string(walk_.target.name);
}

const core::Backend& backend() {
  struct Cpu final : core::Backend {
    const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena) const override {
      const core::Extent& extent = problem.signature().extent;
      if (problem.signature().row().has(core::kOrders)) return order::prepare(problem, arena);
      if (extent.moves()) return windows::prepare(problem, arena);
      if (!extent.is_plain()) return groups::prepare(problem, arena);
      if (const LinePlan* line = LinePlan::try_make(problem, arena)) return *line;
      return arena.make<Plan>(problem, arena);
    }
  };
  static constexpr Cpu kCpu;
  return kCpu;
}

}  // namespace axisfold::cpu

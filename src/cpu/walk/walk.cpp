#include "cpu/walk/walk.hpp"

#include <algorithm>

#include "cpu/walk/layout.hpp"

namespace axisfold::cpu {
namespace {

Bindings bind_inputs(const core::Problem& problem, const Choice& choice) {
  const Kernel& kernel = *choice.kernel;
  const auto bind = [&](Role role, DType source) {
    const int slot = problem.slot(role);
    if (role == Role::position || slot == core::kAbsentSlot) {
      return Binding{slot, source, std::endian::native, source};
    }
    return Binding::of(slot, *problem.tensors().inputs[role], source);
  };
  Bindings bindings;
  bindings.input_count = kernel.input_count + choice.screen_count;
  for (int i = 0; i < bindings.input_count; ++i) {
    const KernelInput& input =
        i < kernel.input_count ? kernel.inputs[i] : choice.screens[i - kernel.input_count].input;
    bindings.inputs[i] = bind(input.role, input.source);
    if (input.role == Role::position) bindings.position_input = i;
  }
  if (kernel.reads_mean_per_output) bindings.mean_per_output = bind(Role::mean, DType::float64);
  if (problem.signature().destination == core::Destination::state) {
    bindings.state_slot = problem.first_output_slot();
  }
  return bindings;
}

Demands demands_of(const Choice& choice, const Bindings& bindings, const Target& target) {
  const Kernel& kernel = *choice.kernel;
  Demands demands;
  demands.input_count = bindings.input_count;
  demands.work_bytes = kernel.work_bytes();
  for (int i = 0; i < bindings.input_count; ++i) {
    const Binding& input = bindings.inputs[i];
    demands.inputs[i] = {.slot = input.slot,
                         .stored_bytes = size_of(input.dtype),
                         .read_bytes = size_of(input.lanes),
                         .converts = input.converts(),
                         .is_screened = i >= kernel.input_count,
                         .is_position = i == bindings.position_input};
  }
  for (int i = 0; i < choice.screen_count; ++i) {
    demands.inputs[choice.screens[i].changes].is_screened = true;
  }
  demands.lane_bytes = kernel.lane_bytes;
  demands.lanes = target.vector_bytes / kernel.lane_bytes;
  demands.state_bytes = kernel.algebra->state_bytes;
  demands.state_slack = kCacheLineBytes + kernel.algebra->fields * 2 * kMaxVectorBytes;
  demands.max_terms = kernel.max_terms;
  demands.max_chain = kernel.max_chain;
  demands.work_planes = kernel.work_planes;
  demands.planes = kernel.work_planes + 2 * kernel.algebra->fields;
  demands.rereads = kernel.rereads;
  return demands;
}

}  // namespace

Walk::Walk(const core::Problem& problem, const Tuning& tuning)
    : target(active_target()),
      choice(target.choose(problem.signature())),
      kernel(*choice.kernel),
      statistics(problem.signature().row().results),
      bindings(bind_inputs(problem, choice)),
      schedule(problem, demands_of(choice, bindings, target), tuning),
      has_lone_tiles(schedule.term_tiles == 1 && bindings.state_slot < 0 && !choice.needs_states &&
                     kernel.finisher != nullptr) {}

void Walk::lay_out_tiles(const Tuning& tuning, core::Arena& arena) {
  const core::Fused& fused = schedule.fused;
  for (int axis = 0; axis < fused.rank; ++axis) {
    const int64_t size = fused.storage[axis].size;
    if (schedule.tile[axis] != size && size % schedule.tile[axis] != 0) {
      ragged_axes.at(ragged_rank++) = axis;
    }
  }
  layouts[0] = &lay_out_tile(*this, schedule.tile, tuning, arena);
  for (int index = 1; index < 1 << ragged_rank; ++index) {
    std::array<int64_t, kMaxRank> extents;
    std::copy_n(schedule.tile.begin(), fused.rank, extents.begin());
    for (int i = 0; i < ragged_rank; ++i) {
      const int axis = ragged_axes[i];
      if ((index >> i & 1) != 0) extents[axis] = fused.storage[axis].size % extents[axis];
    }
    layouts[index] = &lay_out_tile(*this, extents, tuning, arena);
  }
  scratch.lay_out(*this);
}

}  // namespace axisfold::cpu

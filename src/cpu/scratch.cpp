#include "cpu/scratch.hpp"

#include <algorithm>

namespace axisfold::cpu {

Scratch::Scratch(const Job& job, const plan::Plan& plan, std::byte* memory) {
  const auto take_planes = [&](int count, int64_t plane_bytes) {
    const Planes planes{memory == nullptr ? nullptr : memory + bytes,
                        Planes::pitch_for(plane_bytes)};
    bytes += count * planes.pitch;
    return planes;
  };
  const auto take = [&](int64_t size) { return take_planes(1, size).base; };

  int64_t line_outputs = 1;
  int64_t line_terms = 1;
  for (int i = plan.fused.rank - plan.line_rank; i < plan.fused.rank; ++i) {
    const int axis = plan.loop == plan::Loop::transposed ? plan.lane_axis : i;
    (plan.fused.storage[axis].reduced ? line_terms : line_outputs) *= plan.tile[axis];
  }

  const Operator& op = *job.op;
  const int64_t outputs = plan.tile_outputs;
  const int64_t state_bytes = outputs * size_of(op.algebra->lane);
  const int state_planes = keeps_states(job, plan) ? op.algebra->planes : 0;
  // An operator may fall back on folds whose lanes are as wide as its state's.
  const int64_t lane_bytes = std::max(op.lane_bytes, size_of(op.algebra->lane));
  work = take_planes(op.work_planes, outputs * lane_bytes);
  result = take(state_bytes);
  state = take_planes(state_planes, state_bytes);
  tile_state = take_planes(state_planes, state_bytes);

  int64_t spare_bytes = outputs * sizeof(double);
  const std::array<const View*, 2> inputs{job.input, job.second_input};
  for (int i = 0; i < op.inputs && plan.staged; ++i) {
    const int64_t elements = outputs * plan.tile_terms;
    staged[i] = take(elements * size_of(op.source[i]));
    if (reads_as(inputs[i]->dtype(), op.source[i])) continue;
    spare_bytes = std::max(spare_bytes, elements * size_of(inputs[i]->dtype()));
  }
  spare = take(spare_bytes);

  const int64_t wide_terms = line_terms * plan.line_rows;
  const int64_t lines = plan::ceil_div(plan.tile_terms, wide_terms);
  kept_offsets = reinterpret_cast<int64_t*>(take(outputs / line_outputs * 8));
  reduced_offsets = reinterpret_cast<int64_t*>(take(lines * 8));
  dealt_offsets = reinterpret_cast<int64_t*>(take(lines * 8));
  if (plan.loop != plan::Loop::wide_rows) return;

  const int64_t wide_bytes = outputs * wide_terms * lane_bytes;
  leftover_offsets = reinterpret_cast<int64_t*>(take(lines * 8));
  output_of_lane = reinterpret_cast<std::int32_t*>(take(line_outputs * wide_terms * 4));
  wide_context = take_planes(kMaxFoldContexts, wide_bytes);
  for (Planes& sums : wide_sums) sums = take_planes(kMaxFoldSums, wide_bytes);
}

}  // namespace axisfold::cpu

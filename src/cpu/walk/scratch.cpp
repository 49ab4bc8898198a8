#include "cpu/walk/scratch.hpp"

#include <algorithm>

#include "cpu/walk/layout.hpp"

namespace axisfold::cpu {

void ScratchLayout::lay_out(const Walk& walk) {
  const auto take = [this](int planes, int64_t plane_bytes) {
    const Region region{bytes, Planes::pitch_for(plane_bytes)};
    bytes += planes * region.pitch;
    return region;
  };
  const Kernel& kernel = walk.kernel;
  const TileLayout& full = *walk.layouts[0];
  const int64_t field_bytes = kernel.algebra->max_field_bytes;
  // For hard data, a kernel may switch to folds with wider lanes, up to the width of its state's
  // fields. The planes must have room for those.
  const int64_t lane_bytes = std::max(kernel.lane_bytes, field_bytes);
  work = take(kernel.work_planes, full.outputs * lane_bytes);
  result = take(1, full.outputs * lane_bytes);
  if (!walk.has_lone_tiles) {
    state = take(kernel.algebra->fields, full.outputs * field_bytes);
    other_state = take(kernel.algebra->fields, full.outputs * field_bytes);
  }

  int64_t spare_bytes = full.outputs * sizeof(double);
  for (int i = 0; i < walk.bindings.input_count; ++i) {
    if (full.first_band->inputs[i].staging == nullptr) continue;
    const Binding& input = walk.bindings.inputs[i];
    const int64_t elements = full.first_band->inputs[i].staged_elements;
    staged[i] = take(1, elements * size_of(input.lanes));
    if (input.dtype != input.lanes) {
      spare_bytes = std::max(spare_bytes, elements * size_of(input.dtype));
    }
  }
  spare = take(1, spare_bytes);

  if (walk.schedule.loop != Loop::joined_rows) return;
  // Only kernels with float lanes switch to wider ones, so those of under 4 bytes, which are
  // integers, need no extra room.
  const int64_t joined_bytes =
      full.sheets * full.length * (kernel.lane_bytes < 4 ? kernel.lane_bytes : lane_bytes);
  joined_context = take(std::min(kMaxFoldContexts, kernel.work_planes), joined_bytes);
  for (Region& sums : joined_sums) {
    sums = take(std::min(kernel.fold_sums, kernel.work_planes), joined_bytes);
  }
}

}  // namespace axisfold::cpu

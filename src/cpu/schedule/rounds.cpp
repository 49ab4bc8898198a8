#include "cpu/schedule/rounds.hpp"

#include <algorithm>
#include <span>

namespace axisfold::cpu {
namespace {

/// The outermost reduced axis that is not a broadcast, and all axes inside it. Empty if there is
/// none.
std::span<const core::Axis> axes_within_terms(const core::Fused& fused) {
  const std::span<const core::Axis> axes = fused.axes();
  return {std::ranges::find_if(
              axes, [](const core::Axis& axis) { return axis.reduced && axis.stride[0] != 0; }),
          axes.end()};
}

/// The bytes that an output's terms span, divided by their number. Other outputs' terms lie between
/// them, so this can be far more than an element's size.
int64_t bytes_per_term(const core::Fused& fused) {
  const std::span<const core::Axis> axes = axes_within_terms(fused);
  if (axes.empty()) return 1;
  int64_t bytes = axes[0].stride[0];
  for (const core::Axis& axis : axes.subspan(1)) {
    if (axis.reduced) bytes /= axis.size;
  }
  return std::max<int64_t>(bytes, 1);
}

int64_t count_interwoven_tiles(const Schedule& schedule) {
  const core::Fused& fused = schedule.fused;
  int64_t tiles = 1;
  for (auto i = fused.rank - std::ssize(axes_within_terms(fused)); i < fused.rank; ++i) {
    if (!fused.storage[i].reduced) tiles *= ceil_div(fused.storage[i].size, schedule.tile[i]);
  }
  return tiles;
}

}  // namespace

int64_t terms_in_a_round(const core::Fused& fused, int64_t line_terms, const Tuning& tuning) {
  return std::max(tuning.round_bytes / bytes_per_term(fused),
                  tuning.min_terms_per_round * line_terms);
}

void choose_rounds(Schedule& schedule, int64_t work_bytes, int64_t affordable_tiles,
                   const Tuning& tuning) {
  const int64_t interwoven = schedule.interwoven_tiles = count_interwoven_tiles(schedule);
  const int64_t tile_work = schedule.tile_outputs * schedule.tile_terms * work_bytes;
  const int64_t by_work = std::max<int64_t>(tuning.round_bytes / tile_work, 1);
  const int64_t by_span = std::max<int64_t>(
      tuning.round_bytes / bytes_per_term(schedule.fused) / schedule.tile_terms, 1);
  const int64_t part_tiles = ceil_div(schedule.term_tiles, schedule.parts);
  schedule.round_tiles = std::min({part_tiles, by_work, interwoven > 1 ? by_span : by_work});
  schedule.steps_per_round = by_work / schedule.round_tiles;
  if (schedule.parts > 1) {
    schedule.open_tiles = schedule.output_tiles;
  } else if (schedule.round_tiles < part_tiles) {
    const int64_t wanted = ceil_div(tuning.max_tasks, interwoven) * interwoven;
    schedule.open_tiles =
        std::min({schedule.output_tiles, wanted, std::max<int64_t>(affordable_tiles, 1)});
  }
}

}  // namespace axisfold::cpu

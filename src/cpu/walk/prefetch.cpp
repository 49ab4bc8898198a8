#include "cpu/walk/prefetch.hpp"

#include <algorithm>

namespace axisfold::cpu {
namespace {

Prefetch along_rows(const Footprint& tile, const Pace& pace, const Tuning& tuning) {
  const bool lines_are_adjacent = tile.row_pitch == tile.line_bytes;
  if (pace.reads_neighbours) {
    return {.first_pass = lines_are_adjacent ? tuning.neighbour_prefetch_bytes : 0};
  }
  // The memory after a short line with gaps around it may not belong to the input, so it is not
  // prefetched.
  const bool is_one_run = lines_are_adjacent || tile.line_bytes >= tuning.min_run_bytes;
  if (!is_one_run || !tile.outgrows_cache) return {};
  return {.first_pass = tuning.row_prefetch_bytes};
}

Prefetch across_columns(const Footprint& tile, const Pace& pace, const Tuning& tuning) {
  const auto in_every_pass = [](int64_t distance) {
    return Prefetch{.first_pass = distance, .later_passes = distance};
  };
  const int64_t next_visit = pace.rows_per_visit * tile.row_pitch;
  if (pace.interleaves_rows) return in_every_pass(next_visit / LoopShape::streams);
  if (pace.has_short_lines) return in_every_pass(pace.rows_per_visit * tile.line_bytes);
  // Adjacent lines may be too short for the hardware to see each as a stream. Float32 [N, 500] by
  // columns: 1.4 times the floor when the next visit is asked for, against 2.0.
  if (tile.row_pitch == tile.line_bytes && tile.line_bytes < tuning.min_run_bytes) {
    return in_every_pass(next_visit);
  }
  Prefetch prefetch = in_every_pass(tuning.column_prefetch_bytes);
  if (tile.rows > pace.rows_per_visit) {
    prefetch.turning_column = (tile.line_bytes - tuning.column_prefetch_bytes) / tile.element_bytes;
    prefetch.turn = next_visit - tile.line_bytes;
  }
  return prefetch;
}

}  // namespace

Pace choose_pace(const Schedule& schedule, int64_t rows, int64_t line_bytes, int inputs,
                 const Tuning& tuning) {
  Pace pace{tuning.min_rows_per_visit};
  if (schedule.loop == Loop::rows) {
    pace.reads_neighbours = line_bytes <= tuning.max_neighbour_bytes;
  } else if (line_bytes * tuning.min_rows_per_visit <= tuning.visit_bytes) {
    pace.has_short_lines = true;
    pace.rows_per_visit = std::max(pace.rows_per_visit, tuning.visit_bytes / (line_bytes * inputs));
    pace.interleaves_rows = schedule.staging[0] == Staging::none && rows >= 2 * pace.rows_per_visit;
    if (pace.interleaves_rows) pace.rows_per_visit -= pace.rows_per_visit % LoopShape::streams;
  } else {
    // Each long line is a stream from memory, and the hardware follows only so many.
    pace.rows_per_visit = ceil_div(tuning.min_rows_per_visit, inputs);
  }
  return pace;
}

Prefetch choose_prefetch(Loop loop, const Footprint& tile, const Pace& pace, const Tuning& tuning) {
  if (tile.is_staged) {
    // In these two loops a tile is about one run of memory, so they can ask for the next as they
    // go. Rows of 7 float64: 1.7 times the floor, against 2.2. Columns measured slower with it.
    const int64_t distance = loop == Loop::transposed || loop == Loop::rows ? tile.next_tile : 0;
    return {tile.next_tile, distance, distance, distance != 0};
  }
  Prefetch prefetch = (loop == Loop::rows ? along_rows : across_columns)(tile, pace, tuning);
  // A later pass finds the tile in cache, and can fetch the next one. Rows of 20 float64: 1.7
  // against 2.4 times the floor. Long rows and columns measured slower with it.
  if (pace.reads_neighbours || (loop == Loop::joined_rows && tile.sheets > 1)) {
    prefetch.later_passes = tile.next_tile;
    prefetch.turn = 0;
  }
  return prefetch;
}

}  // namespace axisfold::cpu

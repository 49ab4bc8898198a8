#pragma once

// In what steps the loops go through a tile, and what they ask memory for meanwhile.

#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu {

struct Pace {
  int64_t rows_per_visit;
  bool reads_neighbours = false;
  bool has_short_lines = false;  ///< A visit takes as many lines as fill `Tuning::visit_bytes`.
  /// The rows are reordered so that each visit reads from several distant places, as the rows loop
  /// does. Float32 [N, 3] of 64 MiB by columns: 1.1 times the floor, against 1.5 in memory order.
  bool interleaves_rows = false;
};

/// How one input's tile lies in memory, in bytes.
struct Footprint {
  bool is_staged;
  bool outgrows_cache;  ///< Of the whole input, not of the tile.
  int64_t sheets;
  int64_t rows;
  int64_t element_bytes;
  int64_t line_bytes;
  int64_t row_pitch;  ///< From a line to the next one that the loop reads.
  int64_t next_tile;  ///< From the tile to the one that is usually read after it.
};

/// Distances in bytes, from the element being read to the address that is asked for.
struct Prefetch {
  int64_t while_staging = 0;
  int64_t first_pass = 0;
  int64_t later_passes = 0;
  /// The two passes' distances count from the staged element's source, and not from the element.
  bool from_source = false;
  int64_t turning_column = 0;  ///< As in `Lines`.
  int64_t turn = 0;            ///< What the distance grows by from there on.
};

/// `line_bytes` are those of x.
Pace choose_pace(const Schedule& schedule, int64_t rows, int64_t line_bytes, int inputs,
                 const Tuning& tuning);

Prefetch choose_prefetch(Loop loop, const Footprint& tile, const Pace& pace, const Tuning& tuning);

}  // namespace axisfold::cpu

#pragma once

// Cuts a fused reduction into tiles and tasks, and chooses the loop that walks a tile.
// Nothing here depends on the data or on the thread count, and so no result does.

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "core/fuse.hpp"

namespace axisfold::plan {

using namespace core;

/// A line is the contiguous run of a tile that vectors are loaded from.
enum class Loop {
  rows,        ///< A line belongs to one output, and its lanes are folded at its end.
  columns,     ///< Each element of a line belongs to another output.
  wide_rows,   ///< Short axes are read as one long line, which is folded after the last row.
  transposed,  ///< A tile is staged with a kept axis innermost, and then read as columns.
};

/// What an operator and its inputs ask of a plan.
struct Needs {
  std::int64_t input_bytes;    ///< Of an element of the main input.
  std::int64_t element_bytes;  ///< Of an element as the loops read it.
  std::int64_t staged_bytes;   ///< Of the widest form that an element takes while it is staged.
  std::int64_t lane_bytes;     ///< Of an accumulator's lane.
  std::int64_t work_bytes;     ///< That could be read in the time that an element takes.
  std::int64_t lanes;          ///< In one vector.
  std::int64_t state_bytes;    ///< Of one output's state between tiles.
  std::int64_t max_terms;      ///< For one output in one tile.
  std::int64_t max_chain;      ///< Additions in a row to one accumulator.
  int work_planes;             ///< Arrays with a lane for each output of a tile.
  bool rereads;                ///< A tile is read more than once, so it must fit in cache.
  bool converts;               ///< An input has another dtype or byte order than the loops read.
  bool two_inputs;             ///< Operand 1 is read beside operand 0.
};

/// The machine's thresholds. Their values and the evidence are in cpu/tuning.hpp.
struct Tuning {
  std::int64_t min_row_elements;
  std::int64_t min_untransposed_elements;
  std::int64_t min_untransposed_bytes;
  std::int64_t min_column_elements;
  std::int64_t strip_vectors;
  std::int64_t min_rows_per_fold;
  std::int64_t max_transposed_bytes;
  std::int64_t short_plane_bytes;
  std::int64_t long_plane_bytes;
  std::int64_t min_terms_per_merge;
  std::int64_t min_run_bytes;
  std::int64_t transposed_tile_bytes;
  std::int64_t level1_tile_bytes;
  std::int64_t level2_tile_bytes;
  std::int64_t level3_tile_bytes;
  std::int64_t min_task_work;
  std::int64_t max_tile_work;
  std::int64_t min_tasks;
  std::int64_t max_tasks;
};

struct Plan {
  /// `strides` are as for `fuse`, in bytes.
  Plan(const Dims& shape, AxisMask reduced, std::span<const Dims* const> strides,
       const Needs& needs, const Tuning& tuning);

  Fused fused;  ///< Has at least one axis.
  Loop loop = Loop::columns;
  bool staged = false;  ///< Whether a tile is first copied into a dense buffer.

  int line_rank = 1;           ///< How many of a tile's innermost axes make a line.
  std::int64_t line_rows = 1;  ///< How many steps of the next axis, a reduced one, join the line.
  int lane_axis = -1;          ///< The axis that `Loop::transposed` moves innermost.

  /// A full tile's extent on each axis. Of each kind of axis, the inner ones are whole, at most
  /// one is cut, and the outer ones have extent 1.
  std::array<std::int64_t, kMaxRank> tile;
  std::int64_t tile_outputs = 1;
  std::int64_t tile_terms = 1;
  std::int64_t output_tiles = 1;  ///< Tiles across the kept axes.
  std::int64_t term_tiles = 1;    ///< Tiles along the reduced axes.

  /// Above 1, each output's terms are split into this many parts, which are merged in order, and
  /// a task is one part of one output tile. Otherwise a task is a run of output tiles.
  std::int64_t parts = 1;
  std::int64_t tasks = 1;
};

/// The fused shape, the loop, the tile and the tasks, a line each.
std::string describe(const Plan& plan);

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

}  // namespace axisfold::plan

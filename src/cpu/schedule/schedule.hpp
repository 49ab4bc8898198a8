#pragma once

// Cuts a fused reduction into tiles and tasks, and chooses the loop that walks a tile.
// Nothing here depends on the data or on the thread count, and so no result does.

#include <array>
#include <cstdint>
#include <string>

#include "core/problem.hpp"
#include "cpu/schedule/tuning.hpp"

namespace axisfold::cpu {

using std::int64_t;

enum class Loop {
  rows,         ///< A line belongs to one output, and its lanes are combined at its end.
  columns,      ///< Each element of a line belongs to another output.
  joined_rows,  ///< Short axes join into one line, read as columns and collapsed at the end.
  transposed,   ///< A tile is staged with a kept axis innermost, and then read as columns.
};

/// What is copied of an input, before the loops read it.
enum class Staging : std::uint8_t {
  none,
  tile,      ///< Every element of the tile.
  distinct,  ///< The same, but a line that a broadcast repeats is copied once.
  vectors,   ///< The input is constant along a line, so one vector stands for each distinct line.
};

/// One of the inputs that are read element by element.
struct InputDemands {
  int slot;                  ///< Among the operands of the fused axes.
  int64_t stored_bytes;      ///< Of an element in the caller's tensor.
  int64_t read_bytes;        ///< Of an element as the loops read it.
  bool converts;             ///< It has another dtype or byte order than the loops read.
  bool is_screened = false;  ///< It is one side of a screen, and so is staged element for element.
  bool is_position = false;  ///< It is a table that each tile's layout holds, and not in memory.
};

/// What a kernel and its inputs ask of a schedule.
struct Demands {
  int input_count;
  std::array<InputDemands, core::kMaxInputs> inputs;
  int64_t lane_bytes;
  int64_t work_bytes;   ///< The cost of an element, as in `Kernel::work_bytes`.
  int64_t lanes;        ///< In one vector.
  int64_t state_bytes;  ///< Of one output.
  int64_t state_slack;  ///< What the states of a tile take beyond those of its outputs.
  int64_t max_terms;
  int64_t max_chain;
  int work_planes;
  int planes;  ///< With those of the states.
  bool rereads;
};

struct Schedule {
  Schedule(const core::Problem& problem, const Demands& demands, const Tuning& tuning);

  core::Fused fused;  ///< Has at least one axis.
  /// Kept axes along which every input is broadcast, so that all their outputs are equal. They are
  /// taken out of `fused`, and each result is copied along them. If there are more than two, the
  /// others stay in `fused`, and their outputs are computed one by one.
  std::array<core::Axis, 2> repeats;
  int repeat_rank = 0;
  Loop loop = Loop::columns;
  std::array<Staging, core::kMaxInputs> staging = {};  ///< For each input.
  bool stages_any = false;

  int line_rank = 1;      ///< How many of a tile's innermost axes make a line.
  int64_t line_rows = 1;  ///< How many steps of the next axis, a reduced one, join the line.
  int lane_axis = -1;     ///< The axis that `Loop::transposed` moves innermost.

  /// A full tile's extent on each axis. At most `kMaxCutAxes` are neither 1 nor the axis's size:
  /// one of each kind, and one along which another input lies.
  std::array<int64_t, kMaxRank> tile;
  int64_t tile_outputs = 1;
  int64_t tile_terms = 1;
  int64_t output_tiles = 1;  ///< Tiles across the kept axes.
  int64_t term_tiles = 1;    ///< Tiles along the reduced axes.

  /// A tall tile is staged a *band* at a time: `band_extent` steps along the reduced axis
  /// `band_axis`, which is -1 if tiles are staged whole.
  int band_axis = -1;
  int64_t band_extent = 0;

  /// Each output's terms are split into this many parts, whose states are merged in order.
  int64_t parts = 1;
  int64_t tasks = 1;

  // The rest sets the order in which tiles are read, and has no bearing on any result.

  /// If above 0, the states of this many output tiles are kept at once, one for each part, and a
  /// *step* takes `round_tiles` tiles of one part into its state. Otherwise a step takes one output
  /// tile from its first terms to its results.
  int64_t open_tiles = 0;
  int64_t round_tiles = 0;
  /// This many consecutive output tiles have their terms interleaved in memory, so they are best
  /// read together.
  int64_t interwoven_tiles = 1;
  /// How many steps make a round's work for one thread.
  int64_t steps_per_round = 1;

  static constexpr int kMaxCutAxes = 3;
};

/// The fused shape, the loop, the tile and the tasks, a line each.
std::string describe(const Schedule& schedule);

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

}  // namespace axisfold::cpu

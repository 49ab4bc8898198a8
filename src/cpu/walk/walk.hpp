#pragma once

#include <array>

#include "core/arena.hpp"
#include "cpu/schedule/schedule.hpp"
#include "cpu/target.hpp"
#include "cpu/walk/bindings.hpp"
#include "cpu/walk/scratch.hpp"

namespace axisfold::cpu {

struct TileLayout;

/// All that is fixed about one kernel's way through one problem. Threads share it.
struct Walk {
  Walk(const core::Problem& problem, const Tuning& tuning);

  /// Call once, when `bindings` also has the results. The input is not empty.
  void lay_out_tiles(const Tuning& tuning, core::Arena& arena);

  const Target& target;
  const Choice choice;
  const Kernel& kernel;
  const core::Results& statistics;
  Bindings bindings;
  const Schedule schedule;
  /// One tile holds all of an output's terms, and goes straight to its results, with no state.
  const bool has_lone_tiles;

  /// The axes whose last tile is shorter than the others.
  int ragged_rank = 0;
  std::array<int, Schedule::kMaxCutAxes> ragged_axes;
  /// Bit i of the index is set for the tiles that lie last on `ragged_axes[i]`.
  std::array<const TileLayout*, 1 << Schedule::kMaxCutAxes> layouts;
  ScratchLayout scratch;
};

}  // namespace axisfold::cpu

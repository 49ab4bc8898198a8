#pragma once

// The numbers that are compiled into the loops of groups. tuning.hpp says how to read the figures.

#include <cstdint>

#include "cpu/schedule/loop_shape.hpp"

namespace axisfold::cpu::groups {

/// The error bounds of docs/internals/groups.md rest on the first two.
struct GroupLoopShape {
  using int64_t = std::int64_t;

  /// A tally that has taken this many terms is spilled into its state.
  static constexpr int64_t spill_terms = 4096;
  /// The rows that a loop is given at once, and so the most that a tally takes between two checks.
  static constexpr int64_t block_rows = 1024;
  /// Two scattered groups: 2.5 against 3.4 with 8 copies and 6.4 with one.
  static constexpr int64_t max_copies = 32;
  /// A series is sifted this many elements at a time, into two lists that take 2 KiB of the stack.
  static constexpr int64_t picks_at_once = 128;
  /// In a table that outgrows the cache, enough to cover the latency of memory.
  static constexpr int64_t prefetch_cells = 96;
  /// Along the labels and x, as for short rows of a reduction.
  static constexpr int64_t prefetch_bytes = 4 * kKiB;
  /// A visit in a run of rows takes this many, or more if they fit `visit_bytes`.
  static constexpr int64_t min_rows_per_visit = 8;
  static constexpr int64_t visit_bytes = 4 * kKiB;
};

static_assert(GroupLoopShape::picks_at_once % GroupLoopShape::max_copies == 0);

}  // namespace axisfold::cpu::groups

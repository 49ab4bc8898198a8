#pragma once

// The thresholds of the groups driver. A figure such as "2.5 against 6.4" is the time in ms with
// this value and with the one named, on two Zen 5 cores (AVX-512). Unless it says otherwise, the
// call is the sum of a series of 4,000,000 float32.

#include <cstdint>

#include "cpu/groups/loop_shape.hpp"
#include "cpu/schedule/tuning.hpp"

namespace axisfold::cpu::groups {

struct GroupTuning {
  using int64_t = std::int64_t;

  /// Up to this many rows, a scattered sum of doubles needs no count. The error bounds of
  /// docs/internals/groups.md rest on it. A million groups of float64: 13.7 against 23.5 with one.
  static constexpr int64_t max_uncounted_rows = 16 * kKiB * kKiB;

  /// The summaries of this many zones take 256 KiB. More labels make the zones longer.
  static constexpr int64_t max_zones = 8 * kKiB;

  // The choice of loop.

  /// As runs and as scattered elements: 7.4 and 6.1 for runs of 3, and 4.2 and 4.7 for runs of 5.
  static constexpr int64_t min_series_run = 4;
  /// Float64 [400000, 30] as runs and as scattered rows: 12.7 and 7.9 for runs of 2, and 5.8
  /// and 6.0 for runs of 4.
  static constexpr int64_t min_row_run = 3;
  /// Fewer long series than this are read one by one, and not transposed into a panel. [2, 2000000]
  /// in 1,000 groups: 2.1 against 2.4.
  static constexpr int64_t min_columns = 4;
  /// Float64 [256, 32768] over the last axis, as series and transposed: 3.5 and 3.3 for runs of 64,
  /// and 2.5 and 3.0 for runs of 256.
  static constexpr int64_t min_untransposed_run = 128;
  /// Each series is a task of its own, whose set-up this many elements outweigh.
  static constexpr int64_t min_series_elements = 4 * kKiB;
  /// A block that is read in place ends with its line. Shorter lines are staged, many to a block.
  static constexpr int64_t min_line_elements = 256;

  // Tables.

  /// Half of L2, and of the memory that a thread may take. [400000, 30] in 1,000 scattered groups:
  /// 3.2 against 4.1 at 128 KiB, and no less at 2 MiB.
  static constexpr int64_t table_bytes = 512 * kKiB;
  /// One core's share of L3, for rows that each range would stage again.
  static constexpr int64_t large_table_bytes = 8 * kKiB * kKiB;
  /// [1826, 45, 90] by month: 0.67 against 0.96 at 128, and no less at 1,024.
  static constexpr int64_t max_panel_columns = 512;
  /// Float64 [30, 400000] over the last axis: 6.6 against 8.6 at 8, and no less at 32.
  static constexpr int64_t min_transposed_columns = 16;
  /// A staged block stays in L1. From 8 to 32 KiB, times differ by less than the noise.
  static constexpr int64_t staged_bytes = 16 * kKiB;
  /// A mask may have to be staged beside an x that is not. This much of it stays in L2.
  static constexpr int64_t staged_mask_bytes = 64 * kKiB;
  /// With this many, under 6% of the vectors of random labels name a cell twice.
  static constexpr int64_t copied_tallies = 1024;

  // Tasks.

  /// Each tally of a part or a copy costs a closing and a merge, which this many terms pay for.
  static constexpr int64_t min_terms_per_part = 32;
  /// Where the zones of a series span more groups than this, ranges would have every thread read
  /// all of it. Parts do not, so their states may then take one byte for so many of the input. The
  /// sum of 10^7 int32 in 100,000 groups, on two Zen 3 cores: 15 against 22.
  static constexpr double max_frugal_spread = 16 * kKiB;
  static constexpr int64_t input_bytes_per_state_byte = 8;
  /// About 10 microseconds, and so a few times what handing work to another thread costs.
  static constexpr int64_t min_task_elements = 32 * kKiB;
  /// Where more ranges cost nothing, they even out the threads.
  static constexpr int64_t tasks_per_thread = 4;
  /// With one range for each thread, every thread reads all the labels. Beyond this many, memory
  /// could not keep up.
  static constexpr int64_t max_rereads_for_threads = 16;
  /// For each thread, between two chances to stop the call: from 2 to 100 ms.
  static constexpr int64_t round_elements = 16 * kKiB * kKiB;
  /// In a round, closing and finishing a state counts as this many elements.
  static constexpr int64_t elements_per_state = 16;
};

}  // namespace axisfold::cpu::groups

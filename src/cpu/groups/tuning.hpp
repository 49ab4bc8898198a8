#pragma once

// Every threshold of the groups driver. A figure such as "2.5 against 6.4" is the time in ms with
// this value and with the one named, on two Zen 5 cores (AVX-512). Unless it says otherwise, the
// call is the sum of a series of 4,000,000 float32.

#include <cstdint>

#include "cpu/schedule/tuning.hpp"

namespace axisfold::cpu::groups {

struct GroupTuning {
  using int64_t = std::int64_t;

  // The error bounds of docs/groups.md rest on these three.

  /// A tally that has taken this many terms is spilled into its state.
  static constexpr int64_t spill_terms = 4096;
  /// The rows that a loop is given at once, and so the most that a tally takes between two checks.
  static constexpr int64_t block_rows = 1024;
  /// Up to this many, a scattered sum of doubles needs no count. A million groups of float64: 13.7
  /// against 23.5 with one.
  static constexpr int64_t max_uncounted_rows = 16 * kKiB * kKiB;

  /// The summaries of this many zones take 256 KiB. More labels make the zones longer.
  static constexpr int64_t max_zones = 8 * kKiB;

  // The choice of loop.

  /// As runs and as scattered elements: 7.4 and 6.1 for runs of 3, and 4.2 and 4.7 for runs of 5.
  static constexpr int64_t min_series_run = 4;
  /// Float64 [400000, 30] as runs and as scattered rows: 12.7 and 7.9 for runs of 2, and 5.8
  /// and 6.0 for runs of 4.
  static constexpr int64_t min_row_run = 3;
  /// Fewer long series than this are read one by one, and not transposed into a slab. [2, 2000000]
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
  static constexpr int64_t max_slab_columns = 512;
  /// Float64 [30, 400000] over the last axis: 6.6 against 8.6 at 8, and no less at 32.
  static constexpr int64_t min_transposed_columns = 16;
  /// A staged block stays in L1. From 8 to 32 KiB, times differ by less than the noise.
  static constexpr int64_t staged_bytes = 16 * kKiB;
  /// Two scattered groups: 2.5 against 3.4 with 8 copies and 6.4 with one.
  static constexpr int64_t max_copies = 32;
  /// With this many, under 6% of the vectors of random labels name a cell twice.
  static constexpr int64_t copied_tallies = 1024;
  /// A table this large asks for huge pages, as a NumPy array does.
  static constexpr int64_t min_huge_page_bytes = 4 * kKiB * kKiB;

  // Tasks.

  /// Each tally of a part or a copy costs a closing and a merge, which this many terms pay for.
  static constexpr int64_t min_terms_per_part = 64;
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

  // The pace of the loops.

  /// A series is sifted this many elements at a time, into two lists that take 2 KiB of the stack.
  static constexpr int64_t picks_at_once = 128;
  /// In a table that outgrows the cache, enough to cover the latency of memory.
  static constexpr int64_t prefetch_cells = 96;
  /// Along the labels and x, as for short rows of a reduction.
  static constexpr int64_t prefetch_bytes = kTuning.neighbour_prefetch_bytes;
  /// A visit in a run of rows takes this many, or more if they fit `visit_bytes`.
  static constexpr int64_t min_rows_per_visit = kTuning.min_rows_per_visit;
  static constexpr int64_t visit_bytes = 4 * kKiB;
};

static_assert(GroupTuning::picks_at_once % GroupTuning::max_copies == 0);

}  // namespace axisfold::cpu::groups

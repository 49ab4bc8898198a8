#pragma once

// Every threshold of the groups driver. Times are from two Zen 5 cores (AVX-512).

#include <cstdint>

#include "cpu/schedule/tuning.hpp"

namespace axisfold::cpu::groups {

struct GroupTuning {
  using int64_t = std::int64_t;

  // The error bounds of docs/groups.md rest on these two.

  /// A tally that has taken this many terms is spilled into its state.
  static constexpr int64_t spill_terms = 4096;
  /// The rows that a loop is given at once, and so the most that a tally takes between two checks.
  static constexpr int64_t block_rows = 1024;

  // The survey.

  /// Their records then take 256 KiB, however many labels there are.
  static constexpr int64_t max_zones = 8 * kKiB;

  // The choice of loop.

  static constexpr int64_t min_series_run = 16;
  static constexpr int64_t min_row_run = 3;
  static constexpr int64_t min_columns = 4;
  static constexpr int64_t min_untransposed_run = 256;
  static constexpr int64_t min_series_elements = 4 * kKiB;
  static constexpr int64_t min_line_elements = 256;

  // Tables.

  static constexpr int64_t table_bytes = 512 * kKiB;
  static constexpr int64_t max_slab_columns = 512;
  static constexpr int64_t min_transposed_columns = 16;
  static constexpr int64_t staged_bytes = 16 * kKiB;
  static constexpr int64_t max_staged_rereads = 8;
  static constexpr int64_t copies = 8;
  static constexpr int64_t max_copied_groups = 64;
  static constexpr int64_t min_huge_page_bytes = 4 * kKiB * kKiB;

  // Tasks.

  static constexpr int64_t min_terms_per_part = 64;
  static constexpr int64_t min_task_elements = 32 * kKiB;
  static constexpr int64_t tasks_per_thread = 4;
  static constexpr int64_t max_rereads_for_threads = 16;
  static constexpr int64_t round_elements = 16 * kKiB * kKiB;
  static constexpr int64_t elements_per_state = 16;

  // The pace of the loops.

  static constexpr int64_t picks_at_once = 256;
  static constexpr int64_t prefetch_bytes = 4 * kKiB;
  static constexpr int64_t prefetch_cells = 16;
  static constexpr int64_t min_rows_per_visit = 8;
  static constexpr int64_t visit_bytes = 4 * kKiB;
};

}  // namespace axisfold::cpu::groups

#pragma once

// The numbers that are compiled into the vector loops, so that changing one rebuilds every kernel.
// What is decided at run time belongs in tuning.hpp, which also says how to read the figures.

#include <cstdint>

namespace axisfold::cpu {

inline constexpr std::int64_t kKiB = 1024;

struct LoopShape {
  using int64_t = std::int64_t;

  /// The vectors that the columns loop takes at once. Their sums fill half of 16 registers.
  static constexpr int strip_vectors = 4;
  /// Distant places that the rows loop reads at once. A bare loop over 64 MiB: 37 GB/s, against 29
  /// GB/s for one stream with the best software prefetch.
  static constexpr int streams = 4;
  /// The cache lines of each stream that are prefetched at once. With only one, the inner loop is
  /// so short that input in cache takes a tenth longer.
  static constexpr int64_t row_prefetch_lines = 2;
  /// An operator that can stop early, such as `any`, checks for its answer once in this many
  /// vectors. The checks then cost a few percent.
  static constexpr int64_t settle_check_vectors = 64;
  /// A norm turns subnormal results off only from this many terms on, where switching the mode and
  /// back adds little to its time.
  static constexpr int64_t min_terms_to_flush = 1024;
  /// Outputs of up to this many terms are reduced in registers, with no planes. Rows of 3 float64
  /// take 1.3 against 2.0 with planes, and rows of 7 take 1.7 against 2.2. Float32 gains 30% at 3
  /// terms and 8% at 8.
  static constexpr int max_short_column = 8;
  /// How far ahead staging prefetches when it takes every second, third or fourth element. The norm
  /// of every second float32: 1.66 against 1.81 without.
  static constexpr int64_t staging_prefetch_bytes = 2 * kKiB;
  /// With at most `max_short_column` terms, the results are a large share of the memory traffic, so
  /// they are prefetched too, this far ahead.
  static constexpr int64_t output_prefetch_bytes = 1 * kKiB;
  /// An element that is repeated up to this often is copied by shuffles.
  static constexpr int64_t max_shuffled_repeats = 64;
  /// A copy runs along its other axis if the innermost is shorter than this.
  static constexpr int64_t min_copy_run = 8;
  /// Up to this many columns are transposed by unrolled code, and more in square blocks. The limit
  /// must cover rows of under 16 bytes, which fill no block. Rows of 11 float32 take 5.0 unrolled
  /// and 5.8 in blocks, but rows of 15 take 4.8 and 4.3. Rows of 3 float64 take 1.5 and 1.9, but
  /// rows of 11 take 2.7 and 2.6.
  static constexpr int max_unrolled_columns(int element_bytes) {
    if (element_bytes < 4) return 16 / element_bytes - 1;
    return element_bytes == 4 ? 12 : 8;
  }
};

}  // namespace axisfold::cpu

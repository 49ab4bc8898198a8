#pragma once

// The thresholds of the quantiles. A figure is nanoseconds for a term of a float32 nanmedian on two
// Zen 5 cores (AVX-512), with this value and with the one named.

#include <cstdint>

#include "cpu/schedule/tuning.hpp"

namespace axisfold::cpu::quantiles {

/// A call may be given another table, which changes no result.
struct Tuning {
  using int64_t = std::int64_t;

  /// Slices are sorted in lanes up to this many terms for each lane of a vector. Sorted against
  /// gathered: 0.41 and 1.58 for 30 terms, 0.53 and 0.63 for 200, 0.68 and 0.47 for 365; in float64
  /// 0.79 and 1.40 for 64, 1.45 and 1.30 for 128.
  int64_t network_terms_per_lane = 14;
  /// Short slices are staged this much at a time. Slices of 64: 0.37 against 0.52 at 64 KiB.
  int64_t tile_bytes = 8 * kKiB;

  /// Interleaved slices are gathered this much at a time: half of L2. [1826, 4000] along axis 0:
  /// 0.32 against 0.37 at both 128 KiB and 2 MB.
  int64_t gathered_bytes = 512 * kKiB;
  /// A thread may gather this many interleaved slices, however long they are. A sieve's candidates
  /// may take the room of twice as many.
  int64_t few_slices = 4;

  /// Sieved against gathered: 0.25 and 0.20 for rows of 40,000, 0.41 and 0.65 for 30 columns of
  /// 140,000, 0.17 and 0.63 for a series of 4,000,000.
  int64_t min_sieved_terms = 65536;
  /// The pass takes a step for each quantile. On that series, 9 take 1.06 against 1.28 gathered.
  static constexpr int64_t max_brackets = 16;
  /// Those 30 columns: 0.41 against 0.54 at 32 KiB.
  int64_t piece_bytes = 128 * kKiB;
  /// The same: 0.41 against 0.52 with 16, which reads the table twice.
  int64_t max_sieved_slices = 32;
  /// A sample has this many times n^(2/3) of the n terms, which balances its cost against that of
  /// the candidates. The same: 0.31 against 0.43 with half as many.
  double sample_factor = 0.25;
  /// How far a bracket reaches to each side, in standard deviations of a rank in the sample. It
  /// then misses fewer than 1 in 10,000 quantiles.
  double margin = 4;
  /// The room for more candidates than expected, in standard deviations of their number.
  double headroom = 5;
  /// A thread collects this many candidates before it touches the counter that all share.
  int64_t held_candidates = 128;

  /// How far ahead a transposition or a sample prefetches. [1826, 4000] along axis 0: 0.32 against
  /// 0.43 with none.
  int64_t prefetched_rows = 32;
  int64_t min_prefetch_bytes = 4 * kKiB;

  // The work of one term, as the bytes that could be read in the same time.
  int64_t select_work = 32;
  int64_t sift_work = 12;
};

}  // namespace axisfold::cpu::quantiles

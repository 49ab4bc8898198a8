#pragma once

// The thresholds of order statistics. A figure is the nanoseconds for each term of a float32
// nanmedian, on two Zen 5 cores (AVX-512). "0.3 against 0.5 at 64 KiB" compares the value here with
// 64 KiB.

#include <cstdint>

#include "cpu/schedule/tuning.hpp"

namespace axisfold::cpu::order {

/// A call may be given another table, which changes no result.
struct Tuning {
  using int64_t = std::int64_t;

  /// A slice is sorted by a network if it has at most this many terms for each lane of a vector,
  /// and is gathered otherwise. Slices of 30 take 0.41 sorted and 1.58 gathered, slices of 200 take
  /// 0.53 and 0.63, and slices of 365 take 0.68 and 0.47. In float64, slices of 64 take 0.79 and
  /// 1.40, and slices of 128 take 1.45 and 1.30.
  int64_t network_terms_per_lane = 14;
  /// Short slices are staged this much at a time. Slices of 64: 0.37 against 0.52 at 64 KiB.
  int64_t tile_bytes = 8 * kKiB;

  /// Interleaved slices are gathered this much at a time: half of L2. [1826, 4000] along axis 0:
  /// 0.32 against 0.37 at both 128 KiB and 2 MB.
  int64_t gathered_bytes = 512 * kKiB;
  /// A thread may gather this many interleaved slices, however long they are. The candidates of a
  /// sieve may take as much memory as twice this many slices.
  int64_t few_slices = 4;

  /// Slices of at least this many terms are sieved, and shorter ones gathered. Rows of 40,000 take
  /// 0.25 sieved and 0.20 gathered, 30 columns of 140,000 take 0.41 and 0.65, and one series of
  /// 4,000,000 takes 0.17 and 0.63.
  int64_t min_sieved_terms = 65536;
  /// The most quantiles that are sieved at once. Each adds to the time of the pass, so gathering
  /// wins for many. 9 quantiles of a series of 4,000,000 take 1.06 sieved and 1.28 gathered.
  static constexpr int64_t max_brackets = 16;
  /// A sieve stages this much of its slices at a time. 30 columns of 140,000: 0.41 against 0.54 at
  /// 32 KiB.
  int64_t piece_bytes = 128 * kKiB;
  /// The most interleaved slices that one pass sieves together. More slices take more passes over
  /// the same memory. 30 columns of 140,000: 0.41 in one pass, against 0.52 in two with a limit of
  /// 16.
  int64_t max_sieved_slices = 32;
  /// A slice of n terms gets a sample of this many times n^(2/3). A larger sample costs more to
  /// draw, but leaves fewer candidates. 30 columns of 140,000: 0.31 against 0.43 with half as many.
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

  /// A line of this many terms is worth sharing among the threads, if there are few.
  int64_t min_shared_terms = 65536;
  /// Such a line is staged this many terms at a time, and so is anything that is counted.
  int64_t piece_terms = 4096;

  /// Up to this many terms for each byte of a vector are sorted by comparing each with all.
  int64_t few_terms_per_byte = 5;
  /// n keys are first sorted by log2(n) bits and so many more. Most go to a float's exponent.
  int spare_prefix_bits = 11;

  /// Elements of 8 or 16 bits are counted where a slice has this many for each pattern.
  int64_t counted_terms_per_slot = 2;
  /// A table gets several copies if a line has this many terms for each of its slots.
  int64_t terms_per_slot = 16;
  /// The most slots of the lines that are counted together, and the most interleaved lines.
  int64_t table_slots = 32768;
  int64_t counted_lines = 32;

  /// The terms of a patch whose windows slide.
  int64_t patch_terms = 8192;
  /// The outputs of a sorted segment, in windows. With more, a window's bits would lie sparser in
  /// the words that a sweep searches.
  int64_t windows_per_segment = 4;
  int64_t min_segment = 256;
  int64_t min_outer_segment = 8;
  /// What a sweep pays to sort one term, and to move one row of its window by one element. The unit
  /// is the time in which a slide takes one vector of keys past one element of its window.
  double sort_cost = 24;
  double sweep_cost = 12;

  // The work of one term, as the bytes that could be read in the same time.
  int64_t select_work = 32;
  int64_t sift_work = 12;
  int64_t pass_work = 16;
};

inline constexpr Tuning kOrderTuning;

}  // namespace axisfold::cpu::order

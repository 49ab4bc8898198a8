#pragma once

// Every threshold of the CPU engine. A figure such as "2.9 against 3.5" is the time as a multiple
// of the read floor, with this value and with the one named, on two Zen 3 cores (AVX2). Unless a
// shape is given, the input is 16 MiB from bench/sweep.py, and the operator is var.

#include <cstdint>

#include "cpu/schedule/plan.hpp"

namespace axisfold::cpu {

inline constexpr std::int64_t kKiB = 1024;

// A run of memory that the hardware prefetches well by itself. Shorter adjacent lines are asked for
// a visit ahead. Float32 [N, 500] by columns: 1.6 against 2.2 without.
inline constexpr std::int64_t kStreamBytes = 8 * kKiB;

inline constexpr plan::Tuning kTuning{
    // Shorter rows join a wide row, where there are enough of them for each output.
    .min_row_elements = 64,
    // Otherwise rows below both of these are transposed. As rows against transposed: 4.1 and 5.3
    // for 40 uint8, 2.7 and 1.8 for 12; 4.7 and 6.4 for 17 float64, 3.0 and 2.8 for 8.
    .min_untransposed_elements = 32,
    .min_untransposed_bytes = 96,
    // One strip of doubles. A narrower line cannot fill the columns loop's registers.
    .min_column_elements = 16,
    // The vectors that the columns loop takes at once (loops/columns.hpp).
    .strip_vectors = 4,
    // Spreading and folding a wide row costs about as much as reading four more of them.
    .min_rows_per_fold = 16,
    // Two vectors of such blocks, the least that is transposed at once, then stay within L2.
    .max_transposed_bytes = 1 * kKiB,
    // With few terms, four planes of this size stay in L1. Float32 [N, 2, 40]: 3.7 against 4.5 at 4
    // KiB.
    .short_plane_bytes = 2 * kKiB,
    // With many, long runs of memory matter more. Float32 [4096, 4096] by columns: 1.15 against
    // 1.30 at 8 KiB and 1.66 at 4 KiB.
    .long_plane_bytes = 16 * kKiB,
    // Merging costs as much as about 60 terms. Float32 [N, 1009] by columns: 2.4 against 3.1 at
    // 256.
    .min_terms_per_merge = 1024,
    // Float32 [4096, 4096] by columns: 1.0 against 1.25 at 4 KiB.
    .min_run_bytes = kStreamBytes,
    // With its source and the next tile's, it stays in L1. Rows of 21 float32: 2.45 against 2.8 at
    // 16 KiB.
    .transposed_tile_bytes = 8 * kKiB,
    // Half of L1. The norm of every second float32: 1.9 against 2.2 at 4 KiB.
    .level1_tile_bytes = 16 * kKiB,
    // Half of L2. Float64 [2048, 2048] by rows: 2.3 against 2.9 at 1 MiB.
    .level2_tile_bytes = 256 * kKiB,
    // One core's share of L3. Long lines pay a merge for each tile, so theirs are taller. Float64
    // [N, 2000]: 3.3 against 3.9 at 256 KiB.
    .level3_tile_bytes = 1024 * kKiB,
    // About 3 microseconds, which is what starting and joining spinning threads costs.
    .min_task_work = 256 * kKiB,
    // Larger tiles gain nothing: 4 MiB measures the same on rows.
    .max_tile_work = 16 * kKiB * kKiB,
    // Float32 [N, 1009] by columns: 2.8 against 3.1 with 2, which leaves the threads uneven.
    .min_tasks = 8,
    // Two for each of 64 threads. Each part costs a merge on one thread.
    .max_tasks = 128,
};

// Rows that a loop takes in between loading and storing its sums. Float32 [N, 4096] by columns:
// 3.0 against 3.2 with 4 and 3.3 with 16.
inline constexpr std::int64_t kMinRowsPerVisit = 8;
// Rows that are a multiple of this apart compete for one set of L1, which has 8 ways or 12, and
// so fewer are visited. Float64 [N, 1024] by columns: 3.9 against 4.2 with 8.
inline constexpr std::int64_t kCacheWayBytes = 4 * kKiB;
inline constexpr std::int64_t kAliasedRowsPerVisit = 6;
// Short lines fill a visit of this size. Float32 [N, 129] by columns: 1.8 against 2.3 at 4 KiB.
inline constexpr std::int64_t kVisitBytes = 8 * kKiB;

// Up to this many terms stay in registers. Rows of 3 float64: 2.2 against 3.7 through planes, and
// of 11: 3.8 against 4.6. Float32 gains nothing past 8.
inline constexpr int kMaxShortColumn = 12;
// Their results are a large share of the traffic, and are asked for like the input.
inline constexpr std::int64_t kOutputPrefetchBytes = 1 * kKiB;

// Up to this many columns are transposed by unrolled code, as all short of 16 bytes must be. Rows
// of 11 float32: 5.0 against 5.8 by blocks, and of 15: 4.8 against 4.3. Rows of 3 float64: 1.5
// against 1.9, and of 11: 2.7 against 2.6.
constexpr int max_unrolled_columns(int element_bytes) {
  if (element_bytes < 4) return 16 / element_bytes - 1;
  return element_bytes == 4 ? 12 : 8;
}

// Distant places that are read at once. A bare loop over 64 MiB: 37 GB/s, against 29 GB/s for one
// stream with the best software prefetch.
inline constexpr int kStreams = 4;
// Rows this short are read beside their neighbours, whose sums are then stored as one vector. Rows
// of 24 float32: 2.6 against 3.1 as distant streams. The norm of rows of 128, from memory: 0.9 as
// distant streams against 1.25.
inline constexpr std::int64_t kMaxNeighbourBytes = 256;
// Rows of 40 float32: 3.0 against 3.5 at 512 bytes.
inline constexpr std::int64_t kNeighbourPrefetchBytes = 4 * kKiB;
// Along each row of a visit. Float32 [4096, 4096] by columns: 1.4 against 1.6 at 1 KiB.
inline constexpr std::int64_t kColumnPrefetchBytes = 256;
// While every second, third or fourth element is staged. The norm of every second float32: 1.66
// against 1.81 without.
inline constexpr std::int64_t kStagingPrefetchBytes = 2 * kKiB;

// A row looks for its answer once in this many vectors, which adds a few percent to their
// operations.
inline constexpr std::int64_t kSettleCheckVectors = 64;
// From this many tiles on, reading the first alone delays the rest by at most a few percent.
inline constexpr std::int64_t kMinTilesToProbe = 32;

// The most stack that a call takes for scratch.
inline constexpr std::int64_t kStackScratchBytes = 64 * kKiB;
// Enough that the few calls of one loop seldom displace each other.
inline constexpr std::size_t kRecentLayouts = 16;
// The channels that a task of gather-stats holds at once. Their planes take about half of L2.
inline constexpr std::int64_t kMaxGatherChannels = 4 * kKiB;

}  // namespace axisfold::cpu

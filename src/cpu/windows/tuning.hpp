#pragma once

// The thresholds of the moving statistics. A figure is nanoseconds for an element of a float32
// move_sum on two Zen 5 cores (AVX-512), with this value and with the one named.

#include <cstdint>

#include "cpu/schedule/tuning.hpp"

namespace axisfold::cpu::windows {

/// Longer windows get a core. The error bounds in docs/internals/windows.md rest on this, and so
/// does the scratch of under 1 MiB. Window 100,000: 0.80 against 0.86 at 400 and 0.93 at 200.
inline constexpr std::int64_t kMaxSegment = 1024;
/// With more sums or more planes of staging than these, segments are half as long, to keep to that.
inline constexpr int kMaxLightSums = 6;
inline constexpr int kMaxLightPlanes = 3;
/// Merging a segment's core costs about as much as scanning this many more rows of its tail.
inline constexpr std::int64_t kSegmentOverhead = 64;
/// A fill looks at this many rows at the end of a chunk before it reads the rest.
inline constexpr std::int64_t kLatestRows = 8;
/// How far ahead the chunks of a single line are prefetched.
inline constexpr std::int64_t kChunkPrefetchBytes = 4 * kKiB;

/// The staged elements of a patch that is transposed. With its results it stays in L1. A series
/// with window 10: 0.88 against 1.04 at 4 KiB.
inline constexpr std::int64_t kTransposedPatchBytes = 16 * kKiB;
/// The staged elements of any other patch. It is larger only where one segment of a cache line of
/// lanes needs more. [1826, 2000] along axis 0 with window 30: 0.55 against 0.66 at 256 KiB.
inline constexpr std::int64_t kMaxPatchBytes = 64 * kKiB;
/// Each stretch stages a tail for itself, so it should hold several segments. The same array: 0.55
/// against 0.63 with 1.
inline constexpr std::int64_t kSegmentsPerStretch = 4;
/// Fewer columns would leave lanes idle, and are transposed as a series is. [200000, 10]: 1.16
/// against 1.82 with 16.
inline constexpr std::int64_t kMinColumns = 8;

// Windows whose length varies.

/// Longer ones get a core, of whole chunks.
inline constexpr std::int64_t kMaxCoreless = 512;
inline constexpr std::int64_t kRaggedChunk = 128;
/// The outputs of a task, whose edges take 64 KiB.
inline constexpr std::int64_t kRaggedLeg = 4 * kKiB;
/// One row of a patch, in all planes of its staging.
inline constexpr std::int64_t kRaggedRowBytes = 512;

// Sweeps.

/// A cell spills after the patch in which it has taken this many rows. No patch has more.
inline constexpr std::int64_t kSweptChain = 1024;
/// The sums of a patch's outputs, which stay in L1.
inline constexpr std::int64_t kSweptSumsBytes = 16 * kKiB;
/// The lines of a task. With fewer, threads would share the cache lines of a row.
inline constexpr std::int64_t kMinSweptLines = 32;
inline constexpr std::int64_t kMaxSweptLines = 256;
/// From this many columns on, any long prefix is swept. A float64 sum on two Zen 3 cores, in ms:
/// 41 against 72 for [1100, 20000], 28 against 39 for [5000, 3000], but 5.1 against 3.9 for [1826,
/// 1200].
inline constexpr std::int64_t kMinWideLines = 2560;
/// The most that a task's table takes. If no vector of lines fits, each line is swept alone.
inline constexpr std::int64_t kMaxSweptTableBytes = 8 * kKiB * kKiB;

// Windows over several axes.

/// The sums of a tile and its margins. Two such arrays stay in L2.
inline constexpr std::int64_t kSeparableTileBytes = 192 * kKiB;
/// A tile is at least this many times as long as its margin, whatever memory that takes.
inline constexpr std::int64_t kMarginsPerTile = 4;

// Extremes of integers, in their own dtype.

/// A tile with its margins, which every pass reads.
inline constexpr std::int64_t kDilatedTileBytes = 24 * kKiB;
/// While its margins are more than this share of its length, it may grow to so many elements. With
/// its results as doubles, it then stays below 1 MiB.
inline constexpr double kMaxDilatedWaste = 0.3;
inline constexpr std::int64_t kMaxDilatedElements = 80 * kKiB;
/// Starting to copy a run of memory costs as much as this many more bytes of it. A 15 by 15
/// window on a uint8 image, in ms on one Zen 3 core: 1.0 against 1.2 at 256.
inline constexpr std::int64_t kRunOverheadBytes = 64;

// Interpolation.

/// The elements of a patch, and the fewest rows. Each line keeps 32 bytes for every patch.
inline constexpr std::int64_t kInterpolatedElements = 16 * kKiB;
inline constexpr std::int64_t kMinInterpolatedRows = 512;

/// The work of one output, as the bytes that could be read in the same time. A float64 move_std of
/// 30,000 elements: 1.43 against 1.88 at 8.
inline constexpr std::int64_t kOutputWork = 32;

}  // namespace axisfold::cpu::windows

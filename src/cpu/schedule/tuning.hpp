#pragma once

// The thresholds of reductions and threads. Groups, windows and quantiles have tables of their own.
// A figure such as "2.9 against 3.5" is the time as a multiple of the read floor
// (docs/performance.md), with this value and with the one named, on two Zen 3 cores (AVX2). Unless
// a shape is given, the input is 16 MiB from bench/sweep.py, and the operator is var.

#include <cstdint>

namespace axisfold::cpu {

inline constexpr std::int64_t kKiB = 1024;

/// A plan may be given another table. The members that are static shape the compiled loops.
struct Tuning {
  using int64_t = std::int64_t;

  // The choice of loop.

  /// Shorter rows are joined, where each output has enough of them.
  int64_t min_row_elements = 64;
  /// A row must also fill this many vectors, or combining its lanes takes longer than reading it.
  int64_t min_row_vectors = 2;
  /// Short rows that are not joined are transposed, if they are below both of these. As rows
  /// against transposed: 4.1 and 5.3 for 40 uint8, 2.7 and 1.8 for 12; 4.7 and 6.4 for 17 float64,
  /// 3.0 and 2.8 for 8. Each input is transposed on its own, so the bytes count those of all: 1.0
  /// and 1.4 for twice 12 float32.
  int64_t min_untransposed_elements = 32;
  int64_t min_untransposed_bytes = 96;
  /// One strip of doubles. A shorter line cannot fill the columns loop's registers.
  int64_t min_column_elements = 16;
  /// Spreading the context over a joined line and collapsing its sums costs about as much as
  /// reading four more lines. Rows are joined no further than leaves this many lines.
  int64_t min_lines_per_collapse = 16;
  /// With fewer lines than this for each output, transposing is quicker than joining at all.
  int64_t min_lines_to_join = 32;
  /// The sums of a joined line this long still fit in L1.
  int64_t max_joined_strips = 8;
  /// The most that the axes inside the transposed one may hold. At least two vectors of its indices
  /// are transposed at once, and they then stay within L2.
  int64_t max_transposed_bytes = 1 * kKiB;

  // The size of a tile.

  /// With few terms, the planes of a tile stay in L1: each takes this much if there are
  /// `short_planes` or more. Float32 [N, 2, 40]: 3.7 against 4.5 at 4 KiB.
  int64_t short_plane_bytes = 2 * kKiB;
  int short_planes = 4;
  /// With many, long runs of memory matter more. Float32 [4096, 4096] by columns: 1.15 against
  /// 1.30 at 8 KiB and 1.66 at 4 KiB.
  int64_t long_plane_bytes = 16 * kKiB;
  /// For a kernel with very many planes. It keeps the memory contract of docs/accuracy.md.
  int64_t all_planes_bytes = 336 * kKiB;
  /// Merging costs as much as about 60 terms. Float32 [N, 1009] by columns: 2.4 against 3.1 at 256.
  int64_t min_terms_per_merge = 1024;
  /// A run of memory that the hardware prefetches well by itself. Float32 [4096, 4096] by columns:
  /// 1.0 against 1.25 at 4 KiB.
  int64_t min_run_bytes = 8 * kKiB;
  /// For an input below `min_uncached_bytes`. On Zen 5, the sum of float32 [2048, 2048] by columns
  /// takes 0.8 of the time that it does at 8 KiB; at 1 KiB, its var takes 1.5.
  int64_t min_cached_run_bytes = 2 * kKiB;
  /// For such an input with few terms. On Zen 5, [100, 1000], [256, 768] and [128, 10000] by
  /// columns take 0.5 to 0.9 of the time that they do at 8 KiB.
  int64_t min_unmerged_run_bytes = 512;
  int64_t max_unmerged_terms = 256;
  /// An input that lies across x, such as a transposed mean, is read in runs of this length.
  int64_t crossing_run_bytes = 512;
  /// The staged tile, its source and the next tile's source stay in L1 together. Rows of 21
  /// float32: 2.45 against 2.8 at 16 KiB.
  int64_t transposed_tile_bytes = 8 * kKiB;
  /// Half of L1, where x is staged. Int16 rows of 4096: 3.3 against 3.7 at 128 KiB.
  int64_t staged_rows_tile_bytes = 16 * kKiB;
  /// A quarter of L2, which leaves room for the source and for the next tile's.
  int64_t staged_tile_bytes = 128 * kKiB;
  /// What is staged at once of a tall tile.
  int64_t band_bytes = 16 * kKiB;
  /// A tile's sums are loaded and stored once for each band, which this many lines pay for.
  int64_t min_band_lines = 4;
  /// A tile may be as large as one that is read in place, if its broadcast inputs stage no more.
  int64_t staged_broadcast_bytes = 256 * kKiB;
  /// How often a tile uses a staged row that a broadcast repeats. The sum of a strided column as
  /// [100000, 40] takes 0.4 ms, against 3.6 if the row is left whole.
  int64_t min_staged_repeats = 32;
  /// Half of L2, for a kernel that rereads. Float64 [2048, 2048] by rows: 2.3 against 2.9 at 1 MiB.
  int64_t reread_tile_bytes = 256 * kKiB;
  /// One core's share of L3. Long lines pay a merge for each tile, so theirs are taller. Float64
  /// [N, 2000]: 3.3 against 3.9 at 256 KiB.
  int64_t reread_columns_tile_bytes = 1024 * kKiB;
  /// A joined line this long counts as such a line. Float64 [N, 500, 2]: 3.4 against 4.3.
  int64_t long_joined_strips = 32;
  /// Larger tiles gain nothing: 4 MiB measures the same on rows.
  int64_t max_tile_work = 16 * kKiB * kKiB;
  /// An input is cut into at least this many tiles, so that its tasks come out even.
  int64_t min_tiles = 16;

  // Tasks. Work is counted in the bytes that could be read in the same time.

  /// About 3 microseconds, which is what handing a job to a spinning worker and joining it costs.
  int64_t min_task_work = 256 * kKiB;
  /// Float32 [N, 1009] by columns: 2.8 against 3.1 with 2, which leaves the threads uneven.
  int64_t min_tasks = 8;
  /// Two for each of 64 threads. Each part costs a merge on one thread.
  int64_t max_tasks = 128;
  /// Fewer tasks than this are done before a sleeping worker could help.
  int64_t min_tasks_to_wake = 8;
  /// How long a thread waits for work, or for a worker, before it sleeps. This bridges the gap
  /// between two calls of a Python loop, and is about what waking a thread takes.
  static constexpr int spin_microseconds = 20;
  /// After longer work it waits longer, since the others' last tasks are longer too: for this
  /// fraction of its own time, up to the limit. In a loop of var of [2000000, 3], threads then
  /// never sleep, against in 6 calls of 10 after a fixed 20 microseconds.
  static constexpr int work_per_spin = 4;
  static constexpr int max_spin_microseconds = 300;
  /// A task that goes on for more than this is done in rounds, between which a call can be stopped.
  /// Where it spans more than this much memory, the rounds also keep to the order of the memory, so
  /// a mapped file that is larger than the page cache is read once.
  int64_t round_bytes = 64 * kKiB * kKiB;
  /// For each thread. With fewer, threads would wait for each other at the end of every round.
  static constexpr int64_t min_steps_per_round = 8;
  /// A tile is not made shorter than this to fit a round, or merging would take most of the time.
  int64_t min_terms_per_round = 256;
  /// The states of all parts may take one byte for this many of the input, plus
  /// `free_state_bytes`. That keeps the memory contract of docs/accuracy.md.
  int64_t input_bytes_per_state_byte = 56;
  int64_t free_state_bytes = 128 * kKiB;
  /// From this many tiles on, reading the first alone, in case it settles the answer, delays the
  /// rest by at most a few percent.
  int64_t min_tiles_to_probe = 32;
  /// Stored states are merged and finished this many at a time, so that a block stays in L1.
  static constexpr int64_t state_block = 256;
  /// The channels that a task of gather-stats holds at once. Their planes take about half of L2.
  static constexpr int64_t max_gather_channels = 4 * kKiB;
  /// Of those, the channels whose four statistics are in L1 at once.
  static constexpr int64_t gather_block = 512;

  // Work that goes slab by slab (api/slabs.hpp), and the second pass of standardize.

  /// A slab this large is still in L2 for its second pass.
  static constexpr int64_t slab_bytes = 256 * kKiB;
  /// For all of a slab's outputs. With the engine's own scratch, it keeps the memory contract.
  static constexpr int64_t slab_scratch_bytes = 256 * kKiB;
  /// Larger slabs go one after another, and each is shared among the threads.
  static constexpr int64_t max_unshared_slab_bytes = 2 * kKiB * kKiB;
  /// Elements that are rescaled at once. Their coefficients, spelled out, stay in L1.
  static constexpr int64_t rescaled_elements = 1 * kKiB;
  /// A line this long is rescaled on its own, with its coefficients read in place.
  static constexpr int64_t min_rescaled_line = 256;

  // The pace of the loops, and prefetching.

  /// For all inputs together. Float32 [N, 4096] by columns: 3.0 against 3.2 with 4 and 3.3 with 16.
  int64_t min_rows_per_visit = 8;
  /// Short lines fill a visit of this size, all inputs together. Float32 [N, 129] by columns: 1.8
  /// against 2.3 at 4 KiB.
  int64_t visit_bytes = 8 * kKiB;
  /// Rows this short are read beside their neighbours, whose sums are then stored as one vector.
  /// Rows of 24 float32: 2.6 against 3.1 as distant streams. The norm of rows of 128, from memory:
  /// 0.9 as distant streams against 1.25.
  int64_t max_neighbour_bytes = 256;
  /// Rows of 40 float32: 3.0 against 3.5 at 512 bytes.
  int64_t neighbour_prefetch_bytes = 4 * kKiB;
  /// Along each row of a visit, and from its end into the next visit. Float32 [4096, 4096] by
  /// columns, on Zen 5: 1.5 against 1.7 at 256 bytes, and 1.6 if it runs on past the end.
  int64_t column_prefetch_bytes = 512;
  /// Along each stream of the rows loop, for an input of at least `min_uncached_bytes`. A smaller
  /// input loses up to a tenth by it. Inputs of 64 to 256 MiB take 0.93 of their time at 2 KiB.
  int64_t row_prefetch_bytes = 512;
  /// The same with vectors of 64 bytes. On Zen 5, 256 MiB of float32 take 1.3 against 1.6 without.
  int64_t wide_row_prefetch_bytes = 2 * kKiB;
  int64_t min_uncached_bytes = 20 * kKiB * kKiB;
  /// While every second, third or fourth element is staged. The norm of every second float32: 1.66
  /// against 1.81 without.
  static constexpr int64_t staging_prefetch_bytes = 2 * kKiB;
  /// The results of short columns are a large share of the traffic, and are asked for too.
  static constexpr int64_t output_prefetch_bytes = 1 * kKiB;

  // The shape of the compiled loops.

  /// The vectors that the columns loop takes at once. Their sums fill half of 16 registers.
  static constexpr int strip_vectors = 4;
  /// Distant places that the rows loop reads at once. A bare loop over 64 MiB: 37 GB/s, against 29
  /// GB/s for one stream with the best software prefetch.
  static constexpr int streams = 4;
  /// The cache lines of each stream that are asked for at once. One at a time, the inner loop is
  /// too short: input that is in cache then loses a tenth more.
  static constexpr int64_t row_prefetch_lines = 2;
  /// A row looks for its answer once in this many vectors, which adds a few percent to them.
  static constexpr int64_t settle_check_vectors = 64;
  /// The head of a tile, in which a pivot or a scale is looked for first: these elements of a row,
  /// or these rows of columns.
  static constexpr int64_t head_elements = 16;
  static constexpr int64_t head_rows = 4;
  /// With this many terms, switching subnormal results off and on again adds little to a norm.
  static constexpr int64_t min_terms_to_flush = 1024;
  /// Up to this many terms stay in registers. Rows of 3 float64: 1.3 against 2.0 through planes,
  /// and of 7: 1.7 against 2.2. Float32 gains 30% at 3 and 8% at 8.
  static constexpr int max_short_column = 8;
  /// Contiguous runs of this many elements are converted where they lie, with no copy first.
  static constexpr int64_t min_converted_run = 64;
  /// An element that is repeated up to this often is copied by shuffles.
  static constexpr int64_t max_shuffled_repeats = 64;
  /// A copy runs along its other axis if the innermost is shorter than this.
  static constexpr int64_t min_copy_run = 8;

  /// Up to this many columns are transposed by unrolled code. That must cover rows of under 16
  /// bytes, which fill no block. Rows of 11 float32: 5.0 against 5.8 by blocks, and of 15: 4.8
  /// against 4.3. Rows of 3 float64: 1.5 against 1.9, and of 11: 2.7 against 2.6.
  static constexpr int max_unrolled_columns(int element_bytes) {
    if (element_bytes < 4) return 16 / element_bytes - 1;
    return element_bytes == 4 ? 12 : 8;
  }
};

inline constexpr Tuning kTuning;

}  // namespace axisfold::cpu

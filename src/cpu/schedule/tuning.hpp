#pragma once

// The thresholds of reductions and threads. Groups, windows and quantiles have tables of their own.
// No kernel includes this file, so a change here is quick to build: see loop_shape.hpp.
// A figure such as "2.9 against 3.5" is the time as a multiple of the read floor
// (docs/benchmarks.md), with this value and with the one named, on two Zen 3 cores (AVX2). Unless
// a shape is given, the input is 16 MiB from bench/sweep.py, and the operator is var.

#include <cstdint>

#include "cpu/schedule/loop_shape.hpp"

namespace axisfold::cpu {

/// `kTuning` holds these defaults. A plan may be given other values for those that are not static.
struct Tuning {
  using int64_t = std::int64_t;

  // The choice of loop.

  /// A reduced row that is shorter than this is joined with its neighbours into a longer line, if
  /// each output has enough rows for that.
  int64_t min_row_elements = 64;
  /// A row must also fill this many vectors, or combining its lanes takes longer than reading it.
  int64_t min_row_vectors = 2;
  /// Short rows that are not joined are transposed, if they are below both of these limits. Rows of
  /// 40 uint8 take 4.1 as rows and 5.3 transposed, but rows of 12 take 2.7 and 1.8. Rows of 17
  /// float64 take 4.7 and 6.4, but rows of 8 take 3.0 and 2.8. The bytes are those of all inputs
  /// together, because each input needs a transposition of its own: two inputs with rows of 12
  /// float32 take 1.0 as rows and 1.4 transposed.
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
  /// An axis is moved innermost only if the axes inside it hold at most this much. A transposition
  /// takes at least two vectors' worth of that axis at once, which then stays within L2.
  int64_t max_transposed_bytes = 1 * kKiB;

  // The size of a tile.

  /// The size of a plane where outputs have few terms, chosen so that all planes stay in L1. A
  /// kernel with fewer than `short_planes` planes may make them larger. Float32 [N, 2, 40]: 3.7
  /// against 4.5 at 4 KiB.
  int64_t short_plane_bytes = 2 * kKiB;
  int short_planes = 4;
  /// The size of a plane where outputs have many terms. Reading long runs of memory then matters
  /// more than staying in L1. Float32 [4096, 4096] by columns: 1.15 against 1.30 at 8 KiB and 1.66
  /// at 4 KiB.
  int64_t long_plane_bytes = 16 * kKiB;
  /// The limit on all of a kernel's planes together, which keeps a kernel with very many of them
  /// within the memory contract of docs/reference/limits.md.
  int64_t all_planes_bytes = 336 * kKiB;
  /// A tile should hold this many terms of each output, because merging its states costs as much as
  /// reading about 60. Float32 [N, 1009] by columns: 2.4 against 3.1 at 256.
  int64_t min_terms_per_merge = 1024;
  /// A run of memory that the hardware prefetches well by itself. Float32 [4096, 4096] by columns:
  /// 1.0 against 1.25 at 4 KiB.
  int64_t min_run_bytes = 8 * kKiB;
  /// Replaces `min_run_bytes` for an input that fits in cache (`min_uncached_bytes`), which needs
  /// less prefetching. On Zen 5, the sum of float32 [2048, 2048] by columns takes 0.8 of its time
  /// at 8 KiB. Going down to 1 KiB makes its var take 1.5 times as long.
  int64_t min_cached_run_bytes = 2 * kKiB;
  /// Shorter still, for an input in cache with at most `max_unmerged_terms` terms: a narrow tile
  /// can then hold them all, and no states are merged. On Zen 5, [100, 1000], [256, 768] and [128,
  /// 10000] by columns take 0.5 to 0.9 of their time at 8 KiB.
  int64_t min_unmerged_run_bytes = 512;
  int64_t max_unmerged_terms = 256;
  /// An input whose contiguous axis is not that of x, such as a transposed mean, is read in runs of
  /// this length.
  int64_t crossing_run_bytes = 512;
  /// The staged tile, its source and the next tile's source stay in L1 together. Rows of 21
  /// float32: 2.45 against 2.8 at 16 KiB.
  int64_t transposed_tile_bytes = 8 * kKiB;
  /// The size of any other staged tile: a quarter of L2, which leaves room for its source and for
  /// the next tile's.
  int64_t staged_tile_bytes = 128 * kKiB;
  /// What is staged at once of a tall tile.
  int64_t band_bytes = 16 * kKiB;
  /// Each band loads and stores the tile's sums once. It takes this many lines to outweigh that.
  int64_t min_band_lines = 4;
  /// If only broadcast inputs are staged, and they take no more than this, staging does not limit
  /// the size of the tile.
  int64_t staged_broadcast_bytes = 256 * kKiB;
  /// Where a broadcast repeats a staged row, the row is cut short enough for a tile to use each
  /// piece this many times. The sum of a strided column broadcast to [100000, 40] then takes 0.4
  /// ms, against 3.6 ms with whole rows.
  int64_t min_staged_repeats = 32;
  /// Half of L2, for a kernel that reads its tile twice. Float64 [2048, 2048] by rows: 2.3 against
  /// 2.9 at 1 MiB.
  int64_t reread_tile_bytes = 256 * kKiB;
  /// Larger tiles gain nothing: 4 MiB measures the same on rows.
  int64_t max_tile_work = 16 * kKiB * kKiB;
  /// An input is cut into at least this many tiles, so that its tasks come out even.
  int64_t min_tiles = 16;

  // Tasks. Work is counted in the bytes that could be read in the same time.

  /// About 3 microseconds, which is what handing a job to a spinning worker and joining it costs.
  int64_t min_task_work = 256 * kKiB;
  /// The fewest tasks that keep the threads evenly busy. Float32 [N, 1009] by columns: 2.8 against
  /// 3.1 with 2.
  int64_t min_tasks = 8;
  /// Enough for two tasks on each of 64 threads. More would cost time, because one thread merges
  /// all the parts of an output.
  int64_t max_tasks = 128;
  /// Fewer tasks than this are done before a sleeping worker could help.
  int64_t min_tasks_to_wake = 8;
  /// How long a thread waits for work, or for a worker, before it sleeps. This bridges the gap
  /// between two calls of a Python loop, and is about what waking a thread takes.
  static constexpr int spin_microseconds = 20;
  /// After long work a thread waits longer, since the other threads' last tasks are long too. It
  /// waits for the time that it worked, divided by `work_per_spin`, up to the limit below. In a
  /// loop of var of [2000000, 3], threads then never sleep. With a fixed 20 microseconds, they
  /// sleep in 6 calls of 10.
  static constexpr int work_per_spin = 4;
  static constexpr int max_spin_microseconds = 300;
  /// A task that goes on for more than this is done in rounds, between which a call can be stopped.
  /// Where it spans more than this much memory, the rounds also keep to the order of the memory, so
  /// a mapped file that is larger than the page cache is read once.
  int64_t round_bytes = 64 * kKiB * kKiB;
  /// The steps that each thread gets in a round. With fewer, threads would wait for each other at
  /// the end of every round.
  static constexpr int64_t min_steps_per_round = 8;
  /// A tile is not made shorter than this to fit a round, or merging would take most of the time.
  int64_t min_terms_per_round = 256;
  /// The states of all parts may take one byte for this many of the input, plus
  /// `free_state_bytes`. That keeps the memory contract of docs/reference/limits.md.
  int64_t input_bytes_per_state_byte = 56;
  int64_t free_state_bytes = 128 * kKiB;
  /// An operator such as `any` may be decided by its first tile, so that tile is read before any
  /// thread is woken. From this many tiles on, that delays the rest by at most a few percent.
  int64_t min_tiles_to_probe = 32;
  /// Stored states are merged and finished this many at a time, so that a block stays in L1.
  static constexpr int64_t state_block = 256;
  /// The channels that a task of gather-stats holds at once. Their planes take about half of L2.
  static constexpr int64_t max_gather_channels = 4 * kKiB;
  /// Gather-stats finishes this many channels at a time, so that their four statistics stay in L1.
  static constexpr int64_t gather_block = 512;

  // Work that goes slab by slab (api/slabs.hpp), and the second pass of standardize.

  /// A slab this large is still in L2 for its second pass.
  static constexpr int64_t slab_bytes = 256 * kKiB;
  /// The most scratch that all the outputs of one slab may take. Together with the engine's own
  /// scratch, that stays within the memory contract.
  static constexpr int64_t slab_scratch_bytes = 256 * kKiB;
  /// Larger slabs go one after another, and each is shared among the threads.
  static constexpr int64_t max_unshared_slab_bytes = 2 * kKiB * kKiB;
  /// Elements that are rescaled at once. With a copy of the coefficients for each, they stay in L1.
  static constexpr int64_t rescaled_elements = 1 * kKiB;
  /// A line this long is rescaled on its own, with its coefficients read in place.
  static constexpr int64_t min_rescaled_line = 256;

  // The pace of the loops, and prefetching.

  /// The rows that a visit reads at once, counted over all inputs. Float32 [N, 4096] by columns:
  /// 3.0 against 3.2 with 4 and 3.3 with 16.
  int64_t min_rows_per_visit = 8;
  /// With short lines, a visit takes as many as make this many bytes over all inputs. Float32 [N,
  /// 129] by columns: 1.8 against 2.3 at 4 KiB.
  int64_t visit_bytes = 8 * kKiB;
  /// Rows up to this size are read together with the rows next to them, so that their sums can be
  /// stored as one vector. Longer rows are read as streams that lie far apart. Rows of 24 float32
  /// take 2.6 as neighbours and 3.1 as streams. The norm of rows of 128, from memory, takes 1.25 as
  /// neighbours and 0.9 as streams.
  int64_t max_neighbour_bytes = 256;
  /// How far ahead such short rows are prefetched. Rows of 40 float32: 3.0 against 3.5 at 512
  /// bytes.
  int64_t neighbour_prefetch_bytes = 4 * kKiB;
  /// How far ahead the columns loop prefetches along each row. Near a row's end, it turns to the
  /// start of the next visit. Float32 [4096, 4096] by columns, on Zen 5: 1.5 against 1.7 at 256
  /// bytes, and 1.6 without the turn.
  int64_t column_prefetch_bytes = 512;
  /// How far ahead the rows loop prefetches. On Zen 5, 256 MiB of float32 take 1.3, against 1.6
  /// without.
  int64_t row_prefetch_bytes = 2 * kKiB;
  /// A smaller input is taken to be in cache, where that prefetch would cost it up to a tenth.
  int64_t min_uncached_bytes = 20 * kKiB * kKiB;

  // Staging, and the search for a pivot.

  /// A kernel first looks for a pivot or a scale in the *head* of a tile: this many elements of
  /// each row in the rows loop, or this many rows in the columns loop.
  static constexpr int64_t head_elements = 16;
  static constexpr int64_t head_rows = 4;
  /// Contiguous runs of this many elements are converted where they lie, with no copy first.
  static constexpr int64_t min_converted_run = 64;
};

inline constexpr Tuning kTuning;

}  // namespace axisfold::cpu

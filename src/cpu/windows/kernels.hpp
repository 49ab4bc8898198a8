#pragma once

// What crosses between the windows' driver and the code of an instruction set.
//
// The outputs along the axis are cut into *segments*, none longer than the window. The windows of a
// segment then overlap, and each consists of three parts:
//
//     |<-- tail -->|<------ core ------>|<-- head -->|
//     [ . . . . . . . . . . . . . . . . . ]              the segment's first window
//           [ . . . . . . . . . . . . . . . . . ]
//                 [ . . . . . . . . . . . . . . . . . ]  its last
//
// One scan runs backwards through the tail and keeps the state of every suffix. Another starts from
// the core's state and runs forwards through the head. An output merges a state from each, so
// nothing is ever subtracted. A short window is as long as its segment, and has no core. A prefix
// has no tail, and its core is all that comes before the segment.

#include <numeric>

#include "cpu/extents/accumulation.hpp"

namespace axisfold::cpu::windows {

/// Dense rows of terms. Each lane is a sequence of its own.
struct Rows {
  Planes terms;
  int64_t lanes;  ///< Whole vectors of doubles.
  Intake intake;
};

/// Equally spaced runs of a tensor's memory, which staging will soon touch. A scan asks for a
/// little of them with every row, so that memory works while the scan computes.
struct Lookahead {
  std::uintptr_t at = 0;
  std::uintptr_t run_end = UINTPTR_MAX;
  int64_t run_bytes = 0;
  int64_t pitch = 0;  ///< From run to run.
  int64_t step = 0;   ///< Bytes for each row of a vector of lanes.
};

/// Where an accumulator without a quick finish puts its states: a vector of lanes for each row.
struct Sink {
  static constexpr int64_t kRows = 32;

  States states;
  /// Finishes `count` rows of states, which belong to the vector at `lane`, from `first_row` on.
  void (*flush)(void* owner, int64_t lane, int64_t first_row, int64_t count);
  void* owner;
};

/// Some segments in a row, for every lane.
struct Slide {
  Rows rows;  ///< The first segment's tail, and then a row for each output.
  bool has_tail;
  int64_t tail_rows;  ///< With a tail, at least `segment` - 1.
  int64_t segment;
  int64_t outputs;
  Planes cores;      ///< A summary for each lane, or none. With them, there is only one segment.
  double* suffixes;  ///< Scratch, with a vector of sums for each output of a segment.
  Statistic statistic;
  const Arguments* arguments;
  std::byte* results;        ///< For a quick finish: a dense row for each output, of 64 bits each.
  bool has_float32_results;  ///< Or of 32, from narrow terms.
  Planes own;                ///< For scores: each output's element in two doubles, in such rows.
  Sink sink;
  Lookahead output;
  Lookahead next_tails;
  Lookahead next_heads;
};

/// Some outputs whose windows have their own edges, as rows. `slide.rows.lanes` may be 1.
struct Ragged {
  Slide slide;  ///< Without its tail, segments and lookaheads.
  const int64_t* begins;
  const int64_t* ends;
  int64_t count;
  int64_t split;  ///< With cores, the row before which they were left out.
  Planes sums;    ///< Scratch, for one vector of lanes of every output.
};

/// Rows that each go on from the sums in their *cell*. That has a plane for each sum, and if the
/// accumulator spills, as many more for the terms that it has spilled, about the same pivot.
struct Sweep {
  Rows rows;  ///< `lanes` may be 1.
  int64_t count;
  double* const* cells;  ///< For each row. If this is null, every term starts from no sums.
  Planes sums;           ///< They receive those of each output, in dense rows.
  Lookahead next_terms = {};
  Lookahead output = {};
};

/// One accumulator in each loop. A *summary* is a state with a plane of doubles for each field.
/// Those with a `count` of sums or summaries touch whole vectors.
struct Loops {
  bool finishes_quickly;
  // These four are as in loops/accumulator.hpp.
  bool is_ordered;  ///< It then has no `slide_ragged` and no `join`.
  bool scores;
  bool spills;
  int pivots;

  void (*slide)(const Slide& job);
  void (*slide_ragged)(const Ragged& job) = nullptr;
  void (*summarize)(const Rows& rows, int64_t count, Planes summaries, const Lookahead& next);
  /// Merges `count` summaries of `from` into those of `to`, a vector at a time and the last
  /// first, so `from` may be `to` some places back. It reads and writes whole vectors, but changes
  /// no summary past `count`.
  void (*merge)(Planes to, Planes from, int64_t count);
  void (*sweep)(const Sweep& job);
  void (*clear)(Planes sums, int64_t count);
  void (*close)(Planes summaries, Planes sums, int64_t count);
  void (*open)(Planes sums, Planes summaries, int64_t count);
  /// Their pivots may differ, and that of `a` is kept. `to` may be either.
  void (*join)(Planes to, Planes a, Planes b, int64_t count) = nullptr;
  /// Makes results of `count` sums. The job has one lane, and nothing of tails or segments.
  void (*finish)(const Slide& job, Planes sums, int64_t count);
};

// A window over several axes has no core, so its rounding errors grow with the *chain*, the sum of
// its sides, and a variance's also with its size. docs/internals/windows.md derives these two
// limits.

inline double chain_of(const core::Extent& window) {
  return std::accumulate(window.sides.begin(), window.sides.end(), 0.0);
}
inline bool suits_plain_doubles(const core::Extent& window) {
  return !window.has_several_axes() ||
         chain_of(window) * static_cast<double>(window.size) <= 0x1p25;
}
inline bool suits_unscaled_sums(const core::Extent& window) {
  return chain_of(window) <= 0x1p12 && (!window.has_several_axes() || window.size <= 1 << 24);
}

}  // namespace axisfold::cpu::windows

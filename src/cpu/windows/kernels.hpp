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

/// One accumulator in each loop. A *summary* is a state with a plane of doubles for each field.
struct Loops {
  bool finishes_quickly;
  bool is_ordered;  ///< As in loops/accumulator.hpp. It then has no `slide_ragged`.
  void (*slide)(const Slide& job);
  void (*slide_ragged)(const Ragged& job);
  void (*summarize)(const Rows& rows, int64_t count, Planes summaries, const Lookahead& next);
  /// Merges `count` summaries of `from` into those of `to`, a vector at a time and the last
  /// first, so `from` may be `to` some places back. It reads and writes whole vectors, but changes
  /// no summary past `count`.
  void (*merge)(Planes to, Planes from, int64_t count);
};

}  // namespace axisfold::cpu::windows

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
// nothing is ever subtracted. A short window is as long as its segment, and has no core.

#include "core/windows.hpp"
#include "cpu/kernel.hpp"

namespace axisfold::cpu {
namespace windows {

/// What a kernel reads. A 64-bit integer is *paired*: the exact sum of two doubles.
enum class Staged : std::uint8_t { float32, float64, paired };

/// Dense rows of staged elements. Each lane is a sequence of its own, and NaN marks a gap.
struct Rows {
  std::byte* data;
  int64_t lanes;       ///< Whole vectors of doubles.
  int64_t low_offset;  ///< From a pair's first double to its second, in bytes.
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

/// Some segments in a row, for every lane.
struct Slide {
  Rows rows;          ///< The first segment's tail, and then a row for each output.
  int64_t tail_rows;  ///< At least `segment` - 1.
  int64_t segment;
  int64_t outputs;
  Planes cores;        ///< A summary for each lane, or none. With them, there is only one segment.
  double* suffixes;    ///< Scratch, of `Kernel::state_fields` vectors for each output of a segment.
  std::byte* results;  ///< A dense row for each output.
  core::Moving statistic;
  double min_count;
  double correction;
  Lookahead output;
  Lookahead next_tails;
  Lookahead next_heads;
};

/// A *summary* is the state of some elements, a plane of doubles for each field, in a form that
/// stays accurate through any number of merges.
struct Kernel {
  int state_fields;
  int summary_fields;
  void (*slide)(const Slide& job);
  void (*summarize)(const Rows& rows, int64_t count, core::Moving statistic, Planes summaries,
                    const Lookahead& next);
  /// Merges `count` summaries of `from` into those of `to`, a vector at a time and the last
  /// first, so `from` may be `to` some places back. It reads and writes whole vectors, but changes
  /// no summary past `count`.
  void (*merge)(Planes to, Planes from, int64_t count);
};

}  // namespace windows

struct WindowKernels {
  windows::Kernel (*choose)(core::Moving statistic, windows::Staged staged);
  /// Turns `count` rows of 64-bit integers into pairs.
  void (*pair)(const windows::Rows& rows, int64_t count, bool is_signed);
};

}  // namespace axisfold::cpu

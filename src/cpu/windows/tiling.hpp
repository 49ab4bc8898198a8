#pragma once

#include <cstdint>
#include <string>

#include "cpu/extents/operands.hpp"
#include "cpu/walk/boxes.hpp"

namespace axisfold::cpu::windows {

/// A *line* is the elements along the window's axis at one index of the others. A patch takes some
/// equally spaced *stretches* from each of a box of lines, and gives every stretch a lane.
struct Patch {
  Boxes::Box lines;
  int64_t stretches;
  int64_t step;   ///< From one stretch to the next.
  int64_t start;  ///< Of the first stretch. Positions may lie outside the axis.
  int64_t rows;   ///< The length of each.
  int64_t lanes;  ///< With those that only pad the last vector.

  /// The same lanes, for other positions.
  [[nodiscard]] Patch shifted(int64_t distance, int64_t length) const {
    return {lines, stretches, step, start + distance, length, lanes};
  }
};

/// Cuts the outputs into segments (kernels.hpp), and the segments into patches. The thread count
/// plays no part.
class Tiling {
 public:
  Tiling(const Operands& operands, int64_t staged_bytes, int64_t max_segment, int64_t vector_lanes);

  /// How many patches cover `positions` of every line.
  [[nodiscard]] int64_t count(int64_t positions) const;
  /// They come in the order of the input's memory.
  [[nodiscard]] Patch patch(int64_t index, int64_t positions) const;
  [[nodiscard]] int64_t max_lanes() const { return padded(boxes.largest() * stretches_); }
  [[nodiscard]] std::string describe() const;

  int64_t length;  ///< Of the axis.
  core::Reach reach;
  bool has_tail;  ///< A prefix has none.
  int64_t segment;
  int64_t tail_rows;
  int64_t core_chunks;  ///< The core is this many segments long.
  int64_t stretch;      ///< The outputs of one lane of a patch: whole segments, or a whole line.
  const core::Fused& lines;
  Boxes boxes;

 private:
  void cut_window(int64_t window, int64_t max_segment);
  void cut_prefix(int64_t max_segment);
  [[nodiscard]] int64_t padded(int64_t lanes) const;

  int64_t vector_lanes_;
  int64_t stretches_ = 1;
  int64_t inner_boxes_;  ///< How many lie side by side within one step along the axis.
};

}  // namespace axisfold::cpu::windows

#include "cpu/windows/tiling.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cpu/schedule/schedule.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

core::Fused fuse_lines(const core::WindowProblem& problem, const MutableView& output) {
  Dims shape = problem.x.shape();
  shape[problem.axis] = 1;
  return core::fuse(shape, 0, std::array{&problem.x.byte_strides(), &output.byte_strides()});
}

}  // namespace

Tiling::Tiling(const core::WindowProblem& problem, const MutableView& output, int64_t staged_bytes,
               int64_t vector_lanes)
    : length(problem.x.shape()[problem.axis]),
      lines(fuse_lines(problem, output)),
      vector_lanes_(vector_lanes) {
  cut_window(problem.before + 1 + problem.after);

  // Columns are the lines that lie side by side within one step along the axis.
  const int64_t step_bytes = std::abs(problem.x.byte_strides()[problem.axis]);
  int outer_axes = lines.rank;
  int64_t columns = 1;
  for (; outer_axes > 0 && lines.storage[outer_axes - 1].stride[kInput] < step_bytes;
       --outer_axes) {
    columns *= lines.storage[outer_axes - 1].size;
  }

  const int64_t cache_lanes = kCacheLineBytes / staged_bytes;
  const int64_t max_patch = kMaxPatchBytes / staged_bytes;
  const int64_t usual_patch =
      columns >= kMinColumns ? max_patch : kTransposedPatchBytes / staged_bytes;
  const auto rows_within = [this](int64_t limit) {
    const int64_t segments = core_chunks > 0 ? 1 : std::max<int64_t>(limit / segment, 1);
    return std::min(segments * segment, length);
  };

  int64_t min_rows = rows_within(std::min(kSegmentsPerStretch * segment, max_patch / cache_lanes));
  int64_t width = std::max(cache_lanes, usual_patch / min_rows);
  // Too few lines, or long ones that are better read one at a time, share the lanes by stretches.
  if (columns < kMinColumns && (lines.outputs < cache_lanes || length > 2 * usual_patch)) {
    width = columns;
    min_rows = std::min(min_rows, rows_within(max_patch / (cache_lanes * width)));
    // Powers of two transpose best.
    stretches_ = cache_lanes;
    while (stretches_ * width * min_rows > max_patch && stretches_ / 2 * width >= vector_lanes) {
      stretches_ /= 2;
    }
    stretches_ = std::min(stretches_, ceil_div(length, segment));
  }
  boxes = Boxes(lines.axes(), width, cache_lanes);
  inner_boxes_ = boxes.count_from(outer_axes);
  const int64_t rows = std::max(min_rows, usual_patch / max_lanes());
  // The patches along a line get equal shares, so that the last has no idle lanes.
  const int64_t patches = ceil_div(length, rows_within(rows) * stretches_);
  stretch = rows_within(ceil_div(length, patches * stretches_) + segment - 1);
}

void Tiling::cut_window(int64_t window) {
  segment = window;
  if (window > kMaxSegment) {
    // An odd multiple of the widest vector consists of whole vectors, and spreads the stretches of
    // a patch over the cache's sets. What the segments leave of the window lengthens every tail.
    constexpr int64_t kGrain = kMaxVectorBytes / size_of(DType::float64);
    segment = kMaxSegment / 2 - kGrain;
    const auto waste = [window](int64_t rows) { return window % rows + kSegmentOverhead; };
    for (int64_t other = segment; other <= std::min(kMaxSegment, window / 2); other += 2 * kGrain) {
      if (waste(other) * segment < waste(segment) * other) segment = other;
    }
  }
  core_chunks = window / segment - 1;
  tail_rows = segment - 1 + window % segment;
}

int64_t Tiling::padded(int64_t lanes) const {
  return ceil_div(lanes, vector_lanes_) * vector_lanes_;
}

int64_t Tiling::count(int64_t positions) const {
  return boxes.count() * ceil_div(positions, stretch * stretches_);
}

Patch Tiling::patch(int64_t index, int64_t positions) const {
  const int64_t span = stretch * stretches_;
  const int64_t along = ceil_div(positions, span);
  const int64_t outer = index / inner_boxes_;
  const Boxes::Box box = boxes[outer / along * inner_boxes_ + index % inner_boxes_];
  const int64_t start = outer % along * span;
  const int64_t stretches = std::min(stretches_, ceil_div(positions - start, stretch));
  return {box,
          stretches,
          stretch,
          start,
          std::min(stretch, positions - start),
          padded(box.size * stretches)};
}

}  // namespace axisfold::cpu::windows

#include "cpu/windows/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "cpu/schedule/schedule.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

/// An odd multiple of the widest vector consists of whole vectors, and spreads the stretches of a
/// patch over the cache's sets.
constexpr int64_t kGrain = kMaxVectorBytes / size_of(DType::float64);

}  // namespace

Tiling::Tiling(const Operands& operands, int64_t staged_bytes, int64_t max_segment,
               int64_t vector_lanes)
    : length(operands.along.size),
      reach(operands.signature.extent.reach(length)),
      has_tail(operands.signature.extent.kind == core::Extent::Kind::window),
      lines(operands.kept),
      vector_lanes_(vector_lanes) {
  if (has_tail) {
    cut_window(reach.before + 1 + reach.after, max_segment);
  } else {
    cut_prefix(max_segment);
  }

  // Columns are the lines that lie side by side within one step along the axis.
  const int64_t step_bytes = std::abs(operands.along.stride[kX]);
  int outer_axes = lines.rank;
  int64_t columns = 1;
  for (; outer_axes > 0 && lines.storage[outer_axes - 1].stride[kX] < step_bytes; --outer_axes) {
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

void Tiling::cut_prefix(int64_t max_segment) {
  const bool is_long = length > max_segment;
  segment = is_long ? max_segment - kGrain : length;
  // Any number of chunks that reaches back to the start will do, and a power of two merges best.
  const auto chunks = static_cast<std::uint64_t>(ceil_div(length, segment));
  core_chunks = is_long ? static_cast<int64_t>(std::bit_ceil(chunks)) : 0;
  tail_rows = 0;
}

void Tiling::cut_window(int64_t window, int64_t max_segment) {
  segment = window;
  if (window > max_segment) {
    // What the segments leave of the window lengthens every tail.
    segment = max_segment / 2 - kGrain;
    const auto waste = [window](int64_t rows) { return window % rows + kSegmentOverhead; };
    for (int64_t other = segment; other <= std::min(max_segment, window / 2); other += 2 * kGrain) {
      if (waste(other) * segment < waste(segment) * other) segment = other;
    }
  }
  core_chunks = window / segment - 1;
  tail_rows = segment - 1 + window % segment;
}

std::string Tiling::describe() const {
  return "lines: " + std::to_string(lines.outputs) + " of " + std::to_string(length) +
         "\nloop: " + (has_tail ? "two scans" : "one scan") +
         (core_chunks > 0 ? ", with cores" : "") + "\nsegment: " + std::to_string(segment) +
         "\npatches: " + std::to_string(count(length)) + "\n";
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

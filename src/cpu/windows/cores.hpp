#pragma once

#include "core/arena.hpp"
#include "cpu/target.hpp"
#include "cpu/windows/kernels.hpp"
#include "cpu/windows/tiling.hpp"

namespace axisfold::cpu::windows {

/// The cores of a long window's segments. The lines are cut into *chunks* as long as a segment,
/// each of which is summarised once, and a core is merged from the chunks that it spans.
class Cores {
 public:
  /// A summary has so many `fields`.
  Cores(const Target& target, const Loops& loops, int fields, const Tiling& tiling,
        core::Arena& arena);

  /// The chunks cover this many positions of each line, from `first_position()` on.
  [[nodiscard]] int64_t positions() const { return chunks_ * tiling_.segment; }
  [[nodiscard]] int64_t first_position() const { return first_position_; }

  /// Keeps the summaries of a patch of those positions, which lie `step` entries apart.
  void put_chunks(const Patch& patch, Planes summaries, int64_t step) const;
  /// Call once all chunks are put.
  void merge_chunks() const;
  /// The cores of a patch of outputs, with a lane each.
  void get_cores(const Patch& patch, Planes summaries) const;

 private:
  const Target& target_;
  const Loops& loops_;
  const int fields_;
  const Tiling& tiling_;
  int64_t lead_;  ///< The chunk with which the first segment's core ends.
  int64_t first_position_;
  int64_t chunks_;
  // Both hold [chunk, line]. Each entry summarises a run of chunks that ends with its own.
  Planes runs_;
  Planes cores_;
};

}  // namespace axisfold::cpu::windows

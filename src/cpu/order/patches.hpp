#pragma once

// How a window or a prefix is cut. A *patch* is a box of lines, and a *segment* of each axis along
// which the extent moves.

#include <array>
#include <optional>
#include <vector>

#include "core/edges.hpp"
#include "cpu/order/job.hpp"

namespace axisfold::cpu::order {

/// A run of places (core/sequence.hpp).
struct Segment {
  int64_t first;  ///< With `last`, those of its outputs.
  int64_t last;
  int64_t begin;  ///< With `end`, those that they cover, and their own.
  int64_t end;
  bool slides;  ///< Whether its windows are short, have one shape, and lie in one group.

  [[nodiscard]] int64_t outputs() const { return last - first; }
  [[nodiscard]] int64_t inputs() const { return end - begin; }
};

/// One axis along which the extent moves.
struct Side {
  /// Of a segment that slides: its outputs, and all that their windows would cover on a longer
  /// axis.
  [[nodiscard]] int64_t padded(int64_t outputs) const {
    return outputs + reach.before + std::max<int64_t>(reach.after, 0);
  }
  [[nodiscard]] int64_t width() const { return reach.before + 1 + reach.after; }

  const core::Edges* edges = nullptr;
  core::Reach reach{};
  std::vector<Segment> segments;
};

struct Patches {
  Patches(const Job& job, core::Arena& arena);

  [[nodiscard]] const Side& inner() const { return sides[rank - 1]; }

  const int rank;
  const core::Sequence* sequence;  ///< Sorted by group, or null.
  std::array<Side, core::kMaxWindowAxes> sides;
  Boxes boxes;
  int64_t count = 1;   ///< For each box.
  int64_t window = 1;  ///< The elements of a window that slides.
  // The most for one line of a patch. The last two are 0 if no patch needs them.
  int64_t inputs = 1;
  int64_t outputs = 1;
  int64_t sorted = 0;
  int64_t padded = 0;

 private:
  /// The outputs of a segment that slides, for each side. None if sorting would be quicker.
  [[nodiscard]] std::optional<std::array<int64_t, core::kMaxWindowAxes>> sliding_sizes(
      const Job& job, int64_t lines) const;
  void cut(const Job& job, int index, int64_t sliding_size);
};

}  // namespace axisfold::cpu::order

#pragma once

#include <cstdint>
#include <span>

#include "core/fuse.hpp"
#include "cpu/walk/transfer.hpp"

namespace axisfold::cpu {

/// Cuts some axes into boxes of nearly equal size, each a run of their row-major index. A box takes
/// the inner axes whole, a piece of the next, and one index of the others.
class Boxes {
 public:
  struct Box {
    int64_t first;  ///< The row-major index of its first element.
    int64_t size;
    core::PerOperand offset;
  };

  Boxes() = default;
  /// No axis is empty, and they outlive this object. A box holds at most `max_size` elements. Where
  /// there is room, the cuts fall on multiples of `grain` along their axis.
  Boxes(std::span<const core::Axis> axes, int64_t max_size, int64_t grain = 1);

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] int64_t largest() const { return piece_ * whole_; }
  /// How many boxes in a row differ only along the axes from `axis` inwards.
  [[nodiscard]] int64_t count_from(int axis) const;
  [[nodiscard]] Box operator[](int64_t index) const;

  /// Calls `visit(axis, size, inside)` for the box's axes, from the outermost. Each index along it
  /// holds `inside` of the box's elements.
  template <class Visit>
  void for_each_axis(const Box& box, const Visit& visit) const {
    if (cut_ < 0) return;
    int64_t inside = whole_;
    visit(axes_[cut_], box.size / whole_, inside);
    for (const core::Axis& axis : axes_.subspan(cut_ + 1)) {
      inside /= axis.size;
      visit(axis, axis.size, inside);
    }
  }
  /// Adds the box's axes for an operand. In the buffer, its elements are `step` apart.
  void add_axes(Transfer& transfer, const Box& box, int operand, int64_t step) const;

 private:
  std::span<const core::Axis> axes_;
  int cut_ = -1;        ///< The axis that is cut into pieces, if there is any axis.
  int64_t piece_ = 1;   ///< The length of each piece but the last.
  int64_t pieces_ = 1;  ///< Along that axis.
  int64_t whole_ = 1;   ///< The elements of the axes inside it.
  int64_t count_ = 1;
};

}  // namespace axisfold::cpu

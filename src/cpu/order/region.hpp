#pragma once

#include <array>
#include <span>

#include "cpu/walk/boxes.hpp"

namespace axisfold::cpu::order {

/// Some elements of a call's tensors, and where they lie in a buffer. Each `add` gives it further
/// axes, whose elements are `step` apart in the buffer. They must outlive it.
class Region {
 public:
  struct Side {
    int64_t size;
    const core::PerOperand* stride;
    int64_t step;
  };

  // Not defaulted, so that a small call does not spend its time on zeroing the sides.
  Region() {}  // NOLINT(modernize-use-equals-default)

  Region& add(const Boxes& boxes, const Boxes::Box& box, int64_t step) {
    for (std::size_t i = 0; i < offset.size(); ++i) offset[i] += box.offset[i];
    boxes.for_each_axis(box, [&](const core::Axis& axis, int64_t size, int64_t inside) {
      add_side(axis, size, inside * step);
    });
    return *this;
  }
  Region& add(const core::Axis& axis, int64_t first, int64_t count, int64_t step) {
    for (std::size_t i = 0; i < offset.size(); ++i) offset[i] += first * axis.stride[i];
    add_side(axis, count, step);
    return *this;
  }
  /// The elements at these row-major indices into `axes`, of which there is at least one.
  Region& add(std::span<const core::Axis> axes, std::span<const int64_t> indices, int64_t step) {
    listed_axes = axes;
    listed = indices;
    listed_step = step;
    span += (std::ssize(indices) - 1) * step;
    return *this;
  }

  [[nodiscard]] std::span<const Side> sides() const { return {sides_.data(), rank_}; }

  core::PerOperand offset{};
  int64_t span = 1;  ///< From its first element in the buffer to just past its last.
  std::span<const core::Axis> listed_axes;
  std::span<const int64_t> listed;
  int64_t listed_step = 0;

 private:
  void add_side(const core::Axis& axis, int64_t size, int64_t step) {
    if (size == 1) return;
    sides_[rank_++] = {size, &axis.stride, step};
    span += (size - 1) * step;
  }

  std::array<Side, kMaxRank + 1> sides_;
  std::size_t rank_ = 0;
};

}  // namespace axisfold::cpu::order

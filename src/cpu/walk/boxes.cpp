#include "cpu/walk/boxes.hpp"

#include <algorithm>

#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu {

Boxes::Boxes(std::span<const core::Axis> axes, int64_t max_size, int64_t grain)
    : axes_(axes), cut_(static_cast<int>(axes.size()) - 1) {
  if (axes.empty()) return;
  while (cut_ > 0 && whole_ * axes[cut_].size <= max_size) whole_ *= axes[cut_--].size;
  const int64_t size = axes[cut_].size;
  piece_ = size;
  if (whole_ * size <= max_size) return;  // One box holds everything.
  int64_t room = max_size / whole_;
  if (room < grain) grain = 1;
  room -= room % grain;
  piece_ = ceil_div(ceil_div(size, ceil_div(size, room)), grain) * grain;
  pieces_ = ceil_div(size, piece_);
  count_ = count_from(0);
}

int64_t Boxes::count_from(int axis) const {
  if (axis > cut_) return 1;
  int64_t count = pieces_;
  for (int i = axis; i < cut_; ++i) count *= axes_[i].size;
  return count;
}

Boxes::Box Boxes::operator[](int64_t index) const {
  Box box{0, 1, {}};
  if (count_ == 1) {
    box.size = piece_ * whole_;
    return box;
  }
  const auto advance = [&box](const core::Axis& axis, int64_t steps) {
    for (std::size_t i = 0; i < box.offset.size(); ++i) box.offset[i] += steps * axis.stride[i];
  };
  const core::Axis& cut = axes_[cut_];
  const int64_t start = index % pieces_ * piece_;
  index /= pieces_;
  box.first = (index * cut.size + start) * whole_;
  box.size = std::min(piece_, cut.size - start) * whole_;
  advance(cut, start);
  for (int i = cut_ - 1; i >= 0; --i) {
    advance(axes_[i], index % axes_[i].size);
    index /= axes_[i].size;
  }
  return box;
}

void Boxes::add_axes(Transfer& transfer, const Box& box, int operand, int64_t step) const {
  for_each_axis(box, [&](const core::Axis& axis, int64_t size, int64_t inside) {
    transfer.add_axis(size, axis.stride[operand], inside * step);
  });
}

}  // namespace axisfold::cpu

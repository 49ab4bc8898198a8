#include "cpu/walk/transfer.hpp"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "cpu/schedule/tuning.hpp"

namespace axisfold::cpu {

Transfer::Transfer(const Target& target, Direction direction, DType dtype, std::endian order,
                   DType buffer_dtype, CopyAxis* axes)
    : target_(&target),
      dtype_(dtype),
      direction_(direction),
      element_bytes_(size_of(dtype)),
      buffer_bytes_(size_of(buffer_dtype)),
      swaps_(order != std::endian::native && element_bytes_ > 1),
      axes_(axes) {
  if (dtype == buffer_dtype) return;
  convert_ = direction == Direction::gather ? target.converter(buffer_dtype, dtype)
                                            : target.converter(dtype, buffer_dtype);
}

Transfer Transfer::gathering_as(DType buffer_dtype) const {
  Transfer other = *this;
  other.convert_ = buffer_dtype == dtype_ ? nullptr : target_->converter(buffer_dtype, dtype_);
  other.buffer_bytes_ = size_of(buffer_dtype);
  return other;
}

void Transfer::add_axis(int64_t size, int64_t tensor_stride, int64_t buffer_stride) {
  if (size == 1) return;
  CopyAxis axis{size, buffer_stride * element_bytes_, tensor_stride};
  if (direction_ == Direction::scatter) std::swap(axis.to, axis.from);
  if (rank_ > 0) {
    const CopyAxis& last = axes_[rank_ - 1];
    if (last.to == size * axis.to && last.from == size * axis.from) {
      axis.size *= last.size;
      --rank_;
    }
  }
  axes_[rank_++] = axis;
}

void Transfer::prepare(int64_t count) {
  count_ = count;
  // Takes out the axis that is contiguous on `side`, or else the innermost.
  const auto take = [this](int64_t CopyAxis::* side) {
    if (rank_ == 0) return CopyAxis{1, element_bytes_, element_bytes_};
    int found = rank_ - 1;
    for (int i = 0; i < rank_; ++i) {
      if (std::abs(axes_[i].*side) == element_bytes_) found = i;
    }
    const CopyAxis axis = axes_[found];
    for (--rank_; found < rank_; ++found) axes_[found] = axes_[found + 1];
    return axis;
  };
  inner_ = take(&CopyAxis::to);
  outer_ = take(&CopyAxis::from);
  dense_ = outer_.size == 1 && inner_.to == element_bytes_ && inner_.from == element_bytes_;
  has_long_runs_ = inner_.size >= Tuning::min_converted_run && inner_.to == element_bytes_ &&
                   inner_.from == element_bytes_;
}

void Transfer::copy(std::byte* to, const std::byte* from, int axis, int64_t ahead) const {
  if (axis == rank_) {
    return target_->copy(element_bytes_, to, from, outer_, inner_, ahead);
  }
  const CopyAxis& step = axes_[axis];
  for (int64_t i = 0; i < step.size; ++i) {
    copy(to + i * step.to, from + i * step.from, axis + 1, ahead);
  }
}

// The strides in `axes_` assume a buffer of the tensor's dtype, so they are rescaled to the
// buffer's own.
void Transfer::convert_runs(std::byte* buffer, const std::byte* tensor, int axis,
                            int64_t ahead) const {
  const CopyAxis& step = axis == rank_ ? outer_ : axes_[axis];
  const int64_t buffer_stride = step.to / element_bytes_ * buffer_bytes_;
  for (int64_t i = 0; i < step.size; ++i) {
    std::byte* to = buffer + i * buffer_stride;
    const std::byte* from = tensor + i * step.from;
    if (axis < rank_) {
      convert_runs(to, from, axis + 1, ahead);
      continue;
    }
    for (int64_t at = 0; ahead != 0 && at < inner_.size * element_bytes_; at += kCacheLineBytes) {
      // As an integer, since the address may lie outside the input.
      const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(from) + at + ahead;
      __builtin_prefetch(
          reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
    }
    convert_(to, from, inner_.size);
  }
}

void Transfer::gather(std::byte* buffer, const std::byte* tensor, std::byte* spare,
                      int64_t ahead) const {
  if (convert_ != nullptr && dense_ && !swaps_) return convert_(buffer, tensor, count_);
  if (convert_ != nullptr && has_long_runs_ && !swaps_) {
    return convert_runs(buffer, tensor, 0, ahead);
  }
  std::byte* copied = convert_ != nullptr ? spare : buffer;
  copy(copied, tensor, 0, ahead);
  if (swaps_) target_->swap_bytes(element_bytes_, copied, count_);
  if (convert_ != nullptr) convert_(buffer, copied, count_);
}

void Transfer::scatter(std::byte* tensor, const std::byte* buffer, std::byte* spare) const {
  if (convert_ == nullptr && !swaps_) return copy(tensor, buffer, 0);
  std::byte* converted = dense_ ? tensor : spare;
  if (convert_ != nullptr) {
    convert_(converted, buffer, count_);
  } else {
    std::memcpy(converted, buffer, count_ * element_bytes_);
  }
  if (swaps_) target_->swap_bytes(element_bytes_, converted, count_);
  if (!dense_) copy(tensor, converted, 0);
}

}  // namespace axisfold::cpu

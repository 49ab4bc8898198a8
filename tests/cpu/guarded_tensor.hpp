#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <span>
#include <vector>

#include "axisfold/view.hpp"
#include "system/system.hpp"

namespace axisfold::test {

using Random = std::mt19937_64;

/// A tensor in a random layout, whose first or last byte lies against an unmapped page. Its
/// elements are read and written one at a time, by code that shares nothing with the engine.
class GuardedTensor {
 public:
  GuardedTensor(Random& random, DType dtype, const Dims& shape, bool dense)
      : dtype_(dtype), shape_(shape), strides_(shape), swapped_(!dense && random() % 8 == 0) {
    std::vector<int> order(shape.size());
    for (int i = 0; i < shape.size(); ++i) order[i] = shape.size() - 1 - i;
    if (!dense) std::shuffle(order.begin(), order.end(), random);
    std::int64_t stride = size_of(dtype);
    std::int64_t span = stride;
    std::int64_t first = 0;
    for (const int axis : order) {
      if (!dense && random() % 4 == 0) stride *= 2 + static_cast<std::int64_t>(random() % 3);
      if (!dense && random() % 16 == 0) ++stride;
      const bool reversed = !dense && random() % 4 == 0;
      strides_[axis] = reversed ? -stride : stride;
      span += stride * (shape[axis] - 1);
      if (reversed) first += stride * (shape[axis] - 1);
      stride *= shape[axis];
    }
    const std::int64_t page = page_bytes();
    const std::int64_t usable = (span + page - 1) / page * page;
    mapped_ = usable + 2 * page;
    mapping_ = map_pages(mapped_);
    allow_access(mapping_ + page, usable, true);
    memory_ = {mapping_ + page, static_cast<std::size_t>(usable)};
    std::memset(memory_.data(), 0xFF, usable);  // NaN in every float dtype.
    data_ = memory_.data() + (random() % 2 == 0 ? 0 : usable - span) + first;

    offsets_ = {0};
    for (int axis = 0; axis < shape.size(); ++axis) {
      std::vector<std::int64_t> longer;
      longer.reserve(offsets_.size() * shape[axis]);
      for (const std::int64_t offset : offsets_) {
        for (std::int64_t i = 0; i < shape[axis]; ++i) {
          longer.push_back(offset + i * strides_[axis]);
        }
      }
      offsets_.swap(longer);
    }
  }
  GuardedTensor(const GuardedTensor&) = delete;
  GuardedTensor& operator=(const GuardedTensor&) = delete;
  ~GuardedTensor() { unmap_pages(mapping_, mapped_); }

  [[nodiscard]] MutableView view() const {
    return MutableView::from_bytes(data_, dtype_, shape_, strides_,
                                   swapped_ ? std::endian::big : std::endian::little);
  }
  [[nodiscard]] std::size_t size() const { return offsets_.size(); }

  /// Stores a whole number from 0 to 127, which every dtype holds.
  void set(std::size_t index, int value) {
    std::uint64_t bits = value;
    const std::uint32_t single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    if (dtype_ == DType::float16) bits = value == 0 ? 0 : (single >> 13) - (112U << 10);
    if (dtype_ == DType::bfloat16) bits = single >> 16;
    if (dtype_ == DType::float32) bits = single;
    if (dtype_ == DType::float64) bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
    bits = in_byte_order(bits);
    std::memcpy(data_ + offsets_[index], &bits, size_of(dtype_));
  }

  /// For a float dtype.
  void set_nan(std::size_t index) { std::memset(data_ + offsets_[index], 0xFF, size_of(dtype_)); }

  /// Reads a number that is not negative, or NaN.
  [[nodiscard]] double get(std::size_t index) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, data_ + offsets_[index], size_of(dtype_));
    bits = in_byte_order(bits);
    const auto low = static_cast<std::uint32_t>(bits);
    if (dtype_ == DType::float64) return std::bit_cast<double>(bits);
    if (dtype_ == DType::float32) return std::bit_cast<float>(low);
    if (dtype_ == DType::bfloat16) return std::bit_cast<float>(low << 16);
    if (dtype_ != DType::float16) return static_cast<double>(bits);
    if ((low & 0x7FFFU) > 0x7C00) return NAN;
    const std::uint32_t magnitude = low & 0x7FFFU;
    const double size =
        magnitude == 0x7C00 ? HUGE_VAL : std::ldexp(std::bit_cast<float>(magnitude << 13), 112);
    return magnitude == low ? size : -size;
  }

  /// Whether every byte outside the elements is as it was. It erases the elements.
  bool gaps_are_intact() {
    for (const std::int64_t offset : offsets_) std::memset(data_ + offset, 0xFF, size_of(dtype_));
    return memory_[0] == std::byte{0xFF} &&
           std::memcmp(memory_.data(), memory_.data() + 1, memory_.size() - 1) == 0;
  }

 private:
  [[nodiscard]] std::uint64_t in_byte_order(std::uint64_t bits) const {
    return swapped_ ? __builtin_bswap64(bits) >> (64 - 8 * size_of(dtype_)) : bits;
  }

  DType dtype_;
  Dims shape_;
  Dims strides_;
  bool swapped_;
  std::byte* mapping_;
  std::int64_t mapped_;
  std::span<std::byte> memory_;
  std::byte* data_;
  std::vector<std::int64_t> offsets_;
};

}  // namespace axisfold::test

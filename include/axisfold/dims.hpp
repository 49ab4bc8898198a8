#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>

#include "axisfold/error.hpp"

namespace axisfold {

inline constexpr int kMaxRank = 64;

namespace detail {

/// An entry of a braced list. Were it an `int64_t`, a `size_t` would be a narrowing error.
struct Integer {
  template <std::convertible_to<std::int64_t> T>
    requires(!std::floating_point<T>)
  Integer(T given) : value(static_cast<std::int64_t>(given)) {
    if constexpr (std::unsigned_integral<T>) {
      if (value < 0) refuse(given);
    }
  }

  [[noreturn]] static void refuse(std::uint64_t given) {
    throw Error(Error::Kind::value,
                std::to_string(given) + " is too large for a size, a stride or an axis");
  }

  std::int64_t value;
};

template <class Range>
concept IntegerRange = std::integral<typename Range::value_type>;

}  // namespace detail

/// Up to `kMaxRank` integers, held in place: a shape, strides or a list of axes.
class Dims {
 public:
  // Not defaulted, so that `Dims{}` does not spend a small call's time on zeroing 512 bytes.
  Dims() noexcept {}
  /// From integers of any types.
  Dims(std::initializer_list<detail::Integer> values) {
    if (values.size() > kMaxRank) refuse(values.size());
    for (const detail::Integer entry : values) (*this)[size_++] = entry.value;
  }
  /// From any container of integers, such as a `std::vector` or a `std::span`.
  template <detail::IntegerRange Range>
  Dims(const Range& values) {
    if (std::size(values) > kMaxRank) refuse(std::size(values));
    for (const auto value : values) (*this)[size_++] = detail::Integer(value).value;
  }
  Dims(const Dims& other) noexcept { *this = other; }
  Dims& operator=(const Dims& other) noexcept {
    if (this == &other) return *this;
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) (*this)[i] = other[i];
    return *this;
  }
  ~Dims() = default;

  void push_back(std::int64_t value) {
    if (size_ == kMaxRank) refuse(kMaxRank + 1);
    (*this)[size_++] = value;
  }

  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const std::int64_t* begin() const noexcept { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const noexcept { return values_.data() + size_; }
  std::int64_t operator[](int i) const noexcept { return values_[static_cast<std::size_t>(i)]; }
  std::int64_t& operator[](int i) noexcept { return values_[static_cast<std::size_t>(i)]; }

  friend bool operator==(const Dims& a, const Dims& b) noexcept {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void refuse(std::size_t rank) {
    throw Error(Error::Kind::value, "rank " + std::to_string(rank) + " is past the limit of 64");
  }

  int size_ = 0;
  std::array<std::int64_t, kMaxRank> values_;
};

/// The axes to reduce. Negative ones count from the end. The default is every axis.
class Axes {
 public:
  Axes() noexcept : all_(true) {}
  Axes(std::int64_t axis) : list_{axis} {}
  Axes(std::initializer_list<detail::Integer> axes) : list_(axes) {}
  /// From any container of integers, such as a `std::vector`. An empty one reduces nothing.
  template <detail::IntegerRange Range>
  Axes(const Range& axes) : list_(axes) {}
  /// Exactly these axes: an empty list reduces nothing.
  explicit Axes(const Dims& axes) : list_(axes) {}

  static Axes all() noexcept { return {}; }
  static Axes none() { return Axes(Dims()); }

  [[nodiscard]] bool is_all() const noexcept { return all_; }
  /// The axes as given; empty when `is_all()`.
  [[nodiscard]] const Dims& list() const noexcept { return list_; }

 private:
  Dims list_;
  bool all_ = false;
};

}  // namespace axisfold

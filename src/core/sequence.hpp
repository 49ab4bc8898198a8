#pragma once

// The order in which a window, a prefix or a decay meets the elements of its axis.

#include <cstdint>
#include <span>
#include <vector>

#include "axisfold/view.hpp"
#include "core/arena.hpp"

namespace axisfold::core {

/// From an earlier coordinate to a later one. No two int64 are too far apart for it.
inline std::uint64_t elapsed(std::int64_t from, std::int64_t to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}
inline double elapsed(double from, double to) { return to - from; }

/// With `by`, the elements are sorted by their group and otherwise keep their order. A *place* is
/// an index into that order, and a *run* the places of one group. Elements without a group come
/// last, in no run. The value is immutable.
class Sequence {
 public:
  /// Either may be null. `on` is dense int64 or float64, `codes` is dense int64 below `groups`, and
  /// both have one axis. Throws for a coordinate that is not finite, or falls within a group.
  Sequence(const View* on, const View* codes, std::int64_t groups);

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The element at each place. Null if that is the place itself.
  [[nodiscard]] const std::int64_t* order() const { return order_; }
  /// Where each run starts, and then where the last ends. None is empty.
  [[nodiscard]] std::span<const std::int64_t> runs() const { return runs_; }
  [[nodiscard]] bool is_keyed() const { return is_keyed_; }
  [[nodiscard]] bool has_groupless() const { return runs_.back() < size_; }

  // The coordinate at each place. At most one of these is not null.
  [[nodiscard]] const std::int64_t* ticks() const { return ticks_; }
  [[nodiscard]] const double* reals() const { return reals_; }
  [[nodiscard]] bool is_timed() const { return ticks_ != nullptr || reals_ != nullptr; }

 private:
  void sort_by(const std::int64_t* codes, std::int64_t groups);
  template <class T>
  const T* take_coordinate(const T* given);

  Arena memory_{Arena::Lifetime::any};
  std::int64_t size_;
  bool is_keyed_;
  const std::int64_t* order_ = nullptr;
  std::vector<std::int64_t> runs_;
  const std::int64_t* ticks_ = nullptr;
  const double* reals_ = nullptr;
};

}  // namespace axisfold::core

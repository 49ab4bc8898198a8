#pragma once

// The order in which a window, a prefix or a decay meets the elements of its axis.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "axisfold/error.hpp"
#include "axisfold/view.hpp"
#include "core/arena.hpp"

namespace axisfold::core {

/// From an earlier coordinate to a later one. No two int64 are too far apart for it.
inline std::uint64_t elapsed(std::int64_t from, std::int64_t to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}
inline double elapsed(double from, double to) { return to - from; }

/// `on` falls between two elements. A face that knows their unit can word that better.
class FallingCoordinate : public Error {
 public:
  FallingCoordinate(const std::string& message, std::int64_t earlier, std::int64_t later)
      : Error(Kind::value, message), earlier(earlier), later(later) {}

  std::int64_t earlier;
  std::int64_t later;
};

/// With `by`, the elements may be sorted by their group, and otherwise keep their order. A *place*
/// is an index into that order, and a *run* the places of one group. Elements without a group come
/// last, in no run. The value is immutable.
class Sequence {
 public:
  /// Either view may be null. `on` is dense int64 or float64, and is copied. `codes` is dense int64
  /// below `groups`, and must outlive this. Both have one axis. Throws for a coordinate that is not
  /// finite, or falls within a group. Only what looks at neighbours in a group needs `sorts`.
  Sequence(const View* on, const View* codes, std::int64_t groups, bool sorts);

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The element at each place. Null if that is the place itself.
  [[nodiscard]] const std::int64_t* order() const { return order_; }
  [[nodiscard]] std::int64_t element_at(std::int64_t place) const {
    return order_ != nullptr ? order_[place] : place;
  }
  /// Where each run starts, and then where the last ends. None is empty.
  [[nodiscard]] std::span<const std::int64_t> runs() const { return runs_; }
  /// Whether the groups are out of order, and were left so. There are then no runs.
  [[nodiscard]] bool is_interleaved() const { return runs_.empty(); }
  /// The same groups, sorted, and with no coordinate. It lives in `arena`.
  [[nodiscard]] const Sequence& sorted(Arena& arena) const;
  [[nodiscard]] bool is_keyed() const { return is_keyed_; }
  [[nodiscard]] bool has_groupless() const { return has_groupless_; }
  [[nodiscard]] std::int64_t groups() const { return groups_; }
  /// An element without a group has the one after the last.
  [[nodiscard]] std::int64_t group_of(std::int64_t element) const {
    if (!is_keyed_) return 0;
    return codes_[element] < 0 ? groups_ : codes_[element];
  }

  // The coordinate at each place. At most one of these is not null.
  [[nodiscard]] const std::int64_t* ticks() const { return ticks_; }
  [[nodiscard]] const double* reals() const { return reals_; }
  [[nodiscard]] bool is_timed() const { return ticks_ != nullptr || reals_ != nullptr; }

 private:
  void find_runs(bool sorts);
  void sort();
  template <class T>
  const T* take_coordinate(const T* given);

  Arena memory_{Arena::Lifetime::any};
  std::int64_t size_;
  bool is_keyed_;
  bool has_groupless_ = false;
  const std::int64_t* codes_;
  std::int64_t groups_;
  const std::int64_t* order_ = nullptr;
  std::vector<std::int64_t> runs_;
  const std::int64_t* ticks_ = nullptr;
  const double* reals_ = nullptr;
};

}  // namespace axisfold::core

#pragma once

// The first and the last element of windows whose length varies.

#include <cstdint>
#include <span>

#include "core/extent.hpp"
#include "core/sequence.hpp"

namespace axisfold::core {

/// Finds the places (core/sequence.hpp) that each output covers. Neither edge ever moves back from
/// one place to the next. An element in no group covers nothing.
class Edges {
 public:
  using int64_t = std::int64_t;

  /// `sequence` may be null.
  Edges(const Extent& extent, const Sequence* sequence, int64_t length);

  /// For `count` places from `first` on: the first place that each covers, and the one after its
  /// last.
  void find(int64_t first, int64_t count, int64_t* begins, int64_t* ends) const;
  /// False only if no output covers more than `most` elements.
  [[nodiscard]] bool may_exceed(int64_t most) const;
  /// The farthest that any output reaches along the axis, whatever lies between.
  [[nodiscard]] Reach halo() const;

 private:
  /// The most by which a coordinate may lie before or after that of the output.
  template <class Distance>
  struct Limits {
    Distance back;
    Distance ahead;
  };

  void find_in_run(int64_t run_begin, int64_t run_end, int64_t first, int64_t last, int64_t* begins,
                   int64_t* ends) const;
  template <class T, class Distance>
  void find_by_time(const T* times, Limits<Distance> limits, int64_t run_begin, int64_t run_end,
                    int64_t first, int64_t last, int64_t* begins, int64_t* ends) const;
  template <class T, class Distance>
  bool exceeds_by_time(const T* times, Limits<Distance> limits, int64_t most) const;
  [[nodiscard]] std::span<const int64_t> runs() const {
    return sequence_ != nullptr ? sequence_->runs() : std::span<const int64_t>(one_run_);
  }

  const Extent extent_;
  const Sequence* const sequence_;
  const int64_t one_run_[2];
  Reach reach_{};
  Limits<std::uint64_t> tick_limits_{};
  Limits<double> real_limits_{};
};

}  // namespace axisfold::core

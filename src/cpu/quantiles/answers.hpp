#pragma once

#include <limits>

#include "cpu/quantiles/job.hpp"

namespace axisfold::cpu::quantiles {

/// The keys on both sides of each quantile of a box of slices, until they become its results.
class Answers {
 public:
  Answers(const Job& job, int64_t max_slices, core::Arena& arena);

  /// `index` is level * (the slices in the box) + slice. With a fraction of 0, the keys are equal.
  void set(int64_t index, int64_t low, int64_t high, double fraction) const {
    lows_[index] = low;
    highs_[index] = high;
    fractions_[index] = fraction;
  }
  void set_nan(int64_t index) const { set(index, 0, 0, std::numeric_limits<double>::quiet_NaN()); }

  /// Call once all are set.
  void write(const Placed& slices) const;

 private:
  const Job& job_;
  int64_t* lows_;
  int64_t* highs_;
  double* fractions_;
};

}  // namespace axisfold::cpu::quantiles

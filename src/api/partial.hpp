#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "api/reduction.hpp"

namespace axisfold::api {

/// The unfinished states of a reduction with a float result, one for each output, in row-major
/// order. `Moments` and the Dask face merge these across chunks.
class Partial {
 public:
  /// The states of no data. With `given_mean`, those of var or std about the caller's mean.
  Partial(Reduction reduction, bool given_mean, const Dims& shape);
  /// The states of the request's input. Their shape follows its `keepdims`.
  explicit Partial(const Request& request);

  /// `other` has the same shape and kind of state.
  void merge(const Partial& other);
  /// Writes result 0, or the mean of the variance family as result 1. With `root`, a variance
  /// becomes a deviation.
  void finish(int result, double correction, const MutableView& output, bool root = false) const;

  [[nodiscard]] Reduction reduction() const { return reduction_; }
  [[nodiscard]] bool given_mean() const { return given_mean_; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] int planes() const { return algebra_->planes; }
  /// Plane 0 holds the counts.
  [[nodiscard]] std::span<double> plane(int index);
  [[nodiscard]] std::span<const double> plane(int index) const;
  /// Converts `values`, one for each state, to the output's dtype and layout.
  void store(const void* values, DType dtype, const MutableView& output) const;

 private:
  [[nodiscard]] cpu::Planes all_planes() const;

  Reduction reduction_;
  bool given_mean_;
  Dims shape_;
  std::int64_t count_;
  const cpu::Algebra* algebra_ = nullptr;
  cpu::Arguments arguments_;
  std::vector<double> values_;
};

}  // namespace axisfold::api

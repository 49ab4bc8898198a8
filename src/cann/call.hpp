#pragma once

// A call that has passed every check, as plain data. The entry points' differences in dtypes, axes
// and shapes have been settled above it.

#include <cstdint>
#include <optional>
#include <vector>

#include "axisfold/view.hpp"
#include "core/problem.hpp"

namespace axisfold::cann {

struct Tensor {
  void* data = nullptr;  ///< Element (0, ..., 0), at any alignment.
  DType dtype = DType::float32;
  Dims shape = {};    ///< Of rank 1 or more.
  Dims strides = {};  ///< In elements, and never negative.

  [[nodiscard]] MutableView view() const { return {data, dtype, shape, strides}; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return view().size(); }
};

/// Beside each operator: its inputs -> its outputs.
enum class Operator {
  all,                  ///< x -> result
  any,                  ///< x -> result
  mean,                 ///< x -> mean
  variance,             ///< x -> variance or its root, and in some calls the mean
  given_mean_variance,  ///< x, mean with x's shape -> variance or its root
  /// sums [N, C], square sums [N, C], counts [N] -> running mean and running variance, which are
  /// also read, batch mean, batch inverse deviation, each [C]
  gather_stats,
  nrm2,  ///< x [n], float32 or complex64 -> norm [1]
};

struct Call {
  Operator op;
  std::vector<Tensor> inputs = {};
  /// A reduction's outputs have the input's rank, with size 1 on the reduced axes. No output
  /// overlaps itself, another tensor or the workspace.
  std::vector<Tensor> outputs = {};
  core::AxisMask reduced = 0;  ///< Of the first input. At least one bit is set.
  /// Set where the interface fixes every element of the first output whatever the data: nothing is
  /// reduced, or the count does not exceed the correction. A second output is still the mean.
  std::optional<double> fixed_result = std::nullopt;

  DType mean_dtype = DType::float32;  ///< `mean`: x is cast to this, and so is its average.
  std::int64_t correction = 0;        ///< The variances: the divisor is count - correction.
  bool root = false;                  ///< The variances: write the standard deviation.
  float momentum = 0;                 ///< `gather_stats`: from 0 to 1.
  float eps = 0;                      ///< `gather_stats`: above 0.

  /// `reduced` as a list.
  [[nodiscard]] Dims axes() const {
    Dims list;
    for (int axis = 0; axis < inputs.front().shape.size(); ++axis) {
      if (core::is_reduced(reduced, axis)) list.push_back(axis);
    }
    return list;
  }

  /// The number of elements of the first input that go into one output.
  [[nodiscard]] std::int64_t terms() const {
    const Dims& shape = inputs.front().shape;
    std::int64_t count = 1;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (core::is_reduced(reduced, axis)) count *= shape[axis];
    }
    return count;
  }

  /// Whether a row of the operator table says all that it does: it casts nothing and fixes no
  /// result. Any back end can then be given its `Reduction`.
  [[nodiscard]] bool is_only_a_reduction() const;

  /// Those of the inputs, and then of the outputs.
  [[nodiscard]] core::Addresses addresses() const;
  [[nodiscard]] Call moved_to(const core::Addresses& addresses) const;
};

/// The reduction within a call, as the problem that a back end takes. Not for `gather_stats`, or
/// for a mean into integers.
class Reduction {
 public:
  explicit Reduction(const Call& call);
  Reduction(const Reduction&) = delete;
  Reduction& operator=(const Reduction&) = delete;

  [[nodiscard]] const core::Problem& problem() const { return problem_; }

 private:
  // The problem refers to those of these views that the call has.
  const View x_;
  const View given_mean_;
  const MutableView first_output_;
  const MutableView second_output_;
  const core::Problem problem_;
};

}  // namespace axisfold::cann

#pragma once

// A statistic by groups on its way to a back end, checked and with no device in it.

#include <cstdint>
#include <string_view>

#include "axisfold/view.hpp"
#include "core/problem.hpp"

namespace axisfold::core {

/// The operator that a public function, such as "group_nanstd", applies to each group.
Op group_op_named(std::string_view name);

/// The kept axes of `shape`, and then the groups.
Dims grouped_shape(const Dims& shape, AxisMask reduced, std::int64_t groups);

/// It refers to the views that it was given, but reads nothing behind them.
class Grouping {
 public:
  /// Checks the correction, and the dtypes and shapes of the inputs.
  Grouping(Op op, const View& x, const View& labels, const Axes& axes, double correction);
  /// For reading the labels alone.
  static Grouping of_labels(const View& labels);

  [[nodiscard]] Statistic statistic() const { return row_of(op_).results[0]; }
  [[nodiscard]] const View& x() const { return x_; }
  [[nodiscard]] const View& labels() const { return labels_; }
  [[nodiscard]] AxisMask reduced() const { return reduced_; }

  /// That of the same reduction without groups, but float64 for the extremes of integers.
  [[nodiscard]] DType default_dtype() const;
  /// The output has a dtype and a shape for this statistic, and shares no byte with an input.
  void check_output(const MutableView& output) const;

  /// Whether the result of a part of x is enough to merge, with nothing rounded. That holds for
  /// counts, extremes and sums that wrap.
  [[nodiscard]] bool is_exact(DType result) const;
  /// Otherwise each group has the state of this reduction.
  [[nodiscard]] Signature state_signature(DType result) const;

  /// The reduced axes alone. Operand 0 is x, and operand 1 the labels.
  [[nodiscard]] Fused fuse_reduced() const;
  /// The kept axes alone. Operand 0 is x, and operand 1 has `strides` on the axes of the result.
  [[nodiscard]] Fused fuse_kept(const Dims& strides) const;

 private:
  Op op_;
  const View& x_;
  const View& labels_;
  AxisMask reduced_;
  double correction_;
  Dims label_strides_;  ///< On the axes of x.
};

}  // namespace axisfold::core

#pragma once

// A call of a quantile, checked, with no device in it.

#include <cstdint>
#include <optional>
#include <span>

#include "axisfold/quantiles.hpp"
#include "core/fuse.hpp"

namespace axisfold::core {

/// A quantile lies `fraction` of the way from the sorted value `rank` to the next.
struct QuantilePosition {
  std::int64_t rank;
  double fraction;
};

/// Among `count` values, at least one. As in NumPy, q * (count - 1) is rounded to a double, so that
/// 0.1 of 11 values is the second.
inline QuantilePosition quantile_position(double q, std::int64_t count, QuantileMethod method) {
  const double position = q * static_cast<double>(count - 1);
  const auto rank = static_cast<std::int64_t>(position);
  if (rank >= count - 1) return {count - 1, 0};
  const double fraction = position - static_cast<double>(rank);
  switch (method) {
    case QuantileMethod::linear:
      return {rank, fraction};
    case QuantileMethod::midpoint:
      return {rank, fraction > 0 ? 0.5 : 0};
    case QuantileMethod::higher:
      return {rank + (fraction > 0 ? 1 : 0), 0};
    case QuantileMethod::nearest:
      return {rank + (fraction > 0.5 || (fraction == 0.5 && rank % 2 == 1) ? 1 : 0), 0};
    case QuantileMethod::lower:
      break;
  }
  return {rank, 0};
}

struct QuantileProblem {
  struct Levels {
    std::span<const double> q;
    bool have_axis;  ///< Whether the output has a first axis for them.
  };

  /// Checks everything but the output and the mask's values. It points into its arguments.
  QuantileProblem(const View& input, Levels wanted, bool skip_nan, const QuantileOptions& options);

  [[nodiscard]] Dims output_shape() const;
  void check_output(const MutableView& output) const;

  const View& x;
  std::optional<View> where;  ///< With the rank of x.
  Levels levels;
  bool skips_nan;
  AxisMask reduced;
  bool keepdims;
  QuantileMethod method;
};

}  // namespace axisfold::core

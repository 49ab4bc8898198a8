#pragma once

// Which quantiles a call asks for, and where they lie among the sorted terms.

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

struct Levels {
  std::span<const double> q;
  bool have_axis = false;  ///< Whether the output has a first axis for them.
  QuantileMethod method = QuantileMethod::linear;

  /// Throws for an unknown method, or a level that is not from 0 to 1.
  void check() const;
  /// That of `quantile_dtype`. A narrow float result is interpolated in doubles, so the caller may
  /// have `asked` for float64 instead. Throws for any other wish.
  [[nodiscard]] DType result_dtype(DType x, std::optional<DType> asked) const;
  [[nodiscard]] Dims output_shape(const Dims& shape, AxisMask reduced, bool keepdims) const;
};

}  // namespace axisfold::core

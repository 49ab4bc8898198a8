#pragma once

// The arguments of the statistics that order their terms, and where a quantile lies among those.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "axisfold/order.hpp"
#include "core/operators.hpp"

namespace axisfold::core {

/// A quantile lies `fraction` of the way from the sorted value `rank` to the next.
struct QuantilePosition {
  std::int64_t rank;
  double fraction;
};

/// Counted from 0, among n values. Each step is rounded as NumPy rounds it, so that 0.1 of 11
/// values is the second.
inline double fractional_rank(double q, double n, QuantileMethod method) {
  const auto plotted = [&](double alpha, double beta) {
    return n * q + (alpha + q * (1 - alpha - beta)) - 1;
  };
  const double linear = q * (n - 1);
  const double inverted = n * q - 1;
  switch (method) {
    case QuantileMethod::linear:
      break;
    case QuantileMethod::lower:
      return std::floor(linear);
    case QuantileMethod::higher:
      return std::ceil(linear);
    case QuantileMethod::midpoint:
      return (std::floor(linear) + std::ceil(linear)) / 2;
    case QuantileMethod::nearest:
      return std::rint(linear);
    case QuantileMethod::inverted_cdf:
      return std::ceil(inverted);
    case QuantileMethod::averaged_inverted_cdf:
      return std::floor(inverted) == inverted ? inverted + 0.5 : std::ceil(inverted);
    case QuantileMethod::closest_observation: {
      const double halfway = inverted - 0.5;
      return std::fmod(halfway, 2) == 1 ? halfway : std::floor(halfway) + 1;
    }
    case QuantileMethod::interpolated_inverted_cdf:
      return plotted(0, 1);
    case QuantileMethod::hazen:
      return plotted(0.5, 0.5);
    case QuantileMethod::weibull:
      return plotted(0, 0);
    case QuantileMethod::median_unbiased:
      return plotted(1 / 3.0, 1 / 3.0);
    case QuantileMethod::normal_unbiased:
      return plotted(3 / 8.0, 3 / 8.0);
  }
  return linear;
}

/// Among `count` values, at least one. The rank never falls as q rises.
inline QuantilePosition quantile_position(double q, std::int64_t count, QuantileMethod method) {
  const double position = std::max(fractional_rank(q, static_cast<double>(count), method), 0.0);
  const auto rank = static_cast<std::int64_t>(position);
  if (rank >= count - 1) return {count - 1, 0};
  return {rank, position - static_cast<double>(rank)};
}

/// Each row with the trait `kOrders` reads its own part.
struct Order {
  std::span<const double> q = {};  ///< The *levels* of the quantiles.
  bool have_axis = false;          ///< Whether the output has a first axis for them.
  QuantileMethod method = QuantileMethod::linear;
  RankMethod ties = RankMethod::average;
  bool pct = false;
  Clipping clipping = {};
  std::span<const Bound> edges = {};  ///< The output has a first axis for their bins.

  /// Throws for an argument that is out of range, or that this row lacks.
  void check(const Operator& row) const;
  /// The size of the output's first axis, if that is for the levels or the bins.
  [[nodiscard]] std::optional<std::int64_t> leading_size() const {
    if (!edges.empty()) return std::ssize(edges) - 1;
    return have_axis ? std::optional(std::ssize(q)) : std::nullopt;
  }
  /// That of `quantile_dtype`, unless the caller has `asked` for another. Floats are interpolated
  /// in doubles, and so may give float64. An int64 may stay one, and is then rounded, as dates are.
  [[nodiscard]] DType quantile_result(DType x, std::optional<DType> asked) const;
};

}  // namespace axisfold::core

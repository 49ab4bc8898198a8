#pragma once

// Exact comparisons of a `Bound` with elements. A `long double` would not do: on some platforms it
// is a double, which rounds 64-bit integers.

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <variant>

#include "axisfold/bound.hpp"
#include "core/dtype_kinds.hpp"

namespace axisfold::core {

__extension__ using Int128 = __int128;

enum class Toward : bool { below, above };

struct IntegerRange {
  Int128 least;
  Int128 greatest;
};

/// Of bool or an integer dtype.
constexpr IntegerRange range_of(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  const bool is_signed = is_signed_integer(dtype);
  const Int128 end = Int128{1} << (8 * size_of(dtype) - (is_signed ? 1 : 0));
  return {is_signed ? -end : 0, end - 1};
}

inline double nearest_double(const Bound& bound) {
  return std::visit([](auto value) { return static_cast<double>(value); }, bound.value());
}

/// The nearest integer on that side of `bound`, which is no NaN. It is clamped to +-2^65.
inline Int128 integer_toward(Toward side, const Bound& bound) {
  return std::visit(
      [side](auto value) -> Int128 {
        if constexpr (std::is_integral_v<decltype(value)>) {
          return value;
        } else {
          const double whole = side == Toward::above ? std::ceil(value) : std::floor(value);
          return static_cast<Int128>(std::clamp(whole, -0x1p65, 0x1p65));
        }
      },
      bound.value());
}

/// The nearest double on that side of `bound`.
inline double double_toward(Toward side, const Bound& bound) {
  const double nearest = nearest_double(bound);
  if (std::holds_alternative<double>(bound.value())) return nearest;
  const Int128 excess = static_cast<Int128>(nearest) - integer_toward(side, bound);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (side == Toward::above) return excess < 0 ? std::nextafter(nearest, kInfinity) : nearest;
  return excess > 0 ? std::nextafter(nearest, -kInfinity) : nearest;
}

}  // namespace axisfold::core

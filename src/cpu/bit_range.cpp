#include "cpu/bit_range.hpp"

#include <algorithm>
#include <cmath>

#include "core/bounds.hpp"
#include "core/dtype_kinds.hpp"
#include "cpu/float_environment.hpp"

namespace axisfold::cpu {
namespace {

using core::Int128, core::is_float, core::is_signed_integer;
using std::uint64_t;

constexpr BitRange kNothing{.mask = 0, .low = 1, .span = 0};
constexpr BitRange kEverything{.mask = 0, .low = 0, .span = 0};

uint64_t all_bits(DType dtype) { return ~uint64_t{0} >> (64 - 8 * size_of(dtype)); }

uint64_t magnitude_bits(DType dtype) { return all_bits(dtype) >> (is_float(dtype) ? 1 : 0); }

int fraction_width(DType dtype) {
  if (dtype == DType::float16) return 10;
  if (dtype == DType::bfloat16) return 7;
  return dtype == DType::float32 ? 23 : 52;
}

/// The bits of the largest float of `dtype` that is at most `magnitude`, or with `up`, of the
/// smallest that is at least `magnitude`.
Int128 magnitude_key(DType dtype, double magnitude, bool up) {
  const int width = fraction_width(dtype);
  const Int128 infinity = infinity_bits(dtype);
  if (std::isinf(magnitude)) return infinity;
  const int min_exponent = 1 - static_cast<int>(infinity >> (width + 1));
  const int exponent =
      magnitude == 0 ? min_exponent : std::max(std::ilogb(magnitude), min_exponent);
  const double steps = std::ldexp(magnitude, width - exponent);
  const Int128 key = (static_cast<Int128>(exponent - min_exponent) << width) +
                     static_cast<Int128>(up ? std::ceil(steps) : std::floor(steps));
  return std::min(key, up ? infinity : infinity - 1);
}

/// The key of the element nearest to a bound that still lies within it. +0 and -0 both count as
/// within a bound of zero.
Int128 inner_key(DType dtype, const Bound& exact, bool is_low) {
  const core::Toward inside = is_low ? core::Toward::above : core::Toward::below;
  if (!is_float(dtype)) return core::integer_toward(inside, exact);
  const double bound = core::double_toward(inside, exact);
  const bool negative = bound < 0 || (bound == 0 && is_low);
  const Int128 magnitude = magnitude_key(dtype, std::abs(bound), is_low != negative);
  return negative ? -1 - magnitude : magnitude;
}

}  // namespace

uint64_t infinity_bits(DType dtype) {
  return magnitude_bits(dtype) >> fraction_width(dtype) << fraction_width(dtype);
}

BitRange zero_range(DType dtype) { return {magnitude_bits(dtype), 0, 0}; }

BitRange non_zero_range(DType dtype) {
  return {magnitude_bits(dtype), 1, magnitude_bits(dtype) - 1};
}

BitRange finite_range(DType dtype) {
  if (!is_float(dtype)) return kEverything;
  return {magnitude_bits(dtype), 0, infinity_bits(dtype) - 1};
}

BitRange number_range(DType dtype) {
  if (!is_float(dtype)) return kEverything;
  return {magnitude_bits(dtype), 0, infinity_bits(dtype)};
}

BitRange nan_range(DType dtype) {
  if (!is_float(dtype)) return kNothing;
  const uint64_t first = infinity_bits(dtype) + 1;
  return {magnitude_bits(dtype), first, magnitude_bits(dtype) - first};
}

BitRange between_range(DType dtype, const Bound& low, const Bound& high) {
  const DefaultFloatEnvironment environment;
  if (std::isnan(core::nearest_double(low)) || std::isnan(core::nearest_double(high))) {
    return kNothing;
  }
  Int128 first = inner_key(dtype, low, true);
  Int128 last = inner_key(dtype, high, false);
  if (dtype == DType::boolean) {
    const bool takes_false = first <= 0 && last >= 0;
    if (first <= 1 && last >= 1) return takes_false ? kEverything : non_zero_range(dtype);
    return takes_false ? zero_range(dtype) : kNothing;
  }
  if (!is_float(dtype)) {
    const Int128 largest = all_bits(dtype) >> (is_signed_integer(dtype) ? 1 : 0);
    first = std::max(first, is_signed_integer(dtype) ? -1 - largest : Int128{0});
    last = std::min(last, largest);
  }
  if (first > last) return kNothing;
  return {all_bits(dtype), static_cast<uint64_t>(first), static_cast<uint64_t>(last - first)};
}

}  // namespace axisfold::cpu

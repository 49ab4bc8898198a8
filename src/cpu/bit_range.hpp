#pragma once

// Questions about an element, asked of its bits as an integer, so that one loop for each element
// size serves every dtype.

#include <cstdint>

#include "axisfold/bound.hpp"
#include "axisfold/dtype.hpp"

namespace axisfold::cpu {

/// An element passes when `(bits & mask) - low <= span`, without sign.
struct BitRange {
  std::uint64_t mask = 0;
  std::uint64_t low = 0;
  std::uint64_t span = 0;

  bool operator==(const BitRange&) const = default;
};

BitRange zero_range(DType dtype);
BitRange non_zero_range(DType dtype);
BitRange finite_range(DType dtype);
/// All but NaN.
BitRange number_range(DType dtype);
BitRange nan_range(DType dtype);
/// The elements from `low` to `high`. For floats, the range is of their keys (simd/order.hpp).
BitRange between_range(DType dtype, const Bound& low, const Bound& high);

/// Of positive infinity, in a float dtype.
std::uint64_t infinity_bits(DType dtype);

}  // namespace axisfold::cpu

#pragma once

#include "axisfold/dtype.hpp"

namespace axisfold::core {

/// A narrow float has at most 32 bits, so a double has at least 29 to spare beside it.
constexpr bool is_narrow_float(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16 || dtype == DType::float32;
}
constexpr bool is_float(DType dtype) { return is_narrow_float(dtype) || dtype == DType::float64; }
constexpr bool is_complex(DType dtype) {
  return dtype == DType::complex64 || dtype == DType::complex128;
}
constexpr bool is_signed_integer(DType dtype) {
  return dtype == DType::int8 || dtype == DType::int16 || dtype == DType::int32 ||
         dtype == DType::int64;
}
constexpr bool is_integer(DType dtype) {
  return dtype != DType::boolean && !is_float(dtype) && !is_complex(dtype);
}
/// Of these, a double holds not every value.
constexpr bool is_long_integer(DType dtype) {
  return dtype == DType::int64 || dtype == DType::uint64;
}
/// The dtype of a complex number's parts. Any other dtype is its own.
constexpr DType real_part(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

}  // namespace axisfold::core

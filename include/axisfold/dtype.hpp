#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace axisfold {

/// The type of a tensor's elements. A `boolean` is one byte, true unless it is 0.
enum class DType : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

namespace detail {
// Not local to `size_of`, where GCC would build the table anew for every call.
inline constexpr std::array<std::int8_t, 15> kSizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};
}  // namespace detail

/// Bytes in one element.
constexpr std::int64_t size_of(DType dtype) {
  return detail::kSizes.at(static_cast<std::size_t>(dtype));
}

/// NumPy's name for the type.
constexpr std::string_view name_of(DType dtype) {
  constexpr std::array<std::string_view, 15> names{
      "bool",   "int8",    "uint8",    "int16",   "uint16",  "int32",     "uint32",    "int64",
      "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
  return names.at(static_cast<std::size_t>(dtype));
}

namespace detail {

template <class T>
concept Element = (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
                  std::is_same_v<T, double> || std::is_same_v<T, std::complex<float>> ||
                  std::is_same_v<T, std::complex<double>>;

}  // namespace detail

/// The `DType` of a C++ type. The 16-bit floats have none: pass their `DType` with a raw pointer.
template <detail::Element T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool is_signed = std::is_signed_v<T>;
    if (sizeof(T) == 1) return is_signed ? DType::int8 : DType::uint8;
    if (sizeof(T) == 2) return is_signed ? DType::int16 : DType::uint16;
    if (sizeof(T) == 4) return is_signed ? DType::int32 : DType::uint32;
    return is_signed ? DType::int64 : DType::uint64;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
  }
}

}  // namespace axisfold

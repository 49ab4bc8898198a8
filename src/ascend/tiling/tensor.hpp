#pragma once

#include <cstdint>

#include "ascend/kernels/tiling_data.hpp"
#include "axisfold/dims.hpp"
#include "axisfold/dtype.hpp"

namespace axisfold::ascend {

struct TensorType {
  DType dtype = DType::float32;
  Dims shape = {};

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// A strided tensor in device memory. The host never reads through `data`.
struct Tensor {
  void* data = nullptr;
  DType dtype = DType::float32;
  Dims shape = {};
  Dims strides = {};  ///< In elements, and never negative.

  [[nodiscard]] TensorType type() const { return {dtype, shape}; }
  [[nodiscard]] std::int64_t size() const;
  /// Bytes from the first element to the end of the last.
  [[nodiscard]] std::int64_t reach() const;
  [[nodiscard]] Dims byte_strides() const;
};

Tensor row_major(void* data, DType dtype, const Dims& shape);

constexpr bool is_byte(DType dtype) { return size_of(dtype) == 1; }
/// Whether it is one of the three float types that the kernels have.
constexpr bool is_float(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float16 || dtype == DType::bfloat16;
}

/// Whether `Element` has it.
constexpr bool is_element(DType dtype) {
  return is_byte(dtype) || is_float(dtype) || dtype == DType::int16 || dtype == DType::int32;
}

constexpr Element element_of(DType dtype) {
  if (dtype == DType::float32) return Element::float32;
  if (dtype == DType::float16) return Element::float16;
  if (dtype == DType::bfloat16) return Element::bfloat16;
  if (dtype == DType::int16) return Element::int16;
  return dtype == DType::int32 ? Element::int32 : Element::int8;
}

}  // namespace axisfold::ascend

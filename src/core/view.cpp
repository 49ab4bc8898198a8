// The checks that make a view valid: every size and every offset in it fits 63 bits.

#include "axisfold/view.hpp"

#include "core/checks.hpp"

namespace axisfold::detail {
namespace {

/// Returns the number of elements.
std::int64_t check_sizes(const Dims& shape) {
  bool is_empty = false;
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) core::fail("shape " + core::to_text(shape) + " has a negative size");
    is_empty |= size == 0;
    // Zeros are passed over, because an empty input can have outputs.
    if (size > 0 && __builtin_mul_overflow(count, size, &count)) {
      core::fail("the size of shape " + core::to_text(shape) + " overflows 64 bits");
    }
  }
  return is_empty ? 0 : count;
}

[[noreturn]] void fail_span(const Dims& shape) {
  core::fail("the byte offsets of shape " + core::to_text(shape) + " overflow 64 bits");
}

}  // namespace

void set_row_major_strides(const Dims& shape, DType dtype, Dims& byte_strides) {
  check_sizes(shape);
  byte_strides = shape;
  std::int64_t stride = size_of(dtype);
  for (int i = shape.size() - 1; i >= 0; --i) {
    byte_strides[i] = stride;
    if (shape[i] > 0 && __builtin_mul_overflow(stride, shape[i], &stride)) fail_span(shape);
  }
}

void scale_strides(const Dims& shape, std::int64_t unit, Dims& strides) {
  if (strides.size() != shape.size()) {
    core::fail("strides " + core::to_text(strides) + " do not match shape " + core::to_text(shape));
  }
  check_sizes(shape);
  std::int64_t span = size_of(DType::complex128);
  for (int i = 0; i < shape.size(); ++i) {
    if (shape[i] <= 1) {
      strides[i] = 0;  // It is never stepped along, and may be anything.
      continue;
    }
    std::int64_t extent = 0;
    if (__builtin_mul_overflow(strides[i], unit, &strides[i]) ||
        __builtin_mul_overflow(strides[i], strides[i] < 0 ? -shape[i] : shape[i], &extent) ||
        __builtin_add_overflow(span, extent, &span)) {
      fail_span(shape);
    }
  }
}

void require_element_count(const Dims& shape, std::size_t count) {
  if (static_cast<std::size_t>(check_sizes(shape)) != count) {
    core::fail("shape " + core::to_text(shape) + " does not match a container of " +
               std::to_string(count) + " elements");
  }
}

}  // namespace axisfold::detail

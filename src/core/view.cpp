// The checks that make a view valid: every size and every offset in it fits 63 bits.

#include "axisfold/view.hpp"

#include <optional>

#include "core/checks.hpp"

namespace axisfold::detail {
namespace {

[[noreturn]] void fail_span(const Dims& shape) {
  core::fail("the byte offsets of shape " + core::to_text(shape) + " overflow 64 bits");
}

/// The distance between elements, if they follow each other at one distance in row-major order.
std::optional<std::int64_t> even_spacing(const Dims& shape, const Dims& strides) {
  std::int64_t step = 1;
  std::int64_t inner = 1;
  for (int axis = shape.size() - 1; axis >= 0; inner *= shape[axis--]) {
    if (shape[axis] == 1) continue;
    if (inner == 1) step = strides[axis];
    std::int64_t expected = 0;
    if (__builtin_mul_overflow(step, inner, &expected) || strides[axis] != expected) {
      return std::nullopt;
    }
  }
  return step;
}

/// The strides for `wanted`, of as many elements, if it differs from `shape` only by axes of
/// size 1.
std::optional<Dims> with_same_axes(const Dims& shape, const Dims& strides, const Dims& wanted) {
  Dims result;
  int axis = 0;
  for (const std::int64_t size : wanted) {
    while (size != 1 && shape[axis] == 1) ++axis;
    if (size != 1 && size != shape[axis]) return std::nullopt;
    result.push_back(size == 1 ? 0 : strides[axis++]);
  }
  return result;
}

}  // namespace

void set_row_major_strides(const Dims& shape, DType dtype, Dims& byte_strides) {
  core::element_count(shape);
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
  core::element_count(shape);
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
  if (static_cast<std::size_t>(core::element_count(shape)) != count) {
    core::fail("shape " + core::to_text(shape) + " does not match a container of " +
               std::to_string(count) + " elements");
  }
}

Dims reshaped_strides(const Dims& shape, const Dims& strides, const Dims& wanted) {
  const std::int64_t count = core::element_count(shape);
  require_element_count(wanted, static_cast<std::size_t>(count));
  std::optional<std::int64_t> step = 1;
  if (count > 0) {
    if (const std::optional<Dims> same = with_same_axes(shape, strides, wanted)) return *same;
    step = even_spacing(shape, strides);
  }
  // A column-major object is refused too. Its library and a reader who thinks in rows would give
  // its elements different places in the new shape.
  if (!step) {
    core::fail("an object of shape " + core::to_text(shape) + " and strides " +
               core::to_text(strides) +
               " is not evenly spaced in row-major order, so it cannot take shape " +
               core::to_text(wanted) +
               ": pass the object alone, or {pointer, shape} for its memory as row-major");
  }
  Dims result;
  set_row_major_strides(wanted, DType::uint8, result);
  scale_strides(wanted, *step, result);
  return result;
}

}  // namespace axisfold::detail

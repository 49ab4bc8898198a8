// The checks that make a view valid: every size and every offset in it fits 63 bits.

#include "axisfold/view.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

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
    // The other sizes must not overflow beside a 0 either: they may become an output's shape.
    if (size > 0 && __builtin_mul_overflow(count, size, &count)) {
      core::fail("the size of shape " + core::to_text(shape) + " overflows 64 bits");
    }
  }
  return is_empty ? 0 : count;
}

[[noreturn]] void fail_span(const Dims& shape) {
  core::fail("the byte offsets of shape " + core::to_text(shape) + " overflow 64 bits");
}

/// Elements that follow each other at one distance, in row-major or in column-major order.
struct Spacing {
  std::int64_t step;
  bool is_row_major;
};

std::optional<Spacing> even_spacing(const Dims& shape, const Dims& strides) {
  if (check_sizes(shape) <= 1) return Spacing{1, true};
  for (const bool is_row_major : {true, false}) {
    std::int64_t step = 0;
    std::int64_t inner = 1;
    bool is_even = true;
    for (int i = 0; is_even && i < shape.size(); ++i) {
      const int axis = is_row_major ? shape.size() - 1 - i : i;
      if (shape[axis] == 1) continue;
      if (inner == 1) step = strides[axis];
      std::int64_t expected = 0;
      is_even = !__builtin_mul_overflow(step, inner, &expected) && strides[axis] == expected;
      inner *= shape[axis];
    }
    if (is_even) return Spacing{step, is_row_major};
  }
  return std::nullopt;
}

bool is_palindrome(const Dims& shape) {
  return std::equal(shape.begin(), shape.end(), std::make_reverse_iterator(shape.end()));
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

Dims reshaped_strides(const Dims& shape, const Dims& strides, const Dims& wanted) {
  const std::int64_t count = check_sizes(shape);
  require_element_count(wanted, static_cast<std::size_t>(count));
  const std::optional<Spacing> spacing = even_spacing(shape, strides);
  if (wanted == shape) {
    // For a column-major object, a shape such as (3, 3) may mean its own axes, or its memory read
    // as row-major, which is its transpose.
    if (spacing && !spacing->is_row_major && is_palindrome(shape)) {
      core::fail("shape " + core::to_text(wanted) + " is ambiguous for an object with strides " +
                 core::to_text(strides) +
                 ": pass the object alone, or {pointer, shape} for its memory as row-major");
    }
    return strides;
  }
  if (!spacing) {
    core::fail("an object of shape " + core::to_text(shape) + " and strides " +
               core::to_text(strides) + " is not evenly spaced, so it cannot take shape " +
               core::to_text(wanted));
  }
  Dims result;
  set_row_major_strides(wanted, DType::uint8, result);
  scale_strides(wanted, spacing->step, result);
  return result;
}

}  // namespace axisfold::detail
